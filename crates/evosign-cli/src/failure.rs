//! What went wrong, what to do about it, and how the process exits.

use std::io;
use std::path::Path;

use evosign::{Error, ErrorKind};
use evosign_mediator::{Error as SasError, Rejection};

use crate::say;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) const WEAK_HINT: &str = "for old systems or for measurements, add --allow-weak";
/// The [`Failure::kind`] of a server-aided signature from after the theft of its user's key.
pub(crate) const STOLEN: &str = "stolen";
/// The [`Failure::kind`] of mail that does not claim to be signed.
pub(crate) const UNSIGNED: &str = "unsigned";

/// The [`Failure::kind`] of an enrolled key whose own record shows that a copy of it was used.
pub(crate) const COPY_USED: &str = "copy-used";
pub(crate) const COPY_HINT: &str = "if this is an old copy, from a backup or an image, use the current one. Otherwise treat the key as stolen: `evosign witness period` dates that";

/// A command's outcome, which decides its exit status. With several files the greatest counts, so a
/// forgery is never hidden by a missing file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Done,
    Incomplete,
    Unable,
    Rejected,
}

pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) message: String,
    /// The `status` to report in JSON, for failures that programs need to tell apart.
    pub(crate) kind: Option<&'static str>,
    hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { status: Status::Unable, message: message.into(), kind: None, hint: None }
    }

    /// For `map_err` on a file operation.
    pub(crate) fn io(action: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::new(format!("cannot {action} {}: {error}", path.display()))
    }

    /// For `map_err` on a library call about `path`.
    pub(crate) fn about(path: &Path) -> impl Fn(Error) -> Self {
        move |error| match error {
            Error::Io { .. } => error.into(),
            _ => Self::from(error).concerning(path),
        }
    }

    /// Like [`about`](Self::about), for reading a signature or a proof: a malformed one counts as a
    /// failed verification (exit status 1).
    pub(crate) fn about_signature(path: &Path) -> impl Fn(Error) -> Self {
        move |error| match error.kind() {
            ErrorKind::MalformedSignature => Self::about(path)(error).with_status(Status::Rejected),
            _ => Self::about(path)(error),
        }
    }

    /// Like [`about`](Self::about), for the errors of `evosign_mediator`.
    pub(crate) fn about_sas(path: &Path) -> impl Fn(SasError) -> Self {
        move |error| match error {
            SasError::Io { .. } => error.into(),
            _ => Self::from(error).concerning(path),
        }
    }

    pub(crate) fn concerning(self, path: &Path) -> Self {
        Self { message: format!("{}: {}", path.display(), self.message), ..self }
    }

    /// Adds a next step for the user, unless there is one: the first hint is nearest to the cause.
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: self.hint.or(Some(hint.into())), ..self }
    }

    pub(crate) fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn with_kind(self, kind: &'static str) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// The message and the hint, for a failure that another process will print.
    pub(crate) fn with_hint(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |message, hint| format!("{message}; {hint}"))
    }

    pub(crate) fn print(&self) -> Status {
        say::error(&self.message);
        if let Some(hint) = &self.hint {
            say::hint(hint);
        }
        self.status
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = if error.is_rejection() { Status::Rejected } else { Status::Unable };
        Self {
            status,
            message: error.to_string(),
            kind: matches!(error, Error::CopyUsed { .. }).then_some(COPY_USED),
            hint: next_step(&error).map(str::to_owned),
        }
    }
}

