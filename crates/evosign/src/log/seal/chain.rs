//! A key and its folder of seals, kept at the same period, and the draft of the next seal.
//!
//! Invariant: a period signs once. A seal is saved with the evolved key, and the old slot wiped,
//! before the seal is appended; after a crash that same seal is appended, never signed again.
//! The table is saved with each seal, so it is only changed together with the draft.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::slices::HashedChunk;
use super::state::{self, Saved, State};
use super::table::Table;
use super::track::Track;
use super::writer::SegmentWriter;
use super::{SealOptions, Sealed};
use super::{rebuild, repair};
use crate::hash::Hash;
use crate::key::Purpose;
use crate::log::alarm::{AlarmKind, Concern};
use crate::log::format::chunk::Chunk;
use crate::log::format::entry::Entry;
use crate::log::format::event::SignedPolicy;
use crate::log::format::recap::Recap;
use crate::log::format::record::{Header, Record, details_hash, seal_hash};
use crate::log::logs::absolute;
use crate::log::policy::{Policy, Standing};
use crate::log::skip::Reason;
use crate::log::{Checkpoint, clock};
use crate::store::{Access, KeyFile};
use crate::{Error, Result};

/// A draft is committed once its details or its entries reach these sizes, because each seal has to
/// fit in memory and in the key's slot.
const FULL_DETAILS: usize = 1 << 20;
const FULL_ENTRIES: usize = 2 << 20;
/// The most bytes of paths among the files that are signed as skipped.
const MAX_SKIPPED: usize = 1 << 20;

pub(super) struct Chain {
    key: KeyFile,
    writer: SegmentWriter,
    pub(super) folder: PathBuf,
    last_hash: Hash,
    continues: Option<Checkpoint>,
    /// The lines that were there when the chain began are not all sealed yet.
    pub(super) late: bool,
    pub(super) table: Table,
    /// The policy of the last seal, or of the draft. `None` before the first of version 2.
    pub(super) policy: Option<Policy>,
    named_in_version_1: BTreeSet<PathBuf>,
    /// What the current segment has stated so far, including the draft's open and skipped files.
    recap: Recap,
    /// The next seal, or `None` while it has no entries.
    draft: Option<Draft>,
    /// The first seal of this sealer has been drafted.
    has_started: bool,
    /// What has been sealed and not yet reported.
    pub(super) sealed: Sealed,
    /// Entries about the damage and repairs that were found, which go into the next draft.
    findings: Vec<Entry>,
}

#[derive(Default)]
struct Draft {
    segment: u64,
    entries: Vec<Entry>,
    entry_bytes: usize,
    details: Vec<u8>,
}

impl Chain {
    pub(super) fn open(
        key: &Path,
        access: &Access,
        folder: &Path,
        options: &SealOptions,
    ) -> Result<Self> {
        let continues = options.continues;
        let (key, state) = KeyFile::open_for_chain(key, access)?;
        let (public, period) = (key.key().verifying_key(), key.key().period());
        public.scheme().check_strength(options.allow_weak)?;
        if public.schedule().is_some() || public.scheme().is_cardano() {
            return Err(Error::Unsupported(
                "logs are sealed with a counter key, one period for each seal",
            ));
        }
        let mut state = match state {
            Some(state) => State::from_bytes(&state)?,
            None if period > 0 => return Err(Error::KeyHasEvolved { period }),
            None => State { continues, late: continues.is_some(), ..State::default() },
        };
        if continues
            .is_some_and(|old| state.continues != Some(old) || old.key == public.fingerprint())
        {
            return Err(Error::Unsupported(
                "only the first seal of a new key can continue another key's chain",
            ));
        }

        let is_same_folder = state.folder == absolute(folder);
        let mut end = repair::reconcile(folder, public, period, &state.last, is_same_folder)?;
        if !state.table.load(folder)? {
            rebuild::from_seals(&mut state.table, folder)?;
            let message =
                "the sealer's list of files was damaged, and has been made anew from the seals"
                    .to_owned();
            end.findings.push(Entry::Alarm(Concern {
                kind: AlarmKind::Damage,
                file: None,
                message,
            }));
        }
        Ok(Self {
            key,
            writer: end.writer,
            folder: folder.canonicalize().unwrap_or_else(|_| absolute(folder)),
            last_hash: state.last.hash,
            continues: state.continues,
            late: state.late,
            table: state.table,
            policy: end.recap.policy.as_ref().and_then(|policy| policy.compile().ok()),
            named_in_version_1: state.named_in_version_1,
            recap: end.recap,
            draft: None,
            has_started: false,
            sealed: Sealed { alarms: end.untold, ..Sealed::default() },
            findings: end.findings,
        })
    }

