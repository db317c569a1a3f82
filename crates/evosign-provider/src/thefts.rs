//! Verifies a signature with the thefts applied.
//!
//! Invariant: every thefts file is read anew for each signature, so a program that keeps running
//! sees a change at once. Only the parsing is saved.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use evosign::{Error, ErrorKind, Registry, Signature, TrustedKey, TrustedKeys, VerifyingKey, x509};
use evosign_sys::{SMALL_FILE_MIB, read_capped};

use crate::failure::{Failure, Reason, Result};
use crate::fork;

/// Each file as it was last read.
static PARSED: Mutex<BTreeMap<PathBuf, Parsed>> = Mutex::new(BTreeMap::new());

struct Parsed {
    bytes: Vec<u8>,
    keys: Arc<TrustedKeys>,
}

/// Checks that `key` signed `message` before any theft or retirement that one of `files` states.
pub(crate) fn verify(
    files: &[PathBuf],
    key: &VerifyingKey,
    message: &[u8],
    signature: &[u8],
) -> Result<()> {
    let _no_fork = fork::postpone()?;
    let lists = files.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let unlisted = TrustedKey::new(key.clone());
    let mut lines: Vec<_> =
        lists.iter().filter_map(|list| list.find(key.fingerprint()).ok()).collect();
    if lines.is_empty() {
        lines.push(&unlisted);
    }
    let checked = Signature::from_bytes(signature).and_then(|signature| {
        lines.iter().try_for_each(|line| x509::verify(line, message, &signature).map(drop))
    });
    let failure = |error: Error| match error.kind() {
        ErrorKind::Malformed => Reason::TheftsUnknown.because(error.to_string()),
        _ => Failure::from(error),
    };
    checked.map_err(|error| failure(error).about(format_args!("key {}", key.fingerprint())))
}

/// What the file at `path` says now, in a few words.
pub(crate) fn describe(path: &Path) -> Result<String> {
    let _no_fork = fork::postpone()?;
    let list = read(path)?;
    let count = |end: fn(&TrustedKey) -> Option<u64>| list.keys().iter().filter_map(end).count();
    let (stolen, retired) = (count(TrustedKey::stolen_at), count(TrustedKey::retired_at));
    let (path, keys) = (path.display(), list.keys().len());
    Ok(format!("{path} (keys: {keys}, stolen: {stolen}, retired: {retired})"))
}

fn read(path: &Path) -> Result<Arc<TrustedKeys>> {
    let unknown = |cause: &dyn std::fmt::Display| {
        Reason::TheftsUnknown
            .because(format!("cannot read the thefts in {}: {cause}", path.display()))
    };
    let bytes = read_regular(path).map_err(|error| unknown(&error))?;
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(last) = parsed.get(path).filter(|last| last.bytes == *bytes) {
        return Ok(Arc::clone(&last.keys));
    }
    let keys = TrustedKeys::parse(&bytes, &Registry::new()).map_err(|error| unknown(&error))?;
    if let Some(id) = keys.keys().iter().find_map(id_of_another_key) {
        return Err(unknown(&format_args!(
            "{id} is read as a name of the key above it: a theft needs its key's whole line, from NAME.pub"
        )));
    }
    let keys = Arc::new(keys);
    parsed.insert(path.to_owned(), Parsed { bytes: bytes.to_vec(), keys: Arc::clone(&keys) });
    Ok(keys)
}

/// The mediator's thefts file takes a line `ID stolen-at=N`. In a public key file, that line would
/// go on the one above it, and mark the wrong key.
fn id_of_another_key(line: &TrustedKey) -> Option<&str> {
    const LEAST_DIGITS: usize = 16;
    line.stolen_at().or(line.retired_at())?;
    let own = line.key().fingerprint().to_string();
    let mut runs = line.name()?.split(|c: char| !c.is_ascii_hexdigit());
    runs.find(|run| run.len() >= LEAST_DIGITS && !own.contains(&run.to_ascii_lowercase()))
}

fn read_regular(path: &Path) -> io::Result<zeroize::Zeroizing<Vec<u8>>> {
    // Opening a pipe could block for ever, and it can be read only once.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_capped(&File::open(path)?, SMALL_FILE_MIB)
}
