//! Connections: accepting them, TLS, their limits, and closing them at the end.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Extension;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::http::{Caller, Peer, Service};
use crate::Certificate;

/// Below the usual limit on open files, so that the database can still connect.
const MAX_CONNECTIONS: usize = 900;
/// The limit on connections from one IP address that have not shown a certificate.
const MAX_OF_AN_ADDRESS: usize = 128;
const MAX_OF_A_CERTIFICATE: usize = 8;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// The time allowed for a request's headers to arrive. It also closes idle connections.
const HEADER_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_HEADER_LEN: usize = 16 << 10;
/// A connection without a client certificate is closed after this long, to free its place.
const ANONYMOUS_LIFETIME: Duration = Duration::from_secs(15);
const NAP: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(5);

/// Accepts connections until `is_stopped`. On return it drops `service`, which holds the sender of
/// jobs, and so stops the engine.
pub(super) fn serve(
    listener: std::net::TcpListener,
    tls: rustls::ServerConfig,
    service: Service,
    is_stopped: impl Fn() -> bool,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (listener, acceptor) =
            (tokio::net::TcpListener::from_std(listener)?, TlsAcceptor::from(Arc::new(tls)));
        let (service, places, shutdown) =
            (Arc::new(service), Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
        let router = Arc::clone(&service).router();
        let shares = Arc::default();
        while !is_stopped() {
            let (socket, address) = match timeout(NAP, listener.accept()).await {
                Ok(Ok(accepted)) => accepted,
                Ok(Err(_)) => {
                    tokio::time::sleep(NAP).await;
                    continue;
                }
                Err(_) => continue,
            };
            let Ok(place) = Arc::clone(&places).try_acquire_owned() else { continue };
            let caller = Caller::Address(address.ip());
            let Some(mut share) = Share::take(&shares, caller, MAX_OF_AN_ADDRESS) else { continue };
            let (acceptor, service, router, watcher) =
                (acceptor.clone(), Arc::clone(&service), router.clone(), shutdown.watcher());
            tokio::spawn(async move {
                let _place = place;
                socket.set_nodelay(true).ok()?;
                let stream =
                    timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket)).await.ok()?.ok()?;
                let shown = stream
                    .get_ref()
                    .1
                    .peer_certificates()
                    .and_then(|chain| Certificate::from_der(chain.first()?).ok());
                let certificate = shown.filter(|user| user.is_issued_by(&service.ca)).map(Arc::new);
                if let Some(user) = &certificate {
                    share = Share::take(&share.all, Caller::User(user.id), MAX_OF_A_CERTIFICATE)?;
                }
                let _share = share;
                let lifetime =
                    if certificate.is_some() { Duration::MAX } else { ANONYMOUS_LIFETIME };
                let routes = TowerToHyperService::new(
                    router.layer(Extension(Peer { address: address.ip(), certificate })),
                );
                let mut http = http1::Builder::new();
                http.timer(TokioTimer::new())
                    .header_read_timeout(HEADER_TIMEOUT)
                    .max_buf_size(MAX_HEADER_LEN);
                timeout(
                    lifetime,
                    watcher.watch(http.serve_connection(TokioIo::new(stream), routes)),
                )
                .await
                .ok()?
                .ok()
            });
        }
        drop(listener);
        timeout(GRACE, shutdown.shutdown()).await.ok();
        Ok(())
    })
}

/// Counts one open connection against its caller's limit, until it is dropped.
struct Share {
    all: Arc<Mutex<HashMap<Caller, usize>>>,
    caller: Caller,
}

impl Share {
    fn take(all: &Arc<Mutex<HashMap<Caller, usize>>>, caller: Caller, most: usize) -> Option<Self> {
        let mut counts = all.lock().unwrap_or_else(PoisonError::into_inner);
        let count = Some(counts.entry(caller).or_default()).filter(|count| **count < most)?;
        *count += 1;
        Some(Self { all: Arc::clone(all), caller })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut counts = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count @ 2..) = counts.remove(&self.caller) {
            counts.insert(self.caller, count - 1);
        }
    }
}
