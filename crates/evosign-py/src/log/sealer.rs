//! Making seals.

use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::log::{self, Checkpoint, SealOptions, Skipped};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::{retentions, select};
use crate::convert::{Secret, Several, Span, Text, Time, access};
use crate::errors::{Failure, Result};
use crate::guarded::Guarded;
use crate::record::record;

/// Seals logs with a counter key. The key file stays locked until `close`, and the key cannot be
/// used for anything else.
#[pyclass(frozen, module = "evosign.log")]
pub(super) struct Sealer(Guarded<log::Sealer>);

record!("evosign.log", Sealed {
    checkpoint: Option<String>,
    due: Option<Time>,
    lines: u64,
    skipped: Vec<(PathBuf, String)>,
    failed: Vec<(PathBuf, String)>,
    alarms: Vec<Alarm>,
});

record!("evosign.log", Alarm {
    kind: String,
    file: Option<PathBuf>,
    message: String,
    period: u64,
    time: Time,
});

#[pymethods]
impl Sealer {
    #[new]
    #[pyo3(signature = (
        key, seals, logs, *, passphrase=None, wrap_file=None, next_within=None, continues=None,
        include=Several::default(), exclude=Several::default(), allow_weak=false,
        host=None, keep=None, ephemeral=Several::default(), interval=None, heartbeat=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        py: Python,
        key: PathBuf,
        seals: PathBuf,
        logs: Several<PathBuf>,
        passphrase: Option<Secret>,
        wrap_file: Option<PathBuf>,
        next_within: Option<Span>,
        continues: Option<Text>,
        include: Several<String>,
        exclude: Several<String>,
        allow_weak: bool,
        host: Option<String>,
        keep: Option<Bound<PyDict>>,
        ephemeral: Several<String>,
        interval: Option<Span>,
        heartbeat: Option<Span>,
    ) -> Result<Self> {
        let mut options = SealOptions::new().allow_weak(allow_weak);
        type Setter = fn(SealOptions, Duration) -> SealOptions;
        let spans: [(_, Setter); 3] = [
            (next_within, SealOptions::next_within),
            (interval, SealOptions::interval),
            (heartbeat, SealOptions::heartbeat),
        ];
        for (span, set) in spans {
            if let Some(span) = span {
                options = set(options, span.0);
            }
        }
        if let Some(text) = continues
            && let Some(last) = Checkpoint::parse_all(&text.0)?.pop()
        {
            options = options.continues(last);
        }
        if let Some(host) = host {
            options = options.host(host);
        }
        for (pattern, duration) in retentions(keep)? {
            options = options.keep(&pattern, duration)?;
        }
        for pattern in ephemeral.0 {
            options = options.ephemeral(&pattern)?;
        }
        let logs = logs.0.iter().map(|path| absolute(path)).collect::<Result<_>>()?;
        let logs = select(logs, include, exclude)?;
        let access = access(passphrase, wrap_file.as_deref().map(absolute).transpose()?);
        let (key, seals) = (absolute(&key)?, absolute(&seals)?);
        let sealer = py.detach(|| log::Sealer::open(key, access, seals, logs, options))?;
        Ok(Self(Guarded::new(sealer, "the sealer is closed")))
    }

    /// Seals all that is new, or makes an empty seal if nothing is.
    fn seal(&self, py: Python) -> Result<Sealed> {
        self.0.change(py, |sealer| Ok(sealer.seal()?.into()))
    }

    /// Makes a seal if one is due. To keep sealing, call it in a loop, sleeping `pause()` seconds
    /// between calls.
    fn tick(&self, py: Python) -> Result<Sealed> {
        self.0.change(py, |sealer| Ok(sealer.tick()?.into()))
    }

    /// The seconds until `tick` has something to do.
    fn pause(&self, py: Python) -> Result<f64> {
        self.0.read(py, |sealer| Ok(sealer.pause().as_secs_f64()))
    }

    /// Like `seal`, but promises the next seal within the heartbeat. For `Handler`, which keeps
    /// running.
    fn _seal_and_go_on(&self, py: Python) -> Result<Sealed> {
        self.0.change(py, |sealer| Ok(sealer.seal_and_go_on()?.into()))
    }

    /// Wipes the key from memory, and unlocks its file. It makes no seal.
    fn close(&self, py: Python) {
        self.0.close(py, drop);
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python, _exception: &Bound<PyTuple>) {
        self.close(py);
    }
}

impl From<log::Sealed> for Sealed {
    fn from(sealed: log::Sealed) -> Self {
        let pairs =
            |files: Vec<Skipped>| files.into_iter().map(|own| (own.path, own.reason)).collect();
        let alarm = |alarm: log::Alarm| Alarm {
            kind: alarm.kind.to_string(),
            file: alarm.file,
            message: alarm.message,
            period: alarm.period,
            time: Time(alarm.time),
        };
        Self {
            checkpoint: sealed.checkpoint.map(|checkpoint| checkpoint.to_string()),
            due: sealed.due.map(Time),
            lines: sealed.lines,
            skipped: pairs(sealed.skipped),
            failed: pairs(sealed.failed),
            alarms: sealed.alarms.into_iter().map(alarm).collect(),
        }
    }
}

/// Makes `path` absolute, since the program may change its working directory while the sealer is
/// open.
fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Failure::io(path))
}
