//! Counters, in Prometheus's text format.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::protocol::Refusal;

#[derive(Default)]
pub(super) struct Metrics {
    is_healthy: AtomicBool,
    halves: AtomicU64,
    batches: AtomicU64,
    refusals: [AtomicU64; Refusal::ALL.len()],
}

impl Metrics {
    pub(super) fn is_healthy(&self) -> bool {
        self.is_healthy.load(Relaxed)
    }

    pub(super) fn set_healthy(&self, is_healthy: bool) {
        self.is_healthy.store(is_healthy, Relaxed);
    }

    pub(super) fn count_batch(&self, halves: usize) {
        self.halves.fetch_add(halves as u64, Relaxed);
        self.batches.fetch_add((halves > 0).into(), Relaxed);
    }

    pub(super) fn count_refusal(&self, refusal: Refusal) {
        self.refusals[refusal as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn render(&self) -> String {
        let family = |name: &str, kind: &str, help: &str, samples: Vec<(String, u64)>| {
            let samples: String = samples
                .iter()
                .map(|(labels, value)| format!("evosign_{name}{labels} {value}\n"))
                .collect();
            format!("# HELP evosign_{name} {help}\n# TYPE evosign_{name} {kind}\n{samples}")
        };
        let one = |value| vec![(String::new(), value)];
        let refusals = Refusal::ALL.iter().zip(&self.refusals).map(|((refusal, ..), count)| {
            (format!("{{reason=\"{refusal}\"}}"), count.load(Relaxed))
        });
        [
            family(
                "healthy",
                "gauge",
                "Whether this replica can sign.",
                one(self.is_healthy().into()),
            ),
            family(
                "half_signatures_total",
                "counter",
                "Indexes signed.",
                one(self.halves.load(Relaxed)),
            ),
            family(
                "batches_total",
                "counter",
                "Signatures made with the replica's key.",
                one(self.batches.load(Relaxed)),
            ),
            family("refusals_total", "counter", "Requests refused.", refusals.collect()),
        ]
        .concat()
    }
}
