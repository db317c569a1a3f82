//! Reads public key files and signatures from the disk.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use evosign_sys::{SMALL_FILE_MIB, read_capped};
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
