//! What a replica counts for `/metrics`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use evosign_server::metrics::{counter, counter_by};

use crate::protocol::Refusal;

#[derive(Default)]
pub(super) struct Metrics {
    halves: AtomicU64,
    batches: AtomicU64,
    refusals: [AtomicU64; Refusal::ALL.len()],
}

impl Metrics {
    pub(super) fn count_batch(&self, halves: usize) {
        self.halves.fetch_add(halves as u64, Relaxed);
        self.batches.fetch_add((halves > 0).into(), Relaxed);
    }

    pub(super) fn count_refusal(&self, refusal: Refusal) {
        self.refusals[refusal as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn render(&self) -> String {
        let (halves, batches) = (self.halves.load(Relaxed), self.batches.load(Relaxed));
        let refusals = Refusal::ALL.iter().zip(&self.refusals);
        let refusals = refusals.map(|((_, _, name), count)| (*name, count.load(Relaxed)));
        [
            counter("half_signatures_total", "Indexes signed.", halves),
            counter("batches_total", "Signatures made with the replica's key.", batches),
            counter_by("refusals_total", "Requests refused.", "reason", refusals),
        ]
        .concat()
    }
}
