//! systemd's journal as logs. Each journal *file* is one log, and each of its entries one line.
//!
//! The merged view of all files skips and repeats entries after a clock step, and vacuuming leaves
//! holes in it. A single file only ever grows at its end.

mod export;
mod files;
mod line;

use std::path::{Path, PathBuf};

pub(super) use export::{Export, as_text, first_time};
pub(super) use files::{JournalFile, JournalId, has_journal_name, list};
pub(crate) use line::lines_of_export;
pub(super) use line::{fields, realtime};

/// The path that the seals give the journal file `id`, which was first seen at `path`. No real file
/// can have it, and the pattern `*.journal` matches it.
pub(super) fn sealed_path(path: &Path, id: &JournalId) -> PathBuf {
    path.join(format!("{}.journal", hex::encode(id)))
}

/// The id of the journal file that a sealed `path` stands for, if it stands for one.
pub(super) fn id_in(path: &Path) -> Option<JournalId> {
    let digits = path.file_name()?.to_str()?.strip_suffix(".journal")?;
    hex::FromHex::from_hex(digits).ok().filter(|_| path.parent().is_some_and(has_journal_name))
}

/// The folder and the first word of a sealed journal file's name: `…/system` for `system.journal` and
/// for each of its rotations, `system@….journal`.
pub(super) fn family_of(path: &Path) -> Option<PathBuf> {
    let file = id_in(path).and(path.parent())?;
    Some(file.with_file_name(file.file_stem()?.to_str()?.split('@').next()?))
}
