//! Forward-secure signatures: what you signed stays valid after the key is stolen.
//!
//! The public key never changes. The secret key moves one way through numbered *periods* and
//! erases what lies behind it, so a thief cannot sign for any period before the theft.
//!
//! Sign a file, and verify it against a public key file. If that file records a theft, verifying
//! applies it:
//!
//! ```
//! use evosign::file::{FileSignature, KeyPair, SignOptions, sign_files};
//! use evosign::store::Access;
//! use evosign::{Registry, Scheme, SigningKey, TrustedKeys};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # std::fs::write("notes.txt", "pay 10")?;
//! let key = SigningKey::generate(&Scheme::default())?;
//! let mut pair = KeyPair::create("my.key", key, &Access::new())?;
//! sign_files(&mut pair, &["notes.txt"], &SignOptions::new())?;
//!
//! let keys = TrustedKeys::read("my.pub", &Registry::new())?;
//! let signature = FileSignature::read("notes.txt.evosig")?;
//! let trusted = keys.verify_file(&signature, &signature.hash_file("notes.txt")?)?;
//! assert_eq!(trusted.period(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | verify, with any recorded theft applied | [`TrustedKeys`] |
//! | sign files as the command does | [`file::KeyPair`], [`file::sign_files`] |
//! | sign messages in memory | [`SigningKey`] |
//! | keep a key on disk without a public key file or a journal | [`store::KeyFile`] |
//! | sign in one period for a while, in a program that keeps running | [`store::HeldPeriod`] |
//! | seal and audit logs | [`log`] |
//! | demand that witnesses have seen a signature | [`witness`] |
//! | sign packets that may be lost | [`flow`] |
//! | sign with a mediator that revokes at once | the `evosign-mediator` crate, on [`sas`] |
//! | sign certificates and CRLs with a key that evolves | [`x509`] |
//! | make and check PKCS#1, X9.31 and ISO 9796-2 signatures | [`rsa`] |
//! | work with Cardano's KES | [`cardano`] |
//! | choose a scheme, or add your own | [`Scheme`], [`plugin`] |
//!
//! Items that this reference does not show are for evosign's own crates, and may change in any
//! release. evosign has not been audited.

#[doc(hidden)]
pub mod agent;
pub mod cardano;
pub mod file;
pub mod flow;
#[doc(hidden)]
pub mod git;
pub mod hazmat;
#[doc(hidden)]
pub mod internal;
pub mod log;
#[doc(hidden)]
pub mod pem;
pub mod rsa;
pub mod sas;
pub mod store;
pub mod text;
pub mod witness;
pub mod x509;

mod armor;
mod base;
mod codec;
mod compose;
mod cores;
mod digest;
mod error;
mod fingerprint;
mod hash;
mod hmac_drbg;
mod identify;
mod key;
mod magic;
mod merkle;
mod primes;
mod progress;
mod random;
mod registry;
mod rsa_files;
mod schedule;
mod scheme;

#[doc(hidden)]
pub use cores::map_small;
pub use error::{Error, ErrorKind, Result};
pub use fingerprint::Fingerprint;
pub use jiff::Timestamp;
#[doc(hidden)]
pub use key::{KeyList, is_before_theft};
pub use key::{
    KeyOptions, Partial, Signature, SigningKey, Theft, Trusted, TrustedKey, TrustedKeys, Verified,
    VerifyingKey,
};
pub use progress::Progress;
#[doc(hidden)]
pub use random::random_secret;
pub use registry::{Registry, Scheme};
pub use schedule::Schedule;
pub use scheme::plugin;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct ExamplesInTheManual;
