//! Decides how many *announcements* go with each block of a compact flow. An announcement is a
//! packet without a payload, which carries the feed's name and the period's proof.

use crate::Timestamp;
use crate::flow::wire::Block;

const AT_THE_START: u32 = 3;
/// Each of a period's first blocks gets an announcement. Otherwise, losing a few packets at the
/// start could leave all of a short period unverifiable.
const EARLY_BLOCKS: u64 = 4;
const AT_THE_END: u32 = 5;
const EVERY_PACKETS: u32 = 128;
const EVERY_MILLIS: u64 = 250;

#[derive(Default)]
pub(super) struct Announcer {
    /// The period that was last announced, and the number of its first block.
    period: Option<(u64, u64)>,
    last_time: Timestamp,
    packets_since: u32,
}

impl Announcer {
    pub(super) fn copies_for(&mut self, block: &Block, period: u64) -> u32 {
        self.packets_since += block.count;
        let is_overdue =
            block.time.as_millisecond().abs_diff(self.last_time.as_millisecond()) >= EVERY_MILLIS;
        let least = match self.period.filter(|(announced, _)| *announced == period) {
            _ if block.is_last => AT_THE_END,
            Some((_, first_block)) => {
                (is_overdue || block.number - first_block < EARLY_BLOCKS).into()
            }
            None => {
                self.period = Some((period, block.number));
                AT_THE_START
            }
        };
        let copies = least.max(self.packets_since / EVERY_PACKETS);
        if copies > 0 {
            (self.last_time, self.packets_since) = (block.time, 0);
        }
        copies
    }
}
