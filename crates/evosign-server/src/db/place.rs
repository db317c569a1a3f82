//! Which database a server keeps its records in.

use std::path::PathBuf;

use super::{Connection, Postgres, PostgresSettings, Sqlite, names_postgres};
use crate::Result;

/// A database, as an operator names it.
#[derive(Clone)]
pub enum Place {
    /// A file, which is made if need be.
    Sqlite(PathBuf),
    /// A connection string, as libpq takes it.
    Postgres(String),
}

impl Place {
    /// Reads a name from a command line, by the rules of [`names_postgres`].
    pub fn parse(name: &str) -> Result<Self> {
        Ok(if names_postgres(name)? {
            Self::Postgres(name.to_owned())
        } else {
            Self::Sqlite(name.into())
        })
    }

    /// Opens a new connection.
    pub fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Sqlite(path) => Box::new(Sqlite::open(path)?),
            Self::Postgres(text) => Box::new(Postgres::connect(&PostgresSettings::new(text)?)?),
        })
    }

    /// Whether connecting would create a new file.
    pub fn is_missing_file(&self) -> bool {
        matches!(self, Self::Sqlite(path) if !path.exists())
    }

    /// Names the database for the log, without any password.
    pub fn describe(&self) -> Result<String> {
        Ok(match self {
            Self::Sqlite(path) => {
                let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                format!("the SQLite file {}", path.display())
            }
            Self::Postgres(text) => PostgresSettings::new(text)?.to_string(),
        })
    }
}
