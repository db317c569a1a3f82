//! Sealed logs.

mod audit;
mod sealer;

use std::path::PathBuf;

use evosign::log::Logs;
use pyo3::prelude::*;

use crate::convert::Several;
use crate::errors::Result;

pub(crate) fn fill(module: &Bound<PyModule>) -> PyResult<()> {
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

fn select(paths: Vec<PathBuf>, include: Several<String>, exclude: Several<String>) -> Result<Logs> {
    let logs =
        include.0.iter().try_fold(Logs::new(paths), |logs, pattern| logs.include(pattern))?;
    Ok(exclude.0.iter().try_fold(logs, |logs, pattern| logs.exclude(pattern))?)
}
