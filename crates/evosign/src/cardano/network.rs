//! The dates of slots on the public networks.
//!
//! A network starts in the Byron era, whose slots last 20 seconds, and goes on with slots of one
//! second from its Shelley hard fork. No genesis file says when that fork came, so it is listed
//! here. The starts and the lengths are those of the genesis files in input-output-hk/iohk-nix.

use std::time::Duration;

use jiff::Timestamp;

const BYRON_SLOT_SECONDS: u64 = 20;

#[derive(Debug)]
pub(super) struct Network {
    pub(super) name: &'static str,
    magic: u64,
    /// When slot 0 began, in Unix seconds.
    start: i64,
    byron_slots: u64,
}

/// A Byron epoch has 21,600 slots. Mainnet had 208 of them, and preprod 4.
static NETWORKS: [Network; 3] = [
    Network { name: "mainnet", magic: 764_824_073, start: 1_506_203_091, byron_slots: 4_492_800 },
    Network { name: "preprod", magic: 1, start: 1_654_041_600, byron_slots: 86_400 },
    Network { name: "preview", magic: 2, start: 1_666_656_000, byron_slots: 0 },
];

impl Network {
    /// The magic number alone does not identify a network, since private ones reuse it.
    pub(super) fn find(
        magic: u64,
        start: Timestamp,
        slot_length: Duration,
    ) -> Option<&'static Self> {
        let is_same = |known: &&Self| {
            known.magic == magic && Timestamp::from_second(known.start).ok() == Some(start)
        };
        NETWORKS.iter().find(is_same).filter(|_| slot_length == Duration::from_secs(1))
    }

    /// The slot that holds `time`, unless that is before the network's start.
    pub(super) fn slot_at(&self, time: Timestamp) -> Option<u64> {
        let seconds = u64::try_from(time.as_second() - self.start).ok()?;
        Some(match seconds.checked_sub(self.byron_slots * BYRON_SLOT_SECONDS) {
            Some(since_shelley) => self.byron_slots + since_shelley,
            None => seconds / BYRON_SLOT_SECONDS,
        })
    }

    /// When `slot` begins, unless that is after the year 9999.
    pub(super) fn start_of(&self, slot: u64) -> Option<Timestamp> {
        let byron_slots = slot.min(self.byron_slots);
        let seconds = (byron_slots * BYRON_SLOT_SECONDS).checked_add(slot - byron_slots)?;
        Timestamp::from_second(self.start.checked_add_unsigned(seconds)?).ok()
    }
}
