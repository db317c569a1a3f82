//! Parses libpq's two forms of connection string: a URL, and `keyword=value` pairs.
//!
//! The driver's own parser will not do: it refuses `sslmode=verify-full` and `sslrootcert`, and
//! does not say which settings were left out, so that the environment could fill them in.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use crate::{Error, Result};

/// The value of each keyword that was given.
pub(crate) type Parameters = BTreeMap<&'static str, String>;

/// Every keyword of libpq, with the environment variable that gives its default, if any does.
pub(super) const KEYWORDS: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssdelegation", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    // The driver's name for `keepalives_count`.
    ("keepalives_retries", ""),
    ("krbsrvname", ""),
    ("load_balance_hosts", ""),
    ("max_protocol_version", ""),
    ("min_protocol_version", ""),
    ("oauth_client_id", ""),
    ("oauth_client_secret", ""),
    ("oauth_issuer", ""),
    ("oauth_scope", ""),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("replication", ""),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("scram_client_key", ""),
    ("scram_server_key", ""),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", ""),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslkeylogfile", ""),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", ""),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];

const SECRETS: [&str; 5] =
    ["password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"];

/// Parses either form. Of a keyword that is given twice, the last value counts.
pub(crate) fn parse(text: &str) -> Result<Parameters> {
    match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
        Some(rest) => parse_url(rest),
        None => parse_pairs(text),
    }
}

/// Returns `word` if it is one of libpq's keywords.
pub(crate) fn keyword(word: &str) -> Option<&'static str> {
    KEYWORDS.iter().map(|(keyword, _)| *keyword).find(|keyword| *keyword == word)
}

pub(crate) fn has_secret(parameters: &Parameters) -> bool {
    SECRETS.iter().any(|secret| parameters.contains_key(secret))
}

fn parse_pairs(text: &str) -> Result<Parameters> {
    let mut parameters = Parameters::new();
    let mut rest = text.trim_ascii_start();
    loop {
        let (word, after) = rest
            .split_once('=')
            .ok_or_else(|| Error::setting("it is neither a URL nor a list of keyword=value"))?;
        let (value, after) = take_value(after.trim_ascii_start())?;
        set(&mut parameters, word.trim_ascii_end(), value)?;
        rest = after.trim_ascii_start();
        if rest.is_empty() {
            return Ok(parameters);
        }
    }
}

/// Returns the value at the start of `text`, and what follows it. A value ends at a blank, or is in
/// single quotes. A backslash makes the next character part of it.
fn take_value(text: &str) -> Result<(String, &str)> {
    let is_quoted = text.starts_with('\'');
    let mut characters = text[usize::from(is_quoted)..].chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            None if is_quoted => return Err(Error::setting("a quote in it is not closed")),
            None => break,
            Some('\\') => value.extend(characters.next()),
            Some('\'') if is_quoted => break,
            Some(blank) if !is_quoted && blank.is_ascii_whitespace() => break,
            Some(other) => value.push(other),
        }
    }
    Ok((value, characters.as_str()))
}

/// Parses `[user[:password]@][host[:port][,...]][/dbname][?keyword=value[&...]]`.
fn parse_url(text: &str) -> Result<Parameters> {
    let mut parameters = Parameters::new();
    let (credentials, rest) = match text.split_once('@') {
        Some((credentials, rest)) if !credentials.contains('/') => (credentials, rest),
        _ => ("", text),
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let user = match credentials.split_once(':') {
        Some((user, password)) => {
            set(&mut parameters, "password", decoded(password)?)?;
            user
        }
        None => credentials,
    };
    let (hosts, ports): (Vec<_>, Vec<_>) =
        servers.split(',').map(host_and_port).collect::<Result<_>>()?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    for (word, value) in [("user", user), ("host", &hosts), ("port", &ports), ("dbname", dbname)] {
        if !value.is_empty() {
            set(&mut parameters, word, decoded(value)?)?;
        }
    }

    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (word, value) = pair
            .split_once('=')
            .ok_or_else(|| Error::setting("a parameter after its `?` has no value"))?;
        match (&*decoded(word)?, decoded(value)?) {
            // JDBC's spelling, which libpq takes too.
            ("ssl", value) if value == "true" => set(&mut parameters, "sslmode", "require".into())?,
            (word, value) => set(&mut parameters, word, value)?,
        }
    }
    Ok(parameters)
}

fn host_and_port(server: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else {
        return Ok(server.split_once(':').unwrap_or((server, "")));
    };
    match bracketed.split_once(']') {
        Some((address, "")) => Ok((address, "")),
        Some((address, rest)) if rest.starts_with(':') => Ok((address, &rest[1..])),
        _ => Err(Error::setting("an IPv6 address in it is not of the form [ADDRESS]:PORT")),
    }
}

fn decoded(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| Error::setting("a %-escape in it is not UTF-8"))
}

pub(super) fn set(parameters: &mut Parameters, word: &str, value: String) -> Result<()> {
    let keyword =
        keyword(word).ok_or_else(|| Error::setting("it has a keyword that libpq does not"))?;
    parameters.insert(keyword, value);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn both_forms_read_as_in_libpq() {
        for (text, expected) in [
            ("postgres://", ""),
            ("postgresql://u@h:5/d", "dbname=d host=h port=5 user=u"),
            ("postgres://a,[::1]:6/d%20b", "dbname=d b host=a,::1 port=,6"),
            (
                "postgres://%2Frun%2Fpg/d?user=a@b&ssl=true",
                "dbname=d host=/run/pg sslmode=require user=a@b",
            ),
            ("postgres://h/d?host=other&dbname=e", "dbname=e host=other"),
            (
                "host = h\tdbname='it\\'s mine' user=a\\ b port=''",
                "dbname=it's mine host=h port= user=a b",
            ),
            ("port=1 port=2", "port=2"),
        ] {
            let found = parse(text).unwrap().into_iter().map(|(key, it)| format!("{key}={it}"));
            assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{text}");
        }
        for text in ["", "host", "host='h", "host=h d", "postgres://[::1", "postgres://h?sslmode"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
