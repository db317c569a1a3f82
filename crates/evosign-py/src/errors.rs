//! The library's errors as the exceptions of `_errors.py`.

use std::ffi::CString;
use std::io::{self, ErrorKind};
use std::path::Path;

use evosign::Error;
use evosign::text::escape;
use pyo3::exceptions::{PyOSError, PyUserWarning};
use pyo3::prelude::*;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// An error that becomes a Python exception. It can be made without the GIL.
pub(crate) enum Failure {
    Library(Error),
    /// The name of an exception class in `_errors.py`, and the message.
    Named(&'static str, String),
    Python(PyErr),
}

impl Failure {
    pub(crate) fn misuse(message: impl Into<String>) -> Self {
        Self::Named("InputError", message.into())
    }

    /// For `map_err` on a file operation.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| os_error(&error, path).into()
    }
}

pub(crate) fn warn(py: Python, warning: Option<impl AsRef<str>>) -> PyResult<()> {
    let Some(warning) = warning else { return Ok(()) };
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning.as_ref())?, 1)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let (class, message) = match failure {
            Failure::Python(error) => return error,
            Failure::Library(Error::Io { path, source, .. }) => return os_error(&source, &path),
            Failure::Library(error) => (class_of(&error), format!("{error}{}", hint(&error))),
            Failure::Named(class, message) => (class, message),
        };
        Python::attach(|py| {
            let made = || py.import("evosign._errors")?.getattr(class)?.call1((escape(message),));
            made().map_or_else(|error| error, Self::from_value)
        })
    }
}

fn class_of(error: &Error) -> &'static str {
    use evosign::ErrorKind::*;
    match error.kind() {
        BadSignature | MalformedSignature => "BadSignatureError",
        OtherKey => "OtherKeyError",
        Stolen => "StolenKeyError",
        Malformed | BadOption | Limit | Weak => "InputError",
        Period | UsedUp | LongJump => "PeriodError",
        Passphrase | WrapFile => "AccessError",
        Busy => "BusyError",
        Unsupported | Io | Reopen | Crypto => "Error",
    }
}

fn hint(error: &Error) -> &'static str {
    match error {
        Error::Weak { .. } => "; for old systems, pass allow_weak=True",
        Error::LongJump { .. } => "; if the clock is right, open it with confirm_jump=True",
        _ => "",
    }
}

/// Makes an `OSError` with an errno, from which Python picks a subclass such as
/// `FileNotFoundError`.
fn os_error(error: &io::Error, path: &Path) -> PyErr {
    let by_kind = match error.kind() {
        ErrorKind::NotFound => Some(2),
        ErrorKind::AlreadyExists => Some(17),
        _ => None,
    };
    let Some(number) = error.raw_os_error().or(by_kind) else {
        return PyOSError::new_err(escape(format!("{}: {error}", path.display())));
    };
    let text = error
        .get_ref()
        .map_or_else(|| io::Error::from_raw_os_error(number).to_string(), ToString::to_string);
    let text = text.split(" (os error").next().unwrap_or_default().to_owned();
    PyOSError::new_err((number, text, path.as_os_str().to_owned()))
}
