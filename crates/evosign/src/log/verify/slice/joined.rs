//! Reads the given files as one log, for a store that splits a log by day or joins its rotations.
//!
//! Each sealed file is searched for by its hints, and then compared as usual. Lines before the first
//! and after the last are allowed.

use std::ops::Range;

use jiff::SignedDuration;

use super::super::Audit;
use super::super::balance::Balance;
use super::super::catalog::SealedChunk;
use super::super::compare::Patience;
use super::super::holding::Text;
use super::super::span::Run;
use super::super::verdict::FindingKind::*;
use super::joining::{Placed, in_given_order, join};
use super::part::{Part, Sequel, follow};
use crate::log::clock;
use crate::log::format::chunk::Piece;
use crate::log::logs::Listing;
use crate::log::names::unrotated;
use crate::log::source::Source;
use crate::{Error, Result};

/// Lines that were sealed this close to a bound of the span may be in the neighbouring file.
const MARGIN: SignedDuration = SignedDuration::from_secs(2);
/// Lines that were sealed this lately may be on their way to the store.
const DELAY: SignedDuration = SignedDuration::from_secs(60);
/// How many places that begin like a log are compared with all of it.
const MAX_TRIES: usize = 1000;

/// The edge of the given files that some lines lie beyond.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Start,
    End,
    Either,
}

struct Joined<'a> {
    audit: &'a Audit,
    run: &'a Run,
    text: Text,
    /// Where each part was found.
    found: Vec<(Range<u64>, Part<'a>)>,
}

pub(super) fn check<'a>(
    audit: &'a Audit,
    run: &'a Run,
    parts: &[Part<'a>],
    listing: &Listing,
    balance: &mut Balance,
) -> Result<()> {
    let log_of = |part: &Part| unrotated(part.home()).unwrap_or_else(|| part.home().to_owned());
    if parts.windows(2).any(|pair| log_of(&pair[0]) != log_of(&pair[1])) {
        return Err(Error::Unsupported(
            "joined files are one log, but several were sealed: choose one with --only",
        ));
    }
    let (text, files) = join(&in_given_order(audit, listing), balance)?;
    let (mut joined, mut absent) = (Joined { audit, run, text, found: Vec::new() }, Vec::new());
    for part in parts {
        if !part.chunks().all(|sealed| sealed.is_ok_and(|sealed| sealed.details.is_some())) {
            part.note_absence(Pruned, "cannot be found, since seals of them are pruned", balance);
        } else if balance.findings.has(Unreadable) {
            part.note_absence(Unreadable, "may be in what cannot be read", balance);
        } else if !joined.enter(part, balance)? {
            absent.push(part);
        }
    }
    for part in absent {
        // Only what comes before or after all that was found can lie beyond an edge.
        let is_older = |(_, other): &(_, Part)| other.sealed().serial < part.sealed().serial;
        if joined.found.iter().any(is_older) == joined.found.iter().all(is_older)
            && !joined.found.is_empty()
        {
            joined.note_beyond_edge(part, false, Edge::Either, balance)?;
        } else {
            part.note_absence(Missing, "are not in the given files", balance);
        }
    }
    joined.judge_order(balance);
    joined.note_further_lines(&files, balance);
    Ok(())
}

impl<'a> Joined<'a> {
    /// Returns `false` if nothing of the part is found.
    fn enter(&mut self, part: &Part<'a>, balance: &mut Balance) -> Result<bool> {
        // A rotation most likely follows the one before it.
        let (mut first_place, after_last) = (None, self.found.last().map(|(bytes, _)| bytes.end));
        for start in after_last.into_iter().chain([0]) {
            let mut places = Places::of(part, &self.text, 0..usize::MAX)?;
            places.source.seek(start);
            for _ in 0..MAX_TRIES {
                let Some(offset) = places.next(self)? else { break };
                first_place = first_place.or(Some(offset));
                if self.enter_if_intact(part, offset, balance)? {
                    return Ok(true);
                }
            }
        }
        if first_place.is_none() && self.enter_without_start(part, balance)? {
            return Ok(true);
        }
        // Any two of its first lines show where it was, so that the damage can be named.
        for first in [0, 1, 2, 4, 8, 16] {
            if first_place.is_none() {
                first_place = Places::of(part, &self.text, first..first + 2)?.next(self)?;
            }
        }
        first_place
            .map_or(Ok(false), |offset| self.enter_damaged(part, offset, balance).map(|()| true))
    }

