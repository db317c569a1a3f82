//! The trusted chunks, sorted by file. A long chain's are spilled to a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::codec::{Reader, Writer};
use crate::log::format::chunk::{self, Piece, Seed};
use crate::log::format::entry::{Chunk, Entry, FileId, Position};
use crate::log::format::record::Record;
use crate::log::status::is_in_future;
use crate::{Error, Result};

const IN_MEMORY: usize = 6 << 20;
const SAMPLES: usize = 32;

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) files: Vec<SealedFile>,
    positions: HashMap<FileId, usize>,
    /// The files whose last seal is dated in the future. The next sane time stands in for it.
    undated: Vec<usize>,
    spill: Option<File>,
    spilled: u64,
    in_memory: usize,
}

pub(super) struct SealedFile {
    pub(super) path: PathBuf,
    pub(super) first_line: u64,
    pub(super) end: Position,
    /// When it was last written, by the latest of its seals' claims, so that no later seal can make it look older.
    pub(super) newest: Timestamp,
    /// The first piece and the last chunk that are not pruned, by which the file is recognised.
    pub(super) first: Option<(u64, Piece)>,
    pub(super) last: Option<(Chunk, Seed)>,
    /// Pieces spread evenly over it, by which a damaged file is recognised.
    pub(super) samples: Vec<Piece>,
    stride: u64,
    on_disk: Vec<Range<u64>>,
    recent: Vec<u8>,
}

pub(super) struct SealedChunk {
    pub(super) chunk: Chunk,
    pub(super) time: Timestamp,
    /// Its seed and hints, unless they are pruned.
    pub(super) details: Option<Vec<u8>>,
    /// They have the hash that the seal says.
    pub(super) is_sound: bool,
}

impl Catalog {
    /// Returns the files that the seal does not append to. Such chunks are left out.
    pub(super) fn add(
        &mut self,
        record: &Record,
        mut details: Option<&[u8]>,
        is_sound: bool,
    ) -> Result<Vec<PathBuf>> {
        let (time, mut misplaced) = (record.header.time, Vec::new());
        let is_sane = !is_in_future(time);
        for entry in &record.entries {
            let chunk = match entry {
                Entry::File(name) => {
                    let position = self.position(name.id());
                    self.files[position].path = name.path.clone();
                    continue;
                }
                Entry::Chunk(chunk) => *chunk,
                Entry::Continues(_) => continue,
            };
            let own = details.as_mut().and_then(|details| details.split_off(..chunk.details_len()));
            let position = self.position(chunk.file);
            let file = &mut self.files[position];
            if chunk.start.offset < file.end.offset || chunk.start.line < file.end.line {
                misplaced.push(file.path.clone());
                continue;
            }
            self.in_memory += file.push(chunk, time, own, is_sound);
            if is_sane {
                let written = time.checked_sub(Duration::from_secs(chunk.idle.into()));
                file.newest = file.newest.max(written.unwrap_or(time));
            } else if !self.undated.contains(&position) {
                self.undated.push(position);
            }
        }
        for position in self.undated.drain(..if is_sane { self.undated.len() } else { 0 }) {
            self.files[position].newest = self.files[position].newest.max(time);
        }
        if self.in_memory > IN_MEMORY {
            self.spill().map_err(Error::io("write a temporary file in", &std::env::temp_dir()))?;
        }
        Ok(misplaced)
    }

    /// Whether the file's retention cannot have begun, because it is dated in the future.
    pub(super) fn is_undated(&self, position: usize) -> bool {
        self.undated.contains(&position)
    }

