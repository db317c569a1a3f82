//! Judges each sealed log and each given file, once `matching` has paired them.
//!
//! Invariant: every log and every file gets exactly one entry. A log is [`present`], or [`absent`]
//! with or without an excuse. A file holds a log, or is [`unclaimed`] and must be explained. Then
//! [`coverage`] asks whether the sealer still looked after everything. Nothing passes by default.

mod absent;
mod coverage;
mod ephemeral;
mod present;
mod unclaimed;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Audit;
use super::balance::Balance;
use super::evidence::{Evidence, Given};
use super::ledger::Ledger;
use super::matching::Matching;
use super::prefix::Prefix;
use super::verdict::{FindingKind, Status, Verdict};
use crate::Result;
use crate::log::logs::Listing;
use crate::log::names::{Families, log_name, tail};

struct Accounts<'a> {
    audit: &'a Audit,
    ledger: &'a Ledger<'a>,
    listing: &'a Listing,
    /// The time that the last seal claims.
    last_seal: Timestamp,
    /// Nothing is wrong with the chain, a stated theft aside.
    is_chain_valid: bool,
    prefix: Prefix,
    names: Families,
    evidence: Evidence<'a>,
    matching: Matching<'a>,
    /// The logs that were first sealed in each family, by the family's live path. `namesakes` has
    /// the same logs by that path's file name.
    natives: HashMap<PathBuf, Vec<usize>>,
    namesakes: HashMap<OsString, Vec<usize>>,
    /// The same logs by the last folder and the file name, which a copy keeps whatever its prefix.
    by_tail: HashMap<PathBuf, Vec<usize>>,
    /// The files that hold no log, and have been accounted for as what is left of one.
    remains: HashSet<usize>,
    balance: Balance,
}

pub(super) fn check(
    audit: &Audit,
    ledger: &Ledger,
    listing: &Listing,
    chain: &Verdict,
) -> Result<Balance> {
    let prefix = Prefix::find(ledger, listing);
    let paths = ledger.logs.iter().flat_map(|log| [&*log.home, log.location()]);
    let named = ledger.policy.iter().flat_map(|policy| &policy.scope.named);
    let names =
        Families::new(paths.chain(ledger.seen_empty.keys().chain(named).map(PathBuf::as_path)));
    let given = listing.files.iter().map(|listed| {
        let place = prefix.as_sealed(&listed.path);
        Given::new(listed.clone(), place.clone(), names.of(&place))
    });
    let locations: HashSet<_> = ledger.logs.iter().map(|log| log.location()).collect();
    let given = given.filter(|file| {
        audit.selects(&file.place)
            || audit.selects(&file.family)
            || locations.contains(&*file.place)
    });
    let mut evidence = Evidence::new(ledger, given.collect(), &audit.progress);
    let matching = Matching::find(ledger, &names, &mut evidence)?;

    let logs: Vec<_> =
        (0..ledger.logs.len()).filter(|log| ledger.logs[*log].end.offset > 0).collect();
    let (mut natives, mut namesakes) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    let mut by_tail = HashMap::<_, Vec<_>>::new();
    for log in &logs {
        let live = &matching.families[*log][0];
        by_tail.entry(tail(live)).or_default().push(*log);
        natives.entry(live.clone()).or_default().push(*log);
        namesakes.entry(log_name(live)).or_default().push(*log);
    }
    let mut accounts = Accounts {
        audit,
        ledger,
        listing,
        last_seal: chain.times.as_ref().map_or(Timestamp::MAX, |times| *times.end()),
        is_chain_valid: chain.findings.iter().all(|finding| {
            finding.status == Status::Valid
                || matches!(finding.kind, FindingKind::PastTheft | FindingKind::PastRetirement)
        }),
        prefix,
        names,
        evidence,
        matching,
        natives,
        namesakes,
        by_tail,
        remains: HashSet::new(),
        balance: Balance::default(),
    };
    accounts.enter_logs(&logs)?;
    accounts.enter_unclaimed_files()?;
    accounts.check_coverage(&logs, chain);
    let refusal = accounts.balance.refusal.or(accounts.evidence.refusal);
    Ok(Balance { refusal, ..accounts.balance })
}

impl Accounts<'_> {
    fn enter_logs(&mut self, logs: &[usize]) -> Result<()> {
        for log in logs {
            self.prefer_doctored_original(*log)?;
        }
        // Which files cannot be read must be known before any log is called missing.
        for file in 0..self.evidence.files.len() {
            if self.matching.owners[file].is_none() {
                self.evidence.start(file);
            }
        }
        self.check_places(logs)?;
        self.note_overtaking();
        let mut absences = absent::Absences::new(self);
        for log in logs {
            match self.matching.holders[*log] {
                Some(file) => self.enter_present(*log, file)?,
                None => self.enter_absent(*log, &mut absences)?,
            }
        }
        self.count_ephemeral(&absences);
        Ok(())
    }

    fn natives_of(&self, live: &Path) -> &[usize] {
        self.natives.get(live).map_or(&[], Vec::as_slice)
    }

    /// Whether a given file holds the log, or its retention says that one should.
    fn counts(&self, log: usize) -> bool {
        self.matching.holders[log].is_some() || !self.ledger.standing(log).may_be_gone()
    }

    /// Whether a file may have been written after the last seal. The kernel's clock for files lags.
    fn is_recent(&self, file: usize) -> bool {
        let modified = self.evidence.files[file].listed.stamp.modified();
        self.last_seal.duration_since(modified).as_secs() < 1
    }

    /// Whether the auditor's own patterns leave out what was sealed at `path`.
    fn is_excluded(&self, path: &Path) -> bool {
        self.listing.scope.rules_out(&self.prefix.as_given(path))
    }
}
