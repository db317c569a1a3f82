//! The small SQL interface that a server needs, implemented for SQLite and PostgreSQL.

mod name;
mod place;
mod postgres;
mod sqlite;

pub use name::names_postgres;
pub use place::Place;
pub use postgres::{Postgres, PostgresSettings};
pub use sqlite::Sqlite;

use crate::Result;

/// A parameter of a statement, or a column of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A `BIGINT`.
    Number(i64),
    /// A `BYTEA`.
    Bytes(Vec<u8>),
}

/// Which other transactions have to wait for this one.
#[derive(Clone, Copy, Debug)]
pub enum Lock {
    /// Only exclusive transactions wait. Used for signing and for reading.
    Shared,
    /// All other transactions wait. Used for revoking and for creating the tables.
    Exclusive,
}

/// A connection to either database. Statements name their parameters `$1`, `$2` and so on.
///
/// After an error it must be dropped, which rolls back the transaction that is under way.
pub trait Connection: Send {
    /// Starts a transaction. It works before any table exists.
    fn begin(&mut self, lock: Lock) -> Result<()>;

    /// Commits, and succeeds only if the transaction is durable, on synchronous standbys too. After
    /// an error it may or may not have taken effect, so nothing that relies on it may be released.
    fn commit(&mut self) -> Result<()>;

    /// Runs one or more statements that take no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Runs one statement, and returns its rows.
    fn rows(&mut self, sql: &'static str, parameters: &[Value]) -> Result<Vec<Vec<Value>>>;

    /// Runs one statement that gives at most one row.
    fn row(&mut self, sql: &'static str, parameters: &[Value]) -> Result<Option<Vec<Value>>> {
        Ok(self.rows(sql, parameters)?.pop())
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
