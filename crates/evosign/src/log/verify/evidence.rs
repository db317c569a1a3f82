//! Reads the files that were given to an audit, and compares them with sealed logs.
//!
//! Invariant: a file *holds* a log only if every chunk that can be checked matches in its place. A
//! file that cannot be read holds nothing, and is marked as unreadable so that it is never reported
//! as tampering.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::compare::{Outcome, Patience, compare};
use super::ledger::Ledger;
use crate::log::format::chunk::{Piece, first_line};
use crate::log::format::place::Position;
use crate::log::listed::Listed;
use crate::log::names::{has_blank, has_packed_name};
use crate::log::skip::{NOISE_BLOCK, Reason, has_text, is_noise};
use crate::log::source::{Flaw, Reading, Source, looks_compressed, next_data};
use crate::log::stamp::Stamp;
use crate::{Error, Progress, Result};

const HEAD: usize = 1024;
/// A log is recognised by this many of its first pieces, among this many lines of a file.
const SAMPLES: usize = 32;
const SAMPLED_LINES: usize = 4096;
const BLOCK: usize = 256 << 10;

pub(super) struct Evidence<'a> {
    ledger: &'a Ledger<'a>,
    progress: &'a Progress,
    pub(super) files: Vec<Given>,
    /// The cached results of `holds`, by log and file.
    fits: HashMap<(usize, usize), Option<Rc<Fit>>>,
    /// By log: where its first piece that can be checked starts, and the pieces from there.
    samples: HashMap<usize, (u64, Vec<Piece>)>,
    /// Why the audit cannot be completed, unless it finds a fault anyway.
    pub(super) refusal: Option<Error>,
}

pub(super) struct Given {
    pub(super) listed: Listed,
    /// The file's path as the seals would have it, after undoing the prefix of a copy. `family` is
    /// the live path of the family that this path belongs to.
    pub(super) place: PathBuf,
    pub(super) family: PathBuf,
    /// Why it could not be read.
    pub(super) trouble: Option<String>,
    /// Its first bytes as they are and, if it is compressed, decompressed.
    heads: Option<Vec<(Reading, Vec<u8>)>>,
}

/// The result of comparing a sealed log with a file.
pub(super) struct Fit {
    pub(super) outcome: Outcome,
    pub(super) rest: Rest,
    pub(super) is_compressed: bool,
}

/// What a file has from some point to its end.
pub(super) struct Rest {
    /// The number of lines, not counting a tail of zero bytes.
    pub(super) lines: u64,
    pub(super) flaw: Option<Flaw>,
    /// A gzip header stores a name with blanks.
    pub(super) has_wordy_name: bool,
}

/// How much of the start of a log is anywhere in the start of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Likeness {
    /// At least two of the log's first lines were found, and at least half of those compared.
    pub(super) is_alike: bool,
    pub(super) distinct_lines: usize,
}

impl Given {
    pub(super) fn new(listed: Listed, place: PathBuf, family: PathBuf) -> Self {
        Self { listed, place, family, trouble: None, heads: None }
    }

    pub(super) fn shown(&self) -> &Path {
        &self.listed.shown
    }

    pub(super) fn is_live(&self) -> bool {
        self.place == self.family
    }
}

impl<'a> Evidence<'a> {
    pub(super) fn new(ledger: &'a Ledger, files: Vec<Given>, progress: &'a Progress) -> Self {
        Self {
            ledger,
            progress,
            files,
            fits: HashMap::new(),
            samples: HashMap::new(),
            refusal: None,
        }
    }

    /// Whether `file` may be decompressed to stand for `log`. It may if its name shows that it is
    /// compressed. Under a plain name it may only if the log was compressed when first sealed, and
    /// so was the last log of that name.
    pub(super) fn may_unpack(&self, log: usize, file: usize) -> bool {
        let place = &self.files[file].place;
        let was_packed = |log: usize| self.ledger.logs[log].reading == Reading::Unpacked;
        has_packed_name(place)
            || (was_packed(log) && self.ledger.order.last_at(place).is_none_or(was_packed))
    }

    /// Whether a name with blanks in a gzip header may be the log's own. Version 1 decompressed a
    /// file whatever its header said, and today's sealer does not.
    pub(super) fn may_have_wordy_name(&self, log: usize) -> bool {
        let log = &self.ledger.logs[log];
        has_blank(&log.home) || (log.is_of_version_1 && log.reading == Reading::Unpacked)
    }

    /// Compares `file` with `log`, and returns the result if the file holds the log. The answer is
    /// cached.
    pub(super) fn holds(&mut self, log: usize, file: usize) -> Result<Option<Rc<Fit>>> {
        if let Some(known) = self.fits.get(&(log, file)) {
            return Ok(known.clone());
        }
        let mut fit = None;
        if self.may_unpack(log, file) {
            fit = self.compare(log, file, Reading::Unpacked, Patience::UntilMismatch)?;
        }
        if fit.as_ref().is_none_or(|fit| fit.is_compressed && !fit.outcome.is_whole) {
            fit = self.compare(log, file, Reading::Raw, Patience::UntilMismatch)?;
        }
        let fit = fit.filter(|fit| fit.outcome.is_whole).map(Rc::new);
        self.fits.insert((log, file), fit.clone());
        Ok(fit)
    }

