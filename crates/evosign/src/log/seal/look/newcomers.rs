//! Decides what a file is that no track accounts for: a new log, a rotation's copy, or no log at all.

use std::collections::HashMap;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::super::survey::{self, Cursor, END, Surveyed, Unknown};
use super::super::track::{EDGE, Edges, Mark};
use super::candidates::Role;
use super::search::{Answer, Family, Search};
use crate::log::clock;
use crate::log::listed::Listed;
use crate::log::logs::LeftOut;
use crate::log::names::{has_packed_name, unpacked, unrotated};
use crate::log::skip::{
    Reason, has_rewritten_content, has_shredded_name, is_database, is_witness_secret,
};
use crate::log::source::{Flaw, Reading, is_stub, looks_compressed};

const MAX_TRACKS: usize = 100_000;
/// `copytruncate` gets this long from its copy to its truncation, and more for a long file.
const COPY_WAIT: SignedDuration = SignedDuration::from_secs(2);
const COPIED_BYTES_A_SECOND: u64 = 50 << 20;
/// After a wait for a truncation that never came, the log is not held back again for this long.
const BETWEEN_WAITS: SignedDuration = SignedDuration::from_mins(1);

pub(super) struct Newcomer {
    pub(super) file: Listed,
    /// The path that it is sealed under.
    pub(super) path: PathBuf,
    pub(super) reading: Reading,
    /// For a rotation from before its log was first sealed: the length and the mark of its start.
    pub(super) predates: Option<(u64, Mark)>,
}

enum Kind {
    Log(Reading),
    LeftOut(Reason),
    /// The file is a copy of another, and is not sealed separately. It takes over the original's
    /// track when the rotation is over.
    Copy,
}

/// The files of a family that are being sealed, and so can have a copy.
struct Originals<'a> {
    live: &'a Path,
    by_stem: HashMap<PathBuf, usize>,
    /// The indices of the newest of these files, at most eight.
    newest: Vec<usize>,
}

