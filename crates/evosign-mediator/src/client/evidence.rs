//! `NAME.evidence`: the user's append-only record of every request and signature. Its last record
//! also says which index of the hash chain comes next.
//!
//! A record has its length at both ends, so that the last is found without reading the others.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use evosign::sas::{Content, HalfSignature, SasSignature, Token};
use sha2::{Digest, Sha256};

use crate::{Error, Result, files};

const MAGIC: &[u8] = b"evosign sas evidence\0";
const VERSION: u8 = 1;
const HEADER_LEN: u64 = MAGIC.len() as u64 + 1 + 32;
/// The bytes around a record's body: its length at both ends, and a checksum.
const FRAME_LEN: u64 = 4 + 8 + 4;
const MAX_BODY_LEN: u64 = 2 << 20;

pub(super) enum Record {
    /// A request for this index and content, recorded before it is sent.
    Pending(u64, Content),
    Signed(Box<SasSignature>),
    /// The mediator has signed this index for somebody else. Nothing follows it.
    Alarm(Box<HalfSignature>),
}

pub(super) struct Evidence {
    path: PathBuf,
    file: File,
    len: u64,
    /// Whether a record that a crash left unfinished follows `len`.
    is_torn: bool,
    last: Option<Record>,
}

impl Record {
    /// The record's index, and whether it is the answer to a request.
    fn place(&self) -> (u64, bool) {
        match self {
            Self::Pending(index, _) => (*index, false),
            Self::Signed(signature) => (signature.half.claimed_request().index, true),
            Self::Alarm(half) => (half.claimed_request().index, true),
        }
    }
}

impl Evidence {
    pub(super) fn create(path: &Path, root: &Token) -> Result<()> {
        files::create(path, 0o600, &header(root))
    }

    /// Opens and locks the file without changing it. If a crash left the last record unfinished,
    /// the next `append` overwrites it.
    pub(super) fn open(path: &Path, root: &Token) -> Result<Self> {
        let mut evidence = Self::lock(path, true)?;
        let len = evidence.len;
        if evidence.bytes_at(0, HEADER_LEN)?.is_none_or(|found| found != header(root)) {
            return Err(lost(path, "is damaged, or is another key's"));
        }
        evidence.last = evidence.ending_at(len)?.map(|(_, record)| record);
        if evidence.last.is_some() || len == HEADER_LEN {
            return Ok(evidence);
        }

        let mut end = HEADER_LEN;
        while let Some((next, record)) = evidence.starting_at(end)? {
            (end, evidence.last) = (next, Some(record));
        }
        // A crash can tear only the last record. If a whole record follows the damage, the cause
        // was something else, and the file is refused.
        let is_torn = len - end <= MAX_BODY_LEN
            && (end + 1..len).all(|at| matches!(evidence.starting_at(at), Ok(None)));
        match is_torn {
            true => Ok(Self { len: end, is_torn, ..evidence }),
            false => Err(lost(path, "is damaged")),
        }
    }

    /// Returns the first signature that `wanted` accepts. Damaged records are skipped, since a
    /// damaged copy may be the only evidence left.
    pub(super) fn find(
        path: &Path,
        wanted: impl Fn(&SasSignature) -> bool,
    ) -> Result<Option<SasSignature>> {
        let (evidence, mut at) = (Self::lock(path, false)?, HEADER_LEN);
        while at < evidence.len {
            match evidence.starting_at(at)? {
                Some((_, Record::Signed(found))) if wanted(&found) => return Ok(Some(*found)),
                other => at = other.map_or(at + 1, |(end, _)| end),
            }
        }
        Ok(None)
    }

    pub(super) fn last(&self) -> Option<&Record> {
        self.last.as_ref()
    }

    pub(super) fn has_pending(&self) -> bool {
        matches!(self.last, Some(Record::Pending(..)))
    }

    /// The index that the next request must use, or `None` before the first request.
    pub(super) fn next_index(&self) -> Option<u64> {
        Some(match self.last.as_ref()? {
            Record::Pending(index, _) => *index,
            Record::Signed(signature) => signature.half.claimed_request().index.saturating_sub(1),
            Record::Alarm(half) => half.claimed_request().index,
        })
    }

    pub(super) fn is_torn(&self) -> bool {
        self.is_torn
    }

    /// Reads back from the end, through about `most` bytes. Returns the index of the latest record
    /// that is damaged or missing. The records must alternate between request and answer, with no
    /// index left out, back to `first_index`.
    pub(super) fn find_damage(&self, first_index: u64, most: u64) -> Result<Option<u64>> {
        let Some(last) = &self.last else { return Ok(None) };
        let (mut end, (mut index, mut is_answer)) = (self.len, last.place());
        while end > HEADER_LEN {
            if self.len - end > most {
                return Ok(None);
            }
            match self.ending_at(end)? {
                Some((start, record)) if record.place() == (index, is_answer) => end = start,
                _ => return Ok(Some(index)),
            }
            (index, is_answer) = (index.saturating_add(u64::from(!is_answer)), !is_answer);
        }
        Ok(((index, is_answer) != (first_index + 1, true)).then_some(index.min(first_index)))
    }

