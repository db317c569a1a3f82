//! A public key as a SubjectPublicKeyInfo.

use der::asn1::{AnyRef, BitStringRef};
use der::{Decode, Encode, Tag};

use super::ALGORITHM_IDENTIFIER;
use crate::{Error, Registry, Result, VerifyingKey};

const WHAT: &str = "SubjectPublicKeyInfo";

/// Refuses a key that has no place in X.509. Only counter keys have.
pub fn check_key(key: &VerifyingKey) -> Result<()> {
    if key.scheme().is_cardano() {
        return Err(Error::Unsupported("a Cardano key signs only raw bytes"));
    }
    if key.schedule().is_some() {
        return Err(Error::Unsupported(
            "X.509 takes only counter keys, and this one has a schedule: make one without --every",
        ));
    }
    Ok(())
}

/// The DER of the SubjectPublicKeyInfo of `key`.
pub fn public_key_info(key: &VerifyingKey) -> Result<Vec<u8>> {
    check_key(key)?;
    algorithm_and_bits(&[], &key.to_bytes()).map_err(|_| Error::malformed(WHAT, "it is too long"))
}

/// Reads the DER of a SubjectPublicKeyInfo. Returns `None` if its algorithm is not ours.
pub fn parse_public_key_info(der: &[u8], registry: &Registry) -> Result<Option<VerifyingKey>> {
    let damaged = || Error::malformed(WHAT, "it is damaged, or not in DER");
    let fields = Vec::<AnyRef>::from_der(der).map_err(|_| damaged())?;
    let [algorithm, bits] = fields[..] else { return Err(damaged()) };
    if !is_our_algorithm(algorithm) {
        return Ok(None);
    }
    let key = VerifyingKey::from_bytes(whole_bytes(bits).ok_or_else(damaged)?, registry)?;
    if public_key_info(&key)? != der {
        return Err(damaged());
    }
    Ok(Some(key))
}

/// Whether an AlgorithmIdentifier has our object identifier, even with parameters after it.
pub(super) fn is_our_algorithm(identifier: AnyRef) -> bool {
    identifier.value().starts_with(&ALGORITHM_IDENTIFIER[2..])
}

/// The content of a BIT STRING that has no unused bits.
pub(super) fn whole_bytes(bits: AnyRef<'_>) -> Option<&[u8]> {
    BitStringRef::try_from(bits).ok()?.as_bytes()
}

/// A SEQUENCE of the DER in `first`, our AlgorithmIdentifier and a BIT STRING.
pub(super) fn algorithm_and_bits(first: &[u8], bits: &[u8]) -> der::Result<Vec<u8>> {
    let bits = BitStringRef::from_bytes(bits)?.to_der()?;
    AnyRef::new(Tag::Sequence, &[first, ALGORITHM_IDENTIFIER, &bits].concat())?.to_der()
}
