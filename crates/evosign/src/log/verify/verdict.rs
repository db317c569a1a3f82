//! What an audit found.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;

use crate::key::is_before_theft;
use crate::log::Checkpoint;
use crate::{Error, Fingerprint};

/// Findings of one kind beyond this many are counted, not listed.
const MAX_FINDINGS: usize = 10_000;

/// The outcome of an [`Audit`](super::Audit).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verdict {
    /// The key of the chain, if it is a trusted one.
    pub fingerprint: Option<Fingerprint>,
    /// The first and the last period among the seals that verify.
    pub periods: Option<RangeInclusive<u64>>,
    /// The times that the first and the last seal in `periods` claim.
    pub times: Option<RangeInclusive<Timestamp>>,
    /// The time by which the last seal promises the next one. `None` if that seal only closes a span.
    pub due: Option<Timestamp>,
    /// The latest period that a checkpoint vouches for.
    pub anchored: Option<u64>,
    /// The first period that is not trusted, because of a theft.
    pub stolen_at: Option<u64>,
    /// The first period that is not trusted, because the key was retired.
    pub retired_at: Option<u64>,
    /// Always `false`: a theft that is given as a time is placed by dated checkpoints alone.
    pub assumes_sealer_ran: bool,
    /// The given files that seals were found for.
    pub files: Vec<ProvenFile>,
    /// Faults, gaps and notes, the gravest first.
    pub findings: Vec<Finding>,
    /// The name of the host, as the last policy claims it.
    pub host: Option<String>,
    /// How many files that were sealed as ephemeral are gone.
    pub ephemeral_deleted: u64,
    /// The last period that a quorum of witnesses has cosigned, and by when it had.
    pub witnessed: Option<(u64, Timestamp)>,
    /// If several chains were audited, the facts of those before the last. Their files and findings
    /// are in this verdict.
    pub earlier: Vec<Verdict>,
    /// The seals whose signatures are known to verify, if the audit was of a whole chain.
    pub(in crate::log) verified: Option<VerifiedSeals>,
    /// The checkpoint that the first seal names, if this chain continues another key's.
    pub(in crate::log) continues: Option<Checkpoint>,
}

/// The seals of one chain from `first` to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::log) struct VerifiedSeals {
    pub(in crate::log) first: u64,
    pub(in crate::log) last: Checkpoint,
}

/// What is proven of one given file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProvenFile {
    /// The file as it was given.
    pub file: PathBuf,
    /// The path at which it was first sealed.
    pub sealed_as: PathBuf,
    /// How many lines were sealed.
    pub sealed_lines: u64,
    /// The lines whose chunks match, numbered as they were sealed.
    pub proven: Vec<RangeInclusive<u64>>,
    /// The times that the first and the last seal of those lines claim.
    pub times: Option<RangeInclusive<Timestamp>>,
}

/// One fault, gap or note.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of fault, gap or note.
    pub kind: FindingKind,
    /// The file as it was given or, if it was not, as it was sealed.
    pub file: Option<PathBuf>,
    /// The lines concerned, numbered as they were sealed. Inserted lines start at the number of the
    /// line they displace.
    pub lines: Option<RangeInclusive<u64>>,
    /// The facts in words. Pass it through [`escape`](crate::text::escape) to show it.
    pub message: String,
    /// The status that this finding gives the verdict: that of its kind, or `Invalid` if the kind
    /// was passed to [`Audit::fail_on`](super::Audit::fail_on).
    pub status: Status,
}

/// How grave a verdict or a finding is. Displayed in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Everything sealed is there and unchanged.
    Valid,
    /// Nothing is wrong in what is there, but something could not be checked.
    Incomplete,
    /// Something was changed.
    Invalid,
}

