//! After a line that does not match: where do the seals and the file agree again?
//!
//! The search widens step by step, so small damage is cheap and any damage is bounded.

use std::collections::VecDeque;

use crate::log::format::chunk::{Piece, first_line};

/// How far ahead each attempt looks, in pieces and in lines.
pub(super) const REACHES: [usize; 4] = [8, 128, 2048, 65_536];

/// The pieces and the lines ahead.
pub(super) struct Ahead<'a> {
    pub(super) pieces: &'a VecDeque<Piece>,
    pub(super) bytes: &'a [u8],
    /// Where each line starts.
    pub(super) starts: Vec<usize>,
}

impl<'a> Ahead<'a> {
    pub(super) fn new(pieces: &'a VecDeque<Piece>, bytes: &'a [u8], reach: usize) -> Self {
        let next = |start: &usize| Some(start + first_line(&bytes[*start..]).len());
        let starts = std::iter::successors(Some(0), next).take_while(|start| *start < bytes.len());
        Self { pieces, bytes, starts: starts.take(reach + 1).collect() }
    }

    /// The fewest pieces and lines to pass over before two pieces in a row match.
    pub(super) fn resync(&self, reach: usize) -> Option<(usize, usize)> {
        let (pieces, lines) = (self.pieces.len().min(reach), self.starts.len().min(reach));
        // Trying every pair would be quadratic. So a few pieces are looked for among all the lines,
        // and a few lines among all the pieces.
        let anchors =
            |count| (0..count).filter(|at: &usize| *at < REACHES[0] || at.is_power_of_two());
        let along_lines = anchors(pieces).filter_map(|piece| {
            (0..lines).find(|line| self.agree(piece, *line)).map(|line| (piece, line))
        });
        let along_pieces = anchors(lines).filter_map(|line| {
            (0..pieces).find(|piece| self.agree(*piece, line)).map(|piece| (piece, line))
        });
        let earliest = along_lines.chain(along_pieces).map(|(mut piece, mut line)| {
            while piece > 0
                && line > 0
                && self.matched_len(piece - 1, self.line(line - 1)).is_some()
            {
                (piece, line) = (piece - 1, line - 1);
            }
            (piece, line)
        });
        earliest.min_by_key(|(piece, line)| (piece + line, piece.abs_diff(*line)))
    }

    /// Whether `piece` matches `line` and the next piece matches too, unless either side ends
    /// there. One match alone could be a line that the log repeats.
    fn agree(&self, piece: usize, line: usize) -> bool {
        self.matched_len(piece, self.line(line)).is_some_and(|len| {
            let rest = first_line(&self.bytes[self.starts[line] + len..]);
            piece + 1 == self.pieces.len()
                || rest.is_empty()
                || self.matched_len(piece + 1, rest).is_some()
        })
    }

    fn matched_len(&self, piece: usize, line: &[u8]) -> Option<usize> {
        self.pieces[piece].find(line).map(|(len, _)| len)
    }

    fn line(&self, line: usize) -> &[u8] {
        match self.starts[line..] {
            [start, end, ..] => &self.bytes[start..end],
            _ => first_line(&self.bytes[self.starts[line]..]),
        }
    }
}
