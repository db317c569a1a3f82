//! Files and their `.evosig` signatures.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use evosign::file::{Digest, Hasher, SignatureFile};
use evosign::store::with_suffix;
use pyo3::prelude::*;

use crate::convert::{Data, Text, Time};
use crate::errors::{Result, warn};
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
    let beside = || with_suffix(&path, ".evosig");
    let verified = py.detach(|| {
        let signature = SignatureFile::read(signature.unwrap_or_else(beside))?;
        // A signature of another key is refused before time goes into hashing.
        check_any_trusted(&keys, &signature)?;
        verify(&keys, &signature, &signature.hash_file(&path)?)
    })?;
    verified.with_warning(py)
}

/// Like `verify_file`, given the file's bytes and the text of its signature.
#[pyfunction]
pub(crate) fn verify_data(
    py: Python,
    data: Data,
    signature: Text,
    keys: Keys,
) -> Result<VerifiedFile> {
    let verified = py.detach(|| {
        let signature = SignatureFile::parse(&signature.0)?;
        let mut hasher = signature.hasher();
        hasher.update(&data);
        verify(&keys, &signature, &hasher.digest())
    })?;
    verified.with_warning(py)
}

/// Like `verify_data`, for a binary file object, which is read to its end, or an iterable of bytes.
#[pyfunction]
pub(crate) fn verify_stream(
    stream: &Bound<PyAny>,
    signature: Text,
    keys: Keys,
) -> Result<VerifiedFile> {
    let signature = SignatureFile::parse(&signature.0)?;
    check_any_trusted(&keys, &signature)?;
    let digest = hash_stream(stream, signature.hasher())?;
    stream.py().detach(|| verify(&keys, &signature, &digest))?.with_warning(stream.py())
}

pub(crate) fn hash_stream(stream: &Bound<PyAny>, mut hasher: Hasher) -> PyResult<Digest> {
    const PIECE_LEN: usize = 1 << 20;
    let py = stream.py();
    let mut add = |piece: &Data| {
        py.detach(|| hasher.update(piece));
        py.check_signals()
    };
    if let Some(read) = stream.getattr_opt("read")? {
        while let piece = read.call1((PIECE_LEN,))?.extract::<Data>()?
            && !piece.is_empty()
        {
            add(&piece)?;
        }
    } else {
        for piece in stream.try_iter()? {
            add(&piece?.extract()?)?;
        }
    }
    Ok(hasher.digest())
}

fn check_any_trusted(keys: &Keys, signature: &SignatureFile) -> Result<()> {
    let found =
        signature.signatures().iter().map(|it| keys.0.find(it.claimed_fingerprint()).map(drop));
    Ok(found
        .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
        .unwrap_or(Ok(()))?)
}

/// Of several signers, reports the first whose signature is valid.
fn verify(keys: &Keys, signature: &SignatureFile, digest: &Digest) -> Result<VerifiedFile> {
    let trusted = keys.0.verify_signers(signature, digest, 1)?[0];
    let statement = trusted.content();
    Ok(VerifiedFile {
        period: trusted.period(),
        key: PublicKey::of(trusted.signer().clone()),
        name: OsString::from_vec(statement.name().to_vec()),
        comment: statement.comment().to_owned(),
        claimed_time: Time(statement.claimed_time()),
    })
}

impl VerifiedFile {
    fn with_warning(self, py: Python) -> Result<Self> {
        warn(py, self.key.line().key().scheme().weakness())?;
        Ok(self)
    }
}
