//! The names of the files that go with a key or a signed file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use crate::{Error, Result};

const MAX_TEXT_LEN: usize = 16 << 20;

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

/// A key has one journal, by whichever link it is reached.
pub fn journal_of(key: &Path) -> PathBuf {
    let real = key.canonicalize().ok().filter(|_| key.is_symlink());
    beside_key(real.as_deref().unwrap_or(key), ".journal")
}

/// Reads a key or a signature whole.
pub fn read_text_file(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let file = File::open(path).map_err(Error::io("open", path))?;
    // Room for any secret, because a buffer that grows leaves copies behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(64 << 10));
    file.take(MAX_TEXT_LEN as u64 + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    Error::check_limit("bytes in a key or a signature", bytes.len(), MAX_TEXT_LEN)?;
    Ok(bytes)
}
