//! Making seals.

use std::path::{Path, PathBuf};

use evosign::Registry;
use evosign::log::{self, Checkpoint, SealOptions, Skipped};
use evosign::store::KeyFile;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::select;
use crate::convert::{Secret, Several, Span, Text, Time, access};
use crate::errors::{Failure, Result};
use crate::guarded::Guarded;
use crate::record::record;

/// Seals logs with a counter key, which it holds locked and which serves nothing else.
#[pyclass(frozen, module = "evosign.log")]
pub(super) struct Sealer(Guarded<log::Sealer>);

record!("evosign.log", Sealed {
    checkpoint: Option<String>,
    due: Option<Time>,
    lines: u64,
    skipped: Vec<(PathBuf, String)>,
    failed: Vec<(PathBuf, String)>,
});

#[pymethods]
impl Sealer {
    #[new]
    #[pyo3(signature = (
        key, seals, logs, *, passphrase=None, wrap_file=None, next_within=None, continues=None,
        include=Several::default(), exclude=Several::default(), allow_weak=false,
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
    ) -> Result<Self> {
        let info = py.detach(|| KeyFile::inspect(&key, &Registry::new()))?;
        if let Some(weakness) = info.key.scheme().weakness().filter(|_| !allow_weak) {
            return Err(Failure::misuse(format!("{weakness}; a Sealer takes allow_weak=True")));
        }
        let options = SealOptions::new();
        let options =
            next_within.into_iter().map(|span| span.0).fold(options, SealOptions::next_within);
        let earlier = continues.map(|text| Checkpoint::parse_all(&text.0)).transpose()?;
        let latest = earlier.and_then(|mut all| all.pop());
        let options = latest.into_iter().fold(options, SealOptions::continues);
        let logs = logs.0.iter().map(|path| absolute(path)).collect::<Result<_>>()?;
        let logs = select(logs, include, exclude)?;
        let access = access(passphrase, wrap_file.as_deref().map(absolute).transpose()?);
        let (key, seals) = (absolute(&key)?, absolute(&seals)?);
        let sealer = py.detach(|| log::Sealer::open(key, access, seals, logs, options))?;
        Ok(Self(Guarded::new(sealer, "the sealer is closed")))
    }

    /// Seals all that is new, or makes an empty seal if nothing is.
    fn seal(&self, py: Python) -> Result<Sealed> {
        let sealed = self.0.change(py, |sealer| Ok(sealer.seal()?))?;
        let pairs =
            |files: Vec<Skipped>| files.into_iter().map(|own| (own.path, own.reason)).collect();
        Ok(Sealed {
            checkpoint: sealed.checkpoint.map(|checkpoint| checkpoint.to_string()),
            due: sealed.due.map(Time),
            lines: sealed.lines,
            skipped: pairs(sealed.skipped),
            failed: pairs(sealed.failed),
        })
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

/// The program may change its folder while the sealer is open.
fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Failure::io(path))
}
