//! Shows long work: a bar on a terminal, and an estimate anywhere before a long wait.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use evosign::Progress;
use evosign_lab::Watch;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::say;

const SAMPLE: Duration = Duration::from_millis(250);
const WORTH_A_BAR: Duration = Duration::from_secs(1);
/// So few bytes are hashed before anyone would look for a bar, so no thread is started to watch.
const QUICK_BYTES: u64 = 4 << 20;
/// The base keys that one step of a key needs, at most, unless a jump came before it.
const ORDINARY_STEP: u64 = 4;
const WORTH_A_NOTE: Duration = Duration::from_secs(10);

/// Runs `work`, which makes about `total` base keys, if that is known.
pub(crate) fn base_keys<T>(progress: &Progress, total: Option<u64>, work: impl FnOnce() -> T) -> T {
    Meter::of_base_keys(progress, total).run(work)
}

/// Runs `work`, which searches for primes.
pub(crate) fn primes<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    Meter::new(progress, None, "finding primes {spinner} {human_pos} candidates", None).run(work)
}

/// Runs `work`, which hashes `total` bytes, if that is known.
pub(crate) fn bytes<T>(progress: &Progress, total: Option<u64>, work: impl FnOnce() -> T) -> T {
    if total.is_some_and(|total| total < QUICK_BYTES) {
        return work();
    }
    let template = match total {
        Some(_) => "hashing {wide_bar} {bytes} of {total_bytes}, {msg} left",
        None => "hashing {spinner} {bytes}",
    };
    Meter::new(progress, total, template, None).run(work)
}

/// Runs `work`, which measures in stages.
pub(crate) fn stages<T>(work: impl FnOnce(&Watch) -> T) -> T {
    let (watch, (running, finished)) = (&Watch::default(), mpsc::channel::<()>());
    let show = move || {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {elapsed}");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is fixed"));
        let mut announced = None;
        while finished.recv_timeout(2 * SAMPLE) == Err(RecvTimeoutError::Timeout) {
            let stage = watch.stage();
            let expected = stage
                .expected_seconds
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            if let Some(expected) = expected.filter(|expected| *expected > WORTH_A_NOTE)
                && announced.replace(stage.name.clone()).as_ref() != Some(&stage.name)
            {
                let (name, expected) = (&stage.name, HumanDuration(expected));
                bar.suspend(|| say::note(format_args!("{name} will take about {expected}")));
            }
            bar.set_length(stage.total);
            bar.set_position(stage.done);
            bar.set_message(stage.name);
        }
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, show).ok();
        let _running = running;
        work(watch)
    })
}

pub(crate) struct Meter {
    progress: Progress,
    done_before: u64,
    total: Option<u64>,
    template: &'static str,
    /// What is counted, for work whose length the user cannot foresee.
    announced_unit: Option<&'static str>,
    is_idle: bool,
}

impl Meter {
    pub(crate) fn of_base_keys(progress: &Progress, total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "generating {wide_bar} {percent}%, {msg} left",
            None => "generating {spinner} {human_pos} base keys",
        };
        Self::new(progress, total, template, Some("base keys"))
    }

    /// An ordinary step of a key makes too few base keys for a bar, so no thread watches it.
    pub(crate) fn of_update(progress: &Progress, total: Option<u64>) -> Self {
        let is_idle = total.is_none_or(|total| total <= ORDINARY_STEP);
        Self { is_idle, ..Self::of_base_keys(progress, total) }
    }

    fn new(
        progress: &Progress,
        total: Option<u64>,
        template: &'static str,
        announced_unit: Option<&'static str>,
    ) -> Self {
        Self {
            progress: progress.clone(),
            done_before: progress.done(),
            total,
            template,
            announced_unit,
            is_idle: false,
        }
    }

    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        if self.is_idle {
            return work();
        }
        let (running, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            // Without a thread to spare, the work goes on unwatched.
            std::thread::Builder::new().spawn_scoped(scope, move || self.watch(&finished)).ok();
            let _running = running;
            work()
        })
    }

    fn watch(mut self, finished: &Receiver<()>) {
        let start = Instant::now();
        let mut bar = None;
        while finished.recv_timeout(SAMPLE) == Err(RecvTimeoutError::Timeout) {
            let done = self.progress.done() - self.done_before;
            let mut expected = start.elapsed();
            if let Some(total) = self.total.filter(|total| done < *total) {
                expected = expected.mul_f64(total as f64 / done.max(1) as f64);
                // Until the first is done, all that is known is that it takes this long or longer.
                let is_telling = done > 0 || start.elapsed() > WORTH_A_NOTE;
                let how_long = if done > 0 { "about" } else { "more than" };
                if let Some(unit) =
                    self.announced_unit.take_if(|_| is_telling && expected > WORTH_A_NOTE)
                {
                    say::note(format_args!(
                        "this makes {total} {unit} and will take {how_long} {}; \
                         stopping it changes nothing on disk",
                        HumanDuration(expected)
                    ));
                }
            }
            if expected > WORTH_A_BAR {
                let bar = bar.get_or_insert_with(|| self.bar().with_position(done));
                bar.set_message(
                    HumanDuration(expected.saturating_sub(start.elapsed())).to_string(),
                );
                bar.set_position(done);
            }
        }
        if let Some(bar) = bar {
            bar.finish_and_clear();
        }
    }

    /// It draws nothing unless stderr is a terminal.
    fn bar(&self) -> ProgressBar {
        let style = ProgressStyle::with_template(self.template).expect("the templates are fixed");
        self.total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style)
    }
}
