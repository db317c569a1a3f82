//! How one generation or update is to be carried out.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Progress, Result, cores};

/// The most base keys that one call will generate: about six hours of Ed25519 on two cores.
const MAX_BASE_KEYS: u64 = 1 << 32;
/// Below this many base keys, waking another core costs more than it saves.
const PARALLEL_FROM: u64 = 16;

/// The settings that every level of a nested scheme shares.
pub(crate) struct Work<'a> {
    /// Keep public nodes for later. Off, the algorithms are the textbook ones.
    pub(crate) memo: bool,
    /// Also compute nodes ahead of need. Single steps do; jumps do not.
    pub(crate) ahead: bool,
    /// Other cores may help.
    pub(crate) parallel: bool,
    pub(crate) progress: &'a Progress,
    /// Some job of a [`join`](Self::join) has failed, so the results of all others are of no use.
    has_failed: AtomicBool,
}

impl<'a> Work<'a> {
    /// For generating a key, or jumping, at a cost of `base_keys`.
    pub(crate) fn jump(base_keys: u64, memo: bool, progress: &'a Progress) -> Result<Self> {
        if base_keys > MAX_BASE_KEYS {
            return Err(Error::Limit { what: "base keys to generate", limit: MAX_BASE_KEYS });
        }
        // Small keys, the default among them, never start the thread pool.
        let parallel = base_keys >= 4 * PARALLEL_FROM;
        Ok(Self { memo, ahead: false, parallel, progress, has_failed: AtomicBool::new(false) })
    }

    /// For moving on by one period.
    pub(crate) fn step(base_keys: u64, memo: bool, progress: &'a Progress) -> Result<Self> {
        Ok(Self { ahead: memo, parallel: true, ..Self::jump(base_keys, memo, progress)? })
    }

    /// Runs two jobs, on two cores if the cheaper one makes enough `base_keys` to gain by it.
    /// Once one has failed, no further job is started at any depth, on any core.
    pub(crate) fn join<A: Send, B: Send>(
        &self,
        base_keys: u64,
        first: impl FnOnce() -> Result<A> + Send,
        second: impl FnOnce() -> Result<B> + Send,
    ) -> Result<(A, B)> {
        let (first, second) = (|| self.unless_failed(first), || self.unless_failed(second));
        if !self.parallel || base_keys < PARALLEL_FROM {
            return Ok((first()?, second()?));
        }
        match cores::join(first, second) {
            // The first job only gave up because of the second, whose error is the cause.
            (Err(Error::Cancelled), Err(cause)) => Err(cause),
            (first, second) => Ok((first?, second?)),
        }
    }

    fn unless_failed<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.has_failed.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        let result = job();
        if result.is_err() {
            self.has_failed.store(true, Relaxed);
        }
        result
    }
}
