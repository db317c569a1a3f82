//! Sorts errors into the few kinds that a program can act on.

use super::Error;

/// What [`Error::Malformed`] calls the formats that hold a signature. The name is what gives such
/// an error the kind [`ErrorKind::MalformedSignature`], so their parsers must take it from here.
pub(crate) mod signature_names {
    pub(crate) const MESSAGE: &str = "signature";
    pub(crate) const FILE: &str = "signature file";
    pub(crate) const RSA: &str = "RSA signature";
    pub(crate) const LOG_PROOF: &str = "log proof";
    pub(crate) const SERVER_AIDED: &str = "server-aided signature";
    pub(crate) const BUNDLE: &str = "bundle of evidence";
    pub(crate) const RECEIPT: &str = "receipt";
    pub(crate) const GIT: &str = "signature of a commit or a tag";
    pub(crate) const X509: &str = "signed X.509 document";

    pub(in crate::error) const ALL: [&str; 9] =
        [MESSAGE, FILE, RSA, LOG_PROOF, SERVER_AIDED, BUNDLE, RECEIPT, GIT, X509];
}

/// What sort of failure an [`Error`] is.
///
/// This list is closed, so a `match` on it needs no wildcard. A later release may add errors, and
/// gives each one of these kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Rejected: the data or the signature was changed.
    BadSignature,
    /// Rejected: the signature does not follow its format.
    MalformedSignature,
    /// Rejected: the signature names a key that is not trusted.
    OtherKey,
    /// Rejected: the signature is sound, but a thief could have made it, or its key was retired.
    Stolen,
    /// A key, an expression or another input does not follow its format.
    Malformed,
    /// A choice of the caller's is unknown, or does not suit the key.
    BadOption,
    /// The input needs a newer evosign, or the key cannot do what was asked. A signature that gives
    /// this has not been checked: it is neither valid nor forged.
    Unsupported,
    /// A size or an amount of work is past its limit.
    Limit,
    /// The period is erased, or past the key's last.
    Period,
    /// The key's last period is over.
    UsedUp,
    /// A scheduled key would jump so far that the clock may be wrong.
    LongJump,
    /// The passphrase is missing or wrong.
    Passphrase,
    /// The wrap file is missing or wrong.
    WrapFile,
    /// Another handle has the key file open.
    Busy,
    /// The parameters are weak, and that was not allowed.
    Weak,
    /// Reading or writing a file failed.
    Io,
    /// The handle is unusable, because an update failed or the process forked. Open the key again.
    Reopen,
    /// A base scheme or the random generator failed.
    Crypto,
}

impl Error {
    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        use ErrorKind::*;
        match self {
            Self::BadSignature
            | Self::BadRsaEncoding { .. }
            | Self::OutsideCertificate { .. }
            | Self::NotWitnessed { .. }
            | Self::TooFewSigners { .. } => BadSignature,
            Self::Malformed { what, .. } if signature_names::ALL.contains(what) => {
                MalformedSignature
            }
            Self::OtherKey { .. } | Self::WrongAddress { .. } => OtherKey,
            Self::SignedAfterTheft { .. }
            | Self::WitnessedAfterTheft { .. }
            | Self::SignedAfterRetirement { .. } => Stolen,
            Self::WrongRest => BadSignature,
            Self::Malformed { .. } => Malformed,
            Self::UnknownScheme { .. } | Self::TheftNeedsPeriod | Self::PacketTooSmall { .. } => {
                BadOption
            }
            Self::Limit { .. } => Limit,
            Self::PeriodErased { .. } | Self::NoSuchPeriod { .. } => Period,
            Self::UsedUp | Self::ScheduleEnded => UsedUp,
            Self::LongJump { .. } => LongJump,
            Self::PassphraseNeeded | Self::WrongPassphrase => Passphrase,
            Self::WrapFileNeeded | Self::WrongWrapFile => WrapFile,
            Self::Busy => Busy,
            Self::Weak { .. } => Weak,
            Self::Io { .. } => Io,
            Self::Interrupted | Self::Forked | Self::Cancelled => Reopen,
            Self::Base(_) | Self::Fault => Crypto,
            Self::NewerFormat { .. }
            | Self::Unsupported(_)
            | Self::RolledBack { .. }
            | Self::KeyHasChain
            | Self::KeyIsEnrolled
            | Self::CopyUsed { .. }
            | Self::KeyHasEvolved { .. }
            | Self::KeyBehindSeals { .. }
            | Self::KeyAheadOfSeals { .. }
            | Self::ForkedSeals { .. }
            | Self::OtherChain { .. }
            | Self::Unprovable { .. }
            | Self::Unexportable { .. }
            | Self::RestNeeded
            | Self::HashLengthNeeded
            | Self::DelayTooShort { .. } => Unsupported,
        }
    }
}
