//! Cardano's KES, in its own layouts.

use evosign::cardano;
use evosign::{KeyOptions, TrustedKey, hazmat};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{Bytes, Data, Text};
use crate::errors::{Failure, Result};
use crate::key::SigningKey;
use crate::public::{PublicKey, Verified};
use crate::record::record;

record!(
    "evosign.cardano",
    OperationalCertificate { kes_key: Bytes, counter: u64, start_period: u64, cold_key: Bytes }
);

pub(crate) fn fill(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<OperationalCertificate>()?;
    module.add_function(wrap_pyfunction!(sign, module)?)?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_function(wrap_pyfunction!(verification_key, module)?)?;
    module.add_function(wrap_pyfunction!(parse_verification_key, module)?)?;
    module.add_function(wrap_pyfunction!(export_verification_key, module)?)?;
    module.add_function(wrap_pyfunction!(parse_signing_key, module)?)?;
    module.add_function(wrap_pyfunction!(export_signing_key, module)?)?;
    module.add_function(wrap_pyfunction!(parse_operational_certificate, module)?)
}

/// Signs in the key's current period, as Cardano lays signatures out.
#[pyfunction]
fn sign(py: Python, key: &SigningKey, message: Data) -> Result<Bytes> {
    key.sign_with(py, |key| cardano::sign(key, &message))
}

/// Raises unless the signature is valid for this period, counted from the key's first.
#[pyfunction]
fn verify(
    py: Python,
    key: &PublicKey,
    period: u64,
    message: Data,
    signature: Data,
) -> Result<Verified> {
    key.verify_with(py, |keys| keys.verify_kes(period, &message, &signature))
}

/// The 32 bytes that Cardano calls the verification key.
#[pyfunction]
fn verification_key(key: &PublicKey) -> Result<Bytes> {
    Ok(Bytes(cardano::verification_key(key.line().key())?.to_vec()))
}

/// Reads the contents of a kes.vkey, or the key's 32 bytes, raw or in hexadecimal.
#[pyfunction]
#[pyo3(signature = (data, scheme="cardano"))]
fn parse_verification_key(data: Text, scheme: &str) -> Result<PublicKey> {
    let bare = (*data.0).try_into().or_else(|_| cardano::read_verification_key(&data.0))?;
    let key = cardano::verifying_key(&scheme.parse()?, bare)?;
    Ok(PublicKey::of(TrustedKey::new(key)))
}

/// The contents of a kes.vkey.
#[pyfunction]
fn export_verification_key(key: &PublicKey) -> Result<Bytes> {
    Ok(Bytes(cardano::write_verification_key(key.line().key())?))
}

/// Reads the contents of a kes.skey into a key in memory.
#[pyfunction]
fn parse_signing_key(py: Python, data: Text) -> Result<SigningKey> {
    let key = py.detach(|| hazmat::cardano::read_signing_key(&data.0, &KeyOptions::new()))?;
    Ok(SigningKey::in_memory(key))
}

/// The contents of a kes.skey: a copy that is not encrypted, does not evolve and cannot be wiped.
#[pyfunction]
#[pyo3(signature = (key, *, evolved=false))]
fn export_signing_key<'py>(
    py: Python<'py>,
    key: &SigningKey,
    evolved: bool,
) -> Result<Bound<'py, PyBytes>> {
    let text = key.held.read(py, |held| {
        if held.key().period() > 0 && !evolved {
            return Err(Failure::misuse(
                "cardano-node takes any key to be at period 0; for other uses, pass evolved=True",
            ));
        }
        Ok(hazmat::cardano::write_signing_key(held.key())?)
    })?;
    Ok(PyBytes::new(py, text.expose()))
}

/// Reads the contents of a node.opcert, and checks that the cold key inside it signed it.
#[pyfunction]
fn parse_operational_certificate(data: Text) -> Result<OperationalCertificate> {
    let found = cardano::OperationalCertificate::parse(&data.0)?;
    Ok(OperationalCertificate {
        kes_key: Bytes(found.kes_key.to_vec()),
        counter: found.counter,
        start_period: found.start_period,
        cold_key: Bytes(found.cold_key.to_vec()),
    })
}
