//! Timing, and letting another thread watch or cancel a measurement.

use std::hint::black_box;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use evosign::{KeyOptions, Progress};

use crate::stats::median;
use crate::{Error, Result};

/// A handle on a measurement's progress. Its clones share the current stage and the flag that
/// cancels it.
#[derive(Clone, Default)]
pub struct Watch {
    stage: Arc<Mutex<Stage>>,
    progress: Progress,
}

#[derive(Clone, Default, serde::Serialize)]
pub struct Stage {
    pub name: String,
    pub done: u64,
    pub total: u64,
    /// How long the stage is likely to take, where its steps are too uneven to show that.
    pub expected_seconds: Option<f64>,
}

/// One round of some work, giving `N` times in microseconds.
pub(crate) type Round<'a, const N: usize> = Box<dyn FnMut() -> Result<[f64; N]> + 'a>;

impl Watch {
    pub fn stage(&self) -> Stage {
        self.lock().clone()
    }

    pub(crate) fn cancel(&self) {
        self.progress.cancel();
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled()
    }

    /// For the library's long calls, which stop when this watch is cancelled.
    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    /// The options for a key that is thrown away, and so may be weak. Making it and evolving it stop
    /// when this watch is cancelled.
    pub(crate) fn key_options(&self) -> KeyOptions {
        KeyOptions::new().allow_weak(true).progress(self.progress.clone())
    }

    pub(crate) fn begin(&self, name: impl Into<String>, total: usize) {
        *self.lock() = Stage { name: name.into(), total: total as u64, ..Stage::default() };
    }

    pub(crate) fn expect(&self, microseconds: f64) {
        self.lock().expected_seconds = Some(microseconds / 1e6);
    }

    pub(crate) fn step(&self) -> Result<()> {
        self.lock().done += 1;
        self.check_cancelled()
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new("cancelled")) } else { Ok(()) }
    }

    /// Lets `works` take turns, once to warm up and then `rounds` times, so that a drift in the
    /// machine's speed falls on all alike. Returns the times of each.
    pub(crate) fn interleave<const N: usize>(
        &self,
        name: &str,
        rounds: usize,
        mut works: Vec<Round<N>>,
    ) -> Result<Vec<[Vec<f64>; N]>> {
        self.begin(name, (rounds + 1) * works.len());
        let mut samples = vec![[const { Vec::new() }; N]; works.len()];
        for round in 0..=rounds {
            for (work, samples) in works.iter_mut().zip(&mut samples) {
                let kept = samples.iter_mut().zip(work()?).filter(|_| round > 0);
                kept.for_each(|(samples, time)| samples.push(time));
                self.step()?;
            }
        }
        Ok(samples)
    }

    /// Like `interleave`, but returns only the median of each series of times.
    pub(crate) fn medians<const N: usize>(
        &self,
        name: &str,
        rounds: usize,
        works: Vec<Round<N>>,
    ) -> Result<Vec<[f64; N]>> {
        let samples = self.interleave(name, rounds, works)?;
        Ok(samples.iter().map(|each| each.each_ref().map(|samples| median(samples))).collect())
    }

    /// Calls `make` for each of `items`, shown as the stage "making keys".
    pub(crate) fn prepare<I, T>(
        &self,
        items: impl IntoIterator<Item = I>,
        mut make: impl FnMut(I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items: Vec<_> = items.into_iter().collect();
        self.begin("making keys", items.len());
        items.into_iter().map(|item| self.step().and_then(|()| make(item))).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The result of `work`, and its time in microseconds.
pub(crate) fn timed<T>(work: impl FnOnce() -> evosign::Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = black_box(work());
    let time = start.elapsed().as_secs_f64() * 1e6;
    Ok((result?, time))
}

/// The mean time of `count` calls.
pub(crate) fn time_each<T>(
    count: usize,
    mut work: impl FnMut(usize) -> evosign::Result<T>,
) -> Result<f64> {
    let all = || (0..count).try_for_each(|n| work(n).map(|result| drop(black_box(result))));
    Ok(timed(all)?.1 / count as f64)
}

/// Runs `work` in a pool of one thread, so that operations that could use several cores are
/// compared by their total work.
pub(crate) fn on_one_core<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20).build();
    pool.map_err(Error::about("cannot start a thread"))?.install(work)
}
