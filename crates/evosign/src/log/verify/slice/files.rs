//! Finds the given file that has a part of a log where it was sealed.
//!
//! Invariant: no file stands for two logs, and none under another sealed log's name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use super::super::balance::Balance;
use super::super::compare::{Outcome, Patience};
use super::super::holding::Text;
use super::super::ledger::Ledger;
use super::super::prefix::Prefix;
use super::super::verdict::FindingKind::*;
use super::part::Part;
use crate::Result;
use crate::log::listed::Listed;
use crate::log::logs::Listing;
use crate::log::names::{Families, has_blank, has_packed_name, log_name, unpacked};
use crate::log::source::{Flaw, Reading, Source, WINDOW};

/// How many files outside their own families are tried for all logs together, with each reach.
const FAR_TRIES: usize = 100_000;
/// How many parts may have to move so that one more finds its file.
const MAX_MOVES: usize = 256;

/// Where a part is looked for. Every part gets one reach before any gets the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    /// At the log's path and its rotations.
    Family,
    /// In the files that have the log's name, and no sealed log's path.
    Namesakes,
    /// In the other files that have no sealed log's path.
    Strangers,
    /// At the log's path and its rotations, for a file that has only most of its first lines.
    Damaged,
    /// At the other logs' paths.
    OtherLogs,
}

impl Reach {
    pub(super) const IN_ORDER: [Self; 5] =
        [Self::Family, Self::Namesakes, Self::Strangers, Self::Damaged, Self::OtherLogs];
}

/// A file that has a part whole.
struct Fit {
    text: Text,
    outcome: Outcome,
    has_more: bool,
    /// Its wrapper has text that a reader may see and no seal covers.
    is_disguised: bool,
}

