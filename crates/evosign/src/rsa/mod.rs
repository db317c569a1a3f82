//! Deterministic RSA signatures: PKCS#1 v1.5, ANSI X9.31 and ISO/IEC 9796-2 scheme 1.
//!
//! These are ordinary keys, in OpenSSL's files, for working with other software. They do not
//! evolve: for that, use a base such as `rsa-3072` in a [`Scheme`](crate::Scheme).
//!
//! ```
//! use evosign::rsa::{Encoding, Hash, KeySpec, Padding, PrivateKey};
//!
//! let key = PrivateKey::generate(&KeySpec::new(2048))?;
//! let encoding = Encoding::new(Padding::Iso9796).hash(Hash::Sha256);
//! let signature = key.sign(&encoding, &b"pay 10"[..])?;
//!
//! let (message, _) = key.public_key().recover(&encoding, &signature, b"")?;
//! assert_eq!(message, b"pay 10");
//! # Ok::<(), evosign::Error>(())
//! ```

mod audit;
pub(crate) mod ber;
mod detect;
mod encoding;
mod explain;
mod generate;
mod hash;
mod layout;
mod message;
mod near_miss;
mod parts;
mod private;
mod public;
mod signature_file;
mod spec;
mod verify;

pub use audit::{Assumption, Audit, Proof};
pub use encoding::{Encoding, HashBits, Padding, Trailer};
pub use hash::Hash;
pub use private::PrivateKey;
pub use public::PublicKey;
pub use spec::{Exponent, KeySpec};
pub use verify::Accepted;

pub(crate) use private::multiply;

use crate::Error;

/// Sizes or options that do not go together.
fn unusable(reason: impl Into<String>) -> Error {
    Error::malformed("choice of RSA parameters", reason)
}

pub(crate) fn invalid_key(reason: impl Into<String>) -> Error {
    Error::malformed("RSA key", reason)
}

/// A name without the case and the punctuation in which its spellings differ.
fn plain_name(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
