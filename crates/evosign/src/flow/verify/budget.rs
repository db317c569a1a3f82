//! Limits the work wasted each second on checking the signatures of forged or replayed packets.

use std::time::Duration;

use crate::Timestamp;

/// The most time that wasted checks may take each second. It protects schemes so slow that the
/// limit on their count would never be reached.
const MOST_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Budget {
    second: i64,
    checks: u32,
    time: Duration,
}

impl Budget {
    /// Whether this second's wasted checks have reached `most_checks` or `MOST_TIME`. A
    /// `most_checks` of `u32::MAX` turns both limits off.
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