    /// Like `holds`, for a pair that probably does not match. The file's cached first bytes rule
    /// out most such pairs without reading it again.
    pub(super) fn holds_by_chance(&mut self, log: usize, file: usize) -> Result<Option<Rc<Fit>>> {
        self.sample(log)?;
        self.read_heads(file);
        let (offset, pieces) = &self.samples[&log];
        let mut heads = self.files[file].heads.iter().flatten();
        if *offset > 0 || heads.any(|(_, head)| may_begin_with(head, pieces)) {
            self.holds(log, file)
        } else {
            Ok(None)
        }
    }

    /// Compares all of a log with a file that does not hold it, to say what differs.
    pub(super) fn differences(&mut self, log: usize, file: usize) -> Result<Option<Fit>> {
        let reading = self.likely_reading(log, file)?;
        self.compare(log, file, reading, Patience::ToTheEnd)
    }

    pub(super) fn likeness(&mut self, log: usize, file: usize) -> Result<Likeness> {
        let reading = self.likely_reading(log, file)?;
        let Some(mut source) = self.open(file, reading) else { return Ok(Likeness::default()) };
        let (offset, mut wanted) = self.samples[&log].clone();
        let (samples, mut lines, mut distinct) = (wanted.len(), 0, HashSet::new());
        source.seek(offset);
        while !wanted.is_empty()
            && lines < SAMPLED_LINES
            && let line @ [_, ..] = source.line()
        {
            if let Some(found) = wanted.iter().position(|piece| piece.find(line).is_some()) {
                wanted.remove(found);
                distinct.insert(line[..line.len().min(HEAD)].to_vec());
            }
            let len = line.len() as u64;
            source.skip(len);
            lines += 1;
        }
        self.close(file, &mut source);
        let found = samples - wanted.len();
        Ok(Likeness {
            is_alike: found >= 2 && 2 * found >= samples.min(lines),
            distinct_lines: distinct.len(),
        })
    }

    /// Counts the lines of the whole file, decompressed if it is compressed. `None` if it cannot be
    /// read.
    pub(super) fn content(&mut self, file: usize) -> Option<Rest> {
        let mut source = self.open(file, Reading::Unpacked)?;
        let rest = count_rest(&mut source);
        self.close(file, &mut source).then_some(rest)
    }

    /// Whether all that `file` has is the start of `other`.
    pub(super) fn is_start_of(&mut self, file: usize, other: usize) -> bool {
        let Some((mut own, mut theirs)) =
            self.open(file, Reading::Unpacked).zip(self.open(other, Reading::Unpacked))
        else {
            return false;
        };
        let mut is_start = true;
        while is_start && let bytes @ [_, ..] = own.peek(BLOCK) {
            let len = bytes.len();
            is_start = theirs.peek(len).starts_with(bytes);
            [&mut own, &mut theirs].into_iter().for_each(|source| source.skip(len as u64));
        }
        self.close(file, &mut own) & self.close(other, &mut theirs) & is_start
    }

    /// Whether a file is random bytes from end to end, with nothing in it to read.
    pub(super) fn is_shredded(&mut self, file: usize) -> bool {
        let Some(mut source) = self.open(file, Reading::Raw) else { return false };
        let mut is_shredded = source
            .peek(NOISE_BLOCK)
            .get(..NOISE_BLOCK)
            .is_some_and(|start| is_noise(start) && !looks_compressed(start));
        while is_shredded && let bytes @ [_, ..] = source.peek(BLOCK) {
            is_shredded = !has_text(bytes, 32);
            let len = bytes.len() as u64;
            source.skip(len);
        }
        self.close(file, &mut source) && is_shredded
    }

    /// The first bytes of a file as they are on the disk.
    pub(super) fn start(&mut self, file: usize) -> &[u8] {
        self.read_heads(file);
        self.files[file].heads.iter().flatten().next().map_or(&[], |(_, head)| head)
    }

    fn compare(
        &mut self,
        log: usize,
        file: usize,
        reading: Reading,
        patience: Patience,
    ) -> Result<Option<Fit>> {
        let Some(mut source) = self.open(file, reading) else { return Ok(None) };
        let (chunks, end) = (self.ledger.catalog.chunks(log), self.ledger.logs[log].end);
        let outcome = compare(&mut source, chunks, Position::START..end, patience, self.progress)?;
        let mut rest = match patience {
            Patience::UntilMismatch if !outcome.is_whole => {
                Rest { lines: 0, flaw: None, has_wordy_name: false }
            }
            _ => count_rest(&mut source),
        };
        if rest.has_wordy_name && !self.may_have_wordy_name(log) {
            rest.flaw = Some(Flaw::IN_GZIP_HEADER);
        }
        let is_compressed = source.is_compressed();
        Ok(self.close(file, &mut source).then_some(Fit { outcome, rest, is_compressed }))
    }

