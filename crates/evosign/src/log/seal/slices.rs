//! Turns what is new in a file into hashed chunks, a *slice* of about 256 KiB at a time.
//!
//! Each core reads its own slices of a plain file, so the bytes are hashed while they are in its cache.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use rustix::fs::SeekFrom;

use super::survey::Unknown;
use super::track::Edges;
use crate::hash::Hash;
use crate::log::format::chunk::{self, SEED_LEN};
use crate::log::source::{Source, next_data, read_aligned};
use crate::random::fill_random;
use crate::{cores, merkle};

pub(super) const SLICE: u64 = 256 << 10;
const PAGE: u64 = 4096;
/// A batch has as many slices as give about this many bytes of hints, and at most 32.
const BATCH_DETAILS: usize = 512 << 10;

pub(super) struct Slice {
    pub(super) chunks: Vec<HashedChunk>,
    pub(super) edges: Edges,
    pub(super) checksum: crc32fast::Hasher,
}

/// A chunk that is hashed, and not yet assigned to a file and a position.
pub(super) struct HashedChunk {
    pub(super) len: usize,
    pub(super) pieces: usize,
    pub(super) open_len: usize,
    pub(super) root: Hash,
    pub(super) details: Vec<u8>,
}

/// The slices of a plain file, a batch at a time, until a deadline.
pub(super) struct Batches<'a> {
    file: &'a File,
    rest: Range<u64>,
    /// The edges of the bytes before `rest`.
    edges: Edges,
    count: usize,
    deadline: Instant,
    has_begun: bool,
}

impl<'a> Batches<'a> {
    pub(super) fn new(file: &'a File, rest: Range<u64>, edges: Edges, deadline: Instant) -> Self {
        Self { file, rest, edges, count: 2, deadline, has_begun: false }
    }

    fn batch(&mut self) -> Result<Vec<Slice>, Unknown> {
        let (start, before, mut ranges) = (self.rest.start, self.edges.clone(), Vec::new());
        while ranges.len() < self.count && !self.rest.is_empty() {
            let end = self.end_of_slice()?;
            ranges.push(std::mem::replace(&mut self.rest.start, end)..end);
        }
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let slices = cores::map(&ranges, |range| {
            BUFFER.with_borrow_mut(|buffer| match read_aligned(self.file, range.clone(), buffer)? {
                bytes if bytes.len() as u64 == range.end - range.start => Slice::of(bytes),
                _ => Err(Unknown::Raced),
            })
        });
        let slices = slices.into_iter().collect::<Result<Vec<_>, _>>()?;

        // After a truncation, what was read may be a mixture of two files.
        slices.iter().for_each(|slice| self.edges.extend(&slice.edges));
        let still_has =
            |edges: &Edges, len| Edges::read(self.file, len).map(|now| now.as_ref() == Some(edges));
        if !still_has(&before, start)? || !still_has(&self.edges, self.rest.start)? {
            return Err(Unknown::Raced);
        }
        let details: usize =
            slices.iter().flat_map(|slice| &slice.chunks).map(|chunk| chunk.details.len()).sum();
        self.count = (BATCH_DETAILS * slices.len() / details).clamp(2, 32);
        Ok(slices)
    }

    /// Where the next slice ends: after the last newline in its last page, or at its full size if
    /// that page has none.
    fn end_of_slice(&self) -> io::Result<u64> {
        let end = self.rest.start + SLICE;
        if end >= self.rest.end {
            return Ok(self.rest.end);
        }
        let mut page = [0; PAGE as usize];
        let len = self.file.read_at(&mut page, end - PAGE)?;
        Ok(memchr::memrchr(b'\n', &page[..len]).map_or(end, |at| end - PAGE + at as u64 + 1))
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Vec<Slice>, Unknown>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() || (self.has_begun && Instant::now() >= self.deadline) {
            return None;
        }
        self.has_begun = true;
        let batch = self.batch();
        if batch.is_err() {
            self.rest.start = self.rest.end;
        }
        Some(batch)
    }
}

