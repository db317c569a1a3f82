//! The dates of a scheduled key's periods.

use std::time::Duration;

use jiff::Timestamp;

use crate::codec::{Reader, Writer};
use crate::{Error, Result};

const DAY: u64 = 24 * 60 * 60;

/// A start and a length, both in whole seconds. Period `n` begins at `start + n * every`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    start: Timestamp,
    every: u64,
}

impl Schedule {
    /// `start` is rounded down to a second. `every` must be a whole number of seconds, not zero.
    pub fn new(start: Timestamp, every: Duration) -> Result<Self> {
        if every.is_zero() || every.subsec_nanos() != 0 {
            let reason = "a period lasts a whole number of seconds, at least one";
            return Err(Error::malformed("schedule", reason));
        }
        Ok(Self { start: whole_second(start), every: every.as_secs() })
    }

    /// When period 0 begins.
    pub fn start(&self) -> Timestamp {
        self.start
    }

    /// The length of a period.
    pub fn every(&self) -> Duration {
        Duration::from_secs(self.every)
    }

    /// The period that contains `time`, which may be past the key's last. Times before the
    /// start count as period 0.
    pub fn period_at(&self, time: Timestamp) -> u64 {
        let elapsed = whole_second(time).as_second() - self.start.as_second();
        u64::try_from(elapsed).unwrap_or(0) / self.every
    }

    /// When `period` begins and the one before it ends, or `None` if that is after the year 9999.
    pub fn start_of(&self, period: u64) -> Option<Timestamp> {
        let second =
            self.start.as_second().checked_add_unsigned(period.checked_mul(self.every)?)?;
        Timestamp::from_second(second).ok()
    }

    /// Refuses a move of more than 35 days and more than two periods, which suggests a wrong clock.
    pub(crate) fn check_jump(&self, from: u64, to: u64) -> Result<()> {
        let periods = to.saturating_sub(from);
        let seconds = periods.saturating_mul(self.every);
        if periods > 2 && seconds > 35 * DAY {
            return Err(Error::LongJump { from, to, days: seconds / DAY });
        }
        Ok(())
    }

    pub(crate) fn write(self, out: &mut impl Writer) {
        out.put_time(self.start);
        out.put_u64(self.every);
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        Self::new(reader.time()?, Duration::from_secs(reader.u64()?))
    }
}

/// Rounds towards the past, on either side of 1970.
pub(crate) fn whole_second(time: Timestamp) -> Timestamp {
    let second = time.as_second() - i64::from(time.subsec_nanosecond() < 0);
    Timestamp::from_second(second).unwrap_or(Timestamp::MIN)
}
