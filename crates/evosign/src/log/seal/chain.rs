//! A key and its folder of seals, kept at the same period.
//!
//! Invariant: a period signs once. A seal is saved with the evolved key, and the old slot wiped,
//! before the seal is appended; after a crash that same seal is appended, never signed again.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::state::{Saved, State};
use super::writer::{self, SegmentWriter};
use crate::key::Purpose;
use crate::log::Checkpoint;
use crate::log::format::entry::Entry;
use crate::log::format::record::{Header, Record, details_hash, seal_hash};
use crate::log::format::segment::{self, Contents, Segment};
use crate::log::logs::absolute;
use crate::log::status::last_seal;
use crate::store::{Access, KeyFile};
use crate::{Error, Result};

pub(super) struct Chain {
    pub(super) key: KeyFile,
    pub(super) state: State,
    writer: SegmentWriter,
}

impl Chain {
    pub(super) fn open(
        key: &Path,
        access: &Access,
        folder: &Path,
        continues: Option<Checkpoint>,
    ) -> Result<Self> {
        let (key, state) = KeyFile::open_for_chain(key, access)?;
        let (public, period) = (key.key().verifying_key().clone(), key.key().period());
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

        let mut chain = Self {
            writer: SegmentWriter::new(folder, public.to_bytes(), None),
            key,
            state: State::default(),
        };
        let is_same_folder = state.folder == absolute(folder);
        chain.reconcile(folder, &state.last, is_same_folder)?;
        state.folder = absolute(folder);
        chain.state = state;

        let end = last_segment(folder)?;
        let ends_badly =
            end.as_ref().is_some_and(|(_, contents)| contents.torn && !contents.records.is_empty());
        chain.writer = SegmentWriter::new(folder, public.to_bytes(), end);
        if ends_badly {
            // These bytes are not ours. They stay as evidence, and must not swallow the next seal.
            chain.writer.start(period)?;
        }
        Ok(chain)
    }

    /// The segment of the next seal.
    pub(super) fn segment(&mut self) -> Result<u64> {
        self.key.key().state()?;
        self.writer.segment_for(self.key.key().period())
    }

    /// Signs, saves and appends one seal.
    pub(super) fn commit(
        &mut self,
        mut entries: Vec<Entry>,
        details: Vec<u8>,
        time: Timestamp,
        promise: Duration,
    ) -> Result<(Checkpoint, Timestamp)> {
        let segment = self.segment()?;
        let key = self.key.key();
        let (fingerprint, period) = (key.verifying_key().fingerprint(), key.period());
        entries.extend(self.state.continues.filter(|_| period == 0).map(Entry::Continues));
        let whole_millis =
            |time: Timestamp| Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time);
        let due = whole_millis(time.checked_add(promise).unwrap_or(Timestamp::MAX));
        let (time, previous) = (whole_millis(time), self.state.last.hash);
        let header = Header { previous, time, due, details: details_hash(&details) };
        let content = header.content_of(&entries);
        let record = Record { header, entries, signature: key.sign_for(Purpose::Log, &content)? };

        let hash = seal_hash(fingerprint, period, &content);
        self.state.last =
            Saved { hash, previous, segment, record: self.writer.encode(&record), details };
        self.key.evolve_with_chain(&self.state.to_bytes())?;
        self.writer.append(&self.state.last, record)?;
        Ok((Checkpoint { key: fingerprint, period, seal: hash, time }, due))
    }

    /// Checks that the folder ends with the saved seal, or with the one before, and then appends.
    fn reconcile(&mut self, folder: &Path, saved: &Saved, is_same_folder: bool) -> Result<()> {
        let (own, period) = (self.key.key().verifying_key().fingerprint(), self.key.key().period());
        let end = last_segment(folder)?;
        if let Some(other) =
            end.as_ref().and_then(|(_, contents)| contents.fingerprint()).filter(|key| *key != own)
        {
            return Err(Error::OtherChain { key: other });
        }
        let last =
            if end.is_some() { last_seal(folder)? } else { None }.map(|last| last.checkpoint);
        let (seals, hash) = last.map_or((0, [0; 32]), |last| (last.period + 1, last.seal));
        let in_saved_segment =
            end.as_ref().filter(|(segment, _)| segment.first_period == saved.segment);
        let position = in_saved_segment.map(|(_, contents)| contents.last.clone());

        if seals > period {
            Err(Error::KeyBehindSeals { period, seals })
        } else if seals == period && hash == saved.hash {
            // After a failed sync the seal can be read although it never reached the disk.
            let ours = position.filter(|last| period > 0 && last.len() == saved.record.len());
            ours.map_or(Ok(()), |last| {
                writer::rewrite(folder, saved, period - 1, last.start, false)
            })
        } else if seals + 1 == period && hash == saved.previous && (end.is_some() || is_same_folder)
        {
            if position.is_none() {
                self.writer.start(saved.segment)?;
            }
            let offset = Segment::new(folder, saved.segment).read()?.last.end;
            writer::rewrite(folder, saved, seals, offset, true)
        } else if seals == period || (seals + 1 == period && seals > 0) {
            Err(Error::ForkedSeals { period: seals - 1 })
        } else {
            Err(Error::KeyAheadOfSeals { period, seals })
        }
    }
}

fn last_segment(folder: &Path) -> Result<Option<(Segment, Contents)>> {
    let last = if folder.exists() { segment::list(folder)?.pop() } else { None };
    last.map(|segment| segment.read().map(|contents| (segment, contents))).transpose()
}
