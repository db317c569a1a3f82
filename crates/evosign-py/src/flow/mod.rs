//! Packet flows. The caller does the I/O.

mod recording;
mod signer;
mod verifier;

use pyo3::prelude::*;

pub(crate) fn fill(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<signer::Signer>()?;
    module.add_class::<verifier::Counts>()?;
    module.add_class::<verifier::Datagram>()?;
    module.add_class::<verifier::Verdict>()?;
    module.add_class::<verifier::Verifier>()?;
    module.add_function(wrap_pyfunction!(recording::read_recording, module)?)?;
    module.add_function(wrap_pyfunction!(recording::write_recording, module)?)
}