    /// Appends `record`, and syncs it to disk before returning.
    pub(super) fn append(&mut self, record: Record) -> Result<()> {
        let body = match &record {
            Record::Pending(index, content) => {
                [&[1][..], &index.to_be_bytes(), &content.to_bytes()].concat()
            }
            Record::Signed(signature) => [&[2][..], &signature.to_bytes()].concat(),
            Record::Alarm(half) => [&[3][..], &half.to_bytes()].concat(),
        };
        let len = (body.len() as u32).to_be_bytes();
        let framed = [&len[..], &body, &Sha256::digest(&body)[..8], &len].concat();
        if self.is_torn {
            self.file.set_len(self.len).map_err(Error::io("repair", &self.path))?;
            self.is_torn = false;
        }
        if let Err(error) =
            self.file.write_all_at(&framed, self.len).and_then(|()| self.file.sync_data())
        {
            self.file.set_len(self.len).ok();
            return Err(Error::io("write", &self.path)(error));
        }
        (self.len, self.last) = (self.len + framed.len() as u64, Some(record));
        Ok(())
    }

    fn lock(path: &Path, is_to_write: bool) -> Result<Self> {
        let file = match File::options().read(true).write(is_to_write).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(lost(path, "is missing"));
            }
            opened => opened.map_err(Error::io("open", path))?,
        };
        let locked = if is_to_write { file.lock() } else { file.lock_shared() };
        let len = locked.and_then(|()| file.metadata()).map_err(Error::io("lock", path))?.len();
        let evidence = Self { path: path.to_owned(), file, len, is_torn: false, last: None };
        match evidence.bytes_at(0, HEADER_LEN)? {
            Some(found) if found.starts_with(MAGIC) && found[MAGIC.len()] > VERSION => {
                Err(Error::about(path)(Error::unusable("its format needs a newer evosign")))
            }
            _ => Ok(evidence),
        }
    }

    /// Returns the end offset and the record that begins at `start`, if an intact one does.
    fn starting_at(&self, start: u64) -> Result<Option<(u64, Record)>> {
        let Some(len) = self.length_at(start)? else { return Ok(None) };
        if self.length_at(start + len + FRAME_LEN - 4)? != Some(len) {
            return Ok(None);
        }
        let record = self.bytes_at(start + 4, len + 8)?.and_then(|bytes| parse(&bytes));
        Ok(record.map(|record| (start + len + FRAME_LEN, record)))
    }

    /// Returns the start offset and the record that ends at `end`, if an intact one does.
    fn ending_at(&self, end: u64) -> Result<Option<(u64, Record)>> {
        let Some(len) = self.length_at(end - 4)? else { return Ok(None) };
        let start = end.checked_sub(len + FRAME_LEN).filter(|start| *start >= HEADER_LEN);
        let Some(start) = start else { return Ok(None) };
        let bytes = self.bytes_at(start, len + FRAME_LEN - 4)?.unwrap_or_default();
        let record = bytes.strip_prefix(&(len as u32).to_be_bytes()).and_then(parse);
        Ok(record.map(|record| (start, record)))
    }

    fn length_at(&self, at: u64) -> Result<Option<u64>> {
        let len = self
            .bytes_at(at, 4)?
            .map(|bytes| bytes.iter().fold(0, |len, byte| len << 8 | u64::from(*byte)));
        Ok(len.filter(|len| (1..=MAX_BODY_LEN).contains(len)))
    }

    fn bytes_at(&self, at: u64, len: u64) -> Result<Option<Vec<u8>>> {
        if at + len > self.len {
            return Ok(None);
        }
        let mut bytes = vec![0; len as usize];
        self.file.read_exact_at(&mut bytes, at).map_err(Error::io("read", &self.path))?;
        Ok(Some(bytes))
    }
}

/// For `inspect`: the last signature in the evidence at `path`, and whether the file is intact.
/// `start` is the beginning of that file. Returns `None` for any other kind of file.
pub(crate) fn summary(path: &Path, start: &[u8]) -> Result<Option<(Option<SasSignature>, bool)>> {
    if !start.starts_with(MAGIC) {
        return Ok(None);
    }
    let mut evidence = Evidence::lock(path, false)?;
    let (mut end, mut latest) = (evidence.len, None);
    while latest.is_none()
        && end > HEADER_LEN
        && let Some((start, record)) = evidence.ending_at(end)?
    {
        if let Record::Signed(signature) = &record {
            latest = Some((**signature).clone());
        }
        evidence.last.get_or_insert(record);
        end = start;
    }
    let is_intact = match evidence.starting_at(HEADER_LEN)? {
        Some((_, first)) if evidence.last.is_some() => {
            evidence.find_damage(first.place().0, u64::MAX)?.is_none()
        }
        _ => evidence.len == HEADER_LEN,
    };
    Ok(Some((latest, is_intact)))
}

fn lost(path: &Path, why: &str) -> Error {
    Error::OwnStateLost { reason: format!("{} {why}", path.display()) }
}

fn header(root: &Token) -> Vec<u8> {
    [MAGIC, &[VERSION], root].concat()
}

/// Parses a record's body followed by its checksum. `None` if either is wrong.
fn parse(bytes: &[u8]) -> Option<Record> {
    let (body, _) = bytes
        .split_last_chunk::<8>()
        .filter(|(body, checksum)| Sha256::digest(body).starts_with(*checksum))?;
    match body.split_first()? {
        (1, rest) => {
            let (index, content) = rest.split_first_chunk()?;
            Some(Record::Pending(u64::from_be_bytes(*index), Content::from_bytes(content).ok()?))
        }
        (2, rest) => Some(Record::Signed(SasSignature::from_bytes(rest).ok()?.into())),
        (3, rest) => Some(Record::Alarm(HalfSignature::from_bytes(rest).ok()?.into())),
        _ => None,
    }
}
