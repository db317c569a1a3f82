//! Why a measurement was not made.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error message, worded for the user.
#[derive(Debug)]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }

    /// For `map_err`, to say what a failure concerns.
    pub(crate) fn about<E: fmt::Display>(what: impl fmt::Display) -> impl Fn(E) -> Self {
        move |error| Self(format!("{what}: {error}"))
    }

    pub(crate) fn check_range(what: &str, value: usize, most: usize) -> Result<()> {
        match (1..=most).contains(&value) {
            true => Ok(()),
            false => {
                Err(Self(format!("{what} must be from 1 to the limit of {most}, not {value}")))
            }
        }
    }
}

impl From<evosign::Error> for Error {
    fn from(error: evosign::Error) -> Self {
        // Only the page meets these two, since the commands allow weak keys and recover nothing.
        match error {
            evosign::Error::Weak { .. } => {
                Self(format!("{error}: to use it anyway, tick “Allow weak keys”"))
            }
            evosign::Error::RestNeeded => Self::new(
                "the signature holds only the start of its message, and needs the non-recoverable part",
            ),
            _ => Self::new(error),
        }
    }
}

impl From<evosign_mediator::Error> for Error {
    fn from(error: evosign_mediator::Error) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
