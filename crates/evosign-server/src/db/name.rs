//! Tells a PostgreSQL connection string from the name of a SQLite file.
//!
//! Invariant: a mistyped connection string never becomes a new file. A server that was meant to
//! share a database would serve from that file alone.

use std::path::Path;

use super::postgres::conninfo;
use crate::{Error, Result};

/// Whether `name`, as given on a command line, is a connection string and not a file's path.
/// Refuses what only looks like a connection string, and whatever holds a password.
pub fn names_postgres(name: &str) -> Result<bool> {
    if name.starts_with("./") || !looks_like_connection_string(name) {
        return Ok(false);
    }
    let parameters = conninfo::parse(name);
    if mentions_password(name) || parameters.as_ref().is_ok_and(conninfo::has_secret) {
        return Err(Error::setting(
            "it holds a password, which any user of this host can read: put that in PGPASSWORD or ~/.pgpass",
        ));
    }
    match (parameters, Path::new(name).is_file()) {
        (Ok(_), false) => Ok(true),
        (Ok(_), true) => Err(Error::setting(
            "it is a connection string, but a SQLite file of that very name exists and may hold this \
             server's records. To go on with that file, put ./ before its name",
        )),
        (Err(_), true) => Ok(false),
        (Err(error), false) => Err(Error::setting(format!(
            "it looks like a connection string, but {error}. Write postgres://USER@HOST/DATABASE or \
             'host=HOST dbname=DATABASE'; for a file, start its path with ./"
        ))),
    }
}

fn looks_like_connection_string(name: &str) -> bool {
    let first_part = name.split('/').next().unwrap_or_default();
    let has_setting = name.split([' ', '\t', '\n', ';', '?', '&']).any(|word| {
        word.split_once('=').is_some_and(|(keyword, _)| conninfo::keyword(keyword).is_some())
    });
    name.trim().is_empty()
        || first_part.contains(['=', ':', '@'])
        || name.contains("://")
        || has_setting
}

/// Finds a password even where `name` does not parse, or parses otherwise than it was meant.
fn mentions_password(name: &str) -> bool {
    let joined = name.split_whitespace().collect::<String>().to_lowercase();
    let after_scheme = joined.split_once("://").map(|(_, rest)| rest);
    let before_query = after_scheme.and_then(|rest| rest.split('?').next());
    let user = before_query.and_then(|rest| rest.rsplit_once('@'));
    user.is_some_and(|(user, _)| user.contains(':'))
        || joined.contains("password=")
        || joined.contains("pwd=")
}

#[cfg(test)]
mod tests {
    use super::names_postgres;

    #[test]
    fn a_name_is_a_file_a_server_or_refused() {
        for file in ["med.db", "evosign", "/var/lib/a:b/host=1.db", "./host=h", "../my db"] {
            assert!(!names_postgres(file).unwrap(), "{file}");
        }
        for server in [
            "postgres://",
            "postgresql://u@h:1,[::1]:2/d?sslmode=require",
            "postgres://h:5432/d?user=a@b",
            "host=/run/postgresql",
            " dbname = 'my db' ",
            "service=evosign",
        ] {
            assert!(names_postgres(server).unwrap(), "{server}");
        }
        for mistake in [
            "",
            "postgres:/h/d",
            "Postgres://h/d",
            " postgres://h/d",
            "jdbc:postgresql://h/d",
            "mysql://h/d",
            "h:5432/d",
            "u@h/d",
            "hots=h",
            "Host=h;Database=d",
            "evosign host=/run/postgresql",
            "/run/postgresql dbname=d",
            ":memory:",
        ] {
            let error = names_postgres(mistake).unwrap_err().to_string();
            assert!(error.contains("looks like"), "{mistake}: {error}");
        }
    }

    #[test]
    fn a_password_is_refused_in_every_form_and_never_repeated() {
        for name in [
            "postgres://u:sesame@h/d",
            "postgres://u:12/sesame@h/d",
            "postgres://u:sesame?@h/d",
            "postgres://h/d?password=sesame",
            "postgres://h/d?p%61ssword=sesame",
            "host=h password = 'sesame'",
            "host=h sslpassword=sesame",
            "host=h scram_client_key=sesame",
            "dbname=postgres://u:sesame@h/d",
            "Server=h;Pwd=sesame",
            "pg://u:sesame@h",
        ] {
            let error = names_postgres(name).unwrap_err().to_string();
            assert!(error.contains("PGPASSWORD") && !error.contains("sesame"), "{name}: {error}");
        }
    }
}
