//! The hash functions, and how each standard names them.

use std::fmt;
use std::str::FromStr;

use der::asn1::{Any, ObjectIdentifier};
use pkcs8::spki::AlgorithmIdentifierOwned;
use sha2::digest::DynDigest;
use shake::{ExtendableOutput, Shake128, Shake256, Update};

use super::plain_name;
use crate::{Error, Result};

/// The shortest strong hash, in bytes. A variable-length hash that is shorter is accepted only if
/// the caller asks for that length, never because a signature claims it.
pub(super) const STRONG_LEN: usize = 28;

/// A hash function. Parsed from its name, with or without dashes, in either case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Hash {
    Sha256,
    Sha384,
    Sha512,
    Sha224,
    Sha512_256,
    Sha512_224,
    /// MGF1 with the message as its seed, at any length.
    Mgf1Sha256,
    /// MGF1 over SHA-512, at any length.
    Mgf1Sha512,
    /// At any length.
    Shake128,
    /// At any length.
    Shake256,
    Sha1,
    Ripemd160,
    Ripemd128,
    Whirlpool,
    Md5,
}

struct Facts {
    hash: Hash,
    name: &'static str,
    len: Option<usize>,
    oid: ObjectIdentifier,
    /// The hash's id in X9.31 and ISO 9796-2 trailers. Ids from `e1` on are evosign's own.
    id: Option<u8>,
}

const fn facts(hash: Hash, name: &'static str, len: usize, id: u8, oid: &str) -> Facts {
    let len = if len == 0 { None } else { Some(len) };
    let id = if id == 0 { None } else { Some(id) };
    Facts { hash, name, len, oid: ObjectIdentifier::new_unwrap(oid), id }
}

/// In the order of the enum.
static FACTS: [Facts; 15] = [
    facts(Hash::Sha256, "sha256", 32, 0x34, "2.16.840.1.101.3.4.2.1"),
    facts(Hash::Sha384, "sha384", 48, 0x36, "2.16.840.1.101.3.4.2.2"),
    facts(Hash::Sha512, "sha512", 64, 0x35, "2.16.840.1.101.3.4.2.3"),
    facts(Hash::Sha224, "sha224", 28, 0x38, "2.16.840.1.101.3.4.2.4"),
    facts(Hash::Sha512_256, "sha512-256", 32, 0x3a, "2.16.840.1.101.3.4.2.6"),
    facts(Hash::Sha512_224, "sha512-224", 28, 0x39, "2.16.840.1.101.3.4.2.5"),
    facts(Hash::Mgf1Sha256, "mgf1-sha256", 0, 0xe1, "1.2.840.113549.1.1.8"),
    facts(Hash::Mgf1Sha512, "mgf1-sha512", 0, 0xe2, "1.2.840.113549.1.1.8"),
    facts(Hash::Shake128, "shake128", 0, 0xe3, "2.16.840.1.101.3.4.2.17"),
    facts(Hash::Shake256, "shake256", 0, 0xe4, "2.16.840.1.101.3.4.2.18"),
    facts(Hash::Sha1, "sha1", 20, 0x33, "1.3.14.3.2.26"),
    facts(Hash::Ripemd160, "ripemd160", 20, 0x31, "1.3.36.3.2.1"),
    facts(Hash::Ripemd128, "ripemd128", 16, 0x32, "1.3.36.3.2.2"),
    facts(Hash::Whirlpool, "whirlpool", 64, 0x37, "1.0.10118.3.0.55"),
    facts(Hash::Md5, "md5", 16, 0, "1.2.840.113549.2.5"),
];

impl Hash {
    /// The length of its output, or `None` if that can be chosen.
    pub fn bits(self) -> Option<usize> {
        self.len().map(|len| 8 * len)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        FACTS.iter().map(|facts| facts.hash)
    }

    pub(super) fn len(self) -> Option<usize> {
        self.facts().len
    }

    pub(super) fn id(self) -> Option<u8> {
        self.facts().id
    }

    pub(super) fn oid(self) -> ObjectIdentifier {
        self.facts().oid
    }

