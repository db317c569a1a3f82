//! The leaves of recently verified periods, so that their proofs are checked only once.
//!
//! Invariant: a leaf is stored only after its whole proof and a signature under it have verified,
//! and is found only by its period and the exact bytes of its proof. Each cache belongs to one key.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Signature;
use crate::plugin::{BaseVerifier, Levels};
use crate::scheme::construction::Leaf;

const CAPACITY: usize = 8;

/// A leaf key, ready to verify.
pub(super) struct PeriodLeaf {
    period: u64,
    proof: Arc<[u8]>,
    verifier: Box<dyn BaseVerifier>,
    local_period: u64,
    signature_len: usize,
    levels: Option<Levels>,
}

/// Most recently used first.
#[derive(Default)]
pub(super) struct Cache(Mutex<Vec<Arc<PeriodLeaf>>>);

impl PeriodLeaf {
    pub(super) fn new(signature: &Signature, leaf: Leaf) -> Self {
        Self {
            period: signature.period,
            proof: Arc::clone(&signature.proof),
            verifier: leaf.scheme.verifier(leaf.public_key),
            local_period: leaf.period,
            signature_len: leaf.scheme.signature_len(),
            levels: leaf.scheme.levels(),
        }
    }

    pub(super) fn period(&self) -> u64 {
        self.period
    }

    pub(super) fn levels(&self) -> Option<Levels> {
        self.levels
    }

    pub(super) fn accepts_levels(
        &self,
        signed: &[u8],
        signature: &[u8],
        levels: RangeInclusive<u32>,
    ) -> bool {
        if self.levels.is_none() {
            return self.accepts(signed, signature);
        }
        signature.len() == self.signature_len
            && self.verifier.verify_levels(self.local_period, signed, signature, levels).is_ok()
    }

    pub(super) fn accepts(&self, signed: &[u8], signature: &[u8]) -> bool {
        signature.len() == self.signature_len
            && self.verifier.verify(self.local_period, signed, signature).is_ok()
    }
}

impl Cache {
    pub(super) fn find(&self, signature: &Signature) -> Option<Arc<PeriodLeaf>> {
        let leaf = {
            let mut leaves = self.lock();
            let position = leaves.iter().position(|leaf| leaf.period == signature.period)?;
            leaves[..=position].rotate_right(1);
            Arc::clone(&leaves[0])
        };
        (leaf.proof == signature.proof).then_some(leaf)
    }

    pub(super) fn insert(&self, leaf: Arc<PeriodLeaf>) {
        let mut leaves = self.lock();
        leaves.retain(|other| other.period != leaf.period);
        leaves.truncate(CAPACITY - 1);
        leaves.insert(0, leaf);
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<PeriodLeaf>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
