//! Finds the tracks whose inode is gone, by what the other files hold.
//!
//! Where several files have the same lines, the order of rotation decides: a name only ever passes
//! to a newer file. The audit takes a breach of that order for two logs that changed places.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::super::survey::Unknown;
use super::super::track::{EDGE, Track, edge_hash};
use super::is_followed;
use super::may_be_gone;
use super::search::{Family, Search};
use crate::hash::Hash;
use crate::log::names::{Families, Rank, has_packed_name, log_name, unpacked};

/// A track is compared with at most this many files that begin as it does.
const MAX_ALIKE: usize = 256;

/// The free files of a family by how they begin, as positions in the family.
#[derive(Default)]
struct Beginnings {
    by_head: HashMap<Hash, Vec<usize>>,
    /// The files whose first bytes are not known yet, and so may be any track's.
    unknown: Vec<usize>,
}

impl<'a> Search<'a> {
    /// Gives each track the newest file of its family that has its lines and keeps the order.
    pub(super) fn match_in_order(&mut self, live: &Path, family: &Family<'a>) {
        let is_wanted = |this: &Self, track: &Track| {
            this.is_loose(track) && track.end.offset > 0 && !(track.gone && may_be_gone(track))
        };
        let lens: BTreeSet<_> = family
            .tracks
            .iter()
            .filter(|track| is_wanted(self, track))
            .map(|track| head_len(track))
            .collect();
        if lens.is_empty() {
            return;
        }
        let beginnings = self.beginnings(family, &lens);
        let positions: HashMap<_, _> =
            family.files.iter().zip(0..).map(|((_, index), at)| (*index, at)).collect();
        let (mut next, mut has_shifted, mut is_blocked) = (0, false, false);
        for track in family.tracks.iter().filter(|track| !track.gone) {
            if is_wanted(self, track) && is_blocked {
                self.leave_undecided(track);
            } else if is_wanted(self, track) {
                is_blocked =
                    self.try_in_order(track, (live, family), (next, has_shifted), &beginnings)
                        && self.is_undecided(track);
            }
            if let Some(at) = self.place_of(track).and_then(|index| positions.get(&index)) {
                next = next.max(at + 1);
                has_shifted |= unpacked(&self.files[family.files[*at].1].file.path)
                    != unpacked(&track.location);
            }
        }
        if !is_blocked {
            self.match_the_returned(live, family, &beginnings);
        }
    }

    fn beginnings(&mut self, family: &Family, lens: &BTreeSet<usize>) -> Beginnings {
        let mut beginnings = Beginnings::default();
        for (at, (_, index)) in family.files.iter().enumerate() {
            if !self.is_free(*index) || self.files[*index].file.stamp.len == 0 {
                continue;
            }
            let Ok(heads) = self.heads(*index, true) else {
                beginnings.unknown.push(at);
                continue;
            };
            for (_, head) in heads {
                for len in lens.range(..=head.len()) {
                    beginnings.by_head.entry(edge_hash(&head[..*len])).or_default().push(at);
                }
            }
        }
        beginnings
    }

    /// Tries to match `track` to the family's files from position `next` on, and then to newer
    /// names. Returns `true` if it matched or cannot be decided now. `has_shifted` means that a
    /// newer track has moved, so an unchanged name is weak evidence.
    fn try_in_order(
        &mut self,
        track: &'a Track,
        (live, family): (&Path, &Family),
        (next, has_shifted): (usize, bool),
        beginnings: &Beginnings,
    ) -> bool {
        let rank = Rank::of(&track.location, live);
        let first = next.max(family.files.partition_point(|(own, _)| *own < rank));
        let alike = beginnings.by_head.get(&track.mark.head).map_or(&[][..], Vec::as_slice);
        let (newer, older) = alike.split_at(alike.partition_point(|at| *at < first));
        let mut older: Vec<_> = older
            .iter()
            .take(MAX_ALIKE)
            .chain(beginnings.unknown.iter().filter(|at| **at >= first).take(1))
            .copied()
            .collect();
        older.sort();

        // Some programs give newer rotations higher numbers. So a file with a newer rank may match
        // too, if it kept the track's mtime or its name apart from compression.
        let is_akin = |at: &usize| {
            let file = &self.files[family.files[*at].1].file;
            let is_same = file.stamp.modified_nanos == track.stamp.modified_nanos
                || (unpacked(&file.path) == unpacked(&track.location)
                    && (!has_shifted || track.end.offset >= EDGE as u64));
            file.path != live && (rank == Rank::Live || is_same)
        };
        let newer = newer
            .iter()
            .rev()
            .take(MAX_ALIKE)
            .chain(beginnings.unknown.iter().take(MAX_ALIKE))
            .copied()
            .filter(is_akin);
        older.extend(newer.collect::<Vec<_>>());
        older.into_iter().any(|at| {
            let index = family.files[at].1;
            self.is_free(index)
                && !self.is_anothers_copy(track, family, at)
                && self.try_claim(track, index, true)
        })
    }

