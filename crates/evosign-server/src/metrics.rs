//! The routes `/health` and `/metrics`, the latter in Prometheus's text format.

use std::fmt::Display;
use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;

use crate::Health;

/// Returns both routes. `/metrics` has the gauge `evosign_healthy`, and then what `counters` gives.
pub fn routes(
    health: Arc<Health>,
    counters: impl Fn() -> String + Clone + Send + Sync + 'static,
) -> Router {
    let metrics = {
        let health = Arc::clone(&health);
        move || async move {
            let sample = [(String::new(), u8::from(health.is_good()))];
            let gauge = family("healthy", "gauge", "Whether this server can do its work.", sample);
            ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], gauge + &counters())
        }
    };
    health_route(health).route("/metrics", get(metrics))
}

/// Returns `/health` alone.
pub fn health_route(health: Arc<Health>) -> Router {
    let health = move || async move {
        if health.is_good() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "unavailable\n")
        }
    };
    Router::new().route("/health", get(health))
}

/// The text of the counter `evosign_NAME`.
pub fn counter(name: &str, help: &str, value: u64) -> String {
    family(name, "counter", help, [(String::new(), value)])
}

/// The text of the counter `evosign_NAME`, with a sample for each value of `label`. Those values
/// are fixed words, so that no client can add any.
pub fn counter_by(
    name: &str,
    help: &str,
    label: &str,
    samples: impl IntoIterator<Item = (&'static str, u64)>,
) -> String {
    let samples = samples.into_iter().map(|(word, n)| (format!("{{{label}=\"{word}\"}}"), n));
    family(name, "counter", help, samples)
}

/// The text of the metric `evosign_NAME`. Each sample has its labels in braces, already escaped.
pub fn family<N: Display>(
    name: &str,
    kind: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, N)>,
) -> String {
    let lines = samples.into_iter().map(|(labels, n)| format!("evosign_{name}{labels} {n}\n"));
    let lines: String = lines.collect();
    format!("# HELP evosign_{name} {help}\n# TYPE evosign_{name} {kind}\n{lines}")
}
