//! Where libpq finds what a connection string leaves out: in a service file, then in environment
//! variables, and a password last of all in `~/.pgpass`.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::conninfo::{self, KEYWORDS, Parameters};
use crate::{Error, Result};

/// Looks up an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Adds the defaults to `given`, and drops the empty values, which stand for the built-in ones.
pub(super) fn fill_in(given: Parameters, environment: Environment) -> Result<Parameters> {
    let variables = KEYWORDS.iter().filter(|(_, variable)| !variable.is_empty());
    let mut all: Parameters = variables
        .filter_map(|(keyword, variable)| Some((*keyword, environment(variable)?)))
        .collect();
    if let Some(name) = given.get("service").or(all.get("service")).filter(|it| !it.is_empty()) {
        all.extend(service(name, environment)?);
    }
    all.extend(given);
    // As in libpq. An empty one would silently cancel a stricter setting.
    for keyword in ["sslmode", "channel_binding", "gssencmode", "target_session_attrs"] {
        if all.get(keyword).is_some_and(String::is_empty) {
            return Err(Error::setting(format!("PostgreSQL's setting `{keyword}` is empty")));
        }
    }
    all.retain(|_, value| !value.is_empty());
    Ok(all)
}

pub(super) fn in_home(name: &str, environment: Environment) -> Option<PathBuf> {
    environment("HOME").map(|home| Path::new(&home).join(name))
}

/// The first password in `file` for this host, port, database and user. Like libpq, it ignores a
/// file that others may read.
pub(super) fn stored_password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    if file.metadata().ok()?.permissions().mode() & 0o077 != 0 {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let fields = password_fields(line);
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

/// Splits at each colon that has no backslash before it.
fn password_fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.extend(characters.next()),
            ':' => fields.push(std::mem::take(&mut field)),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}

/// The section `[name]` of the user's service file, or else of the system's.
fn service(name: &str, environment: Environment) -> Result<Parameters> {
    let own = environment("PGSERVICEFILE").map(PathBuf::from);
    let own = own.or_else(|| in_home(".pg_service.conf", environment));
    let system = environment("PGSYSCONFDIR").unwrap_or_else(|| "/etc/postgresql-common".into());
    for path in own.into_iter().chain([Path::new(&system).join("pg_service.conf")]) {
        let in_file = |reason: String| Error::setting(format!("{}: {reason}", path.display()));
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            read => read.map_err(|error| in_file(error.to_string()))?,
        };
        if let Some(found) = section(&text, name).map_err(|error| in_file(error.to_string()))? {
            return Ok(found);
        }
    }
    Err(Error::setting(format!("no service file defines the PostgreSQL service {name:?}")))
}

fn section(text: &str, name: &str) -> Result<Option<Parameters>> {
    let mut lines = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    if !lines.any(|line| line == format!("[{name}]")) {
        return Ok(None);
    }
    let own: Vec<_> = lines.take_while(|line| !line.starts_with('[')).collect();
    let mut parameters = Parameters::new();
    // In a service file the first value counts, so it is set last.
    for line in own.into_iter().rev() {
        let (word, value) =
            line.split_once('=').ok_or_else(|| Error::setting("a line is not keyword=value"))?;
        conninfo::set(&mut parameters, word.trim(), value.trim().to_owned())?;
    }
    Ok(Some(parameters))
}