impl Search<'_> {
    pub(super) fn sort_newcomers(
        &mut self,
        live: &Path,
        family: &Family,
        waiting_since: &mut HashMap<[u64; 2], Timestamp>,
    ) {
        let mut free: Vec<_> = family
            .files
            .iter()
            .map(|(_, index)| *index)
            .filter(|index| self.is_free(*index))
            .collect();
        if free.is_empty() {
            return;
        }
        let mut originals = Originals { live, by_stem: HashMap::new(), newest: Vec::new() };
        for (_, index) in family.files.iter().filter(|(_, index)| self.owners.contains_key(index)) {
            originals.add(&self.files[*index].file, *index);
        }
        // An original is taken in before its compressed copy.
        free.sort_by_key(|index| has_packed_name(&self.files[*index].file.path));
        let is_settled = !family.tracks.iter().any(|track| self.is_undecided(track));
        for index in free {
            let file = self.files[index].file.clone();
            // While a track is undecided, any new rotation may turn out to be its file. So only the
            // live file is taken in.
            if !is_settled && file.path != live {
                continue;
            }
            match self.kind(index, family, &originals, waiting_since) {
                Err(why) => self.put_off(index, why),
                _ if self.files[index].is_stray() => {}
                Ok(Kind::Copy) => {}
                Ok(Kind::LeftOut(reason)) => {
                    self.plan.outlook.left_out.push(LeftOut::new(&file, reason))
                }
                Ok(Kind::Log(reading)) => match self.newcomer(index, family, reading) {
                    Ok(newcomer) => {
                        self.plan.newcomers.push(newcomer);
                        originals.add(&file, index);
                    }
                    Err(why) => self.put_off(index, why),
                },
            }
        }
    }

    fn kind(
        &mut self,
        index: usize,
        family: &Family,
        originals: &Originals,
        waiting_since: &mut HashMap<[u64; 2], Timestamp>,
    ) -> Answer<Kind> {
        let (file, is_stray) = (self.files[index].file.clone(), self.files[index].is_stray());
        let is_rotation = file.path != originals.live;
        if is_stray && (!is_rotation || has_packed_name(&file.path)) {
            return Ok(Kind::Copy);
        } else if file.stamp.len == 0 && !is_rotation {
            return Ok(Kind::LeftOut(Reason::Empty));
        }
        let source = survey::open(&file, Reading::Raw)?;
        let mut start = [0; 32];
        let start = source.file().read_at(&mut start, 0).map(|len| &start[..len])?;
        let is_named = self.plan.outlook.scope.named.contains(originals.live);
        let has_been_a_log = family
            .tracks
            .iter()
            .any(|track| track.name.path == originals.live || !is_database(&file, start));
        let is_rewritten = !is_named && !has_been_a_log && has_rewritten_content(&file, start);
        if is_rewritten || is_witness_secret(&file, start) {
            return Ok(Kind::LeftOut(Reason::NotAppendOnly));
        } else if ((is_rotation && !family.tracks.is_empty()) || has_shredded_name(&file.path))
            && self.is_shredded(&file.path)
        {
            return Ok(Kind::LeftOut(Reason::Shredded));
        }

        let (reading, content) = match self.unpacked_content(&file, start)? {
            Some(content) => (Reading::Unpacked, content),
            None => {
                let edges = Edges::read(source.file(), file.stamp.len)?.ok_or(Unknown::Raced)?;
                (
                    Reading::Raw,
                    Surveyed {
                        len: file.stamp.len,
                        mark: edges.mark(None),
                        head: edges.head,
                        flaw: None,
                    },
                )
            }
        };
        if is_rotation {
            if self.is_copy(&file, &content, originals, waiting_since)? {
                return Ok(Kind::Copy);
            }
            self.check_none_was_cut(originals)?;
        }
        Ok(if content.len == 0 || (has_packed_name(&file.path) && is_stub(start)) {
            Kind::LeftOut(Reason::Empty)
        } else if self.chain.table.len() + self.plan.newcomers.len() >= MAX_TRACKS {
            Kind::LeftOut(Reason::TooMany)
        } else {
            Kind::Log(reading)
        })
    }

    /// What a compressed file holds. One that does not decompress, or has bytes besides its
    /// content, is sealed as it is on the disk.
    fn unpacked_content(&mut self, file: &Listed, start: &[u8]) -> Answer<Option<Surveyed>> {
        if !looks_compressed(start) {
            return Ok(None);
        }
        let content = self.surveys.ask(file, Reading::Unpacked, END)?;
        let is_sound = match content.flaw {
            None => true,
            Some(Flaw::Unfinished) => content.len > 0 || has_packed_name(&file.path),
            Some(_) => false,
        };
        Ok(is_sound.then_some(content))
    }

    fn is_copy(
        &mut self,
        file: &Listed,
        content: &Surveyed,
        originals: &Originals,
        waiting_since: &mut HashMap<[u64; 2], Timestamp>,
    ) -> Answer<bool> {
        let is_unfinished =
            content.flaw.is_some() || file.path.extension().is_some_and(|own| own == "tmp");
        let unfinished_of = if is_unfinished { &originals.newest[..] } else { &[] };
        for index in originals.by_stem.get(&unpacked(&file.path)).into_iter().chain(unfinished_of) {
            if self.begins_with(*index, content)? {
                return Ok(true);
            }
        }
        // `web-2.log` may be a log of its own with the same lines, so it is a copy only for a moment.
        let is_surely_rotation = unrotated(&file.path).is_some();
        let Some(&index) = originals.by_stem.get(originals.live) else { return Ok(false) };
        let log = self.files[index].file.clone();
        // A log that was emptied and got the same lines again is a second log.
        let is_rewritten = self.owners.get(&index).is_some_and(|(track, _)| {
            !track.stamp.is_same_file(&log.stamp)
                || (track.stamp.len >= log.stamp.len && !track.stamp.is_unchanged(&log.stamp))
        });
        let is_copied_since =
            file.stamp.modified_nanos > log.stamp.modified_nanos && !has_packed_name(&file.path);
        if (is_rewritten && !is_copied_since) || !self.begins_with(index, content)? {
            return Ok(false);
        } else if content.len == log.stamp.len && is_surely_rotation {
            // Two equal files that are first seen together and have the same mtime are separate
            // logs. A copy would be newer than its original.
            let is_first_sight = !self.owners.contains_key(&index);
            if is_first_sight && has_packed_name(&file.path) {
                return Ok(false);
            }
            let margin = i64::from(is_first_sight);
            return Ok(log.stamp.modified_nanos.saturating_add(margin)
                <= file.stamp.modified_nanos
                && self.has_same_middle(file, content, &log)?);
        }
        // `copytruncate` loses what is written between its copy and its truncation. Sealed
        // meanwhile, those lines would be missing for good.
        let is_under_way = is_being_copied(&log, file, waiting_since);
        if is_under_way {
            self.plan.limits.insert(log.path, content.len);
            self.plan.outlook.waits = true;
        }
        Ok(is_under_way)
    }

    /// Fails with `Unknown::Raced` if an original has lost its track's lines since this look matched
    /// the two. Its copy then no longer looks like one, and would be sealed as a second log.
    fn check_none_was_cut(&mut self, originals: &Originals) -> Answer<()> {
        for &index in &originals.newest {
            let Some(&(track, Reading::Raw)) = self.owners.get(&index) else { continue };
            let listed = &self.files[index].file;
            let is_as_listed = Listed::at(&listed.path).is_ok_and(|now| now.stamp == listed.stamp);
            if !is_as_listed && self.holds(track, index, false)?.is_none() {
                return Err(Unknown::Raced);
            }
        }
        Ok(())
    }

    fn has_same_middle(&mut self, file: &Listed, content: &Surveyed, log: &Listed) -> Answer<bool> {
        let own = match content.mark.checksum {
            Some(_) => content.mark,
            None => self.surveys.ask(file, Reading::Raw, content.len)?.mark,
        };
        Ok(self.surveys.ask(log, Reading::Raw, content.len)?.mark.agrees_with(&own))
    }

    fn begins_with(&mut self, index: usize, content: &Surveyed) -> Answer<bool> {
        let file = self.files[index].file.clone();
        if self.heads(index, true)?.len() == 1 {
            let edges = Edges::read(survey::open(&file, Reading::Raw)?.file(), content.len)?;
            return Ok(edges.is_some_and(|edges| edges.mark(None).agrees_with(&content.mark)));
        }
        let surveyed = self.surveys.ask(&file, Reading::Unpacked, content.len)?;
        Ok(surveyed.len == content.len && surveyed.mark.agrees_with(&content.mark))
    }

    fn newcomer(&mut self, index: usize, family: &Family, reading: Reading) -> Answer<Newcomer> {
        let file = self.files[index].file.clone();
        let Role::Rotation(log) = &self.files[index].role else {
            return Ok(Newcomer { path: file.path.clone(), file, reading, predates: None });
        };
        let mut predates = None;
        if !self.chain.was_named(log) && !family.tracks.iter().any(|track| track.is_sealed()) {
            let mut cursor = Cursor::open(&file, reading)?;
            cursor.advance(16 * EDGE as u64, None);
            predates = Some((cursor.source.offset(), cursor.mark()));
        }
        Ok(Newcomer { path: log.clone(), file, reading, predates })
    }
}

impl Originals<'_> {
    fn add(&mut self, file: &Listed, index: usize) {
        self.by_stem.entry(unpacked(&file.path)).or_insert(index);
        if self.newest.len() < 8 {
            self.newest.push(index);
        }
    }
}

/// Whether to wait for `log` to be truncated. Only its owner or root can cause a wait, and a
/// bounded one, so that nobody can keep a log from being sealed by planting copies of it.
fn is_being_copied(
    log: &Listed,
    copy: &Listed,
    waiting_since: &mut HashMap<[u64; 2], Timestamp>,
) -> bool {
    let owner = |file: &Listed| file.path.metadata().ok().map(|about| about.uid());
    let wait =
        COPY_WAIT + SignedDuration::from_secs((log.stamp.len / COPIED_BYTES_A_SECOND) as i64);
    if copy.stamp.idle().abs() >= wait || ![Some(0), owner(log)].contains(&owner(copy)) {
        return false;
    }
    let now = clock::now();
    waiting_since.retain(|_, since| now.duration_since(*since).abs() < 2 * wait + BETWEEN_WAITS);
    now.duration_since(*waiting_since.entry(log.stamp.inode).or_insert(now)).abs() < 2 * wait
}
