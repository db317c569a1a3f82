//! A log that a file holds: is it where it belongs, and is what a person reads there what was proven?

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::Accounts;
use crate::Result;
use crate::log::names::{log_name, tail, unpacked, unrotated};
use crate::log::policy::Standing;
use crate::log::source::{Flaw, Reading};
use crate::log::verify::evidence::{Fit, Given};
use crate::log::verify::holding::{Holding, Text};
use crate::log::verify::ledger::Book;
use crate::log::verify::verdict::FindingKind::*;
use crate::log::verify::verdict::ProvenFile;

/// A file that shares this many different lines with the start of a log did not get them by chance.
pub(super) const TELLING_LINES: usize = 4;

impl Accounts<'_> {
    /// Unpairs `log` from an intact copy under an unrelated name if an edited version stands at the
    /// log's own path, so that the edit is reported.
    pub(super) fn prefer_doctored_original(&mut self, log: usize) -> Result<()> {
        let home = &self.ledger.logs[log].home;
        let Some((holder, &original)) =
            self.matching.holders[log].zip(self.matching.at_place.get(&**home))
        else {
            return Ok(());
        };
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if holder == original
            || name(&self.evidence.files[holder].place)
                .contains(name(home).split('.').next().unwrap_or_default())
        {
            return Ok(());
        }
        let likeness = self.evidence.likeness(log, original)?;
        if likeness.is_alike
            && likeness.distinct_lines >= TELLING_LINES
            && self.evidence.holds(log, original)?.is_none()
        {
            self.matching.part(log);
        }
        Ok(())
    }

    /// Finds the logs that have changed places, or stand under another's name.
    pub(super) fn check_places(&mut self, logs: &[usize]) -> Result<()> {
        let pairs: Vec<_> =
            logs.iter().filter_map(|log| Some((*log, self.matching.holders[*log]?))).collect();
        let intruders: Vec<_> = pairs
            .iter()
            .filter_map(|(log, file)| Some((*log, *file, self.rightful_owner(*log, *file)?)))
            .collect();
        let mut misplaced: HashSet<_> = HashSet::new();
        let displaced: HashSet<_> =
            intruders.iter().map(|(log, ..)| &self.matching.families[*log][0]).collect();
        for (log, _, owner) in &intruders {
            // If the log was allowed to be deleted, this could be a new file that begins alike. So
            // it is misplaced only if the two logs were swapped.
            if !self.ledger.standing(*log).may_be_gone() || displaced.contains(owner) {
                misplaced.insert(*log);
            }
        }

        let mut takeovers = Vec::new();
        for (log, file) in &pairs {
            let others = self.matching.displaced(*log, &self.evidence.files[*file].place);
            if !others.is_empty() && self.has_only_one_place(*log, *file)? {
                takeovers.extend(others.into_iter().map(|other| (*log, other)));
            }
        }
        for mut group in self.ledger.order.exchanges(&takeovers) {
            group.retain(|log| self.matching.holders[*log].is_some());
            if group.len() > 1 {
                misplaced.extend(group);
            }
        }

        for (log, file) in pairs {
            let (home, given) = (&self.ledger.logs[log].home, &self.evidence.files[file]);
            if misplaced.contains(&log) {
                let message = format!(
                    "it has the lines of {}, under a name that belongs to another sealed log",
                    home.display()
                );
                self.balance.findings.of_file(Misplaced, given.shown(), None, message);
            } else {
                self.note_move(log, file);
            }
        }
        Ok(())
    }

    /// Notes a rotation that has a higher number than an older one. logrotate's numbers grow with
    /// age, so something else moved it.
    pub(super) fn note_overtaking(&mut self) {
        let is_numbered = |path: &Path| {
            unpacked(path)
                .extension()
                .is_some_and(|number| number.to_string_lossy().parse::<u8>().is_ok())
        };
        let has_gone_on = |(log, file): &(usize, &Given)| {
            self.ledger.logs[*log]
                .moves
                .iter()
                .any(|(_, path)| is_numbered(path) && unpacked(path) != unpacked(&file.place))
        };
        for live in self.natives.keys().collect::<BTreeSet<_>>() {
            let files = self
                .matching
                .family(live)
                .iter()
                .filter(|file| is_numbered(&self.evidence.files[**file].place));
            let held: Vec<_> = files
                .filter_map(|file| {
                    Some((self.matching.owners[*file]?, &self.evidence.files[*file]))
                })
                .collect();
            for pair in held.windows(2).filter(|pair| {
                has_gone_on(&pair[1]) && self.ledger.order.is_newer(pair[1].0, pair[0].0)
            }) {
                let message = format!(
                    "it is newer than {}, although its number is higher",
                    pair[0].1.shown().display()
                );
                self.balance.findings.of_file(Moved, pair[1].1.shown(), None, message);
            }
        }
    }

    pub(super) fn note_move(&mut self, log: usize, file: usize) {
        let (home, given) = (&*self.ledger.logs[log].home, &self.evidence.files[file]);
        let its_log = |path: &Path| unrotated(path).unwrap_or_else(|| path.to_owned());
        if given.place != home && its_log(&given.place) != its_log(home) {
            self.balance.findings.of_file(
                Moved,
                given.shown(),
                None,
                format!("it was sealed as {}", home.display()),
            );
        }
    }

    /// If `file` holds `log` under a name that belongs to another sealed log, returns the live path
    /// of that other log.
    pub(super) fn rightful_owner(&self, log: usize, file: usize) -> Option<PathBuf> {
        let (given, own, [first, last]) =
            (&self.evidence.files[file], &self.ledger.logs[log], &self.matching.families[log]);
        if given.family == *first {
            return None;
        }
        // A log that came to a name before another was sealed there has the older right to it.
        let in_family = own.moves.iter().rev().take_while(|(_, path)| self.names.of(path) == *last);
        let mut arrived = in_family
            .last()
            .filter(|_| given.family == *last)
            .map_or(u64::MAX, |(period, _)| *period);
        let has_same_name = log_name(&given.family) == log_name(first);
        if own.is_of_version_1
            && has_same_name
            && !self.listing.scope.follows(&self.prefix.as_given(&own.home))
        {
            // Version 1 does not say when a whole host's logs were moved.
            arrived = own.last_period;
        }
        if self.natives_of(&given.family).is_empty()
            && self.ledger.seen_empty.get(&given.family).is_some_and(|since| *since < arrived)
        {
            return Some(given.family.clone());
        }
        let others = match self.natives.get(&given.family) {
            Some(natives) => natives,
            None if has_same_name && tail(&given.family) == tail(first) => return None,
            None if has_same_name => self.by_tail.get(&tail(&given.family))?,
            None => self.namesakes.get(&log_name(&given.family))?,
        };
        let owner = others.iter().copied().find(|other| {
            // Rotations that were first seen in a folder for old logs leave their names to newer ones.
            let is_attic = has_same_name
                && !given.is_live()
                && !self.ledger.seen_empty.contains_key(&given.family)
                && *self.ledger.logs[*other].home != *given.family
                && (*own.home == **first
                    || self.ledger.logs[*other].home.file_name() != given.place.file_name());
            self.ledger.logs[*other].born() < arrived && self.counts(*other) && !is_attic
        });
        owner.map(|other| self.matching.families[other][0].clone())
    }

    /// Whether `file` being paired with `log` is evidence that logs changed places. It is not if
    /// logs with the same lines could each be in the other's file.
    fn has_only_one_place(&mut self, log: usize, file: usize) -> Result<bool> {
        if !self.ledger.logs[log].is_checkable {
            return Ok(false);
        }
        // A cycle that the seals do not show needs a log that displaces one not known to be older.
        // Without that, skip the costly search below.
        let place = &self.evidence.files[file].place;
        if self
            .matching
            .displaced(log, place)
            .iter()
            .all(|other| self.ledger.order.is_newer(log, *other))
        {
            return Ok(false);
        }
        for other in self.other_holders(log, file)? {
            let Some(owner) = self.matching.owners[other] else { return Ok(false) };
            if !self.other_holders(owner, other)?.is_empty() {
                return Ok(false);
            }
        }
        // If the log was allowed to be deleted and is very short, another file may match it by
        // chance.
        Ok(!self.ledger.standing(log).may_be_gone() || self.ledger.logs[log].end.offset >= 64)
    }

    /// The files of a log's family, besides `file`, that hold it and where rotation could put it.
    fn other_holders(&mut self, log: usize, file: usize) -> Result<Vec<usize>> {
        let mut holders = Vec::new();
        for other in self.matching.kin(log).filter(|other| *other != file).collect::<Vec<_>>() {
            if !self.matching.may_try_far() {
                break;
            } else if self.evidence.holds_by_chance(log, other)?.is_some()
                && !self.matching.is_out_of_order(log, &self.evidence.files[other].place)
            {
                holders.push(other);
            }
        }
        Ok(holders)
    }

    pub(super) fn enter_present(&mut self, log: usize, file: usize) -> Result<()> {
        if let Some(fit) = self.evidence.holds(log, file)? {
            self.enter_fit(log, file, &fit);
        }
        Ok(())
    }

    /// Records what a comparison proves, and all that stands in the way of proving the rest.
    pub(super) fn enter_fit(&mut self, log: usize, file: usize, fit: &Fit) {
        let (sealed, shown) = (&self.ledger.logs[log], self.evidence.files[file].shown());
        let (Fit { outcome, rest, .. }, findings) = (fit, &mut self.balance.findings);
        let (last_line, mut unproven) = (sealed.end.last_line(), outcome.unproven.clone());
        outcome.damage.report(shown, findings);

        let mut disguise = |message: String| {
            findings.of_file(Disguised, shown, None, message);
            unproven.cover(last_line);
        };
        if fit.is_compressed && !self.evidence.may_unpack(log, file) {
            disguise(
                "it counts as sealed in plain text, and is now compressed under a plain name"
                    .to_owned(),
            );
        }
        match &rest.flaw {
            Some(Flaw::Smuggled(place)) => {
                disguise(format!("it has bytes {place}, which a reader may see and no seal covers"))
            }
            Some(Flaw::Corrupt(error)) => findings.of_file(
                Altered,
                shown,
                None,
                format!("it does not decompress to its end: {error}"),
            ),
            Some(_) if sealed.reading == Reading::Raw => findings.of_file(
                Altered,
                shown,
                None,
                "it does not decompress to its end: it is cut short",
            ),
            Some(_) if rest.lines == 0 => findings.of_file(
                NewerLines,
                shown,
                None,
                "its compressed stream is still open, and what may follow is not proven",
            ),
            _ => {}
        }

        if let Some((lines, is_kept)) = outcome.pruned.clone() {
            let (kind, why) = match self.ledger.standing(log) {
                Standing::Expired => (Expired, "as their retention allows"),
                _ if is_kept => (Lost, "before their retention ran out"),
                Standing::Unstated => (Pruned, "and no retention is stated"),
                _ => (Pruned, "while their file is still kept"),
            };
            findings.of_file(kind, shown, Some(lines), format!("their seals are pruned, {why}"));
        }
        // The chain's first seals may be old enough to go, while a log that they began lives on.
        if let Some(lines) = outcome.before_the_chain.clone().filter(|_| self.is_chain_valid) {
            findings.of_file(
                Pruned,
                shown,
                Some(lines),
                "their seals are gone, while their file is still kept",
            );
        }
        for lines in &outcome.late.0 {
            findings.of_file(
                SealedLate,
                shown,
                Some(lines.clone()),
                "already there when this chain began, and proven only from then on",
            );
        }
        if rest.lines > 0 {
            if sealed.end.mid_line {
                unproven.add(last_line..=last_line);
            }
            // If the file is paired with another log, the further lines are that log's and are
            // judged there.
            if self.matching.owners[file].is_none_or(|owner| owner == log) {
                let lines = sealed.end.line..=sealed.end.line + rest.lines - 1;
                findings.of_file(
                    NewerLines,
                    shown,
                    Some(lines),
                    "after this file's last seal, and not proven",
                );
            }
        }
        let reading = if fit.is_compressed { Reading::Unpacked } else { Reading::Raw };
        self.balance.holdings.push(Holding {
            name: sealed.name(),
            text: Text::of_file(&self.evidence.files[file].listed, reading),
            book: Book::Files,
            log,
            shifts: outcome.shifts.clone(),
            proven: unproven.complement(last_line),
        });
        self.balance.files.push(ProvenFile {
            file: shown.to_owned(),
            sealed_as: sealed.home.to_path_buf(),
            sealed_lines: last_line,
            proven: unproven.complement(last_line),
            times: outcome.times.clone(),
        });
    }
}