macro_rules! kinds {
    ($($status:ident { $($(#[$doc:meta])* $kind:ident = $name:literal,)* })*) => {
        /// The kinds of [`Finding`]. Displayed as a short name such as `seals-missing`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FindingKind { $($($(#[$doc])* $kind,)*)* }

        impl FindingKind {
            /// The best that a verdict with such a finding can be.
            pub fn status(self) -> Status {
                match self { $($(Self::$kind)|* => Status::$status,)* }
            }
        }

        impl FromStr for FindingKind {
            type Err = Error;

            /// Reads the short name.
            fn from_str(name: &str) -> Result<Self, Error> {
                match name.trim() {
                    $($($name => Ok(Self::$kind),)*)*
                    other => {
                        let known = [$($($name,)*)*].join(", ");
                        Err(Error::malformed("kind of finding", format!("{other:?}; the kinds are {known}")))
                    }
                }
            }
        }

        impl fmt::Display for FindingKind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $($(Self::$kind => $name,)*)* })
            }
        }
    };
}

// Callers may have cast these to numbers, so new kinds go at the end.
kinds! {
    Invalid {
        /// Sealed lines were replaced.
        Altered = "altered",
        /// Lines were put between sealed ones.
        Inserted = "inserted",
        /// Sealed lines were taken out, or cut off.
        Removed = "removed",
        /// Sealed lines were moved.
        Reordered = "reordered",
        /// A sealed file is gone from a given path, and is in no other given file.
        Missing = "missing",
        /// A sealed file, or the means to check it, is gone before its retention ran out.
        Lost = "lost",
        /// A seal does not verify or cannot be read.
        SealDamaged = "seal-damaged",
        /// Seals are gone from the middle of the chain.
        SealsMissing = "seals-missing",
        /// A seal is out of order, or does not append to its file.
        SealsReordered = "seals-reordered",
        /// Seals belong to another key, or to another history of this one.
        OtherChain = "other-chain",
        /// The chain does not extend a checkpoint.
        CheckpointMismatch = "checkpoint-mismatch",
    }
    Incomplete {
        /// The next seal is overdue, or none is dated as late as the archive's end.
        Overdue = "overdue",
        /// The chain ends in the future.
        Future = "future",
        /// The chain reaches back neither to period 0 nor to a checkpoint.
        Unanchored = "unanchored",
        /// A sealed file was not given.
        NotGiven = "not-given",
        /// A given file is covered by no seal.
        Unsealed = "unsealed",
        /// Lines can no longer be checked, and no retention explains it.
        Pruned = "pruned",
        /// Seals lie past the theft.
        PastTheft = "past-theft",
    }
    Valid {
        /// Lines are newer than their file's last seal.
        NewerLines = "newer-lines",
        /// A file has a name that is neither the sealed one nor a rotation of it.
        Moved = "moved",
        /// A seal came later than promised.
        SealerOff = "sealer-off",
        /// A seal is dated before the one that it follows.
        ClockStepped = "clock-stepped",
        /// Lines were already there when the chain began, after a break-in.
        SealedLate = "sealed-late",
        /// The chain continues that of another key.
        Continues = "continues",
        /// A file or a span is gone, as its retention allows.
        Expired = "expired",
        /// A file in a given folder was left out.
        Skipped = "skipped",
        /// The sealer signed an [`Alarm`](crate::log::Alarm).
        Alarm = "alarm",
        /// Files that were sealed as ephemeral are gone.
        Ephemeral = "ephemeral",
        /// A file of seals ends, or ended, in the middle of one.
        SealCut = "seal-cut",
    }
    Incomplete {
        /// A file or a folder could not be read.
        Unreadable = "unreadable",
        /// Not one line is proven.
        NothingProven = "nothing-proven",
        /// A log is no longer sealed, or is skipped, while the chain goes on.
        Dropped = "dropped",
        /// A new file took the place of an ephemeral one, without a rotation.
        Replaced = "replaced",
        /// Sealing paused for longer than the auditor allows.
        Gap = "gap",
        /// Nothing is proven of a log that the auditor requires.
        Required = "required",
        /// Seals of version 1 leave open whether two logs with the same lines were one.
        Ambiguous = "ambiguous",
    }
    Invalid {
        /// A log stands under another's name, or two have changed places.
        Misplaced = "misplaced",
        /// What a person would read in a file is not what was proven.
        Disguised = "disguised",
        /// A witness has cosigned seals that the chain lacks.
        WitnessMismatch = "witness-mismatch",
    }
    Incomplete {
        /// No quorum of witnesses has answered, or has cosigned any of the seals.
        Unwitnessed = "unwitnessed",
        /// No verified seal bounds the span on one side, or seals outside it may be dated inside.
        Unbounded = "unbounded",
        /// A line or a chunk reaches over the edge of what was given.
        CutShort = "cut-short",
    }
    Valid {
        /// The key went on sealing on a machine with another id.
        OtherMachine = "other-machine",
    }
    Incomplete {
        /// Seals lie past the key's retirement.
        PastRetirement = "past-retirement",
    }
}

