//! Matches the files that are there now to the files that are sealed so far.
//!
//! An inode only suggests; content decides. So renames, copies, compression and a move to another
//! machine all keep a file's identity, and a truncated file is a new one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::super::chain::Chain;
use super::super::survey::{Surveys, Unknown};
use super::super::track::{EDGE, Track};
use super::candidates::{self, Candidate, Role};
use super::may_be_gone;
use super::{Outlook, Plan, is_followed};
use crate::log::format::event::Event;
use crate::log::listed::Listed;
use crate::log::logs::LeftOut;
use crate::log::names::{Families, Rank};
use crate::log::skip::Reason;
use crate::log::source::Reading;

/// A file this short is read whole whenever it has changed, so that any edit is seen.
const SHORT: u64 = 64 << 10;

pub(super) type Answer<T> = Result<T, Unknown>;

pub(super) struct Search<'a> {
    pub(super) chain: &'a Chain,
    pub(super) surveys: &'a mut Surveys,
    pub(super) files: Vec<Candidate>,
    /// By index in `files`: the track that the file was matched to, and how the file is read.
    pub(super) owners: HashMap<usize, (&'a Track, Reading)>,
    /// By serial: the index of each track's file.
    places: HashMap<u64, usize>,
    /// The tracks that this look cannot decide on, and so leaves as they are. `undecided_files` is
    /// the same for files.
    undecided_tracks: HashSet<u64>,
    pub(super) undecided_files: HashSet<usize>,
    pub(super) plan: Plan,
}

