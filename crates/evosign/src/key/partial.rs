//! Checking only some levels of a leaf's signature, and more of them later.
//!
//! Invariant: the proof is always checked in full, and no level is checked twice.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::Verified;
use super::cache::PeriodLeaf;
use crate::{Error, Result};

/// Content whose signature has been checked up to some level, which a forger can reach with
/// `2^`[`forgery_bits`](Self::forgery_bits) hashes. Only [`complete`](Self::complete) makes it
/// [`Verified`].
#[derive(Clone)]
#[must_use = "a partial check can be forged: look at its level"]
pub struct Partial<T> {
    content: T,
    check: Arc<Check>,
}

/// A leaf signature that is being checked level by level. The packets of a block share one, so a
/// level that is checked for one of them is checked for all.
pub(crate) struct Check {
    leaf: Arc<PeriodLeaf>,
    signed: Vec<u8>,
    signature: Vec<u8>,
    /// How far the check has got.
    state: Mutex<CheckState>,
}

#[derive(Default)]
struct CheckState {
    /// How many levels have verified.
    done: u32,
    /// A later level has failed, so the signature is invalid.
    failed: bool,
}

impl<T> Partial<T> {
    pub(crate) fn new(content: T, check: Arc<Check>) -> Self {
        Self { content, check }
    }

    /// What is claimed to be signed.
    pub fn unverified_content(&self) -> &T {
        &self.content
    }

    /// The period that the signature claims.
    pub fn claimed_period(&self) -> u64 {
        self.check.leaf.period()
    }

    /// How many levels have been checked.
    pub fn level(&self) -> u32 {
        self.check.level()
    }

    /// How many levels the signature has: 1, if its scheme has no levels.
    pub fn levels(&self) -> u32 {
        self.check.levels()
    }

    /// The base-2 logarithm of the hashes that a forgery takes at this level, or `None` if the
    /// scheme has no levels, so that the whole signature has been checked.
    pub fn forgery_bits(&self) -> Option<u32> {
        self.check.leaf.levels().map(|levels| levels.bits_each.saturating_mul(self.level()))
    }

    /// Checks the levels up to `level` that have not been checked yet.
    pub fn raise(&self, level: u32) -> Result<()> {
        if self.check.raise(level) { Ok(()) } else { Err(Error::BadSignature) }
    }

    /// Checks the remaining levels.
    pub fn complete(self) -> Result<Verified<T>> {
        self.raise(u32::MAX)?;
        Ok(Verified::new(self.content, self.check.leaf.period()))
    }

    /// Changes the form of the content, such as to a copy that can be kept.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Partial<U> {
        Partial { content: change(self.content), check: self.check }
    }
}

impl Check {
    pub(super) fn new(leaf: Arc<PeriodLeaf>, signed: Vec<u8>, signature: Vec<u8>) -> Self {
        Self { leaf, signed, signature, state: Mutex::default() }
    }

    /// Checks any unchecked levels up to `level`, and at least the first. Returns `false` if a
    /// level fails, now or in any earlier call.
    pub(crate) fn raise(&self, level: u32) -> bool {
        let wanted = level.clamp(1, self.levels());
        let CheckState { done, failed } =
            &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !*failed && *done < wanted {
            match self.leaf.accepts_levels(&self.signed, &self.signature, *done + 1..=wanted) {
                true => *done = wanted,
                false => *failed = true,
            }
        }
        !*failed
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.level() == self.levels()
    }

    fn level(&self) -> u32 {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).done
    }

    fn levels(&self) -> u32 {
        self.leaf.levels().map_or(1, |levels| levels.count.max(1))
    }
}

impl<T: fmt::Debug> fmt::Debug for Partial<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partial")
            .field("content", &self.content)
            .field("level", &self.level())
            .finish()
    }
}
