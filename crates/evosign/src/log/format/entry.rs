//! The statements that a seal is made of.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::chunk::{HINT_LEN, MAX_BYTES, MAX_PIECES, SEED_LEN};
use super::event::{Event, OpenFile, SignedPolicy};
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::log::Checkpoint;
use crate::log::alarm::{Alarm, Concern};
use crate::log::skip::Reason;
use crate::{Result, merkle};

/// Keeps sums of offsets and of line numbers far from overflow.
const MAX_POSITION: u64 = 1 << 62;

pub(in crate::log) type FileId = [u8; 16];

#[derive(Clone)]
pub(in crate::log) enum Entry {
    /// Version 1's form of [`Open`](Self::Open). It also names a log that is first seen empty.
    File(FileName),
    Chunk(Chunk),
    /// The chain of another key, which this one follows after a break-in.
    Continues(Checkpoint),
    /// Counts for the chunks that follow it.
    Policy(Box<SignedPolicy>),
    /// Stands before a file's chunks and events in each segment, so that every segment reads alone.
    Open(OpenFile),
    Event(FileId, Event),
    /// A file is left out from now on or, without a reason, no longer.
    Skipped(PathBuf, Option<Reason>),
    Started,
    Stopped,
    Alarm(Concern),
    /// How many alarms the earlier segments have, and the last of them.
    EarlierAlarms(u64, Alarm),
    /// The seal before this one was cut short in the folder, and was put back from the key file.
    Restored,
}

/// One file's life, from its first line through every rename.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::log) struct FileName {
    /// Tells apart the files that one path holds over time.
    pub(in crate::log) serial: u64,
    pub(in crate::log) path: PathBuf,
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

/// A place between two bytes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::log) struct Position {
    pub(in crate::log) offset: u64,
    /// The line of the next byte, from 1.
    pub(in crate::log) line: u64,
    pub(in crate::log) mid_line: bool,
}

impl Entry {
    pub(in crate::log) fn chunk(&self) -> Option<&Chunk> {
        if let Self::Chunk(chunk) = self { Some(chunk) } else { None }
    }

    /// The entry's leaf in its seal's tree.
    pub(in crate::log) fn leaf(&self) -> Hash {
        let mut bytes = Vec::with_capacity(80);
        self.write(&mut bytes);
        merkle::leaf(&[], &bytes)
    }

    /// The bytes that it takes in a seal.
    pub(in crate::log) fn len(&self) -> usize {
        let mut bytes = Vec::with_capacity(80);
        self.write(&mut bytes);
        bytes.len()
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put_u8(match self {
            Self::File(_) => 1,
            Self::Chunk(_) => 2,
            Self::Continues(_) => 3,
            Self::Policy(_) => 4,
            Self::Open(_) => 5,
            Self::Event(..) => 6,
            Self::Skipped(..) => 7,
            Self::Started => 8,
            Self::Stopped => 9,
            Self::Alarm(_) => 10,
            Self::EarlierAlarms(..) => 11,
            Self::Restored => 12,
        });
        match self {
            Self::File(name) => name.write(out),
            Self::Chunk(chunk) => chunk.write(out),
            Self::Continues(checkpoint) => checkpoint.write(out),
            Self::Policy(policy) => policy.write(out),
            Self::Open(file) => file.write(out),
            Self::Event(file, event) => {
                out.put(file);
                event.write(out);
            }
            Self::Skipped(path, reason) => {
                write_path(path, out);
                out.put_u8(reason.map_or(0, |reason| reason as u8));
            }
            Self::Alarm(concern) => concern.write(out),
            Self::EarlierAlarms(count, last) => {
                out.put_varint(*count);
                last.write(out);
            }
            Self::Started | Self::Stopped | Self::Restored => {}
        }
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        match reader.u8()? {
            1 => FileName::read(reader).map(Self::File),
            2 => Chunk::read(reader).map(Self::Chunk),
            3 => Checkpoint::read(reader).map(Self::Continues),
            4 => Ok(Self::Policy(Box::new(SignedPolicy::read(reader)?))),
            5 => OpenFile::read(reader).map(Self::Open),
            6 => Ok(Self::Event(reader.array()?, Event::read(reader)?)),
            7 => {
                let (path, number) = (read_path(reader)?, reader.u8()?);
                match Reason::from_number(number) {
                    None if number > 0 => {
                        Err(reader.malformed("a file is skipped for an unknown reason"))
                    }
                    reason => Ok(Self::Skipped(path, reason)),
                }
            }
            8 => Ok(Self::Started),
            9 => Ok(Self::Stopped),
            10 => Concern::read(reader).map(Self::Alarm),
            11 => Ok(Self::EarlierAlarms(reader.varint()?, Alarm::read(reader)?)),
            12 => Ok(Self::Restored),
            _ => Err(reader.malformed("an entry is of an unknown kind")),
        }
    }
}

impl FileName {
    pub(in crate::log) fn id(&self) -> FileId {
        let hash =
            Tag::LOG_FILE.hash(&[&self.serial.to_be_bytes(), self.path.as_os_str().as_bytes()]);
        *hash.first_chunk().expect("16 of 32 bytes")
    }

    pub(in crate::log) fn write(&self, out: &mut impl Writer) {
        out.put_varint(self.serial);
        write_path(&self.path, out);
    }

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self { serial: reader.varint()?, path: read_path(reader)? })
    }
}

pub(in crate::log) fn read_path(reader: &mut Reader) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(reader.short()?).into())
}

pub(in crate::log) fn write_path(path: &Path, out: &mut impl Writer) {
    out.put_short(path.as_os_str().as_bytes());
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

impl Position {
    pub(in crate::log) const START: Self = Self { offset: 0, line: 1, mid_line: false };

    /// The last line that has a byte before this place.
    pub(in crate::log) fn last_line(self) -> u64 {
        self.line - u64::from(!self.mid_line)
    }

    pub(in crate::log) fn write(self, out: &mut impl Writer) {
        out.put_varint(self.offset);
        out.put_varint(self.line);
        out.put_u8(self.mid_line.into());
    }

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
        let (offset, line) =
            (reader.varint_in(0..=MAX_POSITION)?, reader.varint_in(1..=MAX_POSITION)?);
        Ok(Self { offset, line, mid_line: reader.flag()? })
    }
}
