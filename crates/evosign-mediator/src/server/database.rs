//! Which database a replica keeps its records in.

use std::fmt;
use std::path::PathBuf;

use evosign_server::db::{Place, names_postgres};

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

    pub(super) fn into_place(self) -> Place {
        match self {
            Self::Sqlite(path) => Place::Sqlite(path),
            Self::Postgres(text) => Place::Postgres(text),
        }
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