impl Verdict {
    /// Whether a seal of `period` precedes the key's theft and its retirement.
    pub(in crate::log) fn trusts(&self, period: u64) -> bool {
        is_before_theft(period, self.stolen_at) && is_before_theft(period, self.retired_at)
    }

    /// The overall result: the status of the gravest finding, or `Valid` if there is no finding.
    pub fn status(&self) -> Status {
        self.findings
            .iter()
            .map(|finding| finding.kind.status().max(finding.status))
            .max()
            .unwrap_or(Status::Valid)
    }
}

impl Finding {
    pub(super) fn of_chain(kind: FindingKind, message: String) -> Self {
        Self { kind, file: None, lines: None, message, status: kind.status() }
    }
}

impl fmt::Display for Finding {
    /// The kind, the file and the lines, and the message.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.kind)?;
        match (&self.file, self.lines.clone().map(RangeInclusive::into_inner)) {
            (Some(file), Some((first, last))) if first == last => {
                write!(f, "{}, line {first}: ", file.display())?
            }
            (Some(file), Some((first, last))) => {
                write!(f, "{}, lines {first} to {last}: ", file.display())?
            }
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Valid => "valid",
            Self::Incomplete => "incomplete",
            Self::Invalid => "invalid",
        })
    }
}

/// Collects findings in bounded memory.
#[derive(Default)]
pub(in crate::log) struct Findings {
    listed: Vec<Finding>,
    counts: std::collections::HashMap<FindingKind, usize>,
}

impl Findings {
    pub(in crate::log) fn of_chain(&mut self, kind: FindingKind, message: String) {
        self.push(Finding::of_chain(kind, message));
    }

    pub(in crate::log) fn of_file(
        &mut self,
        kind: FindingKind,
        file: &Path,
        lines: Option<RangeInclusive<u64>>,
        message: impl Into<String>,
    ) {
        self.push(Finding {
            kind,
            file: Some(file.to_owned()),
            lines,
            message: message.into(),
            status: kind.status(),
        });
    }

    pub(super) fn has(&self, kind: FindingKind) -> bool {
        self.counts.contains_key(&kind)
    }

    /// Takes back the listed findings that something else has explained.
    pub(super) fn retract(&mut self, is_explained: impl Fn(&Finding) -> bool) {
        for finding in self.listed.extract_if(.., |finding| is_explained(finding)) {
            self.counts.entry(finding.kind).and_modify(|count| *count -= 1);
        }
        self.counts.retain(|_, count| *count > 0);
    }

    pub(in crate::log) fn is_clean(&self) -> bool {
        self.counts.keys().all(|kind| kind.status() == Status::Valid)
    }

    pub(in crate::log) fn fault_count(&self) -> usize {
        self.counts
            .iter()
            .filter(|(kind, _)| kind.status() == Status::Invalid)
            .map(|(_, count)| count)
            .sum()
    }

    pub(in crate::log) fn into_list(mut self) -> Vec<Finding> {
        for (kind, count) in self.counts.into_iter().filter(|(_, count)| *count > MAX_FINDINGS) {
            let message = format!("and {} more like these", count - MAX_FINDINGS);
            self.listed.push(Finding {
                kind,
                file: None,
                lines: None,
                message,
                status: kind.status(),
            });
        }
        self.listed
    }

    fn push(&mut self, finding: Finding) {
        let count = self.counts.entry(finding.kind).or_default();
        *count += 1;
        if *count <= MAX_FINDINGS {
            self.listed.push(finding);
        }
    }
}
