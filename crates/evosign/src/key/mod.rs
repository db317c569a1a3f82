//! Keys and signatures, whatever their scheme.

mod cache;
mod key_list;
mod name;
mod partial;
mod public_key_file;
mod purpose;
mod signature;
mod signing;
mod tally;
mod theft;
mod traits;
mod trusted;
mod trusted_key;
mod verifying;

pub use key_list::KeyList;
pub(crate) use partial::Check;
pub use partial::Partial;
pub(crate) use purpose::Purpose;
pub use signature::{Signature, Verified, is_before_theft};
pub use signing::{KeyOptions, SigningKey};
pub use theft::Theft;
pub use trusted::Trusted;
pub use trusted_key::{TrustedKey, TrustedKeys};
pub use verifying::VerifyingKey;
