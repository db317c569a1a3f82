//! Puts payloads back into the order in which they were sent.

use std::collections::BTreeMap;

use super::{FlowId, Packet, Packets};

const MAX_FLOWS: usize = 256;
const MAX_BYTES: usize = 16 << 20;
/// What holding a payload costs besides its bytes.
const ENTRY_BYTES: usize = 64;

/// Holds payloads behind a gap until it is filled or given up, in up to 32 MiB. The payloads of one
/// flow come out in order, and what an earlier flow has waiting comes before a new one.
#[derive(Debug, Default)]
pub struct Sorter {
    oldest_first: Vec<Queue>,
    bytes: usize,
    late: u64,
}

#[derive(Debug)]
struct Queue {
    flow: FlowId,
    next: u64,
    waiting: BTreeMap<u64, Vec<u8>>,
    /// The last payload that was waiting at the latest tick.
    overdue: Option<u64>,
}

impl Sorter {
    /// A sorter that holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends to `out` the payloads that are now in turn.
    pub fn push(&mut self, packet: &Packet, out: &mut Packets) {
        let at = self
            .oldest_first
            .iter()
            .rposition(|queue| queue.flow == packet.flow)
            .unwrap_or_else(|| {
                self.finish(out);
                self.oldest_first.drain(..(self.oldest_first.len() + 1).saturating_sub(MAX_FLOWS));
                self.oldest_first.push(Queue {
                    flow: packet.flow,
                    next: 0,
                    waiting: BTreeMap::new(),
                    overdue: None,
                });
                self.oldest_first.len() - 1
            });
        let queue = &mut self.oldest_first[at];
        if packet.sequence == queue.next {
            out.push(packet.payload);
            queue.next += 1;
        } else if packet.sequence < queue.next || queue.waiting.contains_key(&packet.sequence) {
            self.late += 1;
        } else {
            queue.waiting.insert(packet.sequence, packet.payload.to_vec());
            self.bytes += ENTRY_BYTES + packet.payload.len();
        }
        let oldest = queue.waiting.keys().next().copied().filter(|_| self.bytes > MAX_BYTES);
        self.bytes -= queue.release(oldest, out);
        if self.bytes > 2 * MAX_BYTES {
            self.finish(out);
        }
    }

    /// Gives up the gaps that were open at the tick before. Call it at steady intervals.
    pub fn tick(&mut self, out: &mut Packets) {
        for queue in &mut self.oldest_first {
            self.bytes -= queue.release(queue.overdue, out);
            queue.overdue = queue.waiting.keys().next_back().copied();
        }
    }

    /// Gives up every gap.
    pub fn finish(&mut self, out: &mut Packets) {
        for queue in &mut self.oldest_first {
            self.bytes -= queue.release(Some(u64::MAX), out);
        }
    }

    /// How many payloads came after their gap had been given up, and were left out.
    pub fn late(&self) -> u64 {
        self.late
    }
}

impl Queue {
    /// Lets out all up to `through`, and those that then follow without a gap. Returns their cost.
    fn release(&mut self, through: Option<u64>, out: &mut Packets) -> usize {
        let mut freed = 0;
        while let Some(first) = self
            .waiting
            .first_entry()
            .filter(|first| *first.key() == self.next || Some(*first.key()) <= through)
        {
            self.next = first.key() + 1;
            let payload = first.remove();
            out.push(&payload);
            freed += ENTRY_BYTES + payload.len();
        }
        freed
    }
}
