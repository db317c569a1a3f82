//! Which files the user means, the same for sealing and for verifying.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use evosign_sys::folder_of;
use globset::{Glob, GlobMatcher};

use super::source::has_compressed_name;
use super::{HINTS_MAGIC, SEALS_MAGIC};
use crate::store::{KEY_MAGIC, WRAP_MAGIC};
use crate::{Error, Result};

/// What systems keep beside their logs and rewrite in place.
static REWRITTEN: LazyLock<Pattern> = LazyLock::new(|| {
    let names = "{lastlog,faillog,tallylog,utmp,*.journal,*.journal~,sa[0-9]*,eipp.log*,\
                 fontconfig.log,gpu-manager*.log,*.db-wal,*.db-shm,*.db-journal,.*.sw?,.evosign-*}";
    Pattern::new(names).expect("the pattern is fixed")
});
const REWRITTEN_MAGIC: [&[u8]; 6] =
    [b"LPKSHHRH", b"SQLite format 3\0", KEY_MAGIC, WRAP_MAGIC, SEALS_MAGIC, HINTS_MAGIC];

/// Log files and folders of them. A folder means every regular file below it, at each look.
#[derive(Clone, Debug)]
pub struct Logs {
    pub(super) paths: Vec<PathBuf>,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

/// A file that is left out, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    pub path: PathBuf,
    /// The reason, in words.
    pub reason: String,
}

/// What the paths hold at one moment.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Listing {
    pub(super) files: Vec<Listed>,
    /// The paths that are no folder, whether they exist or not.
    pub(super) named: Vec<PathBuf>,
    pub(super) folders: Vec<PathBuf>,
    pub(super) skipped: Vec<Skipped>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Listed {
    /// Absolute, with the links among its folders resolved.
    pub(super) path: PathBuf,
    /// As the user would write it.
    pub(super) shown: PathBuf,
    pub(super) stamp: Stamp,
}

/// Changes whenever a file is written to or replaced.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    pub(super) inode: [u64; 2],
    pub(super) len: u64,
    pub(super) modified_nanos: i64,
}

/// A glob that matches a whole path, or any tail of it such as the file's name.
#[derive(Clone, Debug)]
pub(super) struct Pattern(GlobMatcher);

impl Logs {
    /// A file named here is taken whatever the patterns say.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            include: Vec::new(),
            exclude: Vec::new(),
        }
    }

    /// Takes from folders only what matches one of the included globs, and its rotations.
    pub fn include(mut self, pattern: &str) -> Result<Self> {
        self.include.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Leaves out of folders what matches this glob, and its rotations.
    pub fn exclude(mut self, pattern: &str) -> Result<Self> {
        self.exclude.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Checks that each path is a folder or a file that can be read.
    pub fn check(&self) -> Result<()> {
        self.paths.iter().filter(|path| !path.is_dir()).try_for_each(|path| {
            super::format::segment::open_regular(path).map(drop).map_err(Error::io("open", path))
        })
    }

    /// `seals` is left out wherever it lies.
    pub(super) fn list(&self, seals: &Path) -> Listing {
        let seals = seals.canonicalize().ok();
        let mut listing = Listing::default();
        for shown in &self.paths {
            if let Some(folder) = shown.canonicalize().ok().filter(|path| path.is_dir()) {
                self.walk(&folder, shown, seals.as_deref(), &mut listing);
                listing.folders.push(folder);
                continue;
            }
            let path = absolute(shown);
            match Listed::at(&path) {
                Ok(listed) => listing.files.push(Listed { shown: shown.clone(), ..listed }),
                Err(error) => listing.skipped.push(Skipped::new(shown, error)),
            }
            listing.named.push(path);
        }
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        listing.files.dedup_by(|a, b| a.path == b.path);
        listing
    }

    /// Whether a file at `path` would be among these logs.
    pub(super) fn covers(&self, listing: &Listing, path: &Path) -> bool {
        let within = |folder: &PathBuf| {
            path.strip_prefix(folder).is_ok_and(|below| {
                let mut folders = below.ancestors().skip(1).filter(|up| !up.as_os_str().is_empty());
                !folders.any(|up| self.excludes(&folder.join(up)))
            })
        };
        listing.named.iter().any(|named| named == path)
            || (listing.folders.iter().any(within) && self.selects(path))
    }

    pub(super) fn selects(&self, path: &Path) -> bool {
        let included =
            self.include.is_empty() || self.include.iter().any(|glob| glob.matches_log(path));
        included && !self.excludes(path)
    }

    fn excludes(&self, path: &Path) -> bool {
        self.exclude.iter().any(|glob| glob.matches_log(path))
    }

    fn walk(&self, folder: &Path, shown: &Path, seals: Option<&Path>, listing: &mut Listing) {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = match entries {
            Ok(entries) => entries,
            Err(error) => return listing.skipped.push(Skipped::new(shown, error)),
        };
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, shown) = (entry.path(), shown.join(entry.file_name()));
            // It does not follow links, and a file that has just gone is no longer of interest.
            let Ok(about) = entry.metadata() else { continue };
            if about.is_dir() {
                if Some(&*path) != seals && !self.excludes(&path) {
                    self.walk(&path, &shown, seals, listing);
                }
            } else if self.selects(&path) {
                match why_not_a_log(&path, &about) {
                    Some(reason) => listing.skipped.push(Skipped::new(&shown, reason)),
                    None => listing.files.push(Listed { path, shown, stamp: Stamp::of(&about) }),
                }
            }
        }
    }
}

