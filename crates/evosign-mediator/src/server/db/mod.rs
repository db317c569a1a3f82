//! The small SQL interface that the ledger needs, implemented for SQLite and PostgreSQL.

mod postgres;
mod sqlite;

use std::fmt;
use std::path::PathBuf;

use crate::{Error, Result};

/// Where a mediator keeps its records. Its replicas share one.
#[derive(Clone)]
#[non_exhaustive]
pub enum Database {
    /// A file, which is made if need be.
    Sqlite(PathBuf),
    /// A server, by its URL. A password may come from `PGPASSWORD`, and with `PGSSLROOTCERT` the
    /// connection uses TLS and checks the server against that file.
    Postgres(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Number(i64),
    Bytes(Vec<u8>),
}

/// Which other transactions have to wait for this one.
#[derive(Clone, Copy)]
pub(super) enum Lock {
    /// Only exclusive transactions wait. Used for signing and for reading.
    Shared,
    /// All other transactions wait. Used for revoking and for creating the tables.
    Exclusive,
}

/// A connection to either database. Statements name their parameters `$1`, `$2` and so on.
pub(super) trait Connection: Send {
    /// Starts a transaction that is durable once `COMMIT` returns. It must work before the tables
    /// exist.
    fn begin(&mut self, lock: Lock) -> Result<()>;

    /// Runs one or more statements that take no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Runs one statement, and returns its first row, if it has any.
    fn row(&mut self, sql: &'static str, parameters: &[Value]) -> Result<Option<Vec<Value>>>;
}

impl Database {
    pub(super) fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::connect(url)?),
        })
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "Sqlite({path:?})"),
            Self::Postgres(_) => f.write_str("Postgres(..)"),
        }
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes(bytes.to_vec())
    }
}

pub(super) fn failed(error: impl std::error::Error) -> Error {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    Error::Database { reason: format!("{error}{cause}") }
}