    /// Records the part if it is there from `offset` on, up to its own end or that of the text.
    fn enter_if_intact(
        &mut self,
        part: &Part<'a>,
        offset: u64,
        balance: &mut Balance,
    ) -> Result<bool> {
        let (mut outcome, mut source) =
            part.compare(&self.text, offset, Patience::UntilMismatch)?;
        let (end, has_more) = (source.offset(), !source.peek(1).is_empty());
        if self.overlaps(offset..end)
            || !(outcome.is_whole || part.is_cut_by_the_end(&outcome, &mut source)?)
        {
            return Ok(false);
        }
        let (mut there, mut rest) = (*part, *part);
        (there.end, rest.start, outcome.is_whole) = (outcome.reached, outcome.reached, true);
        self.found.push((offset..end, *part));
        if there.start != there.end {
            there.enter(&self.text, outcome, has_more, balance);
        }
        self.note_beyond_edge(&rest, has_more, Edge::End, balance)?;
        Ok(true)
    }

    /// Records the part if the text begins in the middle of it.
    fn enter_without_start(&mut self, part: &Part<'a>, balance: &mut Balance) -> Result<bool> {
        if self.overlaps(0..1) {
            return Ok(false);
        }
        let first_line = self.text.open()?.line().to_vec();
        let (mut first_fit, mut tries) = (None, 0..MAX_TRIES);
        for sealed in part.chunks() {
            let SealedChunk { chunk, details: Some(details), .. } = sealed? else { continue };
            let pieces: Vec<_> = chunk.pieces(&details).collect();
            let starts =
                (0..pieces.len()).filter(|place| pieces[*place].find(&first_line).is_some());
            for (place, _) in starts.zip(&mut tries) {
                let mut source = self.text.open()?;
                if follow(&mut source, pieces[place..].iter().copied()) == Sequel::Differs {
                    continue;
                }
                let (mut before, mut after, is_cut) = (*part, *part, place > 0);
                (before.end, after.start) =
                    if is_cut { (chunk.end(), chunk.end()) } else { (chunk.start, chunk.start) };
                let offset = if is_cut { source.offset() } else { 0 };
                first_fit = first_fit.or(Some((before, after, is_cut, offset)));
                if self.enter_if_intact(&after, offset, balance)? {
                    return self
                        .note_beyond_edge(&before, is_cut, Edge::Start, balance)
                        .map(|()| true);
                }
            }
        }
        let Some((before, after, is_cut, offset)) = first_fit else { return Ok(false) };
        self.note_beyond_edge(&before, is_cut, Edge::Start, balance)?;
        self.enter_damaged(&after, offset, balance).map(|()| true)
    }

    fn enter_damaged(&mut self, part: &Part<'a>, offset: u64, balance: &mut Balance) -> Result<()> {
        let (outcome, source) = part.compare(&self.text, offset, Patience::ToTheEnd)?;
        if outcome.is_whole {
            if self.overlaps(offset..source.offset()) {
                part.note_absence(Missing, "are there only as lines of another rotation", balance);
                return Ok(());
            }
            self.found.push((offset..source.offset(), *part));
        }
        part.enter(&self.text, outcome, true, balance);
        Ok(())
    }

    /// Reports the chunks of `rest`, which lie before or after all of the text. With `is_cut`, one
    /// of them is partly there. Only that one, and those at a bound of the span, are no fault.
    fn note_beyond_edge(
        &self,
        rest: &Part,
        is_cut: bool,
        edge: Edge,
        balance: &mut Balance,
    ) -> Result<()> {
        let (mut chunks, mut far) = (0, 0);
        let (mut is_first_far, mut is_last_far) = (false, false);
        for sealed in rest.chunks() {
            is_last_far = !self.is_at_a_bound(&sealed?);
            is_first_far |= chunks == 0 && is_last_far;
            (chunks, far) = (chunks + 1, far + usize::from(is_last_far));
        }
        let is_cut_one_far = if edge == Edge::End { is_first_far } else { is_last_far };
        if far > usize::from(is_cut && is_cut_one_far) {
            rest.note_absence(Missing, "are not all in the given files", balance);
        } else if chunks > 0 {
            let side = match edge {
                Edge::Start => "previous",
                Edge::End => "next",
                Edge::Either => "neighbouring",
            };
            rest.note_absence(
                CutShort,
                &format!("reach over the edge of the given files: give the {side} file too"),
                balance,
            );
        }
        Ok(())
    }

