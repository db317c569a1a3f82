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
mod policy;
mod receipt;
mod record;
mod secret;
mod testimony;
mod vkey;

pub use policy::Policy;
pub use receipt::Receipt;

/// What evosign's witness and its client are built from.
#[doc(hidden)]
pub mod parts {
    pub use super::cosigned::{Cosigned, THINNING, tier_of};
    pub use super::note::{Note, decimal, hash_of_base64, is_evosign_origin, origin_of};
    pub use super::policy::Witness;
    pub use super::record::Record;
    pub use super::secret::{NoteSigner, Role, SecretFile};
    pub use super::testimony::{Answer, Testimony};
    pub use super::vkey::Vkey;
    pub use crate::merkle::sparse::{MAX_SIZE, is_consistent};
    pub use crate::store::TreeFile;
}

pub(crate) use cosigned::{Sighting, is_wholly_before};
pub(crate) use record::owe;
