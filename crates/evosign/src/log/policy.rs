//! What a sealer promises to seal, and for how long the files are to be kept.
//!
//! Invariant: a file's [`Deadline`] only ever moves later, so no later seal excuses a loss that an
//! earlier one forbade.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::journal::has_journal_name;
use super::logs::Scope;
use super::pattern::Pattern;

const DAY: u64 = 24 * 60 * 60;
/// The most patterns of all kinds in one policy.
pub(super) const MAX_PATTERNS: usize = 1024;

/// The start of a hash of `/etc/machine-id`, which systemd asks to keep confidential.
pub(super) type MachineId = [u8; 16];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Policy {
    pub(super) host: String,
    pub(super) machine: Option<MachineId>,
    pub(super) scope: Scope,
    /// The retention for each pattern. Of several patterns that match, the first counts.
    pub(super) keep: Vec<(Pattern, Duration)>,
    pub(super) ephemeral: Vec<Pattern>,
}

/// How long a file must be kept after it was last written. A greater one is stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Retention {
    /// It may be deleted whole at any time.
    Ephemeral,
    For(Duration),
    /// Nothing excuses its loss.
    Unstated,
}

/// Until when a file must be kept, over all of its chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Deadline {
    /// `Timestamp::MAX` if the file has no deadline, and so must be kept for ever.
    pub(super) time: Timestamp,
    /// Some chunk was sealed as ephemeral.
    pub(super) is_ephemeral: bool,
}

/// What a deadline means at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Expired,
    Ephemeral,
    /// Its retention has not run out.
    Kept,
    /// It has no deadline.
    Unstated,
}

impl Policy {
    /// The retention of a file that was first sealed at `path`.
    pub(super) fn retention(&self, path: &Path) -> Retention {
        if self.ephemeral.iter().any(|pattern| pattern.matches_log(path)) {
            return Retention::Ephemeral;
        }
        kept_for(&self.keep, path).map_or(Retention::Unstated, Retention::For)
    }

    /// Whether this policy and `old` name two different machines.
    pub(super) fn is_of_another_machine_than(&self, old: &Self) -> bool {
        self.machine.zip(old.machine).is_some_and(|(own, old)| own != old)
    }

    /// The ways in which this policy protects less than `old`, in words. `sealed` are the paths of
    /// the logs so far.
    pub(super) fn weakenings<'a>(
        &'a self,
        old: &'a Self,
        sealed: impl Iterator<Item = &'a Path>,
    ) -> Vec<String> {
        let (scope, mut ways) = (&self.scope, Vec::new());
        let folders = old.scope.folders.iter().filter(|folder| !scope.walks(folder));
        let files = old
            .scope
            .named
            .iter()
            .filter(|file| !scope.follows(file) && !scope.folders.contains(*file));
        let journals = old.scope.journals.difference(&scope.journals);
        // A path that no longer exists is no weakening: a shell's `*.log` simply stops naming it.
        for path in folders.chain(files).chain(journals).filter(|path| path.exists()) {
            ways.push(format!("{} is no longer sealed", path.display()));
        }
        for pattern in scope.exclude.iter().filter(|new| !old.scope.exclude.contains(new)) {
            ways.push(format!("{} is now excluded", pattern.text()));
        }
        let includes_all_that_it_did = !old.scope.include.is_empty()
            && old.scope.include.iter().all(|pattern| scope.include.contains(pattern));
        if !scope.include.is_empty() && !includes_all_that_it_did {
            let patterns: Vec<_> = scope.include.iter().map(Pattern::text).collect();
            ways.push(format!("only {} is now included", patterns.join(", ")));
        }
        if (&self.keep, &self.ephemeral) != (&old.keep, &old.ephemeral) {
            // Also try each pattern's own text as a path, to stand for files that do not exist yet.
            let patterns = self
                .keep
                .iter()
                .chain(&old.keep)
                .map(|(pattern, _)| pattern)
                .chain(&self.ephemeral);
            // A journal that was not sealed before can have any retention.
            let was_protected =
                |path: &&Path| !old.scope.journals.is_empty() || !has_journal_name(path);
            let mut paths = patterns
                .map(|pattern| Path::new(pattern.text()))
                .filter(was_protected)
                .chain(sealed);
            if let Some(path) = paths.find(|path| self.retention(path) < old.retention(path)) {
                let [before, now] = [old, self].map(|policy| policy.retention(path));
                ways.push(format!(
                    "the retention of '{}' was {before}, and is now {now}",
                    path.display()
                ));
            }
        }
        ways
    }
}

/// The duration of the first pattern that matches.
pub(super) fn kept_for(keep: &[(Pattern, Duration)], path: &Path) -> Option<Duration> {
    keep.iter().find(|(pattern, _)| pattern.matches_log(path)).map(|(_, duration)| *duration)
}

impl Deadline {
    /// The deadline of a file that has no chunk yet.
    pub(super) const PAST: Self = Self { time: Timestamp::MIN, is_ephemeral: false };
    pub(super) const NONE: Self = Self { time: Timestamp::MAX, is_ephemeral: false };

    /// This deadline, with one more chunk of a file that was last written at `written`.
    pub(super) fn extended(self, written: Timestamp, retention: Retention) -> Self {
        match retention {
            Retention::Ephemeral => Self { is_ephemeral: true, ..self },
            Retention::Unstated => Self::NONE,
            Retention::For(duration) => {
                let end = written.checked_add(duration).unwrap_or(Timestamp::MAX);
                Self { time: self.time.max(end), ..self }
            }
        }
    }

    pub(super) fn standing(self, now: Timestamp) -> Standing {
        match self.time {
            time if time == Timestamp::MAX => Standing::Unstated,
            time if time > now => Standing::Kept,
            _ if self.is_ephemeral => Standing::Ephemeral,
            _ => Standing::Expired,
        }
    }
}

impl fmt::Display for Retention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ephemeral => f.write_str("ephemeral"),
            Self::For(duration) if duration.as_secs().is_multiple_of(DAY) => {
                write!(f, "{}d", duration.as_secs() / DAY)
            }
            Self::For(duration) => write!(
                f,
                "{:#}",
                SignedDuration::try_from(*duration).unwrap_or(SignedDuration::MAX)
            ),
            Self::Unstated => f.write_str("for ever"),
        }
    }
}

impl Standing {
    pub(super) fn may_be_gone(self) -> bool {
        matches!(self, Self::Expired | Self::Ephemeral)
    }
}
