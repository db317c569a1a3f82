//! Secret keys, in memory or in a key file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use evosign::file::{
    Digest, FileSignature, HashAlgorithm, Hasher, KeyPair, SignOptions, Signer, Statement,
    sign_files,
};
use evosign::text::escape;
use evosign::{Error, KeyOptions, Registry, Schedule, Timestamp, TrustedKey, VerifyingKey};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{Bytes, Data, Secret, Several, Span, Spelled, Time, access};
use crate::errors::{Failure, Result, warn};
use crate::files;
use crate::guarded::Guarded;
use crate::public::PublicKey;

/// A secret key: `generate` makes one in memory, `create` and `open` keep one in a key file.
#[pyclass(frozen, module = "evosign")]
pub(crate) struct SigningKey {
    pub(crate) held: Guarded<KeyPair>,
    pub(crate) is_in_memory: bool,
    /// A copy of `Signer::own_files`, which can be read while another thread has the key.
    own_files: Vec<PathBuf>,
    #[pyo3(get)]
    public_key: PublicKey,
}

#[pymethods]
impl SigningKey {
    /// Makes a key in memory. It stays in its period until it is evolved.
    #[staticmethod]
    #[pyo3(signature = (scheme=None, *, every=None, start=None, allow_weak=false))]
    fn generate(
        py: Python,
        scheme: Option<&str>,
        every: Option<Span>,
        start: Option<Time>,
        allow_weak: bool,
    ) -> Result<Self> {
        let schedule = schedule(every, start)?;
        let key = py.detach(|| generate(scheme, schedule, allow_weak))?;
        Ok(Self::in_memory(key))
    }

    /// Makes a key in the file `path`, such as "my.key", and its public key in "my.pub".
    #[staticmethod]
    #[pyo3(signature = (
        path, scheme=None, *, every=None, start=None, passphrase=None, wrap_file=None,
        allow_weak=false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn create(
        py: Python,
        path: PathBuf,
        scheme: Option<&str>,
        every: Option<Span>,
        start: Option<Time>,
        passphrase: Option<Secret>,
        wrap_file: Option<PathBuf>,
        allow_weak: bool,
    ) -> Result<Self> {
        let (schedule, access) = (schedule(every, start)?, access(passphrase, wrap_file));
        let pair = py.detach(|| {
            KeyPair::check_free(&path, &access)?;
            KeyPair::create(&path, generate(scheme, schedule, allow_weak)?, &access)
        })?;
        Ok(Self::new(pair, false))
    }

    /// Opens a key file, and keeps it locked until the key is closed.
    #[staticmethod]
    #[pyo3(signature = (
        path, *, passphrase=None, wrap_file=None, wait=false, confirm_jump=false, allow_weak=false,
    ))]
    fn open(
        py: Python,
        path: PathBuf,
        passphrase: Option<Secret>,
        wrap_file: Option<PathBuf>,
        wait: bool,
        confirm_jump: bool,
        allow_weak: bool,
    ) -> Result<Self> {
        let access = access(passphrase, wrap_file).wait(wait).confirm_jump(confirm_jump);
        let held = loop {
            match py.detach(|| KeyPair::open(&path, &access, allow_weak)) {
                Err(Error::Io { source, .. }) if source.kind() == ErrorKind::Interrupted => {
                    py.check_signals()?
                }
                opened => break opened?,
            }
        };
        warn(py, held.warning()?.map(escape))?;
        Ok(Self::new(held, false))
    }

    #[getter]
    fn period(&self, py: Python) -> Result<u64> {
        self.held.read(py, |held| Ok(held.key().period()))
    }

    /// Signs a message, for `PublicKey.verify`.
    fn sign(&self, py: Python, message: Data) -> Result<Bytes> {
        self.sign_with(py, |key| Ok(key.sign(&message)?.to_bytes()))
    }

    /// Signs a file as `evosign sign` does, and returns the path of its signature.
    #[pyo3(signature = (path, *, output=None, comment="", hash=None, force=false))]
    fn sign_file(
        &self,
        py: Python,
        path: PathBuf,
        output: Option<PathBuf>,
        comment: &str,
        hash: Option<Spelled<HashAlgorithm>>,
        force: bool,
    ) -> Result<PathBuf> {
        let mut options = sign_options(comment, hash, force);
        if let Some(output) = output {
            options = options.output(output);
        }
        Ok(self.sign_paths(py, &[path], &options)?.remove(0))
    }

    /// Signs several files in one period, and returns the paths of their signatures.
    #[pyo3(signature = (paths, *, comment="", hash=None, force=false))]
    fn sign_files(
        &self,
        py: Python,
        paths: Several<PathBuf>,
        comment: &str,
        hash: Option<Spelled<HashAlgorithm>>,
        force: bool,
    ) -> Result<Vec<PathBuf>> {
        self.sign_paths(py, &paths.0, &sign_options(comment, hash, force))
    }

    /// Signs bytes as if they were a file, and returns the text of its signature.
    #[pyo3(signature = (data, *, name="", comment="", hash=None))]
    fn sign_data(
        &self,
        py: Python,
        data: Data,
        name: &str,
        comment: &str,
        hash: Option<Spelled<HashAlgorithm>>,
    ) -> Result<String> {
        py.detach(|| {
            let mut hasher = Hasher::new(algorithm(hash));
            hasher.update(&data);
            self.sign_digest(hasher.digest(), name, comment)
        })
    }

    /// Like `sign_data`, for a binary file object, which is read to its end, or an iterable of
    /// bytes.
    #[pyo3(signature = (stream, *, name="", comment="", hash=None))]
    fn sign_stream(
        &self,
        stream: &Bound<PyAny>,
        name: &str,
        comment: &str,
        hash: Option<Spelled<HashAlgorithm>>,
    ) -> Result<String> {
        let hasher = Hasher::new(algorithm(hash));
        // A stream can be read only once, so a closed key or a long comment is refused first.
        Statement::new(hasher.digest(), name, comment)?;
        self.period(stream.py())?;
        let digest = files::hash_stream(stream, hasher)?;
        stream.py().detach(|| self.sign_digest(digest, name, comment))
    }

    /// Erases the current period, or every period before `to`. Without `to`, a scheduled key in a
    /// file moves only as far as the clock has.
    #[pyo3(signature = (to=None))]
    fn evolve(&self, py: Python, to: Option<u64>) -> Result<()> {
        self.held.change(py, |held| match to {
            Some(period) => Ok(held.evolve_to(period)?),
            None => Ok(held.evolve()?),
        })
    }

    /// Wipes the key from memory, and unlocks its file.
    fn close(&self, py: Python) {
        self.held.close(py, drop);
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python, _exception: &Bound<PyTuple>) {
        self.close(py);
    }

    fn __repr__(&self) -> String {
        format!("<SigningKey {}>", self.public_key.fingerprint())
    }
}

