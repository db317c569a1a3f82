//! What a sealer keeps in its key's slot, so that it changes atomically with the key's period.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::track::Track;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::log::Checkpoint;
use crate::log::format::entry::read_path;

const VERSION: u8 = 1;

#[derive(Default)]
pub(super) struct State {
    /// The last seal, as it goes into the folder. A crash may have kept it from there.
    pub(super) last: Saved,
    pub(super) folder: PathBuf,
    pub(super) continues: Option<Checkpoint>,
    /// The lines that were there when the chain began are not all sealed yet.
    pub(super) late: bool,
    pub(super) next_serial: u64,
    /// The named logs, whose older rotations have been noted, and those that were named when empty.
    pub(super) known_logs: BTreeSet<PathBuf>,
    pub(super) tracks: Vec<Track>,
}

#[derive(Default)]
pub(super) struct Saved {
    pub(super) hash: Hash,
    pub(super) previous: Hash,
    pub(super) segment: u64,
    pub(super) record: Vec<u8>,
    pub(super) details: Vec<u8>,
}

impl State {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut out = vec![VERSION];
        out.put(&self.last.hash);
        out.put(&self.last.previous);
        out.put_varint(self.last.segment);
        out.put_short(&self.last.record);
        out.put_short(self.folder.as_os_str().as_bytes());
        out.put_optional(self.continues.as_ref(), Checkpoint::write);
        out.put_u8(self.late.into());
        out.put_varint(self.next_serial);
        out.put_varint(self.known_logs.len() as u64);
        self.known_logs.iter().for_each(|path| out.put_short(path.as_os_str().as_bytes()));
        out.put_varint(self.tracks.len() as u64);
        self.tracks.iter().for_each(|track| track.write(&mut out));
        out.put_short(&self.last.details);
        out
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let reader = &mut Reader::new("sealer's state", bytes);
        reader.version(VERSION)?;
        let (hash, previous, segment) = (reader.array()?, reader.array()?, reader.varint()?);
        let record = reader.short()?.to_vec();
        Ok(Self {
            folder: read_path(reader)?,
            continues: reader.optional(Checkpoint::read)?,
            late: reader.flag()?,
            next_serial: reader.varint()?,
            known_logs: (0..reader.varint()?).map(|_| read_path(reader)).collect::<Result<_>>()?,
            tracks: (0..reader.varint()?).map(|_| Track::read(reader)).collect::<Result<_>>()?,
            last: Saved { hash, previous, segment, record, details: reader.short()?.to_vec() },
        })
    }
}