    /// As a DigestInfo names it, at an output of `len` bytes.
    pub(super) fn identifier(self, len: usize) -> der::Result<AlgorithmIdentifierOwned> {
        let parameters = match self {
            Self::Mgf1Sha256 => Any::encode_from(&Self::Sha256.identifier(32)?)?,
            Self::Mgf1Sha512 => Any::encode_from(&Self::Sha512.identifier(64)?)?,
            Self::Shake128 | Self::Shake256 => Any::encode_from(&(8 * len as u64))?,
            _ => Any::null(),
        };
        Ok(AlgorithmIdentifierOwned { oid: self.oid(), parameters: Some(parameters) })
    }

    pub(super) fn weakness(self, len: usize) -> Option<String> {
        (len < STRONG_LEN).then(|| match self.len() {
            Some(_) => format!("{self} is a weak hash"),
            None => format!("{self} at {} bits is weak, below {}", 8 * len, 8 * STRONG_LEN),
        })
    }

    pub(super) fn hasher(self) -> Hasher {
        fn boxed<D: DynDigest + Default + 'static>() -> Box<dyn DynDigest> {
            Box::new(D::default())
        }
        Hasher::Fixed(match self {
            Self::Mgf1Sha256 => return Hasher::Mgf1(boxed::<sha2::Sha256>()),
            Self::Mgf1Sha512 => return Hasher::Mgf1(boxed::<sha2::Sha512>()),
            Self::Shake128 => return Hasher::Shake128(Shake128::default()),
            Self::Shake256 => return Hasher::Shake256(Shake256::default()),
            Self::Sha256 => boxed::<sha2::Sha256>(),
            Self::Sha384 => boxed::<sha2::Sha384>(),
            Self::Sha512 => boxed::<sha2::Sha512>(),
            Self::Sha224 => boxed::<sha2::Sha224>(),
            Self::Sha512_256 => boxed::<sha2::Sha512_256>(),
            Self::Sha512_224 => boxed::<sha2::Sha512_224>(),
            Self::Sha1 => boxed::<sha1::Sha1>(),
            Self::Ripemd160 => boxed::<ripemd::Ripemd160>(),
            Self::Ripemd128 => boxed::<ripemd::Ripemd128>(),
            Self::Whirlpool => boxed::<whirlpool::Whirlpool>(),
            Self::Md5 => boxed::<md5::Md5>(),
        })
    }

    fn facts(self) -> &'static Facts {
        &FACTS[self as usize]
    }
}

impl FromStr for Hash {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let wanted = plain_name(name);
        Self::all().find(|hash| plain_name(hash.facts().name) == wanted).ok_or_else(|| {
            let known = FACTS.each_ref().map(|facts| facts.name).join(", ");
            Error::malformed("hash", format!("the known ones are {known}"))
        })
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.facts().name)
    }
}

/// A hash under way. At any length, a shorter output is the start of a longer one.
pub(super) enum Hasher {
    Fixed(Box<dyn DynDigest>),
    Mgf1(Box<dyn DynDigest>),
    Shake128(Shake128),
    Shake256(Shake256),
}

impl Hasher {
    pub(super) fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Fixed(digest) | Self::Mgf1(digest) => digest.update(bytes),
            Self::Shake128(shake) => shake.update(bytes),
            Self::Shake256(shake) => shake.update(bytes),
        }
    }

    pub(super) fn finish(self, len: usize) -> Vec<u8> {
        let mut output = vec![0; len];
        match self {
            Self::Fixed(digest) => return digest.finalize().into(),
            Self::Mgf1(seeded) => {
                for (chunk, counter) in output.chunks_mut(seeded.output_size()).zip(0u32..) {
                    let mut digest = seeded.box_clone();
                    digest.update(&counter.to_be_bytes());
                    chunk.copy_from_slice(&digest.finalize()[..chunk.len()]);
                }
            }
            Self::Shake128(shake) => shake.finalize_xof_into(&mut output),
            Self::Shake256(shake) => shake.finalize_xof_into(&mut output),
        }
        output
    }
}

#[test]
fn the_table_is_in_the_order_of_the_enum() {
    assert!(Hash::all().enumerate().all(|(place, hash)| hash as usize == place));
}
