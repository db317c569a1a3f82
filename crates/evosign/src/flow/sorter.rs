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

/// Reorders verified packets. Payloads that come after a missing packet wait, in up to 16 MiB,
/// until it arrives or is given up. The sorter follows one flow at a time: it switches when a flow
/// that was signed later begins, and never switches back.
#[derive(Debug, Default)]
pub struct Sorter {
    /// The flow being followed, and the latest signing time of its blocks.
    flow: Option<(FlowId, Timestamp)>,
    past_flows: VecDeque<FlowId>,
    next: u64,
    waiting: BTreeMap<u64, Vec<u8>>,
    /// The highest sequence number that was waiting at the latest tick. The next tick gives up
    /// every gap before it.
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

    /// Stops waiting for packets that were already missing at the previous tick, and appends the
    /// payloads behind them to `out`. Call it at steady intervals.
    pub fn tick(&mut self, out: &mut Packets) {
        self.release(self.overdue, out);
        self.overdue = self.waiting.keys().next_back().copied();
    }

    /// Stops waiting for missing packets, and appends all held payloads to `out`.
    pub fn finish(&mut self, out: &mut Packets) {
        self.release(Some(u64::MAX), out);
    }

    /// How many payloads were left out, because they came after their turn or belong to a flow
    /// other than the one being followed.
    pub fn late(&self) -> u64 {
        self.late
    }

    /// Switches to the flow of `packet` if that is a new and later one, releasing what the old flow
    /// still holds. Returns whether `packet` belongs to the flow that is now followed.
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
                if let Some((flow, _)) = past {
                    self.past_flows.push_front(flow);
                }
                (self.flow, self.next, self.overdue) = (Some((packet.flow, packet.time)), 0, None);
            }
        }
        true
    }

    /// Appends waiting payloads to `out`, in order, for as long as the first is next in turn, or
    /// has a sequence number up to `through`, or the memory limit is exceeded.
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
