//! Makes the sealer's tracks anew from the seals, when the file that held them is damaged.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign_sys::folder_of;

use super::survey::Cursor;
use super::table::Table;
use super::track::{Edges, Mark, Track};
use crate::Result;
use crate::log::format::chunk::Chunk;
use crate::log::format::chunk::{self, Seed};
use crate::log::format::entry::Entry;
use crate::log::format::hints::Hints;
use crate::log::format::place::FileId;
use crate::log::format::record::Record;
use crate::log::format::segment;
use crate::log::listed::Listed;
use crate::log::names::log_name;
use crate::log::policy::{Deadline, Policy};
use crate::log::source::{Reading, Source};
use crate::log::stamp::Stamp;

/// The mark for a track whose file was not found. No file matches it, so the next look signs that
/// the file is gone.
const UNKNOWN: Mark = Mark { head: [0; 32], tail: [0; 32], checksum: None };
/// How many files under other names are tried for all the tracks that are not in their place.
const MAX_TRIES: usize = 50_000;

/// The files that the seals speak of, each with its last chunk unless that is pruned.
#[derive(Default)]
struct Replay {
    files: HashMap<FileId, (Track, Option<(Chunk, Seed)>)>,
    policy: Policy,
}

/// Replays the seals in `folder`, and adds a track for each file that is not gone and not already
/// in the key's slot.
pub(super) fn from_seals(table: &mut Table, folder: &Path) -> Result<()> {
    let mut replay = Replay::default();
    for segment in segment::list(folder)? {
        let records = segment.read()?.records;
        let hints = Hints::read(&segment, &records)?;
        records.iter().for_each(|record| replay.add(record, &hints));
    }
    let mut tries = 0..MAX_TRIES;
    for (mut track, last) in replay.files.into_values() {
        if track.gone
            || table.is_in_slot(track.name.serial)
            || track.name.serial >= table.next_serial
        {
            continue;
        }
        // The file may have been moved, so try nearby files too. The next look then finds it by its
        // mark.
        let elsewhere =
            last.iter().flat_map(|_| nearby(&track.location)).zip(&mut tries).map(|(path, _)| path);
        let mut places = [track.location.clone()].into_iter().chain(elsewhere);
        track.mark = places
            .find_map(|path| mark_in(&path, track.end.offset, last.as_ref()))
            .unwrap_or(UNKNOWN);
        table.insert(track);
    }
    Ok(())
}

impl Replay {
    fn add(&mut self, record: &Record, hints: &Hints) {
        let mut details = hints
            .details(record.period())
            .filter(|(_, is_sound)| *is_sound)
            .map(|(details, _)| details);
        for entry in &record.entries {
            match entry {
                Entry::Policy(policy) => self.policy = policy.compile().unwrap_or_default(),
                Entry::Open(file) => {
                    let mut track = Track::new(
                        file.name.clone(),
                        file.location.clone(),
                        Stamp::default(),
                        file.reading,
                    );
                    // The file's earlier chunks are of version 1 or in seals that are gone, so
                    // their retention is unknown and it gets no deadline.
                    if file.end.offset > 0 {
                        (track.end, track.deadline) = (file.end, Deadline::NONE);
                    }
                    self.files.entry(file.name.id()).or_insert((track, None));
                }
                Entry::Chunk(chunk) => {
                    let own = details
                        .as_mut()
                        .and_then(|details| details.split_off(..chunk.details_len()));
                    let Some((track, last)) = self.files.get_mut(&chunk.file) else { continue };
                    let time = record.header.time;
                    let written = time
                        .checked_sub(Duration::from_secs(u64::from(chunk.idle) + 1))
                        .unwrap_or(time);
                    track.deadline =
                        track.deadline.extended(written, self.policy.retention(&track.name.path));
                    (track.end, *last) =
                        (chunk.end(), own.map(|own| (*chunk, *chunk::seed_of(own))));
                }
                Entry::Event(id, event) => {
                    let Some((track, _)) = self.files.get_mut(id) else { continue };
                    track.gone = event.destination().is_none();
                    if let Some(path) = event.destination() {
                        track.location = path.clone();
                    }
                }
                _ => {}
            }
        }
    }
}

/// The files beside `path` and one folder down, its rotations first.
fn nearby(path: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let mut all: Vec<_> =
        entries(folder_of(path)).flat_map(|beside| entries(&beside).chain([beside])).collect();
    all.sort_by_cached_key(|other| log_name(other) != log_name(path));
    all
}

/// The mark of the first `len` bytes of the file at `path`, if it has the chunk `last`.
fn mark_in(path: &Path, len: u64, last: Option<&(Chunk, Seed)>) -> Option<Mark> {
    [Reading::Unpacked, Reading::Raw].into_iter().find_map(|view| {
        let mut source = Source::open(path, view).ok()?;
        if last.is_some_and(|(chunk, seed)| {
            !(source.seek(chunk.start.offset) && chunk.matches(seed, source.peek(chunk.len)))
        }) {
            return None;
        } else if !source.is_compressed() {
            return Some(Edges::read(source.file(), len).ok()??.mark(None));
        }
        let mut cursor = Cursor::open(&Listed::at(path).ok()?, view).ok()?;
        cursor.advance(len, None);
        (cursor.source.offset() == len).then(|| cursor.mark())
    })
}
