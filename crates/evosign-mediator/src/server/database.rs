//! Which database a replica keeps its records in.

use std::fmt;
use std::path::PathBuf;

use evosign_server::db::{Connection, Postgres, PostgresSettings, Sqlite, names_postgres};

use crate::Result;

/// Where a mediator keeps its records. Its replicas share one.
#[derive(Clone)]
#[non_exhaustive]
pub enum Database {
    /// A file, which is made if need be.
    Sqlite(PathBuf),
    /// A server, by a URL or by keywords, as libpq takes them. What that leaves out comes from
    /// libpq's variables and files, such as `PGHOST`, `PGSSLMODE` and `~/.pgpass`.
    Postgres(String),
}

impl Database {
    /// Reads a name from a command line. Refuses one that holds a password, and one that looks like
    /// a connection string but is none. A name that starts with `./` is always a file.
    pub fn parse(name: &str) -> Result<Self> {
        if names_postgres(name)? {
            Ok(Self::Postgres(name.to_owned()))
        } else {
            Ok(Self::Sqlite(name.into()))
        }
    }

    pub(super) fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Sqlite(path) => Box::new(Sqlite::open(path)?),
            Self::Postgres(text) => Box::new(Postgres::connect(&PostgresSettings::new(text)?)?),
        })
    }

    /// Whether connecting would create a new file.
    pub(super) fn is_missing_file(&self) -> bool {
        matches!(self, Self::Sqlite(path) if !path.exists())
    }

    /// Names the database for the log, without any password.
    pub(super) fn describe(&self) -> Result<String> {
        Ok(match self {
            Self::Sqlite(path) => {
                let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                format!("the SQLite file {}", path.display())
            }
            Self::Postgres(text) => PostgresSettings::new(text)?.to_string(),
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