/// A log and its rotations.
#[derive(Default)]
pub(super) struct Family<'a> {
    /// The family's tracks from the newest to the oldest. `files` is in the same order.
    pub(super) tracks: Vec<&'a Track>,
    pub(super) files: Vec<(Rank, usize)>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        chain: &'a Chain,
        surveys: &'a mut Surveys,
        files: Vec<Candidate>,
        outlook: Outlook,
    ) -> Self {
        let (owners, places, undecided_tracks, undecided_files) = Default::default();
        let plan = Plan { outlook, ..Plan::default() };
        Self { chain, surveys, files, owners, places, undecided_tracks, undecided_files, plan }
    }

    /// Matches all files and tracks. `doubted` is given on a second look: only those tracks, which
    /// the first look missed too, may be declared gone.
    pub(super) fn into_plan(
        mut self,
        doubted: Option<&BTreeSet<u64>>,
        waiting_since: &mut HashMap<[u64; 2], Timestamp>,
    ) -> Plan {
        self.set_backups_aside();
        self.match_by_inode(0);
        if self.missing().next().is_some() {
            let (known, near) = (self.files.len(), candidates::near(self.missing(), &self.files));
            self.files.extend(near);
            self.match_by_inode(known);
        }
        if self.missing().next().is_some() || (0..self.files.len()).any(|index| self.is_free(index))
        {
            let (names, families) = self.families();
            for (live, family) in &families {
                self.match_in_order(live, family);
            }
            self.match_across(&names, &families);
            for (live, family) in &families {
                self.end_the_missing(live, family, doubted);
                self.sort_newcomers(live, family, waiting_since);
            }
        }

        let mut owners: Vec<_> = self.owners.into_iter().collect();
        owners.sort_by_key(|(_, (track, _))| track.name.serial);
        for (index, (track, view)) in owners {
            let file = &self.files[index].file;
            if !track.settled
                || track.is_suspect
                || track.gone
                || track.stamp != file.stamp
                || track.location.as_os_str() != file.path.as_os_str()
            {
                self.plan.found.push((track.name.serial, file.clone(), view));
            }
        }
        self.plan
    }

    pub(super) fn is_free(&self, index: usize) -> bool {
        !self.owners.contains_key(&index) && !self.undecided_files.contains(&index)
    }

    pub(super) fn is_undecided(&self, track: &Track) -> bool {
        self.undecided_tracks.contains(&track.name.serial)
    }

    /// Notes that nothing can be said about a file in this look, and why.
    pub(super) fn put_off(&mut self, index: usize, why: Unknown) {
        let (Candidate { file, role }, outlook) = (&self.files[index], &mut self.plan.outlook);
        let is_news = self.undecided_files.insert(index) && *role != Role::Stray;
        match why {
            Unknown::Pending => outlook.waits = true,
            Unknown::Raced => outlook.has_raced = true,
            Unknown::Unreadable(error) if is_news => {
                outlook.left_out.push(LeftOut::unreadable(&file.path, &file.shown, error))
            }
            Unknown::TooWide if is_news => {
                outlook.left_out.push(LeftOut::new(file, Reason::TooWide))
            }
            Unknown::Unreadable(_) | Unknown::TooWide => {}
        }
    }

    pub(super) fn leave_undecided(&mut self, track: &Track) {
        self.undecided_tracks.insert(track.name.serial);
    }

    /// The index of the track's file, if it has been found.
    pub(super) fn place_of(&self, track: &Track) -> Option<usize> {
        self.places.get(&track.name.serial).copied()
    }

    /// Whether the track is still to be looked for.
    pub(super) fn is_loose(&self, track: &Track) -> bool {
        !self.places.contains_key(&track.name.serial) && !self.is_undecided(track)
    }

    fn missing(&self) -> impl Iterator<Item = &'a Track> {
        self.chain.table.files().filter(|track| !track.gone && self.is_loose(track))
    }

    /// Ignores a nearby backup once the given file has been restored from it, with the same name,
    /// length and time. The track may have moved to the backup, and should return to the given
    /// file.
    fn set_backups_aside(&mut self) {
        let likeness = |own: &Candidate| {
            (
                own.file.stamp.len,
                own.file.stamp.modified_nanos,
                own.file.path.file_name().map(ToOwned::to_owned),
            )
        };
        let strays: HashMap<_, _> = self
            .files
            .iter()
            .zip(0..)
            .filter(|(own, _)| own.is_stray())
            .map(|(own, index)| (likeness(own), index))
            .collect();
        if !strays.is_empty() {
            let known: HashSet<_> = self
                .chain
                .table
                .iter()
                .filter(|track| !track.gone)
                .map(|track| (track.stamp.inode, track.stamp.born_nanos))
                .collect();
            let is_new = |own: &&Candidate| {
                !own.is_stray()
                    && !known.contains(&(own.file.stamp.inode, own.file.stamp.born_nanos))
            };
            self.undecided_files.extend(
                self.files.iter().filter(is_new).filter_map(|own| strays.get(&likeness(own))),
            );
        }
    }

    /// Matches tracks to the files from index `first` on that have the same inode, checking the
    /// content where it may have changed.
    fn match_by_inode(&mut self, first: usize) {
        let by_inode: HashMap<_, _> = (first..self.files.len())
            .map(|index| (self.files[index].file.stamp.inode, index))
            .collect();
        for track in self.chain.table.files().rev() {
            let Some(&index) = by_inode.get(&track.stamp.inode) else { continue };
            let file = &self.files[index].file;
            if !self.is_free(index)
                || !self.is_loose(track)
                || !track.stamp.is_same_file(&file.stamp)
            {
                continue;
            }
            let has_stayed = track.location.as_os_str() == file.path.as_os_str();
            if track.end.offset == 0 && !(has_stayed && file.stamp.len >= track.stamp.len) {
                continue;
            }
            let is_left_alone =
                || has_stayed && !track.gone && !is_followed(track, &self.plan.outlook.scope);
            // Compare ctime too: unlike mtime, it cannot be set back after an edit.
            let is_touched =
                has_stayed && ![0, file.stamp.changed_nanos].contains(&track.stamp.changed_nanos);
            let is_unchanged =
                track.stamp.is_unchanged(&file.stamp) && !is_touched && !track.is_suspect;
            // A compressed file that has grown needs no check here: sealing the new part reads and
            // checks its start anyway.
            let goes_on = track.view == Reading::Unpacked
                && file.stamp.len > track.stamp.len
                && !track.gone
                && !track.is_suspect;
            if is_unchanged || goes_on || track.end.offset == 0 || is_left_alone() {
                self.claim(track, index, track.view);
            } else if (!track.gone || track.stamp.is_unchanged(&file.stamp))
                && (has_stayed || track.stamp.born_nanos != 0 || track.end.offset >= EDGE as u64)
            {
                // Reading a long file whole at each of its writes would take quadratic time.
                let is_thorough = track.end.offset <= SHORT || file.stamp.len <= track.end.offset;
                self.try_claim(track, index, is_thorough);
            }
        }
    }

    fn families(&self) -> (Families, BTreeMap<PathBuf, Family<'a>>) {
        let tracks =
            self.chain.table.files().flat_map(|track| [&*track.name.path, &*track.location]);
        let files = self.files.iter().filter(|own| !own.is_stray()).map(|own| &*own.file.path);
        let named = self.plan.outlook.scope.named.iter().map(PathBuf::as_path);
        let (names, mut families) =
            (Families::new(tracks.chain(files).chain(named)), BTreeMap::<_, Family>::new());
        for track in self.chain.table.files() {
            families.entry(names.of(&track.location)).or_default().tracks.push(track);
        }
        for (index, own) in self.files.iter().enumerate() {
            let live = names.of(&own.file.path);
            let rank = Rank::of(&own.file.path, &live);
            families.entry(live).or_default().files.push((rank, index));
        }
        for (live, family) in &mut families {
            family.tracks.sort_by_cached_key(|track| {
                (Rank::of(&track.location, live), Reverse(track.name.serial))
            });
            family.files.sort();
        }
        (names, families)
    }

    /// Puts off the file at `index`, which cannot be identified yet. It may belong to any of
    /// `tracks`, so none of them is declared gone in this look.
    pub(super) fn wait_for(
        &mut self,
        index: usize,
        why: Unknown,
        tracks: impl Iterator<Item = &'a Track>,
    ) {
        self.put_off(index, why);
        let loose: Vec<_> = tracks
            .filter(|track| self.is_loose(track) && !track.gone)
            .map(|track| track.name.serial)
            .collect();
        self.undecided_tracks.extend(loose);
    }

    fn end_the_missing(
        &mut self,
        live: &Path,
        family: &Family<'a>,
        doubted: Option<&BTreeSet<u64>>,
    ) {
        let missing: Vec<_> =
            family.tracks.iter().filter(|track| !track.gone && self.is_loose(track)).collect();
        if missing.is_empty() {
            return;
        }
        let files = || family.files.iter().map(|(_, index)| (*index, &self.files[*index].file));
        let new: HashMap<_, _> = files()
            .filter(|(index, _)| !self.owners.contains_key(index))
            .map(|(_, file)| (&*file.path, file.stamp))
            .collect();
        let has_moved = |(index, file): (usize, &Listed)| {
            self.owners.get(&index).is_some_and(|(track, _)| track.location != file.path)
        };
        let is_any_moved = files().any(has_moved);
        // Several new files also suggest a rotation: a short-lived file can be created and deleted
        // between two looks.
        let are_several_new = new.values().filter(|stamp| stamp.len > 0).count() > 1;
        let is_unknown = family.files.iter().any(|(_, index)| {
            self.undecided_files.contains(index) && !self.files[*index].is_stray()
        });

        let mut ended = Vec::new();
        for track in missing {
            let serial = track.name.serial;
            let has_rotated = is_any_moved || (are_several_new && may_be_gone(track));
            let is_hidden = track.location.try_exists().is_err();
            let is_sudden = doubted.is_some_and(|doubted| !doubted.contains(&serial));
            if track.is_sealed()
                && (is_hidden || is_sudden || (is_unknown && new.contains_key(&*track.location)))
            {
                self.undecided_tracks.insert(serial);
                self.plan.outlook.has_raced |= is_sudden && !is_hidden;
                continue;
            }
            ended.push((
                serial,
                match new.get(&*track.location) {
                    None => Event::Deleted,
                    Some(_) if track.location != live && self.is_shredded(&track.location) => {
                        Event::Deleted
                    }
                    Some(stamp)
                        if stamp.is_same_file(&track.stamp) && stamp.len < track.stamp.len =>
                    {
                        Event::Truncated
                    }
                    Some(stamp) if stamp.is_same_file(&track.stamp) || !has_rotated => {
                        Event::Rewritten
                    }
                    Some(_) => Event::Deleted,
                },
            ));
        }
        self.plan.ended.extend(ended);
    }

    /// Matches `track` to the file at `index` if that has its sealed bytes. Returns `false` if the
    /// caller should try other files, and `true` if it matched or cannot be decided in this look.
    pub(super) fn try_claim(&mut self, track: &'a Track, index: usize, is_thorough: bool) -> bool {
        if track.predates && self.files[index].role == Role::Given {
            return false;
        }
        match self.holds(track, index, is_thorough) {
            Ok(Some(view)) => self.claim(track, index, view),
            Ok(None) => return false,
            Err(why) => self.wait_for(index, why, [track].into_iter()),
        }
        true
    }

    fn claim(&mut self, track: &'a Track, index: usize, view: Reading) {
        if !(track.predates && self.files[index].role == Role::Given) {
            self.owners.insert(index, (track, view));
            self.places.insert(track.name.serial, index);
        }
    }
}