fn why_not_a_log(path: &Path, about: &Metadata) -> Option<String> {
    if !about.is_file() {
        return Some(
            if about.is_symlink() { "it is a link" } else { "it is not a regular file" }.to_owned(),
        );
    }
    let mut start = [0; 32];
    if let Err(error) = File::open(path).and_then(|file| file.read_at(&mut start, 0)) {
        return Some(error.to_string());
    }
    let is_rewritten = path.file_name().is_some_and(|name| REWRITTEN.matches_log(name.as_ref()))
        || REWRITTEN_MAGIC.iter().any(|magic| start.starts_with(magic));
    is_rewritten.then(|| "it is not append-only".to_owned())
}

/// The file itself may be missing, or a link that is pointed elsewhere at each rotation.
pub(super) fn absolute(path: &Path) -> PathBuf {
    let resolved = folder_of(path).canonicalize().ok().zip(path.file_name());
    let plain = || std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    resolved.map_or_else(plain, |(folder, name)| folder.join(name))
}

/// The log that `path` is a rotation of: `app.log` for `app.log.1` or `app.log-20270131.gz`.
pub(super) fn unrotated(path: &Path) -> Option<PathBuf> {
    let is_packed = has_compressed_name(path);
    let plain = if is_packed { path.with_extension("") } else { path.to_owned() };
    let name = plain.file_name()?.as_bytes();
    let is_separator = |byte: &u8| b".-_".contains(byte);
    let stem = name.iter().rposition(|byte| !byte.is_ascii_digit() && !is_separator(byte))? + 1;
    match name[stem..].iter().position(is_separator) {
        Some(at) => Some(plain.with_file_name(OsStr::from_bytes(&name[..stem + at]))),
        None => is_packed.then_some(plain),
    }
}

/// Whether two paths have the name of one log, or of its rotations.
pub(super) fn is_same_log(first: &Path, second: &Path) -> bool {
    let [first, second] =
        [first, second].map(|path| unrotated(path).unwrap_or_else(|| path.to_owned()));
    first.file_name() == second.file_name()
}

impl Skipped {
    pub(super) fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.to_owned(), reason: reason.to_string() }
    }
}

impl Listed {
    pub(super) fn at(path: &Path) -> io::Result<Self> {
        let about = Some(path.metadata()?).filter(Metadata::is_file);
        let about = about.ok_or_else(|| io::Error::other("it is not a regular file"))?;
        Ok(Self { path: path.to_owned(), shown: path.to_owned(), stamp: Stamp::of(&about) })
    }
}

impl Stamp {
    pub(super) fn of(about: &Metadata) -> Self {
        let modified_nanos =
            about.mtime().saturating_mul(1_000_000_000).saturating_add(about.mtime_nsec());
        Self { inode: [about.dev(), about.ino()], len: about.len(), modified_nanos }
    }

    pub(super) fn idle_seconds(&self) -> u32 {
        (self.idle_nanos() / 1_000_000_000).clamp(0, u32::MAX.into()) as u32
    }

    fn idle_nanos(&self) -> i128 {
        jiff::Timestamp::now().as_nanosecond() - i128::from(self.modified_nanos)
    }

    /// Whether the file was written within two seconds of now.
    pub(super) fn is_fresh(&self) -> bool {
        self.idle_nanos().abs() < 2_000_000_000
    }
}

impl Pattern {
    pub(super) fn new(pattern: &str) -> Result<Self> {
        let glob = Glob::new(pattern.strip_prefix("./").unwrap_or(pattern).trim_end_matches('/'));
        glob.map(|glob| Self(glob.compile_matcher()))
            .map_err(|error| Error::malformed("pattern", error.to_string()))
    }

    /// Whether `path`, or the log that it is a rotation of, matches.
    pub(super) fn matches_log(&self, path: &Path) -> bool {
        self.matches(path) || unrotated(path).is_some_and(|log| self.matches(&log))
    }

    fn matches(&self, path: &Path) -> bool {
        let mut rest = path.components();
        let tails = std::iter::from_fn(|| Some(rest.as_path()).filter(|_| rest.next().is_some()));
        // A pattern without a slash is about the name, or `*log*` would match all of /var/log.
        match self.0.glob().glob().contains('/') {
            true => tails.into_iter().any(|tail| self.0.is_match(tail)),
            false => path.file_name().is_some_and(|name| self.0.is_match(name)),
        }
    }
}
