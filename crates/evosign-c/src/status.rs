//! Error codes, their messages, and the guard that keeps a panic from reaching C.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use evosign::{Error, ErrorKind};

/// What a call returns: EVOSIGN_OK, which is 0, or a reason for failure. More may be added.
pub type evosign_status = c_int;

/// Done, or verified.
pub const EVOSIGN_OK: evosign_status = 0;
/// Rejected: the data or the signature was changed, or the signature is malformed.
pub const EVOSIGN_BAD_SIGNATURE: evosign_status = 1;
/// Rejected: the signature names a key that is not among the trusted ones.
pub const EVOSIGN_OTHER_KEY: evosign_status = 2;
/// Rejected: the signature is correct, but its period is that of the key's theft or a later one.
pub const EVOSIGN_STOLEN: evosign_status = 3;
/// A NULL pointer, or a call out of order.
pub const EVOSIGN_MISUSE: evosign_status = 4;
/// A key, an expression or another input does not follow its format.
pub const EVOSIGN_MALFORMED: evosign_status = 5;
/// An unknown scheme, a newer format, or something that this key cannot do.
pub const EVOSIGN_UNSUPPORTED: evosign_status = 6;
/// A size or an amount of work is past its limit.
pub const EVOSIGN_LIMIT: evosign_status = 7;
/// The period is erased, or past the key's last.
pub const EVOSIGN_PERIOD: evosign_status = 8;
/// The key's last period is over.
pub const EVOSIGN_USED_UP: evosign_status = 9;
/// A scheduled key would jump far. See EVOSIGN_CONFIRM_JUMP.
pub const EVOSIGN_LONG_JUMP: evosign_status = 10;
/// The passphrase is missing or wrong.
pub const EVOSIGN_PASSPHRASE: evosign_status = 11;
/// The wrap file is missing or wrong.
pub const EVOSIGN_WRAP_FILE: evosign_status = 12;
/// Another handle has the key file open. See EVOSIGN_WAIT.
pub const EVOSIGN_BUSY: evosign_status = 13;
/// The parameters are weak. See EVOSIGN_ALLOW_WEAK.
pub const EVOSIGN_WEAK: evosign_status = 14;
/// Reading or writing a file failed.
pub const EVOSIGN_IO: evosign_status = 15;
/// The handle is spoilt, by a failed update or by fork(). Free it and open the key again.
pub const EVOSIGN_REOPEN: evosign_status = 16;
/// A base scheme, one of its callbacks or the random generator failed.
pub const EVOSIGN_CRYPTO: evosign_status = 17;
/// A fault in evosign itself.
pub const EVOSIGN_INTERNAL: evosign_status = 18;

/// A fixed description of a status. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn evosign_strerror(status: evosign_status) -> *const c_char {
    let text: &CStr = match status {
        EVOSIGN_OK => c"success",
        EVOSIGN_BAD_SIGNATURE => c"the signature is not valid",
        EVOSIGN_OTHER_KEY => c"the signature is from another key",
        EVOSIGN_STOLEN => c"the key was stolen by the signature's period",
        EVOSIGN_MISUSE => c"a bad argument, or a call out of order",
        EVOSIGN_MALFORMED => c"malformed input",
        EVOSIGN_UNSUPPORTED => c"not supported",
        EVOSIGN_LIMIT => c"past a limit",
        EVOSIGN_PERIOD => c"the key has no such period",
        EVOSIGN_USED_UP => c"the key is used up",
        EVOSIGN_LONG_JUMP => c"a long jump needs confirming",
        EVOSIGN_PASSPHRASE => c"the passphrase is missing or wrong",
        EVOSIGN_WRAP_FILE => c"the wrap file is missing or wrong",
        EVOSIGN_BUSY => c"the key is in use",
        EVOSIGN_WEAK => c"weak parameters",
        EVOSIGN_IO => c"reading or writing failed",
        EVOSIGN_REOPEN => c"the key must be opened again",
        EVOSIGN_CRYPTO => c"a cryptographic operation failed",
        EVOSIGN_INTERNAL => c"internal error",
        _ => c"unknown status",
    };
    text.as_ptr()
}

/// The cause of this thread's latest failure, in full and safe to print. Never NULL, and valid
/// until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn evosign_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn evosign_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) struct Failure(evosign_status, String);

impl Failure {
    pub(crate) fn misuse(message: impl Into<String>) -> Self {
        Self(EVOSIGN_MISUSE, message.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::BadSignature | ErrorKind::MalformedSignature => EVOSIGN_BAD_SIGNATURE,
            ErrorKind::OtherKey => EVOSIGN_OTHER_KEY,
            ErrorKind::Stolen => EVOSIGN_STOLEN,
            ErrorKind::Malformed => EVOSIGN_MALFORMED,
            ErrorKind::BadOption | ErrorKind::Unsupported => EVOSIGN_UNSUPPORTED,
            ErrorKind::Limit => EVOSIGN_LIMIT,
            ErrorKind::Period => EVOSIGN_PERIOD,
            ErrorKind::UsedUp => EVOSIGN_USED_UP,
            ErrorKind::LongJump => EVOSIGN_LONG_JUMP,
            ErrorKind::Passphrase => EVOSIGN_PASSPHRASE,
            ErrorKind::WrapFile => EVOSIGN_WRAP_FILE,
            ErrorKind::Busy => EVOSIGN_BUSY,
            ErrorKind::Weak => EVOSIGN_WEAK,
            ErrorKind::Io => EVOSIGN_IO,
            ErrorKind::Reopen => EVOSIGN_REOPEN,
            ErrorKind::Crypto => EVOSIGN_CRYPTO,
        };
        Self(status, error.to_string())
    }
}

pub(crate) fn guarded(work: impl FnOnce() -> Result<()>) -> evosign_status {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let cause = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown");
        Err(Failure(EVOSIGN_INTERNAL, format!("internal error: {cause}")))
    });
    let Err(Failure(status, message)) = outcome else { return EVOSIGN_OK };
    let message = CString::new(evosign::text::escape(message)).unwrap_or_default();
    // Exit handlers may call in after the thread's storage is gone.
    LAST_ERROR.try_with(|last| last.replace(message)).ok();
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guarded(|| panic!("on {}", "purpose")), EVOSIGN_INTERNAL);
        // SAFETY: the message is NUL-terminated, and nothing fails while it is read.
        assert_eq!(unsafe { CStr::from_ptr(evosign_last_error()) }, c"internal error: on purpose");
    }
}
