//! The SQLite backend. Transactions run one at a time, so both kinds of lock are exclusive.

use std::path::Path;

use rusqlite::types::ValueRef;

use super::{Connection, Lock, Value};
use crate::{Error, Result};

/// A connection to a file.
#[derive(Debug)]
pub struct Sqlite(rusqlite::Connection);

impl Sqlite {
    /// Opens the file, and creates it if it is missing.
    pub fn open(path: &Path) -> Result<Self> {
        // An absolute path keeps SQLite from giving a name like `:memory:` a special meaning.
        let path = std::path::absolute(path).map_err(Error::database)?;
        let mut sqlite = Self(rusqlite::Connection::open(path).map_err(Error::database)?);
        sqlite.script(
            "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
        )?;
        sqlite.0.set_prepared_statement_cache_capacity(32);
        Ok(sqlite)
    }
}

impl Connection for Sqlite {
    fn begin(&mut self, _lock: Lock) -> Result<()> {
        self.script("BEGIN IMMEDIATE")
    }

    fn commit(&mut self) -> Result<()> {
        self.script("COMMIT")
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(Error::database)
    }

    fn rows(&mut self, sql: &'static str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let run = || {
            let mut statement = self.0.prepare_cached(&sql.replace('$', "?"))?;
            for (parameter, at) in parameters.iter().zip(1usize..) {
                match parameter {
                    Value::Number(number) => statement.raw_bind_parameter(at, number)?,
                    Value::Bytes(bytes) => statement.raw_bind_parameter(at, bytes)?,
                }
            }
            let columns = statement.column_count();
            let values = |row: &rusqlite::Row| {
                let value = |at| match row.get_ref(at)? {
                    ValueRef::Integer(number) => Ok(Value::Number(number)),
                    _ => row.get(at).map(Value::Bytes),
                };
                (0..columns).map(value).collect()
            };
            statement.raw_query().mapped(values).collect::<rusqlite::Result<_>>()
        };
        run().map_err(Error::database)
    }
}
