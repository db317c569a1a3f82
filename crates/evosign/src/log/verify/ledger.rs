//! Collects from the verified seals which logs must exist, where, and until when.
//!
//! Invariant: a log enters with its first chunk and never leaves. An event only changes where it is
//! looked for. Only a deadline excuses its loss, and each chunk can only move that later.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Audit;
use super::catalog::{Catalog, SealedChunk};
use super::order::Order;
use super::sealed_log::Log;
use super::verdict::FindingKind::{self, *};
use super::verdict::Findings;
use crate::Result;
use crate::log::clock::is_in_future;
use crate::log::format::chunk::Chunk;
use crate::log::format::entry::Entry;
use crate::log::format::event::{OpenFile, SignedPolicy};
use crate::log::format::place::{FileId, FileName, Position};
use crate::log::format::record::Record;
use crate::log::journal;
use crate::log::policy::{Deadline, Policy, Retention, Standing, kept_for};
use crate::log::skip::Reason;
use crate::log::source::Reading;

/// Which logs a ledger is for. Each has only those that the auditor has selected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Book {
    Files,
    Journals,
    /// Both kinds, in a run of seals that need not begin the chain.
    Slice,
}

pub(super) struct Books<'a> {
    pub(super) files: Ledger<'a>,
    pub(super) journals: Ledger<'a>,
    pub(super) slice: Ledger<'a>,
}

pub(in crate::log) struct Ledger<'a> {
    audit: &'a Audit,
    book: Book,
    /// The logs that are not for this ledger.
    ignored: HashSet<FileId>,
    /// For a slice: every log that a seal in or before it names.
    pub(super) known: HashMap<FileId, OpenFile>,
    /// The time at which retention is judged.
    pub(super) now: Timestamp,
    /// All sealed logs, in the order in which the seals first named them.
    pub(super) logs: Vec<Log>,
    indices: HashMap<FileId, usize>,
    pub(super) catalog: Catalog,
    pub(super) order: Order,
    /// The last policy that was signed. Seals of format version 1 have none.
    pub(super) policy: Option<Arc<Policy>>,
    signed_policy: Option<SignedPolicy>,
    /// The last policy that was signed before any theft.
    pub(super) trusted_policy: Option<Arc<Policy>>,
    /// The files that the sealer skips as of the last seal. `once_skipped` has the logs that it
    /// skipped only for a time.
    pub(super) skipped: BTreeMap<PathBuf, Reason>,
    pub(super) once_skipped: BTreeMap<PathBuf, Reason>,
    /// The paths at which a log was seen empty, and in which seal first.
    pub(super) seen_empty: HashMap<PathBuf, u64>,
    /// The logs that no seal says are gone.
    open: BTreeSet<usize>,
    /// The period of the latest seal that follows missing ones. A log's chunks may leave a gap only
    /// across missing seals.
    resumed_at: Option<u64>,
    /// The logs that have come to a path in the current seal.
    arrivals: Vec<usize>,
    paths: HashSet<Arc<Path>>,
}