    /// A file's chunks in order, a block of them in memory at a time.
    pub(super) fn chunks<'a>(
        &'a self,
        file: &'a SealedFile,
    ) -> impl Iterator<Item = Result<SealedChunk>> + 'a {
        let on_disk = file.on_disk.iter().map(|block| {
            let mut bytes = vec![0; (block.end - block.start) as usize];
            let read = self
                .spill
                .as_ref()
                .map_or(Ok(()), |spill| spill.read_exact_at(&mut bytes, block.start));
            read.map(|()| bytes)
                .map_err(Error::io("read a temporary file in", &std::env::temp_dir()))
        });
        let mut blocks = on_disk.chain(std::iter::once_with(|| Ok(file.recent.clone())));
        let (mut block, mut at) = (Vec::new(), 0);
        std::iter::from_fn(move || {
            while at == block.len() {
                match blocks.next()? {
                    Ok(next) => (block, at) = (next, 0),
                    Err(error) => return Some(Err(error)),
                }
            }
            let mut reader = Reader::new("temporary file", &block[at..]);
            let chunk = SealedChunk::read(&mut reader);
            at = block.len() - reader.remaining();
            Some(chunk)
        })
    }

    fn position(&mut self, id: FileId) -> usize {
        *self.positions.entry(id).or_insert_with(|| {
            self.files.push(SealedFile::new(id));
            self.files.len() - 1
        })
    }

    fn spill(&mut self) -> std::io::Result<()> {
        let mut spill = self.spill.take().map_or_else(tempfile::tempfile, Ok)?;
        for file in self.files.iter_mut().filter(|file| !file.recent.is_empty()) {
            let block = std::mem::take(&mut file.recent);
            spill.write_all(&block)?;
            file.on_disk.push(self.spilled..self.spilled + block.len() as u64);
            self.spilled += block.len() as u64;
        }
        (self.spill, self.in_memory) = (Some(spill), 0);
        Ok(())
    }
}

impl SealedFile {
    fn new(id: FileId) -> Self {
        Self {
            // Until a seal names it. One does in each segment, so only damage leaves this.
            path: format!("file {}", hex::encode(id)).into(),
            first_line: 0,
            end: Position::START,
            newest: Timestamp::MIN,
            first: None,
            last: None,
            samples: Vec::new(),
            stride: 1,
            on_disk: Vec::new(),
            recent: Vec::new(),
        }
    }

    /// Returns the bytes that it now takes more.
    fn push(
        &mut self,
        chunk: Chunk,
        time: Timestamp,
        details: Option<&[u8]>,
        is_sound: bool,
    ) -> usize {
        if self.end.offset == 0 {
            self.first_line = chunk.start.line;
        }
        self.end = chunk.end();
        if let Some(details) = details.filter(|_| is_sound) {
            self.last = Some((chunk, *chunk::seed_of(details)));
            self.sample(&chunk, details);
        }
        let before = self.recent.len();
        chunk.write(&mut self.recent);
        self.recent.put_millis(time);
        self.recent.put_u8(is_sound.into());
        self.recent.put_optional(details, |details, out| out.put(details));
        self.recent.len() - before
    }

    /// Keeps the lines at every multiple of a stride that doubles as the file grows.
    fn sample(&mut self, chunk: &Chunk, details: &[u8]) {
        let first = self
            .first
            .get_or_insert_with(|| {
                (chunk.start.offset, chunk.pieces(details).next().expect("at least one"))
            })
            .1
            .line;
        let is_sampled = |line: u64, stride| (line - first).is_multiple_of(stride);
        if (chunk.start.line - first).next_multiple_of(self.stride) + first > *chunk.lines().end() {
            return;
        }
        for piece in chunk.pieces(details).skip(chunk.start.mid_line.into()) {
            self.samples.extend(is_sampled(piece.line, self.stride).then_some(piece));
            if self.samples.len() > SAMPLES {
                self.stride *= 2;
                self.samples.retain(|piece| is_sampled(piece.line, self.stride));
            }
        }
    }
}

impl SealedChunk {
    fn read(reader: &mut Reader) -> Result<Self> {
        let (chunk, time, is_sound) = (Chunk::read(reader)?, reader.millis()?, reader.flag()?);
        let details = reader.optional(|reader| Ok(reader.take(chunk.details_len())?.to_vec()))?;
        Ok(Self { chunk, time, details, is_sound })
    }
}
