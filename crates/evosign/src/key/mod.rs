//! Keys and signatures, whatever their scheme.

mod cache;
mod partial;
mod purpose;
mod schedule;
mod signature;
mod signing;
mod theft;
mod traits;
mod trusted;
mod verifying;

pub(crate) use partial::Check;
pub use partial::Partial;
pub(crate) use purpose::Purpose;
pub use schedule::Schedule;
pub(crate) use schedule::whole_second;
pub use signature::{Signature, Verified};
pub use signing::{KeyOptions, SigningKey};
pub use theft::Theft;
pub use trusted::{TrustedKey, TrustedKeys};
pub use verifying::{Fingerprint, VerifyingKey};
