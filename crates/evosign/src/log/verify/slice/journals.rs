//! Judges sealed journal files, which are known by the id in their headers, under any name.

use std::collections::{HashMap, HashSet};

use jiff::SignedDuration;

use super::super::Audit;
use super::super::balance::Balance;
use super::super::compare::Patience;
use super::super::holding::Text;
use super::super::ledger::{Book, Books};
use super::super::verdict::FindingKind::*;
use super::super::verdict::Verdict;
use super::part::Part;
use crate::Result;
use crate::log::journal::{self, JournalFile, JournalId};
use crate::log::logs::Listing;
use crate::log::policy::Standing;
use crate::log::source::Source;

/// An entry that is this much older than the last seal should be in it.
const PASSED_OVER: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub(super) struct Journals {
    pub(super) by_id: HashMap<JournalId, Vec<JournalFile>>,
    has_folder: bool,
    has_unreadable: bool,
}

impl Journals {
    /// The files in the folders that are given as journals, and those among the given logs.
    pub(super) fn list(listing: &Listing, balance: &mut Balance) -> Self {
        let among_logs = listing
            .left_out
            .iter()
            .map(|own| &own.path)
            .filter(|path| journal::has_journal_name(path));
        let (files, unreadable) = journal::list(listing.scope.journals.iter().chain(among_logs));
        let mut by_id = HashMap::<_, Vec<_>>::new();
        files.into_iter().for_each(|file| by_id.entry(file.id).or_default().push(file));
        for own in &unreadable {
            balance.findings.of_file(Unreadable, &own.shown, None, own.words());
        }
        Self {
            by_id,
            has_folder: !listing.scope.journals.is_empty(),
            has_unreadable: !unreadable.is_empty(),
        }
    }

    /// Journal files among the logs stay skipped, unless the chain or the auditor says otherwise.
    pub(super) fn list_if_sealed(listing: &Listing, books: &Books, balance: &mut Balance) -> Self {
        let is_sealed = [&books.journals, &books.slice]
            .iter()
            .flat_map(|ledger| &ledger.logs)
            .any(|log| journal::id_in(&log.home).is_some());
        if is_sealed || !listing.scope.journals.is_empty() {
            Self::list(listing, balance)
        } else {
            Self::default()
        }
    }

    pub(super) fn are_given(&self) -> bool {
        self.has_folder || !self.by_id.is_empty()
    }

    /// Compares the part with every file that has its id. Returns `false` if none has.
    pub(super) fn enter(&self, part: &Part, id: &JournalId, balance: &mut Balance) -> Result<bool> {
        for file in self.by_id.get(id).into_iter().flatten() {
            let text = Text::of_journal(file);
            match part.compare(&text, part.start.offset, Patience::ToTheEnd) {
                Ok((outcome, _)) => part.enter(&text, outcome, false, balance),
                Err(error) => balance.unreadable(&file.path, error),
            }
        }
        Ok(self.by_id.contains_key(id))
    }

    /// Accounts for every journal file of a whole chain, and for every one that is given.
    pub(super) fn check(
        &self,
        audit: &Audit,
        books: &Books,
        listing: &Listing,
        chain: &Verdict,
        balance: &mut Balance,
    ) -> Result<()> {
        let (ledger, mut sealed, mut ephemeral) = (&books.journals, HashSet::new(), Vec::new());
        let mut present = Vec::new();
        balance.findings.retract(|finding| {
            finding.kind == Skipped
                && !self.by_id.is_empty()
                && finding.file.as_deref().is_some_and(journal::has_journal_name)
        });
        for part in Part::all(audit, ledger, Book::Journals) {
            let (id, standing) = (
                journal::id_in(part.home()).expect("the ledger has no other"),
                ledger.standing(part.log),
            );
            let is_followed = |policy: &Option<std::sync::Arc<_>>| {
                policy.as_deref().is_none_or(|policy| part.sealed().is_followed_by(policy))
            };
            let is_excluded = listing.scope.excludes(part.home());
            sealed.insert(id);
            if is_excluded && !is_followed(&ledger.trusted_policy) {
                part.note_absence(Skipped, "are left out by the sealer and by this audit", balance);
            } else if self.enter(&part, &id, balance)? {
                self.judge_ends(&part, &id, is_followed(&ledger.policy), balance);
                present.push((part, &self.by_id[&id][0]));
            } else {
                let (kind, why) = match standing {
                    Standing::Ephemeral => {
                        ephemeral.push(part);
                        continue;
                    }
                    Standing::Expired => (Expired, "are gone, as their retention allows"),
                    _ if self.has_unreadable => (Unreadable, "may be in what cannot be read"),
                    _ if !self.are_given() => (NotGiven, "were not given: add --journal"),
                    Standing::Kept => {
                        (Lost, "are in no given file, although their retention has not run out")
                    }
                    Standing::Unstated => (Missing, "are in no given file"),
                };
                part.note_absence(kind, why, balance);
            }
        }
        note_replacements(&ephemeral, &present, balance);
        let ephemeral = ephemeral.len() as u64;
        if ephemeral > 0 {
            balance.ephemeral_deleted += ephemeral;
            balance.findings.of_chain(Ephemeral, format!("journal files that were sealed as ephemeral, and are deleted or not given: {ephemeral}"));
        }

        let mut unsealed: Vec<_> =
            self.by_id.values().flatten().filter(|file| !sealed.contains(&file.id)).collect();
        unsealed.sort_by_key(|file| &file.path);
        for file in unsealed {
            let path = journal::sealed_path(&file.path, &file.id);
            if audit.selects(&path) && !listing.scope.excludes(&path) {
                enter_unsealed(file, chain, balance);
            }
        }
        Ok(())
    }

