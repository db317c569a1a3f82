//! Reads and creates the small files of a user, a replica or a CA.

use std::fs::File;
use std::io::Write;
use std::path::Path;

pub(crate) use evosign::store::with_suffix;
use evosign_sys::{NewFile, SMALL_FILE_MIB, read_capped};
use zeroize::Zeroizing;

use crate::{Error, Result};

/// Reads a small file into a buffer that is wiped on drop, since some of these files are keys. The
/// size limit leaves a CRL room for about 300,000 certificates.
pub(crate) fn read(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let file = File::open(path).map_err(Error::io("open", path))?;
    read_capped(&file, SMALL_FILE_MIB).map_err(Error::io("read", path))
}

/// Fails if a file exists at `name` followed by any of `suffixes`.
pub(crate) fn check_absent(name: &Path, suffixes: &[&str]) -> Result<()> {
    match suffixes
        .iter()
        .map(|suffix| with_suffix(name, suffix))
        .find(|path| path.symlink_metadata().is_ok())
    {
        Some(path) => Err(Error::unusable(format!(
            "{} already exists, and is never overwritten",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Creates a file atomically and durably. Fails if it exists already.
pub(crate) fn create(path: &Path, mode: u32, bytes: &[u8]) -> Result<()> {
    let created = NewFile::create(path, mode).and_then(|new| {
        new.file().write_all(bytes)?;
        new.publish()
    });
    created.map_err(Error::io("create", path))
}
