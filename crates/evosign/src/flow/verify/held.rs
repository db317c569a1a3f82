//! Compact packets that wait for the proof of their period. None of this is verified.

use std::collections::VecDeque;

use super::Arrival;
use crate::flow::wire::Label;

const MAX_PACKETS: usize = 4096;
const MAX_BYTES: usize = 8 << 20;

/// Two queues, each with the oldest first. Strangers make room first, so that a flood cannot push
/// out the packets of a source that has verified before.
#[derive(Default)]
pub(super) struct Held {
    of_known_sources: VecDeque<Waiting>,
    of_strangers: VecDeque<Waiting>,
    bytes: usize,
}

pub(super) struct Waiting {
    pub(super) label: Label,
    pub(super) packet: Vec<u8>,
    pub(super) arrival: Arrival,
}

impl Held {
    pub(super) fn len(&self) -> usize {
        self.of_known_sources.len() + self.of_strangers.len()
    }

    /// Holds a packet, and returns how many packets were dropped to make room.
    pub(super) fn push(&mut self, waiting: Waiting, is_source_known: bool) -> u64 {
        self.bytes += waiting.packet.len();
        match is_source_known {
            true => self.of_known_sources.push_back(waiting),
            false => self.of_strangers.push_back(waiting),
        }
        let mut dropped = 0;
        while self.len() > MAX_PACKETS || self.bytes > MAX_BYTES {
            let oldest =
                self.of_strangers.pop_front().or_else(|| self.of_known_sources.pop_front());
            self.bytes -= oldest.map_or(0, |oldest| oldest.packet.len());
            dropped += 1;
        }
        dropped
    }

    /// Removes and returns the packets that have this label.
    pub(super) fn take(&mut self, wanted: Label) -> Vec<Waiting> {
        let mut taken = Vec::new();
        for queue in [&mut self.of_known_sources, &mut self.of_strangers] {
            queue.retain_mut(|waiting| {
                if waiting.label == wanted {
                    self.bytes -= waiting.packet.len();
                    taken.push(Waiting { packet: std::mem::take(&mut waiting.packet), ..*waiting });
                }
                waiting.label != wanted
            });
        }
        taken
    }
}
