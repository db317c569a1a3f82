//! The sealer: signs what happens to the logs, and what is new in them.
//!
//! One [`run::Run`] holds the open chain. Each step of it may [`look`] at the files, works on the
//! [`backlog`] for a bounded time, and commits what has gathered to the [`chain`].

mod append;
mod backlog;
mod chain;
mod disk;
mod follow;
mod journals;
mod look;
mod options;
mod rebuild;
mod repair;
mod run;
mod slices;
mod state;
mod survey;
mod table;
mod track;
mod watch;
mod writer;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use options::SealOptions;

use super::logs::absolute;
use super::policy::MAX_PATTERNS;
use super::{Alarm, Checkpoint, Logs, Skipped};
use crate::store::Access;
use crate::{Error, Progress, Result};
use run::Run;

/// Seals logs with one counter key, which it holds locked. From its first seal on, the key serves
/// that chain and nothing else.
///
/// Call [`seal`](Self::seal) to seal once, [`follow`](Self::follow) or [`append`](Self::append) to
/// keep sealing, or [`tick`](Self::tick) from a loop of your own.
pub struct Sealer {
    key: PathBuf,
    access: Access,
    seals: PathBuf,
    logs: Logs,
    options: SealOptions,
    progress: Progress,
    /// The open run. After a failure there is none, and perhaps an error still to be reported; the
    /// next call opens a new run, which also repairs the folder. The mutex only makes `Sealer`
    /// `Sync`.
    run: Mutex<Result<Run, Option<Error>>>,
    /// The alarms that a run had signed and not reported when it failed.
    untold: Vec<Alarm>,
    /// When [`tick`](Self::tick) next has something to do.
    next_tick: Instant,
}

/// What one call to the sealer sealed, skipped and raised alarms about.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sealed {
    /// The last seal made, if any was.
    pub checkpoint: Option<Checkpoint>,
    /// The time by which that seal promises the next.
    pub due: Option<Timestamp>,
    /// How many lines were sealed, counting a partly sealed line that was continued.
    pub lines: u64,
    /// How many files had lines sealed.
    pub files: u64,
    /// The files left out.
    pub skipped: Vec<Skipped>,
    /// The files that should have been sealed, but could not be read or synced to their end.
    pub failed: Vec<Skipped>,
    /// The alarms that were signed since the last result. The caller should bring them to a
    /// person's attention.
    pub alarms: Vec<Alarm>,
    /// The key last sealed on a machine with another id. If it came with an image, it has copies.
    pub is_on_another_machine: bool,
    /// Whether the sealer has any log to seal, if only an empty one.
    #[doc(hidden)]
    pub has_logs: bool,
}

impl Sealer {
    /// Locks the key, checks that it and the folder `seals` are at the same seal, and repairs what
    /// a crash or damage left. Fails with [`Error::Busy`] beside another sealer.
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
        let patterns = logs.pattern_count() + options.keep.len() + options.ephemeral.len();
        Error::check_limit("patterns", patterns, MAX_PATTERNS)?;
        let mut sealer = Self {
            key: key.as_ref().to_owned(),
            access: access.wait(false),
            seals: seals.as_ref().to_owned(),
            logs,
            options,
            progress: Progress::new(),
            run: Mutex::new(Err(None)),
            untold: Vec::new(),
            next_tick: Instant::now(),
        };
        if let Err(error) = sealer.with_run(|_| Ok(())) {
            // A full disk does not fail `open`. The next call returns the error, so that a running
            // sealer can report it and keep trying.
            if !matches!(&error, Error::Io { source, .. } if append::is_out_of_room(source)) {
                return Err(error);
            }
            sealer.run = Mutex::new(Err(Some(error)));
        }
        Ok(sealer)
    }

    /// Seals all that is new, or makes an empty seal if nothing is. A named file must be there,
    /// unless a sealer of this chain has been given it before.
    pub fn seal(&mut self) -> Result<Sealed> {
        let promise = self.options.next_within.unwrap_or(options::DAY);
        self.seal_all(promise, true)
    }

    /// [`seal`](Self::seal) for a caller that goes on to [`tick`](Self::tick): it promises the
    /// next seal by the heartbeat.
    #[doc(hidden)]
    pub fn seal_and_go_on(&mut self) -> Result<Sealed> {
        self.seal_all(self.options.running_promise(), false)
    }

    /// The count of bytes that this sealer has hashed.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    fn seal_all(&mut self, promise: Duration, is_last: bool) -> Result<Sealed> {
        let paths = self.logs.paths.clone();
        let required = self.with_run(|run| {
            Ok(Logs::new(paths.iter().filter(|path| path.exists() || !run.knows(&absolute(path)))))
        })?;
        required.check()?;
        self.with_run(|run| {
            run.drain(promise, || false)?;
            run.conclude(promise, is_last)
        })
    }

    /// Calls `work` on the run, opening one if need be. After a failure the run is dropped, since
    /// its state may be ahead of the disk.
    fn with_run<T>(&mut self, work: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let slot = self.run.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut run = match std::mem::replace(slot, Err(None)) {
            Ok(run) => run,
            Err(Some(error)) => return Err(error),
            Err(None) => {
                let chain =
                    chain::Chain::open(&self.key, &self.access, &self.seals, &self.options)?;
                Run::new(chain, self.logs.clone(), self.options.clone(), self.progress.clone())
            }
        };
        run.untold_alarms().splice(..0, self.untold.drain(..));
        let result = work(&mut run);
        match result {
            Ok(_) => *slot = Ok(run),
            Err(_) => self.untold.append(run.untold_alarms()),
        }
        result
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
