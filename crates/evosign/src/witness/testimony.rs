//! What the witnesses say of a chain of seals, gathered before an audit reads the chain.

use super::cosigned::Cosigned;
use super::policy::Policy;
use crate::Fingerprint;

/// For [`Audit::witnessed`](crate::log::Audit::witnessed).
#[derive(Clone, Debug)]
pub struct Testimony {
    /// The key that the witnesses were asked about.
    pub key: Fingerprint,
    /// Whom the auditor trusts.
    pub policy: Policy,
    /// The checkpoints that were stored with the seals.
    pub stored: Cosigned,
    /// Those, and the ones that the witnesses have just given.
    pub all: Cosigned,
    /// What each witness of the policy has just answered. `None` if they were not asked.
    pub answers: Option<Vec<Answer>>,
}

/// One witness's answer to the question how large the tree is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It gave none that counts, for this reason.
    Missing(String),
    /// It has this size. With `has_history`, it also gave what it had cosigned at earlier times.
    Size {
        /// The size.
        size: u64,
        /// Whether it keeps a history.
        has_history: bool,
    },
    /// At this size it has another root than the stored checkpoint.
    OtherRoot(u64),
}
