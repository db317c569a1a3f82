//! The files that a look considers: those that were given, and others that may be known ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use evosign_sys::folder_of;

use super::super::table::Table;
use super::super::track::Track;
use crate::log::listed::Listed;
use crate::log::logs::Listing;
use crate::log::names::{log_name, loosely_unrotated, unrotated};

pub(super) struct Candidate {
    pub(super) file: Listed,
    pub(super) role: Role,
}

#[derive(PartialEq)]
pub(super) enum Role {
    /// One of the given logs. It is sealed even if no track matches it.
    Given,
    /// Named like a rotation of this named log.
    Rotation(PathBuf),
    /// A file outside the given logs. It matters only if it matches an existing track.
    Stray,
}

impl Candidate {
    pub(super) fn is_stray(&self) -> bool {
        self.role == Role::Stray
    }
}

/// The given files, taken out of `listing`, and then the named logs' rotations and the other files
/// that tracks point to. In this order a log's size is read before any copy of it is looked for.
pub(super) fn of(listing: &mut Listing, table: &Table) -> Vec<Candidate> {
    let mut all: Vec<_> =
        listing.files.drain(..).map(|file| Candidate { file, role: Role::Given }).collect();
    let given: HashSet<&OsStr> = all.iter().map(|own| own.file.path.as_os_str()).collect();
    let (named, mut others) = (&listing.scope.named, HashMap::new());
    let named_log = |log: Option<PathBuf>| log.filter(|log| named.contains(log));

    for track in
        table.files().filter(|track| !track.gone && !given.contains(track.location.as_os_str()))
    {
        others.insert(track.location.clone(), Role::Stray);
    }
    let folders: BTreeSet<_> = named.iter().map(|path| folder_of(path)).collect();
    for path in
        folders.into_iter().flat_map(entries).filter(|path| !given.contains(path.as_os_str()))
    {
        if let Some(log) = named_log(unrotated(&path)) {
            others.insert(path, Role::Rotation(log));
        } else if named_log(loosely_unrotated(&path)).is_some() {
            others.insert(path, Role::Stray);
        }
    }
    let mut others: Vec<_> = others.into_iter().collect();
    others.sort_by(|a, b| a.0.cmp(&b.0));
    all.extend(
        others
            .into_iter()
            .filter_map(|(path, role)| Some(Candidate { file: unlinked(&path)?, role })),
    );
    keep_one_name_each(all, table)
}

/// Files near where the `missing` were: beside them, one folder down, and under a rotation's name
/// in the folders next to theirs. That is where `olddir` usually points.
pub(super) fn near<'a>(
    missing: impl Iterator<Item = &'a Track>,
    known: &[Candidate],
) -> Vec<Candidate> {
    let (folders, names): (BTreeSet<_>, HashSet<_>) =
        missing.map(|track| (folder_of(&track.location), log_name(&track.location))).unzip();
    let below = folders.iter().flat_map(|folder| entries(folder)).flat_map(|path| {
        let inside = if path.is_symlink() { None } else { Some(entries(&path)) };
        inside.into_iter().flatten().chain([path])
    });
    // Do not search below a world-writable parent such as /tmp, where the other folders may be
    // anyone's.
    let is_private =
        |folder: &&Path| folder.metadata().is_ok_and(|about| about.mode() & 0o002 == 0);
    let parents: BTreeSet<_> = folders.iter().filter_map(|folder| folder.parent()).collect();
    let next_door = parents
        .into_iter()
        .filter(is_private)
        .flat_map(entries)
        .flat_map(|folder| entries(&folder));
    let next_door =
        next_door.filter(|path| unrotated(path).is_some() && names.contains(&log_name(path)));

    let paths: HashSet<_> = known.iter().map(|own| own.file.path.as_os_str()).collect();
    let mut inodes: HashSet<_> = known.iter().map(|own| own.file.stamp.inode).collect();
    let new: BTreeSet<_> =
        below.chain(next_door).filter(|path| !paths.contains(path.as_os_str())).collect();
    let files =
        new.iter().filter_map(|path| unlinked(path)).filter(|file| inodes.insert(file.stamp.inode));
    files.map(|file| Candidate { file, role: Role::Stray }).collect()
}

/// Of several hard links to one file, keeps the one that its track has, or else the first.
fn keep_one_name_each(mut all: Vec<Candidate>, table: &Table) -> Vec<Candidate> {
    let mut seen = HashSet::with_capacity(all.len());
    if all.iter().all(|own| seen.insert(own.file.stamp.inode)) {
        return all;
    }
    let tracked: HashSet<_> =
        table.files().map(|track| (track.stamp.inode, &*track.location)).collect();
    all.sort_by_key(|own| {
        (own.is_stray(), !tracked.contains(&(own.file.stamp.inode, &*own.file.path)))
    });
    seen.clear();
    all.retain(|own| seen.insert(own.file.stamp.inode));
    all
}

/// The regular file at `path`, unless `path` is a symbolic link. Only links that the user names are
/// followed.
fn unlinked(path: &Path) -> Option<Listed> {
    Listed::at(path).ok().filter(|_| !path.is_symlink())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
