//! The mediator: an HTTPS server in front of one thread that signs users' requests and records them
//! in a database. Create a replica's files with [`init`], then run it with [`Mediator`].

mod database;
mod engine;
mod http;
mod key;
mod ledger;
mod metrics;
mod replica;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use evosign::store::{KeyFile, Passphrase};
use evosign_server::{Log, addresses_for};

pub use database::Database;
pub use replica::init;
pub(crate) use replica::parse_mark;

use crate::ends::Ends;
use crate::files::with_suffix;
use crate::{Certificate, Error, Result, Trust};
use engine::{Engine, Status};
use key::SharedKey;
use ledger::Home;
use replica::Replica;

const ERASE_EVERY: Duration = Duration::from_millis(100);
/// How long a stopping replica waits for a database call that is under way.
const LAST_CALL: Duration = Duration::from_secs(2);

/// The settings of a [`Mediator`] that have defaults.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where to listen. By default, the port of the certificate's URL: on the URL's host if that is
    /// an IP address or `localhost`, and otherwise on all addresses.
    pub listen: Option<SocketAddr>,
    /// Where to keep the mediator's records. By default, SQLite in `NAME.db`; the replica then
    /// refuses a user who also names a replica that is not served from that file.
    pub database: Option<Database>,
    /// Lets a replica that replaces another start without that one's database. It then refuses
    /// every user who was certified before it.
    pub start_afresh: bool,
    /// The certificate ids of earlier replicas of this URL that never answered a request. The
    /// database need not know those.
    pub never_served: Vec<[u8; 32]>,
    /// How long a period of an evolving key lasts once it has signed. By default, a minute.
    pub evolve_every: Duration,
    /// The most requests a second that one certificate may make. By default, 2,000.
    pub rate: u32,
}

/// A replica that is ready to serve.
pub struct Mediator {
    engine: Engine,
    listener: TcpListener,
    tls: rustls::ServerConfig,
    service: http::Service,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: None,
            database: None,
            start_afresh: false,
            never_served: Vec::new(),
            evolve_every: Duration::from_secs(60),
            rate: 2000,
        }
    }
}

impl Mediator {
    /// Opens the replica `name` and its database, applies the revocation list `crl`, and binds the
    /// port. `key` is the open `name.key`, and `passphrase` decrypts `name.pem`. `report` is called
    /// with each line for the operator's log.
    pub fn open(
        name: &Path,
        key: KeyFile,
        passphrase: Option<&Passphrase>,
        (trust, crl): (Trust, PathBuf),
        options: Options,
        report: impl Fn(&str) + Send + 'static,
    ) -> Result<Self> {
        if key.is_enrolled() {
            return Err(evosign::Error::KeyIsEnrolled.into());
        }
        let (replica, tls) = Replica::open(name, &key, passphrase, &trust.ca)?;
        let Ends { stolen_at, retired_at } = trust.ends_of_replica(&replica.certificate);
        if stolen_at.is_some() || retired_at.is_some_and(|at| key.key().period() >= at) {
            return Err(Error::unusable("this replica's key is listed as stolen or retired"));
        }
        let listener = bind(options.listen, &replica)?;
        let home = Home {
            is_default: options.database.is_none(),
            database: options
                .database
                .unwrap_or(Database::Sqlite(with_suffix(name, ".db")))
                .into_place(),
            start_afresh: options.start_afresh,
            never_served: options.never_served,
        };
        let log = Log::start(report).map_err(Error::unusable)?;
        log.line(format!("the database is {}", home.database.describe()?));

        let key = SharedKey::new(key, options.evolve_every, retired_at, log.clone());
        let status = Arc::new(Status::new(log));
        let (url, ca) = (replica.url.clone(), trust.ca.clone());
        let opened = Engine::open(replica, key, home, (ca, crl), Arc::clone(&status));
        status.log.flush();
        let (engine, jobs) = opened?;
        let service = http::Service::new(url, trust, jobs, status, options.rate);
        Ok(Self { engine, listener, tls, service })
    }

    /// The replica's certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.engine.replica.certificate
    }

    /// The address on which the replica listens.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(Error::unusable)
    }

    /// Serves until `stop` is set, and then answers the requests that are under way. It returns
    /// within a few seconds, with the key's period erased, even if the database does not answer.
    pub fn run(self, stop: &AtomicBool) -> Result<()> {
        let Self { engine, listener, tls, service } = self;
        let cannot_serve = |error: io::Error| Error::unusable(format!("cannot serve: {error}"));
        let (key, log) = (engine.key.clone(), engine.status.log.clone());

        // The engine's thread may be left behind in a database call. Dropping `is_running` tells of
        // its end.
        let (is_running, engine_end) = mpsc::channel::<()>();
        let engine = thread::Builder::new().spawn(move || {
            engine.run();
            drop(is_running);
        });
        let engine = engine.map_err(cannot_serve)?;
        let served = thread::scope(|scope| {
            let (is_serving, serving_end) = mpsc::channel::<()>();
            let key = &key;
            thread::Builder::new().spawn_scoped(scope, move || {
                while serving_end.recv_timeout(ERASE_EVERY) == Err(RecvTimeoutError::Timeout) {
                    // The engine makes the same call, and stops serving if it fails.
                    key.erase_if_over().ok();
                }
            })?;
            let served =
                service.serve(listener, tls, || stop.load(Relaxed) || engine.is_finished());
            drop(is_serving);
            served
        });
        key.close();
        engine_end.recv_timeout(LAST_CALL).ok();
        log.flush();
        served.map_err(cannot_serve)?;
        if stop.load(Relaxed) { Ok(()) } else { Err(Error::unusable("the signing thread failed")) }
    }
}

impl std::fmt::Debug for Mediator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mediator").field("listener", &self.listener).finish_non_exhaustive()
    }
}

fn bind(address: Option<SocketAddr>, replica: &Replica) -> Result<TcpListener> {
    let addresses = address.map_or_else(
        || addresses_for(&replica.url.host, replica.url.port),
        |address| vec![address],
    );
    TcpListener::bind(&addresses[..])
        .map_err(|error| Error::unusable(format!("cannot listen on {}: {error}", addresses[0])))
}
