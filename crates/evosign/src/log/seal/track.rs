//! How far one file is sealed, and how to know it again under another name or compressed.
//!
//! A file is known by its *edges*: the first and the last KiB of what is sealed.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::log::format::entry::{FileName, Position, read_path};
use crate::log::logs::Stamp;
use crate::log::source::Source;

pub(super) const EDGE: usize = 1024;

#[derive(Clone)]
pub(super) struct Track {
    pub(super) name: FileName,
    pub(super) end: Position,
    pub(super) head: Hash,
    pub(super) tail: Hash,
    /// Where it was last seen, and how.
    pub(super) location: PathBuf,
    pub(super) stamp: Stamp,
    /// It was sealed to its end as `stamp` describes it.
    pub(super) settled: bool,
    /// A search did not find it.
    pub(super) absent: bool,
    /// A rotation from before its log was first sealed. It is noted only to be left alone.
    pub(super) predates: bool,
    /// The last segment that has its name.
    pub(super) named_in: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Edges {
    head: Vec<u8>,
    tail: Vec<u8>,
}

pub(super) fn edge_hash(bytes: &[u8]) -> Hash {
    Tag::LOG_EDGE.hash(&[bytes])
}

impl Edges {
    /// The edges of the first `len` bytes of a source at its start. Leaves it at `len`.
    pub(super) fn read(source: &mut Source, len: u64) -> Option<Self> {
        let edge = len.min(EDGE as u64) as usize;
        let head = source.peek(edge).get(..edge)?.to_vec();
        source.seek(len - edge as u64);
        let tail = source.peek(edge).get(..edge)?.to_vec();
        source.seek(len).then_some(Self { head, tail })
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.head.extend(bytes.iter().take(EDGE - self.head.len()));
        self.tail.extend(&bytes[bytes.len().saturating_sub(EDGE)..]);
        self.tail.drain(..self.tail.len().saturating_sub(EDGE));
    }

    /// Whether a plain file has these edges now. After a truncation, what was read from it may be
    /// a mixture of two files.
    pub(super) fn still_hold(&self, source: &Source, len: u64) -> bool {
        let holds = |edge: &[u8], offset| {
            let mut now = vec![0; edge.len()];
            source.file().read_exact_at(&mut now, offset).is_ok() && now == edge
        };
        source.is_compressed()
            || (holds(&self.head, 0) && holds(&self.tail, len - self.tail.len() as u64))
    }

    pub(super) fn hashes(&self) -> (Hash, Hash) {
        (edge_hash(&self.head), edge_hash(&self.tail))
    }
}

impl Track {
    pub(super) fn new(name: FileName, location: PathBuf, stamp: Stamp) -> Self {
        let (head, tail) = Edges::default().hashes();
        let (settled, absent, predates) = (false, false, false);
        Self {
            name,
            end: Position::START,
            head,
            tail,
            location,
            stamp,
            settled,
            absent,
            predates,
            named_in: None,
        }
    }

    /// If a source at its start is this file, leaves it where the seals end.
    pub(super) fn resume(&self, source: &mut Source) -> Option<Edges> {
        Edges::read(source, self.end.offset)
            .filter(|edges| edges.hashes() == (self.head, self.tail))
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.name.write(out);
        self.end.write(out);
        out.put(&self.head);
        out.put(&self.tail);
        out.put_short(self.location.as_os_str().as_bytes());
        let Stamp { inode: [device, number], len, modified_nanos } = self.stamp;
        [device, number, len, modified_nanos as u64]
            .into_iter()
            .for_each(|field| out.put_varint(field));
        out.put(&[self.settled, self.absent, self.predates].map(u8::from));
        out.put_optional(self.named_in, |segment, out| out.put_varint(segment));
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            name: FileName::read(reader)?,
            end: Position::read(reader)?,
            head: reader.array()?,
            tail: reader.array()?,
            location: read_path(reader)?,
            stamp: Stamp {
                inode: [reader.varint()?, reader.varint()?],
                len: reader.varint()?,
                modified_nanos: reader.varint()? as i64,
            },
            settled: reader.flag()?,
            absent: reader.flag()?,
            predates: reader.flag()?,
            named_in: reader.optional(Reader::varint)?,
        })
    }
}
