//! Matches the files that are there now to the files that are sealed so far.
//!
//! An inode only suggests; content decides. So renames, copies, compression and a move to another
//! machine all keep a file's identity, and a truncated file is a new one.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use evosign_sys::folder_of;

use super::state::State;
use super::track::{EDGE, Edges, Track, edge_hash};
use crate::log::format::entry::FileName;
use crate::log::logs::{Listed, Listing, Stamp, unrotated};
use crate::log::source::{Source, has_compressed_name};
use crate::log::{Logs, Skipped};

/// Files that have vanished are remembered in case they turn up again, but not without bound.
const MAX_ABSENT: usize = 256;
/// More empty logs than fit one seal are named in the next.
const MAX_EMPTY: usize = 512;
const COPY_WAIT: Duration = Duration::from_secs(2);

/// Compressed files that are a second copy or do not decode, so that they are read only once.
pub(super) type Ignored = HashMap<Stamp, Option<String>>;

/// A file that may have something new, and the track that it continues.
pub(super) struct Job {
    pub(super) file: Listed,
    pub(super) track: usize,
}

#[derive(Clone, PartialEq)]
enum Role {
    /// Sealed, known or not.
    Given,
    /// Named like a rotation of this given log.
    Rotation(PathBuf),
    /// Of interest only if it is a known file.
    Stray,
}

type Candidate = (Listed, Role);

