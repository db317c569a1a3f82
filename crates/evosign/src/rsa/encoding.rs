//! What a caller says about how messages become numbers.

use std::fmt;
use std::str::FromStr;

use super::{Hash, plain_name, unusable};
use crate::{Error, Result};

/// A padding, a hash and their options.
///
/// Signing takes SHA-256, half the modulus for a hash of any length, and the implicit trailer,
/// unless told otherwise. Verifying demands what is set, and reads the rest from the signature.
#[derive(Clone, Debug)]
pub struct Encoding {
    pub(super) padding: Padding,
    pub(super) hash: Option<Hash>,
    pub(super) hash_bits: Option<HashBits>,
    pub(super) trailer: Option<Trailer>,
    pub(super) allow_weak: bool,
}

/// One of the three standards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Padding {
    /// RSASSA-PKCS1-v1_5.
    Pkcs1,
    /// ANSI X9.31.
    X931,
    /// ISO/IEC 9796-2 scheme 1, whose signatures hold the start of the message.
    Iso9796,
}

/// The end of an ISO 9796-2 representative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "the standard has two")]
pub enum Trailer {
    /// `BC`, which names no hash.
    Implicit,
    /// The hash's id, then `CC`.
    Explicit,
}

/// The length of a hash's output. Parsed from a number or `half`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HashBits {
    /// Half the modulus, rounded up to whole bytes: the least that the proofs need.
    Half,
    /// A multiple of 8.
    Exactly(usize),
}

impl Encoding {
    /// `padding`, with nothing else set.
    pub fn new(padding: Padding) -> Self {
        Self { padding, hash: None, hash_bits: None, trailer: None, allow_weak: false }
    }

    /// Sets the hash.
    #[must_use]
    pub fn hash(self, hash: Hash) -> Self {
        Self { hash: Some(hash), ..self }
    }

    /// Sets the length of the hash.
    #[must_use]
    pub fn hash_bits(self, bits: HashBits) -> Self {
        Self { hash_bits: Some(bits), ..self }
    }

    /// Sets the trailer of ISO 9796-2.
    #[must_use]
    pub fn trailer(self, trailer: Trailer) -> Self {
        Self { trailer: Some(trailer), ..self }
    }

    /// Whether signing takes a weak key or hash. Verifying always does, and reports it.
    #[must_use]
    pub fn allow_weak(self, allow_weak: bool) -> Self {
        Self { allow_weak, ..self }
    }
}

impl HashBits {
    /// In bytes, beside a modulus of `modulus_bits`.
    pub(super) fn len(self, modulus_bits: usize) -> Result<usize> {
        match self {
            Self::Half => Ok(modulus_bits.div_ceil(16)),
            Self::Exactly(bits @ 128..) if bits.is_multiple_of(8) => Ok(bits / 8),
            Self::Exactly(bits) => Err(unusable(format!(
                "a hash has whole bytes and at least 128 bits, so not {bits}"
            ))),
        }
    }
}

impl FromStr for HashBits {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            text if text.eq_ignore_ascii_case("half") => Ok(Self::Half),
            text => text
                .parse()
                .map(Self::Exactly)
                .map_err(|_| Error::malformed("hash length", "give a number of bits, or `half`")),
        }
    }
}

impl FromStr for Padding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*plain_name(name) {
            "pkcs1" | "pkcs1v15" => Ok(Self::Pkcs1),
            "x931" => Ok(Self::X931),
            "iso9796" | "iso97962" => Ok(Self::Iso9796),
            _ => Err(Error::malformed("padding", "the known ones are pkcs1, x931 and iso9796")),
        }
    }
}

impl fmt::Display for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pkcs1 => "pkcs1",
            Self::X931 => "x931",
            Self::Iso9796 => "iso9796",
        })
    }
}

impl FromStr for Trailer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*plain_name(name) {
            "implicit" => Ok(Self::Implicit),
            "explicit" => Ok(Self::Explicit),
            _ => Err(Error::malformed("trailer", "it is `implicit` or `explicit`")),
        }
    }
}

impl fmt::Display for Trailer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Implicit => "implicit",
            Self::Explicit => "explicit",
        })
    }
}
