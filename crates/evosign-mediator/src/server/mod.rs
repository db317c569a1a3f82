//! The mediator: an HTTPS server in front of one thread that signs users' requests and records them
//! in a database. Create a replica's files with [`init`], then run it with [`Mediator`].

mod db;
mod engine;
mod http;
mod ledger;
mod listener;
mod metrics;
mod replica;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use evosign::store::{KeyFile, Passphrase};

pub use db::Database;
pub use replica::init;

use crate::files::with_suffix;
use crate::{Certificate, Error, Result, Trust};
use engine::Engine;
use replica::Replica;

/// The settings of a [`Mediator`] that have defaults.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where to listen. By default, the port of the certificate's URL: on the URL's host if that is
    /// an IP address or `localhost`, and otherwise on all addresses.
    pub listen: Option<SocketAddr>,
    /// Where to keep the mediator's records. By default, SQLite in `NAME.db`.
    pub database: Option<Database>,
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
        Self { listen: None, database: None, evolve_every: Duration::from_secs(60), rate: 2000 }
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
        let (replica, tls) = Replica::open(name, key, passphrase, &trust.ca, options.evolve_every)?;
        let listener = bind(options.listen, &replica)?;
        let database =
            options.database.unwrap_or_else(|| Database::Sqlite(with_suffix(name, ".db")));
        let (url, ca) = (replica.url.clone(), trust.ca.clone());
        let (engine, jobs) = Engine::open(replica, database, trust.ca, crl, Box::new(report))?;
        let service = http::Service::new(url, ca, jobs, Arc::clone(&engine.metrics), options.rate);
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

    /// Serves until `stop` is set, and then answers the requests that are under way.
    pub fn run(self, stop: &AtomicBool) -> Result<()> {
        let Self { engine, listener, tls, service } = self;
        std::thread::scope(|scope| {
            let engine = std::thread::Builder::new()
                .spawn_scoped(scope, || engine.run())
                .map_err(Error::unusable)?;
            let served = listener::serve(listener, tls, service, || {
                stop.load(std::sync::atomic::Ordering::Relaxed) || engine.is_finished()
            });
            served.map_err(|error| Error::unusable(format!("cannot serve: {error}")))
        })
    }
}

impl std::fmt::Debug for Mediator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mediator").field("listener", &self.listener).finish_non_exhaustive()
    }
}

fn bind(address: Option<SocketAddr>, replica: &Replica) -> Result<TcpListener> {
    let hosts: Vec<IpAddr> = match (&*replica.url.host, replica.url.host.parse()) {
        (_, Ok(address)) => vec![address],
        ("localhost", _) => vec![Ipv4Addr::LOCALHOST.into()],
        _ => vec![Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()],
    };
    let addresses = address.map_or_else(
        || hosts.into_iter().map(|host| (host, replica.url.port).into()).collect(),
        |address| vec![address],
    );
    TcpListener::bind(&addresses[..])
        .map_err(|error| Error::unusable(format!("cannot listen on {}: {error}", addresses[0])))
}
