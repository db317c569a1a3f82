//! The time as sealers and audits see it. Tests play histories of months on a clock of their own.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// Clocks may differ by this much before a seal counts as dated in the future.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

#[cfg(test)]
thread_local! {
    /// While set, this is the time on this thread, and only sleeping moves it.
    pub(super) static SIMULATED: std::cell::Cell<Option<Timestamp>> = const { std::cell::Cell::new(None) };
}

pub(super) fn now() -> Timestamp {
    #[cfg(test)]
    if let Some(time) = SIMULATED.get() {
        return time;
    }
    Timestamp::now()
}

pub(super) fn sleep(pause: Duration) {
    #[cfg(test)]
    if let Some(time) = SIMULATED.get() {
        return SIMULATED.set(Some(time + pause));
    }
    std::thread::sleep(pause);
}

/// Whether a seal dated `time` lies in the future at `now`.
pub(super) fn is_ahead_of(time: Timestamp, now: Timestamp) -> bool {
    time.duration_since(now) > SKEW
}

/// Whether a seal dated `time` lies in the future by this machine's clock.
pub(super) fn is_in_future(time: Timestamp) -> bool {
    is_ahead_of(time, now())
}
