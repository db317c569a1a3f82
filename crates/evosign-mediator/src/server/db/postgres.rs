//! The PostgreSQL backend. Replicas sign concurrently under a shared lock, and a revocation takes
//! that lock exclusively.

use std::collections::HashMap;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, NoTls, Statement};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Connection, Lock, Value, failed};
use crate::Result;
use crate::pki::provider;

const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Postgres {
    client: Client,
    statements: HashMap<&'static str, Statement>,
}

impl Postgres {
    pub(super) fn connect(url: &str) -> Result<Self> {
        let mut config: Config = url.parse().map_err(failed)?;
        config
            .connect_timeout(TIMEOUT)
            .tcp_user_timeout(2 * TIMEOUT)
            .keepalives_idle(TIMEOUT)
            .application_name("evosign");
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let client = match std::env::var_os("PGSSLROOTCERT") {
            None => config.connect(NoTls),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(
                    CertificateDer::pem_file_iter(path).map_err(failed)?.flatten(),
                );
                let tls = ClientConfig::builder_with_provider(provider())
                    .with_safe_default_protocol_versions()
                    .map_err(failed)?;
                config.ssl_mode(SslMode::Require).connect(MakeRustlsConnect::new(
                    tls.with_root_certificates(roots).with_no_client_auth(),
                ))
            }
        };
        let mut postgres = Self { client: client.map_err(failed)?, statements: HashMap::new() };
        // Timeouts free the locks of a replica that hangs. Commits are made synchronous, whatever
        // the server's default is.
        postgres.script(
            "SET statement_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'; SET client_min_messages = warning;
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply'",
        )?;
        Ok(postgres)
    }
}

impl Connection for Postgres {
    /// Takes an advisory lock, whose number is `evosign` in ASCII.
    fn begin(&mut self, lock: Lock) -> Result<()> {
        let kind = if matches!(lock, Lock::Shared) { "_shared" } else { "" };
        self.script(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock{kind}(28559193697511278)"))
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).map_err(failed)
    }

    fn row(&mut self, sql: &'static str, parameters: &[Value]) -> Result<Option<Vec<Value>>> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql, self.client.prepare(sql).map_err(failed)?);
        }
        let parameters = parameters.iter().map(|parameter| match parameter {
            Value::Number(number) => number as &(dyn ToSql + Sync),
            Value::Bytes(bytes) => bytes,
        });
        let Some(row) = self
            .client
            .query_opt(&self.statements[sql], &parameters.collect::<Vec<_>>())
            .map_err(failed)?
        else {
            return Ok(None);
        };
        let values = row.columns().iter().enumerate().map(|(at, column)| match *column.type_() {
            Type::INT8 => row.try_get(at).map(Value::Number),
            _ => row.try_get(at).map(Value::Bytes),
        });
        values.collect::<Result<_, _>>().map(Some).map_err(failed)
    }
}
