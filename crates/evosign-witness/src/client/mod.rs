//! The other end of a witness: hosts enrol and report, and verifiers ask.

mod ask;
mod enrol;
mod peer;
mod receipts;
mod report;

pub use ask::{Dated, date_theft, gather_testimony};
pub use enrol::{Enrolling, enrol};
pub use receipts::Settled;
pub use report::{Reporter, Round};
