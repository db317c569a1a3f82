//! The damage in one file, gathered into as few findings as describe it.

use std::ops::RangeInclusive;
use std::path::Path;

use super::verdict::{FindingKind, Findings};
use crate::log::format::chunk::Piece;

/// Reordered lines are recognised only within these limits: the first `MOVES` spans of damage, each
/// of at most `MOVED_LINES` lines of at most `MOVED_LINE_LEN` bytes.
const MOVES: usize = 64;
const MOVED_LINES: usize = 64;
const MOVED_LINE_LEN: usize = 2048;
/// Beyond this many spans, the rest of the damage is reported as one.
const MAX_SPANS: usize = 10_000;

#[derive(Default)]
pub(super) struct Damage(Vec<Span>);

struct Span {
    kind: FindingKind,
    lines: RangeInclusive<u64>,
    /// The pieces that are not there, and the lines that are there instead. `None` if too many.
    swapped: Option<(Vec<Piece>, Vec<Vec<u8>>)>,
}

impl Damage {
    /// Records damage at `line`: a sealed piece that is `lost`, a `stray` line that was not sealed,
    /// or one in place of the other.
    pub(super) fn add(
        &mut self,
        kind: FindingKind,
        line: u64,
        lost: Option<Piece>,
        stray: Option<&[u8]>,
    ) {
        let is_small = self.0.len() < MOVES;
        let span = self.span(kind, line);
        span.swapped =
            span.swapped.take().filter(|_| is_small).and_then(|(mut pieces, mut lines)| {
                pieces.extend(lost);
                lines.extend(stray.map(<[u8]>::to_vec));
                let fits = pieces.len().max(lines.len()) <= MOVED_LINES
                    && stray.is_none_or(|line| line.len() <= MOVED_LINE_LEN);
                fits.then_some((pieces, lines))
            });
    }

    /// Records that at least one of `lines` was altered. Their chunk's root does not match but
    /// every hint does, so the line cannot be singled out.
    pub(super) fn add_unlocated(&mut self, lines: RangeInclusive<u64>) {
        let span = self.span(FindingKind::Altered, *lines.start());
        (span.lines, span.swapped) = (*span.lines.start().min(lines.start())..=*lines.end(), None);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn report(&self, file: &Path, findings: &mut Findings) {
        let small = || self.0.iter().filter_map(|span| span.swapped.as_ref());
        let is_found = |piece: &Piece| {
            small().flat_map(|(_, lines)| lines).any(|line| piece.find(line).is_some())
        };
        let is_sealed = |line: &Vec<u8>| {
            small().flat_map(|(pieces, _)| pieces).any(|piece| piece.find(line).is_some())
        };
        for Span { kind, lines, swapped } in &self.0 {
            let is_move = swapped.as_ref().is_some_and(|(pieces, lines)| {
                pieces.iter().all(is_found) && lines.iter().all(is_sealed)
            });
            let (kind, message) = match kind {
                _ if is_move => (FindingKind::Reordered, "not in the order that was sealed"),
                FindingKind::Removed => (*kind, "sealed, but not in the file"),
                FindingKind::Inserted => (*kind, "in the file, but not sealed there"),
                _ => (*kind, "not what was sealed"),
            };
            findings.of_file(kind, file, Some(lines.clone()), message);
        }
    }

    fn span(&mut self, kind: FindingKind, line: u64) -> &mut Span {
        let is_full = self.0.len() >= MAX_SPANS;
        match self.0.last_mut() {
            Some(last)
                if is_full
                    || (last.kind == kind
                        && line >= *last.lines.start()
                        && line <= last.lines.end() + 1) =>
            {
                last.lines = *last.lines.start()..=line.max(*last.lines.end());
                last.kind = if last.kind == kind { kind } else { FindingKind::Altered };
            }
            _ => self.0.push(Span { kind, lines: line..=line, swapped: Some(Default::default()) }),
        }
        self.0.last_mut().expect("one was just pushed")
    }
}

/// Line numbers, added in order.
#[derive(Clone, Default)]
pub(super) struct Spans(pub(super) Vec<RangeInclusive<u64>>);

impl Spans {
    /// Adds `lines`. Past `MAX_SPANS` the last span grows over the gaps, so use this only for sets
    /// that are safe to overstate, such as the unproven lines.
    pub(super) fn add(&mut self, lines: RangeInclusive<u64>) {
        let is_full = self.0.len() >= MAX_SPANS;
        match self.0.last_mut() {
            Some(last) if is_full || *lines.start() <= last.end() + 1 => {
                *last = *last.start()..=*lines.end().max(last.end())
            }
            _ => self.0.push(lines),
        }
    }

    /// Replaces the spans by all the lines from 1 to `last`.
    pub(super) fn cover(&mut self, last: u64) {
        self.0 = Vec::from([1..=last]);
    }

    /// The lines from 1 to `last` that are not among these.
    pub(super) fn complement(&self, last: u64) -> Vec<RangeInclusive<u64>> {
        let starts = [1].into_iter().chain(self.0.iter().map(|span| span.end() + 1));
        let ends = self.0.iter().map(|span| span.start() - 1).chain([last]);
        starts.zip(ends).map(|(start, end)| start..=end).filter(|span| !span.is_empty()).collect()
    }
}
