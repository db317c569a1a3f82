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
use crate::log::source::{Source, read_aligned};
use crate::scheme::seed::fill_random;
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

/// A chunk that has no place in a file yet.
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
    /// Those of the bytes before `rest`.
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

    /// A slice ends with a line, unless that is longer than a page.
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

    fn of(bytes: &[u8]) -> Result<Self, Unknown> {
        let pieces: Vec<_> = chunk::split(bytes).collect();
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
    let last_written = |start: u64, len: u64| {
        let mut bytes = vec![0; len.min(range.end - start) as usize];
        let len = file.read_at(&mut bytes, start)?;
        Ok::<_, io::Error>(
            bytes[..len].iter().rposition(|byte| *byte != 0).map(|at| start + at as u64 + 1),
        )
    };
    let mut zeros_from = range.end;
    for len in [PAGE, SLICE] {
        let start = zeros_from.saturating_sub(len).max(range.start);
        match last_written(start, len)? {
            Some(end) => return Ok(end),
            None if start == range.start => return Ok(start),
            None => zeros_from = start,
        }
    }
    // Such a writer fills the file from its front, or from the end of a hole, so bisecting finds
    // where he has got to. Lines beyond a further run of zeros are found at the next look.
    let mut start =
        rustix::fs::seek(file, SeekFrom::Data(range.start)).unwrap_or(range.start).min(zeros_from);
    let mut end = last_written(start, SLICE)?.unwrap_or(range.start);
    while start + PAGE < zeros_from {
        let middle = start.midpoint(zeros_from);
        match last_written(middle, PAGE)? {
            Some(found) => (start, end) = (middle, end.max(found)),
            None => zeros_from = middle,
        }
    }
    Ok(last_written(start, 2 * PAGE)?.map_or(end, |found| end.max(found)))
}
