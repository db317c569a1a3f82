//! The PostgreSQL backend. Shared transactions run concurrently, under one advisory lock.
//!
//! Invariants: no call waits longer than [`DEADLINE`]. Nothing is kept in the session between
//! transactions, neither settings nor prepared statements, so a pooler such as PgBouncer may give
//! each transaction another session.

pub(super) mod conninfo;
mod defaults;
mod settings;
mod tls;
mod verifier;

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{DbError, Severity, SqlState};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

pub use settings::PostgresSettings;

use super::{Connection, Lock, Value};
use crate::{Error, Result};
use settings::Server;

const DEADLINE: Duration = Duration::from_secs(5);
/// The timeouts free the locks of a client that hangs or has given up. Commits are made
/// synchronous whatever the server's default is, and warnings must reach [`Postgres::commit`].
const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = '6s';
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply'";
/// The number of the advisory lock: `evosign` in ASCII.
const LOCK: i64 = 28559193697511278;

type Link =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// A connection to a server.
pub struct Postgres {
    client: Client,
    link: Link,
    runtime: Background,
}

/// A runtime that does not wait, when it is dropped, for a name lookup that hangs.
struct Background(Option<Runtime>);

impl Postgres {
    /// Connects to the first of the servers that lets it in.
    pub fn connect(settings: &PostgresSettings) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Background(Some(runtime.map_err(Error::database)?));
        let mut reasons = Vec::new();
        for server in &settings.servers {
            match runtime.block_on(connect_to(server, settings)) {
                Ok((client, link)) => return Ok(Self { client, link, runtime }),
                Err(reason) => reasons.push(format!("{}: {reason}", server.name)),
            }
        }
        Err(Error::Database(reasons.join("; ")))
    }

    /// Runs one request within the deadline. Also returns the last warning that came with it.
    fn call<T>(
        &mut self,
        request: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<(T, Option<DbError>)> {
        let Self { client, link, runtime } = self;
        let (mut request, mut warning) = (pin!(request(client)), None);
        let exchange = poll_fn(|context| {
            let lost = loop {
                match link.poll_message(context) {
                    Poll::Pending => break None,
                    Poll::Ready(Some(Ok(AsyncMessage::Notice(notice))))
                        if notice.parsed_severity().is_none_or(|it| it == Severity::Warning) =>
                    {
                        warning = Some(notice);
                    }
                    Poll::Ready(Some(Ok(_))) => {}
                    Poll::Ready(Some(Err(error))) => break Some(Error::database(error)),
                    Poll::Ready(None) => break Some(Error::Database("it hung up".to_owned())),
                }
            };
            // A server that hangs up may have said why, so the answer comes first.
            match (request.as_mut().poll(context), lost) {
                (Poll::Pending, Some(error)) => Poll::Ready(Err(error)),
                (answer, _) => answer.map_err(Error::database),
            }
        });
        let answer = runtime.block_on(async { timeout(DEADLINE, exchange).await }).map_err(|_| {
            Error::Database(format!(
                "no answer in {DEADLINE:?}: it is frozen, or waits for a lock or a synchronous standby"
            ))
        })?;
        Ok((answer?, warning))
    }
}

impl Connection for Postgres {
    fn begin(&mut self, lock: Lock) -> Result<()> {
        let kind = if matches!(lock, Lock::Shared) { "_shared" } else { "" };
        self.script(&format!("{BEGIN}; SELECT pg_advisory_xact_lock{kind}({LOCK})"))
    }

    /// When the wait for a synchronous standby is cancelled, PostgreSQL reports success and adds
    /// only a warning, in the server's language. So any warning counts as a failure.
    fn commit(&mut self) -> Result<()> {
        match self.call(async |client| client.batch_execute("COMMIT").await)? {
            ((), None) => Ok(()),
            ((), Some(warning)) => {
                Err(Error::Database(format!("a commit may not be durable: {}", warning.message())))
            }
        }
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.call(async |client| client.batch_execute(sql).await).map(drop)
    }

    fn rows(&mut self, sql: &'static str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let typed = parameters.iter().map(|parameter| match parameter {
            Value::Number(number) => (number as &(dyn ToSql + Sync), Type::INT8),
            Value::Bytes(bytes) => (bytes as _, Type::BYTEA),
        });
        let typed: Vec<_> = typed.collect();
        let (rows, _) = self.call(async |client| client.query_typed(sql, &typed).await)?;
        let values = |row: &tokio_postgres::Row| {
            let value = |(at, column): (usize, &tokio_postgres::Column)| match *column.type_() {
                Type::INT8 => row.try_get(at).map(Value::Number),
                _ => row.try_get(at).map(Value::Bytes),
            };
            row.columns().iter().enumerate().map(value).collect()
        };
        rows.iter().map(values).collect::<Result<_, _>>().map_err(Error::database)
    }
}

impl Background {
    fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.0.as_ref().expect("only `drop` takes it").block_on(future)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Tries `server` in each way that the `sslmode` allows. The error says why each failed.
async fn connect_to(
    server: &Server,
    settings: &PostgresSettings,
) -> Result<(Client, Link), String> {
    let PostgresSettings { tls, connect_timeout, .. } = settings;
    let attempts = if server.is_unix_socket { &[SslMode::Disable] } else { tls.mode.attempts() };
    let mut reasons = Vec::new();
    for attempt in attempts {
        let mut config = server.config.clone();
        config.ssl_mode(*attempt).ssl_negotiation(tls.negotiation);
        let connecting = config.connect(MakeRustlsConnect::new(tls.config.clone()));
        match timeout(*connect_timeout, connecting).await {
            Ok(Ok(connected)) => return Ok(connected),
            // Only a refusal by the server's `pg_hba.conf` leads on. A handshake that fails here might succeed in
            // libpq, so it must not end in a link in clear.
            Ok(Err(error))
                if error.code() != Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) =>
            {
                reasons.push(Error::database(error).to_string());
                break;
            }
            Ok(Err(error)) => reasons.push(Error::database(error).to_string()),
            Err(_) => return Err(format!("no answer in {connect_timeout:?}")),
        }
    }
    reasons.dedup();
    Err(reasons.join(", and then "))
}
