//! A sealer that keeps running.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Sealed, Sealer};
use crate::{Error, Result};

/// A sleeping sealer notices within this time that it is to stop.
const NAP: Duration = Duration::from_millis(50);

impl Sealer {
    /// Does what is due: seals new lines once an interval has passed, or sends a heartbeat. However
    /// large the backlog, it returns after a fraction of a second. Call it again after
    /// [`pause`](Self::pause), also if it failed, and end with [`seal`](Self::seal).
    pub fn tick(&mut self) -> Result<Sealed> {
        let outcome = self.with_run(|run| Ok((run.tick()?, run.pause())));
        let retry = self.options.interval.min(self.options.heartbeat);
        let pause = outcome.as_ref().map_or(retry, |(_, pause)| *pause);
        self.next_tick = Instant::now() + pause.min(super::options::DAY);
        outcome.map(|(sealed, _)| sealed)
    }

    /// How long it is until [`tick`](Self::tick) has something to do.
    pub fn pause(&self) -> Duration {
        self.next_tick.saturating_duration_since(Instant::now())
    }

    /// Seals new lines at each interval, and sends a heartbeat when there are none. Once `stop` is
    /// set, makes a last seal and returns its result. A long backlog is then left for the next run.
    ///
    /// `report` is called with the result of every tick before that. A failure, such as a full
    /// disk, does not end the run: it is tried again at the next interval.
    pub fn follow(
        &mut self,
        stop: &AtomicBool,
        mut report: impl FnMut(Result<&Sealed, &Error>),
    ) -> Result<Sealed> {
        report(self.first_tick().as_ref());
        while self.sleep_until_due(|| stop.load(Ordering::Relaxed)) {
            report(self.tick().as_ref());
        }
        self.stop(self.options.running_promise(), stop)
    }

    /// A tick that seals even if nothing is new, so that the chain shows when the sealer started.
    pub(super) fn first_tick(&mut self) -> Result<Sealed> {
        if let Ok(Ok(run)) = self.run.get_mut() {
            run.seal_at_next_tick();
        }
        self.tick()
    }

    /// Sleeps until a tick is due and returns `true`, or returns `false` as soon as `is_over` does.
    pub(super) fn sleep_until_due(&self, mut is_over: impl FnMut() -> bool) -> bool {
        while !is_over() {
            match self.pause() {
                Duration::ZERO => return true,
                pause => std::thread::sleep(pause.min(NAP)),
            }
        }
        false
    }

    /// Seals what is left and records that the sealer stopped. If `stop` is set, it leaves the
    /// backlog after about 200 ms.
    pub(super) fn stop(&mut self, default_promise: Duration, stop: &AtomicBool) -> Result<Sealed> {
        let promise = self.options.next_within.unwrap_or(default_promise);
        let enough = Instant::now() + Duration::from_millis(200);
        self.with_run(|run| {
            run.drain(promise, || stop.load(Ordering::Relaxed) && Instant::now() > enough)?;
            run.conclude(promise, true)
        })
    }
}
