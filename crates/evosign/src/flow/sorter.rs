//! Puts payloads back into the order in which they were sent.
//!
//! Invariant: flows are never interleaved, since nobody signed such a mixture.

use std::collections::{BTreeMap, VecDeque};

use super::{FlowId, Packet, Packets};
use crate::Timestamp;

const MAX_PAST_FLOWS: usize = 256;
const MAX_BYTES: usize = 16 << 20;
/// What holding a payload costs besides its bytes.
const ENTRY_BYTES: usize = 64;

/// Holds payloads behind a gap until it is filled or given up, in up to 16 MiB. It follows one flow
/// until one that was signed later begins, and never goes back.
#[derive(Debug, Default)]
pub struct Sorter {
    /// With the latest time of its blocks.
    flow: Option<(FlowId, Timestamp)>,
    past_flows: VecDeque<FlowId>,
    next: u64,
    waiting: BTreeMap<u64, Vec<u8>>,
    /// The last payload that was waiting at the latest tick.
    overdue: Option<u64>,
    bytes: usize,
    late: u64,
}

impl Sorter {
    /// A sorter that holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends to `out` the payloads that are now in turn.
    pub fn push(&mut self, packet: &Packet, out: &mut Packets) {
        if !self.follow(packet, out)
            || packet.sequence < self.next
            || self.waiting.contains_key(&packet.sequence)
        {
            self.late += 1;
        } else if packet.sequence == self.next {
            out.push(packet.payload);
            self.next += 1;
        } else {
            self.waiting.insert(packet.sequence, packet.payload.to_vec());
            self.bytes += ENTRY_BYTES + packet.payload.len();
        }
        self.release(None, out);
    }

    /// Gives up the gaps that were open at the tick before. Call it at steady intervals.
    pub fn tick(&mut self, out: &mut Packets) {
        self.release(self.overdue, out);
        self.overdue = self.waiting.keys().next_back().copied();
    }

    /// Gives up every gap.
    pub fn finish(&mut self, out: &mut Packets) {
        self.release(Some(u64::MAX), out);
    }

    /// How many payloads were left out, because their gap had been given up or their flow left.
    pub fn late(&self) -> u64 {
        self.late
    }

    /// Whether `packet` is of the flow that is followed, which may be so from now on.
    fn follow(&mut self, packet: &Packet, out: &mut Packets) -> bool {
        match self.flow {
            Some((flow, time)) if flow == packet.flow => {
                self.flow = Some((flow, time.max(packet.time)))
            }
            Some((_, time)) if packet.time < time || self.past_flows.contains(&packet.flow) => {
                return false;
            }
            past => {
                self.finish(out);
                self.past_flows.truncate(MAX_PAST_FLOWS - 1);
                past.into_iter().for_each(|(flow, _)| self.past_flows.push_front(flow));
                (self.flow, self.next, self.overdue) = (Some((packet.flow, packet.time)), 0, None);
            }
        }
        true
    }

    /// Lets out all up to `through`, what there is no room for, and what then follows without a gap.
    fn release(&mut self, through: Option<u64>, out: &mut Packets) {
        while let Some(first) = self.waiting.first_entry()
            && (*first.key() == self.next
                || Some(*first.key()) <= through
                || self.bytes > MAX_BYTES)
        {
            self.next = first.key() + 1;
            let payload = first.remove();
            out.push(&payload);
            self.bytes -= ENTRY_BYTES + payload.len();
        }
    }
}
