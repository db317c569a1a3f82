//! Checks the chain against what a thief cannot sign: the auditor's checkpoints, and the clock.

use super::{Walk, seals};
use crate::hash::Hash;
use crate::log::Checkpoint;
use crate::log::clock::is_in_future;
use crate::log::format::entry::Entry;
use crate::log::format::record::{Header, Record};
use crate::log::verify::verdict::FindingKind::*;

impl Walk<'_> {
    pub(super) fn check_checkpoints(&mut self, record: &Record, hash: Hash) {
        let period = record.period();
        for entry in &record.entries {
            let Entry::Continues(old) = entry else { continue };
            if period > 0 || Some(old.key) == self.verdict.fingerprint {
                self.flag(OtherChain, format_args!("seal {period} claims to continue a chain, which only the first seal of a new key can"));
            } else {
                self.flag(
                    Continues,
                    format_args!(
                        "this chain continues that of key {} from its seal {} of {}",
                        old.key, old.period, old.time
                    ),
                );
                self.verdict.continues = Some(*old);
                // The old chain's checkpoints are for an audit of the old chain.
                self.checkpoints.retain(|checkpoint| {
                    checkpoint.key != old.key
                        || (checkpoint.period >= old.period && checkpoint.undated() != *old)
                });
            }
        }
        let own = self.verdict.fingerprint;
        while let Some(checkpoint) =
            self.checkpoints.pop_if(|checkpoint| checkpoint.period <= period)
        {
            let sealed = match period - checkpoint.period {
                0 => hash,
                1 => record.header.previous,
                // It is of the start of the chain, whose loss is judged at the end.
                _ if self.last_linked.is_none() && Some(checkpoint.key) == own => continue,
                _ => [0; 32],
            };
            let is_same = sealed == checkpoint.seal && Some(checkpoint.key) == own;
            if is_same && checkpoint.period == period && !checkpoint.is_dated(record.header.time) {
                self.mismatch(checkpoint, "that seal has another time");
            } else if is_same {
                self.verdict.anchored = Some(checkpoint.period);
                let received = checkpoint.received.unwrap_or(self.audit_began);
                self.first_anchor =
                    Some(self.first_anchor.map_or(received, |first| first.min(received)));
            } else {
                self.mismatch(checkpoint, "this chain has another seal there");
            }
        }
    }

    /// Reports a chain that begins at period `first` instead of 0. A checkpoint shows that it is
    /// the right chain, but not what the lost seals said, so only the auditor's retention excuses
    /// them.
    pub(super) fn check_start(&mut self, first: u64) {
        let Some(gone) = first.checked_sub(1).map(|last| seals(0, last)) else { return };
        let cosigned = self.witnesses.as_ref().and_then(|witnesses| witnesses.first_vouched());
        match self.first_anchor.into_iter().chain(cosigned).min() {
            None => self.flag(
                Unanchored,
                format_args!("{gone} gone, and no checkpoint vouches for the rest"),
            ),
            Some(time) if self.audit.has_all_expired(time, self.now) => {
                self.flag(Expired, format_args!("{gone} gone, and older than every retention"))
            }
            Some(_) => self.flag(
                Pruned,
                format_args!("{gone} gone, so what was sealed then cannot be checked"),
            ),
        }
    }

    /// Checks that a verified seal from before the span opens it, or that it begins with the chain.
    pub(super) fn check_opening(&mut self, first: u64) {
        let Some(run) = &self.plan.run else { return };
        let dated = self.verdict.times.as_ref().map(|times| *times.start());
        let is_opened = run.opening == Some(first) && dated < self.audit.from;
        let (is_start, doubt) = (first == 0 && run.opening.is_none(), run.doubt.clone());
        if !is_opened && !is_start {
            self.flag(
                Unbounded,
                format_args!(
                    "no seal from before the span verifies, so lines may be missing at its start"
                ),
            );
        }
        if let Some(doubt) = doubt {
            self.flag(Unbounded, format_args!("{doubt}"));
        }
    }

    pub(super) fn check_end(&mut self, last: u64, Header { time, due, .. }: Header) {
        if let Some((run, to)) = self.plan.run.as_ref().zip(self.audit.end_of_span()) {
            if last != run.periods.end || time < to {
                self.flag(
                    Overdue,
                    format_args!(
                        "no seal dated {to} or later closes the span; the last is of {time}"
                    ),
                );
            } else {
                self.verdict.due = None;
            }
            return;
        }
        match self.audit.until {
            Some(until) if !self.reaches_until => self.flag(
                Overdue,
                format_args!("no seal is dated {until} or later; the last is of {time}"),
            ),
            None if self.audit_began > due => {
                self.flag(Overdue, format_args!("the next seal was due at {due}: the sealer is off, or the newest seals were removed"));
            }
            _ => {}
        }
        if self.audit.is_too_long(time, self.now) && !self.audit.has_successor {
            self.flag(Gap, format_args!("no seal since {time}, which is longer ago than allowed"));
        }
        if is_in_future(time) {
            self.flag(
                Future,
                format_args!("the last seal is dated {time}, which has not come by this clock"),
            );
        }
    }

    pub(super) fn mismatch(&mut self, checkpoint: Checkpoint, why: &str) {
        let Checkpoint { key, period, time, .. } = checkpoint;
        let why = if Some(key) == self.verdict.fingerprint {
            why.to_owned()
        } else {
            format!("it is of key {key}")
        };
        self.flag(
            CheckpointMismatch,
            format_args!("the checkpoint of seal {period}, of {time}, is not in this chain: {why}"),
        );
    }
}
