//! Verifies log files against their seals. Start with [`Audit`].
//!
//! `chain` checks the seals and fills the `ledger` with what must be there. `evidence` reads the
//! given files, `matching` pairs sealed logs and files one to one, and `accounts` judges each pair
//! and whatever is left over. `slice` does the like for a span of time and for journal files.
//!
//! Invariant: a line counts as proven only if the root of its chunk, in a seal that verifies and
//! precedes any theft, is recomputed from the file. Everything else only explains.

mod accounts;
mod align;
mod balance;
mod catalog;
mod chain;
mod compare;
mod damage;
mod evidence;
mod examined;
mod holding;
mod ledger;
mod matching;
mod order;
mod prefix;
mod sealed_log;
mod slice;
mod span;
mod state;
mod succession;
mod verdict;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

pub(super) use examined::Examined;
pub(super) use holding::Holding;
pub use state::AuditState;
pub(super) use verdict::Findings;
pub use verdict::{Finding, FindingKind, ProvenFile, Status, Verdict};

use super::pattern::Pattern;
use super::{Checkpoint, Logs, ProvenLine, clock};
use crate::witness::parts::Testimony;
use crate::{Error, Progress, Result, Theft, TrustedKeys};

/// How often an audit looks at the files at most. A rotation during an audit looks like damage, so
/// an audit with findings looks again if files have moved meanwhile.
pub(super) const ATTEMPTS: usize = 3;

