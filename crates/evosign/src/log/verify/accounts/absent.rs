//! Judges the sealed logs that no given file holds. Only a log's deadline excuses its absence; the
//! rest of this module works out what happened to it, for the finding.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;

use self::Explanation::Gone;
use super::Accounts;
use super::present::TELLING_LINES;
use crate::Result;
use crate::log::names::{log_name, unrotated};
use crate::log::policy::{Standing, kept_for};
use crate::log::skip::{Reason, has_rewritten_name};
use crate::log::verify::evidence::Likeness;
use crate::log::verify::verdict::FindingKind::{self, *};

/// How many files are searched for an edited version of one absent log, and of all absent logs
/// together.
const MAX_SUSPECTS: usize = 64;
const ALL_SUSPECTS: usize = 20_000;
/// A log of this many lines that may be gone is still recognised when it has been edited.
const LONG_LOG: u64 = 1024;

enum Explanation {
    /// The log's findings are already recorded.
    Entered,
    /// The file with this index is a damaged form of the log.
    Damaged(usize),
    /// No file has the log: the kind of finding to report, and the end of its message.
    Gone(FindingKind, &'static str),
}

/// What is worked out once for all absent logs.
pub(super) struct Absences {
    /// The files that hold no log and are not empty.
    free: Vec<usize>,
    suspects_left: usize,
    /// The names of the logs that cannot be read. `unreadable_folders` has such folders, and
    /// `is_anything_hidden` says whether any log at all might be in something unreadable.
    unreadable_names: HashSet<OsString>,
    unreadable_folders: HashSet<PathBuf>,
    is_anything_hidden: bool,
    /// By family: the seals in which one of its logs began or moved, and which log.
    pub(super) rotations: HashMap<PathBuf, Vec<(u64, usize)>>,
    /// The files that stand for a second log of version 1.
    shared: HashSet<usize>,
    ephemeral_lines: u64,
}

impl Absences {
    pub(super) fn new(accounts: &Accounts) -> Self {
        let Accounts { evidence, matching, listing, prefix, .. } = accounts;
        let files = || evidence.files.iter().enumerate();
        let free = files()
            .filter(|(index, file)| matching.owners[*index].is_none() && file.listed.stamp.len > 0);
        let unreadable = || files().map(|(_, file)| file).filter(|file| file.trouble.is_some());
        let unlisted = || {
            listing
                .left_out
                .iter()
                .filter(|own| own.reason == Reason::Unreadable && !own.is_absent())
        };
        let mut rotations = HashMap::<_, Vec<_>>::new();
        for (log, own) in accounts.ledger.logs.iter().enumerate() {
            rotations
                .entry(matching.families[log][1].clone())
                .or_default()
                .extend(own.moves.iter().map(|(period, _)| (*period, log)));
        }
        rotations.values_mut().for_each(|moves| moves.sort());
        Self {
            free: free.map(|(index, _)| index).collect(),
            suspects_left: ALL_SUSPECTS,
            unreadable_names: unreadable()
                .map(|file| log_name(&file.family))
                .chain(unlisted().map(|own| log_name(&own.path)))
                .collect(),
            unreadable_folders: unlisted().map(|own| prefix.as_sealed(&own.path)).collect(),
            is_anything_hidden: unreadable()
                .any(|file| accounts.natives_of(&file.family).is_empty())
                || unlisted().next().is_some(),
            rotations,
            shared: HashSet::new(),
            ephemeral_lines: 0,
        }
    }
}

impl Accounts<'_> {
    pub(super) fn enter_absent(&mut self, log: usize, absences: &mut Absences) -> Result<()> {
        match self.explain(log, absences)? {
            Explanation::Entered => {}
            Explanation::Damaged(file) => self.enter_damaged(log, file)?,
            Explanation::Gone(kind, why) => self.note_absence(kind, log, why),
        }
        Ok(())
    }

    fn explain(&mut self, log: usize, absences: &mut Absences) -> Result<Explanation> {
        let (own, standing) = (&self.ledger.logs[log], self.ledger.standing(log));
        if standing == Standing::Ephemeral {
            self.check_not_replaced(log, absences)?;
            self.balance.ephemeral_deleted += 1;
            absences.ephemeral_lines = absences.ephemeral_lines.saturating_add(own.end.last_line());
            return Ok(Explanation::Entered);
        } else if standing == Standing::Expired {
            let may_be_there = own.end.last_line() >= LONG_LOG
                && own.gone_at.is_none()
                && !self.has_rotated_since(log);
            let edited = if may_be_there { self.edited_in_place(log)? } else { None };
            return Ok(edited
                .map_or(Gone(Expired, "is gone, as its retention allows"), Explanation::Damaged));
        } else if self.is_excused_by_auditor(log) {
            return Ok(Gone(
                Skipped,
                "is left out by the sealer and by this audit, and is not checked",
            ));
        } else if self.enter_out_of_order(log)? || self.enter_copy_of_version_1(log, absences)? {
            return Ok(Explanation::Entered);
        }

        let is_hidden = self.matching.families[log]
            .iter()
            .any(|live| absences.unreadable_names.contains(&log_name(live)))
            || own
                .location()
                .ancestors()
                .any(|folder| absences.unreadable_folders.contains(folder));
        let at_its_place = self.matching.at_place.get(own.location()).copied();
        Ok(if is_hidden {
            Gone(Unreadable, "may be in what cannot be read")
        } else if let Some(file) = self.what_is_left_of(log, absences)? {
            Explanation::Damaged(file)
        } else if absences.is_anything_hidden {
            Gone(Unreadable, "is in no file that can be read")
        } else if self.matching.has_given_up() {
            Gone(NotGiven, "was not found: too many files have strange names to try them all")
        } else if let Some(file) = at_its_place
            && own.gone_at.is_none()
            && self.is_spare(file)
            && self.is_last_at_its_place(log)
        {
            Explanation::Damaged(file)
        } else {
            self.missing(log)
        })
    }

