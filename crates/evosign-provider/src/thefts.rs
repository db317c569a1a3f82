//! Verifies a signature with the thefts applied.
//!
//! Invariant: every thefts file is read anew for each signature, so a program that keeps running
//! sees a change at once. Only the parsing is saved.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use evosign::{
    Error, ErrorKind, Registry, Signature, TrustedKey, TrustedKeys, VerifyingKey, text, x509,
};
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
    if let Some(line) = text::decode_thefts(&bytes).and_then(|file| line_without_its_key(&file)) {
        return Err(unknown(&format_args!(
            "line {line} would mark the key above it, whichever it names: put the key from NAME.pub, its name and its theft on one line"
        )));
    }
    let keys = Arc::new(keys);
    parsed.insert(path.to_owned(), Parsed { bytes: bytes.to_vec(), keys: Arc::clone(&keys) });
    Ok(keys)
}

/// Finds a line such as `ID stolen-at=N`, which the mediator's thefts file takes, or `NAME stolen-at=N`.
/// In a public key file it goes on the line above it, and so may mark the wrong key. Returns its number.
fn line_without_its_key(file: &str) -> Option<usize> {
    // The words of a key so far, until they make a whole one. It may have been wrapped.
    let mut unfinished_key: Option<String> = None;
    let mut stray_line = None;
    for (line, number) in file.lines().map(str::trim).zip(1..) {
        if line.starts_with(VerifyingKey::PREFIX) {
            (unfinished_key, stray_line) = (Some(String::new()), None);
        } else if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(key) = &mut unfinished_key {
            let is_whole = line.split_whitespace().any(|word| {
                key.push_str(word);
                key.parse::<VerifyingKey>().is_ok()
            });
            unfinished_key.take_if(|_| is_whole);
            continue;
        }
        let line = line.to_lowercase();
        let mark = ["stolen-at", "retired-at"].iter().filter_map(|mark| line.find(mark)).min();
        if mark != Some(0) {
            stray_line.get_or_insert(number);
        }
        if mark.is_some() && stray_line.is_some() {
            return stray_line;
        }
    }
    None
}

fn read_regular(path: &Path) -> io::Result<zeroize::Zeroizing<Vec<u8>>> {
    // Opening a pipe could block for ever, and it can be read only once.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_capped(&File::open(path)?, SMALL_FILE_MIB)
}
