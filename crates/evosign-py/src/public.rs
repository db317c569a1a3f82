//! Public keys, with what the verifier knows of their theft.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evosign::{Registry, Signature, Trusted, TrustedKey, TrustedKeys};
use pyo3::prelude::*;

use crate::convert::{Data, Several, StolenAt, Text, Time};
use crate::errors::{Failure, Result, warn};
use crate::record::{record, repr};

/// A trusted public key, with any name and theft from its line in a public key file. Reuse the
/// object: it caches the periods that it has verified, which speeds up later checks.
#[pyclass(frozen, from_py_object, module = "evosign")]
#[derive(Clone)]
pub(crate) struct PublicKey(Arc<TrustedKeys>);

/// A `keys` argument: one `PublicKey`, several, or the path of a public key file.
pub(crate) struct Keys(pub(crate) TrustedKeys);

record!("evosign", Verified { period: u64 });

#[pymethods]
impl PublicKey {
    #[new]
    fn new(text: Text) -> Result<Self> {
        only(&TrustedKeys::parse(&text.0, &Registry::new())?)
    }

    /// Reads a public key file that has one key.
    #[staticmethod]
    fn read(py: Python, path: PathBuf) -> Result<Self> {
        only(&read(py, &path)?)
    }

    #[getter]
    pub(crate) fn fingerprint(&self) -> String {
        self.line().key().fingerprint().to_string()
    }

    #[getter]
    fn scheme(&self) -> &str {
        self.line().key().scheme().as_str()
    }

    #[getter]
    fn periods(&self) -> u64 {
        self.line().key().scheme().periods()
    }

    #[getter]
    fn name(&self) -> Option<&str> {
        self.line().name()
    }

    #[getter]
    fn stolen_at(&self) -> Option<u64> {
        self.line().stolen_at()
    }

    #[getter]
    fn retired_at(&self) -> Option<u64> {
        self.line().retired_at()
    }

    /// When a period of a scheduled key begins.
    fn start_of(&self, period: u64) -> Option<Time> {
        self.line().key().schedule()?.start_of(period).map(Time)
    }

    /// A copy that rejects the period of the theft and all later ones.
    fn with_theft(&self, stolen_at: StolenAt) -> Result<Self> {
        let mut key = self.line().clone();
        key.record_theft(stolen_at.0)?;
        Ok(Self::of(key))
    }

    /// Checks what `SigningKey.sign` made, and raises unless it is valid.
    fn verify(&self, py: Python, message: Data, signature: Data) -> Result<Verified> {
        self.verify_with(py, |keys| {
            keys.verify(&message, &Signature::from_bytes_or_reject(&signature)?)
        })
    }

    fn __str__(&self) -> String {
        self.line().to_string()
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        repr(this.as_any(), &["fingerprint", "scheme", "name", "stolen_at"])
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.identity().hash(&mut hasher);
        hasher.finish()
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}

impl PublicKey {
    pub(crate) fn of(line: TrustedKey) -> Self {
        Self(Arc::new(line.into()))
    }

    pub(crate) fn line(&self) -> &TrustedKey {
        &self.0.keys()[0]
    }

    /// Runs one of the library's verifications against this key alone, without the GIL.
    pub(crate) fn verify_with<T>(
        &self,
        py: Python,
        verify: impl FnOnce(&TrustedKeys) -> evosign::Result<Trusted<'_, T>> + Send,
    ) -> Result<Verified> {
        let period = py.detach(|| verify(&self.0).map(|trusted| trusted.period()))?;
        warn(py, self.line().key().scheme().weakness())?;
        Ok(Verified { period })
    }

    /// What equality and hashing compare. It includes the theft, so that a `set` cannot drop a key
    /// marked as stolen or retired in favour of an unmarked copy.
    fn identity(&self) -> (evosign::Fingerprint, Option<u64>, Option<u64>) {
        (self.line().key().fingerprint(), self.line().stolen_at(), self.line().retired_at())
    }
}

/// Every key of a public key file.
#[pyfunction]
pub(crate) fn read_public_keys(py: Python, path: PathBuf) -> Result<Vec<PublicKey>> {
    Ok(read(py, &path)?.keys().iter().cloned().map(PublicKey::of).collect())
}

impl FromPyObject<'_, '_> for Keys {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(key) = object.cast::<PublicKey>() {
            return Ok(Self(key.get().line().clone().into()));
        }
        if let Ok(path) = object.extract::<PathBuf>() {
            return Ok(Self(read(object.py(), &path)?));
        }
        let keys = object.extract::<Several<PublicKey>>()?.0;
        if keys.is_empty() {
            return Err(Failure::misuse("no public key is given").into());
        }
        Ok(Self(
            TrustedKeys::new(keys.into_iter().map(|key| key.line().clone()))
                .map_err(Failure::from)?,
        ))
    }
}

fn read(py: Python, path: &Path) -> Result<TrustedKeys> {
    py.detach(|| Ok(TrustedKeys::read(path, &Registry::new())?))
}

fn only(keys: &TrustedKeys) -> Result<PublicKey> {
    match keys.keys() {
        [only] => Ok(PublicKey::of(only.clone())),
        many => {
            let message = format!("there are {} keys, not one; use read_public_keys", many.len());
            Err(Failure::misuse(message))
        }
    }
}
