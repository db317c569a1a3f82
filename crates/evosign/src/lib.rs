//! Forward-secure signatures: what you signed stays valid after the key is stolen.
//!
//! The public key never changes. The secret key moves one way through numbered *periods* and
//! erases what lies behind it, so a thief cannot sign for any period before the theft.
//!
//! ```
//! use evosign::{Scheme, SigningKey};
//!
//! let mut key = SigningKey::generate(&Scheme::default())?;
//! let public = key.verifying_key().clone();
//!
//! let honest = key.sign(b"pay 10")?;
//! key.evolve()?;
//!
//! let stolen_at = key.period();
//! let forged = key.sign(b"pay 10,000")?;
//!
//! assert!(public.verify(b"pay 10", &honest)?.signed_before(stolen_at).is_ok());
//! assert!(public.verify(b"pay 10,000", &forged)?.signed_before(stolen_at).is_err());
//! # Ok::<(), evosign::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | sign in memory | [`SigningKey`], [`VerifyingKey`] |
//! | keep a key on disk, safe from crashes and from reuse of a period | [`store::KeyFile`] |
//! | read a public key file, with its record of thefts | [`TrustedKeys`] |
//! | sign files as the command does | [`mod@file`] |
//! | seal and audit logs | [`log`] |
//! | sign packets that may be lost | [`flow`] |
//! | sign with a mediator that revokes at once | the `evosign-mediator` crate, on [`sas`] |
//! | make and check PKCS#1, X9.31 and ISO 9796-2 signatures | [`rsa`] |
//! | work with Cardano's KES | [`cardano`] |
//! | choose a scheme, or add your own | [`Scheme`], [`plugin`] |
//!
//! Items that this reference does not show are for evosign's own crates, and are no promise.
//! evosign has not been audited.

pub mod cardano;
pub mod file;
pub mod flow;
pub mod hazmat;
#[doc(hidden)]
pub mod internal;
pub mod log;
#[doc(hidden)]
pub mod parsers;
pub mod rsa;
pub mod sas;
pub mod store;
pub mod text;

mod base;
mod codec;
mod compose;
mod cores;
mod error;
mod hash;
mod hmac_drbg;
mod key;
mod merkle;
mod primes;
mod progress;
mod scheme;

pub use error::{Error, Result};
pub use jiff::Timestamp;
pub use key::{
    Fingerprint, KeyOptions, Partial, Schedule, Signature, SigningKey, Theft, TrustedKey,
    TrustedKeys, Verified, VerifyingKey,
};
pub use progress::Progress;
pub use scheme::{Registry, Scheme, plugin};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct ExamplesInTheManual;
