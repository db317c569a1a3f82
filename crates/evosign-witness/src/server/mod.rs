//! The witness. Make its files with [`init`], and run it with [`Witness`].
//!
//! `routes` checks signatures, and hands the rest to the `engine`, which owns the `ledger`. Beside
//! them the `watcher` reads the whole `fleet` for the `admin` address and the `notify` threads.

mod admin;
mod alert;
mod engine;
mod fleet;
mod identity;
mod ledger;
mod notify;
mod operator;
mod routes;
mod status;
mod watcher;

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use evosign::store::with_suffix;
use evosign_server::db::Place;
use evosign_server::{Door, Log};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub use identity::init;
pub use operator::Operator;

use crate::{Error, Result};
use admin::Admin;
use engine::Engine;
use identity::Identity;
use notify::Notifier;
use routes::Service;
use watcher::Watcher;

const USUAL_ADMIN_PORT: u16 = 9471;
/// A connection is asked to close long before this, so only a stalling client is cut off.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(45);

/// The settings of a [`Witness`]. Each is the flag of `evosign witness serve` with that name.
#[derive(Debug)]
#[allow(missing_docs, reason = "the command's help documents them")]
pub struct Options {
    pub db: Option<String>,
    pub listen: Option<SocketAddr>,
    pub admin: Option<SocketAddr>,
    /// The files of the certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub alert_url: Option<String>,
    pub on_alert: Option<OsString>,
    pub max_silence: Option<Duration>,
    pub rate: u32,
}

/// A witness that is ready to serve.
pub struct Witness {
    public: Door,
    private: Door,
    admin: Admin,
    place: Place,
}

impl Witness {
    /// Opens the witness `name` and its database, and binds its two addresses. `report` is called
    /// with each line for the operator's log.
    pub fn open(
        name: &Path,
        options: Options,
        report: impl Fn(&str) + Send + 'static,
    ) -> Result<Self> {
        let (identity, place) = (Identity::open(name)?, place_of(name, options.db.as_deref())?);
        let tls = options.tls.as_ref().map(|(chain, key)| tls_config(chain, key)).transpose()?;
        let public = bind_public(options.listen, &identity, tls.is_some())?;
        let private = match options.admin {
            Some(address) => bind(&[address])?,
            None => bind(&[USUAL_ADMIN_PORT, 0].map(|port| (Ipv4Addr::LOCALHOST, port).into()))?,
        };
        let addresses = public.local_addr().and_then(|public| Ok((public, private.local_addr()?)));
        let (public_address, admin_address) = addresses.map_err(Error::other)?;

        let log = Log::start(report).map_err(Error::other)?;
        let notifier =
            Notifier::start(log.clone(), options.on_alert, options.alert_url.as_deref())?;
        let engine = Engine::start(place.clone(), identity.signer.key().clone(), log.clone())?;
        log.line(format!(
            "this is {}, and its database is {}",
            identity.signer.key(),
            place.describe()?
        ));
        let fleet = Watcher::start(
            place.clone(),
            Arc::clone(&engine.health),
            options.max_silence,
            notifier,
        )?;
        log.line(format!("the fleet page is at http://{admin_address}/"));
        log.line(format!("listening on {public_address}"));

        let service = Arc::new(Service::new(identity, engine, log, options.rate));
        let (name, is_on_loopback) = (name.display().to_string(), admin_address.ip().is_loopback());
        let door = |listener, tls| Door { listener, tls, anonymous_lifetime: CONNECTION_LIFETIME };
        Ok(Self {
            public: door(public, tls),
            private: door(private, None),
            admin: Admin { service, fleet, name, is_on_loopback },
            place,
        })
    }

    /// Serves until `stop` is set, and then answers the requests that are under way.
    pub fn run(self, stop: &AtomicBool) -> Result<()> {
        let Self { public, private, admin, place } = self;
        let (log, routes) = (admin.service.log.clone(), admin.service.router());
        let serve = |door, routes| {
            let served = evosign_server::listen::<()>(
                door,
                routes,
                |_| None,
                log.clone(),
                || stop.load(Ordering::Relaxed),
            );
            stop.store(true, Ordering::Relaxed);
            served
        };
        let served = std::thread::scope(|scope| {
            let private = std::thread::Builder::new()
                .spawn_scoped(scope, || serve(private, admin.router()))?;
            serve(public, routes).and(private.join().expect("serving does not panic"))
        });
        log.flush();
        served.map_err(|error| Error::other(format!("cannot serve: {error}")))?;
        // Whoever moves a stopped witness may take only the main file.
        if matches!(place, Place::Sqlite(_)) {
            place.connect()?.rows("PRAGMA wal_checkpoint(TRUNCATE)", &[])?;
        }
        Ok(())
    }
}

fn place_of(name: &Path, database: Option<&str>) -> Result<Place> {
    let given = database
        .map(Place::parse)
        .transpose()
        .map_err(|error| Error::other(format!("--db: {error}")))?;
    Ok(given.unwrap_or_else(|| Place::Sqlite(with_suffix(name, ".db"))))
}

fn bind_public(
    address: Option<SocketAddr>,
    identity: &Identity,
    has_tls: bool,
) -> Result<TcpListener> {
    let (url, is_https) = (&identity.url, identity.url.scheme_str() == Some("https"));
    match address {
        Some(address) => bind(&[address]),
        None if is_https != has_tls => Err(Error::other(format!(
            "the witness's URL is {url}: HTTPS takes --tls-cert and --tls-key, and serving behind a proxy takes --listen"
        ))),
        None => {
            let port = url.port_u16().unwrap_or(if is_https { 443 } else { 80 });
            bind(&evosign_server::addresses_for(
                url.host().unwrap_or_default().trim_matches(['[', ']']),
                port,
            ))
        }
    }
}

/// Binds the first of `addresses` that is free.
fn bind(addresses: &[SocketAddr]) -> Result<TcpListener> {
    TcpListener::bind(addresses)
        .map_err(|error| Error::other(format!("cannot listen on {}: {error}", addresses[0])))
}

fn tls_config(chain: &Path, key: &Path) -> Result<ServerConfig> {
    let unusable = |path: &Path, error: &dyn std::fmt::Display| {
        Error::other(format!("cannot use {}: {error}", path.display()))
    };
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(chain, &error))?;
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, &error))?;
    ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, secret))
        .map_err(|error| unusable(chain, &error))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = std::thread::Builder::new().spawn(work);
    spawned.map(drop).map_err(|error| Error::other(format!("cannot start a thread: {error}")))
}
