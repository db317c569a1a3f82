//! Keeps the files that say whom to trust out of a commit's reach.
//!
//! If the public key file were checked out with the code, a thief's commit could strike out his own
//! theft, and would then be judged by what he wrote.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::repository::{git, run};
use crate::failure::{Failure, Result};
use crate::input;

/// The most symbolic links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// For `setup`, whose choice lasts: refuses `path` if it is in a work tree of this repository at all.
pub(super) fn check_outside(path: &Path) -> Result<()> {
    check(path, |_, _| false)
}

/// For one verdict: refuses `path` if it is in a work tree, unless git knows it to be untracked.
pub(super) fn check_untracked(path: &Path) -> Result<()> {
    check(path, |tree, inside| {
        let mut list = git();
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            list.env_remove(variable);
        }
        list.arg("-C").arg(tree).args(["--literal-pathspecs", "ls-files", "-z", "--others", "--"]);
        let listed = run(list.arg(inside));
        listed.is_ok_and(|it| it.stdout.strip_suffix(b"\0") == Some(inside.as_os_str().as_bytes()))
    })
}

/// `is_allowed` gets a work tree, and a path from its top.
fn check(path: &Path, is_allowed: impl Fn(&Path, &Path) -> bool) -> Result<()> {
    if input::is_stream(path) {
        return Ok(());
    }
    let (trees, mut places) = (work_trees(), Vec::new());
    let absolute = std::path::absolute(path).map_err(Failure::io("open", path))?;
    let real = resolve(&absolute, &mut places);
    for place in places.iter().chain([&real]) {
        // Of work trees inside each other, the innermost has the file.
        let around = trees.iter().filter_map(|tree| Some((tree, place.strip_prefix(tree).ok()?)));
        if let Some((tree, inside)) = around.max_by_key(|(tree, _)| tree.as_os_str().len())
            && !inside.starts_with(".git")
            && !is_allowed(tree, inside)
        {
            let reason =
                "it is inside the work tree, where a thief's commit could strike out his own theft";
            return Err(Failure::new(reason)
                .concerning(path)
                .hint("keep it outside the repository, or in .git"));
        }
    }
    Ok(())
}

/// Where the absolute `path` really is. Adds the real place of each symbolic link on the way to `links`.
fn resolve(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.iter() {
        if part == ".." {
            real.pop();
            continue;
        }
        let next = real.join(part);
        real = match next.read_link() {
            Ok(target) if links.len() < MAX_LINKS => {
                links.push(next);
                resolve(&real.join(target), links)
            }
            _ => next,
        };
    }
    real
}

/// The work trees of this repository. There is none outside a repository, or in a bare one.
fn work_trees() -> Vec<PathBuf> {
    let ask =
        |arguments: &[&str]| run(git().args(arguments)).map(|it| it.stdout).unwrap_or_default();
    let (own, listed) =
        (ask(&["rev-parse", "--show-toplevel"]), ask(&["worktree", "list", "--porcelain"]));
    let lines: Vec<_> = listed.split(|byte| *byte == b'\n').collect();
    let others = lines.windows(2).filter(|pair| pair[1] != b"bare");
    let others = others.filter_map(|pair| pair[0].strip_prefix(b"worktree "));
    let paths = own.strip_suffix(b"\n").into_iter().chain(others);
    paths.filter_map(|path| Path::new(OsStr::from_bytes(path)).canonicalize().ok()).collect()
}
