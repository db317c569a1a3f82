//! How the sealer writes to its own files.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use crate::{Error, Result};

/// The permissions of the sealer's files: owner and group only, because whoever reads the hints can
/// test guesses at lines.
pub(super) const MODE: u32 = 0o640;

pub(super) fn write_at(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(false).mode(MODE).open(path);
    let written =
        file.and_then(|file| file.write_all_at(bytes, offset).and_then(|()| file.sync_data()));
    written.map_err(Error::io("write", path))
}