impl Slice {
    /// The next slice of a compressed file, or `None` if it has ended or paused.
    pub(super) fn unpack(source: &mut Source) -> Result<Option<Self>, Unknown> {
        let len = source.peek(SLICE as usize).len().min(SLICE as usize);
        let is_last = source.remaining() == Some(len as u64);
        if len == 0 || (len < SLICE as usize && !is_last) {
            return Ok(None);
        }
        let bytes = &source.peek(0)[..len];
        let len =
            if is_last { len } else { memchr::memrchr(b'\n', bytes).map_or(len, |at| at + 1) };
        let slice = Self::of(&bytes[..len])?;
        source.skip(len as u64);
        Ok(Some(slice))
    }

    pub(super) fn of(bytes: &[u8]) -> Result<Self, Unknown> {
        let mut pieces = Vec::with_capacity(bytes.len() / 64);
        pieces.extend(chunk::split(bytes));
        let mut seeds = vec![[0; SEED_LEN]; pieces.len().div_ceil(chunk::MAX_PIECES)];
        fill_random(seeds.as_flattened_mut()).map_err(io::Error::other)?;
        let chunks = pieces.chunks(chunk::MAX_PIECES).zip(&seeds).map(|(pieces, seed)| {
            let leaves = chunk::leaves(seed, pieces);
            let mut details = Vec::with_capacity(SEED_LEN + chunk::HINT_LEN * pieces.len());
            details.extend(seed);
            pieces
                .iter()
                .zip(&leaves)
                .for_each(|(piece, leaf)| details.extend(chunk::hint(piece, leaf)));
            let len = pieces.iter().map(|piece| piece.len()).sum();
            HashedChunk {
                len,
                pieces: pieces.len(),
                open_len: chunk::open_len(pieces),
                root: merkle::root(leaves),
                details,
            }
        });
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(bytes);
        Ok(Self { chunks: chunks.collect(), edges: Edges::of(bytes), checksum })
    }
}

/// Where the written part of `range` ends. A writer may fill in a tail of zeros later, so such a
/// tail is not sealed. The time does not grow with the length of the tail.
pub(super) fn written_end(file: &File, range: Range<u64>) -> io::Result<u64> {
    let last_page = range.end.saturating_sub(PAGE).max(range.start)..range.end;
    if let Some(end) = last_written(file, last_page)? {
        return Ok(end);
    }
    // The stretches between the holes. The last takes in all the rest if there are very many.
    let (mut stretches, mut start) = (Vec::new(), next_data(file, range.start));
    while start < range.end {
        let hole = rustix::fs::seek(file, SeekFrom::Hole(start))
            .ok()
            .filter(|hole| *hole > start && stretches.len() < 64);
        let end = hole.map_or(range.end, |hole| hole.min(range.end));
        stretches.push(start..end);
        start = next_data(file, end);
    }
    for stretch in stretches.into_iter().rev() {
        if let Some(end) = end_of_stretch(file, stretch)? {
            return Ok(end);
        }
    }
    Ok(range.start)
}

/// The offset after the last non-zero byte in a stretch without holes. It reads both ends and
/// bisects in between, since a writer fills a file from the front.
fn end_of_stretch(file: &File, Range { mut start, end }: Range<u64>) -> io::Result<Option<u64>> {
    let mut zeros_from = end.saturating_sub(4 * SLICE).max(start);
    if let Some(found) = last_written(file, zeros_from..end)? {
        return Ok(Some(found));
    }
    let mut found = last_written(file, start..zeros_from.min(start + 4 * SLICE))?;
    while start + PAGE < zeros_from {
        let middle = start.midpoint(zeros_from);
        match last_written(file, middle..end.min(middle + PAGE))? {
            None => zeros_from = middle,
            later => (start, found) = (middle, found.max(later)),
        }
    }
    Ok(found.max(last_written(file, start..end.min(start + 2 * PAGE))?))
}

/// The offset after the last byte in `range` that is not zero.
fn last_written(file: &File, range: Range<u64>) -> io::Result<Option<u64>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    let len = file.read_at(&mut bytes, range.start)?;
    let is_written = |page: &[u8]| page.iter().fold(0, |any, byte| any | byte) != 0;
    let pages = bytes[..len].chunks(PAGE as usize).rposition(is_written).map_or(0, |last| last + 1);
    let last = bytes[..len.min(pages * PAGE as usize)].iter().rposition(|byte| *byte != 0);
    Ok(last.map(|at| range.start + at as u64 + 1))
}
