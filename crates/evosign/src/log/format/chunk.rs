//! From a chunk's bytes to its salted leaves, its root and its hints.
//!
//! The salts are AES-128-CTR of a random seed, so one salt tells nothing of another. A hint is a
//! piece's length and the start of its leaf: enough to find damage, and never enough to prove.

use aws_lc_rs::cipher::{AES_128, EncryptingKey, EncryptionContext, UnboundCipherKey};

use std::ops::RangeInclusive;

use super::place::{FileId, Position};
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::merkle;

pub(in crate::log) const MAX_PIECES: usize = 1024;
/// A longer line is spread over several chunks, so no line has to fit in memory.
pub(in crate::log) const MAX_BYTES: usize = 1 << 20;
pub(in crate::log) const SEED_LEN: usize = 16;
pub(in crate::log) const HINT_LEN: usize = 5;

pub(in crate::log) type Seed = [u8; SEED_LEN];
pub(in crate::log) type Salt = [u8; 16];
pub(in crate::log) type Hint = [u8; HINT_LEN];

/// What is known of one sealed piece without its text.
#[derive(Clone, Copy)]
pub(in crate::log) struct Piece {
    pub(in crate::log) line: u64,
    salt: Salt,
    hint: Hint,
    /// Its length if it has no newline, or else 0.
    open_len: u32,
}

/// Cuts after each newline.
pub(in crate::log) fn split(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]);
    ends.map(move |end| &bytes[std::mem::replace(&mut start, end)..end])
        .filter(|piece| !piece.is_empty())
}

/// The length of the last piece if it has no newline, or else 0.
pub(in crate::log) fn open_len(pieces: &[&[u8]]) -> usize {
    pieces.last().filter(|last| !last.ends_with(b"\n")).map_or(0, |last| last.len())
}

pub(in crate::log) fn salts(seed: &Seed, count: usize) -> Vec<Salt> {
    let mut salts = vec![[0; 16]; count];
    let from_zero = EncryptionContext::Iv128([0; 16].into());
    let key = UnboundCipherKey::new(&AES_128, seed).and_then(EncryptingKey::ctr);
    let stream = key.and_then(|key| key.less_safe_encrypt(salts.as_flattened_mut(), from_zero));
    stream.expect("AES-128-CTR takes any 16 bytes as its key");
    salts
}

pub(in crate::log) fn leaves(seed: &Seed, pieces: &[&[u8]]) -> Vec<Hash> {
    merkle::salted_leaves(&salts(seed, pieces.len()), pieces)
}

pub(in crate::log) fn hint(piece: &[u8], leaf: &Hash) -> Hint {
    [piece.len() as u8, leaf[0], leaf[1], leaf[2], leaf[3]]
}

/// A run of a file's bytes, cut after each newline into *pieces*. A piece is a line, except that
/// a line may begin in an earlier chunk or end in a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::log) struct Chunk {
    pub(in crate::log) file: FileId,
    pub(in crate::log) start: Position,
    pub(in crate::log) len: usize,
    pub(in crate::log) pieces: usize,
    /// The length of the last piece if it has no newline, or else 0.
    pub(in crate::log) open_len: usize,
    /// These lines were there before the chain began, after a break-in.
    pub(in crate::log) late: bool,
    /// The whole seconds since the file was last written. Its retention began then.
    pub(in crate::log) idle: u32,
    pub(in crate::log) root: Hash,
}

impl Chunk {
    pub(in crate::log) fn end(&self) -> Position {
        let mid_line = self.open_len > 0;
        let line = self.start.line + self.pieces as u64 - u64::from(mid_line);
        Position { offset: self.start.offset + self.len as u64, line, mid_line }
    }

    /// The lines that have a piece here.
    pub(in crate::log) fn lines(&self) -> RangeInclusive<u64> {
        self.start.line..=self.start.line + self.pieces as u64 - 1
    }

    /// The size of its seed and hints.
    pub(in crate::log) fn details_len(&self) -> usize {
        SEED_LEN + HINT_LEN * self.pieces
    }

    pub(in crate::log) fn write(&self, out: &mut impl Writer) {
        out.put(&self.file);
        self.start.write(out);
        [self.len, self.pieces, self.open_len]
            .into_iter()
            .for_each(|size| out.put_varint(size as u64));
        out.put_u8(self.late.into());
        out.put_varint(self.idle.into());
        out.put(&self.root);
    }

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
        let (file, start) = (reader.array()?, Position::read(reader)?);
        let len = reader.varint_in(1..=MAX_BYTES as u64)?;
        let pieces = reader.varint_in(1..=len.min(MAX_PIECES as u64))? as usize;
        let open_len = reader.varint_in(0..=len)? as usize;
        let (late, idle) = (reader.flag()?, reader.varint_in(0..=u32::MAX.into())? as u32);
        let root = reader.array()?;
        Ok(Self { file, start, len: len as usize, pieces, open_len, late, idle, root })
    }
}

impl Chunk {
    /// Whether `bytes` start with exactly what was sealed.
    pub(in crate::log) fn matches(&self, seed: &Seed, bytes: &[u8]) -> bool {
        let Some(bytes) = bytes.get(..self.len) else { return false };
        let mut pieces = Vec::with_capacity(self.pieces + 1);
        pieces.extend(split(bytes).take(self.pieces + 1));
        pieces.len() == self.pieces
            && open_len(&pieces) == self.open_len
            && merkle::root(leaves(seed, &pieces)) == self.root
    }

    /// What the hints say of each of the chunk's pieces. `details` are its seed and hints.
    pub(in crate::log) fn pieces(&self, details: &[u8]) -> impl Iterator<Item = Piece> {
        let hints = details[SEED_LEN..].as_chunks().0;
        let (last, open_len) = (*self.lines().end(), self.open_len as u32);
        let pieces = salts(seed_of(details), self.pieces).into_iter().zip(hints).zip(self.lines());
        pieces.map(move |((salt, hint), line)| Piece {
            line,
            salt,
            hint: *hint,
            open_len: if line == last { open_len } else { 0 },
        })
    }
}

pub(in crate::log) fn seed_of(details: &[u8]) -> &Seed {
    details.first_chunk().expect("details start with a seed")
}

impl Piece {
    /// If `line` matches this piece's hint, returns the piece's length and leaf. A piece that was
    /// sealed without a newline need only match the start of `line`.
    pub(in crate::log) fn find(&self, line: &[u8]) -> Option<(usize, Hash)> {
        let piece = if self.open_len == 0 { line } else { line.get(..self.open_len as usize)? };
        let is_open = !piece.ends_with(b"\n");
        if piece.is_empty() || is_open != (self.open_len > 0) || piece.len() as u8 != self.hint[0] {
            return None;
        }
        let leaf = merkle::leaf(&self.salt, piece);
        (hint(piece, &leaf) == self.hint).then_some((piece.len(), leaf))
    }

    /// Where this piece starts in `line`, if it is the end of it.
    pub(in crate::log) fn start_as_end_of(&self, line: &[u8]) -> Option<usize> {
        let lens = (usize::from(self.hint[0])..=line.len()).step_by(256);
        lens.map(|len| line.len() - len).find(|start| self.find(&line[*start..]).is_some())
    }
}

/// The first line of `bytes` with its newline, or as much of it as a piece can hold.
pub(in crate::log) fn first_line(bytes: &[u8]) -> &[u8] {
    let room = &bytes[..bytes.len().min(MAX_BYTES)];
    memchr::memchr(b'\n', room).map_or(room, |at| &room[..=at])
}
