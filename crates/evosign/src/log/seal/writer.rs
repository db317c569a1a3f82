//! Appends seals to their folder: details first, so that a reader never sees a seal without them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, sync_folder_of};

use super::state::Saved;
use crate::log::format::hints::{self, Hints};
use crate::log::format::record::Record;
use crate::log::format::segment::{self, Contents, Segment};
use crate::{Error, Result};

const FULL_SEALS: u64 = 1 << 20;
const FULL_HINTS: u64 = 8 << 20;
/// A verifier expands the shared proofs of one segment, so their number is bounded too.
const FULL_PROOFS: usize = 8 << 20;
/// Hints let their reader test guesses at lines, so they are no more public than logs usually are.
const MODE: u32 = 0o640;

pub(super) struct SegmentWriter {
    folder: PathBuf,
    key: Vec<u8>,
    /// `None` until the first segment is made.
    current: Option<Segment>,
    len: u64,
    proof_bytes: usize,
    /// The last record of the current segment.
    last: Option<Record>,
}

impl SegmentWriter {
    pub(super) fn new(folder: &Path, key: Vec<u8>, end: Option<(Segment, Contents)>) -> Self {
        let (current, contents) = end.unzip();
        let Contents { mut records, len, .. } = contents.unwrap_or_default();
        let proof_bytes = records.iter().map(|record| record.signature.proof.len()).sum();
        Self {
            folder: folder.to_owned(),
            key,
            current,
            len: len as u64,
            proof_bytes,
            last: records.pop(),
        }
    }

    /// The segment that the seal of `period` will go into, made if need be.
    pub(super) fn segment_for(&mut self, period: u64) -> Result<u64> {
        if let Some(current) = &self.current {
            let hints_len = current.hints().metadata().map_or(0, |about| about.len());
            let is_full = self.len >= FULL_SEALS
                || hints_len >= FULL_HINTS
                || self.proof_bytes >= FULL_PROOFS;
            if !is_full || self.last.is_none() {
                return Ok(current.first_period);
            }
            write_index(current)?;
        }
        self.start(period)?;
        Ok(period)
    }

    /// Starts a segment that takes no notice of the bytes at the end of the one before.
    pub(super) fn start(&mut self, period: u64) -> Result<()> {
        let folder = fs::DirBuilder::new().recursive(true).mode(0o750).create(&self.folder);
        folder
            .and_then(|()| sync_folder_of(&self.folder))
            .map_err(Error::io("create", &self.folder))?;
        let (segment, header) = (Segment::new(&self.folder, period), segment::header(&self.key));
        let create = |path: &Path| {
            let new = NewFile::create(path, MODE)?;
            new.file().write_all(&header)?;
            new.publish()
        };
        create(&segment.seals()).map_err(Error::io("create", &segment.seals()))?;
        (self.current, self.len, self.proof_bytes, self.last) =
            (Some(segment), header.len() as u64, 0, None);
        Ok(())
    }

    pub(super) fn encode(&self, record: &Record) -> Vec<u8> {
        record.to_bytes(self.last.as_ref())
    }

    pub(super) fn append(&mut self, saved: &Saved, record: Record) -> Result<()> {
        let segment = Segment::new(&self.folder, saved.segment);
        let _pruner_waits = segment::lock(&self.folder)?;
        let path = segment.seals();
        if path.metadata().map_err(Error::io("append to", &path))?.len() != self.len {
            return Err(Error::io("append to", &path)(io::Error::other(
                "something else has changed it",
            )));
        }
        let hints_len = segment.hints().metadata().map_or(0, |about| about.len());
        write_details(&segment, hints_len, record.period(), &saved.details)?;
        write_at(&path, self.len, &saved.record)?;
        self.len += saved.record.len() as u64;
        self.proof_bytes += record.signature.proof.len();
        self.last = Some(record);
        Ok(())
    }
}

/// Writes the seal of `period` at `offset`, over whatever a crash left of it.
pub(super) fn rewrite(
    folder: &Path,
    saved: &Saved,
    period: u64,
    offset: usize,
    with_details: bool,
) -> Result<()> {
    let segment = Segment::new(folder, saved.segment);
    let _pruner_waits = segment::lock(folder)?;
    if with_details {
        write_details(&segment, Hints::open(&segment)?.end_before(period), period, &saved.details)?;
    }
    write_at(&segment.seals(), offset as u64, &saved.record)
}

fn write_details(segment: &Segment, offset: u64, period: u64, details: &[u8]) -> Result<()> {
    let (path, framed) = (segment.hints(), hints::framed(period, details));
    match offset {
        _ if details.is_empty() => Ok(()),
        0 => {
            write_at(&path, 0, &[hints::header(), framed].concat())?;
            sync_folder_of(&path).map_err(Error::io("sync", &path))
        }
        _ => write_at(&path, offset, &framed),
    }
}

fn write_at(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(false).mode(MODE).open(path);
    let written =
        file.and_then(|file| file.write_all_at(bytes, offset).and_then(|()| file.sync_data()));
    written.map_err(Error::io("write", path))
}

/// One line for each file, with the first and the last of its lines in the segment.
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
