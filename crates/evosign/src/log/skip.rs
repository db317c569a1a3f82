//! Why a file in a folder is not sealed, and whether that leaves a log unprotected.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::listed::Listed;
use super::names::log_name;
use super::pattern::Pattern;
use crate::magic;

/// What systems keep beside their logs and rewrite in place.
static REWRITTEN: LazyLock<Pattern> = LazyLock::new(|| {
    let names = "{lastlog,faillog,tallylog,utmp,*.journal,*.journal~,fss,fss.tmp.*,\
                 sa[0-3][0-9],sar[0-3][0-9],sa2[0-9][0-9][0-9][01][0-9][0-3][0-9],\
                 sar2[0-9][0-9][0-9][01][0-9][0-3][0-9],eipp.log*,fontconfig.log,\
                 gpu-manager*.log,*.db-wal,*.db-shm,*.db-journal,.*.sw?,.evosign-*}";
    Pattern::new(names).expect("the pattern is fixed")
});
const REWRITTEN_MAGIC: [&[u8]; 6] =
    [b"LPKSHHRH", magic::KEY_FILE, magic::WRAP_FILE, magic::SEALS, magic::HINTS, magic::TRACKS];
/// `shred` overwrites whole blocks of at least this size.
pub(super) const NOISE_BLOCK: usize = 4096;

/// A file that is left out, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    pub path: PathBuf,
    /// The reason, in words.
    pub reason: String,
}

/// Why a file is not sealed. The numbers are stored in seals, so they must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    /// A log that has no line yet. It is signed so that a verifier knows the log when it grows.
    Empty = 1,
    Link = 2,
    NotRegular = 3,
    NotAppendOnly = 4,
    Shredded = 5,
    Unreadable = 6,
    LinkToLog = 7,
    TooMany = 8,
    TooWide = 9,
}

impl Skipped {
    pub(super) fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.to_owned(), reason: reason.to_string() }
    }
}

impl Reason {
    pub(super) fn from_number(number: u8) -> Option<Self> {
        use Reason::*;
        [Empty, Link, NotRegular, NotAppendOnly, Shredded, Unreadable, LinkToLog, TooMany, TooWide]
            .into_iter()
            .find(|reason| *reason as u8 == number)
    }

    /// Whether the file may have lines that ought to be sealed.
    pub(super) fn leaves_out_a_log(self) -> bool {
        matches!(self, Self::Unreadable | Self::LinkToLog | Self::TooMany | Self::TooWide)
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Empty => "it is empty",
            Self::Link => "it is a link",
            Self::NotRegular => "it is not a regular file",
            Self::NotAppendOnly => "it is not append-only",
            Self::Shredded => "it has been shredded",
            Self::Unreadable => "it cannot be read",
            Self::LinkToLog => {
                "it is a link to a log outside the given ones: name it, or its target"
            }
            Self::TooMany => "one sealer follows at most 100,000 files",
            Self::TooWide => "decompressing it takes more than the limit of 256 MiB",
        }
    }
}

/// Whether `path` has the name of a file that is known to be rewritten in place.
pub(super) fn has_rewritten_name(path: &Path) -> bool {
    REWRITTEN.matches_log(path)
}

pub(super) fn has_log_extension(path: &Path) -> bool {
    Path::new(&log_name(path)).extension().is_some_and(|extension| extension == "log")
}

/// Whether a file that begins with `start` is a database or the like. Whoever can write a log's
/// first line chooses these bytes, so they never count against a file that is named like a log.
pub(super) fn has_rewritten_content(file: &Listed, start: &[u8]) -> bool {
    let has_magic = REWRITTEN_MAGIC.iter().any(|magic| start.starts_with(magic));
    (has_magic || has_secret(start) || is_database(file, start)) && !has_log_extension(&file.path)
}

/// Whether the file is a note key or the like, by its name and its start. One may lie beside the logs,
/// where a shell's `*` names it, and must never be handed over as a log.
pub(super) fn is_witness_secret(file: &Listed, start: &[u8]) -> bool {
    let extension = file.path.extension().unwrap_or_default();
    ["note-key", "token", "secret"].iter().any(|own| extension == *own) && has_secret(start)
}

fn has_secret(start: &[u8]) -> bool {
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    start.starts_with(format!("{}1:", magic::WITNESS_SECRET).as_bytes())
}

/// Whether the file is an SQLite database: it has SQLite's fixed header bytes, and whole pages.
pub(super) fn is_database(file: &Listed, start: &[u8]) -> bool {
    start.starts_with(b"SQLite format 3\0")
        && start.get(21..24) == Some(&[64, 32, 32])
        && file.stamp.len.is_multiple_of(512)
}

/// Whether the name is all zeros, as `shred -u` renames a file before it deletes it.
pub(super) fn has_shredded_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().iter().all(|byte| *byte == b'0'))
}

/// Whether a block is the random bytes that `shred` leaves: nearly every value, and no words.
pub(super) fn is_noise(block: &[u8]) -> bool {
    let mut seen = [false; 256];
    block.iter().for_each(|byte| seen[usize::from(*byte)] = true);
    seen.iter().filter(|seen| **seen).count() >= 250 && !has_text(block, 32)
}

/// Whether `bytes` have a run of `len` characters that a person could read.
pub(super) fn has_text(bytes: &[u8], len: usize) -> bool {
    let is_binary = |byte: &u8| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace();
    bytes.split(is_binary).any(|run| run.len() >= len)
}
