//! The names of the files that go with a key or a signed file.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// `path` with `suffix` appended, whatever extension it has.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The file with this `suffix` that goes with a key: `my.pub` for `my.key` or for `my`.
pub fn beside_key(key: &Path, suffix: &str) -> PathBuf {
    match key.extension() {
        Some(extension) if extension == "key" => with_suffix(&key.with_extension(""), suffix),
        _ => with_suffix(key, suffix),
    }
}

/// The path of a key's journal. If `key` is a symbolic link, the journal lies beside its target, so
/// that all links to a key share one journal.
pub fn journal_of(key: &Path) -> PathBuf {
    beside_real_key(key, ".journal")
}

/// The folder of a key's record for witnesses. Like the journal, it lies beside the real file.
pub(crate) fn record_of(key: &Path) -> PathBuf {
    beside_real_key(key, ".witness")
}

fn beside_real_key(key: &Path, suffix: &str) -> PathBuf {
    let real = key.canonicalize().ok().filter(|_| key.is_symlink());
    beside_key(real.as_deref().unwrap_or(key), suffix)
}

/// The public key file and the journal of a key, whether or not they exist.
pub fn companions_of(key: &Path) -> [PathBuf; 2] {
    [beside_key(key, ".pub"), journal_of(key)]
}

/// Refuses a name for a secret that could only give a hidden file, or one that looks public and so
/// would be published by mistake.
pub fn check_secret_name(path: &Path) -> Result<()> {
    let refuse = |why: &str| {
        Err(Error::malformed(
            "path",
            format!("`{}` is not a name for a secret file, since it {why}", path.display()),
        ))
    };
    if path.file_name().is_none() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return refuse("names a folder");
    }
    if path.extension().is_some_and(|extension| extension == "pub") {
        return refuse("ends in .pub");
    }
    Ok(())
}
