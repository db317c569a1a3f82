//! Where an audit found a log's lines, so that they can be read afterwards.
//!
//! Invariant: a chunk's root is computed again from the very bytes that are handed out, since the
//! file may have changed after the audit.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use super::catalog::SealedChunk;
use super::compare::Shift;
use super::ledger::{Book, Ledger};
use crate::log::format::chunk;
use crate::log::format::place::FileName;
use crate::log::journal::{self, JournalFile};
use crate::log::listed::Listed;
use crate::log::source::{Reading, Source};
use crate::{Error, Result};

/// The lines of something that was given.
#[derive(Clone)]
pub(in crate::log) struct Text {
    pub(in crate::log) shown: PathBuf,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    File(PathBuf, Reading),
    Journal(JournalFile),
    /// A temporary file.
    Made(Arc<File>),
}

pub(in crate::log) struct Holding {
    pub(in crate::log) name: FileName,
    pub(in crate::log) text: Text,
    pub(super) book: Book,
    /// The log's index in the ledger of that book.
    pub(super) log: usize,
    pub(super) shifts: Vec<Shift>,
    pub(in crate::log) proven: Vec<RangeInclusive<u64>>,
}

impl Text {
    pub(super) fn of_file(file: &Listed, reading: Reading) -> Self {
        Self { shown: file.shown.clone(), origin: Origin::File(file.on_disk().to_owned(), reading) }
    }

    pub(super) fn of_journal(file: &JournalFile) -> Self {
        Self { shown: file.path.clone(), origin: Origin::Journal(file.clone()) }
    }

    pub(in crate::log) fn open(&self) -> Result<Source> {
        let opened = match &self.origin {
            Origin::File(path, reading) => Source::open(path, *reading),
            Origin::Journal(file) => {
                journal::as_text(file).and_then(|text| Source::of(text, Reading::Raw))
            }
            Origin::Made(file) => file.try_clone().and_then(|text| Source::of(text, Reading::Raw)),
        };
        opened.map_err(Error::io("read", &self.shown))
    }

    /// The same lines, in a form that is cheap to open many times.
    pub(super) fn prepared(&self) -> Result<Self> {
        let Origin::Journal(file) = &self.origin else { return Ok(self.clone()) };
        let text = journal::as_text(file).map_err(Error::io("read", &self.shown))?;
        Ok(Self { shown: self.shown.clone(), origin: Origin::Made(text.into()) })
    }

    /// Fails if reading from `source` has.
    pub(in crate::log) fn close(&self, source: &mut Source) -> Result<()> {
        source
            .error
            .take()
            .map_or(Ok(()), |error: io::Error| Err(Error::io("read", &self.shown)(error)))
    }
}

impl Holding {
    /// Calls `visit` with each of the log's chunks in order, and with its bytes if they are there.
    pub(in crate::log) fn read_chunks(
        &self,
        ledger: &Ledger,
        mut visit: impl FnMut(&SealedChunk, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let mut source = self.text.open()?;
        for sealed in ledger.catalog.chunks(self.log) {
            let sealed = sealed?;
            let is_there = source.seek(self.offset_in_text(sealed.chunk.start.offset));
            let bytes = source.peek(sealed.chunk.len);
            let matches = |details: &Vec<u8>| sealed.chunk.matches(chunk::seed_of(details), bytes);
            let is_match = is_there && sealed.details.as_ref().is_some_and(matches);
            visit(&sealed, is_match.then(|| &bytes[..sealed.chunk.len]))?;
        }
        self.text.close(&mut source)
    }

    /// Where the byte that was sealed at `offset` was found.
    pub(in crate::log) fn offset_in_text(&self, offset: u64) -> u64 {
        let applies = self.shifts.partition_point(|shift| shift.from <= offset).saturating_sub(1);
        offset.saturating_add_signed(self.shifts.get(applies).map_or(0, |shift| shift.by))
    }

    pub(in crate::log) fn is_proven(&self, line: u64) -> bool {
        let span = self.proven.partition_point(|span| *span.end() < line);
        self.proven.get(span).is_some_and(|span| span.contains(&line))
    }
}
