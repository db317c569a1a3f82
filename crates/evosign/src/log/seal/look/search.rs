//! Matches the files that are there now to the files that are sealed so far.
//!
//! An inode only suggests; content decides. So renames, copies, compression and a move to another
//! machine all keep a file's identity, and a truncated file is a new one. Where several files have
//! the same lines, the order of rotation decides: a name only ever passes to a newer file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::super::chain::Chain;
use super::super::survey::{self, Surveys, Unknown};
use super::super::track::{EDGE, Edges, Track, edge_hash};
use super::candidates::{self, Candidate, Role};
use super::{Outlook, Plan, is_followed};
use crate::log::clock;
use crate::log::format::event::Event;
use crate::log::logs::{LeftOut, Listed};
use crate::log::names::{Families, Rank, has_packed_name, log_name, unpacked};
use crate::log::skip::{NOISE_BLOCK, Reason};
use crate::log::source::{Reading, looks_compressed};

/// A file this short is read whole whenever it has changed, so that any edit is seen.
const SHORT: u64 = 64 << 10;

pub(super) type Answer<T> = Result<T, Unknown>;

pub(super) struct Search<'a> {
    pub(super) chain: &'a Chain,
    pub(super) surveys: &'a mut Surveys,
    pub(super) files: Vec<Candidate>,
    /// By index in `files`: the track that each is, and how it is read.
    pub(super) owners: HashMap<usize, (&'a Track, Reading)>,
    /// By serial: the index of each track's file.
    places: HashMap<u64, usize>,
    /// What this look cannot decide on, and so leaves as it is.
    undecided_tracks: HashSet<u64>,
    pub(super) undecided_files: HashSet<usize>,
    pub(super) plan: Plan,
}

