//! Everything that can go wrong, with the facts a caller needs to explain it.

mod kind;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use kind::ErrorKind;
pub(crate) use kind::signature_names;

use crate::Fingerprint;

/// The result of any fallible evosign call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Error {
    /// Verification failed. Which link of the proof broke is withheld on purpose.
    #[error("the signature is not valid: the data or the signature was changed")]
    BadSignature,

    /// The signature names a key that the verifier was not given.
    #[error("the signature claims key {claimed}, not {}", any_of(trusted))]
    #[non_exhaustive]
    OtherKey { claimed: Fingerprint, trusted: Vec<Fingerprint> },

    /// The signature is sound, but the thief could have made it.
    #[error(
        "signed in period {period}, but the key was stolen in period {stolen_at}: \
         the thief can sign for that period and every later one"
    )]
    #[non_exhaustive]
    SignedAfterTheft { period: u64, stolen_at: u64 },

    /// Input does not follow its format.
    #[error("not a valid {what}: {reason}")]
    #[non_exhaustive]
    Malformed { what: &'static str, reason: String },

    /// Input follows a later version of its format.
    #[error("this {what} has format version {version}, which needs a newer evosign")]
    #[non_exhaustive]
    NewerFormat { what: &'static str, version: u8 },

    /// An expression uses a name that is not in the registry.
    #[error("unknown scheme `{name}`; the known ones are {}", known.join(", "))]
    #[non_exhaustive]
    UnknownScheme { name: String, known: Vec<String> },

    /// A size, a nesting depth or an amount of work is past its limit.
    #[error("too many {what}: the limit is {limit}")]
    #[non_exhaustive]
    Limit { what: &'static str, limit: u64 },

    /// The key cannot do what was asked of it.
    #[error("{0}")]
    Unsupported(&'static str),

    /// Keys only move forward.
    #[error("the key is at period {period} and cannot go back to {requested}")]
    #[non_exhaustive]
    PeriodErased { period: u64, requested: u64 },

    /// The scheme has no such period.
    #[error("there is no period {requested}: the key's last is {last}")]
    #[non_exhaustive]
    NoSuchPeriod { requested: u64, last: u64 },

    /// The key has evolved past its last period.
    #[error("the key is used up: its last period is over and its secret is wiped")]
    UsedUp,

    /// The clock is past the last period of a scheduled key.
    #[error("the key's schedule has ended")]
    ScheduleEnded,

    /// A scheduled key would move so far that the clock may be wrong.
    #[error("moving from period {from} to {to} skips {days} days, and cannot be undone")]
    #[non_exhaustive]
    LongJump { from: u64, to: u64, days: u64 },

    /// A theft was given as a time, for a key whose periods have no dates.
    #[error("a counter key has no schedule, so its theft must be stated as a period")]
    TheftNeedsPeriod,

    /// The key is behind one of its own signatures, as after a restore from a backup.
    #[error("the key is at period {period}, but it has already signed in period {signed}")]
    #[non_exhaustive]
    RolledBack { period: u64, signed: u64 },

    /// An earlier update of this value failed half-way.
    #[error("an earlier update of this key failed; load it again")]
    Interrupted,

    /// The key was used in a forked child process, which would sign in the same periods as its
    /// parent.
    #[error("the key file was opened before this process forked; open it again")]
    Forked,

    /// The key file is encrypted under a passphrase.
    #[error("the key needs its passphrase")]
    PassphraseNeeded,

    /// The passphrase does not open the key file.
    #[error("wrong passphrase")]
    WrongPassphrase,

    /// The key file's wrapping key is kept in a separate file.
    #[error("the key needs its wrap file")]
    WrapFileNeeded,

    /// The wrap file belongs to another key, or to another state of this one.
    #[error("the wrap file does not match: one of the two is another key's, or an old copy")]
    WrongWrapFile,

    /// Another handle has the key file open.
    #[error("the key is in use by another process, or is open already")]
    Busy,

    /// The key has started a chain of seals, in which any other use would leave a gap.
    #[error("the key seals a log, and can be used for nothing else")]
    KeyHasChain,

    /// A chain of seals starts at period 0.
    #[error("the key is at period {period}, and only an unused key can start a chain of seals")]
    #[non_exhaustive]
    KeyHasEvolved { period: u64 },

    /// The folder has more seals than the key has made.
    #[error("the key is behind its seals: it has made {period}, and the folder has {seals}")]
    #[non_exhaustive]
    KeyBehindSeals { period: u64, seals: u64 },

    /// The folder lacks seals that the key has made.
    #[error("the key is ahead of its seals: it has made {period}, and the folder has {seals}")]
    #[non_exhaustive]
    KeyAheadOfSeals { period: u64, seals: u64 },

    /// The folder ends with a seal that this copy of the key did not make.
    #[error("seal {period} in the folder is not the one that this key made")]
    #[non_exhaustive]
    ForkedSeals { period: u64 },

    /// The folder holds the seals of another key.
    #[error("the folder holds the seals of another key, {key}")]
    #[non_exhaustive]
    OtherChain { key: Fingerprint },

    /// No proof can be made of a line.
    #[error("line {line} cannot be proven: {reason}")]
    #[non_exhaustive]
    Unprovable { line: u64, reason: &'static str },

    /// No bundle of evidence can be made of these logs.
    #[error("cannot export: {reason}")]
    #[non_exhaustive]
    Unexportable { reason: String },

    /// The parameters are weak, fit only for old data and measurements, and `allow_weak` was not
    /// set.
    #[error("{reason}")]
    #[non_exhaustive]
    Weak { reason: String },

    /// A signature failed its own check, and was withheld because it could reveal the key.
    #[error("the signature came out wrong and was withheld: the key or the hardware is faulty")]
    Fault,

    /// An ISO 9796-2 signature holds only the start of its message, and the rest was not given.
    #[error("the signature holds only the start of its message, and needs the rest")]
    RestNeeded,

    /// An ISO 9796-2 signature does not tell the length of its hash.
    #[error(
        "the signature does not tell the length of its hash, and the rest is too long to try each"
    )]
    HashLengthNeeded,

    /// The signature and the path of a flow's packet leave no room for a payload.
    #[error(
        "with this key and block size a packet needs {needed} bytes, and may have only {limit}"
    )]
    #[non_exhaustive]
    PacketTooSmall { needed: usize, limit: usize },

    /// Blocks cannot be signed within a delay bound. `least` is `None` if no bound would do.
    #[error("{}", delay_too_short(least))]
    #[non_exhaustive]
    DelayTooShort { least: Option<Duration> },

    /// Reading or writing failed.
    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    /// A base scheme, or the system's random generator, reported a failure.
    #[error("a cryptographic operation failed: {0}")]
    Base(Box<dyn std::error::Error + Send + Sync>),

    /// The key is enrolled with witnesses, and this use would escape its record.
    #[error("the key is enrolled with witnesses, and signs only files and messages")]
    KeyIsEnrolled,

    /// The key's record, or a witness, has another history than this copy of the key.
    #[error("another copy of the key has been used: {reason}")]
    #[non_exhaustive]
    CopyUsed { reason: String },

    /// The signature has no receipt that satisfies the policy.
    #[error("the signature is not witnessed: {reason}")]
    #[non_exhaustive]
    NotWitnessed { reason: &'static str },

    /// The signature and its receipt are sound, but the thief could have made both.
    #[error("it was witnessed at {witnessed}, which is not before the theft at {theft}")]
    #[non_exhaustive]
    WitnessedAfterTheft { period: u64, witnessed: jiff::Timestamp, theft: jiff::Timestamp },

    /// The signature is sound, but its key was no longer in use by then.
    #[error("signed in period {period}, but the key was retired from period {retired_at} on")]
    #[non_exhaustive]
    SignedAfterRetirement { period: u64, retired_at: u64 },

    /// Fewer signers than were demanded have a valid signature.
    #[error("{required} signers are required, and the valid signatures are those of {found}")]
    #[non_exhaustive]
    TooFewSigners { found: usize, required: usize },

    /// A commit or a tag is soundly signed, but in the name of someone else than the key's owner.
    #[error("the key counts only for <{}>, and this is by {claimed}", allowed.join("> or <"))]
    #[non_exhaustive]
    WrongAddress { claimed: String, allowed: Vec<String> },

    /// A plain RSA signature was rejected, and its own form may be the cause. Only
    /// [`explain_rejection`](crate::rsa::PublicKey::explain_rejection) gives this.
    #[error("the signature is not valid: {reason}")]
    #[non_exhaustive]
    BadRsaEncoding { reason: String },

    /// Cardano's ledger does not take an operational certificate in this KES period.
    #[error(
        "period {period} is outside the certificate, which the ledger takes in periods {first} to {last}"
    )]
    #[non_exhaustive]
    OutsideCertificate { period: u64, first: u64, last: u64 },

    /// The work was stopped through its [`Progress`](crate::Progress).
    #[doc(hidden)]
    #[error("cancelled")]
    Cancelled,

    /// An ISO 9796-2 signature came with its whole message, and with a rest that is not that
    /// message's.
    #[doc(hidden)]
    #[error("the non-recoverable part is not the rest of the signed message")]
    WrongRest,
}

