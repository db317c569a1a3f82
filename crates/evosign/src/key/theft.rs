//! When a key was stolen.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use super::VerifyingKey;
use crate::{Error, Result, text};

/// The earliest moment at which a thief may have had the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Theft {
    /// The period that the key was in.
    Period(u64),
    /// A time, for a scheduled key. Sound only if the key really evolved on schedule.
    Time(Timestamp),
}

impl Theft {
    /// The first period of `key` that the thief can sign for.
    pub fn period(self, key: &VerifyingKey) -> Result<u64> {
        let periods = key.scheme().periods();
        match (self, key.schedule()) {
            // A number this large is probably a date, or a period as Cardano's chain counts it. As
            // a theft it would reject no signature, so it is refused.
            (Self::Period(requested), _) if requested > periods => {
                Err(Error::NoSuchPeriod { requested, last: periods - 1 })
            }
            (Self::Period(period), _) => Ok(period),
            (Self::Time(time), Some(schedule)) => Ok(schedule.period_at(time).min(periods)),
            (Self::Time(_), None) => Err(Error::TheftNeedsPeriod),
        }
    }

    /// Reads a theft in a file. `now` is refused there: it would move on with the clock, and so
    /// let the thief's signatures through.
    pub(super) fn parse_stored(text: &str) -> Result<Self> {
        Self::parse_with(text, text::parse_fixed_time)
    }

    fn parse_with(text: &str, parse_time: fn(&str) -> Result<Timestamp>) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return parse_time(text).map(Self::Time);
        }
        let too_large = |_| Error::malformed("period", "it does not fit 64 bits");
        text.parse().map(Self::Period).map_err(too_large)
    }
}

impl FromStr for Theft {
    type Err = Error;

    /// Digits alone are a period. Anything else goes to [`text::parse_time`].
    fn from_str(text: &str) -> Result<Self> {
        Self::parse_with(text, text::parse_time)
    }
}

impl fmt::Display for Theft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Period(period) => period.fmt(f),
            Self::Time(time) => time.fmt(f),
        }
    }
}
