//! Compares one given file with the chunks sealed for it.
//!
//! While chunks match where they should be, they are checked whole and on all cores. From the first
//! that does not, its pieces (lines) are matched one by one against their hints, until the file and
//! the seals agree again.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use jiff::Timestamp;

use super::align::{Ahead, REACHES};
use super::catalog::SealedChunk;
use super::damage::{Damage, Spans};
use super::verdict::FindingKind::{Altered, Inserted, Removed};
use crate::hash::Hash;
use crate::log::format::chunk::{self, Piece};
use crate::log::format::place::Position;
use crate::log::source::{Source, WINDOW, read_aligned};
use crate::{Progress, Result, cores, merkle};

/// How many bytes are checked in one batch. A compressed file's batch is smaller because it is held
/// in memory whole; with a plain file, each core reads its own runs of chunks.
const PACKED_BATCH: usize = 2 << 20;
const PLAIN_BATCH: usize = 32 << 20;
const RUN_BYTES: usize = 128 << 10;
const BATCH_CHUNKS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    /// Stop at the first mismatch. That is enough to learn whether the file holds the log.
    UntilMismatch,
    /// Compare everything, to report which lines differ.
    ToTheEnd,
}

/// What became of the sealed lines.
#[derive(Default)]
pub(super) struct Outcome {
    /// Every chunk that can be checked matched in its place, and the file is long enough for all.
    pub(super) is_whole: bool,
    pub(super) damage: Damage,
    pub(super) unproven: Spans,
    pub(super) late: Spans,
    /// The pruned lines, and whether any of them is within its own retention.
    pub(super) pruned: Option<(RangeInclusive<u64>, bool)>,
    /// The first lines, if their seals are gone with the start of the chain.
    pub(super) before_the_chain: Option<RangeInclusive<u64>>,
    /// The times that the seals of the first and the last proven chunk claim.
    pub(super) times: Option<RangeInclusive<Timestamp>>,
    /// Where the chunks end that were compared.
    pub(super) reached: Position,
    /// Where the matching chunks lie in the file.
    pub(super) shifts: Vec<Shift>,
}

/// From this sealed offset on, the bytes lie so many further on in the file.
#[derive(Clone, Copy)]
pub(super) struct Shift {
    pub(super) from: u64,
    pub(super) by: i64,
}

struct Comparison<'a, I> {
    source: &'a mut Source,
    chunks: I,
    /// Chunks that were read from the catalog, and are not yet compared or split into pieces.
    upcoming: VecDeque<SealedChunk>,
    /// Chunks that are being compared piece by piece. `pieces` has those still to be found.
    open: VecDeque<SealedChunk>,
    pieces: VecDeque<Piece>,
    /// The leaves found for the first open chunk, and how many of its pieces were not.
    leaves: Vec<Hash>,
    absent: usize,
    /// Where the chunks before `upcoming` end, and where all of them do.
    sealed: Position,
    end: u64,
    patience: Patience,
    has_mismatch: bool,
    outcome: Outcome,
}

/// Compares `source`, from where it stands, with a log's sealed `chunks`, which reach from `start` to
/// `end`. Unless it stops at a mismatch, it leaves `source` after the last sealed line.
pub(super) fn compare(
    source: &mut Source,
    chunks: impl Iterator<Item = Result<SealedChunk>>,
    Range { start, end }: Range<Position>,
    patience: Patience,
    progress: &Progress,
) -> Result<Outcome> {
    let (upcoming, open, pieces, leaves, outcome) = Default::default();
    let mut this = Comparison {
        source,
        chunks,
        upcoming,
        open,
        pieces,
        leaves,
        absent: 0,
        sealed: start,
        end: end.offset,
        patience,
        has_mismatch: false,
        outcome,
    };
    let (mut batch_chunks, origin) = (1, this.source.offset());
    loop {
        let before = this.source.offset();
        if this.has_mismatch && patience == Patience::UntilMismatch {
            return Ok(Outcome { reached: this.sealed, ..this.outcome });
        } else if !this.pieces.is_empty() {
            this.follow_piece()?;
        } else if this.read_ahead(1)? {
            // Batches start small, and again after a mismatch, so that a wrong file wastes little.
            batch_chunks = if this.match_chunks(batch_chunks)? {
                BATCH_CHUNKS.min(4 * batch_chunks)
            } else {
                1
            };
        } else {
            this.skip_to(end);
            this.outcome.is_whole = !this.has_mismatch
                && this.outcome.damage.is_empty()
                && this.source.offset() - origin == end.offset - start.offset;
            return Ok(Outcome { reached: end, ..this.outcome });
        }
        progress.add(this.source.offset() - before);
    }
}