/// Also names the logs that are first seen empty, so that a verifier knows them when they grow.
pub(super) fn discover(
    state: &mut State,
    logs: &Logs,
    ignored: &mut Ignored,
    skipped: &mut Vec<Skipped>,
) -> (Vec<Job>, Vec<FileName>) {
    let start = Instant::now();
    let (listing, candidates) = loop {
        let listing = logs.list(&state.folder);
        let candidates = candidates(&listing, logs, &state.tracks);
        if start.elapsed() > COPY_WAIT || !is_copy_under_way(&candidates, &state.tracks) {
            break (listing, candidates);
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    skipped.extend(listing.skipped.iter().cloned());
    ignored.retain(|stamp, _| candidates.iter().any(|(file, _)| file.stamp == *stamp));
    forget_old(&mut state.tracks);

    let looked_at: HashSet<_> = candidates.iter().map(|(file, _)| file.path.clone()).collect();
    // A file that this run was not given is left to the run that is given it.
    let is_elsewhere = |track: &Track| {
        !looked_at.contains(&track.location)
            && Listed::at(&track.location).is_ok_and(|file| {
                file.stamp.inode == track.stamp.inode && file.stamp.len >= track.stamp.len
            })
    };
    let claimed = state.tracks.iter().map(is_elsewhere).collect();
    let mut matcher =
        Matcher { tracks: &mut state.tracks, claimed, jobs: Vec::new(), ignored, skipped };
    let unknown = matcher.recognise(candidates);
    matcher.search_for_the_missing(&looked_at);
    let mut jobs = matcher.jobs;

    for (file, role) in unknown {
        let (path, predates) = match role {
            Role::Given => (file.path.clone(), false),
            Role::Rotation(log) => (log.clone(), !state.known_logs.contains(&log)),
            Role::Stray => continue,
        };
        let track =
            Track::new(FileName { serial: state.next_serial, path }, file.path.clone(), file.stamp);
        state.next_serial += 1;
        if predates {
            state.tracks.extend(as_predating(track));
        } else {
            jobs.push(Job { file, track: state.tracks.len() });
            state.tracks.push(track);
        }
    }
    (jobs, note_logs(state, listing))
}

/// Returns the logs that are new and empty.
fn note_logs(state: &mut State, listing: Listing) -> Vec<FileName> {
    let State { known_logs, tracks, next_serial, .. } = state;
    let is_new = |file: &&Listed| file.stamp.len == 0 && !known_logs.contains(&file.path);
    let paths = listing.files.iter().filter(is_new).take(MAX_EMPTY).map(|file| file.path.clone());
    let empty: Vec<_> =
        paths.zip(*next_serial..).map(|(path, serial)| FileName { serial, path }).collect();
    *next_serial += empty.len() as u64;
    known_logs.retain(|path| {
        listing.named.contains(path)
            || path.exists()
            || tracks.iter().any(|track| track.name.path == *path)
    });
    known_logs.extend(empty.iter().map(|name| name.path.clone()));
    known_logs.extend(listing.named.into_iter().filter(|path| path.exists()));
    empty
}

/// The given files come first: their sizes are taken before any copy of them is looked for.
fn candidates(listing: &Listing, logs: &Logs, tracks: &[Track]) -> Vec<Candidate> {
    let mut all: Vec<_> = listing.files.iter().map(|file| (file.clone(), Role::Given)).collect();
    let folders: BTreeSet<_> = listing.named.iter().map(|path| folder_of(path)).collect();
    for path in folders.into_iter().flat_map(entries) {
        let log = unrotated(&path).filter(|log| listing.named.contains(log));
        all.extend(log.and_then(|log| Some((Listed::at(&path).ok()?, Role::Rotation(log)))));
    }
    let moved =
        tracks.iter().filter(|track| !track.absent && logs.covers(listing, &track.name.path));
    all.extend(moved.filter_map(|track| Some((Listed::at(&track.location).ok()?, Role::Stray))));
    let mut seen = HashSet::new();
    all.retain(|(file, _)| file.stamp.len > 0 && seen.insert(file.stamp.inode));
    all
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// `copytruncate` loses what is written between its copy and its truncation. Sealed meanwhile,
/// those lines would be missing for good, so the sealer waits for a fresh copy to be finished.
fn is_copy_under_way(candidates: &[Candidate], tracks: &[Track]) -> bool {
    let known: HashSet<_> = tracks.iter().map(|track| track.stamp.inode).collect();
    let has_grown = |file: &Listed| {
        tracks
            .iter()
            .any(|track| track.stamp.inode == file.stamp.inode && track.end.offset < file.stamp.len)
    };
    let growing: HashMap<_, _> = candidates
        .iter()
        .filter(|(file, _)| file.stamp.is_fresh() && has_grown(file))
        .map(|(file, _)| (&file.path, file))
        .collect();
    let folders: BTreeSet<_> = growing.keys().map(|path| folder_of(path)).collect();
    folders.into_iter().flat_map(entries).any(|path| {
        let is_copy = |log: &&Listed| {
            let copy = Listed::at(&path)
                .ok()
                .filter(|copy| copy.stamp.is_fresh() && !known.contains(&copy.stamp.inode))?;
            let edges = |path| {
                Edges::read(
                    &mut Source::open(path).ok().filter(|source| !source.is_compressed())?,
                    copy.stamp.len,
                )
            };
            Some(edges(&copy.path)? == edges(&log.path)?)
        };
        unrotated(&path).and_then(|log| is_copy(growing.get(&log)?)).unwrap_or(false)
    })
}

/// Also drops what never got a first byte sealed.
fn forget_old(tracks: &mut Vec<Track>) {
    let mut excess = tracks.iter().filter(|track| track.absent).count().saturating_sub(MAX_ABSENT);
    tracks.retain(|track| {
        let forget = track.absent && excess > 0;
        excess -= usize::from(forget);
        !forget && track.end.offset > 0
    });
}

fn as_predating(mut track: Track) -> Option<Track> {
    let mut source = Source::open(&track.location).ok()?;
    track.end.offset = source.peek(16 * EDGE).len().min(16 * EDGE) as u64;
    (track.head, track.tail) = Edges::read(&mut source, track.end.offset)?.hashes();
    Some(Track { predates: true, settled: true, ..track })
}

struct Matcher<'a> {
    tracks: &'a mut [Track],
    claimed: Vec<bool>,
    jobs: Vec<Job>,
    ignored: &'a mut Ignored,
    skipped: &'a mut Vec<Skipped>,
}

impl Matcher<'_> {
    /// Returns the candidates that are no known file.
    fn recognise(&mut self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        let mut by_inode: HashMap<_, Vec<_>> = HashMap::new();
        self.tracks
            .iter()
            .enumerate()
            .for_each(|(index, track)| by_inode.entry(track.stamp.inode).or_default().push(index));
        candidates.retain(|candidate @ (file, _)| {
            let same_inode = by_inode.get(&file.stamp.inode).into_iter().flatten().rev().copied();
            let is_unchanged = |track: &Track| track.settled && track.stamp == file.stamp;
            let mut free = same_inode.filter(|index| self.may_claim(*index, candidate));
            let found = free.find(|index| {
                is_unchanged(&self.tracks[*index]) || is_file_of(&self.tracks[*index], file)
            });
            found.map(|index| self.claim(index, file)).is_none()
        });
        candidates.retain(|candidate| self.is_unknown_by_content(candidate));
        candidates
    }

    fn is_unknown_by_content(&mut self, candidate @ (file, role): &Candidate) -> bool {
        if let Some(reason) = self.ignored.get(&file.stamp) {
            self.skipped.extend(reason.iter().map(|reason| Skipped::new(&file.shown, reason)));
            return false;
        }
        let Ok(mut source) = Source::open(&file.path) else { return *role != Role::Stray };
        let head = source.peek(EDGE).to_vec();
        let starts_alike = |track: &Track| {
            head.get(..track.end.offset.min(EDGE as u64) as usize)
                .is_some_and(|head| edge_hash(head) == track.head)
        };
        let mut alike: Vec<_> =
            (0..self.tracks.len()).filter(|index| starts_alike(&self.tracks[*index])).collect();
        if *role == Role::Stray && !alike.iter().any(|index| self.may_claim(*index, candidate)) {
            return false;
        }
        // A compressor may still be writing, and its file must be whole before any of it counts.
        let is_stub = file.stamp.len < 6 && has_compressed_name(&file.path);
        if source.is_compressed() {
            source.skip(u64::MAX);
        }
        if is_stub || source.error.is_some() {
            let reason = "it does not decompress to its end".to_owned();
            self.skipped.push(Skipped::new(&file.shown, &reason));
            self.ignored.insert(file.stamp, Some(reason));
            return false;
        }

        alike.sort_by_key(|index| Reverse((self.tracks[*index].end.offset, *index)));
        alike.retain(|index| is_file_of(&self.tracks[*index], file));
        if let Some(index) = alike.iter().find(|index| self.may_claim(**index, candidate)) {
            self.claim(*index, file);
            return false;
        }
        // For a moment, a file and its compressed successor are both there.
        let is_twin = |index: &usize| {
            self.tracks[*index].location == file.path.with_extension("") && self.claimed[*index]
        };
        !(source.is_compressed() && alike.iter().any(is_twin))
    }

    /// Looks beside each file that has just vanished, and one folder down for an `olddir`.
    fn search_for_the_missing(&mut self, looked_at: &HashSet<PathBuf>) {
        let is_missing =
            |track: &Track, claimed: bool| !claimed && !track.absent && !track.predates;
        let missing = self
            .tracks
            .iter()
            .zip(&self.claimed)
            .filter(|(track, claimed)| is_missing(track, **claimed));
        let folders: BTreeSet<_> =
            missing.map(|(track, _)| folder_of(&track.location).to_owned()).collect();
        let near = folders
            .iter()
            .flat_map(|folder| entries(folder))
            .flat_map(|path| entries(&path).chain([path]));
        let strays =
            near.filter(|path| !looked_at.contains(path)).filter_map(|path| Listed::at(&path).ok());
        self.recognise(strays.map(|file| (file, Role::Stray)).collect());
        self.tracks
            .iter_mut()
            .zip(&self.claimed)
            .for_each(|(track, claimed)| track.absent = !claimed);
    }

    fn may_claim(&self, index: usize, (_, role): &Candidate) -> bool {
        !self.claimed[index] && (*role != Role::Given || !self.tracks[index].predates)
    }

    fn claim(&mut self, index: usize, file: &Listed) {
        let track = &mut self.tracks[index];
        self.claimed[index] = true;
        track.settled = track.predates || (track.settled && track.stamp == file.stamp);
        (track.location, track.stamp) = (file.path.clone(), file.stamp);
        if !track.settled {
            self.jobs.push(Job { file: file.clone(), track: index });
        }
    }
}

fn is_file_of(track: &Track, file: &Listed) -> bool {
    Source::open(&file.path).is_ok_and(|mut source| track.resume(&mut source).is_some())
}
