//! Witnesses: servers that cosign how far a key has evolved, and so date its signatures and its theft.
//!
//! Each enrolled key has one RFC 6962 tree, in which leaf `n` commits to the signatures of period
//! `n`, and enters once that period is erased. The formats are those of C2SP's transparency logs.
//!
//! To demand a [`Receipt`] from the quorum of a [`Policy`], call
//! [`TrustedKeys::verify_witnessed_file`](crate::TrustedKeys::verify_witnessed_file). A key that
//! `evosign witness enroll` has enrolled keeps its record by itself, for `evosign witness report` to
//! send. This library uses no network.

mod cosigned;
mod note;
#[doc(hidden)]
pub mod parts;
mod policy;
mod receipt;
mod record;
mod secret;
mod testimony;
mod vkey;

pub use policy::Policy;
pub use receipt::Receipt;

pub(crate) use cosigned::{Sighting, is_wholly_before};
pub(crate) use record::owe;