impl<I: Iterator<Item = Result<SealedChunk>>> Comparison<'_, I> {
    /// Reads chunks until `upcoming` has `count` of them. Returns `false` if they run out first.
    fn read_ahead(&mut self, count: usize) -> Result<bool> {
        while self.upcoming.len() < count
            && let Some(chunk) = self.chunks.next()
        {
            self.upcoming.push_back(chunk?);
        }
        Ok(self.upcoming.len() >= count)
    }

    /// Checks up to `most` upcoming chunks whole, and moves past them. Returns `false` if it
    /// stopped early at a chunk that does not match.
    fn match_chunks(&mut self, most: usize) -> Result<bool> {
        let start = self.upcoming[0].chunk.start;
        self.skip_to(start);
        let most_bytes = if self.source.is_compressed() { PACKED_BATCH } else { PLAIN_BATCH };
        let (mut count, mut len) = (0, 0);
        while count < most
            && len < most_bytes
            && self.read_ahead(count + 1)?
            && self.upcoming[count].chunk.start.offset == start.offset + len as u64
        {
            (count, len) = (count + 1, len + self.upcoming[count].chunk.len);
        }
        for is_match in self.check_batch(count, len) {
            let first = &self.upcoming[0];
            self.has_mismatch |= !is_match && first.details.is_some() && first.is_sound;
            if self.has_mismatch && self.patience == Patience::UntilMismatch {
                return Ok(false);
            }
            if !is_match && self.take_apart(1)? {
                return Ok(false);
            }
            let Some(sealed) = self.upcoming.pop_front() else { break };
            self.source.skip(sealed.chunk.len as u64);
            self.sealed = sealed.chunk.end();
            self.conclude(&sealed, is_match);
        }
        Ok(true)
    }

    /// Passes over bytes whose seals are gone, which the check of the chain has reported.
    fn skip_to(&mut self, start: Position) {
        if start.offset > self.sealed.offset {
            let lines = self.sealed.line..=start.last_line().max(self.sealed.line);
            if self.sealed.offset == 0 {
                self.outcome.before_the_chain = Some(lines.clone());
            }
            self.outcome.unproven.add(lines);
            self.source.skip(start.offset - self.sealed.offset);
            self.sealed = start;
        }
    }

    /// Whether each of the next `count` chunks, of `len` bytes in all, matches what lies ahead.
    fn check_batch(&mut self, count: usize, len: usize) -> Vec<bool> {
        let (chunks, mut runs) = (&self.upcoming.make_contiguous()[..count], Vec::new());
        let (first, mut rest) = (chunks[0].chunk.start.offset, chunks);
        while let [next, ..] = rest {
            let is_near = |other: &SealedChunk| {
                other.chunk.start.offset - next.chunk.start.offset < RUN_BYTES as u64
            };
            runs.extend(rest.split_off(..rest.partition_point(is_near)));
        }
        let span = |run: &[SealedChunk]| {
            run[0].chunk.start.offset - first..run[run.len() - 1].chunk.end().offset - first
        };
        let check = |run: &[SealedChunk], bytes: &[u8]| -> Vec<bool> {
            let matches = |SealedChunk { chunk, details, .. }: &SealedChunk| {
                let bytes = bytes
                    .get((chunk.start.offset - run[0].chunk.start.offset) as usize..)
                    .unwrap_or_default();
                details
                    .as_ref()
                    .is_some_and(|details| chunk.matches(chunk::seed_of(details), bytes))
            };
            run.iter().map(matches).collect()
        };
        if self.source.is_compressed() {
            let bytes = self.source.peek(len);
            return cores::map(&runs, |run| {
                check(run, bytes.get(span(run).start as usize..).unwrap_or_default())
            })
            .concat();
        }
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let (file, offset, there) =
            (self.source.file(), self.source.offset(), self.source.remaining().unwrap_or(0));
        let checked = cores::map(&runs, |run| {
            let range = offset + span(run).start.min(there)..offset + span(run).end.min(there);
            BUFFER.with_borrow_mut(|buffer| {
                read_aligned(file, range, buffer).map(|bytes| check(run, bytes))
            })
        });
        match checked.into_iter().collect::<std::io::Result<Vec<_>>>() {
            Ok(matches) => matches.concat(),
            Err(error) => {
                self.source.error = Some(error);
                vec![false; count]
            }
        }
    }

    /// Splits upcoming chunks into pieces until `count` pieces are ahead. Returns `false` if it had
    /// to stop first: at the end, at a gap, or at a chunk without sound hints.
    fn take_apart(&mut self, count: usize) -> Result<bool> {
        while self.pieces.len() < count && self.read_ahead(1)? {
            let SealedChunk { chunk, details: Some(details), is_sound: true, .. } =
                &self.upcoming[0]
            else {
                break;
            };
            if chunk.start.offset != self.sealed.offset {
                break;
            }
            self.pieces.extend(chunk.pieces(details));
            self.sealed = chunk.end();
            self.open.extend(self.upcoming.pop_front());
        }
        Ok(self.pieces.len() >= count)
    }

    fn follow_piece(&mut self) -> Result<()> {
        if self.take_piece_if_there() {
            return Ok(());
        }
        if self.source.line().is_empty() {
            self.pass_over(self.pieces.len(), 0);
            return Ok(());
        }
        let (mut lines, mut has_more) = (0, true);
        for reach in REACHES {
            has_more = self.take_apart(reach + 1)?;
            let ahead =
                Ahead::new(&self.pieces, self.source.peek((reach << 12).min(WINDOW)), reach);
            lines = ahead.starts.len().min(reach);
            if let Some((pieces, lines)) = ahead.resync(reach) {
                self.pass_over(pieces, lines);
                return Ok(());
            }
        }
        // No two lines agree within reach. Guess from the remaining lengths whether lines were
        // removed, inserted or replaced, and pass over some.
        let (sealed, pieces) = (self.end - self.open[0].chunk.start.offset, self.pieces.len());
        match self.source.remaining() {
            _ if !has_more || lines < 2 && self.source.remaining() < Some(sealed) => {
                self.pass_over(pieces.min(lines), pieces.min(lines));
                if self.source.line().is_empty() {
                    self.pass_over(self.pieces.len(), 0);
                }
            }
            Some(there) if there + WINDOW as u64 / 8 < sealed => self.pass_over(pieces / 2, 0),
            Some(there) if there > sealed + WINDOW as u64 => self.pass_over(0, lines.div_ceil(2)),
            _ => self.pass_over(pieces.min(lines), pieces.min(lines)),
        }
        Ok(())
    }

    fn take_piece_if_there(&mut self) -> bool {
        let Some((len, leaf)) = self.pieces[0].find(self.source.line()) else { return false };
        self.source.skip(len as u64);
        self.settle(Some(leaf));
        true
    }

    /// Records that the next `pieces` are not there, and that the next `lines` are instead.
    fn pass_over(&mut self, pieces: usize, lines: usize) {
        let kind = match (pieces, lines) {
            (0, _) => Inserted,
            (_, 0) => Removed,
            _ => Altered,
        };
        let Some(mut number) = self.pieces.front().map(|piece| piece.line) else { return };
        for step in 0..pieces.max(lines) {
            if pieces == lines && step > 0 && self.take_piece_if_there() {
                continue;
            }
            let lost = self.pieces.front().copied().filter(|_| step < pieces);
            number = lost.map_or(number + u64::from(pieces == 0 && step > 0), |piece| piece.line);
            let stray = if step < lines { Some(self.source.line()) } else { None };
            self.outcome.damage.add(kind, number, lost, stray);
            let len = stray.map_or(0, <[u8]>::len);
            self.source.skip(len as u64);
            if lost.is_some() {
                self.settle(None);
            }
        }
    }

    /// Finishes the first pending piece, given its `leaf` if it was found. After a chunk's last
    /// piece, checks the chunk's root.
    fn settle(&mut self, leaf: Option<Hash>) {
        self.pieces.pop_front();
        self.absent += usize::from(leaf.is_none());
        self.leaves.extend(leaf);
        let settled = self.leaves.len() + self.absent;
        if settled < self.open[0].chunk.pieces {
            return;
        }
        let Some(sealed) = self.open.pop_front() else { return };
        let (leaves, is_whole) =
            (std::mem::take(&mut self.leaves), std::mem::take(&mut self.absent) == 0);
        let is_match = is_whole && merkle::root(leaves) == sealed.chunk.root;
        if is_whole && !is_match {
            self.outcome.damage.add_unlocated(sealed.chunk.lines());
        }
        self.conclude(&sealed, is_match);
    }

    fn conclude(
        &mut self,
        SealedChunk { chunk, time, details, is_sound, is_trusted, is_kept, .. }: &SealedChunk,
        is_match: bool,
    ) {
        let outcome = &mut self.outcome;
        if chunk.late {
            outcome.late.add(chunk.lines());
        }
        let by = self.source.offset().wrapping_sub(chunk.end().offset).cast_signed();
        if is_match && outcome.shifts.last().is_none_or(|shift| shift.by != by) {
            outcome.shifts.push(Shift { from: chunk.start.offset, by });
        }
        if is_match && *is_trusted {
            outcome.times =
                Some(outcome.times.as_ref().map_or(*time, |times| *times.start())..=*time);
            return;
        }
        outcome.unproven.add(chunk.lines());
        if details.is_none() && *is_sound {
            let (lines, was_kept) = outcome.pruned.take().unwrap_or((chunk.lines(), false));
            outcome.pruned = Some((*lines.start()..=*chunk.lines().end(), was_kept || *is_kept));
        }
    }
}
