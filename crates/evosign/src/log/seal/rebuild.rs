//! Makes the sealer's tracks anew from the seals, when the file that held them is damaged.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use evosign_sys::folder_of;

use super::survey::Cursor;
use super::table::Table;
use super::track::{Mark, Track};
use crate::Result;
use crate::log::format::chunk::{self, Seed};
use crate::log::format::entry::{Chunk, Entry, FileId};
use crate::log::format::event::OpenFile;
use crate::log::format::hints::Hints;
use crate::log::format::segment;
use crate::log::logs::Listed;
use crate::log::names::log_name;
use crate::log::policy::Deadline;
use crate::log::source::{Reading, Source};
use crate::log::stamp::Stamp;

/// An open file, and its last chunk that is not pruned.
type Known = (OpenFile, Option<(Chunk, Seed)>);

/// Adds the open files on which the key's slot is silent.
pub(super) fn from_seals(table: &mut Table, folder: &Path) -> Result<()> {
    let mut known: Vec<_> = replay(folder)?.into_values().collect();
    known.retain(|(file, _)| {
        !table.is_in_slot(file.name.serial) && file.name.serial < table.next_serial
    });
    for (file, last) in known {
        let mut track = Track::new(file.name, file.location, Stamp::default(), file.reading);
        // No file has this mark. If none is found either, the next look signs that it is gone.
        let mark = Mark { head: [0; 32], tail: [0; 32], checksum: None };
        (track.end, track.mark, track.deadline) = (file.end, mark, Deadline::NONE);

        // It may have been rotated meanwhile. The next look finds it there by the mark.
        let siblings = fs::read_dir(folder_of(&track.location)).into_iter().flatten().flatten();
        let rotations = siblings
            .map(|entry| entry.path())
            .filter(|path| last.is_some() && log_name(path) == log_name(&track.location));
        let mut places = [track.location.clone()].into_iter().chain(rotations);
        track.mark =
            places.find_map(|path| mark_in(&path, track.end.offset, last.as_ref())).unwrap_or(mark);
        table.insert(track);
    }
    Ok(())
}

fn replay(folder: &Path) -> Result<HashMap<FileId, Known>> {
    let mut known: HashMap<FileId, Known> = HashMap::new();
    for segment in segment::list(folder)? {
        let records = segment.read()?.records;
        let hints = Hints::read(&segment, &records)?;
        for record in &records {
            let mut details = hints
                .details(record.period())
                .filter(|(_, is_sound)| *is_sound)
                .map(|(details, _)| details);
            for entry in &record.entries {
                match entry {
                    Entry::Open(file) => {
                        let last = known.remove(&file.name.id()).and_then(|(_, last)| last);
                        known.insert(file.name.id(), (file.clone(), last));
                    }
                    Entry::Chunk(chunk) => {
                        let own = details
                            .as_mut()
                            .and_then(|details| details.split_off(..chunk.details_len()));
                        if let Some((file, last)) = known.get_mut(&chunk.file) {
                            (file.end, *last) =
                                (chunk.end(), own.map(|own| (*chunk, *chunk::seed_of(own))));
                        }
                    }
                    Entry::Event(id, event) => match (event.destination(), known.get_mut(id)) {
                        (Some(path), Some((file, _))) => file.location = path.clone(),
                        _ => _ = known.remove(id),
                    },
                    _ => {}
                }
            }
        }
    }
    Ok(known)
}

/// The mark of the first `len` bytes of the file at `path`, if it has the chunk `last`.
fn mark_in(path: &Path, len: u64, last: Option<&(Chunk, Seed)>) -> Option<Mark> {
    [Reading::Unpacked, Reading::Raw].into_iter().find_map(|view| {
        let mut source = Source::open(path, view).ok()?;
        let has_last = last.is_none_or(|(chunk, seed)| {
            source.seek(chunk.start.offset) && chunk.matches(seed, source.peek(chunk.len))
        });
        let mut cursor = Cursor::open(&Listed::at(path).ok().filter(|_| has_last)?, view).ok()?;
        cursor.advance(len, None);
        (cursor.source.offset() == len).then(|| cursor.mark())
    })
}
