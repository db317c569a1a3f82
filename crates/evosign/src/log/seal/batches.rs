//! Turns what is new in a file into hashed chunks. One batch is hashed while the next is read.

use std::io;

use super::track::Edges;
use crate::hash::Hash;
use crate::log::format::chunk::{self, SEED_LEN, Seed};
use crate::log::source::{Source, Taken};
use crate::scheme::seed::fill_random;
use crate::{Result, cores, merkle};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_CHUNKS: usize = 64;

pub(super) struct Batches {
    source: Source,
    edges: Edges,
    ahead: Option<Unhashed>,
    /// The file was truncated or rewritten while it was being read.
    changed: bool,
}

pub(super) struct Batch {
    pub(super) chunks: Vec<Hashed>,
    /// The hashes of the file's edges, with this batch.
    pub(super) edges: (Hash, Hash),
}

/// A chunk that has no place in a file yet.
pub(super) struct Hashed {
    pub(super) len: usize,
    pub(super) pieces: usize,
    pub(super) open_len: usize,
    pub(super) root: Hash,
    pub(super) details: Vec<u8>,
}

struct Unhashed {
    taken: Taken,
    lens: Vec<usize>,
    edges: (Hash, Hash),
}

impl Batches {
    /// `source` stands where the seals end, and `edges` are those of what lies before.
    pub(super) fn new(source: Source, edges: Edges) -> Self {
        let mut batches = Self { source, edges, ahead: None, changed: false };
        batches.ahead = batches.read();
        batches
    }

    /// Whether more than one batch may be left.
    pub(super) fn is_long(&self) -> bool {
        self.source.remaining() != Some(0)
    }

    /// Says whether the file was read to its end.
    pub(super) fn finish(self) -> io::Result<bool> {
        self.source.error.map_or(Ok(!self.changed), Err)
    }

    fn read(&mut self) -> Option<Unhashed> {
        let start = self.source.offset();
        let bytes = self.source.peek(BATCH_BYTES);
        let (is_last, mut rest) = (bytes.len() < BATCH_BYTES, bytes);
        let chunks = std::iter::from_fn(|| rest.split_off(..chunk::cut(rest, is_last)?));
        let lens: Vec<_> = chunks.take(BATCH_CHUNKS).map(<[u8]>::len).collect();
        let len = Some(lens.iter().sum()).filter(|len| *len > 0)?;

        let (before, taken) = (self.edges.clone(), self.source.take(len));
        self.edges.extend(taken.bytes());
        self.changed = !before.still_hold(&self.source, start)
            || !self.edges.still_hold(&self.source, self.source.offset());
        (!self.changed).then(|| Unhashed { taken, lens, edges: self.edges.hashes() })
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let Unhashed { taken, lens, edges } = self.ahead.take()?;
        let hash = || hash_chunks(taken.bytes(), &lens);
        let chunks;
        (self.ahead, chunks) =
            if self.is_long() { cores::join(|| self.read(), hash) } else { (None, hash()) };
        self.source.give_back(taken);
        Some(chunks.map(|chunks| Batch { chunks, edges }))
    }
}

fn hash_chunks(mut bytes: &[u8], lens: &[usize]) -> Result<Vec<Hashed>> {
    let mut seeds = vec![[0; SEED_LEN]; lens.len()];
    fill_random(seeds.as_flattened_mut())?;
    let jobs: Vec<_> = lens.iter().filter_map(|len| bytes.split_off(..*len)).zip(seeds).collect();
    Ok(cores::map(&jobs, |(bytes, seed)| hash_chunk(bytes, seed)))
}

fn hash_chunk(bytes: &[u8], seed: &Seed) -> Hashed {
    let mut pieces = Vec::with_capacity(chunk::MAX_PIECES);
    pieces.extend(chunk::split(bytes));
    let leaves = chunk::leaves(seed, &pieces);
    let mut details = Vec::with_capacity(SEED_LEN + chunk::HINT_LEN * pieces.len());
    details.extend(seed);
    pieces.iter().zip(&leaves).for_each(|(piece, leaf)| details.extend(chunk::hint(piece, leaf)));
    let open_len = pieces.last().filter(|last| !last.ends_with(b"\n")).map_or(0, |last| last.len());
    Hashed { len: bytes.len(), pieces: pieces.len(), open_len, root: merkle::root(leaves), details }
}
