//! The chunks that a ledger has of one log, and their comparison with a given text.

use std::path::Path;

use super::super::Audit;
use super::super::balance::Balance;
use super::super::catalog::SealedChunk;
use super::super::compare::{Outcome, Patience, compare};
use super::super::holding::{Holding, Text};
use super::super::ledger::{Book, Ledger};
use super::super::sealed_log::Log;
use super::super::verdict::FindingKind::{self, *};
use super::super::verdict::ProvenFile;
use crate::Result;
use crate::log::format::chunk::{Chunk, Piece};
use crate::log::format::place::Position;
use crate::log::policy::Standing;
use crate::log::source::Source;

/// A log is recognised by this many of its pieces.
pub(super) const SAMPLES: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) audit: &'a Audit,
    ledger: &'a Ledger<'a>,
    book: Book,
    pub(super) log: usize,
    pub(super) start: Position,
    pub(super) end: Position,
    /// If it starts in mid-line, the start of that line is proven.
    pub(super) has_head: bool,
}

/// How a text goes on where some pieces should be, judging by their hints alone.
#[derive(PartialEq, Eq)]
pub(super) enum Sequel {
    HasAll,
    /// It has some or none, and then ends.
    EndsFirst,
    Differs,
}

/// Reads past as many of `pieces` as `source` has next.
pub(super) fn follow(source: &mut Source, pieces: impl IntoIterator<Item = Piece>) -> Sequel {
    for piece in pieces {
        let line = source.line();
        match piece.find(line) {
            Some((len, _)) => source.skip(len as u64),
            None if line.ends_with(b"\n") => return Sequel::Differs,
            None => {
                let len = line.len();
                return if source.peek(len + 1).len() == len {
                    Sequel::EndsFirst
                } else {
                    Sequel::Differs
                };
            }
        }
    }
    Sequel::HasAll
}

impl<'a> Part<'a> {
    /// One for each log that has a chunk in `ledger`, the oldest first.
    pub(super) fn all(audit: &'a Audit, ledger: &'a Ledger<'a>, book: Book) -> Vec<Self> {
        let part = |(log, own): (usize, &Log)| {
            Some(Self {
                audit,
                ledger,
                book,
                log,
                start: own.start?,
                end: own.end,
                has_head: false,
            })
        };
        let mut parts: Vec<_> = ledger.logs.iter().enumerate().filter_map(part).collect();
        parts.sort_by_key(|part| part.sealed().serial);
        parts
    }

