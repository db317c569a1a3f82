//! What a walk along the chain does with the seal of each period.

use std::ops::Range;

use super::super::Audit;
use super::super::span::{Run, first_after};
use crate::log::format::segment::{self, Segment};
use crate::{Fingerprint, Result};

const ALL: Range<u64> = 0..u64::MAX;

pub(super) struct Plan {
    /// The run, if the audit is of a slice.
    pub(super) run: Option<Run>,
    /// The seals that are judged by their signatures and dates.
    pub(super) judged: Range<u64>,
    /// The seals whose hashes are followed. Beyond `judged`, they only name files or lead to
    /// checkpoints.
    pub(super) linked: Range<u64>,
    /// The lines of these seals go into the ledger of the slice: a run's, or those after `--until`.
    pub(super) sliced: Range<u64>,
    /// An earlier audit has verified the signatures of these seals, if the chain still has its last.
    verified: Option<(Fingerprint, Range<u64>)>,
}

impl Plan {
    pub(super) fn of(audit: &Audit, segments: &[Segment], may_skip: bool) -> Result<Self> {
        let verified = audit.earlier.as_ref().filter(|_| may_skip);
        let verified = verified.map(|earlier| {
            (earlier.last.key, earlier.first..earlier.last.period.saturating_add(1))
        });
        if !audit.is_slice() {
            let later = audit.until.map(|until| first_after(&audit.seals, until)).transpose()?;
            let sliced = later.unwrap_or(u64::MAX)..u64::MAX;
            return Ok(Self { run: None, judged: ALL, linked: ALL, sliced, verified });
        }
        let run = Run::find(&audit.seals, audit.from, audit.end_of_span())?;
        let has_anchors = !audit.checkpoints.is_empty() || !audit.testimonies.is_empty();
        let (judged, sliced) = (run.bounded(), run.periods.clone());
        // The start of a segment names the files and states the policy.
        let starts = segments.iter().map(|segment| segment.first_period);
        let start = starts.take_while(|start| *start <= judged.start).last().unwrap_or(0);
        let linked = if has_anchors { ALL } else { start..judged.end };
        Ok(Self { run: Some(run), judged, linked, sliced, verified: None })
    }

    pub(super) fn needs_signature(&self, key: Fingerprint, period: u64) -> bool {
        let is_verified =
            |(own, periods): &(_, Range<u64>)| *own == key && periods.contains(&period);
        self.judged.contains(&period) && !self.verified.as_ref().is_some_and(is_verified)
    }

    /// Those of `segments` that can have a linked seal.
    pub(super) fn needed<'a>(&self, segments: &'a [Segment]) -> &'a [Segment] {
        let start = segment::place_of(self.linked.start, segments);
        let end = segments.partition_point(|segment| segment.first_period <= self.linked.end);
        &segments[start..end.max(start)]
    }
}