    fn is_at_a_bound(&self, SealedChunk { chunk, period, time, .. }: &SealedChunk) -> bool {
        let idle = SignedDuration::from_secs(chunk.idle.into());
        let is_first = *period == self.run.periods.start
            && self.audit.from.is_some_and(|from| time.duration_since(from) - idle < MARGIN);
        is_first
            || match self.audit.end_of_span() {
                Some(to) => period + 1 == self.run.periods.end && to.duration_since(*time) < MARGIN,
                None => clock::now().duration_since(*time) < DELAY && !self.found.is_empty(),
            }
    }

    /// The files of one log must follow each other in order, with nothing between them.
    fn judge_order(&mut self, balance: &mut Balance) {
        self.found.sort_by_key(|(bytes, _)| bytes.start);
        for pair in self.found.windows(2) {
            let [(before, older), (after, newer)] = pair else { continue };
            if older.home() == newer.home() && older.sealed().serial > newer.sealed().serial {
                let message = format!(
                    "the lines of an older {} stand after those of a newer one",
                    newer.home().display()
                );
                balance.findings.of_file(Reordered, &self.text.shown, Some(newer.lines()), message);
            } else if before.end < after.start && !balance.findings.has(Altered) {
                let message = format!(
                    "it has {} bytes at a rotation of {} that these seals do not cover",
                    after.start - before.end,
                    older.home().display()
                );
                balance.findings.of_file(Unsealed, &self.text.shown, None, message);
            }
        }
    }

    /// Names the `files` that have lines before or after all the sealed ones.
    fn note_further_lines(&self, files: &[Placed], balance: &mut Balance) {
        let (Some((first, _)), Some((last, _))) = (self.found.first(), self.found.last()) else {
            return;
        };
        if !balance.findings.is_clean() {
            return;
        }
        for (file, bytes) in files {
            let before = bytes.end.min(first.start).saturating_sub(bytes.start);
            let after = bytes.end.saturating_sub(bytes.start.max(last.end));
            for (kind, len, side, order) in
                [(Skipped, before, "first", "before"), (NewerLines, after, "last", "after")]
            {
                let what = if len == bytes.end - bytes.start {
                    "all of it is".to_owned()
                } else {
                    format!("its {side} {len} bytes are")
                };
                if len > 0 {
                    balance.findings.of_file(
                        kind,
                        file,
                        None,
                        format!("{what} {order} these sealed lines, and not proven"),
                    );
                }
            }
        }
    }

    fn overlaps(&self, bytes: Range<u64>) -> bool {
        self.found.iter().any(|(own, _)| own.start < bytes.end && bytes.start < own.end)
    }
}

/// The places in a text where some pieces stand in a row.
struct Places {
    source: Source,
    pieces: Vec<Piece>,
    /// The first piece is the end of a line.
    starts_mid_line: bool,
    /// The bytes of the part before that piece.
    skipped: u64,
}

impl Places {
    /// Looks for those of the part's first pieces that are `wanted`.
    fn of(part: &Part, text: &Text, wanted: Range<usize>) -> Result<Self> {
        // A piece with neither end of its line cannot be searched for.
        let mut rest = *part;
        for sealed in part.chunks() {
            let chunk = sealed?.chunk;
            if !chunk.start.mid_line || chunk.open_len < chunk.len {
                break;
            }
            rest.start = chunk.end();
        }
        let pieces = rest.samples()?.into_iter().take(wanted.end).skip(wanted.start).collect();
        let starts_mid_line = rest.start.mid_line && wanted.start == 0;
        Ok(Self {
            source: text.open()?,
            pieces,
            starts_mid_line,
            skipped: rest.start.offset - part.start.offset,
        })
    }

    fn next(&mut self, joined: &Joined) -> Result<Option<u64>> {
        let Some(first) = self.pieces.first() else { return Ok(None) };
        loop {
            let (at, line) = (self.source.offset(), self.source.line());
            let start = if self.starts_mid_line {
                first.start_as_end_of(line)
            } else {
                first.find(line).map(|_| 0)
            };
            let len = line.len() as u64;
            self.source.skip(len);
            if len == 0 {
                return joined.text.close(&mut self.source).map(|()| None);
            }
            let Some(offset) = start.map(|start| at + start as u64) else { continue };
            if offset >= self.skipped && !joined.overlaps(offset..offset + 1) {
                let mut ahead = joined.text.open()?;
                ahead.seek(offset);
                if follow(&mut ahead, self.pieces.iter().copied()) != Sequel::Differs {
                    return Ok(Some(offset - self.skipped));
                }
            }
        }
    }
}
