//! A sealer with its chain open: when it looks, how long it works, and when it seals.
//!
//! Invariant: no step takes much longer than `SealOptions::slice`, whatever is in the files. Work
//! that is left over waits in the backlog or among the surveys.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::backlog::Backlog;
use super::chain::Chain;
use super::journals::Journals;
use super::look::{Looker, Outlook};
use super::track::Track;
use super::watch::Watch;
use super::{SealOptions, Sealed};
use crate::log::format::entry::Entry;
use crate::log::logs::LeftOut;
use crate::log::skip::Reason;
use crate::log::source::Reading;
use crate::log::{Alarm, Logs, Skipped, clock};
use crate::{Progress, Result};

const CLOCK_STEP: SignedDuration = SignedDuration::from_secs(1);
/// How soon to look again at a rotation that is under way.
const MOMENT: Duration = Duration::from_millis(20);
/// `drain` stops waiting for files that keep changing under it after this many looks.
const MAX_RACES: usize = 50;

pub(super) struct Run {
    chain: Chain,
    logs: Logs,
    options: SealOptions,
    looker: Looker,
    backlog: Backlog,
    journals: Journals,
    progress: Progress,
    watch: Watch,
    /// The result of the last look. `looked` is when it was taken.
    outlook: Outlook,
    looked: Option<Instant>,
    /// While draining: the compressed files that have had their job. Each job reads its file from
    /// the start, so one that keeps growing would never let the run end.
    compressed_begun: Option<HashSet<u64>>,
    /// When the last seal was made, by the monotonic and the wall clock. `None` if one is due at
    /// once.
    sealed: Option<(Instant, Timestamp)>,
}

impl Run {
    pub(super) fn new(chain: Chain, logs: Logs, options: SealOptions, progress: Progress) -> Self {
        // A sealer that is reopened, as Python's is around a fork, keeps the heartbeat schedule of
        // the one before.
        let sealed = chain.promise_of_running_sealer().and_then(|(time, due)| {
            let age = Duration::try_from(clock::now().duration_since(time)).ok()?;
            let is_same_promise = time.checked_add(options.running_promise()).ok()? <= due;
            Some((Instant::now().checked_sub(age)?, time)).filter(|_| is_same_promise)
        });
        let (looker, watch, outlook) = Default::default();
        Self {
            chain,
            logs,
            options,
            looker,
            backlog: Backlog::new(progress.clone()),
            journals: Journals::default(),
            progress,
            watch,
            outlook,
            looked: None,
            compressed_begun: None,
            sealed,
        }
    }

    /// Whether an earlier seal was made for a log at `path`.
    pub(super) fn knows(&self, path: &Path) -> bool {
        self.chain.was_named(path) || self.chain.table.iter().any(|track| track.name.path == path)
    }

    /// The alarms that are signed, and not yet returned to the caller in a `Sealed`.
    pub(super) fn untold_alarms(&mut self) -> &mut Vec<Alarm> {
        &mut self.chain.sealed.alarms
    }

    pub(super) fn seal_at_next_tick(&mut self) {
        self.sealed = None;
    }

    /// One step of a running sealer.
    pub(super) fn tick(&mut self) -> Result<Sealed> {
        let (must_seal, promise) =
            (self.until_heartbeat().is_zero(), self.options.running_promise());
        if must_seal || self.until_look().is_zero() {
            if self.outlook.is_open() || self.watch.has_news(self.options.interval) {
                self.look(promise)?;
                self.watch.cover(&self.outlook, self.options.interval);
            } else {
                self.journals.look(&mut self.chain, &self.outlook.scope)?;
            }
            self.looked = Some(Instant::now());
        }
        self.work(promise)?;
        if must_seal || self.chain.has_news() {
            self.commit(promise)?;
        }
        Ok(self.report())
    }

    /// How long it is until a tick has something to do.
    pub(super) fn pause(&self) -> Duration {
        if self.is_busy() { Duration::ZERO } else { self.until_look().min(self.until_heartbeat()) }
    }

    /// Hashes all that is in the logs now, or stops early once `is_over` returns `true`. Call
    /// `conclude` afterwards to make the final seal.
    pub(super) fn drain(&mut self, promise: Duration, is_over: impl Fn() -> bool) -> Result<()> {
        let (mut races, mut committed) = (0, Instant::now());
        let patience = self.options.interval.min(Duration::from_secs(1));
        self.compressed_begun = Some(HashSet::new());
        self.look(promise)?;
        loop {
            self.work(promise)?;
            let is_waiting = self.outlook.waits || (self.outlook.has_raced && races < MAX_RACES);
            if is_over() || !(self.is_busy() || is_waiting) {
                self.compressed_begun = None;
                return Ok(());
            }
            // Neither a long file nor a wait may keep the other files from being sealed.
            if self.has_long_work() && committed.elapsed() >= patience && self.chain.has_news() {
                self.commit(promise)?;
                committed = Instant::now();
            }
            if !self.is_busy() {
                clock::sleep(MOMENT);
                races += usize::from(self.outlook.has_raced);
                self.look(promise)?;
            } else if self.has_long_work() && self.until_look().is_zero() {
                self.look(promise)?;
            }
        }
    }

