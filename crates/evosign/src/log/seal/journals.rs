//! Seals the entries of journal files. A file's track counts its entries as lines, and has the
//! cursor and the hash of the last one.
//!
//! Invariant: only entries that the header counted before the file was synced are sealed, so a power
//! cut cannot take one back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use evosign_sys::sync_folder_of;

use super::backlog::unless_unsupported;
use super::chain::Chain;
use super::look;
use super::slices::{SLICE, Slice};
use super::survey::Unknown;
use super::track::{Track, edge_hash};
use crate::log::format::entry::Entry;
use crate::log::format::event::Event;
use crate::log::format::place::FileName;
use crate::log::journal::{self, Export, JournalFile, JournalId};
use crate::log::logs::{LeftOut, Scope};
use crate::log::source::Reading;
use crate::{Progress, Result};

/// Starting `journalctl` takes time, so a turn at one file lasts at least this long.
const TURN: Duration = Duration::from_millis(100);
/// How long to leave an unchanged file alone that could not be read to its end.
const RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Journals {
    /// The files with entries to seal, each with its track's serial. The one with the fewest is last.
    waiting: Vec<(u64, JournalFile)>,
    unlisted: Vec<LeftOut>,
    /// The files that fell short of their count: when, with how many entries counted, and why.
    short: BTreeMap<JournalId, (Instant, u64, LeftOut)>,
    /// The files that need another look before they can be sealed.
    pub(super) has_raced: bool,
    lines: u64,
    files: HashSet<u64>,
}

/// How a turn at a file ended.
enum Turn {
    Done,
    Paused,
    /// The entry that was sealed last is no longer there as it was.
    Changed,
}

