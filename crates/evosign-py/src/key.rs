//! Secret keys, in memory or in a key file.

use std::io::ErrorKind;
use std::path::PathBuf;

use evosign::file::{HashAlgorithm, Statement};
use evosign::internal::{HeldKey, generate};
use evosign::text::escape;
use evosign::{Error, Registry, Schedule, Timestamp, TrustedKey};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{Bytes, Data, Secret, Span, Spelled, Time, access};
use crate::errors::{Failure, Result, warn};
use crate::files;
use crate::guarded::Guarded;
use crate::public::PublicKey;

/// A secret key: `generate` makes one in memory, `create` and `open` keep one in a key file.
#[pyclass(frozen, module = "evosign")]
pub(crate) struct SigningKey {
    pub(crate) held: Guarded<HeldKey>,
    pub(crate) is_in_memory: bool,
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
        let key = py.detach(|| generate(&Registry::new(), scheme, schedule, allow_weak))?;
        Ok(Self::new(HeldKey::Memory(key.into())))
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
        let make = || generate(&Registry::new(), scheme, schedule, allow_weak);
        Ok(Self::new(py.detach(|| HeldKey::create(&path, &access, make))?))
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
            match py.detach(|| HeldKey::open(&path, &access, allow_weak)) {
                Err(Error::Io { source, .. }) if source.kind() == ErrorKind::Interrupted => {
                    py.check_signals()?
                }
                opened => break opened?,
            }
        };
        warn(py, held.warning()?.map(escape))?;
        Ok(Self::new(held))
    }

    #[getter]
    fn period(&self, py: Python) -> Result<u64> {
        self.held.read(py, |held| Ok(held.key().period()))
    }

    /// Signs a message, for `PublicKey.verify`.
    fn sign(&self, py: Python, message: Data) -> Result<Bytes> {
        self.sign_with(py, |key| Ok(key.sign(&message)?.to_bytes()))
    }

    /// Signs a file as the command does, and returns the path of its signature.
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
        let output = output.unwrap_or_else(|| files::signature_of(&path));
        let algorithm = hash.map(|hash| hash.0).unwrap_or_default();
        py.detach(|| {
            let write = files::prepare_output(&output, &path, force)?;
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let statement = Statement::new(files::digest(&path, algorithm)?, name, comment)?;
            let signature =
                self.held.change_detached(|held| Ok(held.sign_statement(statement)?))?;
            write(signature.to_string().as_bytes())
        })?;
        Ok(output)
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
            let digest = files::digest_of_data(&data, hash.map(|hash| hash.0).unwrap_or_default());
            let statement = Statement::new(digest, name, comment)?;
            self.held.change_detached(|held| Ok(held.sign_statement(statement)?.to_string()))
        })
    }

    /// Erases the current period, or every period before `to`. Without `to`, a scheduled key in a
    /// file moves only as far as the clock has.
    #[pyo3(signature = (to=None))]
    fn evolve(&self, py: Python, to: Option<u64>) -> Result<()> {
        self.held.change(py, |held| Ok(held.evolve(to)?))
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
    pub(crate) fn new(held: HeldKey) -> Self {
        Self {
            public_key: PublicKey(TrustedKey::new(held.key().verifying_key().clone())),
            is_in_memory: matches!(held, HeldKey::Memory(_)),
            held: Guarded::new(held, "the key is closed"),
        }
    }

    /// Threads sign at once with a key in memory, and in turn with one in a file.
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
