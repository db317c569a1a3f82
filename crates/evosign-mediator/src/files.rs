//! The small files that go with a name.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

pub(crate) use evosign::internal::with_suffix;
use evosign_sys::{NewFile, Secret};

use crate::{Error, Result};

/// A CRL of this size lists about 300,000 certificates.
const MAX_LEN: u64 = 16 << 20;

/// Into locked memory, since some of these files are keys.
pub(crate) fn read(path: &Path) -> Result<Secret> {
    let mut file = File::open(path).map_err(Error::io("open", path))?.take(MAX_LEN + 1);
    let (mut whole, mut part) = (Secret::zeroed(0), Secret::zeroed(4096));
    loop {
        match file.read(part.expose_mut()).map_err(Error::io("read", path))? {
            0 if file.limit() == 0 => {
                return Err(Error::about(path)(Error::unusable(
                    "it is larger than the limit of 16 MiB",
                )));
            }
            0 => return Ok(whole),
            len => whole.extend(&part.expose()[..len]),
        }
    }
}

/// Refuses a name of which any of these files exists.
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

/// Appears whole or not at all, durably, and replaces nothing.
pub(crate) fn create(path: &Path, mode: u32, bytes: &[u8]) -> Result<()> {
    let created = NewFile::create(path, mode).and_then(|new| {
        new.file().write_all(bytes)?;
        new.publish()
    });
    created.map_err(Error::io("create", path))
}
