//! Turns a connection string and its defaults into the driver's settings for each server.
//!
//! Invariant: a setting that asks for protection is honoured or refused, never passed over.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};

use super::DEADLINE;
use super::conninfo::{self, Parameters};
use super::defaults::{self, Environment};
use super::tls::Tls;
use crate::{Error, Result};

/// Keywords for what the driver cannot do, each with the values that ask for none of it.
const UNSUPPORTED: [(&str, &[&str]); 13] = [
    ("gssencmode", &["disable", "prefer"]),
    ("min_protocol_version", &["3.0"]),
    ("oauth_client_id", &[]),
    ("oauth_issuer", &[]),
    ("replication", &["0", "false", "no", "off"]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("scram_client_key", &[]),
    ("scram_server_key", &[]),
    ("sslcertmode", &["allow", "disable"]),
    ("sslcrldir", &[]),
    ("sslpassword", &[]),
    // The others ask for a standby, which cannot be written to.
    ("target_session_attrs", &["any", "primary", "read-write"]),
];

/// How to reach a PostgreSQL database. `Display` describes it for a log, without any password.
pub struct PostgresSettings {
    pub(super) servers: Vec<Server>,
    pub(super) tls: Tls,
    /// The time allowed for each attempt to connect.
    pub(super) connect_timeout: Duration,
    user: String,
    dbname: String,
}

/// One of the servers that are tried in turn.
pub(super) struct Server {
    /// Its host and port, for messages.
    pub(super) name: String,
    pub(super) is_unix_socket: bool,
    pub(super) config: Config,
}

impl PostgresSettings {
    /// Reads a connection string, and whatever libpq would read with it.
    pub fn new(text: &str) -> Result<Self> {
        Self::with_environment(text, &|name| match name {
            "HOME" => std::env::home_dir()?.into_os_string().into_string().ok(),
            _ => std::env::var(name).ok(),
        })
    }

    /// Like [`new`](Self::new), with `environment` in place of the process's variables.
    pub fn with_environment(
        text: &str,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let all = defaults::fill_in(conninfo::parse(text)?, environment)?;
        for (keyword, harmless) in UNSUPPORTED {
            if all.get(keyword).is_some_and(|value| !harmless.contains(&&**value)) {
                return Err(Error::setting(format!(
                    "evosign does not support this value of PostgreSQL's setting `{keyword}`"
                )));
            }
        }
        let user = match all.get("user") {
            Some(user) => user.clone(),
            None => whoami::username().map_err(|_| Error::setting("it names no user"))?,
        };
        let dbname = all.get("dbname").unwrap_or(&user).clone();
        let mut common = common_config(&all)?;
        common.user(&user).dbname(&dbname);
        Ok(Self {
            servers: servers(&all, &common, environment)?,
            tls: Tls::new(&all, environment)?,
            connect_timeout: positive(&all, "connect_timeout")?.map_or(DEADLINE, seconds),
            user,
            dbname,
        })
    }
}

impl fmt::Display for PostgresSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { user, dbname, tls, .. } = self;
        let names: Vec<_> = self.servers.iter().map(|server| &*server.name).collect();
        write!(f, "PostgreSQL's {dbname} at {}, as {user}, ", names.join(" or "))?;
        write!(f, "with sslmode={}", tls.mode.name())
    }
}

impl fmt::Debug for PostgresSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The settings that do not depend on the server.
fn common_config(all: &Parameters) -> Result<Config> {
    let mut config = Config::new();
    let name = all.get("application_name").or(all.get("fallback_application_name"));
    config.application_name(name.map_or("evosign", String::as_str));
    if let Some(options) = all.get("options") {
        config.options(options);
    }
    if all.get("target_session_attrs").is_some_and(|wanted| wanted != "any") {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    config.channel_binding(match all.get("channel_binding").map(String::as_str) {
        None | Some("prefer") => ChannelBinding::Prefer,
        Some("disable") => ChannelBinding::Disable,
        Some("require") => ChannelBinding::Require,
        Some(_) => return Err(invalid("channel_binding")),
    });

    config.keepalives(parsed::<i32>(all, "keepalives")? != Some(0));
    config.keepalives_idle(positive(all, "keepalives_idle")?.map_or(DEADLINE, seconds));
    if let Some(interval) = positive(all, "keepalives_interval")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count) = positive(all, "keepalives_count")?.or(positive(all, "keepalives_retries")?)
    {
        config.keepalives_retries(count);
    }
    if let Some(millis) = positive(all, "tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(millis.into()));
    }
    Ok(config)
}

