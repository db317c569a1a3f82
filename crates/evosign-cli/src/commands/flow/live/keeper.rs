//! Takes new periods out of the key file while a flow runs. It has a thread of its own, so that no
//! packet waits for the disk or for key generation.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use evosign::Error;
use evosign::file::KeyPair;
use evosign::store::HeldPeriod;

use crate::{describe, say};

pub(super) struct Keeper {
    /// How long a counter key stays in each period.
    every: Duration,
    /// Dropped to stop the thread.
    requests: Option<Sender<()>>,
    periods: Receiver<evosign::Result<HeldPeriod>>,
    is_asked: Cell<bool>,
    thread: Option<JoinHandle<()>>,
}

impl Keeper {
    pub(super) fn start(mut pair: KeyPair, every: Duration) -> std::io::Result<Self> {
        let ((requests, asked), (answers, periods)) = (mpsc::channel(), mpsc::channel());
        let thread = std::thread::Builder::new().spawn(move || {
            for () in asked {
                answers.send(next_period(&mut pair)).ok();
            }
            let key = pair.key();
            describe::key_warnings(key.verifying_key(), key.period()).iter().for_each(say::warning);
        })?;
        let is_asked = Cell::new(false);
        Ok(Self { every, requests: Some(requests), periods, is_asked, thread: Some(thread) })
    }

    /// The period that follows `held`, once `held` is over and the next is ready. Never waits.
    pub(super) fn successor(&self, held: &HeldPeriod) -> Option<evosign::Result<HeldPeriod>> {
        if !self.is_asked.get() && held.is_over(self.every) {
            self.is_asked.set(self.requests.as_ref()?.send(()).is_ok());
        }
        let next = self.periods.try_recv().ok()?;
        self.is_asked.set(false);
        Some(next)
    }

    /// Whether a period is on its way, so that the caller should come back soon.
    pub(super) fn is_busy(&self) -> bool {
        self.is_asked.get()
    }
}

impl Drop for Keeper {
    /// Waits, so that an update that is under way is finished.
    fn drop(&mut self) {
        self.requests = None;
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

fn next_period(pair: &mut KeyPair) -> evosign::Result<HeldPeriod> {
    if pair.key().verifying_key().schedule().is_some() {
        // Catch up first: unlike `hold_period`, that wipes a key whose schedule has ended.
        pair.evolve()?;
        if pair.key().is_used_up() {
            return Err(Error::ScheduleEnded);
        }
    }
    pair.hold_period()
}
