//! Gives each sealed log a file that holds it, and no file to two logs.
//!
//! The matching reaches no verdict. A pair is made only if the file holds the log, and `accounts`
//! then judges the file's name, so no choice made here can let tampering pass. The order of the
//! search only keeps honest histories from being accused where several files have the same lines.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::evidence::Evidence;
use super::ledger::Ledger;
use crate::Result;
use crate::log::names::{Families, Rank, log_name};
use crate::log::policy::Standing;

/// How many pairs of a log and a file outside its family are tried in all.
const FAR_TRIES: usize = 4_000_000;
/// The longest chain of logs that may each switch to another file, to free one for a log that has
/// none.
const MAX_DEPTH: usize = 200;

pub(super) struct Matching<'a> {
    ledger: &'a Ledger<'a>,
    /// By log: the families of where it was first sealed and of where the seals last put it.
    pub(super) families: Vec<[PathBuf; 2]>,
    /// By log: whether it can no longer be at its family's live path, because it was rotated away
    /// and another log of the family has begun since.
    has_left_for_good: Vec<bool>,
    /// The index of each given file by its path as the seals would have it. `in_family` lists each
    /// family's files from the newest to the oldest.
    pub(super) at_place: HashMap<PathBuf, usize>,
    in_family: HashMap<PathBuf, Vec<usize>>,
    /// The file paired with each log. `owners` is the reverse: the log paired with each file.
    pub(super) holders: Vec<Option<usize>>,
    pub(super) owners: Vec<Option<usize>>,
    far_tries: usize,
}

impl<'a> Matching<'a> {
    pub(super) fn find(
        ledger: &'a Ledger,
        names: &Families,
        evidence: &mut Evidence,
    ) -> Result<Self> {
        let mut in_family: HashMap<PathBuf, Vec<usize>> = HashMap::new();
        for (index, file) in evidence.files.iter().enumerate() {
            in_family.entry(file.family.clone()).or_default().push(index);
        }
        for (live, files) in &mut in_family {
            files.sort_by_cached_key(|file| Rank::of(&evidence.files[*file].place, live));
        }
        let families: Vec<_> =
            ledger.logs.iter().map(|log| [names.of(&log.home), names.of(log.location())]).collect();
        let mut matching = Self {
            ledger,
            has_left_for_good: have_left_for_good(ledger, &families, names),
            families,
            at_place: evidence
                .files
                .iter()
                .zip(0..)
                .map(|(file, index)| (file.place.clone(), index))
                .collect(),
            in_family,
            holders: vec![None; ledger.logs.len()],
            owners: vec![None; evidence.files.len()],
            far_tries: 0,
        };

        // Logs that must still exist get their files first, and logs that are wholly pruned last.
        let mut logs: Vec<_> =
            (0..ledger.logs.len()).filter(|log| ledger.logs[*log].end.offset > 0).collect();
        let class = |log: &usize| {
            let (own, may_be_gone) = (&ledger.logs[*log], ledger.standing(*log).may_be_gone());
            (!own.is_checkable, may_be_gone, may_be_gone && own.gone_at.is_some())
        };
        logs.sort_by_key(|log| (class(log), Reverse(ledger.logs[*log].born())));
        let (checkable, pruned) =
            logs.split_at(logs.partition_point(|log| ledger.logs[*log].is_checkable));
        for group in checkable.chunk_by(|a, b| class(a) == class(b)) {
            matching.try_near(group, evidence)?;
        }
        let is_expected = |log: &usize| {
            ledger.logs[*log].gone_at.is_none() || !ledger.standing(*log).may_be_gone()
        };
        matching.try_the_rest(checkable.iter().copied().filter(is_expected).collect(), evidence)?;
        matching.try_near(pruned, evidence)?;
        Ok(matching)
    }

    /// The given files of the families that a log has been in.
    pub(super) fn kin(&self, log: usize) -> impl Iterator<Item = usize> {
        let [first, last] = &self.families[log];
        self.family(last)
            .iter()
            .chain(if first == last { &[] } else { self.family(first) })
            .copied()
    }

    pub(super) fn family(&self, live: &Path) -> &[usize] {
        self.in_family.get(live).map_or(&[], Vec::as_slice)
    }

    /// Counts one more try of an unlikely pair, and says whether it is within the limit.
    pub(super) fn may_try_far(&mut self) -> bool {
        self.far_tries += 1;
        !self.has_given_up()
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.far_tries > FAR_TRIES
    }

    /// The logs that `log` would displace by standing at `place`.
    pub(super) fn displaced(&self, log: usize, place: &Path) -> Vec<usize> {
        self.ledger
            .order
            .holders_of(place, log, &self.ledger.logs, |path| self.at_place.contains_key(path))
    }

    /// Whether rotation would never put `log` at `place`: a newer log has had that name, or it is
    /// the live one, which the log has left to others.
    pub(super) fn is_out_of_order(&self, log: usize, place: &Path) -> bool {
        (self.has_left_for_good[log] && self.families[log][0] == place)
            || self
                .displaced(log, place)
                .into_iter()
                .any(|other| self.ledger.order.is_newer(other, log))
    }

    pub(super) fn pair(&mut self, log: usize, file: usize) {
        (self.holders[log], self.owners[file]) = (Some(file), Some(log));
    }

    pub(super) fn part(&mut self, log: usize) {
        if let Some(file) = self.holders[log].take() {
            self.owners[file] = None;
        }
    }

