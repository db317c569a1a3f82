//! Opens what the user names, where `-` is standard input.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use evosign::file::SignatureFile;
pub(crate) use evosign::store::with_suffix;
use evosign::{Registry, TrustedKeys};
pub(crate) use evosign_sys::SMALL_FILE_MIB;
use zeroize::Zeroizing;

use crate::failure::{Failure, Result};

/// For a message that has to be in memory.
const MESSAGE_MIB: u64 = 1024;

pub(crate) fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Refuses a command line on which two inputs would have to share standard input.
pub(crate) fn check_stdin_once<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    match paths.into_iter().filter(|path| is_stream(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::new("only one input can be `-`, standard input")),
    }
}

/// Unbuffered, so that no copy of a secret stays in the standard library's buffer.
pub(crate) fn open(path: &Path) -> Result<File> {
    let stdin = || io::stdin().as_fd().try_clone_to_owned().map(File::from);
    if is_stream(path) { stdin() } else { File::open(path) }.map_err(Failure::io("open", path))
}

/// Reads a key, a signature or a passphrase whole.
pub(crate) fn read_small(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    read_within(path, SMALL_FILE_MIB)
}

pub(crate) fn read_message(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    read_within(path, MESSAGE_MIB)
}

pub(crate) fn read_within(path: &Path, mib: u64) -> Result<Zeroizing<Vec<u8>>> {
    evosign_sys::read_capped(&open(path)?, mib).map_err(Failure::io("read", path))
}

/// Reads up to `len` bytes.
pub(crate) fn read_start(path: &Path, len: u64) -> Result<Zeroizing<Vec<u8>>> {
    evosign_sys::read_start(&open(path)?, len).map_err(Failure::io("read", path))
}

pub(crate) fn read_signature(path: &Path) -> Result<SignatureFile> {
    SignatureFile::parse(&read_small(path)?).map_err(Failure::about(path))
}

pub(crate) fn read_trusted_keys(path: &Path) -> Result<TrustedKeys> {
    TrustedKeys::parse(&read_small(path)?, &Registry::new()).map_err(Failure::about(path))
}

/// The bytes to hash in `paths`, if all of them have a known size.
pub(crate) fn total_size(paths: &[PathBuf]) -> Option<u64> {
    let size = |path: &PathBuf| path.metadata().ok().filter(|about| about.is_file());
    evosign::map_small(paths, |path| size(path).map(|about| about.len())).into_iter().sum()
}

/// Cuts `paths` into runs, in order. A run of several has only small regular files, which are best
/// read on all cores at once. Any other file is a run of its own.
pub(crate) fn runs_of_small_files(paths: &[PathBuf]) -> Vec<&[PathBuf]> {
    /// From this size on, one file keeps all cores busy.
    const LARGE: u64 = 2 << 20;
    /// Results are shown after each run.
    const LONGEST_RUN: usize = 512;
    let is_small = |path: &PathBuf| {
        !is_stream(path)
            && path.metadata().is_ok_and(|about| about.is_file() && about.len() < LARGE)
    };
    let (are_small, mut rest, mut runs) = (evosign::map_small(paths, is_small), paths, Vec::new());
    for alike in are_small.chunk_by(|first, second| *first && *second) {
        let run;
        (run, rest) = rest.split_at(alike.len());
        runs.extend(run.chunks(LONGEST_RUN));
    }
    runs
}

/// The name under which a file is signed. A stream has none.
pub(crate) fn base_name(path: &Path) -> &[u8] {
    path.file_name().filter(|_| !is_stream(path)).map_or(&[], |name| name.as_encoded_bytes())
}

/// `path` without its extension, if that is one of `extensions`.
pub(crate) fn without_extension(path: &Path, extensions: &[&str]) -> PathBuf {
    match path.extension() {
        Some(own) if extensions.iter().any(|extension| own == *extension) => {
            path.with_extension("")
        }
        _ => path.to_owned(),
    }
}
