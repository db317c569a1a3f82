//! Verifies log files against their seals. Start with [`Audit`].
//!
//! `chain` checks the seals and fills the `ledger` with what must be there. `evidence` reads the
//! given files, `matching` pairs sealed logs and files one to one, and `accounts` judges each pair
//! and whatever is left over.
//!
//! Invariant: a line counts as proven only if the root of its chunk, in a seal that verifies and
//! precedes any theft, is recomputed from the file. Everything else only explains.

mod accounts;
mod align;
mod catalog;
mod chain;
mod compare;
mod damage;
mod evidence;
mod ledger;
mod matching;
mod order;
mod prefix;
mod sealed_log;
mod verdict;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

pub use verdict::{Finding, FindingKind, ProvenFile, Status, Verdict};

use super::logs::Listing;
use super::pattern::Pattern;
use super::{Checkpoint, Logs, clock};
use crate::witness::parts::Testimony;
use crate::{Progress, Result, Theft, TrustedKeys};

/// How often an audit looks at the files at most. A rotation during an audit looks like damage, so
/// an audit with findings looks again if files have moved meanwhile.
const ATTEMPTS: usize = 3;

/// What to verify, and what the auditor knows from elsewhere.
#[derive(Clone, Debug)]
pub struct Audit {
    seals: PathBuf,
    logs: Logs,
    checkpoints: Vec<Checkpoint>,
    retention: Vec<(Pattern, Duration)>,
    until: Option<Timestamp>,
    theft: Option<Theft>,
    max_gap: Option<Duration>,
    required: Vec<Pattern>,
    fail_on: Vec<FindingKind>,
    testimony: Option<Testimony>,
    progress: Progress,
}

impl Audit {
    /// An audit of `logs`, which must include their rotations, against the folder `seals`.
    pub fn new(seals: impl AsRef<Path>, logs: Logs) -> Self {
        let (seals, progress) = (seals.as_ref().to_owned(), Progress::new());
        Self {
            seals,
            logs,
            checkpoints: Vec::new(),
            retention: Vec::new(),
            until: None,
            theft: None,
            max_gap: None,
            required: Vec::new(),
            fail_on: Vec::new(),
            testimony: None,
            progress,
        }
    }

    /// Adds a checkpoint. The verdict is invalid if the chain contradicts it or ends before it.
    #[must_use]
    pub fn checkpoint(mut self, checkpoint: Checkpoint) -> Self {
        self.checkpoints.push(checkpoint);
        self
    }

    /// Files sealed at a path that matches `pattern` are kept for `duration` after their last
    /// line, and may then be gone. Of several patterns that match, the first counts. This overrides
    /// what the sealer signed for those paths, and says nothing of others.
    pub fn keep(mut self, pattern: &str, duration: Duration) -> Result<Self> {
        self.retention.push((Pattern::new(pattern)?, duration));
        Ok(self)
    }

    /// Judges an archive as of `time` instead of now. It needs a seal dated then or later.
    #[must_use]
    pub fn until(self, time: Timestamp) -> Self {
        Self { until: Some(time), ..self }
    }

    /// States when the key was stolen, so that seals from then on prove nothing. If the theft is a
    /// time, trust ends with the last checkpoint that was [received](Checkpoint::received) before
    /// it; if there is no such checkpoint, no seal is trusted.
    #[must_use]
    pub fn stolen_at(self, theft: Theft) -> Self {
        Self { theft: Some(theft), ..self }
    }

    /// Makes the verdict incomplete if sealing paused for longer than `gap`, up to the present.
    #[must_use]
    pub fn max_gap(self, gap: Duration) -> Self {
        Self { max_gap: Some(gap), ..self }
    }

    /// Makes the verdict incomplete unless a line is proven of a log that was sealed at a path that
    /// matches `pattern`.
    pub fn require(mut self, pattern: &str) -> Result<Self> {
        self.required.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Makes the verdict invalid if it has a finding of this kind.
    #[must_use]
    pub fn fail_on(mut self, kind: FindingKind) -> Self {
        self.fail_on.push(kind);
        self
    }

    /// Demands that a quorum of witnesses has cosigned the chain, and that none has seen more of it.
    /// A theft that is given as a time is then also placed by their cosignatures.
    #[doc(hidden)]
    #[must_use]
    pub fn witnessed(self, testimony: Testimony) -> Self {
        Self { testimony: Some(testimony), ..self }
    }

    /// Counts the bytes of seals and of logs that have been checked in `progress`.
    #[must_use]
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Runs the audit. Tampering and damage are findings in the verdict, so check
    /// [`Verdict::status`]. An error means that the audit could not be carried out.
    pub fn verify(&self, keys: &TrustedKeys) -> Result<Verdict> {
        self.verify_within(ATTEMPTS, keys)
    }

    pub(crate) fn verify_within(&self, most_looks: usize, keys: &TrustedKeys) -> Result<Verdict> {
        // The seals are read first, so that a log that grows meanwhile has all that they cover.
        let (mut verdict, ledger) = chain::check(self, keys)?;
        let (mut listing, mut looks) = (self.logs.list(&self.seals), 1);
        let mut balance = accounts::check(self, &ledger, &listing, &verdict)?;
        while looks < most_looks && !balance.findings.is_clean() {
            clock::sleep(Duration::from_millis(50));
            let earlier = std::mem::replace(&mut listing, self.logs.list(&self.seals));
            if has_only_grown(&earlier, &listing) {
                break;
            }
            (balance, looks) = (accounts::check(self, &ledger, &listing, &verdict)?, looks + 1);
        }

        (verdict.files, verdict.ephemeral_deleted) = (balance.files, balance.ephemeral_deleted);
        verdict.findings.extend(balance.findings.into_list());
        // A read error fails the audit, unless a fault was found anyway: that matters more.
        if let Some(refusal) = balance.refusal.filter(|_| verdict.status() != Status::Invalid) {
            return Err(refusal);
        }
        for finding in
            verdict.findings.iter_mut().filter(|finding| self.fail_on.contains(&finding.kind))
        {
            finding.status = Status::Invalid;
        }
        verdict.findings.sort_by_key(|finding| Reverse(finding.status));
        Ok(verdict)
    }

    /// Whether the auditor allows everything, at any path, that was sealed by `time` to be gone.
    fn has_all_expired(&self, time: Timestamp, now: Timestamp) -> bool {
        let covers_all =
            self.retention.iter().any(|(pattern, _)| ["*", "**"].contains(&pattern.text()));
        let longest =
            self.retention.iter().map(|(_, duration)| *duration).max().filter(|_| covers_all);
        longest.is_some_and(|duration| time.checked_add(duration).is_ok_and(|end| end <= now))
    }

    fn is_too_long(&self, from: Timestamp, to: Timestamp) -> bool {
        self.max_gap.is_some_and(|gap| from.checked_add(gap).is_ok_and(|end| end < to))
    }
}

/// Whether nothing has happened between two listings but that logs were written to.
fn has_only_grown(before: &Listing, after: &Listing) -> bool {
    before.files.len() == after.files.len()
        && before.files.iter().zip(&after.files).all(|(before, after)| {
            let is_live = || super::names::unrotated(&after.path).is_none();
            let has_grown =
                before.stamp.is_same_file(&after.stamp) && before.stamp.len <= after.stamp.len;
            before.path == after.path && (before.stamp == after.stamp || (has_grown && is_live()))
        })
}
