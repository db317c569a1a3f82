//! Connections: accepting them, TLS, their limits, and closing them at the end.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{HeaderValue, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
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
/// From this age on, an answer closes a connection without a client certificate, to free its place.
const ANONYMOUS_AGE: Duration = Duration::from_secs(10);
const NAP: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(5);

/// Where and how a server takes connections.
#[derive(Debug)]
pub struct Door {
    /// The bound address.
    pub listener: std::net::TcpListener,
    /// Without it, the server speaks plain HTTP.
    pub tls: Option<rustls::ServerConfig>,
    /// A connection without a client certificate is cut off after this long.
    pub anonymous_lifetime: Duration,
}

/// The other end of a connection. Routes get it as an [`Extension`](axum::Extension).
#[derive(Clone, Debug)]
pub struct Peer<C> {
    /// Where the connection comes from.
    pub address: IpAddr,
    /// The client, if the handshake proved the key of a certificate that the server recognises.
    pub client: Option<C>,
}

/// What all connections share.
struct Front<R> {
    acceptor: Option<TlsAcceptor>,
    anonymous_lifetime: Duration,
    router: Router,
    recognise: R,
    connections: Connections,
    log: Log,
}

/// The addresses to try for a server whose URL has this `host`: that host if it is an IP address or
/// `localhost`, and otherwise all of the machine's.
pub fn addresses_for(host: &str, port: u16) -> Vec<SocketAddr> {
    let hosts: Vec<IpAddr> = match (host, host.parse()) {
        (_, Ok(address)) => vec![address],
        ("localhost", _) => vec![Ipv4Addr::LOCALHOST.into()],
        _ => vec![Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()],
    };
    hosts.into_iter().map(|host| (host, port).into()).collect()
}

/// Serves `router` until `is_stopped`, gives the requests under way a few seconds, and drops it.
///
/// `recognise` takes the DER of a client's certificate. It returns an id by which to limit that
/// client's connections, and what the routes should know of it.
pub fn listen<C: Clone + Send + Sync + 'static>(
    Door { listener, tls, anonymous_lifetime }: Door,
    router: Router,
    recognise: impl Fn(&[u8]) -> Option<([u8; 32], C)> + Send + Sync + 'static,
    log: Log,
    is_stopped: impl Fn() -> bool,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let acceptor = tls.map(|tls| TlsAcceptor::from(Arc::new(tls)));
    let front = Arc::new(Front {
        acceptor,
        anonymous_lifetime,
        router,
        recognise,
        connections: Connections::default(),
        log,
    });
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
        let Some(acceptor) = &self.acceptor else {
            self.answer(socket, Peer { address, client: None }, watcher).await;
            return Ok(());
        };
        let stream = match timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(error.to_string());
            }
            // The client went away, as a load balancer's probe does.
            _ => return Ok(()),
        };

        let chain = stream.get_ref().1.peer_certificates();
        let known = chain.and_then(|chain| (self.recognise)(chain.first()?));
        let (client, _place) = match known {
            Some((id, client)) => {
                drop(anonymous_place);
                (Some(client), take_place(Caller::Known(id), MAX_OF_A_CERTIFICATE)?)
            }
            None => (None, anonymous_place),
        };
        self.answer(stream, Peer { address, client }, watcher).await;
        Ok(())
    }

    /// Answers the requests that come over `stream`.
    async fn answer(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Peer<C>,
        watcher: Watcher,
    ) {
        let (is_anonymous, began) = (peer.client.is_none(), Instant::now());
        let routes = TowerToHyperService::new(self.router.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer.clone());
            let response = routes.call(request);
            async move {
                let mut response = response.await?;
                if is_anonymous && began.elapsed() >= ANONYMOUS_AGE {
                    response
                        .headers_mut()
                        .insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, std::convert::Infallible>(response)
            }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_LEN);
        let connection = http.serve_connection(TokioIo::new(stream), service);
        let lifetime = if is_anonymous { self.anonymous_lifetime } else { Duration::MAX };
        timeout(lifetime, watcher.watch(connection)).await.ok();
    }

    fn refused(&self, address: IpAddr, reason: &str) {
        self.log.refusal(|| format!("refused a connection from {address}: {reason}"));
    }
}