impl From<SasError> for Failure {
    fn from(error: SasError) -> Self {
        let (kind, hint) = match error {
            SasError::Core(error) => return error.into(),
            SasError::Revoked => {
                ("revoked", "its earlier signatures stay valid; go on with a new key")
            }
            SasError::Expired { .. } => {
                ("expired", "check the clock; if it is right, go on with a new key")
            }
            SasError::ChainUsedUp => (
                "chain-used-up",
                "go on with its renewal; if it has none yet, `evosign sas renew` makes its one renewal. Otherwise enrol anew",
            ),
            SasError::Unreachable { .. } => ("unreachable", "nothing is lost: try again later"),
            SasError::OwnStateLost { .. } => (
                "own-state-lost",
                "put the current file back if you have it; if not, revoke the key with `evosign sas self-revoke`, keep its files as evidence, and enrol anew",
            ),
            SasError::UsedByOther { .. } => (
                "used-by-other",
                "unless this is an old copy of the key and you have the current one, revoke it with `evosign sas self-revoke`, keep its files as evidence, and enrol anew. Verifiers need that counter and the certificate's id, for --thefts",
            ),
            SasError::MediatorStateLost => {
                ("mediator-state-lost", "tell its operator, and keep this key's files as evidence")
            }
            SasError::DatabaseBehind => (
                "mediator-state-lost",
                "replace each replica, and start it on a new database with --start-afresh; the users must enrol anew",
            ),
            SasError::OtherDatabase => (
                "mediator-state-lost",
                "check --db. If the database is lost, replace each replica and start it with --start-afresh; the users must enrol anew",
            ),
            SasError::UnknownPredecessor { .. } => (
                "mediator-state-lost",
                "give the earlier replica's database with --db, and never a backup of it. If that replica never served, add --never-served with its id. If its database is lost, add --start-afresh: every user certified so far must then enrol anew",
            ),
            SasError::Rejected { reason, kind, .. } => {
                let kind = match kind {
                    Rejection::UserStolen => Some(STOLEN),
                    Rejection::Unsigned => Some(UNSIGNED),
                    _ => None,
                };
                return Self { kind, ..Self::new(reason).with_status(Status::Rejected) };
            }
            _ => return Self::new(error.to_string()),
        };
        Self { kind: Some(kind), ..Self::new(error.to_string()).hint(hint) }
    }
}

impl From<evosign_witness::Error> for Failure {
    fn from(error: evosign_witness::Error) -> Self {
        match error {
            evosign_witness::Error::Core(error) => error.into(),
            _ => Self::new(error.to_string()),
        }
    }
}

impl From<evosign_lab::Error> for Failure {
    fn from(error: evosign_lab::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<Status> for u8 {
    fn from(status: Status) -> Self {
        match status {
            Status::Done => 0,
            Status::Rejected => 1,
            Status::Unable => 2,
            Status::Incomplete => 3,
        }
    }
}

pub(crate) fn next_step(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::PeriodErased { .. } => "earlier periods are erased for good",
        Error::UsedUp => "its signatures stay valid; make a new key with `evosign keygen`",
        Error::ScheduleEnded => {
            "check the clock; then wipe it with `evosign evolve` and make a new key"
        }
        Error::LongJump { .. } => "check the clock and the period, then add --confirm-jump",
        Error::TheftNeedsPeriod => {
            "if the key is enrolled with witnesses, add --policy, or ask `evosign witness period`. Otherwise look the date up in the signer's journal, as kept off the host"
        }
        Error::CopyUsed { .. } => COPY_HINT,
        Error::KeyIsEnrolled => {
            "make another key for this. A log is enrolled after its first seal, with `evosign witness enroll --seals`"
        }
        Error::RolledBack { .. } => {
            "this is an old copy of the key, from a backup or a CI secret: use the current one"
        }
        Error::PassphraseNeeded => "give --passphrase-file, or run this in a terminal",
        Error::KeyHasChain => "use it with `evosign log` only, and make another key for this",
        Error::KeyHasEvolved { .. } => {
            "make a key for this chain alone: name a new one and add --create"
        }
        Error::KeyBehindSeals { .. } | Error::ForkedSeals { .. } => {
            "this is an old copy of the key, or a copy has been sealing: use the current key file, \
             or start a new key in a new folder with --continues"
        }
        Error::KeyAheadOfSeals { .. } => {
            "check --seals. If seals are lost, restore them; failing that, keep the folder as \
             evidence and start a new key in a new folder with --continues"
        }
        Error::OtherChain { .. } => "give each key a folder of its own",
        Error::WrapFileNeeded => "give --wrap-file",
        Error::Weak { .. } => WEAK_HINT,
        Error::HashLengthNeeded => "give --hash-bits",
        Error::RestNeeded => "give --rest, or the whole file",
        _ => return None,
    })
}
