//! Sealed logs.

mod audit;
mod sealer;

use std::path::PathBuf;
use std::time::Duration;

use evosign::log::Logs;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{Several, Span};
use crate::errors::Result;

pub(crate) fn fill(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<sealer::Alarm>()?;
    module.add_class::<sealer::Sealed>()?;
    module.add_class::<sealer::Sealer>()?;
    module.add_class::<audit::Finding>()?;
    module.add_class::<audit::ProvenFile>()?;
    module.add_class::<audit::ProvenLine>()?;
    module.add_class::<audit::Verdict>()?;
    module.add_function(wrap_pyfunction!(audit::prove, module)?)?;
    module.add_function(wrap_pyfunction!(audit::verify, module)?)?;
    module.add_function(wrap_pyfunction!(audit::verify_proof, module)?)
}

/// The patterns and durations of a `keep` argument, in its order.
fn retentions(keep: Option<Bound<PyDict>>) -> Result<Vec<(String, Duration)>> {
    let rules = keep.iter().flatten();
    rules.map(|(pattern, span)| Ok((pattern.extract()?, span.extract::<Span>()?.0))).collect()
}

fn select(paths: Vec<PathBuf>, include: Several<String>, exclude: Several<String>) -> Result<Logs> {
    let logs =
        include.0.iter().try_fold(Logs::new(paths), |logs, pattern| logs.include(pattern))?;
    Ok(exclude.0.iter().try_fold(logs, |logs, pattern| logs.exclude(pattern))?)
}
