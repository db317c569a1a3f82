//! Puts a new key file in place of the old one, which only a change of passphrase does.
//!
//! Invariants: the key's name always leads to a whole key file. Any other copy of the secret keeps a
//! name until it has been zeroed, so that the next open finds it after a crash.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use evosign_sys::sync_folder_of;

use super::disk::{Disk, DiskFile};
use super::layout::{BLOCK, Header};
use super::paths::with_suffix;
use crate::{Error, Result};

/// The three names that a swap uses. They lie beside the real file, even if it was named by a link.
pub(super) struct Swap {
    key: PathBuf,
    /// The new file, until it takes the key's name.
    new: PathBuf,
    /// A second name of the old file, until that has been zeroed.
    old: PathBuf,
}

/// Opens and locks the key file at `path`, and clears up after a swap that a crash cut short.
pub(super) fn lock_key_file(path: &Path, fail_if_busy: bool) -> Result<DiskFile> {
    loop {
        let file = DiskFile::open(path, true)?;
        file.lock(fail_if_busy)?;
        // If it was swapped out while we waited, signing with it would use a period twice.
        if file.is_at(path)? {
            Swap::of(path)?.clear_up(&file)?;
            return Ok(file);
        }
    }
}

impl Swap {
    pub(super) fn of(path: &Path) -> Result<Self> {
        let key = match path.is_symlink() {
            true => path.canonicalize().map_err(Error::io("open", path))?,
            false => path.to_owned(),
        };
        let [new, old] = [".passwd-new", ".passwd-old"].map(|suffix| with_suffix(&key, suffix));
        Ok(Self { key, new, old })
    }

    /// Whether a swap is under way, or was cut short.
    pub(super) fn has_leftovers(&self) -> bool {
        [&self.new, &self.old].into_iter().any(|path| is_regular(path))
    }

    /// Gives the `current` file its second name, and makes an empty one to take its place.
    pub(super) fn begin(&self, current: &DiskFile) -> Result<DiskFile> {
        let about = current.metadata()?;
        if about.nlink() > 1 {
            let reason = "it has other hard links, which would lose the key: use symbolic links";
            return Err(Error::io("replace", &self.key)(io::Error::other(reason)));
        }
        std::fs::hard_link(&self.key, &self.old).map_err(Error::io("create", &self.old))?;
        sync_folder_of(&self.old).map_err(Error::io("sync", &self.old))?;
        let new = DiskFile::create_like(&self.new, &about)?;
        sync_folder_of(&self.new).map_err(Error::io("sync", &self.new))?;
        Ok(new)
    }

    /// Gives the key's name to the new file, which must be whole and synced.
    pub(super) fn commit(&self) -> Result<()> {
        std::fs::rename(&self.new, &self.key).map_err(Error::io("replace", &self.key))
    }

    /// Zeroes and removes every copy but `current`, which is the locked file with the key's name.
    pub(super) fn clear_up(&self, current: &DiskFile) -> Result<()> {
        for path in [&self.new, &self.old].into_iter().filter(|path| is_regular(path)) {
            // Until the folder is synced, a power cut could give the key's name back to the old file.
            sync_folder_of(path).map_err(Error::io("sync", path))?;
            if !current.is_at(path)? {
                zero_copy(path, &Header::read(current.read()?.expose())?)?;
            }
            std::fs::remove_file(path).map_err(Error::io("remove", path))?;
        }
        Ok(())
    }
}

/// Zeroes the slots of the file at `path`. Its header holds no secret, and stays to show whose it is.
fn zero_copy(path: &Path, own: &Header) -> Result<()> {
    let mut copy = DiskFile::open(path, true)?;
    let image = copy.read()?;
    let image = image.expose();
    let is_ours = match Header::read(image) {
        Ok(header) => header.public_key == own.public_key,
        // A crash can leave the header unwritten.
        Err(_) => image.iter().take(BLOCK).all(|byte| *byte == 0),
    };
    if !is_ours {
        let reason = "it is no copy of this key, but has a name that `passwd` uses: move it away";
        return Err(Error::io("clear up", path)(io::Error::new(ErrorKind::AlreadyExists, reason)));
    }
    copy.write(BLOCK, &vec![0; image.len().saturating_sub(BLOCK)])?;
    copy.sync()
}

fn is_regular(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|about| about.is_file())
}