    /// Matches tracks that were signed as gone to files that came back, from a backup or with a
    /// remounted disk. Having the same lines is not enough: the file needs the old mtime, or else
    /// the old name in a family where nothing else has moved.
    fn match_the_returned(&mut self, live: &Path, family: &Family<'a>, beginnings: &Beginnings) {
        let is_in_place = |track: &&Track| {
            track.gone
                || self
                    .place_of(track)
                    .is_some_and(|index| self.files[index].file.path == track.location)
        };
        let is_quiet = family.tracks.iter().all(is_in_place);
        let newest_at_live = family
            .tracks
            .iter()
            .filter(|track| track.name.path == live)
            .map(|track| track.name.serial)
            .max();
        for track in family.tracks.iter().filter(|track| track.gone && !may_be_gone(track)) {
            let is_its_turn = track.location != live
                || newest_at_live.is_none_or(|newest| newest <= track.name.serial);
            let alike = beginnings
                .by_head
                .get(&track.mark.head)
                .into_iter()
                .flatten()
                .chain(&beginnings.unknown);
            for index in alike.take(MAX_ALIKE).map(|at| family.files[*at].1) {
                let file = &self.files[index].file;
                let has_its_name = file.path == track.location
                    && (file.path == live || file.stamp.len == track.stamp.len);
                let may_be_it = file.stamp.modified_nanos == track.stamp.modified_nanos
                    || (is_quiet && is_its_turn && has_its_name);
                if may_be_it && self.is_loose(track) && self.is_free(index) {
                    self.try_claim(track, index, true);
                }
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
    pub(super) fn match_across(
        &mut self,
        names: &Families,
        families: &BTreeMap<PathBuf, Family<'a>>,
    ) {
        let mut wanted: BTreeMap<usize, HashMap<_, Vec<&Track>>> = BTreeMap::new();
        let mut by_name: HashMap<_, Vec<&Track>> = HashMap::new();
        for track in families.values().flat_map(|family| &family.tracks) {
            if self.is_loose(track) && track.end.offset > 0 {
                by_name.entry(log_name(&track.location)).or_default().push(*track);
                wanted
                    .entry(head_len(track))
                    .or_default()
                    .entry(track.mark.head)
                    .or_default()
                    .push(track);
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
                    // Only tracks of the same log name wait for this file, or one slow file could
                    // hold up every alarm.
                    Err(why) => {
                        let namesakes = by_name.remove(&log_name(&self.files[*index].file.path));
                        self.wait_for(*index, why, namesakes.into_iter().flatten());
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
                for track in alike.into_iter().take(MAX_ALIKE) {
                    if self.try_claim(track, *index, true) {
                        break;
                    }
                }
            }
        }
    }

    /// Whether `track` may have moved to the file at `index`, in another family. Short logs often
    /// begin alike, so a track of under 1 KiB needs more evidence from names and times.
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
            // An old rotation does not become a live log, but a new log may begin as it did.
            let was_live =
                track.location == track.name.path && names.of(&track.location) == track.location;
            is_telling
                || (!track.gone && (has_same_name || is_rotation || was_live))
                || self.files[index].file.stamp.modified_nanos == track.stamp.modified_nanos
        };
        (is_vacant || is_attic) && (is_expected || (is_attic && !track.gone))
    }
}

fn head_len(track: &Track) -> usize {
    track.end.offset.min(EDGE as u64) as usize
}
