//! The audit: checks the chain, finds each sealed file among the given ones, and compares them.
//!
//! Invariant: a line counts as proven only if the root of its chunk, in a seal that verifies and
//! precedes any theft, is recomputed from the file. Everything else only explains.

mod align;
mod catalog;
mod chain;
mod compare;
mod damage;
mod files;
mod pairing;
mod verdict;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

pub use verdict::{Finding, FindingKind, ProvenFile, Status, Verdict};

use super::logs::Pattern;
use super::{Checkpoint, Logs};
use crate::{Progress, Result, Theft, TrustedKeys};

/// A rotation in the middle of an audit looks like damage, so such an audit looks again.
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
            progress,
        }
    }

    /// A seal that the chain must contain.
    #[must_use]
    pub fn checkpoint(mut self, checkpoint: Checkpoint) -> Self {
        self.checkpoints.push(checkpoint);
        self
    }

    /// Files sealed at a path that matches `pattern` are kept for `duration` after their last
    /// line, and may then be gone. Of several patterns that match, the first counts.
    pub fn keep(mut self, pattern: &str, duration: Duration) -> Result<Self> {
        self.retention.push((Pattern::new(pattern)?, duration));
        Ok(self)
    }

    /// Judges an archive as of `time` instead of now. It needs a seal dated then or later.
    #[must_use]
    pub fn until(self, time: Timestamp) -> Self {
        Self { until: Some(time), ..self }
    }

    /// When the key was stolen. With a time, trust ends with the first seal that is due by then.
    #[must_use]
    pub fn stolen_at(self, theft: Theft) -> Self {
        Self { theft: Some(theft), ..self }
    }

    /// Counts the bytes of seals and of logs that have been checked in `progress`.
    #[must_use]
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Goes on past damage. An error means that the audit could not be carried out.
    pub fn verify(&self, keys: &TrustedKeys) -> Result<Verdict> {
        self.verify_within(ATTEMPTS, keys)
    }

    pub(crate) fn verify_within(&self, most_looks: usize, keys: &TrustedKeys) -> Result<Verdict> {
        // The seals are read first, so that a log that grows meanwhile has all that they cover.
        let (mut verdict, catalog) = chain::check(self, keys)?;
        let mut attempts = 0;
        let (files, findings) = loop {
            let listing = self.logs.list(&self.seals);
            let outcome = files::check(self, &catalog, &listing, &verdict);
            attempts += 1;
            let is_final = attempts == most_looks
                || outcome.as_ref().is_ok_and(|(_, findings)| findings.is_clean())
                || {
                    std::thread::sleep(Duration::from_millis(50));
                    self.logs.list(&self.seals) == listing
                };
            if is_final {
                break outcome?;
            }
        };
        verdict.files = files;
        verdict.findings.extend(findings.into_list());
        verdict.findings.sort_by_key(|finding| Reverse(finding.kind.status()));
        Ok(verdict)
    }

    /// Whether data of `path` that was sealed at `time` may be gone, if a retention is stated.
    fn has_expired(&self, path: &Path, time: Timestamp) -> Option<bool> {
        let (_, duration) = self.retention.iter().find(|(pattern, _)| pattern.matches_log(path))?;
        Some(self.has_run_out(time, *duration))
    }

    /// Whether everything sealed by `time` may be gone.
    fn has_all_expired(&self, time: Timestamp) -> bool {
        let longest = self.retention.iter().map(|(_, duration)| *duration).max();
        longest.is_some_and(|duration| self.has_run_out(time, duration))
    }

    fn has_run_out(&self, time: Timestamp, duration: Duration) -> bool {
        time.checked_add(duration).is_ok_and(|end| end <= self.until.unwrap_or_else(Timestamp::now))
    }
}
