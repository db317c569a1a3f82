//! The two ways in which using a database fails.

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. No message repeats a connection string, which might hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting cannot be used, so trying again does not help.
    #[error("{0}")]
    Setting(String),

    /// The database failed or did not answer.
    #[error("{0}")]
    Database(String),
}

impl Error {
    pub(crate) fn setting(reason: impl Into<String>) -> Self {
        Self::Setting(reason.into())
    }

    /// A driver's error, with its cause.
    pub(crate) fn database(error: impl std::error::Error) -> Self {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        Self::Database(format!("{error}{cause}"))
    }
}
