//! Which files the user means, the same for sealing and for verifying.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use evosign_sys::folder_of;

use super::listed::Listed;
use super::names::{loosely_unrotated, unrotated};
use super::pattern::Pattern;
use super::skip::{Reason, has_log_extension, has_rewritten_name};
use super::stamp::Stamp;
use super::{journal, links};
use crate::log::listed::open_regular;
use crate::{Error, Result};

/// Log files and folders of them. A folder means every regular file below it, at each look.
#[derive(Clone, Debug)]
pub struct Logs {
    pub(super) paths: Vec<PathBuf>,
    pub(super) journals: Vec<PathBuf>,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

/// [`Logs`] with absolute paths, as a policy signs them.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Scope {
    /// The paths that are no folder, whether they exist or not.
    pub(super) named: BTreeSet<PathBuf>,
    pub(super) folders: BTreeSet<PathBuf>,
    /// The folders of systemd's journal, whether they exist or not.
    pub(super) journals: BTreeSet<PathBuf>,
    pub(super) include: Vec<Pattern>,
    pub(super) exclude: Vec<Pattern>,
}

/// The files found at the given paths at one moment.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) scope: Scope,
    /// Sorted by path.
    pub(super) files: Vec<Listed>,
    pub(super) left_out: Vec<LeftOut>,
    /// Every folder that was read.
    pub(super) walked: Vec<PathBuf>,
}

/// A file or a folder among the given logs that is not sealed or checked, and why.
pub(super) struct LeftOut {
    pub(super) path: PathBuf,
    pub(super) shown: PathBuf,
    pub(super) reason: Reason,
    /// What the system said, if it cannot be read.
    pub(super) error: Option<io::Error>,
}

impl Logs {
    /// The logs at `paths`, each a file or a folder. A file named here is taken whatever the
    /// include and exclude patterns say.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            journals: Vec::new(),
            include: Vec::new(),
            exclude: Vec::new(),
        }
    }

    /// Adds the files of systemd's journal in `folder`, and in the folders in it. Reading them takes
    /// the program `journalctl`.
    #[must_use]
    pub fn journal(mut self, folder: impl Into<PathBuf>) -> Self {
        self.journals.push(folder.into());
        self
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
        let mut files = self.paths.iter().filter(|path| !path.is_dir());
        files.try_for_each(|path| open_regular(path).map(drop).map_err(Error::io("open", path)))
    }

    pub(super) fn pattern_count(&self) -> usize {
        self.include.len() + self.exclude.len()
    }

    /// Lists the files without opening any. The folder `seals` is left out wherever it lies.
    pub(super) fn list(&self, seals: &Path) -> Listing {
        let seals = seals.canonicalize().ok();
        let scope = Scope {
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            journals: self
                .journals
                .iter()
                .map(|folder| folder.canonicalize().unwrap_or_else(|_| absolute(folder)))
                .collect(),
            ..Scope::default()
        };
        let mut listing = Listing { scope, ..Listing::default() };
        for shown in &self.paths {
            if shown.is_dir()
                && let Ok(folder) = shown.canonicalize()
            {
                listing.walk(&folder, shown, seals.as_deref());
                listing.scope.folders.insert(folder);
                continue;
            }
            let path = absolute(shown);
            match Listed::at(&path) {
                Ok(listed) => listing.files.push(Listed { shown: shown.clone(), ..listed }),
                Err(error) => listing.left_out.push(LeftOut::unreadable(&path, shown, error)),
            }
            listing.scope.named.insert(path);
        }
        listing.follow_links();
        listing.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        listing.files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        listing.left_out.sort_by(|a, b| a.path.cmp(&b.path));
        listing.mark_links_to_logs();
        listing
    }
}

impl Scope {
    /// Whether a file at `path` is among these logs.
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.named.contains(path) || (self.walks(folder_of(path)) && self.selects(path))
    }

    /// Whether a sealer looks after a file at `path`, as it also does for a named log's rotations.
    pub(super) fn follows(&self, path: &Path) -> bool {
        if journal::id_in(path).is_some() {
            return self.journals.iter().any(|folder| path.starts_with(folder));
        }
        let is_named = |log: Option<PathBuf>| log.is_some_and(|log| self.named.contains(&log));
        (self.covers(path) && !has_rewritten_name(path))
            || self.named.contains(path)
            || is_named(unrotated(path))
            || is_named(loosely_unrotated(path))
    }

    /// Whether `folder` is a given one, or lies below one and is not excluded.
    pub(super) fn walks(&self, folder: &Path) -> bool {
        let root = folder.ancestors().position(|up| self.folders.contains(up));
        root.is_some_and(|depth| !folder.ancestors().take(depth).any(|up| self.excludes(up)))
    }

    /// Whether the patterns leave `path` out, by its own name or by that of a folder.
    pub(super) fn rules_out(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).take_while(|up| !self.folders.contains(*up));
        !self.named.contains(path) && (!self.selects(path) || folders.any(|up| self.excludes(up)))
    }

    fn selects(&self, path: &Path) -> bool {
        let is_included =
            self.include.is_empty() || self.include.iter().any(|glob| glob.matches_loosely(path));
        is_included && !self.excludes(path)
    }

    pub(super) fn excludes(&self, path: &Path) -> bool {
        self.exclude.iter().any(|glob| glob.matches_log(path))
    }
}

