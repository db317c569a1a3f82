//! Places the theft of a key that seals logs, for an audit and for a bundle alike.

use jiff::Timestamp;

use super::Checkpoint;
use crate::{Result, Theft, TrustedKey};

/// The first period that is not trusted: the earlier of the key's own theft and the `stated` one.
///
/// A time stands for the first period that nothing from before it vouches for: no checkpoint that was
/// received by then, and no quorum of witnesses, for which `cosigned_before` gives the period. The
/// dates in seals and checkpoints are claims, and play no part.
pub(super) fn first_stolen(
    trusted: &TrustedKey,
    stated: Option<Theft>,
    checkpoints: &[Checkpoint],
    cosigned_before: impl FnOnce(Timestamp) -> Option<u64>,
) -> Result<Option<u64>> {
    let (key, mut trusted) = (trusted.key(), trusted.clone());
    match stated {
        Some(Theft::Time(time)) => {
            let is_earlier = |it: &&Checkpoint| {
                it.key == key.fingerprint() && it.received.is_some_and(|received| received < time)
            };
            let received =
                checkpoints.iter().filter(is_earlier).map(|it| it.period.saturating_add(1));
            let period = received.chain(cosigned_before(time)).max().unwrap_or(0);
            trusted.record_theft(Theft::Period(period.min(key.scheme().periods())))?;
        }
        Some(theft) => trusted.record_theft(theft)?,
        None => {}
    }
    Ok(trusted.stolen_at())
}
