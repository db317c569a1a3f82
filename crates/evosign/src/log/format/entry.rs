//! The statements that a seal is made of.

use std::path::PathBuf;

use super::chunk::Chunk;
use super::event::{Event, OpenFile, SignedPolicy};
use super::place::{FileId, FileName, read_path, write_path};
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::log::Checkpoint;
use crate::log::alarm::{Alarm, Concern};
use crate::log::skip::Reason;
use crate::{Result, merkle};

#[derive(Clone)]
pub(in crate::log) enum Entry {
    /// Version 1's form of [`Open`](Self::Open). It also names a log that is first seen empty.
    File(FileName),
    Chunk(Chunk),
    /// The chain of another key, which this one follows after a break-in.
    Continues(Checkpoint),
    /// The sealer's policy, which applies to the chunks that follow it.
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

    pub(in crate::log) fn write(&self, out: &mut Vec<u8>) {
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

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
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
