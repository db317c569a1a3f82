//! Connections: accepting them, TLS, their limits, and closing them at the end.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::limits::Connections;
use crate::{Caller, Log};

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

/// The other end of a connection. Routes get it as an [`Extension`].
#[derive(Clone, Debug)]
pub struct Peer<C> {
    /// Where the connection comes from.
    pub address: IpAddr,
    /// The client, if the handshake proved the key of a certificate that the server recognises.
    pub client: Option<C>,
}

/// What all connections share.
struct Front<R> {
    acceptor: TlsAcceptor,
    router: Router,
    recognise: R,
    connections: Connections,
    log: Log,
}

/// Serves `router` until `is_stopped`, gives the requests under way a few seconds, and drops it.
///
/// `recognise` takes the DER of a client's certificate. It returns an id by which to limit that
/// client's connections, and what the routes should know of it.
pub fn listen<C: Clone + Send + Sync + 'static>(
    listener: std::net::TcpListener,
    tls: rustls::ServerConfig,
    router: Router,
    recognise: impl Fn(&[u8]) -> Option<([u8; 32], C)> + Send + Sync + 'static,
    log: Log,
    is_stopped: impl Fn() -> bool,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let front =
        Arc::new(Front { acceptor, router, recognise, connections: Connections::default(), log });
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async move {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let shutdown = GracefulShutdown::new();
        while !is_stopped() {
            let (socket, address) = match timeout(NAP, listener.accept()).await {
                Ok(Ok((socket, address))) => (socket, address.ip()),
                Ok(Err(_)) => {
                    tokio::time::sleep(NAP).await;
                    continue;
                }
                Err(_) => continue,
            };
            let Ok(place) = Arc::clone(&places).try_acquire_owned() else {
                front.refused(address, "the server has too many connections");
                continue;
            };
            let (front, watcher) = (Arc::clone(&front), shutdown.watcher());
            tokio::spawn(async move {
                if let Err(reason) = front.serve(socket, address, watcher).await {
                    front.refused(address, &reason);
                }
                drop(place);
            });
        }
        drop(listener);
        timeout(GRACE, shutdown.shutdown()).await.ok();
        Ok(())
    })
}

impl<C, R> Front<R>
where
    C: Clone + Send + Sync + 'static,
    R: Fn(&[u8]) -> Option<([u8; 32], C)>,
{
    /// Serves one connection to its end. The error says why it was refused.
    async fn serve(
        &self,
        socket: TcpStream,
        address: IpAddr,
        watcher: Watcher,
    ) -> Result<(), String> {
        let take_place =
            |caller, most| self.connections.add(caller, most).ok_or("it has too many connections");
        let anonymous_place = take_place(Caller::Address(address), MAX_OF_AN_ADDRESS)?;
        socket.set_nodelay(true).ok();
        let stream = match timeout(HANDSHAKE_TIMEOUT, self.acceptor.accept(socket)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(error.to_string());
            }
            // The client went away, as a load balancer's probe does.
            _ => return Ok(()),
        };

        let chain = stream.get_ref().1.peer_certificates();
        let known = chain.and_then(|chain| (self.recognise)(chain.first()?));
        let (client, _place, lifetime) = match known {
            Some((id, client)) => {
                drop(anonymous_place);
                (Some(client), take_place(Caller::Known(id), MAX_OF_A_CERTIFICATE)?, Duration::MAX)
            }
            None => (None, anonymous_place, ANONYMOUS_LIFETIME),
        };
        let routes = self.router.clone().layer(Extension(Peer { address, client }));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_LEN);
        let connection =
            http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
        timeout(lifetime, watcher.watch(connection)).await.ok();
        Ok(())
    }

    fn refused(&self, address: IpAddr, reason: &str) {
        self.log.refusal(|| format!("refused a connection from {address}: {reason}"));
    }
}
