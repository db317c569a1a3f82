//! The owner's record of what was signed when. Kept off the host, it turns the date of a theft
//! into a period.
//!
//! A line holds the period, the time, the name, the digest and the key, separated by tabs. A sixth
//! field names a remote client.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use evosign_sys::sync_folder_of;

use super::{FileSignature, Statement};
use crate::{Error, Fingerprint, Result, magic, text};

/// How much of the journal's end is searched for a key's last period. It is enough for one line
/// with the longest name, even if every byte is escaped.
const TAIL_LEN: u64 = 64 << 10;

/// A journal, open for appending. It has no lock of its own: use it only while the key file is
/// open, so that the key file's lock keeps the lines in order.
#[derive(Debug)]
pub struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    /// Opens or creates a journal.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let file = OpenOptions::new().read(true).append(true).create(true).open(&path);
        Ok(Self { file: file.map_err(Error::io("open", &path))?, path })
    }

    /// Opens a journal for [`last_period`](Self::last_period) alone, which needs no permission to
    /// write.
    pub(super) fn open_to_read(path: &Path) -> Result<Self> {
        Ok(Self { file: File::open(path).map_err(Error::io("open", path))?, path: path.to_owned() })
    }

    /// The latest period that the end of the journal records for `key`.
    pub fn last_period(&self, key: Fingerprint) -> Result<Option<u64>> {
        let key = key.to_string();
        let tail = text::decode(&self.tail(TAIL_LEN)?);
        let entries = tail.lines().filter_map(magic::journal_entry);
        Ok(entries.filter(|(_, signer)| *signer == key).map(|(period, _)| period).max())
    }

    /// Records `signatures` durably.
    pub fn append(&mut self, signatures: &[FileSignature]) -> Result<()> {
        self.append_for(None, signatures)
    }

    /// The same, for signatures that a remote `client` has asked for.
    pub(super) fn append_for(
        &mut self,
        client: Option<&str>,
        signatures: &[FileSignature],
    ) -> Result<()> {
        self.append_lines(signatures.iter().map(|it| {
            line(it.claimed_period(), it.claimed_statement(), it.claimed_fingerprint(), client)
        }))
    }

    /// Records durably that `key` has signed, in `period`, what `statement` describes.
    pub(super) fn append_one(
        &mut self,
        period: u64,
        statement: &Statement,
        key: Fingerprint,
    ) -> Result<()> {
        self.append_lines([line(period, statement, key, None)])
    }

    fn append_lines(&mut self, new_lines: impl IntoIterator<Item = String>) -> Result<()> {
        let last_byte = self.tail(1)?.pop();
        // A crash can leave half a line, which must not swallow the next.
        let mut lines =
            String::from(if matches!(last_byte, None | Some(b'\n')) { "" } else { "\n" });
        lines.extend(new_lines);
        self.file.write_all(lines.as_bytes()).map_err(Error::io("write", &self.path))?;
        match self.file.sync_data() {
            // /dev/null cannot be synced. An owner who wants no journal links it there, so this is
            // not an error.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            Ok(()) if last_byte.is_none() => sync_folder_of(&self.path),
            synced => synced,
        }
        .map_err(Error::io("sync", &self.path))
    }

    fn tail(&self, most: u64) -> Result<Vec<u8>> {
        let failed = Error::io("read", &self.path);
        let len = self.file.metadata().map_err(&failed)?.len();
        let mut tail = vec![0; len.min(most) as usize];
        self.file.read_exact_at(&mut tail, len.saturating_sub(most)).map_err(failed)?;
        Ok(tail)
    }
}

fn line(period: u64, statement: &Statement, key: Fingerprint, client: Option<&str>) -> String {
    let (time, name, digest) =
        (statement.claimed_time(), cell(statement.name()), statement.digest());
    let client = client.map(|client| format!("\t{}", cell(client.as_bytes()))).unwrap_or_default();
    format!("{period}\t{time}\t{name}\t{digest}\t{key}{client}\n")
}

fn cell(name: &[u8]) -> String {
    match text::escape(name) {
        // A spreadsheet would run such a name as a formula. With `./` in front it is harmless, and
        // still names the same file.
        name if name.starts_with(['=', '+', '-', '@', '"']) => format!("./{name}"),
        name => name,
    }
}