    /// Reports the entries of a sealed file before and after those that can be checked.
    fn judge_ends(&self, part: &Part, id: &JournalId, is_followed: bool, balance: &mut Balance) {
        for file in &self.by_id[id] {
            let (findings, last) = (&mut balance.findings, part.end.last_line());
            if part.start.line > 1 {
                findings.of_file(
                    Pruned,
                    &file.path,
                    Some(1..=part.start.line - 1),
                    "their seals are gone, while their file is still kept",
                );
            }
            if file.entries > last {
                findings.of_file(
                    NewerLines,
                    &file.path,
                    Some(last + 1..=file.entries),
                    "after this file's last seal, and not proven",
                );
            }
            if !is_followed {
                findings.of_file(
                    Dropped,
                    &file.path,
                    None,
                    "the journal has dropped out of sealing while the chain went on",
                );
            }
        }
    }
}

/// Reports a file that came just as an ephemeral one was `gone`, and has entries from that one's time.
/// journald's own files follow each other in time.
fn note_replacements(gone: &[Part], present: &[(Part, &JournalFile)], balance: &mut Balance) {
    let mut by_period = HashMap::<_, Vec<_>>::new();
    gone.iter().for_each(|old| by_period.entry(old.sealed().gone_at).or_default().push(old));
    for (new, file) in present {
        let born = new.sealed().born();
        let periods = [born.saturating_sub(1), born, born + 1];
        let just_gone = periods.iter().flat_map(|period| by_period.get(&Some(*period))).flatten();
        let is_predecessor = |old: &&&Part| {
            old.sealed().last_period < born
                && journal::family_of(old.home()) == journal::family_of(new.home())
        };
        let Some(written) = just_gone.filter(is_predecessor).map(|old| old.sealed().written).max()
        else {
            continue;
        };
        if journal::first_time(file)
            .is_some_and(|first| written.duration_since(first) > PASSED_OVER)
        {
            let message = "it took the place of an ephemeral journal file, and has entries from that one's time";
            balance.findings.of_file(Replaced, &file.path, None, message);
        }
    }
}

/// A file that no seal names passes only if all its entries are newer than the last seal.
fn enter_unsealed(file: &JournalFile, chain: &Verdict, balance: &mut Balance) {
    let last_seal = chain.times.as_ref().map(|times| *times.end());
    let is_new = |line: &[u8]| {
        journal::realtime(line)
            .zip(last_seal)
            .is_some_and(|(time, seal)| seal.duration_since(time) < PASSED_OVER)
    };
    let count = |mut source: Source| {
        let (mut lines, mut are_new, mut is_start) = (0, true, true);
        while let line @ [_, ..] = source.line() {
            are_new &= !is_start || is_new(line);
            is_start = line.ends_with(b"\n");
            lines += u64::from(is_start);
            let len = line.len() as u64;
            source.skip(len);
        }
        (lines, are_new)
    };
    match Text::of_journal(file).open().map(count) {
        Ok((0, _)) => {}
        Ok((lines, true)) => balance.findings.of_file(
            NewerLines,
            &file.path,
            Some(1..=lines),
            "this file is newer than the last seal, and not proven",
        ),
        Ok((lines, false)) => balance.findings.of_file(
            Unsealed,
            &file.path,
            Some(1..=lines),
            "no seal covers this file",
        ),
        Err(error) => balance.unreadable(&file.path, error),
    }
}