    pub(super) fn count_ephemeral(&mut self, absences: &Absences) {
        let (files, lines) = (self.balance.ephemeral_deleted, absences.ephemeral_lines);
        if files > 0 {
            let message = format!(
                "files that were sealed as ephemeral and are deleted: {files}; their lines: {lines}"
            );
            self.balance.findings.of_chain(Ephemeral, message);
        }
    }

    fn missing(&self, log: usize) -> Explanation {
        let own = &self.ledger.logs[log];
        let paths = [own.location(), &own.home];
        let is_asked_for =
            paths.iter().any(|path| self.listing.scope.covers(&self.prefix.as_given(path)));
        let has_successor = paths.iter().any(|path| self.matching.at_place.contains_key(*path));
        let (kind, why) = match self.ledger.standing(log) {
            Standing::Kept
                if is_asked_for || kept_for(&self.audit.retention, &own.home).is_some() =>
            {
                (Lost, "is in no given file, although its retention has not run out")
            }
            // Whoever made a copy may have left files out.
            Standing::Unstated if has_successor || (is_asked_for && !self.prefix.is_copy()) => {
                (Missing, "is gone from this path and is in no other given file")
            }
            _ => (NotGiven, "was not given"),
        };
        Gone(kind, why)
    }

    fn note_absence(&mut self, kind: FindingKind, log: usize, why: &str) {
        let own = &self.ledger.logs[log];
        let until = if own.written > Timestamp::MIN {
            format!(", last written at {:.0},", own.written)
        } else {
            String::new()
        };
        let last = if *own.location() != *own.home {
            format!(" (last seen as {})", own.location().display())
        } else {
            String::new()
        };
        let message = format!("a file that was sealed at this path{last}{until} {why}");
        self.balance.findings.of_file(kind, &own.home, Some(1..=own.end.last_line()), message);
    }

    /// Whether the log need not be checked, because both the auditor and the last trusted policy
    /// leave it out. That includes files such as `lastlog`, which version 1 sealed although they
    /// are rewritten in place.
    fn is_excused_by_auditor(&self, log: usize) -> bool {
        let own = &self.ledger.logs[log];
        let is_dropped =
            self.ledger.trusted_policy.as_ref().is_some_and(|policy| !own.is_followed_by(policy));
        let is_no_log = own.is_of_version_1
            && has_rewritten_name(&own.home)
            && !self.listing.scope.named.contains(&self.prefix.as_given(&own.home));
        (is_dropped && self.is_excluded(&own.home)) || is_no_log
    }

