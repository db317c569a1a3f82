//! Why a call failed, as OpenSSL's error queue shows it.

use std::ffi::CStr;

use evosign::{Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// A reason, and the cause in words.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) reason: Reason,
    pub(crate) cause: String,
}

/// Programs see these numbers through `ERR_GET_REASON`, so none may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    BadSignature = 1,
    Stolen = 2,
    TheftsUnknown = 3,
    Key = 4,
    NoExport = 5,
    Misuse = 6,
    Internal = 7,
}

impl Reason {
    pub(crate) const TEXTS: [(Self, &CStr); 7] = [
        (Self::BadSignature, c"bad signature"),
        (Self::Stolen, c"key stolen or retired"),
        (Self::TheftsUnknown, c"thefts unknown"),
        (Self::Key, c"cannot use the key"),
        (Self::NoExport, c"the secret cannot be exported"),
        (Self::Misuse, c"bad argument"),
        (Self::Internal, c"internal error"),
    ];

    pub(crate) fn because(self, cause: impl Into<String>) -> Failure {
        Failure { reason: self, cause: cause.into() }
    }
}

impl Failure {
    /// Names what the failure is about, such as a file, unless the cause does so already.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        if self.cause.contains(&subject.to_string()) {
            return self;
        }
        self.reason.because(format!("{subject}: {}", self.cause))
    }

    pub(crate) fn no_export() -> Self {
        Reason::NoExport
            .because("an evosign key stays in its key file; -pubout gives its public key")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let reason = match error.kind() {
            ErrorKind::BadSignature | ErrorKind::MalformedSignature => Reason::BadSignature,
            ErrorKind::Stolen => Reason::Stolen,
            _ => Reason::Key,
        };
        reason.because(error.to_string())
    }
}
