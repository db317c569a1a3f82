//! A folder that is read without following any symbolic link in it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, fstat, openat, statat};
use rustix::io::Errno;

use crate::{Error, Result};

/// The folder of a manifest, held open.
#[derive(Debug)]
pub struct Folder {
    handle: File,
    path: PathBuf,
}

/// What is under a name.
pub(super) enum Opened<T> {
    File(T),
    Nothing,
    /// Something of another type than was asked for.
    Other,
}

impl Folder {
    /// Opens the folder at `path`, which may itself be named through links.
    pub fn open(path: &Path) -> Result<Self> {
        // With a `.` after it, nothing but a folder can be opened.
        let handle = File::open(path.join(".")).map_err(Error::io("open", path))?;
        Ok(Self { handle, path: path.to_owned() })
    }

    /// The path from this folder to everything below it that is not a folder, in the order of their
    /// bytes.
    pub fn names(&self) -> Result<Vec<PathBuf>> {
        let (mut names, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let path = self.path.join(&folder);
            let failed = Error::io("list", &path);
            for entry in path.read_dir().map_err(&failed)? {
                let entry = entry.map_err(&failed)?;
                let is_folder = entry.file_type().map_err(&failed)?.is_dir();
                if is_folder { &mut folders } else { &mut names }
                    .push(folder.join(entry.file_name()));
            }
        }
        names.sort_by(|a, b| a.as_os_str().as_bytes().cmp(b.as_os_str().as_bytes()));
        Ok(names)
    }

    /// The path of `name`, for messages.
    pub fn path_of(&self, name: &Path) -> PathBuf {
        if self.path == Path::new(".") { name.to_owned() } else { self.path.join(name) }
    }

    /// Opens the regular file `name`, which has neither a root nor a `..`, one part at a time.
    pub(super) fn open_regular(&self, name: &Path) -> io::Result<Opened<File>> {
        let (mut parts, mut reached) = (name.iter().peekable(), None::<OwnedFd>);
        while let Some(part) = parts.next() {
            let wanted = parts.peek().map_or(FileType::RegularFile, |_| FileType::Directory);
            let parent = reached.as_ref().map_or(self.handle.as_fd(), AsFd::as_fd);
            match open_in(parent, part.as_ref(), wanted)? {
                Opened::File(next) => reached = Some(next),
                Opened::Nothing => return Ok(Opened::Nothing),
                Opened::Other => return Ok(Opened::Other),
            }
        }
        Ok(reached.map_or(Opened::Other, |file| Opened::File(file.into())))
    }
}

fn open_in(parent: BorrowedFd, name: &Path, wanted: FileType) -> io::Result<Opened<OwnedFd>> {
    // Checked before opening as well as after, since merely opening a device can have effects.
    match statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
        Err(Errno::NOENT) => return Ok(Opened::Nothing),
        Err(error) => return Err(error.into()),
        Ok(about) if FileType::from_raw_mode(about.st_mode) != wanted => return Ok(Opened::Other),
        Ok(_) => {}
    }
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let opened = openat(parent, name, flags, Mode::empty())?;
    let is_wanted = FileType::from_raw_mode(fstat(&opened)?.st_mode) == wanted;
    Ok(if is_wanted { Opened::File(opened) } else { Opened::Other })
}
