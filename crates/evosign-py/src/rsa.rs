//! Plain RSA in the three deterministic standards.

use evosign::rsa::{self, Exponent, Hash, HashBits, Padding, Trailer};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt};

use crate::convert::{Bytes, Data, Secret, Spelled, Text};
use crate::errors::{Failure, Result, warn};
use crate::record::record;

/// How a message is encoded for signing: the padding standard, the hash and their options.
#[pyclass(frozen, module = "evosign.rsa")]
struct Encoding(rsa::Encoding);

/// An ordinary RSA key, which does not evolve.
#[pyclass(frozen, module = "evosign.rsa")]
struct PrivateKey(rsa::PrivateKey);

/// An RSA public key: a modulus and an exponent.
#[pyclass(frozen, module = "evosign.rsa")]
struct PublicKey(rsa::PublicKey);

record!("evosign.rsa", Accepted { hash: String, hash_bits: usize, trailer: Option<String> });

record!("evosign.rsa", Audit {
    proof: String,
    assumptions: Vec<String>,
    assurance_bits: Option<usize>,
    least_hash_bits: usize,
    conditions: Vec<String>,
    changes: Vec<String>,
    weaknesses: Vec<String>,
});

pub(crate) fn fill(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Accepted>()?;
    module.add_class::<Audit>()?;
    module.add_class::<Encoding>()?;
    module.add_class::<PrivateKey>()?;
    module.add_class::<PublicKey>()
}

#[pymethods]
impl Encoding {
    #[new]
    #[pyo3(signature = (padding, hash=None, *, hash_bits=None, trailer=None, allow_weak=false))]
    fn new(
        padding: Spelled<Padding>,
        hash: Option<Spelled<Hash>>,
        hash_bits: Option<Spelled<HashBits>>,
        trailer: Option<Spelled<Trailer>>,
        allow_weak: bool,
    ) -> Self {
        let mut encoding = rsa::Encoding::new(padding.0).allow_weak(allow_weak);
        if let Some(hash) = hash {
            encoding = encoding.hash(hash.0);
        }
        if let Some(bits) = hash_bits {
            encoding = encoding.hash_bits(bits.0);
        }
        if let Some(trailer) = trailer {
            encoding = encoding.trailer(trailer.0);
        }
        Self(encoding)
    }
}

#[pymethods]
impl PrivateKey {
    /// Makes a key of `bits`, or of primes of the given sizes.
    #[staticmethod]
    #[pyo3(signature = (bits=None, *, primes=None, exponent=None, provable=false, allow_weak=false))]
    fn generate(
        py: Python,
        bits: Option<usize>,
        primes: Option<Vec<usize>>,
        exponent: Option<Spelled<Exponent>>,
        provable: bool,
        allow_weak: bool,
    ) -> Result<Self> {
        if bits.is_some() && primes.is_some() {
            return Err(Failure::misuse("give `bits` or `primes`, not both"));
        }
        let spec = rsa::KeySpec::choose(bits, primes.as_deref(), provable);
        let spec =
            spec.exponent(exponent.map(|own| own.0).unwrap_or_default()).allow_weak(allow_weak);
        Ok(Self(py.detach(|| rsa::PrivateKey::generate(&spec))?))
    }

    /// Reads PKCS#1 or PKCS#8, in PEM or DER.
    #[staticmethod]
    #[pyo3(signature = (data, *, passphrase=None))]
    fn parse(py: Python, data: Text, passphrase: Option<Secret>) -> Result<Self> {
        let passphrase = passphrase.map(|own| own.0);
        Ok(Self(py.detach(|| rsa::PrivateKey::parse(&data.0, passphrase.as_ref()))?))
    }

    /// Returns the key as PKCS#8 in PEM, encrypted if `passphrase` is given.
    #[pyo3(signature = (*, passphrase=None))]
    fn to_pem<'py>(
        &self,
        py: Python<'py>,
        passphrase: Option<Secret>,
    ) -> Result<Bound<'py, PyBytes>> {
        let passphrase = passphrase.map(|own| own.0);
        Ok(PyBytes::new(py, py.detach(|| self.0.to_pem(passphrase.as_ref()))?.expose()))
    }

    #[getter]
    fn public_key(&self) -> PublicKey {
        PublicKey(self.0.public_key().clone())
    }

    /// Signs a message.
    fn sign(&self, py: Python, encoding: &Encoding, message: Data) -> Result<Bytes> {
        Ok(Bytes(py.detach(|| self.0.sign(&encoding.0, &*message))?))
    }

    /// Says which security proof covers this key and hash.
    #[pyo3(signature = (hash=None, *, hash_bits=None))]
    fn audit(
        &self,
        hash: Option<Spelled<Hash>>,
        hash_bits: Option<Spelled<HashBits>>,
    ) -> Result<Audit> {
        Ok(self.0.audit(hash.map(|own| own.0), hash_bits.map(|own| own.0))?.into())
    }
}

