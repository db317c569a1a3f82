//! How one generation or update is to be carried out.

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
}

impl<'a> Work<'a> {
    /// For generating a key, or jumping, at a cost of `base_keys`.
    pub(crate) fn jump(base_keys: u64, memo: bool, progress: &'a Progress) -> Result<Self> {
        if base_keys > MAX_BASE_KEYS {
            return Err(Error::Limit { what: "base keys to generate", limit: MAX_BASE_KEYS });
        }
        // Small keys, the default among them, never start the thread pool.
        let parallel = base_keys >= 4 * PARALLEL_FROM;
        Ok(Self { memo, ahead: false, parallel, progress })
    }

    /// For moving on by one period.
    pub(crate) fn step(base_keys: u64, memo: bool, progress: &'a Progress) -> Result<Self> {
        Ok(Self { ahead: memo, parallel: true, ..Self::jump(base_keys, memo, progress)? })
    }

    /// Runs two jobs, on two cores if the cheaper one makes enough `base_keys` to gain by it.
    pub(crate) fn join<A: Send, B: Send>(
        &self,
        base_keys: u64,
        first: impl FnOnce() -> Result<A> + Send,
        second: impl FnOnce() -> Result<B> + Send,
    ) -> Result<(A, B)> {
        if self.parallel && base_keys >= PARALLEL_FROM {
            let (first, second) = cores::join(first, second);
            Ok((first?, second?))
        } else {
            Ok((first()?, second()?))
        }
    }
}
