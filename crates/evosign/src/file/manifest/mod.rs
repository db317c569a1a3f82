//! A list of files with their SHA-256, as `sha256sum` writes it, and its check against a folder.
//!
//! Invariant: only regular files below the manifest's own folder are ever read.

mod folder;
mod lines;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

pub use folder::Folder;
use folder::Opened;

use super::{Digest, HashAlgorithm};
use crate::hash::Hash;
use crate::{Error, Progress, Result, cores};

/// The lines of a manifest. Its signature is that of its bytes, like any other file's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest(Vec<Listed>);

/// One line of a manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    name: Vec<u8>,
    hash: Hash,
}

/// What is in the folder under a listed name.
#[derive(Debug)]
pub enum Checked {
    /// A regular file with the listed hash.
    Intact,
    /// A regular file with another hash.
    Changed,
    /// Nothing.
    Missing,
    /// A symbolic link, a folder, a pipe or a device, or the way there leads through a link.
    NotRegular,
    /// The name is absolute, or has a `..` in it.
    Outside,
    /// It could not be read.
    Unreadable(io::Error),
}

impl Manifest {
    /// The size limit.
    pub const MAX_MIB: u64 = 256;

    /// Reads the bytes of a manifest. Verify those same bytes first.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        lines::read(bytes).map(Self)
    }

    /// Hashes the files with these `names`, which [`Folder::names`] gives. Refuses anything but a
    /// regular file, since no check would pass it.
    pub fn of(folder: &Folder, names: &[PathBuf], progress: &Progress) -> Result<Self> {
        let list = |name: &PathBuf| {
            let hashed = match folder.open_regular(name) {
                Ok(Opened::File(file)) => Digest::of_file(&file, HashAlgorithm::Sha256, progress),
                Ok(Opened::Nothing) => Err(io::ErrorKind::NotFound.into()),
                Ok(Opened::Other) => Err(io::Error::other(
                    "a manifest lists only regular files, and follows no symbolic link",
                )),
                Err(error) => Err(error),
            };
            let digest = hashed.map_err(|error| Error::io("list", &folder.path_of(name))(error))?;
            Ok(Listed { name: name.as_os_str().as_bytes().to_vec(), hash: *digest.hash() })
        };
        cores::map(names, list).into_iter().collect::<Result<_>>().map(Self)
    }

    /// The text, which `sha256sum -c` reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let bytes = lines::write(&self.0);
        Error::check_limit("bytes in a manifest", bytes.len(), (Self::MAX_MIB << 20) as usize)?;
        Ok(bytes)
    }

    /// Checks each line against `folder`, on all cores.
    pub fn check(&self, folder: &Folder, progress: &Progress) -> Vec<(&Listed, Checked)> {
        cores::map(&self.0, |listed| (listed, listed.check(folder, progress)))
    }

    /// The names in `folder`, apart from folders, that no line lists.
    pub fn unlisted(&self, folder: &Folder) -> Result<Vec<PathBuf>> {
        let listed: HashSet<_> = self.0.iter().filter_map(Listed::path_inside).collect();
        let mut names = folder.names()?;
        names.retain(|name| !listed.contains(name));
        Ok(names)
    }
}

impl Listed {
    /// The name as it is written, without its escapes.
    pub fn name(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.name))
    }

    /// The name without its `.` parts. `None` if it could lead out of the folder, or names the folder.
    fn path_inside(&self) -> Option<PathBuf> {
        let parts = self.name().components().filter(|part| *part != Component::CurDir);
        let is_inside = parts.clone().all(|part| matches!(part, Component::Normal(_)));
        Some(parts.collect()).filter(|path: &PathBuf| is_inside && !path.as_os_str().is_empty())
    }

    fn check(&self, folder: &Folder, progress: &Progress) -> Checked {
        let Some(path) = self.path_inside() else { return Checked::Outside };
        match folder.open_regular(&path) {
            Ok(Opened::File(file)) => match Digest::of_file(&file, HashAlgorithm::Sha256, progress)
            {
                Ok(digest) if *digest.hash() == self.hash => Checked::Intact,
                Ok(_) => Checked::Changed,
                Err(error) => Checked::Unreadable(error),
            },
            Ok(Opened::Nothing) => Checked::Missing,
            Ok(Opened::Other) => Checked::NotRegular,
            Err(error) => Checked::Unreadable(error),
        }
    }
}