pub(super) struct Candidates<'a> {
    listing: &'a Listing,
    prefix: Prefix,
    families: Families,
    /// The live paths of the sealed logs.
    sealed: HashSet<PathBuf>,
    /// The given files, by the sealed live path that they stand for.
    by_family: HashMap<PathBuf, Vec<usize>>,
    /// Those that stand for none, and the same by the name of their log.
    strangers: Vec<usize>,
    by_name: HashMap<OsString, Vec<usize>>,
    /// The part that each file stands for, and the files that are damaged forms of one.
    owners: BTreeMap<usize, (Part<'a>, Fit)>,
    damaged: HashSet<usize>,
    /// The logs and files that are known not to fit.
    misses: HashSet<(usize, usize)>,
    tries: HashMap<Reach, usize>,
    given_up: HashSet<usize>,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(ledger: &Ledger, listing: &'a Listing) -> Self {
        let homes = ledger.known.values().map(|file| &*file.name.path);
        let homes = homes.filter(|path| crate::log::journal::id_in(path).is_none());
        let (prefix, families) =
            (Prefix::among(homes.clone(), listing), Families::new(homes.clone()));
        let sealed = homes.map(|home| families.of(home)).collect();
        let (by_family, strangers, by_name, owners, damaged, misses, tries, given_up) =
            Default::default();
        let mut new = Self {
            listing,
            prefix,
            families,
            sealed,
            by_family,
            strangers,
            by_name,
            owners,
            damaged,
            misses,
            tries,
            given_up,
        };
        for (index, file) in listing.files.iter().enumerate() {
            let family = new.family_of(file);
            if !new.sealed.contains(&family) {
                new.strangers.push(index);
                // `app.log.bak` may be `app.log`.
                for name in
                    [log_name(&file.path), file.path.file_stem().unwrap_or_default().to_owned()]
                {
                    new.by_name.entry(name).or_default().push(index);
                }
            }
            new.by_family.entry(family).or_default().push(index);
        }
        new
    }

    /// Whether the auditor has given a place where the part could be.
    pub(super) fn could_have(&self, part: &Part) -> bool {
        !self.listing.scope.folders.is_empty() || !self.near(part).is_empty()
    }

    /// The given files at the log's path and its rotations, and then those that only have its name.
    pub(super) fn near(&self, part: &Part) -> Vec<&'a Listed> {
        let both = [Reach::Family, Reach::Namesakes].map(|reach| self.within(reach, part));
        both.concat().into_iter().map(|index| &self.listing.files[index]).collect()
    }

    /// Whether `file` is just where the seals last put the log, compression aside.
    pub(super) fn is_at_location(&self, part: &Part, file: &Listed) -> bool {
        part.sealed().gone_at.is_none()
            && unpacked(&self.prefix.as_sealed(&file.path)) == unpacked(part.sealed().location())
    }

    /// Finds a file within `reach` that has the part. Returns `false` if none has.
    pub(super) fn find(
        &mut self,
        part: &Part<'a>,
        reach: Reach,
        balance: &mut Balance,
    ) -> Result<bool> {
        let is_far = !matches!(reach, Reach::Family | Reach::Damaged);
        if self.tries.get(&reach).is_some_and(|tries| *tries > FAR_TRIES) && is_far {
            self.given_up.extend((reach != Reach::OtherLogs).then_some(part.log));
            return Ok(false);
        } else if reach == Reach::Family {
            return self.place(part, &mut HashSet::new(), balance);
        }
        let tried = self.free_within(reach, part);
        *self.tries.entry(reach).or_default() += tried.len();
        match reach {
            Reach::Damaged => self.enter_damaged(part, &tried, balance),
            _ => self.take_one_of(part, tried, balance),
        }
    }

    /// Whether files under other names were not tried for the part, because there are too many.
    pub(super) fn has_given_up(&self, part: &Part) -> bool {
        self.given_up.contains(&part.log)
    }

    /// Records what the files that were found prove.
    pub(super) fn enter_all(mut self, balance: &mut Balance) {
        for (index, (part, fit)) in std::mem::take(&mut self.owners) {
            self.judge_name(&part, &self.listing.files[index], balance);
            if fit.is_disguised {
                balance.disguised(&fit.text.shown);
            }
            part.enter(&fit.text, fit.outcome, fit.has_more, balance);
        }
    }

    /// Gives the part a file of its family. With repeated lines, another part may have taken that
    /// one by chance, and then moves on to a file that is not among the `visited`.
    fn place(
        &mut self,
        part: &Part<'a>,
        visited: &mut HashSet<usize>,
        balance: &mut Balance,
    ) -> Result<bool> {
        if self.take_one_of(part, self.free_within(Reach::Family, part), balance)? {
            return Ok(true);
        }
        for index in self.within(Reach::Family, part) {
            let owner = self.owners.get(&index).filter(|_| !visited.contains(&index));
            let Some(owner) = owner.map(|(owner, _)| *owner) else { continue };
            let Some(fit) = self.fit(part, part, index, balance) else { continue };
            visited.insert(index);
            if visited.len() < MAX_MOVES && self.place(&owner, visited, balance)? {
                self.owners.insert(index, (*part, fit));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn free_within(&self, reach: Reach, part: &Part) -> Vec<usize> {
        let mut files = self.within(reach, part);
        files.retain(|index| !self.owners.contains_key(index) && !self.damaged.contains(index));
        files
    }

    fn within(&self, reach: Reach, part: &Part) -> Vec<usize> {
        let paths = [part.home(), part.sealed().location()];
        let found = |files: Option<&Vec<usize>>| files.cloned().unwrap_or_default();
        match reach {
            Reach::Family => found(self.by_family.get(&self.families.of(part.home()))),
            Reach::Namesakes => {
                let mut files = paths.map(|path| found(self.by_name.get(&log_name(path)))).concat();
                files.sort_unstable();
                files.dedup();
                files
            }
            Reach::Strangers => self.strangers.clone(),
            Reach::Damaged => {
                let namesakes = self.within(Reach::Namesakes, part).into_iter();
                // Another container's log may begin alike.
                let namesakes = namesakes.take(if part.is_ephemeral() { 0 } else { 16 });
                self.within(Reach::Family, part).into_iter().chain(namesakes).collect()
            }
            Reach::OtherLogs => (0..self.listing.files.len()).collect(),
        }
    }

    /// Gives the part the first of the `tried` files that has it whole.
    fn take_one_of(
        &mut self,
        part: &Part<'a>,
        mut tried: Vec<usize>,
        balance: &mut Balance,
    ) -> Result<bool> {
        let mut sample = *part;
        // An export checks the chunks as it reads them. So one is enough, if it tells the files apart.
        if part.audit.is_probe
            && let Some(first) = part.first_checkable()?
        {
            (sample.start, sample.end) = (first.start, first.end());
            tried.retain(|index| self.fit(part, &sample, *index, balance).is_some());
            if tried.len() > 1 {
                sample = *part;
            }
        }
        let found = tried
            .into_iter()
            .find_map(|index| Some((index, (*part, self.fit(part, &sample, index, balance)?))));
        let is_found = found.is_some();
        self.owners.extend(found);
        Ok(is_found)
    }

    /// Compares a file with `sample`, which is the part or some of it.
    fn fit(
        &mut self,
        part: &Part,
        sample: &Part,
        index: usize,
        balance: &mut Balance,
    ) -> Option<Fit> {
        if self.misses.contains(&(part.log, index)) {
            return None;
        }
        let file = &self.listing.files[index];
        let fit = holds(sample, file, part.end.offset).unwrap_or_else(|error| {
            balance.unreadable(&file.shown, error);
            None
        });
        self.misses.extend(fit.is_none().then_some((part.log, index)));
        fit
    }

    fn enter_damaged(
        &mut self,
        part: &Part,
        tried: &[usize],
        balance: &mut Balance,
    ) -> Result<bool> {
        for index in tried {
            let text = readings(part, &self.listing.files[*index]).swap_remove(0);
            if !balance.findings.has(Unreadable) && part.is_like(&text)? {
                let (outcome, _) = part.compare(&text, part.start.offset, Patience::ToTheEnd)?;
                part.enter(&text, outcome, true, balance);
                self.damaged.insert(*index);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn family_of(&self, file: &Listed) -> PathBuf {
        self.families.of(&self.prefix.as_sealed(&file.path))
    }

    fn judge_name(&self, part: &Part, file: &Listed, balance: &mut Balance) {
        let (home, family) = (part.home(), self.family_of(file));
        if family == self.families.of(home) {
            return;
        }
        let (kind, message) = if self.sealed.contains(&family) {
            (
                Misplaced,
                format!(
                    "it has the lines of {}, under a name that belongs to another sealed log",
                    home.display()
                ),
            )
        } else {
            (Moved, format!("it was sealed as {}", home.display()))
        };
        balance.findings.of_file(kind, &file.shown, None, message);
    }
}

/// The ways in which `file` may be read to stand for the part, the likeliest first.
pub(super) fn readings(part: &Part, file: &Listed) -> Vec<Text> {
    let may_unpack = has_packed_name(&file.path) || part.sealed().reading == Reading::Unpacked;
    let readings = may_unpack.then_some(Reading::Unpacked).into_iter().chain([Reading::Raw]);
    readings.map(|reading| Text::of_file(file, reading)).collect()
}

/// Compares `file` with `part`, which may be only a sample of a log that is `len` bytes long.
fn holds(part: &Part, file: &Listed, len: u64) -> Result<Option<Fit>> {
    for text in readings(part, file) {
        let (outcome, mut source) =
            part.compare(&text, part.start.offset, Patience::UntilMismatch)?;
        if outcome.is_whole && (source.is_compressed() || file.stamp.len >= len) {
            let has_more = part.audit.is_probe || !source.peek(1).is_empty();
            let is_disguised = !part.audit.is_probe && has_text_in_wrapper(part, &mut source);
            text.close(&mut source)?;
            return Ok(Some(Fit { text, outcome, has_more, is_disguised }));
        }
    }
    Ok(None)
}

/// Reads a compressed file to its end, for text that a reader may see and no seal covers.
pub(super) fn has_text_in_wrapper(part: &Part, source: &mut Source) -> bool {
    while source.is_compressed() && !source.has_ended() {
        source.skip(WINDOW as u64);
    }
    let is_wordy =
        source.has_wordy_name() && !has_blank(part.home()) && !part.sealed().is_of_version_1;
    is_wordy || matches!(source.flaw(), Some(Flaw::Smuggled(_)))
}