    pub(super) fn sealed(&self) -> &'a Log {
        &self.ledger.logs[self.log]
    }

    pub(super) fn home(&self) -> &'a Path {
        &self.sealed().home
    }

    pub(super) fn is_ephemeral(&self) -> bool {
        self.ledger.standing(self.log) == Standing::Ephemeral
    }

    pub(super) fn chunks(&self) -> impl Iterator<Item = Result<SealedChunk>> + use<'a> {
        let span = self.start.offset..self.end.offset;
        let is_own = move |sealed: &SealedChunk| span.contains(&sealed.chunk.start.offset);
        self.ledger
            .catalog
            .chunks(self.log)
            .filter(move |sealed| sealed.as_ref().map_or(true, &is_own))
    }

    /// Its first chunk that is not pruned.
    pub(super) fn first_checkable(&self) -> Result<Option<Chunk>> {
        let is_checkable =
            |sealed: &Result<SealedChunk>| !sealed.as_ref().is_ok_and(|it| it.details.is_none());
        Ok(self.chunks().find(is_checkable).transpose()?.map(|sealed| sealed.chunk))
    }

    /// Its first pieces, unless they are pruned.
    pub(super) fn samples(&self) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for sealed in self.chunks() {
            let SealedChunk { chunk, details: Some(details), .. } = sealed? else { break };
            pieces.extend(chunk.pieces(&details).take(SAMPLES - pieces.len()));
            if pieces.len() == SAMPLES {
                break;
            }
        }
        Ok(pieces)
    }

    /// Compares with `text` from `offset` on. Also returns the source, where the comparison left it.
    pub(super) fn compare(
        &self,
        text: &Text,
        offset: u64,
        patience: Patience,
    ) -> Result<(Outcome, Source)> {
        let mut source = text.open()?;
        source.seek(offset);
        let outcome = compare(
            &mut source,
            self.chunks(),
            self.start..self.end,
            patience,
            &self.audit.progress,
        )?;
        text.close(&mut source).map(|()| (outcome, source))
    }

    /// Whether the comparison stopped only because `source` ends in or before the next chunk.
    pub(super) fn is_cut_by_the_end(&self, outcome: &Outcome, source: &mut Source) -> Result<bool> {
        let rest = Self { start: outcome.reached, ..*self };
        Ok(match rest.chunks().next().transpose()? {
            Some(SealedChunk { chunk, details: Some(details), .. }) => {
                follow(source, chunk.pieces(&details)) == Sequel::EndsFirst
            }
            _ => false,
        })
    }

    /// Whether `text` has at least half of the first lines, about where they were sealed.
    pub(super) fn is_like(&self, text: &Text) -> Result<bool> {
        let (mut source, mut wanted) = (text.open()?, self.samples()?);
        let samples = wanted.len();
        source.seek(self.start.offset.saturating_sub(4096));
        for _ in 0..4096 {
            let line = source.line();
            if let Some(found) = wanted.iter().position(|piece| piece.find(line).is_some()) {
                wanted.remove(found);
            }
            let len = line.len() as u64;
            source.skip(len);
            if len == 0 || wanted.is_empty() {
                break;
            }
        }
        text.close(&mut source).map(|()| samples > 0 && 2 * wanted.len() <= samples)
    }

    /// Records what `outcome` proves of `text`, and all that stands in the way of proving the rest.
    /// `has_more` says that the text goes on after the part.
    pub(super) fn enter(
        &self,
        text: &Text,
        outcome: Outcome,
        has_more: bool,
        balance: &mut Balance,
    ) {
        let (shown, findings) = (&*text.shown, &mut balance.findings);
        outcome.damage.report(shown, findings);
        if !outcome.is_whole && outcome.damage.is_empty() {
            findings.of_file(
                Removed,
                shown,
                Some(self.lines()),
                "not all of these lines are in the file",
            );
        }
        if let Some((lines, is_kept)) = outcome.pruned {
            let has_expired =
                self.book == Book::Journals && self.ledger.standing(self.log) == Standing::Expired;
            let kind = if is_kept {
                Lost
            } else if has_expired {
                Expired
            } else {
                Pruned
            };
            findings.of_file(kind, shown, Some(lines), "their seals are pruned");
        }
        for lines in outcome.late.0 {
            findings.of_file(
                SealedLate,
                shown,
                Some(lines),
                "already there when this chain began, and proven only from then on",
            );
        }

        // A line that goes on outside the part is not proven.
        let first = self.start.line + u64::from(self.start.mid_line && !self.has_head);
        let last = self.end.last_line() - u64::from(self.end.mid_line && has_more);
        let within =
            |span: std::ops::RangeInclusive<u64>| first.max(*span.start())..=last.min(*span.end());
        let proven = outcome.unproven.complement(self.end.last_line()).into_iter().map(within);
        let proven: Vec<_> = proven.filter(|span| !span.is_empty()).collect();
        balance.files.push(ProvenFile {
            file: shown.to_owned(),
            sealed_as: self.home().to_owned(),
            sealed_lines: self.lines().count() as u64
                - u64::from(self.start.mid_line && self.has_head),
            proven: proven.clone(),
            times: outcome.times,
        });
        let (name, shifts) = (self.sealed().name(), outcome.shifts);
        balance.holdings.push(Holding {
            name,
            text: text.clone(),
            book: self.book,
            log: self.log,
            shifts,
            proven,
        });
    }

    pub(super) fn note_absence(&self, kind: FindingKind, why: &str, balance: &mut Balance) {
        let message = format!("these lines, last written at {:.0}, {why}", self.sealed().written);
        balance.findings.of_file(kind, self.home(), Some(self.lines()), message);
    }

    pub(super) fn lines(&self) -> std::ops::RangeInclusive<u64> {
        self.start.line..=self.end.last_line()
    }
}
