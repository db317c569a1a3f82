//! The admin address: the fleet page, its JSON, and the metrics. Nothing here changes anything.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use evosign::Timestamp;
use evosign::text::escape;
use evosign_server::db::Value::Number;
use evosign_server::metrics::{self, counter, family};
use serde::Deserialize;
use serde_json::{Value, json};

use super::fleet::{Host, STATES};
use super::ledger::{Ledger, LogId};
use super::routes::Service;
use super::watcher::Fleet;

const HOSTS_ON_A_PAGE: usize = 100;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 7] = [
    ("/", "text/html; charset=utf-8", include_str!("../../page/fleet.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../page/style.css")),
    ("/fleet.js", SCRIPT, include_str!("../../page/fleet.js")),
    ("/details.js", SCRIPT, include_str!("../../page/details.js")),
    ("/chart.js", SCRIPT, include_str!("../../page/chart.js")),
    ("/dom.js", SCRIPT, include_str!("../../page/dom.js")),
    ("/words.js", SCRIPT, include_str!("../../page/words.js")),
];
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

#[derive(Clone)]
pub(super) struct Admin {
    pub(super) service: Arc<Service>,
    pub(super) fleet: Arc<Fleet>,
    /// The witness's NAME, for the commands that the page shows.
    pub(super) name: String,
    pub(super) is_on_loopback: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    search: String,
    state: String,
    offset: usize,
}

impl Admin {
    pub(super) fn router(self) -> Router {
        let mut routes =
            Router::new().route("/api/hosts", get(hosts)).route("/api/hosts/{id}", get(one_host));
        for (path, kind, text) in FILES {
            routes = routes
                .route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }));
        }
        let (health, counted) = (Arc::clone(&self.service.engine.health), self.clone());
        routes
            .with_state(self.clone())
            .merge(metrics::routes(health, move || counted.metrics()))
            .layer(middleware::from_fn_with_state(self.is_on_loopback, guard))
    }

    fn metrics(&self) -> String {
        let hosts = self.fleet.hosts();
        let in_states = STATES
            .iter()
            .zip(counts(&hosts))
            .map(|(state, count)| (format!("{{state=\"{state}\"}}"), count));
        let label = |text: &str| escape(text).replace('\\', "\\\\").replace('"', "\\\"");
        let alerts = hosts.iter().flat_map(|host| {
            host.alerts.iter().map(move |alert| {
                let (kind, name, origin) =
                    (alert.kind.name(), label(&host.name), label(&host.origin));
                (format!("{{kind=\"{kind}\",host=\"{name}\",origin=\"{origin}\"}}"), 1)
            })
        });
        [
            family("witness_hosts", "gauge", "Hosts, by their gravest alert.", in_states),
            family("witness_alert", "gauge", "One for each alert that is firing.", alerts),
            counter(
                "witness_cosignatures_total",
                "Cosignatures given.",
                self.service.cosignatures.load(Relaxed),
            ),
            counter(
                "witness_refusals_total",
                "Requests refused.",
                self.service.refusals.load(Relaxed),
            ),
        ]
        .concat()
    }
}

/// On loopback, refuses a host name that another site could have pointed at this address.
async fn guard(State(is_on_loopback): State<bool>, request: Request, next: Next) -> Response {
    let authority = request
        .headers()
        .get(header::HOST)
        .and_then(|host| http::uri::Authority::try_from(host.as_bytes()).ok());
    let is_plain =
        |name: &str| name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if is_on_loopback && !authority.is_some_and(|authority| is_plain(authority.host())) {
        return (StatusCode::MISDIRECTED_REQUEST, "use localhost, or an IP address\n")
            .into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

async fn hosts(
    State(admin): State<Admin>,
    Query(Search { search, state, offset }): Query<Search>,
) -> Response {
    let (hosts, search) = (admin.fleet.hosts(), search.trim().to_lowercase());
    // A short word would be found in the digits of most origins.
    let is_found = |host: &&Host| {
        host.name.to_lowercase().contains(&search)
            || (search.len() >= 8 && host.origin.to_lowercase().contains(&search))
    };
    let matching: Vec<_> = hosts
        .iter()
        .filter(|host| state.is_empty() || STATES[host.rank()] == state)
        .filter(is_found)
        .collect();
    let offset = if offset < matching.len() { offset } else { 0 };
    as_json(&json!({
        "witness": admin.service.identity.signer.key().name(),
        "name": admin.name,
        "healthy": admin.service.engine.health.is_good(),
        "now": Timestamp::now().to_string(),
        "counts": STATES.into_iter().zip(counts(&hosts)).collect::<Value>(),
        "matching": matching.len(),
        "offset": offset,
        "page_size": HOSTS_ON_A_PAGE,
        "hosts": matching.into_iter().skip(offset).take(HOSTS_ON_A_PAGE).map(describe).collect::<Value>(),
    }))
}

async fn one_host(State(admin): State<Admin>, Path(id): Path<String>) -> Response {
    let hosts = admin.fleet.hosts();
    let id: Option<LogId> = hex::FromHex::from_hex(id).ok();
    let Some(host) = hosts.iter().find(|host| Some(host.id) == id) else {
        return (StatusCode::NOT_FOUND, "no such host\n").into_response();
    };
    let (mut json, id) = (describe(host), host.id);
    json["history"] =
        admin.service.engine.run(move |ledger| sizes_over_time(ledger, &id)).await.into();
    as_json(&json)
}

/// The log's whole history as pairs of a second and a size, the oldest first.
fn sizes_over_time(ledger: &mut Ledger, log: &LogId) -> crate::Result<Value> {
    let sql = "SELECT cosigned, size FROM witness_history WHERE log = $1
               UNION ALL SELECT cosigned, size FROM witness_logs WHERE id = $1 AND cosigned > 0 ORDER BY size";
    let pair = |row: Vec<_>| match row[..] {
        [Number(second), Number(size)] => Some(json!([second, size])),
        _ => None,
    };
    Ok(ledger.sql.rows(sql, &[log[..].into()])?.into_iter().filter_map(pair).collect())
}

fn counts(hosts: &[Host]) -> [u64; STATES.len()] {
    let mut counts = [0; STATES.len()];
    hosts.iter().for_each(|host| counts[host.rank()] += 1);
    counts
}

fn describe(host: &Host) -> Value {
    let alerts = host.alerts.iter().map(|alert| {
        json!({ "kind": alert.kind.name(), "since": alert.since.to_string(), "times": alert.times, "message": escape(&alert.message) })
    });
    json!({
        "id": hex::encode(host.id),
        "name": escape(&host.name),
        "origin": escape(&host.origin),
        "state": STATES[host.rank()],
        "enrolled": host.enrolled.to_string(),
        "seen": host.seen.to_string(),
        "size": host.size,
        "seal": host.seal.as_ref().map(|seal| json!({ "period": seal.period, "time": seal.time.to_string(), "due": seal.due.to_string() })),
        "alerts": alerts.collect::<Value>(),
    })
}

fn as_json(json: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], json.to_string()).into_response()
}
