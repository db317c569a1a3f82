//! Keys and signatures, whatever their scheme.

mod cache;
mod partial;
mod public_key_file;
mod purpose;
mod signature;
mod signing;
mod tally;
mod theft;
mod traits;
mod trusted;
mod verifying;

pub(crate) use partial::Check;
pub use partial::Partial;
pub use public_key_file::{TrustedKey, TrustedKeys};
pub(crate) use purpose::Purpose;
pub use signature::{Signature, Verified, is_before_theft};
pub use signing::{KeyOptions, SigningKey};
pub use theft::Theft;
pub use trusted::Trusted;
pub use verifying::VerifyingKey;
