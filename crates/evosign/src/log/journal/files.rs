//! Finds journal files, and reads the few fields of their headers that identify and count.
//!
//! The offsets are those of systemd's "Journal File Format".

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::log::listed::open_regular;
use crate::log::logs::LeftOut;
use crate::log::stamp::Stamp;

const MAGIC: &[u8] = b"LPKSHHRH";
const FILE_ID_AT: usize = 24;
const ENTRY_COUNT_AT: usize = 152;

/// A header's `file_id`, which outlasts renaming and copying.
pub(in crate::log) type JournalId = [u8; 16];

#[derive(Clone)]
pub(in crate::log) struct JournalFile {
    pub(in crate::log) path: PathBuf,
    pub(in crate::log) id: JournalId,
    /// How many entries the header counted when the file was listed.
    pub(in crate::log) entries: u64,
    pub(in crate::log) stamp: Stamp,
}

pub(in crate::log) fn has_journal_name(path: &Path) -> bool {
    path.extension().is_some_and(|own| own == "journal" || own == "journal~")
}

/// The journal files at `paths`: each a file, or a folder that has them in it or one folder down.
/// Also returns what could not be read.
pub(in crate::log) fn list<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> (Vec<JournalFile>, Vec<LeftOut>) {
    let (mut files, mut unreadable) = (Vec::new(), Vec::new());
    let mut waiting: Vec<_> = paths.into_iter().map(|path| (path.clone(), 0)).collect();
    while let Some((path, depth)) = waiting.pop() {
        let mut visit = || {
            if has_journal_name(&path) {
                files.extend(JournalFile::read(&path, &open_regular(&path)?)?);
            } else if depth < 2 && path.is_dir() {
                for entry in fs::read_dir(&path)? {
                    waiting.push((entry?.path(), depth + 1));
                }
            }
            Ok::<_, io::Error>(())
        };
        if let Some(error) = visit().err().filter(|error| error.kind() != ErrorKind::NotFound) {
            unreadable.push(LeftOut::unreadable(&path, &path, error));
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    (files, unreadable)
}

impl JournalFile {
    /// Fails with `NotFound` if the file has been rotated or vacuumed since it was listed.
    pub(in crate::log) fn open(&self) -> io::Result<File> {
        let file = open_regular(&self.path)?;
        match Self::read(&self.path, &file)? {
            Some(now) if now.id == self.id => Ok(file),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    /// Whether journald has set the file aside after a crash. Its last entries may then be torn.
    pub(in crate::log) fn is_set_aside(&self) -> bool {
        self.path.extension().is_some_and(|own| own == "journal~")
    }

    /// `None` if the file has no header, as while it is being made.
    fn read(path: &Path, file: &File) -> io::Result<Option<Self>> {
        let mut header = [0; ENTRY_COUNT_AT + 8];
        match file.read_exact_at(&mut header, 0) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            read => read?,
        }
        let own = Self {
            path: path.to_owned(),
            id: *header[FILE_ID_AT..].first_chunk().expect("it is within the header"),
            entries: u64::from_le_bytes(*header.last_chunk().expect("the header ends with it")),
            stamp: Stamp::of(&file.metadata()?),
        };
        Ok(header.starts_with(MAGIC).then_some(own))
    }
}