/// What to verify, and what the auditor knows from elsewhere.
#[derive(Clone, Debug)]
pub struct Audit {
    seals: PathBuf,
    later_seals: Vec<PathBuf>,
    /// A later chain takes over from this one.
    has_successor: bool,
    logs: Logs,
    only: Vec<Pattern>,
    pub(super) from: Option<Timestamp>,
    to: Option<Timestamp>,
    is_joined: bool,
    /// The files are only told apart, since an export compares them itself.
    is_probe: bool,
    state: AuditState,
    /// The part of `state` that is of this chain.
    earlier: Option<verdict::VerifiedSeals>,
    checkpoints: Vec<Checkpoint>,
    retention: Vec<(Pattern, Duration)>,
    until: Option<Timestamp>,
    theft: Option<Theft>,
    max_gap: Option<Duration>,
    required: Vec<Pattern>,
    fail_on: Vec<FindingKind>,
    /// One for each chain, or none.
    testimonies: Vec<Testimony>,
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
            testimonies: Vec::new(),
            later_seals: Vec::new(),
            has_successor: false,
            only: Vec::new(),
            from: None,
            to: None,
            is_joined: false,
            is_probe: false,
            state: AuditState::default(),
            earlier: None,
            progress,
        }
    }

    /// Adds the chain in the folder `seals`, which began after those given so far, as on a host that
    /// was reinstalled. Each chain must pass alone, but only the last can be overdue.
    #[must_use]
    pub fn followed_by(mut self, seals: impl AsRef<Path>) -> Self {
        self.later_seals.push(seals.as_ref().to_owned());
        self
    }

    /// Judges only the logs that were first sealed at a path that matches one of these patterns.
    pub fn only(mut self, pattern: &str) -> Result<Self> {
        self.only.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Judges only the lines of the seals that are dated `from` or later, and before `to`. All of
    /// those must be there, whatever their retention.
    pub fn span(self, from: Option<Timestamp>, to: Option<Timestamp>) -> Result<Self> {
        if from.zip(to).is_some_and(|(from, to)| from >= to) {
            return Err(Error::malformed("span", "it must end after it begins"));
        }
        Ok(Self { from, to, ..self })
    }

    /// Reads the given files, in order, as one log, which may have further lines at either end. All
    /// its sealed lines, or all of the [`span`](Self::span), must be there.
    #[must_use]
    pub fn joined(self) -> Self {
        Self { is_joined: true, ..self }
    }

    /// Skips the signatures that an earlier audit has verified. Its last seal acts as a checkpoint.
    #[must_use]
    pub fn state(self, state: AuditState) -> Self {
        Self { state, ..self }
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

    /// Judges an archive as of `time` instead of now. It needs a seal dated then or later. The lines
    /// of later seals are checked as far as they are there.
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
    /// A theft that is given as a time is then also placed by their cosignatures. Call it once for
    /// each chain.
    #[doc(hidden)]
    #[must_use]
    pub fn witnessed(mut self, testimony: Testimony) -> Self {
        self.testimonies.push(testimony);
        self
    }

    /// The times before which it matters what the witnesses had cosigned.
    #[doc(hidden)]
    pub fn times_to_ask_about(&self) -> Vec<Timestamp> {
        let theft = self
            .theft
            .and_then(|theft| if let Theft::Time(time) = theft { Some(time) } else { None });
        let now = self.until.unwrap_or_else(clock::now);
        let expiry = self.longest_retention().and_then(|longest| now.checked_sub(longest).ok());
        [self.until, theft, expiry].into_iter().flatten().collect()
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

    /// Runs the audit, and then calls `visit` with each line that is proven, a log at a time. Whether
    /// those are all is for the verdict to say. An error of `visit` ends the reading.
    pub fn read_lines(
        &self,
        keys: &TrustedKeys,
        mut visit: impl FnMut(&ProvenLine) -> std::io::Result<()>,
    ) -> Result<Verdict> {
        let mut visit =
            |line: &ProvenLine| visit(line).map_err(Error::io("pass on a line of", &line.path));
        self.run(ATTEMPTS, keys, |examined| examined.read_lines(&mut visit))
    }

    pub(crate) fn verify_within(&self, most_looks: usize, keys: &TrustedKeys) -> Result<Verdict> {
        self.run(most_looks, keys, |_| Ok(()))
    }

    /// An audit of a slice for an export.
    pub(super) fn probing(self) -> Self {
        Self { is_probe: true, ..self }
    }

    pub(super) fn has_only(&self) -> bool {
        !self.only.is_empty()
    }

    /// The first pattern of [`only`](Self::only) that matches none of `paths`.
    pub(super) fn unmatched<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path> + Clone,
    ) -> Option<&str> {
        let is_unmatched =
            |pattern: &&Pattern| !paths.clone().any(|path| pattern.matches_log(path));
        self.only.iter().find(is_unmatched).map(Pattern::text)
    }

    pub(super) fn seals(&self) -> &Path {
        &self.seals
    }

    /// Joined files have no other end than the span's, so `until` serves as that.
    pub(super) fn end_of_span(&self) -> Option<Timestamp> {
        self.to.or(self.until).filter(|_| self.is_slice())
    }

    fn run(
        &self,
        most_looks: usize,
        keys: &TrustedKeys,
        mut then: impl FnMut(&Examined) -> Result<()>,
    ) -> Result<Verdict> {
        let (audits, mut verdicts, mut refusal) = (self.of_each_chain(keys)?, Vec::new(), None);
        for audit in &audits {
            let examined = Examined::of(audit, keys, most_looks)?;
            then(&examined)?;
            refusal = refusal.or(examined.refusal);
            verdicts.push(examined.verdict);
        }
        let mut verdict = self.join(&audits, verdicts);
        self.check_something_is_proven(&mut verdict);
        // A read error fails the audit, unless a fault was found anyway: that matters more.
        if let Some(refusal) = refusal.filter(|_| verdict.status() != Status::Invalid) {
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

    fn check_something_is_proven(&self, verdict: &mut Verdict) {
        // A mistyped pattern must not pass for a log that is in order.
        let selected = self.only.iter().filter(|_| verdict.status() == Status::Valid);
        for pattern in self.required.iter().chain(selected).collect::<Vec<_>>() {
            let mut proven = verdict.files.iter().filter(|file| !file.proven.is_empty());
            if !proven.any(|file| pattern.matches_log(&file.sealed_as)) {
                let message = format!("no line is proven of a log that matches {}", pattern.text());
                verdict.findings.push(Finding::of_chain(FindingKind::Required, message));
            }
        }
        if verdict.status() == Status::Valid
            && verdict.files.iter().all(|file| file.times.is_none())
        {
            let message = "not one line of the given files is proven".to_owned();
            verdict.findings.push(Finding::of_chain(FindingKind::NothingProven, message));
        }
    }

    fn is_slice(&self) -> bool {
        self.from.is_some() || self.to.is_some() || self.is_joined || self.is_probe
    }

    fn selects(&self, path: &Path) -> bool {
        self.only.is_empty() || self.only.iter().any(|pattern| pattern.matches_log(path))
    }

    /// Whether the auditor allows everything, at any path, that was sealed by `time` to be gone.
    fn has_all_expired(&self, time: Timestamp, now: Timestamp) -> bool {
        self.longest_retention()
            .is_some_and(|duration| time.checked_add(duration).is_ok_and(|end| end <= now))
    }

    /// The longest of the auditor's retentions, if they cover every path.
    fn longest_retention(&self) -> Option<Duration> {
        let covers_all =
            self.retention.iter().any(|(pattern, _)| ["*", "**"].contains(&pattern.text()));
        self.retention.iter().map(|(_, duration)| *duration).max().filter(|_| covers_all)
    }

    fn is_too_long(&self, from: Timestamp, to: Timestamp) -> bool {
        self.max_gap.is_some_and(|gap| from.checked_add(gap).is_ok_and(|end| end < to))
    }
}
