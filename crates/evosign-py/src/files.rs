//! Files and their `.evosig` signatures.

use std::ffi::OsString;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use evosign::Progress;
use evosign::file::{Digest, FileSignature, HashAlgorithm, Hasher, Kind};
use evosign::internal::{read_text_file, with_suffix};
use evosign_sys::NewFile;
use pyo3::prelude::*;

use crate::convert::{Data, Text, Time};
use crate::errors::{Failure, Result, warn};
use crate::public::{Keys, PublicKey};
use crate::record::record;

record!(
    "evosign",
    VerifiedFile {
        period: u64,
        key: PublicKey,
        name: OsString,
        comment: String,
        claimed_time: Time,
    }
);

/// Checks a file against its signature, and raises unless one of `keys` made it before any theft.
#[pyfunction]
#[pyo3(signature = (path, keys, *, signature=None))]
pub(crate) fn verify_file(
    py: Python,
    path: PathBuf,
    keys: Keys,
    signature: Option<PathBuf>,
) -> Result<VerifiedFile> {
    let signature = signature.unwrap_or_else(|| signature_of(&path));
    let text = py.detach(|| read_text_file(&signature))?;
    verify(py, &text, &keys, |algorithm| digest(&path, algorithm))
}

/// The same for a file's bytes and the text of its signature.
#[pyfunction]
pub(crate) fn verify_data(
    py: Python,
    data: Data,
    signature: Text,
    keys: Keys,
) -> Result<VerifiedFile> {
    verify(py, &signature.0, &keys, |algorithm| Ok(digest_of_data(&data, algorithm)))
}

pub(crate) fn signature_of(path: &Path) -> PathBuf {
    with_suffix(path, ".evosig")
}

pub(crate) fn digest(path: &Path, algorithm: HashAlgorithm) -> Result<Digest> {
    let digest = |file| Digest::of_file(&file, algorithm, &Progress::new());
    File::open(path).and_then(digest).map_err(Failure::io(path))
}

pub(crate) fn digest_of_data(data: &[u8], algorithm: HashAlgorithm) -> Digest {
    let mut hasher = Hasher::new(algorithm);
    hasher.update(data);
    hasher.digest()
}

/// Refuses an `output` before a period is spent on it. Even `force` replaces only a signature.
pub(crate) fn prepare_output<'a>(
    output: &'a Path,
    input: &Path,
    force: bool,
) -> Result<impl FnOnce(&[u8]) -> Result<()> + use<'a>> {
    let (failed, exists) = (Failure::io(output), output.symlink_metadata().is_ok());
    let is_signature = || {
        output.is_file()
            && output.canonicalize().ok() != input.canonicalize().ok()
            && read_text_file(output).is_ok_and(|old| Kind::of(&old) == Some(Kind::Signature))
    };
    if exists && !(force && is_signature()) {
        let why = if force { "force=True replaces only a signature" } else { "File exists" };
        return Err(failed(std::io::Error::new(ErrorKind::AlreadyExists, why)));
    }
    let new = NewFile::create(output, 0o666).map_err(&failed)?;
    Ok(move |text: &[u8]| {
        match exists {
            true => NewFile::replace(output, 0o666, text),
            false => new.file().write_all(text).and_then(|()| new.publish()),
        }
        .map_err(failed)
    })
}

fn verify(
    py: Python,
    signature: &[u8],
    keys: &Keys,
    hash: impl FnOnce(HashAlgorithm) -> Result<Digest> + Send,
) -> Result<VerifiedFile> {
    let verified = py.detach(|| {
        let signature = FileSignature::parse(signature).map_err(Failure::about_signature)?;
        let trusted = keys.0.find(signature.claimed_fingerprint())?;
        let digest = hash(signature.claimed_statement().digest().algorithm())?;
        let verified = trusted.check_theft(signature.verify(trusted.key(), &digest)?)?;
        Ok::<_, Failure>(VerifiedFile {
            period: verified.period(),
            key: PublicKey(trusted.clone()),
            name: OsString::from_vec(verified.content().name().to_vec()),
            comment: verified.content().comment().to_owned(),
            claimed_time: Time(verified.content().claimed_time()),
        })
    })?;
    warn(py, verified.key.0.key().scheme().weakness())?;
    Ok(verified)
}
