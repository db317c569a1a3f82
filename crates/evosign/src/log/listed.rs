//! A regular file that may be a log, and how to open one safely.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::stamp::Stamp;

#[derive(Clone)]
pub(super) struct Listed {
    /// Absolute, with the links among its folders resolved.
    pub(super) path: PathBuf,
    /// As the user would write it.
    pub(super) shown: PathBuf,
    pub(super) stamp: Stamp,
}

impl Listed {
    pub(super) fn at(path: &Path) -> io::Result<Self> {
        let about = Some(path.metadata()?).filter(fs::Metadata::is_file);
        let about = about.ok_or_else(|| io::Error::other("it is not a regular file"))?;
        Ok(Self { path: path.to_owned(), shown: path.to_owned(), stamp: Stamp::of(&about) })
    }
}

/// Opens a regular file for reading, and refuses anything else. It never blocks, even on a pipe
/// that was planted under the file's name or on a lease.
pub(super) fn open_regular(path: &Path) -> io::Result<File> {
    let check = |about: fs::Metadata| {
        if about.is_file() { Ok(()) } else { Err(io::Error::other("it is not a regular file")) }
    };
    // Check before opening as well as after, since merely opening a device can have effects.
    check(path.metadata()?)?;
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = File::options().read(true).custom_flags(flags.bits().cast_signed()).open(path)?;
    check(file.metadata()?)?;
    Ok(file)
}
