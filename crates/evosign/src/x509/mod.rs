//! Keys and signatures in X.509, for a certificate authority whose key evolves.
//!
//! This module signs and checks the to-be-signed part of a certificate, a CRL or a request. Making
//! that part, and judging names, dates and chains, is the job of an X.509 library.
//!
//! ```
//! use evosign::file::KeyPair;
//! use evosign::store::Access;
//! use evosign::{Registry, Scheme, SigningKey, Theft, TrustedKey, x509};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # let to_be_signed = b"\x30\x00";
//! let key = SigningKey::generate(&Scheme::default())?;
//! let info = x509::public_key_info(key.verifying_key())?; // for the CA's own certificate
//! let mut pair = KeyPair::create("ca.key", key, &Access::new())?;
//! let signature = x509::sign(&mut pair, to_be_signed)?;
//!
//! let key = x509::parse_public_key_info(&info, &Registry::new())?.expect("it is one of ours");
//! let mut ca = TrustedKey::new(key);
//! ca.record_theft(Theft::Period(1))?;
//! assert_eq!(x509::verify(&ca, to_be_signed, &signature)?.period(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod document;
mod public_key;

#[doc(hidden)]
pub use document::{Document, DocumentKind};
pub use public_key::{check_key, parse_public_key_info, public_key_info};

use std::ops::Range;

use crate::file::{HashAlgorithm, Hasher, KeyPair, Statement};
use crate::key::Purpose;
use crate::{Error, Result, Scheme, Signature, Trusted, TrustedKey, Verified};

/// The object identifier of both keys and signatures. It takes no parameters.
pub const ALGORITHM: &str =
    "1.2.840.113556.1.8000.2554.36828.9073.5593.20191.37531.4853353.1604940.100.1";

/// The DER of the AlgorithmIdentifier that holds [`ALGORITHM`].
pub const ALGORITHM_IDENTIFIER: &[u8] = b"\
    \x30\x23\x06\x21\x2a\x86\x48\x86\xf7\x14\x01\xbe\x40\x93\x7a\x82\x9f\x5c\xc6\
    \x71\xab\x59\x81\x9d\x5f\x82\xa5\x1b\x82\xa8\x9c\x69\xe1\xfa\x4c\x64\x01";

/// Numbers that may be meant as a date, with or without its time, or as seconds or milliseconds
/// since 1970. As the period of a theft, such a number would reject nothing.
#[doc(hidden)]
pub const LIKE_A_DATE: Range<u64> = 20_000_000..100_000_000_000_000;

/// Signs the DER of a to-be-signed part. [`Signature::to_bytes`] is the content of its BIT STRING.
///
/// When this returns, a key on disk has evolved and been saved, and its journal and its record for
/// witnesses have the signature.
pub fn sign(key: &mut KeyPair, to_be_signed: &[u8]) -> Result<Signature> {
    check_key(key.key().verifying_key())?;
    let mut hasher = Hasher::new(HashAlgorithm::Sha256);
    hasher.update(to_be_signed);
    let description = Statement::new(hasher.digest(), document::journal_name(to_be_signed), "")?;
    key.sign_described(Purpose::X509, to_be_signed, &description)
}

/// Checks that `key` signed a to-be-signed part, before any theft or retirement recorded for it.
///
/// Nothing verifies if either is a number from 20,000,000 to 10^14, which is probably a date.
pub fn verify<'k, 'm>(
    key: &'k TrustedKey,
    to_be_signed: &'m [u8],
    signature: &Signature,
) -> Result<Trusted<'k, &'m [u8]>> {
    check_key(key.key())?;
    let mut ends = key.stolen_at().into_iter().chain(key.retired_at());
    if let Some(end) = ends.find(|end| LIKE_A_DATE.contains(end)) {
        let reason = format!("{end} looks like a date, and as a period it would reject nothing");
        return Err(Error::malformed("theft or retirement", reason));
    }
    key.key().check(Purpose::X509, to_be_signed, signature)?;
    key.accept(Verified::new(to_be_signed, signature.period))
}

/// The most bytes that [`Signature::to_bytes`] gives in any period of `scheme`.
pub fn largest_signature(scheme: &Scheme) -> usize {
    Signature::FRAMING_LEN + scheme.construction().shape().signature_bytes
}
