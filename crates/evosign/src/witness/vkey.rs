//! The public keys of logs and witnesses, in the text form of C2SP's signed-note.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use crate::{Error, Result, base};

const WHAT: &str = "note key";
const ML_DSA_44_KEY_LEN: usize = 1312;

/// A verifier key: a name, a kind of signature, and a public key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vkey {
    name: String,
    pub(super) id: [u8; 4],
    pub(super) algorithm: Algorithm,
    pub(super) public_key: Vec<u8>,
}

/// The signature types of signed-note that are supported, with their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Algorithm {
    Ed25519 = 1,
    Ed25519Cosignature = 4,
    MlDsaCosignature = 6,
}

impl Vkey {
    pub(super) fn new(name: &str, algorithm: Algorithm, public_key: &[u8]) -> Result<Self> {
        if !is_name(name) || name.len() > 255 {
            return Err(Error::malformed(WHAT, "a name has 1 to 255 bytes, and no blank or `+`"));
        }
        let hash =
            Sha256::digest([name.as_bytes(), b"\n", &[algorithm as u8], public_key].concat());
        let id = *hash.first_chunk().expect("4 of 32 bytes");
        Ok(Self { name: name.to_owned(), id, algorithm, public_key: public_key.to_vec() })
    }

    /// The name in the key's signature lines.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether `signature` is this key's over exactly these bytes.
    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        // A new verifier each time: a server must not build a table for each of its many logs.
        let verifier = match <&[u8; 32]>::try_from(&self.public_key[..]) {
            Ok(key) => base::ed25519_verifier(key),
            Err(_) => base::ml_dsa_44_verifier(&self.public_key),
        };
        verifier.verify(0, message, signature).is_ok()
    }
}

impl FromStr for Vkey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |reason| Error::malformed(WHAT, reason);
        let [name, id, encoded] = text.splitn(3, '+').collect::<Vec<_>>()[..] else {
            return Err(refuse("it is not NAME+ID+KEY"));
        };
        let bytes = STANDARD.decode(encoded).map_err(|_| refuse("its base64 is damaged"))?;
        let (algorithm, public_key) = match bytes.split_first() {
            Some((1, key)) if key.len() == 32 => (Algorithm::Ed25519, key),
            Some((4, key)) if key.len() == 32 => (Algorithm::Ed25519Cosignature, key),
            Some((6, key)) if key.len() == ML_DSA_44_KEY_LEN => (Algorithm::MlDsaCosignature, key),
            _ => return Err(refuse("it is neither an Ed25519 key nor an ML-DSA-44 key")),
        };
        let key = Self::new(name, algorithm, public_key)?;
        if !id.eq_ignore_ascii_case(&hex::encode(key.id)) {
            return Err(refuse("its id does not fit its name and its key"));
        }
        Ok(key)
    }
}

impl fmt::Display for Vkey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = STANDARD.encode([&[self.algorithm as u8], &self.public_key[..]].concat());
        write!(f, "{}+{}+{encoded}", self.name, hex::encode(self.id))
    }
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '+' || c.is_whitespace() || c.is_control())
}
