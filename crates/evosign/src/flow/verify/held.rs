//! Compact packets that wait for the proof of their period. None of this is verified.

use std::collections::VecDeque;

use crate::flow::wire::{Claim, Hint};

const MAX_PACKETS: usize = 4096;
const MAX_BYTES: usize = 8 << 20;

/// The key, the flow and the period that a packet claims.
pub(super) type Label = (Hint, u64, u64);

#[derive(Default)]
pub(super) struct Held {
    oldest_first: VecDeque<(Label, Vec<u8>)>,
    bytes: usize,
}

pub(super) fn label_of(claim: &Claim) -> Label {
    (claim.hint, claim.block.flow, claim.period)
}

impl Held {
    pub(super) fn len(&self) -> usize {
        self.oldest_first.len()
    }

    /// Holds `packet`, and returns how many older packets were dropped to make room.
    pub(super) fn push(&mut self, label: Label, packet: &[u8]) -> u64 {
        self.bytes += packet.len();
        self.oldest_first.push_back((label, packet.to_vec()));
        let mut dropped = 0;
        while self.len() > MAX_PACKETS || self.bytes > MAX_BYTES {
            self.bytes -= self.oldest_first.pop_front().map_or(0, |(_, packet)| packet.len());
            dropped += 1;
        }
        dropped
    }

    pub(super) fn take(&mut self, wanted: Label) -> Vec<Vec<u8>> {
        let mut taken = Vec::new();
        self.oldest_first.retain_mut(|(label, packet)| {
            if *label == wanted {
                self.bytes -= packet.len();
                taken.push(std::mem::take(packet));
            }
            *label != wanted
        });
        taken
    }
}
