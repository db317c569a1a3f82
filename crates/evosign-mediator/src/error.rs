//! Everything that can go wrong, in the words that a user is shown.

use std::io;
use std::path::{Path, PathBuf};

use evosign::Timestamp;

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Error {
    /// A failure of the core library. A signature that does not verify is its `BadSignature`.
    #[error(transparent)]
    Core(#[from] evosign::Error),

    #[error("the certificate is revoked")]
    Revoked,

    #[error("the certificate has expired or is not valid yet: it holds from {from} to {until}")]
    #[non_exhaustive]
    Expired { from: Timestamp, until: Timestamp },

    /// The hash chain has no index left, or only the last one, which is kept for a renewal.
    #[error("the chain is used up")]
    ChainUsedUp,

    #[error("the mediator is unreachable: {reasons}")]
    #[non_exhaustive]
    Unreachable { reasons: String },

    #[error("this key's own state is lost: {reason}")]
    #[non_exhaustive]
    OwnStateLost { reason: String },

    #[error(
        "the mediator has lost its state: it has forgotten signatures that it made, or has started afresh since this key was certified"
    )]
    MediatorStateLost,

    /// The mediator has signed one of this key's indexes for someone else, so the key must not sign
    /// again. A key that was restored from an old copy looks the same.
    #[error("someone else has used this key, from signature {counter} on")]
    #[non_exhaustive]
    UsedByOther { counter: u64 },

    /// A signature or a mail was checked and refused, for a reason that can be named, such as a
    /// theft or the wrong sender.
    #[error("{reason}")]
    #[non_exhaustive]
    Rejected { reason: String, kind: Rejection },

    /// A request, a certificate or a setting that cannot be used.
    #[error("{reason}")]
    #[non_exhaustive]
    Unusable { reason: String },

    #[error("the database failed: {reason}")]
    #[non_exhaustive]
    Database { reason: String },

    #[error(
        "the database has lost state, as after a restore from a backup, and could sign an index twice"
    )]
    DatabaseBehind,

    #[error("the database is new, or is not the one that this replica has signed in")]
    OtherDatabase,

    /// The replica replaces one with the same URL, and was not given that one's database.
    #[error(
        "this replica replaces an earlier one at {url}, with the certificate id {id}, which this database does not know, so it could sign an index twice"
    )]
    #[non_exhaustive]
    UnknownPredecessor { url: String, id: String },

    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

/// The rejections that a program may want to tell from a forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// The signature is sound, but the user's key had been stolen by then.
    UserStolen,
    /// The mail does not claim to be signed.
    Unsigned,
    /// Any other reason.
    Other,
}

impl From<evosign_server::Error> for Error {
    fn from(error: evosign_server::Error) -> Self {
        match error {
            evosign_server::Error::Setting(reason) => Self::Unusable { reason },
            evosign_server::Error::Database(reason) => Self::Database { reason },
        }
    }
}

impl Error {
    /// Whether a signature was checked and refused, as opposed to a failure to check it.
    pub fn is_rejection(&self) -> bool {
        matches!(self, Self::Rejected { .. })
            || matches!(self, Self::Core(error) if error.is_rejection())
    }

    pub(crate) fn unusable(reason: impl ToString) -> Self {
        Self::Unusable { reason: reason.to_string() }
    }

    pub(crate) fn rejected(reason: impl ToString) -> Self {
        Self::Rejected { reason: reason.to_string(), kind: Rejection::Other }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// Returns a function that puts `path` in front of an `Unusable` error's reason.
    pub(crate) fn about(path: &Path) -> impl Fn(Self) -> Self {
        move |error| match error {
            Self::Unusable { reason } => Self::unusable(format!("{}: {reason}", path.display())),
            other => other,
        }
    }
}