/// `host`, `hostaddr` and `port` are lists with one entry for each server. One port serves for all.
fn servers(all: &Parameters, common: &Config, environment: Environment) -> Result<Vec<Server>> {
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(|keyword| {
        all.get(keyword).map_or(Vec::new(), |list| list.split(',').map(str::trim).collect())
    });
    let count = hosts.len().max(addresses.len()).max(1);
    let fits = |list: &[&str]| list.is_empty() || list.len() == count;
    if !(fits(&hosts) && fits(&addresses) && (fits(&ports) || ports.len() == 1)) {
        return Err(Error::setting("the lists of hosts, addresses and ports differ in length"));
    }
    let passwords = all.get("passfile").map(PathBuf::from);
    let passwords = passwords.or_else(|| defaults::in_home(".pgpass", environment));

    let server = |at: usize| {
        let [host, address, port] =
            [hosts.get(at), addresses.get(at), ports.get(at).or(ports.first())]
                .map(|entry| entry.copied().filter(|entry| !entry.is_empty()));
        let host = host.or(address).unwrap_or(usual_socket_folder());
        let port = port.map_or(Ok(5432), u16::from_str).map_err(|_| invalid("port"))?;
        let mut config = common.clone();
        config.host(host).port(port);
        if let Some(address) = address {
            config.hostaddr(address.parse().map_err(|_| invalid("hostaddr"))?);
        }
        let stored = || {
            let host = if host == usual_socket_folder() { "localhost" } else { host };
            let wanted = [host, &port.to_string(), common.get_dbname()?, common.get_user()?];
            defaults::stored_password(passwords.as_ref()?, wanted)
        };
        if let Some(password) = all.get("password").cloned().or_else(stored) {
            config.password(password);
        }
        let is_unix_socket = host.starts_with('/') && address.is_none();
        Ok(Server { name: format!("{host}:{port}"), is_unix_socket, config })
    };
    (0..count).map(server).collect()
}

/// Where libpq looks for a local server: Linux distributions use the first, others the second.
fn usual_socket_folder() -> &'static str {
    let packaged = "/var/run/postgresql";
    if Path::new(packaged).is_dir() { packaged } else { "/tmp" }
}

fn parsed<T: FromStr>(all: &Parameters, keyword: &str) -> Result<Option<T>> {
    all.get(keyword).map(|value| value.trim().parse().map_err(|_| invalid(keyword))).transpose()
}

/// A number, of which zero and below stand for the default.
fn positive(all: &Parameters, keyword: &str) -> Result<Option<u32>> {
    Ok(parsed::<i32>(all, keyword)?.filter(|number| *number > 0).map(i32::unsigned_abs))
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

fn invalid(keyword: &str) -> Error {
    Error::setting(format!("the value of PostgreSQL's setting `{keyword}` is not valid"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn read(text: &str, variables: &[(&str, &str)]) -> Result<PostgresSettings> {
        let environment =
            |name: &str| variables.iter().find(|(it, _)| *it == name).map(|it| it.1.to_owned());
        PostgresSettings::with_environment(text, &environment)
    }

    #[test]
    fn the_string_wins_over_the_service_and_the_service_over_the_environment() {
        let home = tempfile::tempdir().unwrap();
        let service =
            "[other]\nuser=no\n[ours]\n# Two servers\nhost=a,b\nport=1\ndbname=no\n[last]\nuser=no";
        std::fs::write(home.path().join(".pg_service.conf"), service).unwrap();
        let passwords = home.path().join(".pgpass");
        std::fs::write(&passwords, "b:2:*:*:no\nb:1:d:*:se\\:same\n").unwrap();
        std::fs::set_permissions(&passwords, PermissionsExt::from_mode(0o600)).unwrap();

        let variables = [
            ("HOME", home.path().to_str().unwrap()),
            ("PGHOST", "no"),
            ("PGUSER", "u"),
            ("PGSSLMODE", "require"),
        ];
        let settings = read("service=ours dbname=d", &variables).unwrap();
        assert_eq!(
            settings.to_string(),
            "PostgreSQL's d at a:1 or b:1, as u, with sslmode=require"
        );
        let found: Vec<_> = settings.servers.iter().map(|it| it.config.get_password()).collect();
        assert_eq!(found, [None, Some(&b"se:same"[..])]);
    }

    #[test]
    fn protection_that_cannot_be_given_is_refused() {
        for (text, cause) in [
            ("gssencmode=require", "gssencmode"),
            ("require_auth=scram-sha-256", "require_auth"),
            ("sslmode=verify_full", "sslmode"),
            ("sslmode=''", "sslmode"),
            ("sslmode=verify-ca", "root certificate"),
            ("sslrootcert=/missing", "/missing"),
            ("sslrootcert=system sslmode=require", "verify-full"),
            ("host=a,b port=1,2,3", "differ in length"),
            ("port=x", "port"),
            ("service=missing", "missing"),
        ] {
            let error = read(&format!("user=u {text}"), &[]).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
