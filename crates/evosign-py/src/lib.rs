//! The native half of the Python package. The stubs in `python/evosign` are its manual.
//!
//! Invariant: no lock here is waited for or held by a thread that has the GIL.

mod cardano;
mod convert;
mod errors;
mod files;
mod flow;
mod guarded;
mod key;
mod log;
mod public;
mod record;
mod rsa;

use std::ffi::OsString;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<key::SigningKey>()?;
    module.add_class::<public::PublicKey>()?;
    module.add_class::<public::Verified>()?;
    module.add_class::<files::VerifiedFile>()?;
    module.add_function(wrap_pyfunction!(public::read_public_keys, module)?)?;
    module.add_function(wrap_pyfunction!(files::verify_data, module)?)?;
    module.add_function(wrap_pyfunction!(files::verify_file, module)?)?;
    module.add_function(wrap_pyfunction!(files::verify_stream, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(seconds, module)?)?;
    module.add_function(wrap_pyfunction!(is_sealing, module)?)?;
    cardano::fill(&submodule(module.py(), "evosign.cardano")?)?;
    flow::fill(&submodule(module.py(), "evosign.flow")?)?;
    log::fill(&submodule(module.py(), "evosign._log")?)?;
    rsa::fill(&submodule(module.py(), "evosign.rsa")?)
}

/// Creates a submodule, and puts it in `sys.modules` so that `import` finds it without a file.
fn submodule<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyModule>> {
    let module = PyModule::new(py, name)?;
    let modules = py.import("sys")?.getattr("modules")?;
    modules.set_item(name, &module)?;
    modules.get_item("evosign")?.setattr(name.trim_start_matches("evosign."), &module)?;
    Ok(module)
}

#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| evosign_cli::run(arguments))
}

#[pyfunction]
fn is_sealing(seals: std::path::PathBuf, log: std::path::PathBuf) -> bool {
    evosign::log::is_sealing(&seals, &log)
}

#[pyfunction]
fn seconds(span: convert::Span) -> f64 {
    span.0.as_secs_f64()
}
