//! What signature checks that come to nothing may cost in one second.

use std::time::Duration;

use crate::Timestamp;

/// For schemes so slow that the count would never be reached.
const MOST_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Budget {
    second: i64,
    checks: u32,
    time: Duration,
}

impl Budget {
    /// `u32::MAX` checks are no limit at all.
    pub(super) fn is_spent(&mut self, most_checks: u32, now: Timestamp) -> bool {
        if self.second != now.as_second() {
            *self = Self { second: now.as_second(), ..Self::default() };
        }
        most_checks < u32::MAX && (self.checks >= most_checks || self.time >= MOST_TIME)
    }

    pub(super) fn waste(&mut self, time: Duration) {
        (self.checks, self.time) = (self.checks.saturating_add(1), self.time + time);
    }
}