    /// Whether the last seal was made for a log that was named by this path.
    pub(super) fn was_named(&self, path: &Path) -> bool {
        match &self.policy {
            Some(policy) => policy.scope.named.contains(path),
            None => self.named_in_version_1.contains(path),
        }
    }

    /// Whether the seals know of a file at `path` that they leave out, an empty one say.
    pub(super) fn has_skipped(&self, path: &Path) -> bool {
        self.recap.skipped.contains_key(path)
    }

    /// The last seal's time and when the next is due. `None` if that seal's sealer recorded that it
    /// stopped.
    pub(super) fn promise_of_running_sealer(&self) -> Option<(Timestamp, Timestamp)> {
        self.writer
            .last_header()
            .filter(|_| self.recap.is_running)
            .map(|last| (last.time, last.due))
    }

    pub(super) fn has_news(&self) -> bool {
        self.draft.is_some() || !self.findings.is_empty()
    }

    /// Adds an entry to the next seal.
    pub(super) fn note(&mut self, entry: Entry) -> Result<()> {
        self.draft()?.push(entry);
        Ok(())
    }

    /// Signs a policy that differs from the last, and an alarm if it is weaker.
    pub(super) fn note_policy(&mut self, policy: Policy) -> Result<()> {
        if self.policy.as_ref() == Some(&policy) {
            return Ok(());
        }
        let sealed = self
            .table
            .iter()
            .filter(|track| track.is_sealed() && !track.gone)
            .map(|track| &*track.name.path);
        let mut ways =
            self.policy.as_ref().map_or(Vec::new(), |old| policy.weakenings(old, sealed));
        self.sealed.is_on_another_machine |=
            self.policy.as_ref().is_some_and(|old| policy.is_of_another_machine_than(old));
        let signed = SignedPolicy::of(&policy);
        self.policy = Some(policy);
        self.draft()?;
        if self.recap.policy.as_ref() != Some(&signed) {
            self.recap.policy = Some(signed.clone());
            self.note(Entry::Policy(Box::new(signed)))?;
        }
        if ways.is_empty() {
            return Ok(());
        }
        if ways.len() > 10 {
            let more = ways.split_off(10).len();
            ways.push(format!("and {more} more"));
        }
        let message = format!("the sealer was given a weaker policy: {}", ways.join("; "));
        self.note(Entry::Alarm(Concern { kind: AlarmKind::WeakerPolicy, file: None, message }))
    }

    /// Signs how `skips`, the files that are left out now, differ from those before.
    pub(super) fn note_skips(&mut self, mut skips: BTreeMap<PathBuf, Reason>) -> Result<()> {
        // Skipped logs and other skipped files have separate limits, so that a heap of empty files
        // cannot crowd out an unreadable log.
        let mut used = [0; 2];
        skips.retain(|path, reason| {
            let used = &mut used[usize::from(reason.leaves_out_a_log())];
            *used += path.as_os_str().len();
            *used <= MAX_SKIPPED
        });
        if skips == self.recap.skipped {
            return Ok(());
        }
        self.draft()?;
        let old = std::mem::take(&mut self.recap.skipped);
        for path in old.keys().filter(|path| !skips.contains_key(*path)) {
            self.note(Entry::Skipped(path.clone(), None))?;
        }
        for (path, reason) in skips.iter().filter(|(path, reason)| old.get(*path) != Some(*reason))
        {
            self.note(Entry::Skipped(path.clone(), Some(*reason)))?;
        }
        self.recap.skipped = skips;
        Ok(())
    }

    /// Adds an `Open` entry for a file, unless this segment has one. Call this before changing the
    /// file's track, since the entry records the track as it is.
    pub(super) fn introduce(&mut self, serial: u64) -> Result<()> {
        self.draft()?;
        match self.table.get(serial) {
            Some(track) if self.recap.stated.insert(track.name.id()) => {
                self.note(Entry::Open(track.statement()))
            }
            _ => Ok(()),
        }
    }

    /// Appends chunks to a file. The caller brings the track's mark up to date.
    pub(super) fn add_chunks(&mut self, serial: u64, chunks: Vec<HashedChunk>) -> Result<()> {
        self.introduce(serial)?;
        let (track, late) = (self.table.change(serial), self.late);
        let draft = self.draft.as_mut().expect("the file has just been introduced");
        let idle = track.stamp.idle().as_secs().clamp(0, u32::MAX.into()) as u32;
        if let Some(policy) = &self.policy {
            let written = track.stamp.modified().min(clock::now());
            track.deadline = track.deadline.extended(written, policy.retention(&track.name.path));
        }
        let file = track.name.id();
        for HashedChunk { len, pieces, open_len, root, details } in chunks {
            let chunk = Chunk { file, start: track.end, len, pieces, open_len, late, idle, root };
            track.end = chunk.end();
            draft.push(Entry::Chunk(chunk));
            draft.details.extend(details);
        }
        Ok(())
    }