#[pymethods]
impl PublicKey {
    #[new]
    fn new(modulus: &Bound<PyInt>, exponent: &Bound<PyInt>) -> Result<Self> {
        Ok(Self(rsa::PublicKey::new(&big_endian(modulus)?, &big_endian(exponent)?)?))
    }

    /// Reads PKCS#1, SPKI or an X.509 certificate, in PEM or DER.
    #[staticmethod]
    fn parse(data: Text) -> Result<Self> {
        Ok(Self(rsa::PublicKey::parse(&data.0)?))
    }

    /// Returns the key as SubjectPublicKeyInfo in PEM.
    fn to_pem(&self) -> Bytes {
        Bytes(self.0.to_pem().into())
    }

    #[getter]
    fn bits(&self) -> usize {
        self.0.bits()
    }

    #[getter]
    fn modulus<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        integer(py, self.0.modulus())
    }

    #[getter]
    fn exponent<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        integer(py, self.0.exponent())
    }

    #[getter]
    fn fingerprint(&self) -> String {
        self.0.fingerprint().to_string()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.fingerprint() == other.0.fingerprint()
    }

    fn __hash__(&self) -> u64 {
        self.0.fingerprint().as_bytes().iter().fold(0, |hash, byte| hash << 8 | u64::from(*byte))
    }

    fn __getnewargs__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        Ok((self.modulus(py)?, self.exponent(py)?))
    }

    /// Raises unless this key signed the whole of `message`.
    fn verify(
        &self,
        py: Python,
        encoding: &Encoding,
        message: Data,
        signature: Data,
    ) -> Result<Accepted> {
        let accepted = py.detach(|| {
            let verified = self.0.verify(&encoding.0, &*message, &signature);
            verified.map_err(|error| explained(error, &self.0, &encoding.0, &signature))
        })?;
        accepted.weaknesses.iter().try_for_each(|weakness| warn(py, Some(weakness)))?;
        let trailer = accepted.trailer.map(|trailer| trailer.to_string());
        Ok(Accepted { hash: accepted.hash.to_string(), hash_bits: accepted.hash_bits, trailer })
    }

    /// Checks an ISO 9796-2 signature, and only then gives the whole message.
    #[pyo3(signature = (encoding, signature, rest=None))]
    fn recover(
        &self,
        py: Python,
        encoding: &Encoding,
        signature: Data,
        rest: Option<Data>,
    ) -> Result<Bytes> {
        let rest = rest.as_deref().unwrap_or_default();
        let (message, accepted) = py.detach(|| {
            let recovered = self.0.recover(&encoding.0, &signature, rest);
            recovered.map_err(|error| explained(error, &self.0, &encoding.0, &signature))
        })?;
        accepted.weaknesses.iter().try_for_each(|weakness| warn(py, Some(weakness)))?;
        Ok(Bytes(message))
    }

    /// How many bytes of a message an ISO 9796-2 signature holds. Pass the remaining bytes to
    /// `recover` as `rest`.
    fn capacity(&self, encoding: &Encoding) -> Result<usize> {
        Ok(self.0.capacity(&encoding.0)?)
    }

    /// Says which security proof covers this key and hash, as far as the public key tells.
    #[pyo3(signature = (hash=None, *, hash_bits=None))]
    fn audit(
        &self,
        hash: Option<Spelled<Hash>>,
        hash_bits: Option<Spelled<HashBits>>,
    ) -> Result<Audit> {
        Ok(self.0.audit(hash.map(|own| own.0), hash_bits.map(|own| own.0))?.into())
    }
}

impl From<rsa::Audit> for Audit {
    fn from(audit: rsa::Audit) -> Self {
        Self {
            proof: audit.proof.to_string(),
            assumptions: audit.assumptions.iter().map(ToString::to_string).collect(),
            assurance_bits: audit.assurance_bits,
            least_hash_bits: audit.least_hash_bits,
            conditions: audit.conditions,
            changes: audit.changes,
            weaknesses: audit.weaknesses,
        }
    }
}

/// Replaces a plain rejection of `signature` with one that names a fault in its encoding, if it has
/// one.
fn explained(
    error: evosign::Error,
    key: &rsa::PublicKey,
    encoding: &rsa::Encoding,
    signature: &[u8],
) -> evosign::Error {
    match error {
        evosign::Error::BadSignature => key.explain_rejection(encoding, signature),
        _ => error,
    }
}

fn big_endian(number: &Bound<PyInt>) -> PyResult<Data> {
    let bits: usize = number.call_method0("bit_length")?.extract()?;
    number.call_method1("to_bytes", (bits.div_ceil(8), "big"))?.extract()
}

fn integer(py: Python, big_endian: Vec<u8>) -> PyResult<Bound<PyAny>> {
    py.get_type::<PyInt>().call_method1("from_bytes", (Bytes(big_endian), "big"))
}
