//! Reads public key files and signatures from the disk, and opens files that a thief may have planted.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use evosign_sys::{SMALL_FILE_MIB, read_capped};
use rustix::fs::OFlags;
use zeroize::Zeroizing;

use crate::{Error, Registry, Result, TrustedKeys};

impl TrustedKeys {
    /// Reads the public key file at `path`.
    pub fn read(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        Self::parse(&read_small(path.as_ref())?, registry)
    }
}

pub(crate) fn read_small(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let file = File::open(path).map_err(Error::io("open", path))?;
    read_capped(&file, SMALL_FILE_MIB).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => {
            Error::Limit { what: "bytes in a key or a signature", limit: SMALL_FILE_MIB << 20 }
        }
        _ => Error::io("read", path)(error),
    })
}

/// Opens a regular file for reading, and refuses anything else. It never blocks, even on a pipe
/// that was planted under the file's name or on a lease.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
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
