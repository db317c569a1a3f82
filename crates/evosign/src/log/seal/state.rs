//! What a sealer keeps in its key's slot, so that it changes atomically with the key's period.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::table::Table;
use super::track::Track;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::log::Checkpoint;
use crate::log::format::place::{read_path, write_path};

const VERSION: u8 = 2;

#[derive(Default)]
pub(super) struct State {
    pub(super) last: Saved,
    pub(super) folder: PathBuf,
    pub(super) continues: Option<Checkpoint>,
    /// The lines that were there when the chain began are not all sealed yet.
    pub(super) late: bool,
    pub(super) table: Table,
    /// The logs that version 1 was given by name. Since then, the signed policy says that.
    pub(super) named_in_version_1: BTreeSet<PathBuf>,
}

/// The last seal, encoded as it goes into the folder. The key's slot keeps it in case a crash comes
/// before it is appended there.
#[derive(Default)]
pub(super) struct Saved {
    pub(super) hash: Hash,
    pub(super) previous: Hash,
    pub(super) segment: u64,
    pub(super) record: Vec<u8>,
    pub(super) details: Vec<u8>,
}

/// Encodes the state to store in the key's slot with the seal of `period`. This may also write the
/// `.tracks` file.
pub(super) fn save(
    last: &Saved,
    (folder, period): (&Path, u64),
    continues: Option<Checkpoint>,
    late: bool,
    table: &mut Table,
) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(last.record.len() + last.details.len() + (8 << 10));
    out.put_u8(VERSION);
    out.put(&last.hash);
    out.put(&last.previous);
    out.put_varint(last.segment);
    out.put_short(&last.record);
    write_path(folder, &mut out);
    out.put_optional(continues.as_ref(), Checkpoint::write);
    out.put_u8(late.into());
    table.save(folder, period, &mut out)?;
    out.put_short(&last.details);
    Ok(out)
}

impl State {
    /// Decodes a state of format version 1 or 2.
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let reader = &mut Reader::new("sealer's state", bytes);
        let version = if bytes.first() == Some(&1) { 1 } else { VERSION };
        reader.version(version)?;
        let (hash, previous, segment) = (reader.array()?, reader.array()?, reader.varint()?);
        let record = reader.short()?.to_vec();
        let mut state = Self {
            folder: read_path(reader)?,
            continues: reader.optional(Checkpoint::read)?,
            late: reader.flag()?,
            ..Self::default()
        };
        if version == 1 {
            state.read_tracks_of_version_1(reader)?;
        } else {
            state.table = Table::read(reader)?;
        }
        state.last = Saved { hash, previous, segment, record, details: reader.short()?.to_vec() };
        Ok(state)
    }

    fn read_tracks_of_version_1(&mut self, reader: &mut Reader) -> Result<()> {
        self.table.next_serial = reader.varint_in(0..=u64::MAX / 2)?;
        for _ in 0..reader.varint()? {
            self.named_in_version_1.insert(read_path(reader)?);
        }
        for _ in 0..reader.varint()? {
            let track = Track::read(reader, 1)?;
            if track.end.offset > 0 {
                self.table.insert(track);
            }
        }
        Ok(())
    }
}
