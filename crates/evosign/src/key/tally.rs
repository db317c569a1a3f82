//! Collects the signatures of a key that is enrolled with witnesses.
//!
//! Invariant: such a key signs only while its key file is collecting, so no signature escapes the
//! record.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::hash::Hash;
use crate::{Error, Result};

/// The leaves of the signatures made since [`begin`](Self::begin), or `None` at other times.
#[derive(Default)]
pub(crate) struct Tally(Mutex<Option<Vec<Hash>>>);

impl Tally {
    pub(crate) fn begin(&self) {
        *self.lock() = Some(Vec::new());
    }

    pub(crate) fn end(&self) -> Vec<Hash> {
        self.lock().take().unwrap_or_default()
    }

    pub(super) fn add(&self, leaf: Hash) -> Result<()> {
        let outside = Error::Unsupported("an enrolled key signs only through its key file");
        self.lock().as_mut().ok_or(outside)?.push(leaf);
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Option<Vec<Hash>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
