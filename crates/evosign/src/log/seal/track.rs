//! A *track* is the sealer's record of one file: how far it is sealed, and how to recognise it
//! under another name or compressed.
//!
//! A file is known quickly by its *edges*, the first and the last KiB of what is sealed, and
//! thoroughly by a checksum of all of it. Neither proves anything: only the seals do.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::log::format::event::OpenFile;
use crate::log::format::place::{FileName, Position, read_path, write_path};
use crate::log::policy::Deadline;
use crate::log::source::Reading;
use crate::log::stamp::Stamp;

pub(super) const EDGE: usize = 1024;

#[derive(Clone)]
pub(super) struct Track {
    pub(super) name: FileName,
    /// How it was read when it was first sealed.
    pub(super) reading: Reading,
    pub(super) end: Position,
    pub(super) mark: Mark,
    pub(super) deadline: Deadline,
    /// Where the file was last seen. `stamp` is its state then, and `view` how it has to be read
    /// there.
    pub(super) location: PathBuf,
    pub(super) stamp: Stamp,
    pub(super) view: Reading,
    /// The file was sealed to its end, and needs no work while it still matches `stamp`.
    pub(super) settled: bool,
    /// A seal says that it is gone. It is remembered in case it turns up again.
    pub(super) gone: bool,
    /// A rotation from before its log was first sealed. It is noted only to be left alone.
    pub(super) predates: bool,
    /// For a journal file: the cursor of the last sealed entry, whose hash is the tail of `mark`.
    pub(super) cursor: Option<String>,
    /// Sealing found that the file does not begin with what is sealed. This is not stored.
    pub(super) is_suspect: bool,
}

/// Hashes by which a file's sealed bytes are recognised: of their first KiB, their last KiB, and
/// all of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark {
    pub(super) head: Hash,
    pub(super) tail: Hash,
    /// The CRC-32 of all the bytes. `None` if that is unknown, as for a file that format version 1
    /// began to seal.
    pub(super) checksum: Option<u32>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Edges {
    pub(super) head: Vec<u8>,
    tail: Vec<u8>,
}

pub(super) fn edge_hash(bytes: &[u8]) -> Hash {
    Tag::LOG_EDGE.hash(&[bytes])
}

impl Edges {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let edge = bytes.len().min(EDGE);
        Self { head: bytes[..edge].to_vec(), tail: bytes[bytes.len() - edge..].to_vec() }
    }

    /// The edges of the first `len` bytes of a plain file, or `None` if it is shorter.
    pub(super) fn read(file: &File, len: u64) -> io::Result<Option<Self>> {
        let edge = len.min(EDGE as u64);
        let read = |offset| {
            let mut bytes = vec![0; edge as usize];
            file.read_exact_at(&mut bytes, offset).map(|()| bytes)
        };
        match read(0).and_then(|head| Ok(Self { head, tail: read(len - edge)? })) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            edges => edges.map(Some),
        }
    }

    /// Updates these edges after appending bytes whose own edges are `next`.
    pub(super) fn extend(&mut self, next: &Self) {
        self.head.extend(next.head.iter().take(EDGE - self.head.len()));
        self.tail.extend(&next.tail);
        self.tail.drain(..self.tail.len().saturating_sub(EDGE));
    }

    pub(super) fn mark(&self, checksum: Option<u32>) -> Mark {
        Mark { head: edge_hash(&self.head), tail: edge_hash(&self.tail), checksum }
    }
}

impl Mark {
    /// Whether both may be of the same bytes.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        (self.head, self.tail) == (other.head, other.tail)
            && self.checksum.zip(other.checksum).is_none_or(|(own, other)| own == other)
    }
}

impl Track {
    pub(super) fn new(name: FileName, location: PathBuf, stamp: Stamp, reading: Reading) -> Self {
        Self {
            name,
            reading,
            end: Position::START,
            mark: Edges::default().mark(Some(0)),
            deadline: Deadline::PAST,
            location,
            stamp,
            view: reading,
            settled: false,
            gone: false,
            predates: false,
            cursor: None,
            is_suspect: false,
        }
    }

    /// Whether any seal speaks of it. A file is first named together with its first chunk.
    pub(super) fn is_sealed(&self) -> bool {
        self.end.offset > 0 && !self.predates
    }

    pub(super) fn statement(&self) -> OpenFile {
        OpenFile {
            name: self.name.clone(),
            location: self.location.clone(),
            reading: self.reading,
            end: self.end,
        }
    }

    /// Encodes the track: first the fields that format version 1 had, then those added in version
    /// 2.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.name.write(out);
        self.end.write(out);
        out.put(&self.mark.head);
        out.put(&self.mark.tail);
        write_path(&self.location, out);
        let Stamp { inode: [device, number], born_nanos, len, modified_nanos, changed_nanos } =
            self.stamp;
        for field in [device, number, len, modified_nanos as u64] {
            out.put_varint(field);
        }
        out.put(&[self.settled, self.gone, self.predates].map(u8::from));

        out.put_varint(born_nanos);
        out.put_varint(changed_nanos);
        out.put_optional(self.mark.checksum, |checksum, out| out.put_u32(checksum));
        out.put(&[self.reading, self.view].map(|reading| u8::from(reading == Reading::Unpacked)));
        let time = Some(self.deadline.time).filter(|_| self.deadline != Deadline::NONE);
        out.put_optional(time, |time, out| out.put_millis(time));
        out.put_u8(self.deadline.is_ephemeral.into());
        out.put_optional(self.cursor.as_ref(), |cursor, out| out.put_sized(cursor.as_bytes()));
    }

    pub(super) fn read(reader: &mut Reader, version: u8) -> Result<Self> {
        let (name, end) = (FileName::read(reader)?, Position::read(reader)?);
        let mark = Mark { head: reader.array()?, tail: reader.array()?, checksum: None };
        let location = read_path(reader)?;
        let mut track = Self {
            reading: Reading::of_version_1(&name.path),
            // Version 1 did not store the view, so guess it from the name. When the file next
            // changes, a look corrects a wrong guess.
            view: if location
                .extension()
                .is_some_and(|own| own == "gz" || own == "zst" || own == "xz")
            {
                Reading::Unpacked
            } else {
                Reading::Raw
            },
            name,
            end,
            mark,
            deadline: Deadline::NONE,
            location,
            stamp: Stamp {
                inode: [reader.varint()?, reader.varint()?],
                born_nanos: 0,
                changed_nanos: 0,
                len: reader.varint()?,
                modified_nanos: reader.varint()? as i64,
            },
            settled: reader.flag()?,
            gone: reader.flag()?,
            predates: reader.flag()?,
            cursor: None,
            is_suspect: false,
        };
        if version == 1 {
            // Skip a field that is no longer used: the last segment that named the file.
            reader.optional(Reader::varint)?;
            return Ok(track);
        }
        (track.stamp.born_nanos, track.stamp.changed_nanos) = (reader.varint()?, reader.varint()?);
        track.mark.checksum = reader.optional(Reader::u32)?;
        for reading in [&mut track.reading, &mut track.view] {
            *reading = if reader.flag()? { Reading::Unpacked } else { Reading::Raw };
        }
        track.deadline.time = reader.optional(Reader::millis)?.unwrap_or(Deadline::NONE.time);
        track.deadline.is_ephemeral = reader.flag()?;
        track.cursor = reader.optional(|reader| reader.text().map(str::to_owned))?;
        Ok(track)
    }
}