impl Journals {
    pub(super) fn is_busy(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &LeftOut> {
        self.unlisted.iter().chain(self.short.values().map(|(.., file)| file))
    }

    /// The entries and the files that were sealed further since this was last asked.
    pub(super) fn take_counts(&mut self) -> (u64, u64) {
        (std::mem::take(&mut self.lines), std::mem::take(&mut self.files).len() as u64)
    }

    /// Signs which files are gone, and finds those with new entries. journald writes through a
    /// mapping, of which the kernel gives no notice, so this reads every header each time.
    pub(super) fn look(&mut self, chain: &mut Chain, scope: &Scope) -> Result<()> {
        if scope.journals.is_empty() {
            return Ok(());
        }
        let files = self.list_and_sign_losses(chain, scope)?;
        let serials: HashMap<_, _> =
            chain.table.journals().map(|(id, track)| (id, track.name.serial)).collect();
        self.short.retain(|id, (since, entries, _)| {
            files.get(id).is_some_and(|file| file.entries == *entries)
                && since.elapsed() < RETRY_AFTER
        });
        self.waiting.clear();
        for file in files.into_values().filter(|file| !self.short.contains_key(&file.id)) {
            let serial = follow(chain, serials.get(&file.id).copied(), &file, scope)?;
            let track = chain.table.get(serial).expect("it has just been found");
            if track.end.last_line() < file.entries && !track.settled {
                self.waiting.push((serial, file));
            }
        }
        let left = |(serial, file): &(u64, JournalFile)| {
            file.entries - chain.table.get(*serial).map_or(0, |track| track.end.last_line())
        };
        self.waiting.sort_by_key(|waiting| std::cmp::Reverse(left(waiting)));
        Ok(())
    }

    /// Gives at least one file a turn, and goes on until `deadline`.
    pub(super) fn work(
        &mut self,
        chain: &mut Chain,
        scope: &Scope,
        deadline: Instant,
        promise: Duration,
        progress: &Progress,
    ) -> Result<()> {
        while let Some((serial, file)) = self.waiting.pop() {
            let end = deadline.max(Instant::now() + TURN);
            match self.take_turn(chain, serial, &file, end, promise, progress)? {
                Ok(Turn::Done) => {}
                Ok(Turn::Paused) => self.waiting.push((serial, file)),
                Ok(Turn::Changed) => {
                    look::end(chain, serial, Event::Rewritten, scope)?;
                    self.waiting.push((admit(chain, &file), file));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => self.has_raced = true,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof && file.is_set_aside() => {
                    chain.table.change(serial).settled = true;
                }
                Err(error) => {
                    let left_out = LeftOut::unreadable(&file.path, &file.path, error);
                    self.short.insert(file.id, (Instant::now(), file.entries, left_out));
                }
            }
            if Instant::now() >= deadline {
                break;
            }
        }
        Ok(())
    }

    /// Of several copies of a file, the listing has the longest.
    fn list_and_sign_losses(
        &mut self,
        chain: &mut Chain,
        scope: &Scope,
    ) -> Result<BTreeMap<JournalId, JournalFile>> {
        let (mut files, mut missing) = (BTreeMap::<_, JournalFile>::new(), Vec::new());
        // A file that is being renamed can escape one listing.
        for _ in 0..2 {
            let listed;
            (listed, self.unlisted) = journal::list(&scope.journals);
            for file in listed {
                if files.get(&file.id).is_none_or(|other| other.entries <= file.entries) {
                    files.insert(file.id, file);
                }
            }
            let is_missing = |(id, track): &(JournalId, &Track)| {
                !track.gone && !files.contains_key(id) && scope.follows(&track.name.path)
            };
            missing = chain
                .table
                .journals()
                .filter(is_missing)
                .map(|(_, track)| track.name.serial)
                .collect();
            if missing.is_empty() {
                break;
            }
        }
        for serial in missing.into_iter().filter(|_| self.unlisted.is_empty()) {
            look::end(chain, serial, Event::Deleted, scope)?;
            look::forget_old(chain);
        }
        Ok(files)
    }

    /// The inner error concerns only this file.
    fn take_turn(
        &mut self,
        chain: &mut Chain,
        serial: u64,
        file: &JournalFile,
        deadline: Instant,
        promise: Duration,
        progress: &Progress,
    ) -> Result<io::Result<Turn>> {
        let track = chain.table.get(serial).expect("it is waiting");
        let mut left = file.entries - track.end.last_line();
        let mut export = match resume(file, track) {
            Ok(Some(export)) => export,
            other => return Ok(other.map(|_| Turn::Changed)),
        };
        chain.table.change(serial).stamp = file.stamp;
        let mut lines = Vec::new();
        loop {
            let (mut last_start, mut outcome) = (0, Ok(true));
            lines.clear();
            while left > 0 && lines.len() < SLICE as usize {
                let start = lines.len();
                outcome = export.read_line(&mut lines);
                if !matches!(outcome, Ok(true)) {
                    break;
                }
                (last_start, left, self.lines) = (start, left - 1, self.lines + 1);
            }
            if !lines.is_empty() {
                chain.commit_if_full(promise)?;
                add(chain, serial, &lines)?;
                let track = chain.table.change(serial);
                (track.cursor, track.mark.tail) =
                    (Some(export.cursor()), edge_hash(&lines[last_start..]));
                progress.add(lines.len() as u64);
                self.files.insert(serial);
            }
            match outcome {
                Ok(true) if left == 0 => return Ok(Ok(Turn::Done)),
                Ok(true) if Instant::now() >= deadline => return Ok(Ok(Turn::Paused)),
                Ok(true) => {}
                Ok(false) => {
                    let reason = format!(
                        "it is corrupt: the last {left} of its {} entries cannot be read",
                        file.entries
                    );
                    return Ok(Err(io::Error::new(ErrorKind::UnexpectedEof, reason)));
                }
                Err(error) => return Ok(Err(error)),
            }
        }
    }
}

/// Returns the serial of the track that `file` continues, or of a new one. `newest` is that of the
/// newest track with its id.
fn follow(
    chain: &mut Chain,
    newest: Option<u64>,
    file: &JournalFile,
    scope: &Scope,
) -> Result<u64> {
    let Some(track) = newest.and_then(|serial| chain.table.get(serial)) else {
        return Ok(admit(chain, file));
    };
    let (name, is_gone) = (track.name.clone(), track.gone);
    if file.entries < track.end.last_line() {
        if !is_gone {
            look::end(chain, name.serial, Event::Truncated, scope)?;
        }
        return Ok(admit(chain, file));
    } else if is_gone {
        chain.introduce(name.serial)?;
        chain.note(Entry::Event(name.id(), Event::Renamed(name.path)))?;
        chain.table.change(name.serial).gone = false;
    }
    Ok(name.serial)
}

fn admit(chain: &mut Chain, file: &JournalFile) -> u64 {
    let (serial, path) = (chain.table.next_serial, journal::sealed_path(&file.path, &file.id));
    chain.table.next_serial += 1;
    chain.table.insert(Track::new(
        FileName { serial, path: path.clone() },
        path,
        file.stamp,
        Reading::Raw,
    ));
    serial
}

/// Syncs `file`, and reads past the entries that are sealed. `None` if the last of them has changed.
fn resume(file: &JournalFile, track: &Track) -> io::Result<Option<Export>> {
    let open = file.open()?;
    unless_unsupported(open.sync_data())?;
    if track.end.offset == 0 {
        unless_unsupported(sync_folder_of(&file.path))?;
    }
    let (mut export, mut line) = (Export::start(open, track.cursor.as_deref())?, Vec::new());
    if track.cursor.is_some() {
        let is_there = export.read_line(&mut line)? && edge_hash(&line) == track.mark.tail;
        return Ok(is_there.then_some(export));
    }
    // A track that was made anew from the seals has no cursor.
    for _ in 0..track.end.last_line() {
        line.clear();
        if !export.read_line(&mut line)? {
            return Ok(None);
        }
    }
    Ok(Some(export))
}

/// Adds whole lines to the draft, so that a track never ends in the middle of an entry.
fn add(chain: &mut Chain, serial: u64, lines: &[u8]) -> Result<()> {
    for bytes in lines.chunks(2 * SLICE as usize) {
        let slice = Slice::of(bytes)
            .map_err(|_: Unknown| crate::Error::base("the system gives no random bytes"))?;
        chain.add_chunks(serial, slice.chunks)?;
    }
    Ok(())
}
