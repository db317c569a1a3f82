//! Logs that are reached through a symbolic link, whose target is rotated in another folder.
//!
//! Such a rotation is listed as if it stood beside the link: `web.log.1` for `0.log.1`, if `web.log`
//! leads to `0.log`. So a log and its rotations are one family, as they are without a link.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use evosign_sys::folder_of;

use super::listed::Listed;
use super::names::unrotated;
use crate::store::with_suffix;

/// Whether `folder` has entries, and each is a link.
pub(super) fn has_only_links(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().peekable();
    entries.peek().is_some()
        && entries.all(|entry| {
            entry.and_then(|entry| entry.file_type()).is_ok_and(|kind| kind.is_symlink())
        })
}

/// The rotations of the file that `link` leads to. There are none if that is beside the link.
pub(super) fn rotations_behind(link: &Listed) -> Vec<Listed> {
    let target =
        link.path.canonicalize().ok().filter(|target| folder_of(target) != folder_of(&link.path));
    let Some(target) = target else { return Vec::new() };
    let rotation = |entry: fs::DirEntry| {
        let real = entry.path();
        let suffix = real.as_os_str().as_bytes().strip_prefix(target.as_os_str().as_bytes())?;
        if unrotated(&real)? != target || real.is_symlink() {
            return None;
        }
        let path = with_suffix(&link.path, OsStr::from_bytes(suffix).to_str()?);
        let listed = Listed::at(&real).ok().filter(|_| path.symlink_metadata().is_err())?;
        Some(Listed { path, real: Some(real), ..listed })
    };
    fs::read_dir(folder_of(&target)).into_iter().flatten().flatten().filter_map(rotation).collect()
}
