//! The few file operations that a key file needs, behind a trait so that tests can cut the power.

use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign_sys::{NewFile, Secret, sync_folder_of};

use crate::{Error, Result};

pub(super) const MAX_FILE_LEN: usize = 256 << 20;
const READER_WAITS: usize = 1000;

pub(super) trait Disk {
    fn read(&self) -> Result<Secret>;

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Returns once everything written so far would survive a power cut.
    fn sync(&mut self) -> Result<()>;
}

/// An open file, and its name for errors. Any lock lasts until it is dropped.
pub(super) struct DiskFile {
    file: File,
    path: PathBuf,
}

/// Publishes the files of a new key, all or none. Dropping this without calling `keep` removes the
/// files that it has published.
#[derive(Default)]
pub(super) struct NamedTogether<'a>(Vec<&'a Path>);

impl<'a> NamedTogether<'a> {
    pub(super) fn publish(&mut self, new: NewFile, path: &'a Path) -> Result<()> {
        let failed = Error::io("create", path);
        new.file().sync_data().and_then(|()| new.name_without_sync()).map_err(&failed)?;
        self.0.push(path);
        sync_folder_of(path).map_err(failed)
    }

    pub(super) fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for NamedTogether<'_> {
    fn drop(&mut self) {
        for path in &self.0 {
            // A failure to remove is ignored, so that the caller reports the error that caused this
            // clean-up.
            std::fs::remove_file(path).ok();
        }
    }
}

impl DiskFile {
    pub(super) fn open(path: &Path, writable: bool) -> Result<Self> {
        let failed = Error::io(if writable { "open for updating" } else { "open" }, path);
        // Checked before opening, because opening a pipe could block for ever.
        if !path.metadata().map_err(Error::io("open", path))?.is_file() {
            return Err(failed(io::Error::other("a key must be in a regular file")));
        }
        let file = OpenOptions::new().read(true).write(writable).open(path).map_err(failed)?;
        Ok(Self { file, path: path.to_owned() })
    }

    /// A locked file that only its owner can read, and the handle that will give it its name.
    pub(super) fn unpublished(path: &Path) -> Result<(Self, NewFile)> {
        let failed = Error::io("create", path);
        let new = NewFile::create(path, 0o600).map_err(&failed)?;
        let file = Self { file: new.file().try_clone().map_err(failed)?, path: path.to_owned() };
        file.lock(false)?;
        Ok((file, new))
    }

    /// A new, locked file with the owner and the permissions that `model` has.
    pub(super) fn create_like(path: &Path, model: &Metadata) -> Result<Self> {
        let create = || {
            let mut options = OpenOptions::new();
            let file = options.read(true).write(true).create_new(true).mode(0o600).open(path)?;
            let own = file.metadata()?;
            if (own.uid(), own.gid()) != (model.uid(), model.gid()) {
                fchown(&file, Some(model.uid()), Some(model.gid()))?;
            }
            file.set_permissions(model.permissions())?;
            file.lock().map(|()| file)
        };
        Ok(Self { file: create().map_err(Error::io("create", path))?, path: path.to_owned() })
    }

    pub(super) fn metadata(&self) -> Result<Metadata> {
        self.file.metadata().map_err(Error::io("read", &self.path))
    }

    /// Whether `path` leads to this very file.
    pub(super) fn is_at(&self, path: &Path) -> Result<bool> {
        let identity = |about: Metadata| (about.dev(), about.ino());
        let there = path.metadata().map_err(Error::io("open", path))?;
        Ok(identity(there) == identity(self.metadata()?))
    }

    pub(super) fn lock(&self, fail_if_busy: bool) -> Result<()> {
        for _ in 0..READER_WAITS {
            match self.file.try_lock() {
                Ok(()) => return Ok(()),
                // Getting a shared lock shows that only readers, such as `inspect`, hold the file.
                // They finish quickly, so wait for them instead of reporting the key as busy.
                Err(TryLockError::WouldBlock) if fail_if_busy && self.try_lock_shared() => {
                    self.file.unlock().map_err(Error::io("unlock", &self.path))?;
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(TryLockError::WouldBlock) if fail_if_busy => break,
                Err(_) => return self.file.lock().map_err(Error::io("lock", &self.path)),
            }
        }
        Err(Error::Busy)
    }

    /// Takes a shared lock, which keeps writers out. Returns `false` if that fails, as it does
    /// while a writer has the file.
    pub(super) fn try_lock_shared(&self) -> bool {
        self.file.try_lock_shared().is_ok()
    }
}

impl Disk for DiskFile {
    fn read(&self) -> Result<Secret> {
        let failed = Error::io("read", &self.path);
        let len = self.file.metadata().map_err(&failed)?.len().try_into().unwrap_or(usize::MAX);
        Error::check_limit("bytes in a key file", len, MAX_FILE_LEN)?;
        let mut image = Secret::zeroed(len);
        self.file.read_exact_at(image.expose_mut(), 0).map_err(failed)?;
        Ok(image)
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, offset as u64).map_err(Error::io("write", &self.path))
    }

    fn sync(&mut self) -> Result<()> {
        self.file.sync_data().map_err(Error::io("sync", &self.path))
    }
}
