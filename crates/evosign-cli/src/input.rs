//! Opens what the user names, where `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use evosign::file::FileSignature;
pub(crate) use evosign::internal::with_suffix;
use evosign::{Registry, TrustedKeys};
use zeroize::Zeroizing;

use crate::failure::{Failure, Result};

/// For keys, signatures and the like. The largest signature takes 3 MiB as UTF-16.
pub(crate) const SMALL_FILE_MIB: u64 = 16;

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
    let too_large =
        || Failure::new(format!("it is larger than the limit of {mib} MiB")).concerning(path);
    if !is_stream(path) && path.metadata().is_ok_and(|about| about.len() > mib << 20) {
        return Err(too_large());
    }
    Some(read_start(path, (mib << 20) + 1)?)
        .filter(|bytes| bytes.len() as u64 <= mib << 20)
        .ok_or_else(too_large)
}

/// Reads up to `len` bytes.
pub(crate) fn read_start(path: &Path, len: u64) -> Result<Zeroizing<Vec<u8>>> {
    let file = open(path)?;
    // Room for any secret, because a buffer that grows leaves copies behind.
    let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
    let mut bytes =
        Zeroizing::new(Vec::with_capacity(size.unwrap_or(64 << 10).min(len) as usize + 1));
    file.take(len).read_to_end(&mut bytes).map_err(Failure::io("read", path))?;
    Ok(bytes)
}

pub(crate) fn read_signature(path: &Path) -> Result<FileSignature> {
    FileSignature::parse(&read_small(path)?).map_err(Failure::about(path))
}

pub(crate) fn read_trusted_keys(path: &Path) -> Result<TrustedKeys> {
    TrustedKeys::parse(&read_small(path)?, &Registry::new()).map_err(Failure::about(path))
}

/// The bytes to hash in `paths`, if all of them have a known size.
pub(crate) fn total_size(paths: &[PathBuf]) -> Option<u64> {
    let size = |path: &PathBuf| path.metadata().ok().filter(|about| about.is_file());
    paths.iter().map(|path| size(path).map(|about| about.len())).sum()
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