    /// How to read `file` when comparing it with `log`: decompressed, unless its bytes on the disk
    /// begin with the log's first sealed line.
    fn likely_reading(&mut self, log: usize, file: usize) -> Result<Reading> {
        self.sample(log)?;
        let first = self.samples[&log].1.first().copied();
        let is_raw = first.is_some_and(|piece| piece.find(first_line(self.start(file))).is_some());
        Ok(if is_raw { Reading::Raw } else { Reading::Unpacked })
    }

    fn sample(&mut self, log: usize) -> Result<()> {
        if self.samples.contains_key(&log) {
            return Ok(());
        }
        let (mut span, mut pieces) = (None::<std::ops::Range<u64>>, Vec::new());
        for sealed in self.ledger.catalog.chunks(log) {
            let sealed = sealed?;
            let (start, details) =
                (sealed.chunk.start.offset, sealed.details.filter(|_| sealed.is_sound));
            match (details, &span) {
                (None, None) => continue,
                (Some(details), _) if span.as_ref().is_none_or(|span| span.end == start) => {
                    pieces.extend(sealed.chunk.pieces(&details).take(SAMPLES - pieces.len()));
                    span = Some(span.map_or(start, |span| span.start)..sealed.chunk.end().offset);
                }
                _ => break,
            }
            if pieces.len() == SAMPLES {
                break;
            }
        }
        self.samples.insert(log, (span.map_or(0, |span| span.start), pieces));
        Ok(())
    }

    fn read_heads(&mut self, file: usize) {
        if self.files[file].heads.is_some() {
            return;
        }
        let mut heads = Vec::new();
        for reading in [Reading::Raw, Reading::Unpacked] {
            let is_wanted =
                heads.first().is_none_or(|(_, raw): &(_, Vec<u8>)| looks_compressed(raw));
            if is_wanted && let Some(mut source) = self.open(file, reading) {
                heads.push((reading, source.peek(HEAD).iter().take(HEAD).copied().collect()));
                self.close(file, &mut source);
            }
        }
        self.files[file].heads = Some(heads);
    }

    fn open(&mut self, file: usize, reading: Reading) -> Option<Source> {
        if self.files[file].trouble.is_some() {
            return None;
        }
        let opened = Source::open(self.files[file].listed.on_disk(), reading);
        let mut source = opened.map_err(|error| self.mark(file, error)).ok()?;
        self.close(file, &mut source).then_some(source)
    }

    /// Call this after reading from `source`. Returns `false`, and marks the file as unreadable, if
    /// reading failed or the file was replaced or has shrunk since it was listed.
    fn close(&mut self, file: usize, source: &mut Source) -> bool {
        let listed = self.files[file].listed.stamp;
        let is_as_listed = |now: Stamp| now.is_same_file(&listed) && now.len >= listed.len;
        match source.error.take().map_or_else(|| source.file().metadata(), Err) {
            Err(error) => self.mark(file, error),
            Ok(about) if !is_as_listed(Stamp::of(&about)) => {
                self.mark(file, io::ErrorKind::NotFound.into())
            }
            Ok(_) if source.flaw() == Some(&Flaw::TooWide) => {
                self.mark(file, io::Error::other(Reason::TooWide.words()))
            }
            Ok(_) => return true,
        }
        false
    }

    fn mark(&mut self, file: usize, error: io::Error) {
        let given = &mut self.files[file];
        given.trouble = Some(match error.kind() {
            io::ErrorKind::NotFound => "it vanished or was replaced during the audit".to_owned(),
            _ => error.to_string(),
        });
        if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) {
            self.refusal.get_or_insert(Error::io("read", given.shown())(error));
        }
    }
}

/// Whether `head`, which is all of a file if it is short, agrees with a log's first pieces.
fn may_begin_with(head: &[u8], pieces: &[Piece]) -> bool {
    let mut rest = head;
    for piece in pieces {
        match piece.find(first_line(rest)) {
            Some((len, _)) => rest = &rest[len..],
            None => return head.len() == HEAD && !rest.contains(&b'\n'),
        }
    }
    true
}

fn count_rest(source: &mut Source) -> Rest {
    let (mut lines, mut mid_line) = (0, false);
    while let bytes @ [_, ..] = source.peek(BLOCK) {
        let (len, last) = (bytes.len() as u64, bytes.iter().rfind(|byte| **byte != 0).copied());
        lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        mid_line = last.map_or(mid_line, |last| last != b'\n');
        source.skip(len);
        if last.is_none() && !source.is_compressed() {
            // Jump over holes: a sparse file can be made arbitrarily long at no cost.
            source.seek(next_data(source.file(), source.offset()));
        }
    }
    Rest {
        lines: lines + u64::from(mid_line),
        flaw: source.flaw().cloned(),
        has_wordy_name: source.has_wordy_name(),
    }
}