    /// If an unpaired file holds `log` under a name that a newer log has had, reports it as
    /// misplaced and returns `true`.
    fn enter_out_of_order(&mut self, log: usize) -> Result<bool> {
        for file in self.matching.kin(log).filter(|file| self.is_spare(*file)).collect::<Vec<_>>() {
            if let Some(fit) = self.evidence.holds_by_chance(log, file)?
                && self.ledger.logs[log].is_checkable
                && self.matching.is_out_of_order(log, &self.evidence.files[file].place)
            {
                let message = "it has the lines of an older log than the last one of this name: they have changed places";
                self.balance.findings.of_file(
                    Misplaced,
                    self.evidence.files[file].shown(),
                    None,
                    message,
                );
                self.remains.insert(file);
                self.enter_fit(log, file, &fit);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Version 1 sealed a rotation's copy as a second log if it saw it before the truncation. Says
    /// whether this log is the other half of such a pair.
    fn enter_copy_of_version_1(&mut self, log: usize, absences: &mut Absences) -> Result<bool> {
        let logs = &self.ledger.logs;
        if !logs[log].is_of_version_1 {
            return Ok(false);
        }
        // The whole family may have moved since, and the seals then say so only of the copy.
        let natives = self.natives_of(&logs[log].home).iter();
        let moved = natives.filter_map(|native| self.matching.holders[*native]);
        for file in self.matching.kin(log).chain(moved).collect::<Vec<_>>() {
            let Some(owner) = self.matching.owners[file] else { continue };
            let (original, copy) = (&logs[log.min(owner)], &logs[log.max(owner)]);
            // When its copy was seen, the original was still the newest file of its name.
            let is_successor = |other: &usize| {
                let (is_third, other) = (![log, owner].contains(other), &logs[*other]);
                is_third
                    && other.home == original.home
                    && (original.born()..=copy.born()).contains(&other.born())
            };
            let live = &self.evidence.files[file].family;
            let [first, last] = &self.matching.families[log.max(owner)];
            let has_moved_there = *original.home == **first
                && last == live
                && original.home.file_name() == live.file_name();
            let is_pair = copy.is_of_version_1
                && (*original.home == **live || has_moved_there)
                && !self.natives_of(&original.home).iter().any(is_successor)
                && original.last_period <= copy.born()
                && original.end == copy.end
                && original.moves.len() == 1
                && copy.last_period == copy.born()
                && !self.evidence.files[file].is_live()
                && self.matching.at_place.contains_key(live);
            // Version 1 did not decompress bzip2 either, and sealed such a rotation's bytes as a
            // new log.
            let is_bzip2 = copy.is_of_version_1
                && copy.home.extension().is_some_and(|own| own == "bz2")
                && log < owner
                && original.last_period < copy.born();
            if (is_pair || is_bzip2)
                && !absences.shared.contains(&file)
                && let Some(fit) = self.evidence.holds_by_chance(log, file)?
                && (is_pair || fit.is_compressed)
            {
                if is_bzip2 {
                    self.enter_fit(log, file, &fit);
                }
                absences.shared.insert(file);
                // Had the log been renamed, version 1 would have followed it to that name.
                if unrotated(&copy.home).is_none() || copy.born() == original.born() {
                    self.note_absence(Ambiguous, log, "has the same lines as another. Seals of version 1 do not say whether it was that one's copy, or is gone");
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a file is not accounted for yet.
    fn is_spare(&self, file: usize) -> bool {
        self.matching.owners[file].is_none()
            && !self.remains.contains(&file)
            && self.evidence.files[file].trouble.is_none()
    }

    fn is_last_at_its_place(&self, log: usize) -> bool {
        !self.ledger.order.successors.contains_key(&log)
    }

    /// The file in the log's place, if it has too much of the log to be a new one.
    fn edited_in_place(&mut self, log: usize) -> Result<Option<usize>> {
        let file = self.matching.at_place.get(self.ledger.logs[log].location()).copied();
        let Some(file) = file.filter(|file| self.is_spare(*file) && self.is_last_at_its_place(log))
        else {
            return Ok(None);
        };
        let likeness = self.evidence.likeness(log, file)?;
        Ok(Some(file).filter(|_| likeness.is_alike && likeness.distinct_lines >= TELLING_LINES))
    }

    /// The file that looks most like a damaged form of the log.
    fn what_is_left_of(&mut self, log: usize, absences: &mut Absences) -> Result<Option<usize>> {
        // The sealer takes a rewritten file for a new log, so that one may hold it by now.
        let own = &self.ledger.logs[log];
        let resealed = self
            .ledger
            .order
            .successors
            .get(&log)
            .and_then(|(next, _)| self.matching.holders[*next]);
        let in_place =
            [own.location(), &own.home].map(|path| self.matching.at_place.get(path).copied());
        let is_newer = |file: &usize| {
            self.matching.owners[*file].is_none_or(|owner| owner > log)
                && !self.remains.contains(file)
        };
        let likely: Vec<_> =
            resealed.into_iter().chain(in_place.into_iter().flatten()).filter(is_newer).collect();
        for file in likely {
            if self.evidence.likeness(log, file)?.is_alike
                && self.evidence.holds(log, file)?.is_none()
            {
                return Ok(Some(file));
            }
        }
        let others = self
            .matching
            .kin(log)
            .chain(absences.free.iter().copied())
            .filter(|file| self.is_spare(*file));
        let mut best = (Likeness::default(), None);
        for file in others.take(MAX_SUSPECTS.min(absences.suspects_left)).collect::<Vec<_>>() {
            absences.suspects_left -= 1;
            let likeness = self.evidence.likeness(log, file)?;
            if likeness.is_alike && likeness > best.0 {
                best = (likeness, Some(file));
            }
        }
        Ok(best.1)
    }

    /// Reports how `file` differs from `log`, of which it is a damaged form. Unless the file cannot
    /// be read, this always records a fault.
    fn enter_damaged(&mut self, log: usize, file: usize) -> Result<()> {
        let Some(fit) = self.evidence.differences(log, file)? else {
            self.note_absence(Unreadable, log, "may be in what cannot be read");
            return Ok(());
        };
        let faults = self.balance.findings.fault_count();
        self.enter_fit(log, file, &fit);
        if self.balance.findings.fault_count() == faults {
            self.note_absence(Missing, log, "is in no given file as it was sealed");
        }
        self.note_move(log, file);
        self.remains.insert(file);
        Ok(())
    }
}
