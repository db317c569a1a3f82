//! One seal: what it signs, and how it is stored.
//!
//! Consecutive periods share the end of their proofs, so a record holds only the front of its own.

use jiff::Timestamp;

use super::chunk::Chunk;
use super::entry::Entry;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::log::{Alarm, Checkpoint};
use crate::{Fingerprint, Result, Signature, merkle};

const FRAME_MARK: [u8; 2] = [0xe5, b'S'];
pub(in crate::log) const FRAME_LEN: usize = 8;
/// The most entries in one seal, and in one segment. An entry of one byte takes far more than that
/// in memory.
pub(super) const MAX_ENTRIES: usize = 1 << 20;
/// Every so often a proof is stored whole, so that damage to one record does not reach far.
const WHOLE_PROOF_EVERY: u64 = 64;

/// What a seal says besides its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::log) struct Header {
    /// The hash of the seal before, or zeros.
    pub(in crate::log) previous: Hash,
    pub(in crate::log) time: Timestamp,
    /// The next seal is promised by then.
    pub(in crate::log) due: Timestamp,
    /// The hash of the chunks' seeds and hints.
    pub(in crate::log) details: Hash,
}

#[derive(Clone)]
pub(in crate::log) struct Record {
    pub(in crate::log) header: Header,
    pub(in crate::log) entries: Vec<Entry>,
    pub(in crate::log) signature: Signature,
}

/// What stands at some place in a segment.
pub(super) enum Frame<'a> {
    Whole(&'a [u8]),
    /// It starts like a record, and the file ends first.
    Torn,
    Absent,
}

impl Header {
    /// What the key signs, for a tree of this many entries.
    pub(in crate::log) fn content(&self, entries: u64, root: &Hash) -> Vec<u8> {
        let mut content = Vec::with_capacity(128);
        self.write(&mut content);
        content.put_varint(entries);
        content.put(root);
        content
    }

    pub(in crate::log) fn content_of(&self, entries: &[Entry]) -> Vec<u8> {
        self.content(entries.len() as u64, &merkle::root(entries.iter().map(Entry::leaf).collect()))
    }

    pub(in crate::log) fn write(&self, out: &mut impl Writer) {
        out.put(&self.previous);
        out.put_millis(self.time);
        out.put_millis(self.due);
        out.put(&self.details);
    }

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
        let previous = reader.array()?;
        Ok(Self {
            previous,
            time: reader.millis()?,
            due: reader.millis()?,
            details: reader.array()?,
        })
    }
}

/// The hash by which the next seal and checkpoints refer to a seal.
pub(in crate::log) fn seal_hash(key: Fingerprint, period: u64, content: &[u8]) -> Hash {
    Tag::SEAL_HASH.hash(&[key.as_bytes(), &period.to_be_bytes(), content])
}

pub(in crate::log) fn details_hash(details: &[u8]) -> Hash {
    Tag::SEAL_DETAILS.hash(&[details])
}

impl Record {
    pub(in crate::log) fn checkpoint(&self, key: Fingerprint) -> Checkpoint {
        let (period, seal, time) = (self.period(), self.hash(key), self.header.time);
        Checkpoint { key, period, seal, time, received: None }
    }

    pub(in crate::log) fn period(&self) -> u64 {
        self.signature.period
    }

    pub(in crate::log) fn content(&self) -> Vec<u8> {
        self.header.content_of(&self.entries)
    }

    pub(in crate::log) fn hash(&self, key: Fingerprint) -> Hash {
        seal_hash(key, self.period(), &self.content())
    }

    pub(in crate::log) fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.entries.iter().filter_map(Entry::chunk)
    }

    pub(in crate::log) fn alarms(&self) -> impl Iterator<Item = Alarm> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Alarm(concern) => {
                Some(concern.clone().signed_in(self.period(), self.header.time))
            }
            _ => None,
        })
    }

    /// The size of its chunks' seeds and hints.
    pub(in crate::log) fn details_len(&self) -> usize {
        self.chunks().map(Chunk::details_len).sum()
    }

    /// The framed record, to follow `before` in its segment.
    pub(in crate::log) fn to_bytes(&self, before: Option<&Self>) -> Vec<u8> {
        let mut body = Vec::new();
        body.put_varint(self.period());
        self.header.write(&mut body);
        body.put_varint(self.entries.len() as u64);
        self.entries.iter().for_each(|entry| entry.write(&mut body));

        let before = before.filter(|_| !self.period().is_multiple_of(WHOLE_PROOF_EVERY));
        let (proof, base) =
            (&self.signature.proof, before.map_or(&[][..], |seal| &seal.signature.proof));
        let shared =
            proof.iter().rev().zip(base.iter().rev()).take_while(|(own, old)| own == old).count();
        body.put_short(&proof[..proof.len() - shared]);
        body.put_varint(shared as u64);
        body.put_short(&self.signature.leaf);
        [&frame_for(body.len() as u32)[..], &body].concat()
    }

    /// The period and the time of a record without its frame.
    pub(super) fn date_in(body: &[u8]) -> Result<(u64, Timestamp)> {
        let mut reader = Reader::new("seal", body);
        let (period, _previous) = (reader.varint_in(0..=u64::MAX - 1)?, reader.take(32)?);
        Ok((period, reader.millis()?))
    }

    /// Decodes a record without its frame. `before` supplies the shared end of the proof: if the
    /// true predecessor is lost, the signature may then fail to verify.
    pub(in crate::log) fn read(body: &[u8], before: Option<&Self>) -> Result<Self> {
        let mut reader = Reader::new("seal", body);
        let (period, header) = (reader.varint_in(0..=u64::MAX - 1)?, Header::read(&mut reader)?);
        let entries = (0..reader.varint_in(0..=MAX_ENTRIES as u64)?)
            .map(|_| Entry::read(&mut reader))
            .collect::<Result<_>>()?;
        let base = before.map_or(&[][..], |seal| &seal.signature.proof);
        let front = reader.short()?;
        let shared = &base[base.len() - reader.varint_in(0..=base.len() as u64)? as usize..];
        let proof = [front, shared].concat().into();
        let signature = Signature { period, proof, leaf: reader.short()?.to_vec() };
        reader.finish()?;
        Ok(Self { header, entries, signature })
    }
}

impl<'a> Frame<'a> {
    pub(super) fn at(bytes: &'a [u8]) -> Self {
        let Some((frame, rest)) = bytes.split_first_chunk::<FRAME_LEN>() else {
            let mark = &FRAME_MARK[..bytes.len().min(2)];
            return if bytes.starts_with(mark) { Self::Torn } else { Self::Absent };
        };
        let len = u32::from_be_bytes([frame[2], frame[3], frame[4], frame[5]]);
        match rest.get(..len as usize) {
            _ if *frame != frame_for(len) => Self::Absent,
            Some(body) => Self::Whole(body),
            None => Self::Torn,
        }
    }
}

/// The frame in front of a record of `len` bytes. It has check bytes, so that a damaged length does
/// not pass for a torn write.
fn frame_for(len: u32) -> [u8; FRAME_LEN] {
    let [a, b, c, d] = len.to_be_bytes();
    [FRAME_MARK[0], FRAME_MARK[1], a, b, c, d, !(a ^ c), !(b ^ d)]
}
