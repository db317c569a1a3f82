//! Where a signature may go. `sign_files` and the command both follow these rules.
//!
//! Invariant: whatever can be known to stop a signature from being written is found here, before
//! the key spends a period on it.
//!
//! The caller decides only what to do about a file that is already there: whether to replace it,
//! and whether to write through a symbolic link to it.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, folder_of};

use crate::cores;

/// The most symbolic links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// A name that a file can be written under.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    replaces: bool,
}

/// What is at the path of an output.
#[derive(Debug)]
pub enum Found {
    /// The name is free.
    Nothing(Destination),
    /// A regular file, or a link to one. The caller must check that it may be replaced.
    File(Destination),
    /// A directory.
    Directory,
    /// A symbolic link that leads nowhere.
    BrokenLink,
    /// A pipe or a device.
    Special,
}

/// The destinations of the signatures that one call makes.
#[derive(Debug, Default)]
pub struct Plan {
    /// The file whose signature goes to each destination.
    signed_files: HashMap<PathBuf, PathBuf>,
    tried_folders: HashSet<PathBuf>,
}

/// The files that no output may take the place of, whether or not they exist yet: the inputs, and
/// the files of the key.
#[derive(Debug)]
pub struct Spared(HashSet<PathBuf>);

impl Destination {
    /// Looks at `path`. Fails if no file can have that name, as when it is too long or its folder
    /// is missing.
    pub fn find(path: &Path) -> io::Result<Found> {
        let path = in_real_folder(path)?;
        Ok(match path.metadata() {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            Err(_) if path.is_symlink() => Found::BrokenLink,
            Err(_) => Found::Nothing(Self { path, replaces: false }),
            Ok(about) if about.is_file() => Found::File(Self { path, replaces: true }),
            Ok(about) if about.is_dir() => Found::Directory,
            Ok(_) => Found::Special,
        })
    }

    /// If the name is a symbolic link, replaces the file that it leads to, and not the link.
    pub fn through_link(self) -> io::Result<Self> {
        if self.path.is_symlink() {
            return Ok(Self { path: self.path.canonicalize()?, ..self });
        }
        Ok(self)
    }

    /// The path, in the one spelling that all names of its folder share.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Refuses a folder that takes no new files. Trying is the only sure way to learn that.
    pub fn check_folder(&self) -> io::Result<()> {
        NewFile::create(&self.path, 0o600).map(drop)
    }

    /// Starts the file, with permissions `mode` less the umask.
    pub fn start(&self, mode: u32) -> io::Result<NewFile> {
        if self.replaces {
            NewFile::replacing(&self.path, mode)
        } else {
            NewFile::create(&self.path, mode)
        }
    }
}

impl Plan {
    /// Notes that the signature of `file` goes to `destination`. Returns `false` if that is planned
    /// already: a file that is listed twice is signed once.
    pub fn add(&mut self, file: &Path, destination: &Destination) -> io::Result<bool> {
        if let Some(earlier) = self.signed_files.get(&destination.path) {
            let identity = |path: &Path| path.metadata().map(|about| (about.dev(), about.ino()));
            if identity(earlier)? == identity(file)? {
                return Ok(false);
            }
            let reason = format!("the signature of {} goes to the same file", earlier.display());
            return Err(io::Error::new(ErrorKind::AlreadyExists, reason));
        }
        if self.tried_folders.insert(folder_of(&destination.path).to_owned()) {
            destination.check_folder()?;
        }
        self.signed_files.insert(destination.path.clone(), file.to_owned());
        Ok(true)
    }
}

impl Spared {
    /// Spares each of `paths`, and whatever it leads to if it is a symbolic link.
    pub fn new(paths: &[&Path]) -> Self {
        Self(cores::map_small(paths, |path| names_on_the_way(path)).into_iter().flatten().collect())
    }

    /// Whether writing to `destination` would take the place of one of the files.
    pub fn contains(&self, destination: &Destination) -> bool {
        self.0.contains(&destination.path)
    }
}

/// The name that `path` leads to in the end, which need not exist.
pub fn end_of_links(path: &Path) -> PathBuf {
    names_on_the_way(path).pop().unwrap_or_else(|| path.to_owned())
}

/// `path`, and each name that a chain of symbolic links leads through from there. The last need
/// not exist.
fn names_on_the_way(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| {
        let next = folder_of(link).join(link.read_link().ok()?);
        Some(in_real_folder(&next).unwrap_or(next))
    };
    std::iter::successors(in_real_folder(path).ok(), follow).take(MAX_LINKS + 1).collect()
}

/// Resolves the folder of `path`, and keeps its last name, which need not exist.
fn in_real_folder(path: &Path) -> io::Result<PathBuf> {
    let bytes = path.as_os_str().as_encoded_bytes();
    match path.file_name() {
        Some(name) if bytes.ends_with(name.as_encoded_bytes()) => {
            Ok(folder_of(path).canonicalize()?.join(name))
        }
        // A path such as `a/`, `a/.` or `..` can only name a folder.
        _ => path.canonicalize(),
    }
}
