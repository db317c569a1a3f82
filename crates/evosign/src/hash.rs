//! Domain tags, and SHA-256 under them.
//!
//! Invariant: no tag is a prefix of another, and none ever changes. Stored keys regenerate their
//! subtrees through them.

use sha2::{Digest as _, Sha256};

/// A tree node, a key's root or any other SHA-256 value.
pub(crate) type Hash = [u8; 32];

/// The start of a hashed or signed string, which says what the rest means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tag(&'static str);

macro_rules! tags {
    ($($constant:ident = $name:literal,)*) => {
        impl Tag {
            $(pub(crate) const $constant: Self = Self(concat!("evosign/1/", $name, "\0"));)*
        }
    };
}

tags! {
    LEFT_SEED = "left",
    RIGHT_SEED = "right",
    BASE_ROOT = "base",
    PAIR = "pair",
    PRODUCT_CERTIFICATE = "product",
    MMM_CERTIFICATE = "mmm",
    BMTREE_CERTIFICATE = "bmtree",
    KEY_ID = "key-id",
    CONTENT = "content",
    MESSAGE = "message",
    FILE = "file",
    GIT = "git",
    CHECKSUM = "checksum",
    SLOT = "slot",
    LOG = "log",
    SEAL_HASH = "seal",
    SEAL_DETAILS = "seal-details",
    LOG_FILE = "log-file",
    LOG_MACHINE = "log-machine",
    LOG_EDGE = "log-edge",
    LOG_TRACKS = "log-tracks",
    RSA_KEY = "rsa-key",
    DSA_KEY = "dsa-key",
    EFFS_KEY = "effs-key",
    EFFS_SQUARES = "effs-squares",
    EFFS_NONCE = "effs-nonce",
    EFFS_CHALLENGE = "effs-challenge",
    RABIN_KEY = "rabin-key",
    RABIN_HASH = "rabin-hash",
    ELGAMAL_KEY = "elgamal-key",
    ELGAMAL_GENERATOR = "elgamal-generator",
    ELGAMAL_NONCE = "elgamal-nonce",
    ELGAMAL_HASH = "elgamal-hash",
    FLOW = "flow",
    X509 = "x509",
    SAS = "sas",
    SAS_CONTENT = "sas-content",
    SAS_CHAIN = "sas-chain",
    SAS_SEED = "sas-seed",
    SAS_PAD = "sas-pad",
    SAS_PEBBLES = "sas-pebbles",
    WITNESS_EMPTY = "witness-empty",
    WITNESS_PERIOD = "witness-period",
}

impl Tag {
    /// The tag followed by `parts`.
    pub(crate) fn prefix(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(96);
        bytes.extend_from_slice(self.0.as_bytes());
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        bytes
    }

    /// SHA-256 of the tag followed by `parts`.
    pub(crate) fn hash(self, parts: &[&[u8]]) -> Hash {
        self.hasher(parts).finalize().into()
    }

    /// Fills `out` by MGF1 over SHA-256, whose seed is the tag followed by `parts`.
    pub(crate) fn expand(self, parts: &[&[u8]], out: &mut [u8]) {
        let seeded = self.hasher(parts);
        for (chunk, counter) in out.chunks_mut(32).zip(0u32..) {
            let block = seeded.clone().chain_update(counter.to_be_bytes()).finalize();
            chunk.copy_from_slice(&block[..chunk.len()]);
        }
    }

    fn hasher(self, parts: &[&[u8]]) -> Sha256 {
        parts.iter().fold(Sha256::new_with_prefix(self.0), Sha256::chain_update)
    }
}
