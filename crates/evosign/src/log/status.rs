//! The end of a chain, read in constant time and without a key.

use std::path::Path;

use jiff::Timestamp;

use super::Checkpoint;
use super::format::segment;
use crate::{Error, Result};

/// Clocks may differ by this much before a seal counts as dated in the future.
const CLOCK_SKEW: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);

/// What the newest seal claims. No signature has been checked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LastSeal {
    /// Its key, period, time and hash.
    pub checkpoint: Checkpoint,
    /// When it promises the next.
    pub due: Timestamp,
}

impl LastSeal {
    /// Whether the next seal should have come by `now`.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        now > self.due
    }

    /// Whether it is dated more than five minutes after `now`.
    pub fn is_in_future(&self, now: Timestamp) -> bool {
        is_ahead_of(self.checkpoint.time, now)
    }
}

/// The newest seal in a folder, or `None` if it has none.
pub fn last_seal(seals: impl AsRef<Path>) -> Result<Option<LastSeal>> {
    for segment in segment::list(seals.as_ref())?.iter().rev() {
        let contents = segment.read()?;
        let Some(record) = contents.records.last() else { continue };
        let damaged = || Error::malformed("file of seals", "its header is damaged");
        let key = contents.fingerprint().ok_or_else(damaged)?;
        let checkpoint = Checkpoint {
            key,
            period: record.period(),
            seal: record.hash(key),
            time: record.header.time,
        };
        return Ok(Some(LastSeal { checkpoint, due: record.header.due }));
    }
    Ok(None)
}

/// Whether a seal dated `time` lies in the future by this machine's clock.
pub(super) fn is_in_future(time: Timestamp) -> bool {
    is_ahead_of(time, Timestamp::now())
}

fn is_ahead_of(time: Timestamp, now: Timestamp) -> bool {
    time.duration_since(now) > CLOCK_SKEW
}
