//! Why a call failed.

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A key, a record or a policy could not be used.
    #[error(transparent)]
    Core(#[from] evosign::Error),

    /// The witness's database could not be used.
    #[error("the database failed: {0}")]
    Database(#[from] evosign_server::Error),

    /// Anything else, in words.
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub(crate) fn other(reason: impl ToString) -> Self {
        Self::Other(reason.to_string())
    }
}