    fn try_near(&mut self, logs: &[usize], evidence: &mut Evidence) -> Result<()> {
        logs.iter().try_for_each(|log| self.try_its_place(*log, evidence))?;
        for log in logs {
            if self.holders[*log].is_none() {
                self.try_its_family(*log, evidence, &mut HashSet::new(), 0)?;
            }
        }
        Ok(())
    }

    fn try_its_place(&mut self, log: usize, evidence: &mut Evidence) -> Result<()> {
        let place = self.ledger.logs[log].location();
        if let Some(&file) = self.at_place.get(place)
            && self.owners[file].is_none()
            && !self.is_out_of_order(log, place)
            && evidence.holds(log, file)?.is_some()
        {
            self.pair(log, file);
        }
        Ok(())
    }

    /// Pairs `log` with a free file of its family, or with one whose log can switch to another file
    /// (Kuhn's augmenting paths). Returns whether it found one.
    fn try_its_family(
        &mut self,
        log: usize,
        evidence: &mut Evidence,
        asked: &mut HashSet<usize>,
        depth: usize,
    ) -> Result<bool> {
        let mut free = 0;
        while let Some((at, file)) = self.next_free(log, free) {
            if self.suits(log, file, evidence)? {
                self.pair(log, file);
                return Ok(true);
            }
            free = at + 1;
        }
        let may_insist = depth > 0
            || match self.ledger.standing(log) {
                Standing::Expired => false,
                Standing::Ephemeral => self.ledger.logs[log].gone_at.is_none(),
                Standing::Kept | Standing::Unstated => true,
            };
        if !may_insist || depth == MAX_DEPTH {
            return Ok(false);
        }
        for file in self.kin(log).collect::<Vec<_>>() {
            let Some(owner) =
                self.owners[file].filter(|owner| *owner != log && !asked.contains(&file))
            else {
                continue;
            };
            if self.suits(log, file, evidence)?
                && asked.insert(file)
                && self.try_its_family(owner, evidence, asked, depth + 1)?
            {
                self.pair(log, file);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn next_free(&self, log: usize, from: usize) -> Option<(usize, usize)> {
        self.kin(log).enumerate().skip(from).find(|(_, file)| self.owners[*file].is_none())
    }

    fn suits(&self, log: usize, file: usize, evidence: &mut Evidence) -> Result<bool> {
        let Some(fit) = evidence.holds_by_chance(log, file)? else { return Ok(false) };
        // A wholly pruned log can be recognised only by its length, so the file must have no
        // further lines.
        let is_recognised = self.ledger.logs[log].is_checkable || fit.rest.lines == 0;
        Ok(is_recognised && !self.is_out_of_order(log, &evidence.files[file].place))
    }

    /// Tries the unpaired files for the unpaired `logs`, beginning with files of the same name in
    /// other folders.
    fn try_the_rest(&mut self, mut logs: Vec<usize>, evidence: &mut Evidence) -> Result<()> {
        let free: Vec<_> = (0..self.owners.len())
            .filter(|file| {
                self.owners[*file].is_none() && evidence.files[*file].listed.stamp.len > 0
            })
            .collect();
        let mut by_name: HashMap<OsString, Vec<usize>> = HashMap::new();
        free.iter().for_each(|file| {
            by_name.entry(log_name(&evidence.files[*file].place)).or_default().push(*file)
        });
        logs.retain(|log| self.holders[*log].is_none());
        // Longer logs choose first, since a short log may match the start of a longer one's file.
        logs.sort_by_key(|log| {
            (self.ledger.standing(*log).may_be_gone(), Reverse(self.ledger.logs[*log].end.offset))
        });
        for log in &logs {
            let namesakes = by_name.get(&log_name(&self.ledger.logs[*log].home));
            self.try_each(*log, namesakes.map_or(&[], Vec::as_slice), evidence)?;
        }
        let free: Vec<_> = free.into_iter().filter(|file| self.owners[*file].is_none()).collect();
        logs.iter().try_for_each(|log| self.try_each(*log, &free, evidence))
    }

    fn try_each(&mut self, log: usize, files: &[usize], evidence: &mut Evidence) -> Result<()> {
        for file in files {
            if self.holders[log].is_some() || self.has_given_up() {
                break;
            } else if self.owners[*file].is_none()
                && self.may_try_far()
                && self.suits(log, *file, evidence)?
            {
                self.pair(log, *file);
            }
        }
        Ok(())
    }
}

fn have_left_for_good(ledger: &Ledger, families: &[[PathBuf; 2]], names: &Families) -> Vec<bool> {
    // Logs are in the order of their first seals, so these are the two newest of each family.
    let mut newest: HashMap<&Path, [Option<usize>; 2]> = HashMap::new();
    for (log, [live, _]) in
        families.iter().enumerate().filter(|(log, _)| ledger.logs[*log].end.offset > 0)
    {
        let two = newest.entry(live).or_default();
        *two = [Some(log), two[0]];
    }
    let has_left = |(log, [live, _]): (usize, &[PathBuf; 2])| {
        let own = &ledger.logs[log];
        let Some(other) =
            newest.get(&**live).into_iter().flatten().flatten().find(|other| **other != log)
        else {
            return false;
        };
        let rotated =
            own.moves.iter().position(|(_, path)| **path != *live && names.of(path) == *live);
        ledger.order.begun_as_rotation.contains(&log)
            || rotated.is_some_and(|at| at == 0 || ledger.logs[*other].born() >= own.moves[at].0)
    };
    families.iter().enumerate().map(has_left).collect()
}