impl Listing {
    fn walk(&mut self, root: &Path, shown: &Path, seals: Option<&Path>) {
        let mut folders = vec![(root.to_owned(), shown.to_owned())];
        while let Some((folder, shown)) = folders.pop() {
            let entries =
                match fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
                    Ok(entries) => entries,
                    Err(error) => {
                        self.leave_out_unless_gone(&folder, &shown, error);
                        continue;
                    }
                };
            // Read the folder a second time: a file that appeared while the others were measured
            // may be a copy of one of them.
            let names: HashSet<_> = entries.iter().map(fs::DirEntry::file_name).collect();
            let again =
                std::iter::once_with(|| fs::read_dir(&folder)).flatten().flatten().flatten();
            for entry in
                entries.into_iter().chain(again.filter(|entry| !names.contains(&entry.file_name())))
            {
                let (path, shown) = (entry.path(), shown.join(entry.file_name()));
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if Some(&*path) != seals && !self.scope.excludes(&path) {
                        folders.push((path, shown));
                    }
                } else if self.scope.selects(&path) {
                    self.add(&entry, path, shown);
                }
            }
            self.walked.push(folder);
        }
    }

    /// Adds a folder's entry to `files`, or to `left_out` if it is a link or no log.
    fn add(&mut self, entry: &fs::DirEntry, path: PathBuf, shown: PathBuf) {
        let reason = match entry.metadata() {
            Err(error) => return self.leave_out_unless_gone(&path, &shown, error),
            Ok(about) if about.is_symlink() => Reason::Link,
            Ok(about) if !about.is_file() => Reason::NotRegular,
            Ok(_) if has_rewritten_name(&path) => Reason::NotAppendOnly,
            Ok(about) => {
                return self.files.push(Listed {
                    path,
                    shown,
                    stamp: Stamp::of(&about),
                    real: None,
                });
            }
        };
        self.left_out.push(LeftOut { path, shown, reason, error: None });
    }

    fn leave_out_unless_gone(&mut self, path: &Path, shown: &Path, error: io::Error) {
        if error.kind() != io::ErrorKind::NotFound {
            self.left_out.push(LeftOut::unreadable(path, shown, error));
        }
    }

    /// Lists what the links of a given folder lead to, if it has nothing else. Also lists the rotations
    /// behind those links and behind named ones. No file is listed a second time in this way.
    fn follow_links(&mut self) {
        let has_link = |folder: &&PathBuf| {
            self.left_out
                .iter()
                .any(|own| own.reason == Reason::Link && folder_of(&own.path) == *folder)
        };
        let folders: HashSet<_> = self
            .scope
            .folders
            .iter()
            .filter(has_link)
            .filter(|folder| links::has_only_links(folder))
            .collect();
        let is_named_link =
            |file: &&Listed| self.scope.named.contains(&file.path) && file.path.is_symlink();
        let mut links: Vec<_> = self.files.iter().filter(is_named_link).cloned().collect();
        if folders.is_empty() && links.is_empty() {
            return;
        }
        let mut inodes: HashSet<_> = self.files.iter().map(|file| file.stamp.inode).collect();
        self.left_out.sort_by(|a, b| a.path.cmp(&b.path));
        for own in std::mem::take(&mut self.left_out) {
            let is_followed =
                own.reason == Reason::Link && folders.contains(&folder_of(&own.path).to_owned());
            match is_followed.then(|| Listed::at(&own.path)) {
                Some(Ok(target)) if inodes.insert(target.stamp.inode) => {
                    links.push(Listed { shown: own.shown, ..target });
                    self.files.extend(links.last().cloned());
                }
                // The link of a container that has gone is removed a little later.
                Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => {}
                _ => self.left_out.push(own),
            }
        }
        for link in &links {
            self.walked
                .extend(link.path.canonicalize().map(|target| folder_of(&target).to_owned()));
            self.files.extend(
                links::rotations_behind(link)
                    .into_iter()
                    .filter(|file| inodes.insert(file.stamp.inode)),
            );
        }
    }

    /// Marks the skipped links that leave a log unprotected: those named like a log whose target
    /// has content and is not listed itself.
    fn mark_links_to_logs(&mut self) {
        self.left_out.retain(|file| file.error.is_some() || !self.scope.named.contains(&file.path));
        let mut listed: Option<HashSet<_>> = None;
        for link in self.left_out.iter_mut().filter(|file| file.reason == Reason::Link) {
            if has_log_extension(&link.path)
                && let Ok(target) = Listed::at(&link.path)
            {
                let listed = listed.get_or_insert_with(|| {
                    self.files.iter().map(|file| file.stamp.inode).collect()
                });
                if target.stamp.len > 0 && !listed.contains(&target.stamp.inode) {
                    link.reason = Reason::LinkToLog;
                }
            }
        }
    }
}

impl LeftOut {
    pub(super) fn unreadable(path: &Path, shown: &Path, error: io::Error) -> Self {
        Self {
            path: path.to_owned(),
            shown: shown.to_owned(),
            reason: Reason::Unreadable,
            error: Some(error),
        }
    }

    pub(super) fn new(file: &Listed, reason: Reason) -> Self {
        Self { path: file.path.clone(), shown: file.shown.clone(), reason, error: None }
    }

    /// Whether this is a named log that does not exist.
    pub(super) fn is_absent(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    pub(super) fn words(&self) -> String {
        self.error.as_ref().map_or_else(|| self.reason.words().to_owned(), io::Error::to_string)
    }
}

/// Makes `path` absolute, resolving links in its folders only. The file itself may be missing, or a
/// link that is pointed elsewhere at each rotation.
pub(super) fn absolute(path: &Path) -> PathBuf {
    let resolved = folder_of(path).canonicalize().ok().zip(path.file_name());
    let plain = || std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    resolved.map_or_else(plain, |(folder, name)| folder.join(name))
}
