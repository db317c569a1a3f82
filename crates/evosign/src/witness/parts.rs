//! What evosign's witness and its client are built from.

pub use super::cosigned::{Cosigned, THINNING, tier_of};
pub use super::note::{Note, decimal, hash_of_base64, is_evosign_origin, origin_of};
pub use super::policy::Witness;
pub use super::record::Record;
pub use super::secret::{NoteSigner, Role, SecretFile};
pub use super::testimony::{Answer, Testimony};
pub use super::vkey::Vkey;
pub use crate::merkle::sparse::{MAX_SIZE, is_consistent};
pub use crate::store::TreeFile;