    /// Makes a seal and reports the result. With `is_last`, the seal records that the sealer has
    /// stopped.
    pub(super) fn conclude(&mut self, promise: Duration, is_last: bool) -> Result<Sealed> {
        if is_last {
            self.chain.note(Entry::Stopped)?;
        }
        self.commit(promise)?;
        if is_last {
            self.seal_at_next_tick();
        }
        Ok(self.report())
    }

    fn look(&mut self, promise: Duration) -> Result<()> {
        self.outlook = self.looker.look(&mut self.chain, &self.logs, &self.options, promise)?;
        let mut jobs = std::mem::take(&mut self.outlook.jobs);
        if let Some(begun) = &mut self.compressed_begun {
            for job in std::mem::take(&mut jobs) {
                let is_compressed = self
                    .chain
                    .table
                    .get(job.serial)
                    .is_some_and(|track| track.view == Reading::Unpacked);
                if !is_compressed || begun.insert(job.serial) {
                    jobs.push(job);
                } else {
                    jobs.extend(self.backlog.current(job));
                }
            }
        }
        self.backlog.take_in(&self.chain.table, jobs);
        // While draining, entries that keep coming must not keep the run from ending.
        if self.compressed_begun.is_none() || !self.journals.is_busy() {
            self.journals.look(&mut self.chain, &self.outlook.scope)?;
        }
        self.looked = Some(Instant::now());
        Ok(())
    }

    fn work(&mut self, promise: Duration) -> Result<()> {
        let slice = self.options.slice();
        let share = if self.looker.surveys.is_idle() { slice } else { slice / 2 };
        self.backlog.work(&mut self.chain, Instant::now() + share, promise)?;
        self.looker.surveys.work(Instant::now() + slice / 2);
        let deadline = Instant::now() + share;
        self.journals.work(
            &mut self.chain,
            &self.outlook.scope,
            deadline,
            promise,
            &self.progress,
        )?;
        self.outlook.has_raced |=
            self.backlog.take_raced() | std::mem::take(&mut self.journals.has_raced);
        if !self.is_busy() && !self.outlook.waits {
            self.chain.late = false;
        }

        let left_out = self.left_out().filter(|file| !file.is_absent());
        let skips: BTreeMap<_, _> = left_out.map(|file| (file.path.clone(), file.reason)).collect();
        self.chain.note_skips(skips)
    }

    fn commit(&mut self, promise: Duration) -> Result<()> {
        self.chain.commit(promise)?;
        self.sealed = Some((Instant::now(), clock::now()));
        Ok(())
    }

    fn report(&mut self) -> Sealed {
        let shown = |file: &LeftOut| Skipped::new(&file.shown, file.words());
        let skipped = self.outlook.left_out.iter().filter(|file| file.reason != Reason::Empty);
        let ((lines, files), (entries, journals)) =
            (self.backlog.take_counts(), self.journals.take_counts());
        let has_empty_log = self.outlook.left_out.iter().any(|file| file.reason == Reason::Empty);
        let is_there = |track: &Track| !track.gone && self.outlook.scope.follows(&track.location);
        Sealed {
            lines: lines + entries,
            files: files + journals,
            has_logs: has_empty_log || self.outlook.waits || self.chain.table.iter().any(is_there),
            skipped: skipped.map(shown).collect(),
            failed: self.backlog.failures().chain(self.journals.failures()).map(shown).collect(),
            ..std::mem::take(&mut self.chain.sealed)
        }
    }

    fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.outlook.left_out.iter().chain(self.backlog.failures()).chain(self.journals.failures())
    }

    fn is_busy(&self) -> bool {
        !self.backlog.is_empty() || self.journals.is_busy() || !self.looker.surveys.is_idle()
    }

    fn has_long_work(&self) -> bool {
        self.backlog.has_long_jobs() || self.journals.is_busy() || !self.looker.surveys.is_idle()
    }

    fn until_look(&self) -> Duration {
        let pause = match self.outlook.waits && self.looker.surveys.is_idle() {
            true => self.options.interval.min(5 * MOMENT),
            false => self.options.interval,
        };
        self.looked.map_or(Duration::ZERO, |at| pause.saturating_sub(at.elapsed()))
    }

    fn until_heartbeat(&self) -> Duration {
        let Some((at, time)) = self.sealed else { return Duration::ZERO };
        let elapsed = SignedDuration::try_from(at.elapsed()).unwrap_or(SignedDuration::MAX);
        // If the wall clock has jumped, the last seal's due time is wrong, so seal again at once.
        if (clock::now().duration_since(time) - elapsed).abs() > CLOCK_STEP {
            return Duration::ZERO;
        }
        self.options.heartbeat.saturating_sub(at.elapsed())
    }
}
