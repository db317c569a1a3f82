//! Appends seals to their folder. A seal's details (its seeds and hints) are written first, so that
//! a reader never sees a seal without them.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, sync_folder_of};

use super::disk::{MODE, write_at};
use super::state::Saved;
use crate::log::format::hints::{self, Hints};
use crate::log::format::place::FileId;
use crate::log::format::record::{Header, Record};
use crate::log::format::segment::{self, Contents, Segment};
use crate::{Error, Result};

const FULL_SEALS: u64 = 1 << 20;
/// A segment gets this much more room for each path that it has to restate, up to a limit.
const ROOM_FOR_A_PATH: u64 = 256;
const MOST_SEALS: u64 = 16 << 20;
const FULL_HINTS: u64 = 8 << 20;
/// A verifier expands the shared proofs of one segment, so their number is bounded too.
const FULL_PROOFS: usize = 8 << 20;

pub(super) struct SegmentWriter {
    folder: PathBuf,
    key: Vec<u8>,
    /// `None` if the next seal begins a segment.
    current: Option<Segment>,
    len: u64,
    hints_len: u64,
    proof_bytes: usize,
    pruned: HashSet<FileId>,
    /// The last record of the current segment, without its entries.
    last: Option<Record>,
}

impl SegmentWriter {
    pub(super) fn new(folder: &Path, key: Vec<u8>) -> Self {
        let folder = folder.to_owned();
        Self {
            folder,
            key,
            current: None,
            len: 0,
            hints_len: 0,
            proof_bytes: 0,
            pruned: HashSet::new(),
            last: None,
        }
    }

    /// Continues appending to `segment`. The caller must have checked that it is undamaged.
    pub(super) fn resume(&mut self, segment: Segment, mut contents: Contents, hints: &Hints) {
        self.pruned = pruned_files(&contents.records, hints);
        self.proof_bytes = contents.records.iter().map(|record| record.signature.proof.len()).sum();
        (self.current, self.len, self.hints_len) =
            (Some(segment), contents.len as u64, hints.end as u64);
        self.last = contents.records.pop().map(|last| Record { entries: Vec::new(), ..last });
    }

    pub(super) fn last_header(&self) -> Option<Header> {
        self.last.as_ref().map(|last| last.header)
    }

    /// The files that have lost hints in the current segment since this was last asked. Fails if
    /// the segment was changed under us in any other way.
    pub(super) fn newly_pruned(&mut self) -> Result<HashSet<FileId>> {
        if let Some(current) = &self.current {
            self.check_unchanged(current)?;
            if hints_len(current) != self.hints_len {
                let records = current.read()?.records;
                let hints = Hints::read(current, &records)?;
                if hints.is_damaged || hints.len() != hints.end {
                    return Err(changed_by_another(&current.hints()));
                }
                (self.hints_len, self.pruned) = (hints.end as u64, pruned_files(&records, &hints));
            }
        }
        Ok(std::mem::take(&mut self.pruned))
    }

    pub(super) fn close_segment(&mut self) {
        self.current = None;
    }

    /// The segment that the seal of `period` will go into, made if need be. A new one has to
    /// restate about this many `paths`.
    pub(super) fn segment_for(&mut self, period: u64, paths: usize) -> Result<u64> {
        if let Some(current) = &self.current {
            let is_full = self.len >= MOST_SEALS.min(FULL_SEALS + ROOM_FOR_A_PATH * paths as u64)
                || self.hints_len >= FULL_HINTS
                || self.proof_bytes >= FULL_PROOFS;
            if !is_full || self.last.is_none() {
                return Ok(current.first_period);
            }
            write_index(current)?;
        }
        self.len = self.create(period)?;
        (self.hints_len, self.proof_bytes, self.last) = (0, 0, None);
        self.current = Some(Segment::new(&self.folder, period));
        Ok(period)
    }

