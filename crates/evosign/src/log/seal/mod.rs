//! The sealer: finds what is new in the logs, and seals it.

mod batches;
mod chain;
mod discover;
mod follow;
mod pass;
mod state;
mod track;
mod writer;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::{Checkpoint, Logs, Skipped};
use crate::store::Access;
use crate::{Error, Progress, Result};
use chain::Chain;
use discover::Ignored;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Seals logs with one counter key, which it holds locked. From its first seal on, the key serves
/// that chain and nothing else.
pub struct Sealer {
    key: PathBuf,
    access: Access,
    seals: PathBuf,
    logs: Logs,
    options: SealOptions,
    /// `None` after a failure. Opening it again is also how a failure is repaired.
    chain: Option<Chain>,
    ignored: Ignored,
    progress: Progress,
}

/// When to seal, and what to promise.
#[derive(Clone, Debug)]
pub struct SealOptions {
    interval: Duration,
    heartbeat: Duration,
    next_within: Option<Duration>,
    continues: Option<Checkpoint>,
}

/// What one look at the logs led to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sealed {
    /// The last seal made, if any was.
    pub checkpoint: Option<Checkpoint>,
    /// When that seal promises the next.
    pub due: Option<Timestamp>,
    /// The lines that were sealed, or sealed further.
    pub lines: u64,
    /// The files that had any.
    pub files: u64,
    /// The files left out.
    pub skipped: Vec<Skipped>,
    /// The files that should have been sealed, but could not be read or synced to their end.
    pub failed: Vec<Skipped>,
}

impl SealOptions {
    /// New lines each second, and a heartbeat every five minutes.
    pub fn new() -> Self {
        let (interval, heartbeat) = (Duration::from_secs(1), Duration::from_secs(300));
        Self { interval, heartbeat, next_within: None, continues: None }
    }

    /// How often a running sealer looks for new lines.
    #[must_use]
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// How long a running sealer goes without a seal when nothing is new.
    #[must_use]
    pub fn heartbeat(self, heartbeat: Duration) -> Self {
        Self { heartbeat, ..self }
    }

    /// What the last seal of a run promises. The default is a day, or the heartbeat for a running
    /// sealer that is told to stop.
    #[must_use]
    pub fn next_within(self, next_within: Duration) -> Self {
        Self { next_within: Some(next_within), ..self }
    }

    /// Starts the chain as the successor of another key's, after a break-in. The lines that are
    /// already there are marked as sealed late.
    #[must_use]
    pub fn continues(self, checkpoint: Checkpoint) -> Self {
        Self { continues: Some(checkpoint), ..self }
    }
}

impl Default for SealOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealer {
    /// Locks the key, checks that it and the folder `seals` are at the same seal, and appends a
    /// seal that a crash left in the key file. Fails with [`Error::Busy`] beside another sealer.
    pub fn open(
        key: impl AsRef<Path>,
        access: Access,
        seals: impl AsRef<Path>,
        logs: Logs,
        options: SealOptions,
    ) -> Result<Self> {
        if options.interval.is_zero() || options.heartbeat.is_zero() {
            return Err(Error::malformed(
                "duration",
                "the interval and the heartbeat cannot be zero",
            ));
        }
        let (key, seals) = (key.as_ref().to_owned(), seals.as_ref().to_owned());
        let (access, ignored) = (access.wait(false), Ignored::default());
        let chain = Some(Chain::open(&key, &access, &seals, options.continues)?);
        Ok(Self { key, access, seals, logs, options, chain, ignored, progress: Progress::new() })
    }

    /// Seals all that is new, or makes an empty seal if nothing is. A named file must be there,
    /// unless it has been sealed before.
    pub fn seal(&mut self) -> Result<Sealed> {
        let known = self.with_chain(|chain, _, _| Ok(chain.state.known_logs.clone()))?;
        let is_rotated_away =
            |path: &&PathBuf| !path.exists() && known.contains(&super::logs::absolute(path));
        Logs::new(self.logs.paths.iter().filter(|path| !is_rotated_away(path))).check()?;
        self.pass(true, self.options.next_within.unwrap_or(DAY))
    }

    /// The count of bytes that this sealer has hashed.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    fn pass(&mut self, always: bool, promise: Duration) -> Result<Sealed> {
        let progress = self.progress.clone();
        self.with_chain(|chain, logs, ignored| {
            pass::run(chain, logs, ignored, always, promise, &progress)
        })
    }

    /// Only a success puts the chain back, since a failure may leave it ahead of the disk.
    fn with_chain<T>(
        &mut self,
        work: impl FnOnce(&mut Chain, &Logs, &mut Ignored) -> Result<T>,
    ) -> Result<T> {
        let reopen = || Chain::open(&self.key, &self.access, &self.seals, self.options.continues);
        let mut chain = self.chain.take().map_or_else(reopen, Ok)?;
        let result = work(&mut chain, &self.logs, &mut self.ignored)?;
        self.chain = Some(chain);
        Ok(result)
    }
}

impl fmt::Debug for Sealer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sealer")
            .field("key", &self.key)
            .field("seals", &self.seals)
            .finish_non_exhaustive()
    }
}