/// A verified seal, and what the walk along the chain knows of it.
pub(super) struct Seal<'a> {
    pub(super) record: &'a Record,
    /// Its seeds and hints unless they are pruned, and whether they have the signed hash.
    pub(super) details: Option<(&'a [u8], bool)>,
    pub(super) is_trusted: bool,
    /// The seal before it is missing.
    pub(super) follows_gap: bool,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(audit: &'a Audit, book: Book, now: Timestamp) -> Self {
        let (logs, indices, catalog, order, skipped, once_skipped) = Default::default();
        let (seen_empty, open, arrivals, paths) = Default::default();
        let (policy, signed_policy, trusted_policy, resumed_at) = (None, None, None, None);
        Self {
            audit,
            book,
            ignored: HashSet::new(),
            known: HashMap::new(),
            now,
            logs,
            indices,
            catalog,
            order,
            policy,
            signed_policy,
            trusted_policy,
            skipped,
            once_skipped,
            seen_empty,
            open,
            resumed_at,
            arrivals,
            paths,
        }
    }

    /// Notes the names and the policy in a seal, which need only be linked to the verified ones.
    pub(super) fn learn(&mut self, record: &Record) {
        for entry in &record.entries {
            match entry {
                Entry::File(name) => {
                    let (location, reading) =
                        (name.path.clone(), Reading::of_version_1(&name.path));
                    self.known.insert(
                        name.id(),
                        OpenFile { name: name.clone(), location, reading, end: Position::START },
                    );
                }
                Entry::Open(file) => _ = self.known.insert(file.name.id(), file.clone()),
                Entry::Policy(signed)
                    if self.logs.is_empty() && self.signed_policy.as_ref() != Some(signed) =>
                {
                    (self.policy, self.signed_policy) =
                        (signed.compile().ok().map(Arc::new), Some(SignedPolicy::clone(signed)));
                }
                _ => {}
            }
        }
    }

    pub(super) fn add(&mut self, seal: &Seal, findings: &mut Findings) -> Result<()> {
        let period = seal.record.period();
        let mut details = seal.details.map(|(details, _)| details);
        if seal.follows_gap {
            self.resumed_at = Some(period);
        }
        let mut named = Vec::new();
        for entry in &seal.record.entries {
            match entry {
                Entry::File(name) if self.admits(name) => named.push(self.name(name, None, period)),
                Entry::Open(file) if self.admits(&file.name) => self.state(file, period, findings),
                Entry::Chunk(chunk) => {
                    let own = details
                        .as_mut()
                        .and_then(|details| details.split_off(..chunk.details_len()));
                    if let Some(log) = self.log_of(chunk, period) {
                        self.append(log, *chunk, own, seal, findings)?;
                    }
                }
                Entry::Event(id, event) => {
                    match (self.indices.get(id).copied(), event.destination()) {
                        (Some(log), Some(path)) => self.relocate(log, path, period),
                        (Some(log), None) => {
                            self.logs[log].gone_at = Some(period);
                            self.open.remove(&log);
                        }
                        (None, _) => {}
                    }
                }
                Entry::Policy(policy) => self.adopt(policy, seal, findings),
                Entry::Skipped(path, reason)
                    if self.book == Book::Files && self.audit.selects(path) =>
                {
                    self.skip(path, *reason, period)
                }
                _ => {}
            }
        }
        // Version 1 names a log without a chunk when it is first seen empty.
        for log in named.into_iter().map(|log| &self.logs[log]).filter(|log| log.end.offset == 0) {
            self.seen_empty.entry(log.home.to_path_buf()).or_insert(period);
        }
        for log in std::mem::take(&mut self.arrivals) {
            if self.logs[log].end.offset > 0 {
                self.order.arrive(log, period, &self.logs);
            }
        }
        Ok(())
    }

    pub(super) fn close(&mut self) {
        self.order.close(&self.logs);
    }

    pub(super) fn standing(&self, log: usize) -> Standing {
        self.logs[log].deadline.standing(self.now)
    }

    fn admits(&mut self, name: &FileName) -> bool {
        let is_journal = journal::id_in(&name.path).is_some();
        let is_of_this_book =
            self.book == Book::Slice || is_journal == (self.book == Book::Journals);
        let is_admitted = is_of_this_book && self.audit.selects(&name.path);
        if !is_admitted && self.book != Book::Journals {
            self.ignored.insert(name.id());
        }
        is_admitted
    }

    /// The index of the log that `chunk` is of, if that is for this ledger.
    fn log_of(&mut self, chunk: &Chunk, period: u64) -> Option<usize> {
        if let Some(log) = self.indices.get(&chunk.file) {
            return Some(*log);
        } else if self.book == Book::Journals || self.ignored.contains(&chunk.file) {
            return None;
        } else if let Some(file) = self.known.get(&chunk.file).cloned() {
            return self.admits(&file.name).then(|| self.name(&file.name, Some(&file), period));
        }
        // A sealer names each file in every segment, so a chunk of an unnamed file comes from
        // damage or a thief. It gets a placeholder name.
        let unnamed =
            FileName { serial: 0, path: format!("file {}", hex::encode(chunk.file)).into() };
        let index = self.name(&unnamed, None, period);
        Some(*self.indices.entry(chunk.file).or_insert(index))
    }

    /// Returns the index of the log called `name`, and adds the log if it is new. Only the first
    /// statement of a log decides whether it is read decompressed.
    fn name(&mut self, name: &FileName, stated: Option<&OpenFile>, period: u64) -> usize {
        if let Some(known) = self.indices.get(&name.id()) {
            return *known;
        }
        let (home, index) = (self.intern(&name.path), self.logs.len());
        let location = stated.map_or_else(|| home.clone(), |file| self.intern(&file.location));
        self.logs.push(Log {
            reading: stated.map_or_else(|| Reading::of_version_1(&home), |file| file.reading),
            home,
            serial: name.serial,
            start: None,
            is_of_version_1: stated.is_none(),
            moves: vec![(period, location)],
            gone_at: None,
            last_period: 0,
            end: Position::START,
            is_checkable: false,
            written: Timestamp::MIN,
            deadline: Deadline::PAST,
            left_out_since: None,
        });
        self.indices.insert(name.id(), index);
        self.open.insert(index);
        self.arrivals.push(index);
        index
    }

    fn state(&mut self, file: &OpenFile, period: u64, findings: &mut Findings) {
        let log = self.name(&file.name, Some(file), period);
        if self.logs[log].location() != file.location {
            self.relocate(log, &file.location, period);
        }
        self.go_on_from(log, file.end, period, findings);
    }

    fn relocate(&mut self, log: usize, path: &Path, period: u64) {
        let path = self.intern(path);

        self.logs[log].moves.push((period, path));
        self.logs[log].gone_at = None;
        self.open.insert(log);
        self.arrivals.push(log);
    }

    /// Checks that `start` is where the log's sealed bytes end so far, and reports it if no missing
    /// seals explain a difference. Returns `false` if `start` does not lie at or after that end:
    /// the caller must then ignore the chunk.
    fn go_on_from(
        &mut self,
        log: usize,
        start: Position,
        period: u64,
        findings: &mut Findings,
    ) -> bool {
        let log = &mut self.logs[log];
        if start == log.end {
            return true;
        }
        let is_ahead = start.offset > log.end.offset && start.line >= log.end.line;
        let has_lost_seals = self.resumed_at.is_some_and(|resumed| log.last_period < resumed);
        if !(is_ahead && has_lost_seals) {
            let message =
                format!("seal {period} does not take up this file where the seal before left it");
            findings.of_file(SealsReordered, &log.home, None, message);
        }
        if is_ahead {
            log.end = start;
        }
        is_ahead
    }

    fn append(
        &mut self,
        index: usize,
        chunk: Chunk,
        details: Option<&[u8]>,
        seal: &Seal,
        findings: &mut Findings,
    ) -> Result<()> {
        let (period, time) = (seal.record.period(), seal.record.header.time);
        if !self.go_on_from(index, chunk.start, period, findings) {
            return Ok(());
        }

        let retention = self.retention(&self.logs[index].home, seal.is_trusted);
        let written = time.checked_sub(Duration::from_secs(chunk.idle.into())).unwrap_or(time);
        let is_sound = seal.details.is_none_or(|(_, is_sound)| is_sound);
        let log = &mut self.logs[index];
        (log.end, log.last_period, log.written) = (chunk.end(), period, log.written.max(written));
        log.start = log.start.or(Some(chunk.start));
        log.is_checkable |= details.is_some() && is_sound;
        // A wrong clock may have dated this seal years ahead, but its lines were written by now.
        // Later seals cannot give a better date, since they may be a thief's.
        let written = if is_in_future(time) { written.min(self.now) } else { written };
        log.deadline = log.deadline.extended(written, retention);
        let is_kept =
            Deadline::PAST.extended(written, retention).standing(self.now) == Standing::Kept;
        let is_trusted = seal.is_trusted;
        self.catalog.push(
            index,
            &SealedChunk { chunk, period, time, details, is_sound, is_trusted, is_kept },
        )
    }

    /// The retention for a log first sealed at `home`: the auditor's if one matches, or else the
    /// signed policy's. A policy signed after the theft can only make it stricter.
    fn retention(&self, home: &Path, is_trusted: bool) -> Retention {
        let signed = |policy: &Option<Arc<Policy>>| {
            policy.as_ref().map_or(Retention::Unstated, |policy| policy.retention(home))
        };
        match kept_for(&self.audit.retention, home) {
            Some(duration) => Retention::For(duration),
            None if is_trusted => signed(&self.policy),
            None => signed(&self.policy).max(signed(&self.trusted_policy)),
        }
    }

    fn adopt(&mut self, signed: &SignedPolicy, seal: &Seal, findings: &mut Findings) {
        if self.signed_policy.as_ref() == Some(signed) {
            return;
        }
        let (period, time) = (seal.record.period(), seal.record.header.time);
        // The ledger of files gets the same seals, and reports what is not about one log.
        let (mut unreported, is_journals) = (Findings::default(), self.book == Book::Journals);
        let of_chain = if is_journals { &mut unreported } else { &mut *findings };
        let policy = Arc::new(signed.compile().unwrap_or_else(|error| {
            of_chain.of_chain(
                SealDamaged,
                format!("the policy in seal {period} cannot be read: {error}"),
            );
            Policy::default()
        }));
        if self.policy.as_ref().is_some_and(|old| policy.is_of_another_machine_than(old)) {
            of_chain.of_chain(
                OtherMachine,
                format!("from seal {period} on, the key is on a machine with another id"),
            );
        }
        for index in &self.open {
            let log = &mut self.logs[*index];
            match (log.left_out_since, log.is_followed_by(&policy)) {
                (None, false) => log.left_out_since = Some(time),
                (Some(since), true) => {
                    let kind: FindingKind =
                        if self.audit.is_too_long(since, time) { Gap } else { SealerOff };
                    findings.of_file(
                        kind,
                        &log.home,
                        None,
                        format!("it was left out of sealing from {since} to {time}"),
                    );
                    log.left_out_since = None;
                }
                _ => {}
            }
        }
        if seal.is_trusted {
            self.trusted_policy = Some(policy.clone());
        }
        (self.policy, self.signed_policy) = (Some(policy), Some(signed.clone()));
    }

    fn skip(&mut self, path: &Path, reason: Option<Reason>, period: u64) {
        let Some(reason) = reason else {
            let ended =
                self.skipped.remove_entry(path).filter(|(_, reason)| reason.leaves_out_a_log());
            return self.once_skipped.extend(ended);
        };
        if reason == Reason::Empty {
            self.seen_empty.entry(path.to_owned()).or_insert(period);
        }
        self.skipped.insert(path.to_owned(), reason);
    }

    /// Returns a shared copy of `path`. This saves memory, since rotation uses the same few paths
    /// over and over.
    fn intern(&mut self, path: &Path) -> Arc<Path> {
        self.paths.get(path).cloned().unwrap_or_else(|| {
            let path: Arc<Path> = path.into();
            self.paths.insert(path.clone());
            path
        })
    }
}