    /// Makes a segment, in place of one that has no seal. Returns its length.
    pub(super) fn create(&self, period: u64) -> Result<u64> {
        let folder = fs::DirBuilder::new().recursive(true).mode(0o750).create(&self.folder);
        folder
            .and_then(|()| sync_folder_of(&self.folder))
            .map_err(Error::io("create", &self.folder))?;
        let (path, header) =
            (Segment::new(&self.folder, period).seals(), segment::header(&self.key));
        let create = || {
            if path.symlink_metadata().is_ok() {
                return NewFile::replace(&path, MODE, &header);
            }
            let new = NewFile::create(&path, MODE)?;
            new.file().write_all(&header)?;
            new.publish()
        };
        create().map(|()| header.len() as u64).map_err(Error::io("create", &path))
    }

    pub(super) fn encode(&self, record: &Record) -> Vec<u8> {
        record.to_bytes(self.last.as_ref())
    }

    pub(super) fn append(&mut self, saved: &Saved, record: &Record) -> Result<()> {
        let segment = Segment::new(&self.folder, saved.segment);
        let _pruner_waits = segment::lock(&self.folder)?;
        self.check_unchanged(&segment)?;
        // The first seal of a segment replaces any stale `.hints` file of that name.
        let offset = if self.last.is_some() { hints_len(&segment) } else { 0 };
        write_details(&segment, offset, record.period(), &saved.details)?;
        write_at(&segment.seals(), self.len, &saved.record)?;
        self.len += saved.record.len() as u64;
        self.hints_len = hints_len(&segment);
        self.proof_bytes += record.signature.proof.len();
        self.last = Some(Record {
            header: record.header,
            entries: Vec::new(),
            signature: record.signature.clone(),
        });
        Ok(())
    }

    fn check_unchanged(&self, segment: &Segment) -> Result<()> {
        let path = segment.seals();
        let len = path.metadata().map_err(Error::io("append to", &path))?.len();
        if len == self.len { Ok(()) } else { Err(changed_by_another(&path)) }
    }
}

fn pruned_files(records: &[Record], hints: &Hints) -> HashSet<FileId> {
    let pruned = records.iter().filter(|record| hints.details(record.period()).is_none());
    pruned.flat_map(Record::chunks).map(|chunk| chunk.file).collect()
}

fn hints_len(segment: &Segment) -> u64 {
    segment.hints().metadata().map_or(0, |about| about.len())
}

fn changed_by_another(path: &Path) -> Error {
    Error::io("append to", path)(io::Error::other("something else has changed it"))
}

/// Writes the details of the seal of `period` at `offset` in the segment's `.hints` file. Offset 0
/// starts the file anew, with its header.
pub(super) fn write_details(
    segment: &Segment,
    offset: u64,
    period: u64,
    details: &[u8],
) -> Result<()> {
    let (path, framed) = (segment.hints(), hints::framed(period, details));
    match offset {
        _ if details.is_empty() => Ok(()),
        0 => {
            // An existing file of this name is stale: no seal refers to it.
            fs::remove_file(&path).ok();
            write_at(&path, 0, &[hints::header(), framed].concat())?;
            sync_folder_of(&path).map_err(Error::io("sync", &path))
        }
        _ => write_at(&path, offset, &framed),
    }
}

/// Writes the segment's `.index` file: for each log, the first and the last line that the segment
/// seals.
fn write_index(segment: &Segment) -> Result<()> {
    let mut spans = BTreeMap::new();
    for chunk in segment.read()?.records.iter().flat_map(Record::chunks) {
        spans.entry(chunk.file).or_insert([chunk.start.line; 2])[1] = *chunk.lines().end();
    }
    let lines = spans.values().map(|[first, last]| format!("{first} {last}\n"));
    let index: String = [segment::INDEX_HEADER.to_owned()].into_iter().chain(lines).collect();
    NewFile::replace(&segment.index(), MODE, index.as_bytes())
        .map_err(Error::io("write", &segment.index()))
}
