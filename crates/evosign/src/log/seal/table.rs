//! The sealer's tracks, and how they are stored so that one new line does not rewrite them all.
//!
//! The key's slot holds the tracks that changed lately. When those outgrow it they are appended to
//! a file in the folder of seals, and the slot holds that file's length and hash. The file is
//! written before the slot, so the two always agree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use std::path::Path;

use evosign_sys::NewFile;

use super::disk::{MODE, write_at};
use super::track::Track;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::log::format::segment::{self, Segment};
use crate::log::journal::{self, JournalId};
use crate::log::listed::open_regular;
use crate::magic;
use crate::{Error, Result};

const VERSION: u8 = 1;
/// The most bytes of tracks that stay in the key's slot.
const IN_SLOT: usize = 4 << 10;

#[derive(Default)]
pub(super) struct Table {
    tracks: BTreeMap<u64, Track>,
    /// The serials whose tracks differ from those in the file.
    changed: BTreeSet<u64>,
    file: Option<Stored>,
    pub(super) next_serial: u64,
}

#[derive(Clone, Copy)]
struct Stored {
    /// The period in the file's name.
    number: u64,
    len: u64,
    hash: Hash,
}

impl Table {
    /// In the order of their serials.
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &Track> {
        self.tracks.values()
    }

    /// The tracks of plain and compressed files.
    pub(super) fn files(&self) -> impl DoubleEndedIterator<Item = &Track> {
        self.iter().filter(|track| journal::id_in(&track.name.path).is_none())
    }

    /// The tracks of journal files, with their ids.
    pub(super) fn journals(&self) -> impl Iterator<Item = (JournalId, &Track)> {
        self.iter().filter_map(|track| Some((journal::id_in(&track.name.path)?, track)))
    }

    pub(super) fn len(&self) -> usize {
        self.tracks.len()
    }

    pub(super) fn get(&self, serial: u64) -> Option<&Track> {
        self.tracks.get(&serial)
    }

    /// The track of `serial` for editing, marked as changed so that it is saved. Panics if there is
    /// none.
    pub(super) fn change(&mut self, serial: u64) -> &mut Track {
        self.changed.insert(serial);
        self.tracks.get_mut(&serial).expect("only listed tracks are changed")
    }

    pub(super) fn insert(&mut self, track: Track) {
        self.changed.insert(track.name.serial);
        self.tracks.insert(track.name.serial, track);
    }

    pub(super) fn remove(&mut self, serial: u64) {
        self.changed.insert(serial);
        self.tracks.remove(&serial);
    }

    /// Whether this track has changed since the `.tracks` file was written, so that the key's slot
    /// overrides the file.
    pub(super) fn is_in_slot(&self, serial: u64) -> bool {
        self.changed.contains(&serial)
    }

    /// Writes the table's part of the key's slot to `out`. If the changed tracks are too large for
    /// the slot, they go to the `.tracks` file first.
    pub(super) fn save(&mut self, folder: &Path, period: u64, out: &mut Vec<u8>) -> Result<()> {
        let mut changes = self.encode(self.changed.iter().copied());
        if changes.len() > IN_SLOT {
            self.store(folder, period, &changes)?;
            self.changed.clear();
            changes = Vec::new();
        }
        out.put_varint(self.next_serial);
        out.put_optional(self.file, |file, out| {
            out.put_varint(file.number);
            out.put_varint(file.len);
            out.put(&file.hash);
        });
        out.put_short(&changes);
        Ok(())
    }

