//! The end of a chain, read in constant time and without a key.

use std::path::Path;

use jiff::Timestamp;

use super::clock::is_ahead_of;
use super::format::recap::Recap;
use super::format::segment::{self, Contents};
use super::{Alarm, Checkpoint};
use crate::{Error, Fingerprint, Result, TrustedKeys};

/// What the newest seal claims. No signature has been checked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LastSeal {
    /// Its key, period, time and hash.
    pub checkpoint: Checkpoint,
    /// The time by which it promises the next seal.
    pub due: Timestamp,
    /// How many alarms the chain has, up to and with this seal.
    pub alarms: u64,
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
    let contents = newest_records(seals.as_ref())?;
    let Some(record) = contents.records.last() else { return Ok(None) };
    let damaged = || Error::malformed("file of seals", "its header is damaged");
    let checkpoint = record.checkpoint(contents.fingerprint().ok_or_else(damaged)?);
    let alarms = Recap::of(&contents.records).alarm_count;
    Ok(Some(LastSeal { checkpoint, due: record.header.due, alarms }))
}

/// Up to ten of the latest alarms in a folder, the oldest first, and at least one if there is any.
/// No signature is checked. An [`Audit`](super::Audit) lists them all.
pub fn latest_alarms(seals: impl AsRef<Path>) -> Result<Vec<Alarm>> {
    Ok(Recap::of(&newest_records(seals.as_ref())?.records).latest_alarms)
}

/// Which of `keys` an audit of the folder `seals` should ask witnesses about: the one that its newest
/// seal claims, or else the first.
pub fn key_to_ask_about(seals: &Path, keys: &TrustedKeys) -> Fingerprint {
    let claimed = last_seal(seals).ok().flatten().map(|last| last.checkpoint.fingerprint());
    claimed.filter(|key| keys.find(*key).is_ok()).unwrap_or(keys.keys()[0].key().fingerprint())
}

/// Whether the newest policy in the folder `seals` has the log at `path` sealed. No signature is checked.
pub fn is_sealing(seals: &Path, path: &Path) -> bool {
    let policy = newest_records(seals)
        .ok()
        .and_then(|contents| Recap::of(&contents.records).policy?.compile().ok());
    policy.is_some_and(|policy| policy.scope.follows(&super::logs::absolute(path)))
}

/// The last segment that has any seal, or an empty one.
fn newest_records(folder: &Path) -> Result<Contents> {
    for segment in segment::list(folder)?.iter().rev() {
        let contents = segment.read()?;
        if !contents.records.is_empty() {
            return Ok(contents);
        }
    }
    Ok(Contents::default())
}