/// A log and its rotations.
#[derive(Default)]
pub(super) struct Family<'a> {
    /// Both from the newest to the oldest.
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

    /// With `doubted`, only those tracks may end.
    pub(super) fn into_plan(
        mut self,
        doubted: Option<&BTreeSet<u64>>,
        waiting_since: &mut HashMap<[u64; 2], Timestamp>,
    ) -> Plan {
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
                self.end_the_missing(family, doubted);
                self.sort_newcomers(live, family, waiting_since);
            }
        }

        let mut owners: Vec<_> = self.owners.into_iter().collect();
        owners.sort_by_key(|(_, (track, _))| track.name.serial);
        for (index, (track, view)) in owners {
            let file = &self.files[index].file;
            if !track.settled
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

    fn is_loose(&self, track: &Track) -> bool {
        !self.places.contains_key(&track.name.serial) && !self.is_undecided(track)
    }

    fn missing(&self) -> impl Iterator<Item = &'a Track> {
        self.chain.table.iter().filter(|track| !track.gone && self.is_loose(track))
    }

    /// Looks at the files from `first` on.
    fn match_by_inode(&mut self, first: usize) {
        let by_inode: HashMap<_, _> = (first..self.files.len())
            .map(|index| (self.files[index].file.stamp.inode, index))
            .collect();
        for track in self.chain.table.iter().rev() {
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
            if track.stamp.is_unchanged(&file.stamp) || track.end.offset == 0 || is_left_alone() {
                self.claim(track, index, track.view);
            } else if !track.gone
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
            self.chain.table.iter().flat_map(|track| [&*track.name.path, &*track.location]);
        let files = self.files.iter().filter(|own| !own.is_stray()).map(|own| &*own.file.path);
        let named = self.plan.outlook.scope.named.iter().map(PathBuf::as_path);
        let (names, mut families) =
            (Families::new(tracks.chain(files).chain(named)), BTreeMap::<_, Family>::new());
        for track in self.chain.table.iter() {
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

    /// Gives each track the newest file of its family that has its lines and keeps the order.
    fn match_in_order(&mut self, live: &Path, family: &Family<'a>) {
        let is_deserted = family.tracks.iter().all(|track| track.gone);
        let newest = family.tracks.iter().map(|track| track.name.serial).max();
        let positions: HashMap<_, _> =
            family.files.iter().zip(0..).map(|((_, index), at)| (*index, at)).collect();
        let (mut next, mut is_blocked) = (0, false);
        for track in &family.tracks {
            // What is gone may come back, as a disk does that is mounted again.
            let may_return =
                is_deserted && Some(track.name.serial) == newest && !may_be_gone(track);
            if self.is_loose(track) && track.end.offset > 0 && (!track.gone || may_return) {
                if is_blocked {
                    self.undecided_tracks.insert(track.name.serial);
                    continue;
                }
                let rank = Rank::of(&track.location, live);
                let first = next.max(family.files.partition_point(|(own, _)| *own < rank));
                // Some programs number their rotations upwards. Those keep the stem or the time.
                let is_akin = |this: &Self, index: usize| {
                    let file = &this.files[index].file;
                    file.path != live
                        && (rank == Rank::Live
                            || file.stamp.modified_nanos == track.stamp.modified_nanos
                            || unpacked(&file.path) == unpacked(&track.location))
                };
                let try_file = |this: &mut Self, at: usize| {
                    let index = family.files[at].1;
                    this.is_free(index)
                        && !this.is_anothers_copy(track, family, at)
                        && this.try_claim(track, index, true)
                };
                let is_done = (first..family.files.len()).any(|at| try_file(self, at))
                    || (0..first).any(|at| is_akin(self, family.files[at].1) && try_file(self, at));
                is_blocked = is_done && self.is_undecided(track);
            }
            if let Some(at) =
                self.places.get(&track.name.serial).and_then(|index| positions.get(index))
            {
                next = next.max(at + 1);
            }
        }
    }

    /// Whether the family's file number `at` is being made from another track's file. It may well
    /// begin with the lines of `track` too, but that other track is about to need it.
    fn is_anothers_copy(&mut self, track: &Track, family: &Family, at: usize) -> bool {
        let index = family.files[at].1;
        let file = self.files[index].file.clone();
        let mut neighbours = family.files[at.saturating_sub(2)..].iter().take(5);
        if neighbours.any(|(_, other)| {
            self.owners.contains_key(other)
                && unpacked(&self.files[*other].file.path) == unpacked(&file.path)
        }) {
            return true;
        }
        let (Rank::Live, live) = family.files[0] else { return false };
        // If the live file has been copied here as well, all of them have, as a restore does.
        let has_stayed = self
            .owners
            .get(&live)
            .is_none_or(|(own, _)| own.stamp.is_same_file(&self.files[live].file.stamp));
        let was_rotated = index != live && track.location != self.files[live].file.path;
        if !has_stayed
            || !was_rotated
            || has_packed_name(&file.path)
            || file.stamp.modified_nanos == track.stamp.modified_nanos
        {
            return false;
        }
        match (self.heads(index, false), self.heads(live, false)) {
            (Ok(own), Ok(theirs)) => theirs[0].1.starts_with(&own[0].1),
            _ => false,
        }
    }

    /// Looks for the missing among the new files of other families, by their first bytes.
    fn match_across(&mut self, names: &Families, families: &BTreeMap<PathBuf, Family<'a>>) {
        let mut wanted: BTreeMap<usize, HashMap<_, Vec<&Track>>> = BTreeMap::new();
        for track in families.values().flat_map(|family| &family.tracks) {
            if self.is_loose(track) && track.end.offset > 0 {
                let len = track.end.offset.min(EDGE as u64) as usize;
                wanted.entry(len).or_default().entry(track.mark.head).or_default().push(track);
            }
        }
        for (live, family) in families.iter().filter(|_| !wanted.is_empty()) {
            for (_, index) in &family.files {
                if !self.is_free(*index) || self.files[*index].file.stamp.len == 0 {
                    continue;
                }
                let heads = match self.heads(*index, true) {
                    Ok(heads) => heads,
                    Err(Unknown::Unreadable(_) | Unknown::TooWide) => continue,
                    Err(why) => {
                        self.wait_for(
                            *index,
                            why,
                            wanted.values().flat_map(HashMap::values).flatten().copied(),
                        );
                        continue;
                    }
                };
                let mut alike = Vec::new();
                for (_, head) in &heads {
                    for (len, by_head) in wanted.range(..=head.len()) {
                        alike.extend(
                            by_head.get(&edge_hash(&head[..*len])).into_iter().flatten().copied(),
                        );
                    }
                }
                alike.retain(|track| {
                    self.is_loose(track) && self.may_move(track, *index, (live, family), names)
                });
                let path = self.files[*index].file.path.clone();
                let shared = |track: &Track| {
                    track
                        .location
                        .iter()
                        .rev()
                        .zip(path.iter().rev())
                        .take_while(|(a, b)| a == b)
                        .count()
                };
                alike.sort_by_cached_key(|track| Reverse((shared(track), track.end.offset)));
                _ = alike.into_iter().any(|track| self.try_claim(track, *index, true));
            }
        }
    }

    /// Short logs often begin alike. So the less a track's content says, the more its names must.
    fn may_move(
        &self,
        track: &Track,
        index: usize,
        (live, family): (&Path, &Family),
        names: &Families,
    ) -> bool {
        let path = &self.files[index].file.path;
        let (is_rotation, is_telling) = (path != live, track.end.offset >= EDGE as u64);
        if names.of(&track.location) == live {
            return false;
        } else if names.of(&track.name.path) == live {
            return is_rotation && !track.gone;
        }
        let has_same_name = log_name(path) == log_name(&track.name.path);
        let has_moved_house = !is_followed(track, &self.plan.outlook.scope);
        let is_vacant = match family.tracks[..] {
            [] => !self.chain.has_skipped(live) && !self.chain.was_named(live),
            _ => is_telling && family.tracks.iter().all(|own| self.is_loose(own)),
        };
        let is_attic =
            is_rotation && has_same_name && family.tracks.iter().all(|own| own.name.path != live);
        let is_expected = if may_be_gone(track) {
            has_moved_house && has_same_name
        } else {
            !track.gone || is_telling
        };
        (is_vacant || is_attic) && (is_expected || (is_attic && !track.gone))
    }

    /// A file that is not known yet may be any of `tracks`, so none of them ends in this look.
    fn wait_for(&mut self, index: usize, why: Unknown, tracks: impl Iterator<Item = &'a Track>) {
        self.put_off(index, why);
        let loose: Vec<_> = tracks
            .filter(|track| self.is_loose(track) && !track.gone)
            .map(|track| track.name.serial)
            .collect();
        self.undecided_tracks.extend(loose);
    }

    fn end_the_missing(&mut self, family: &Family<'a>, doubted: Option<&BTreeSet<u64>>) {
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
        let has_rotated =
            files().any(has_moved) || new.values().filter(|stamp| stamp.len > 0).count() > 1;
        let is_unknown = family.files.iter().any(|(_, index)| {
            self.undecided_files.contains(index) && !self.files[*index].is_stray()
        });

        let mut ended = Vec::new();
        for track in missing {
            let serial = track.name.serial;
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
                    Some(_) if self.is_shredded(&track.location) => Event::Deleted,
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

    pub(super) fn is_shredded(&self, path: &Path) -> bool {
        let mut block = [0; NOISE_BLOCK];
        let read = crate::log::format::segment::open_regular(path)
            .and_then(|file| file.read_exact_at(&mut block, 0));
        read.is_ok() && !looks_compressed(&block) && crate::log::skip::is_noise(&block)
    }

    /// Says whether the search for this track is over: it is found, or cannot be decided now.
    fn try_claim(&mut self, track: &'a Track, index: usize, is_thorough: bool) -> bool {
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

    /// How the file must be read to begin with the track's sealed bytes, if it does.
    fn holds(&mut self, track: &Track, index: usize, is_thorough: bool) -> Answer<Option<Reading>> {
        let (file, len) = (self.files[index].file.clone(), track.end.offset);
        // A plain log that is compressed under a plain name is no longer what a person reads.
        let may_be_packed = track.reading == Reading::Unpacked || has_packed_name(&file.path);
        for (view, head) in self.heads(index, may_be_packed)? {
            if head
                .get(..len.min(EDGE as u64) as usize)
                .is_none_or(|head| edge_hash(head) != track.mark.head)
            {
                continue;
            }
            if view == Reading::Raw {
                let edges = Edges::read(survey::open(&file, view)?.file(), len)?;
                if !edges.is_some_and(|edges| edges.mark(None).agrees_with(&track.mark)) {
                    continue;
                } else if !is_thorough || len <= 2 * EDGE as u64 || track.mark.checksum.is_none() {
                    return Ok(Some(view));
                }
            }
            let surveyed = self.surveys.ask(&file, view, len)?;
            if surveyed.len == len && surveyed.mark.agrees_with(&track.mark) {
                return Ok(Some(view));
            }
        }
        Ok(None)
    }

    /// The first KiB of a file as it is and, if it is compressed and `may_be_packed`, decompressed.
    pub(super) fn heads(
        &mut self,
        index: usize,
        may_be_packed: bool,
    ) -> Answer<Vec<(Reading, Vec<u8>)>> {
        let (file, mut head) = (&self.files[index].file, vec![0; EDGE]);
        let len = survey::open(file, Reading::Raw)?.file().read_at(&mut head, 0)?;
        head.truncate(len);
        let is_packed = may_be_packed && looks_compressed(&head);
        let mut heads = vec![(Reading::Raw, head)];
        if is_packed {
            heads.push((
                Reading::Unpacked,
                self.surveys.ask(file, Reading::Unpacked, EDGE as u64)?.head,
            ));
        }
        Ok(heads)
    }
}

fn may_be_gone(track: &Track) -> bool {
    track.deadline.standing(clock::now()).may_be_gone()
}