    /// Makes a seal if the draft is full. Call this only where the table and the draft agree, since
    /// they are saved together.
    pub(super) fn commit_if_full(&mut self, promise: Duration) -> Result<()> {
        let is_full = |draft: &Draft| {
            draft.details.len() >= FULL_DETAILS || draft.entry_bytes >= FULL_ENTRIES
        };
        if self.draft.as_ref().is_some_and(is_full) { self.commit(promise) } else { Ok(()) }
    }

    /// Signs, saves and appends one seal.
    pub(super) fn commit(&mut self, promise: Duration) -> Result<()> {
        self.restate_open_files()?;
        let Draft { segment, entries, details, .. } =
            self.draft.take().expect("restating begins one");
        let key = self.key.key();
        let (fingerprint, period, now) =
            (key.verifying_key().fingerprint(), key.period(), clock::now());
        let whole_millis =
            |time: Timestamp| Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time);
        let (time, due) =
            (whole_millis(now), whole_millis(now.checked_add(promise).unwrap_or(Timestamp::MAX)));
        let header =
            Header { previous: self.last_hash, time, due, details: details_hash(&details) };
        let content = header.content_of(&entries);
        let record = Record { header, entries, signature: key.sign_for(Purpose::Log, &content)? };

        let hash = seal_hash(fingerprint, period, &content);
        let saved = Saved {
            hash,
            previous: self.last_hash,
            segment,
            record: self.writer.encode(&record),
            details,
        };
        let state = state::save(
            &saved,
            (&self.folder, period),
            self.continues,
            self.late,
            &mut self.table,
        )?;
        self.key.evolve_with_chain(&state)?;
        self.writer.append(&saved, &record)?;
        self.table.tidy(&self.folder, period);

        self.last_hash = hash;
        self.recap.add(&record);
        self.has_started = self.recap.is_running;
        self.sealed.alarms.extend(record.alarms());
        self.sealed.checkpoint =
            Some(Checkpoint { key: fingerprint, period, seal: hash, time, received: None });
        self.sealed.due = Some(due);
        Ok(())
    }

    /// The draft, begun if need be. The first in a segment restates what earlier ones said.
    fn draft(&mut self) -> Result<&mut Draft> {
        if self.draft.is_none() {
            self.key.key().state()?;
            let period = self.key.key().period();
            self.check_pruning()?;
            let paths = self.table.len() + self.recap.skipped.len();
            let mut draft =
                Draft { segment: self.writer.segment_for(period, paths)?, ..Draft::default() };
            if draft.segment == period {
                self.recap.stated.clear();
                self.recap.policy = self.policy.as_ref().map(SignedPolicy::of);
                let policy =
                    self.recap.policy.clone().map(|policy| Entry::Policy(Box::new(policy)));
                policy.into_iter().chain(self.recap.restated()).for_each(|entry| draft.push(entry));
            }
            let continues = self.continues.filter(|_| period == 0).map(Entry::Continues);
            let started = (!self.has_started).then_some(Entry::Started);
            for entry in continues.into_iter().chain(started).chain(self.findings.drain(..)) {
                draft.push(entry);
            }
            self.has_started = true;
            self.draft = Some(draft);
        }
        Ok(self.draft.as_mut().expect("it has just been begun"))
    }

    /// Raises an alarm if lines can no longer be checked while their file must be kept. The next
    /// seal then begins a segment, so that it is raised once.
    fn check_pruning(&mut self) -> Result<()> {
        let (pruned, now) = (self.writer.newly_pruned()?, clock::now());
        let is_kept = |track: &&Track| {
            track.deadline.standing(now) == Standing::Kept && pruned.contains(&track.name.id())
        };
        if !pruned.is_empty()
            && let Some(track) = self.table.iter().find(is_kept)
        {
            let message = "the hints of its lines were pruned or deleted within its retention: that is damage".to_owned();
            let file = Some(track.location.clone());
            self.findings.push(Entry::Alarm(Concern { kind: AlarmKind::Damage, file, message }));
            self.writer.close_segment();
        }
        Ok(())
    }

    /// Adds an `Open` entry for each sealed file that is not gone and has none in this segment, as
    /// far as they fit the draft.
    fn restate_open_files(&mut self) -> Result<()> {
        self.draft()?;
        let draft = self.draft.as_mut().expect("it has just been begun");
        for track in self.table.iter().filter(|track| track.is_sealed() && !track.gone) {
            if draft.entry_bytes >= 2 * FULL_ENTRIES {
                break;
            }
            if self.recap.stated.insert(track.name.id()) {
                draft.push(Entry::Open(track.statement()));
            }
        }
        Ok(())
    }
}

impl Draft {
    fn push(&mut self, entry: Entry) {
        self.entry_bytes += entry.len();
        self.entries.push(entry);
    }
}