impl Error {
    /// Wraps a failure inside a [`BaseScheme`](crate::plugin::BaseScheme).
    pub fn base(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Base(cause.into())
    }

    /// Whether a signature was checked and refused, as opposed to a failure to check it. One that
    /// could not even be parsed has the kind [`ErrorKind::MalformedSignature`].
    pub fn is_rejection(&self) -> bool {
        matches!(
            self,
            Self::BadSignature
                | Self::BadRsaEncoding { .. }
                | Self::OutsideCertificate { .. }
                | Self::OtherKey { .. }
                | Self::SignedAfterTheft { .. }
                | Self::SignedAfterRetirement { .. }
                | Self::TooFewSigners { .. }
                | Self::WrongAddress { .. }
                | Self::WrongRest
                | Self::NotWitnessed { .. }
                | Self::WitnessedAfterTheft { .. }
        )
    }

    pub(crate) fn copy_used(reason: String) -> Self {
        Self::CopyUsed { reason }
    }

    pub(crate) fn malformed(what: &'static str, reason: impl Into<String>) -> Self {
        Self::Malformed { what, reason: reason.into() }
    }

    /// For `map_err` on parsing a signature or a proof. Whatever is wrong inside one makes it
    /// malformed, except that a newer format is left for a newer evosign to judge.
    pub(crate) fn in_signature(what: &'static str) -> impl Fn(Self) -> Self {
        debug_assert!(signature_names::ALL.contains(&what));
        move |error| match error {
            Self::NewerFormat { .. } => error,
            Self::Malformed { reason, .. } => Self::Malformed { what, reason },
            _ => Self::malformed(what, error.to_string()),
        }
    }

    /// For `map_err` on a file operation.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    pub(crate) fn check_strength(weakness: Option<String>, allow_weak: bool) -> Result<()> {
        match weakness {
            Some(reason) if !allow_weak => Err(Self::Weak { reason }),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_limit(what: &'static str, amount: usize, limit: usize) -> Result<()> {
        if amount > limit { Err(Self::Limit { what, limit: limit as u64 }) } else { Ok(()) }
    }
}

impl From<Error> for signature::Error {
    fn from(error: Error) -> Self {
        Self::from_source(error)
    }
}

fn any_of(keys: &[Fingerprint]) -> String {
    match keys {
        [only] => only.to_string(),
        [first, second] => format!("{first} or {second}"),
        many => format!("any of the {} trusted keys", many.len()),
    }
}

fn delay_too_short(least: &Option<Duration>) -> String {
    match least {
        Some(least) => format!("signing with this key needs a delay of more than {least:.1?}"),
        None => "packets cannot be signed at that rate".to_owned(),
    }
}
