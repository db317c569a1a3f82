//! Ed25519 (RFC 8032) with strict verification.
//!
//! A signature is valid if the key and `R` are canonical encodings of points that are not of
//! small order, `S` is reduced, and `[S]B = R + [k]A` holds without the cofactor.

mod table;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use evosign_sys::ed25519::{KeyPair, equation_holds};

use super::accept_if;
use crate::plugin::{BaseKey, BaseScheme, BaseVerifier};
use crate::{Error, Result};
use table::KeyTable;

/// A key gets a precomputed table after this many valid signatures, which is about as many as it
/// takes for a table to repay the cost of building it.
const TABLE_AFTER: u32 = 32;

pub(super) struct Ed25519;

impl BaseScheme for Ed25519 {
    fn public_key_len(&self) -> usize {
        32
    }

    fn signature_len(&self) -> usize {
        64
    }

    fn stack_usage(&self) -> usize {
        4 << 10
    }

    fn security_bits(&self) -> u32 {
        128
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        let seed = seed.try_into().map_err(|_| Error::base("an Ed25519 seed has 32 bytes"))?;
        Ok(Box::new(Key(KeyPair::from_seed(seed))))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        // All zeros is a point of small order, which rejects everything.
        Box::new(Verifier::new(public_key.try_into().unwrap_or([0; 32])))
    }
}

struct Key(KeyPair);

impl BaseKey for Key {
    fn public_key(&self) -> &[u8] {
        self.0.public_key()
    }

    fn expose_secret(&self) -> &[u8] {
        self.0.expose_seed()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        let made = self.0.sign(message).ok_or_else(|| Error::base("Ed25519 could not sign"))?;
        signature.copy_from_slice(&made);
        Ok(())
    }
}

struct Verifier {
    public_key: [u8; 32],
    /// The count towards `TABLE_AFTER`. Only valid signatures count, so that junk cannot make a
    /// verifier build tables.
    verified: AtomicU32,
    table: OnceLock<KeyTable>,
}

impl Verifier {
    fn new(public_key: [u8; 32]) -> Self {
        Self { public_key, verified: AtomicU32::new(0), table: OnceLock::new() }
    }

    fn build_table(&self) {
        if let Some(table) = KeyTable::new(&self.public_key) {
            self.table.get_or_init(|| table);
        }
    }
}

impl BaseVerifier for Verifier {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        let signature: &[u8; 64] = signature.try_into().map_err(|_| Error::BadSignature)?;
        let commitment = signature.first_chunk().expect("32 of 64 bytes");
        let strict = is_strict_point(&self.public_key) & is_strict_point(commitment);
        if let Some(table) = self.table.get() {
            return accept_if(strict & table.equation_holds(message, signature));
        }
        accept_if(strict & equation_holds(&self.public_key, message, signature))?;
        if self.verified.fetch_add(1, Ordering::Relaxed) == TABLE_AFTER {
            self.build_table();
        }
        Ok(())
    }
}

/// Whether `y` is reduced and belongs to no point of order 1, 2, 4 or 8.
///
/// That covers the other non-canonical form too: `x = 0` with its sign set has order 1 or 2.
fn is_strict_point(encoding: &[u8; 32]) -> bool {
    const P: [u128; 2] = [u128::MAX >> 1, u128::MAX - 18];
    const SMALL_ORDER_Y: [[u128; 2]; 5] = [
        [0, 0],
        [0, 1],
        [P[0], P[1] - 1],
        [0x05fc536d880238b13933c6d305acdfd5, 0xf098eff289f4c345b027b2c28f95e826],
        [0x7a03ac9277fdc74ec6cc392cfa53202a, 0x0f67100d760b3cba4fd84d3d706a17c7],
    ];
    let halves = encoding.as_chunks().0;
    let y = [u128::from_le_bytes(halves[1]) & P[0], u128::from_le_bytes(halves[0])];
    y < P && !SMALL_ORDER_Y.contains(&y)
}
