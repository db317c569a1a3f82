//! A file of hashes in rows of one size, sorted by a number and a level, that grows only at its end.
//! Both the witnesses' tree and the list of a period's signatures are kept in one.
//!
//! Invariant: each row has a checksum, so damage gives an error and never a wrong hash. A wrong hash
//! would make an honest host look like a copy.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use evosign_sys::NewFile;

use super::small_files::open_regular;
use crate::codec::{Reader, Writer};
use crate::merkle::sparse::Node;
use crate::{Error, Fingerprint, Result, magic};

const WHAT: &str = "record for witnesses";
const VERSION: u8 = 1;
const HEADER_LEN: usize = magic::WITNESS_RECORD.len() + 1 + 32 + 8;
pub(super) const ROW_LEN: usize = 8 + 1 + 32 + 4;
/// The permissions of each file in a record.
pub(crate) const MODE: u32 = 0o640;

#[derive(Debug)]
pub(super) struct Rows {
    file: File,
    path: PathBuf,
    pub(super) key: Fingerprint,
    /// The rows before this number were left out.
    pub(super) first: u64,
    /// How many rows count. Whatever lies behind them is overwritten by the next append.
    pub(super) len: u64,
}

impl Rows {
    /// Makes the file, in place of any other.
    pub(super) fn create(path: &Path, key: Fingerprint, first: u64, rows: &[Node]) -> Result<Self> {
        let mut bytes = [magic::WITNESS_RECORD, &[VERSION], key.as_bytes()].concat();
        bytes.put_u64(first);
        bytes.extend(encode(rows));
        NewFile::replace(path, MODE, &bytes).map_err(Error::io("write", path))?;
        Self::open(path, true)?.ok_or_else(|| Error::io("open", path)(ErrorKind::NotFound.into()))
    }

    /// Returns `None` if there is no such file. Damaged rows at its end, as a crash leaves, do not
    /// count.
    pub(super) fn open(path: &Path, for_writing: bool) -> Result<Option<Self>> {
        let opened = if for_writing {
            File::options().read(true).write(true).open(path)
        } else {
            open_regular(path)
        };
        let file = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(Error::io("open", path))?,
        };
        let len = file.metadata().map_err(Error::io("read", path))?.len();
        let body_len = len.checked_sub(HEADER_LEN as u64).ok_or_else(|| damaged(path))?;
        let mut header = [0; HEADER_LEN];
        file.read_exact_at(&mut header, 0).map_err(Error::io("read", path))?;
        let fields = header.strip_prefix(magic::WITNESS_RECORD).ok_or_else(|| damaged(path))?;
        let mut reader = Reader::new(WHAT, fields);
        reader.version(VERSION)?;
        let (key, first) = (Fingerprint(reader.array()?), reader.u64()?);
        let mut rows =
            Self { file, path: path.to_owned(), key, first, len: body_len / ROW_LEN as u64 };
        rows.drop_last_while(|row| row.is_none())?;
        Ok(Some(rows))
    }

    /// Leaves out rows at the end while `is_unwanted`, which gets `None` for a damaged one.
    pub(super) fn drop_last_while(
        &mut self,
        is_unwanted: impl Fn(Option<Node>) -> bool,
    ) -> Result<()> {
        const MOST: u64 = 1 << 20;
        let least = self.len.saturating_sub(MOST);
        while self.len > 0 && is_unwanted(self.read(self.len - 1, 1)?[0]) {
            self.len -= 1;
            if self.len < least {
                return Err(self.damaged());
            }
        }
        Ok(())
    }

    /// The place of the first row that is not before this number and level.
    pub(super) fn place_of(&self, number: u64, level: u8) -> Result<u64> {
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = low + (high - low) / 2;
            let row = self.between(middle, middle + 1)?[0];
            (low, high) = if (row.end, row.level) < (number, level) {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        Ok(low)
    }

    /// The rows from place `start` up to place `end`, as far as there are any.
    pub(super) fn between(&self, start: u64, end: u64) -> Result<Vec<Node>> {
        let rows = self.read(start, end.min(self.len).saturating_sub(start))?;
        rows.into_iter().collect::<Option<_>>().ok_or_else(|| self.damaged())
    }

    /// Appends `rows` durably.
    pub(super) fn append(&mut self, rows: &[Node]) -> Result<()> {
        let (failed, offset) = (Error::io("write", &self.path), offset_of(self.len));
        if self.file.metadata().map_err(&failed)?.len() > offset {
            self.file.set_len(offset).map_err(&failed)?;
        }
        self.file.write_all_at(&encode(rows), offset).map_err(&failed)?;
        self.sync()?;
        self.len += rows.len() as u64;
        Ok(())
    }

    pub(super) fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(Error::io("sync", &self.path))
    }

    pub(super) fn check_key(&self, key: Fingerprint) -> Result<()> {
        if self.key == key {
            return Ok(());
        }
        let reason = format!("it is of another key, {}: move its folder away", self.key);
        Err(Error::io("use", &self.path)(std::io::Error::other(reason)))
    }

    pub(super) fn damaged(&self) -> Error {
        damaged(&self.path)
    }

    fn read(&self, start: u64, count: u64) -> Result<Vec<Option<Node>>> {
        let mut bytes = vec![0; count as usize * ROW_LEN];
        self.file
            .read_exact_at(&mut bytes, offset_of(start))
            .map_err(Error::io("read", &self.path))?;
        Ok(bytes.chunks(ROW_LEN).map(decode).collect())
    }
}

pub(super) fn encode(rows: &[Node]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rows.len() * ROW_LEN);
    for row in rows {
        let start = bytes.len();
        bytes.put_u64(row.end);
        bytes.put_u8(row.level);
        bytes.put(&row.hash);
        bytes.put_u32(crc32fast::hash(&bytes[start..]));
    }
    bytes
}

pub(super) fn decode(row: &[u8]) -> Option<Node> {
    let mut reader = Reader::new(WHAT, row);
    let node =
        Node { end: reader.u64().ok()?, level: reader.u8().ok()?, hash: reader.array().ok()? };
    (reader.u32().ok()? == crc32fast::hash(&row[..ROW_LEN - 4])).then_some(node)
}

fn offset_of(place: u64) -> u64 {
    HEADER_LEN as u64 + place * ROW_LEN as u64
}

fn damaged(path: &Path) -> Error {
    Error::malformed(WHAT, format!("{} is damaged", path.display()))
}
