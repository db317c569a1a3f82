//! Each paper's experiment, on this machine. A study measures, and its `findings` judge.

mod effs;
mod flow;
mod fss;
mod hashing;
mod rsa;
mod sas;

use std::str::FromStr;

use crate::report::{Report, figure};
use crate::stats::span;
use crate::watch::on_one_core;
use crate::{Error, Result, Watch};

#[derive(Clone, Copy)]
pub enum Study {
    Fss,
    Flow,
    Effs,
    Rsa,
    Sas,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    /// Small keys and few trials, to see the shape of a study in seconds.
    Quick,
    /// Large enough to judge by, and done within five minutes.
    Usual,
    /// As large as the paper's.
    Full,
}

impl Study {
    /// Runs the study. `trials`, if given, replaces the default number of trials for `size`.
    pub fn run(self, size: Size, trials: Option<usize>, watch: &Watch) -> Result<Report> {
        trials
            .map_or(Ok(()), |trials| Error::check_range("the number of trials", trials, 10_000))?;
        let trials = |by_size| trials.unwrap_or(size.pick(by_size));
        let mut report = on_one_core(|| match self {
            Self::Fss => fss::run(size, trials([1, 1, 10]), watch),
            Self::Flow => flow::run(size, trials([3, 31, 301]), watch),
            Self::Effs => effs::run(size, trials([3, 31, 301]), watch),
            Self::Rsa => rsa::run(size, trials([3, 12, 100]), watch),
            Self::Sas => sas::run(size, trials([3, 101, 1001]), watch),
        })?;
        if size == Size::Quick {
            report.note("This is the quick size: its keys are too small and its trials too few to judge by.");
        }
        Ok(report)
    }
}

impl Size {
    fn pick<T: Copy>(self, quick_usual_full: [T; 3]) -> T {
        quick_usual_full[self as usize]
    }
}

impl FromStr for Study {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match &*text.trim().to_lowercase() {
            "fss" => Self::Fss,
            "flow" => Self::Flow,
            "effs" => Self::Effs,
            "rsa" => Self::Rsa,
            "sas" => Self::Sas,
            _ => return Err(Error::new("the studies are fss, flow, effs, rsa and sas")),
        })
    }
}

/// The least and the greatest of some figures.
#[derive(Clone, Copy)]
struct Range(f64, f64);

impl Range {
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let (least, greatest) = span(values);
        Self(least, greatest)
    }

    fn is_within(self, least: f64, greatest: f64) -> bool {
        least <= self.0 && self.1 <= greatest
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match [self.0, self.1].map(figure) {
            [least, greatest] if least == greatest => f.write_str(&least),
            [least, greatest] => write!(f, "{least} to {greatest}"),
        }
    }
}

/// By how many per cent `new` is below `old`.
fn saving(old: f64, new: f64) -> f64 {
    100.0 * (1.0 - new / old)
}