    /// Reads the table's part of the key's slot. [`load`](Self::load) adds the rest.
    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let next_serial = reader.varint_in(0..=u64::MAX / 2)?;
        let stored = |reader: &mut Reader| {
            Ok(Stored { number: reader.varint()?, len: reader.varint()?, hash: reader.array()? })
        };
        let mut table = Self { next_serial, file: reader.optional(stored)?, ..Self::default() };
        for (serial, track) in decode(reader.short()?)? {
            table.changed.insert(serial);
            table.tracks.extend(track.map(|track| (serial, track)));
        }
        Ok(table)
    }

    /// Adds the tracks from the `.tracks` file. Returns `false` if the file is missing or lacks the
    /// hash in the key's slot: the caller must then rebuild them from the seals.
    pub(super) fn load(&mut self, folder: &Path) -> Result<bool> {
        let Some(stored) = self.file else { return Ok(true) };
        let (path, mut bytes) = (Segment::new(folder, stored.number).tracks(), Vec::new());
        match open_regular(&path).and_then(|file| file.take(stored.len).read_to_end(&mut bytes)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(Error::io("read", &path)(error));
            }
            _ => {}
        }
        let Some(frames) = frames(&bytes, stored.hash) else {
            self.file = None;
            return Ok(false);
        };
        for frame in frames {
            for (serial, track) in decode(frame)? {
                match track {
                    _ if self.is_in_slot(serial) => {}
                    Some(track) => {
                        self.tracks.insert(serial, track);
                    }
                    None => {
                        self.tracks.remove(&serial);
                    }
                }
            }
        }
        Ok(true)
    }

    /// If the seal of `period` began a new `.tracks` file, removes the older ones. Call this only
    /// after the key is saved.
    pub(super) fn tidy(&self, folder: &Path, period: u64) {
        if self.file.is_some_and(|file| file.number == period) {
            let all = segment::list_by(folder, "tracks").unwrap_or_default();
            for old in all.iter().filter(|old| old.first_period != period) {
                fs::remove_file(old.tracks()).ok();
            }
        }
    }

    fn store(&mut self, folder: &Path, period: u64, changes: &[u8]) -> Result<()> {
        let most = (256 << 10) + 1024 * self.tracks.len() as u64;
        let is_there = |file: &Stored| {
            Segment::new(folder, file.number)
                .tracks()
                .metadata()
                .is_ok_and(|about| about.len() >= file.len)
        };
        if let Some(file) = self.file.as_mut().filter(|file| file.len < most && is_there(file)) {
            let mut frame = Vec::new();
            frame.put_sized(changes);
            write_at(&Segment::new(folder, file.number).tracks(), file.len, &frame)?;
            (file.len, file.hash) = (file.len + frame.len() as u64, chained(file.hash, changes));
            return Ok(());
        }
        let (all, path) =
            (self.encode(self.tracks.keys().copied()), Segment::new(folder, period).tracks());
        let mut bytes = header();
        bytes.put_sized(&all);
        NewFile::replace(&path, MODE, &bytes).map_err(Error::io("write", &path))?;
        self.file =
            Some(Stored { number: period, len: bytes.len() as u64, hash: chained([0; 32], &all) });
        Ok(())
    }

    /// Encodes the tracks of `serials`. One without a sealed byte is stored as absent, since the
    /// next look finds its file again.
    fn encode(&self, serials: impl Iterator<Item = u64>) -> Vec<u8> {
        let mut out = Vec::new();
        for serial in serials {
            out.put_varint(serial);
            out.put_optional(self.get(serial).filter(|track| track.end.offset > 0), Track::write);
        }
        out
    }
}

fn decode(bytes: &[u8]) -> Result<Vec<(u64, Option<Track>)>> {
    let (mut reader, mut changes) = (Reader::new("sealer's state", bytes), Vec::new());
    while reader.remaining() > 0 {
        let (serial, track) = (reader.varint()?, reader.optional(|reader| Track::read(reader, 2))?);
        if track.as_ref().is_some_and(|track| track.name.serial != serial) {
            return Err(reader.malformed("a file is stored under another's number"));
        }
        changes.push((serial, track));
    }
    Ok(changes)
}

/// The frames of a file, if they have this hash.
fn frames(bytes: &[u8], hash: Hash) -> Option<Vec<&[u8]>> {
    let (mut reader, mut frames) =
        (Reader::new("tracks", bytes.strip_prefix(&header()[..])?), Vec::new());
    while reader.remaining() > 0 {
        frames.push(reader.sized().ok()?);
    }
    (frames.iter().copied().fold([0; 32], chained) == hash).then_some(frames)
}

fn header() -> Vec<u8> {
    [magic::TRACKS, &[VERSION]].concat()
}

fn chained(before: Hash, frame: &[u8]) -> Hash {
    Tag::LOG_TRACKS.hash(&[&before, frame])
}