impl SigningKey {
    pub(crate) fn in_memory(key: evosign::SigningKey) -> Self {
        Self::new(KeyPair::in_memory(key), true)
    }

    fn new(held: KeyPair, is_in_memory: bool) -> Self {
        Self {
            public_key: PublicKey::of(TrustedKey::new(held.public_key().clone())),
            is_in_memory,
            own_files: held.own_files(),
            held: Guarded::new(held, "the key is closed"),
        }
    }

    fn sign_paths(
        &self,
        py: Python,
        paths: &[PathBuf],
        options: &SignOptions,
    ) -> Result<Vec<PathBuf>> {
        let mut signer = LockOnDemand { key: self, failure: None };
        let signed = py.detach(|| sign_files(&mut signer, paths, options));
        signed.map_err(|error| signer.failure.unwrap_or(error.into()))
    }

    /// Signs a digest as a file. The caller must have released the GIL.
    fn sign_digest(&self, digest: Digest, name: &str, comment: &str) -> Result<String> {
        let statement = Statement::new(digest, name, comment)?;
        self.held.change_detached(|held| Ok(held.sign_statements(&[statement])?[0].to_string()))
    }

    /// Runs `sign` with the key. Threads can share a key in memory, but take turns with a key file,
    /// since signing may evolve it.
    pub(crate) fn sign_with(
        &self,
        py: Python,
        sign: impl FnOnce(&evosign::SigningKey) -> evosign::Result<Vec<u8>> + Send,
    ) -> Result<Bytes> {
        match self.is_in_memory {
            true => self.held.read(py, |held| Ok(Bytes(sign(held.key())?))),
            false => self.held.change(py, |held| Ok(Bytes(held.sign_with(sign)?))),
        }
    }
}

fn schedule(every: Option<Span>, start: Option<Time>) -> Result<Option<Schedule>> {
    if every.is_none() && start.is_some() {
        return Err(Failure::misuse("`start` needs `every`"));
    }
    let start = start.map_or_else(Timestamp::now, |start| start.0);
    Ok(every.map(|every| Schedule::new(start, every.0)).transpose()?)
}

/// Takes the key only to sign, so that other threads can use it while files are being hashed.
struct LockOnDemand<'a> {
    key: &'a SigningKey,
    /// The exception to raise, since the library's error cannot carry one.
    failure: Option<Failure>,
}

impl Signer for LockOnDemand<'_> {
    fn public_key(&self) -> &VerifyingKey {
        self.key.public_key.line().key()
    }

    fn sign_statements(&mut self, statements: &[Statement]) -> evosign::Result<Vec<FileSignature>> {
        let signed = self.key.held.change_detached(|held| Ok(held.sign_statements(statements)?));
        signed.map_err(|failure| {
            self.failure = Some(failure);
            Error::Interrupted
        })
    }

    fn own_files(&self) -> Vec<PathBuf> {
        self.key.own_files.clone()
    }

    fn note_written(&mut self, period: u64, signatures: &[&Path]) -> evosign::Result<()> {
        let noted =
            self.key.held.change_detached(|held| Ok(held.note_written(period, signatures)?));
        noted.map_err(|failure| {
            self.failure = Some(failure);
            Error::Interrupted
        })
    }
}

fn generate(
    expression: Option<&str>,
    schedule: Option<Schedule>,
    allow_weak: bool,
) -> evosign::Result<evosign::SigningKey> {
    let scheme = Registry::new().choose(expression, schedule.as_ref())?;
    let mut options = KeyOptions::new().allow_weak(allow_weak);
    if let Some(schedule) = schedule {
        options = options.schedule(schedule);
    }
    evosign::SigningKey::generate_with(&scheme, &options)
}

fn sign_options(comment: &str, hash: Option<Spelled<HashAlgorithm>>, force: bool) -> SignOptions {
    SignOptions::new().comment(comment).hash(algorithm(hash)).replace(force)
}

fn algorithm(hash: Option<Spelled<HashAlgorithm>>) -> HashAlgorithm {
    hash.map(|hash| hash.0).unwrap_or_default()
}
