//! Turns the times that an auditor gives into periods.
//!
//! The dates are read without verifying, and only choose which seals to verify. A span counts as
//! bounded once `chain` has verified the seals on both sides of it, and checked their dates again.

use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;

use crate::log::clock::is_in_future;
use crate::log::format::segment;
use crate::{Result, cores};

/// The dates of this many segments are in memory at a time.
const BATCH: usize = 32;

/// The run of seals that is dated from one time up to another.
pub(super) struct Run {
    /// The seal before the run, unless the folder begins with the run.
    pub(super) opening: Option<u64>,
    /// Without a closing seal, it ends at `u64::MAX`.
    pub(super) periods: Range<u64>,
    /// Why the span may have seals outside the run, if it may.
    pub(super) doubt: Option<String>,
}

impl Run {
    /// The run starts with the first seal that is not before `from`, and is closed by the next that
    /// is dated `to` or later.
    pub(super) fn find(
        seals: &Path,
        from: Option<Timestamp>,
        to: Option<Timestamp>,
    ) -> Result<Self> {
        let (mut opening, mut start, mut closing, mut doubt) = (None, None, None, None);
        let mut next = None;
        for_each_date(seals, |period, time| {
            let (is_early, is_late) =
                (from.is_some_and(|from| time < from), to.is_some_and(|to| time >= to));
            // A seal that a wrong clock has dated years ahead bounds nothing.
            let is_stray = is_in_future(time) && is_late;
            if closing.is_some() && !is_early && !is_late {
                doubt.get_or_insert_with(|| {
                    format!("the later seal {period} is dated inside the span, at {time}")
                });
            } else if closing.is_some() && next != Some(period) {
                doubt.get_or_insert_with(|| {
                    format!("seals before seal {period} are gone, and may be dated inside the span")
                });
            } else if start.is_none() && is_early {
                opening = Some(period);
            } else if closing.is_none() && !is_stray {
                start = start.or(Some(period));
                closing = Some(period).filter(|_| is_late);
            }
            next = Some(period + 1);
        })?;
        let first = opening.map_or(0, |opening| opening + 1);
        Ok(Self { opening, periods: first..closing.unwrap_or(u64::MAX), doubt })
    }

    /// The run with its bounding seals.
    pub(super) fn bounded(&self) -> Range<u64> {
        self.opening.unwrap_or(0)..self.periods.end.saturating_add(1)
    }
}

/// The period from which every seal is dated after `until`, and none in the future.
pub(super) fn first_after(seals: &Path, until: Timestamp) -> Result<u64> {
    let mut first = 0;
    for_each_date(seals, |period, time| {
        if time <= until || is_in_future(time) {
            first = first.max(period + 1);
        }
    })?;
    Ok(first)
}

fn for_each_date(seals: &Path, mut visit: impl FnMut(u64, Timestamp)) -> Result<()> {
    for batch in segment::list(seals)?.chunks(BATCH) {
        for dates in cores::map(batch, segment::Segment::dates) {
            dates?.into_iter().for_each(|(period, time)| visit(period, time));
        }
    }
    Ok(())
}
