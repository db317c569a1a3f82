//! Compares one given file with the chunks sealed for it.
//!
//! While chunks match where they should be, they are checked whole and on all cores. From the
//! first that does not, pieces are followed one by one through their hints until order returns.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use jiff::Timestamp;

use super::align::{Ahead, REACHES};
use super::catalog::SealedChunk;
use super::damage::{Damage, Spans};
use super::verdict::FindingKind::{Altered, Inserted, Removed};
use crate::hash::Hash;
use crate::log::format::chunk::{self, Piece};
use crate::log::format::entry::Position;
use crate::log::source::{Source, WINDOW};
use crate::log::status::is_in_future;
use crate::{Progress, Result, cores, merkle};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_CHUNKS: usize = 1024;

/// What became of the sealed lines.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) damage: Damage,
    pub(super) unproven: Spans,
    pub(super) late: Spans,
    /// The pruned lines, and the latest time among their seals.
    pub(super) pruned: Option<(RangeInclusive<u64>, Timestamp)>,
    /// Those of the first and the last proven chunk.
    pub(super) times: Option<RangeInclusive<Timestamp>>,
}

struct Comparison<'a, I> {
    source: &'a mut Source,
    chunks: I,
    /// Read, and not yet compared or taken apart.
    upcoming: VecDeque<SealedChunk>,
    /// The chunks that are taken apart, and their pieces still to be found.
    open: VecDeque<SealedChunk>,
    pieces: VecDeque<Piece>,
    /// The leaves found for the first open chunk, and how many of its pieces were not.
    leaves: Vec<Hash>,
    absent: usize,
    /// Where the chunks before `upcoming` end, and where all of them do.
    sealed: Position,
    end: u64,
    outcome: Outcome,
}

/// Leaves `source` after the last sealed line. `end` is the sealed length.
pub(super) fn compare(
    source: &mut Source,
    chunks: impl Iterator<Item = Result<SealedChunk>>,
    end: u64,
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
        sealed: Position::START,
        end,
        outcome,
    };
    let mut batch_chunks = BATCH_CHUNKS;
    loop {
        let before = this.source.offset();
        if !this.pieces.is_empty() {
            this.follow_piece()?;
        } else if this.read_ahead(1)? {
            // After a mismatch, batches start small again, so that dense damage wastes little.
            batch_chunks = if this.match_chunks(batch_chunks)? {
                BATCH_CHUNKS.min(2 * batch_chunks)
            } else {
                1
            };
        } else {
            return Ok(this.outcome);
        }
        progress.add(this.source.offset() - before);
    }
}

impl<I: Iterator<Item = Result<SealedChunk>>> Comparison<'_, I> {
    /// Says whether `count` chunks are upcoming.
    fn read_ahead(&mut self, count: usize) -> Result<bool> {
        while self.upcoming.len() < count
            && let Some(chunk) = self.chunks.next()
        {
            self.upcoming.push_back(chunk?);
        }
        Ok(self.upcoming.len() >= count)
    }

    /// Says whether all the chunks that it tried matched.
    fn match_chunks(&mut self, most: usize) -> Result<bool> {
        let start = self.upcoming[0].chunk.start;
        if start.offset > self.sealed.offset {
            // The seals in between are gone, which the check of the chain has reported.
            self.outcome.unproven.add(self.sealed.line..=start.last_line().max(self.sealed.line));
            self.source.skip(start.offset - self.sealed.offset);
            self.sealed = start;
        }
        let (mut count, mut len) = (0, 0);
        while count < most
            && len < BATCH_BYTES
            && self.read_ahead(count + 1)?
            && self.upcoming[count].chunk.start.offset == start.offset + len as u64
        {
            (count, len) = (count + 1, len + self.upcoming[count].chunk.len);
        }
        let bytes = self.source.peek(len);
        let matches = cores::map(
            &self.upcoming.make_contiguous()[..count],
            |SealedChunk { chunk, details, .. }| {
                let bytes =
                    bytes.get((chunk.start.offset - start.offset) as usize..).unwrap_or_default();
                details
                    .as_ref()
                    .is_some_and(|details| chunk.matches(chunk::seed_of(details), bytes))
            },
        );
        for is_match in matches {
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

    /// Takes chunks apart until `count` pieces are ahead, as far as they adjoin and have sound
    /// hints. Says whether it got there.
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
        // Nothing agrees within reach. The lengths tell which side has more to give.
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
        let found = self.pieces[0].find(self.source.line());
        found.inspect(|(len, leaf)| {
            self.source.skip(*len as u64);
            self.settle(Some(*leaf));
        });
        found.is_some()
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
            lost.inspect(|_| self.settle(None));
        }
    }

    /// Is done with the first piece, and with its chunk if it was the last.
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
        SealedChunk { chunk, time, details, is_sound }: &SealedChunk,
        is_match: bool,
    ) {
        let outcome = &mut self.outcome;
        if chunk.late {
            outcome.late.add(chunk.lines());
        }
        if is_match {
            outcome.times =
                Some(outcome.times.as_ref().map_or(*time, |times| *times.start())..=*time);
            return;
        }
        outcome.unproven.add(chunk.lines());
        if details.is_none() && *is_sound {
            let (lines, newest) = outcome.pruned.take().unwrap_or((chunk.lines(), Timestamp::MIN));
            // A wrong clock dated it, unless no later seal of the span has a sane time.
            let newest = if is_in_future(newest) { *time } else { newest.max(*time) };
            outcome.pruned = Some((*lines.start()..=*chunk.lines().end(), newest));
        }
    }
}
