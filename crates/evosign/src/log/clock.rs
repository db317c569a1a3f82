//! The time as sealers and audits see it. Tests play histories of months on a clock of their own.

use jiff::{SignedDuration, Timestamp};

/// Clocks may differ by this much before a seal counts as dated in the future.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

#[cfg(not(test))]
pub(super) fn now() -> Timestamp {
    Timestamp::now()
}

#[cfg(not(test))]
pub(super) use std::thread::sleep;

#[cfg(test)]
pub(super) use super::tests::clock::{now, sleep};

/// Whether a seal dated `time` lies in the future at `now`.
pub(super) fn is_ahead_of(time: Timestamp, now: Timestamp) -> bool {
    time.duration_since(now) > SKEW
}

/// Whether a seal dated `time` lies in the future by this machine's clock.
pub(super) fn is_in_future(time: Timestamp) -> bool {
    is_ahead_of(time, now())
}
