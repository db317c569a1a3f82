//! A file that gets its name only when it is whole.
//!
//! On Linux it has no name at all until then, so a crash leaves no stray copy of a secret. Other
//! systems, and file systems without `O_TMPFILE`, use a temporary name that starts `.evosign-`.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

/// A file in the making. Dropped before it is published, it vanishes.
#[derive(Debug)]
pub struct NewFile {
    file: File,
    path: PathBuf,
    temporary: Option<TempPath>,
    replaces: bool,
}

impl NewFile {
    /// Starts a file that will be called `path`, with permissions `mode` less the umask.
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        match unnamed::create(folder_of(path), mode) {
            Some(file) => {
                Ok(Self { file, path: path.to_owned(), temporary: None, replaces: false })
            }
            None => Self::named(path, mode),
        }
    }

    /// Starts a file that will take the place of whatever `path` holds. It has a temporary name
    /// for a moment before that, so it must hold no secret.
    pub fn replacing(path: &Path, mode: u32) -> io::Result<Self> {
        Ok(Self { replaces: true, ..Self::create(path, mode)? })
    }

    /// The open file.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Whether the file has a temporary name, under which it would stay if the process were killed.
    pub fn has_temporary_name(&self) -> bool {
        self.temporary.is_some()
    }

    /// Gives the file its name, durably. Unless it is [replacing](Self::replacing) one, that fails
    /// if something has the name already.
    pub fn publish(self) -> io::Result<()> {
        self.file.sync_data()?;
        let path = self.path.clone();
        self.name_without_sync()?;
        sync_folder_of(&path)
    }

    /// Only gives the file its name. The caller syncs the file before, and its folder afterwards.
    pub fn name_without_sync(self) -> io::Result<()> {
        match self.temporary {
            Some(temporary) if self.replaces => Ok(temporary.persist(&self.path)?),
            Some(temporary) => Ok(temporary.persist_noclobber(&self.path)?),
            // A link cannot replace a file, and only a file with a name can be renamed.
            None if self.replaces => {
                let linked = beside(&self.path, |name| unnamed::link(&self.file, name))?;
                Ok(linked.into_temp_path().persist(&self.path)?)
            }
            None => unnamed::link(&self.file, &self.path),
        }
    }

    /// Puts `bytes`, which are no secret, in place of whatever `path` holds, durably.
    pub fn replace(path: &Path, mode: u32, bytes: &[u8]) -> io::Result<()> {
        let new = Self::replacing(path, mode)?;
        new.file().write_all(bytes)?;
        new.publish()
    }

    fn named(path: &Path, mode: u32) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create_new(true).mode(mode);
        let (file, temporary) = beside(path, |name| options.open(name))?.into_parts();
        Ok(Self { file, path: path.to_owned(), temporary: Some(temporary), replaces: false })
    }
}

/// Calls `make` with a temporary name in the folder of `path`, and again if that name is taken.
/// Any other error of `make` is returned as it is, with its error number.
fn beside<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".evosign-").make_in(folder_of(path), make)
}

/// Makes the name of a new file durable.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;
    use std::sync::LazyLock;

    pub(super) fn create(folder: &Path, mode: u32) -> Option<File> {
        let mut options = File::options();
        options.read(true).write(true).mode(mode).custom_flags(libc::O_TMPFILE);
        // Without /proc such a file could never be given a name.
        static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").exists());
        if *HAS_PROC { options.open(folder).ok() } else { None }
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        let from = CString::new(in_proc(file))?;
        let to = CString::new(path.as_os_str().as_encoded_bytes())?;
        let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
        // SAFETY: both paths are NUL-terminated and outlive the call.
        let status = unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    fn in_proc(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(super) fn create(_folder: &Path, _mode: u32) -> Option<File> {
        None
    }

    pub(super) fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
