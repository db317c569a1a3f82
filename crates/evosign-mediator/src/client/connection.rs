//! HTTPS to whichever replica answers. Every request may be repeated without harm.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use crate::pki::{provider, roots};
use crate::protocol::Refusal;
use crate::{Certificate, Error, Result, Url};

/// How long one replica gets before the next is tried.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(50);
const MAX_ANSWER_LEN: usize = 2 << 20;

type Stream = StreamOwned<ClientConnection, Socket>;

/// It has a deadline, so that a replica which drips bytes cannot hold the client.
struct Socket {
    stream: TcpStream,
    deadline: Instant,
}

pub(super) struct Replicas {
    /// The one in use comes first.
    urls: Vec<Url>,
    config: Arc<ClientConfig>,
    stream: Option<Stream>,
    pub(super) patience: Duration,
}

impl Replicas {
    pub(super) fn new(
        urls: Vec<Url>,
        ca: &Certificate,
        identity: Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>,
        patience: Duration,
    ) -> Result<Self> {
        let config =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let config = config.map_err(Error::unusable)?.with_root_certificates(roots(&ca.der)?);
        let config = match identity {
            Some((chain, key)) => {
                config.with_client_auth_cert(chain, key).map_err(Error::unusable)?
            }
            None => config.with_no_client_auth(),
        };
        Ok(Self { urls, config: Arc::new(config), stream: None, patience })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.stream.is_some()
    }

    /// The first answer that `accept` takes, or the first refusal that another try cannot change.
    pub(super) fn ask<T>(
        &mut self,
        path: &str,
        body: Option<&[u8]>,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Result<T, Refusal>> {
        let (start, mut reasons) = (Instant::now(), Vec::new());
        loop {
            let was_connected = self.is_connected();
            let reason = match self.exchange(path, body) {
                Ok((200, answer)) => match accept(&answer) {
                    Some(accepted) => return Ok(Ok(accepted)),
                    None => "its answer does not verify".to_owned(),
                },
                Ok((_, answer)) => match Refusal::named(&answer) {
                    Refusal::TooFast if start.elapsed() < self.patience => {
                        std::thread::sleep(PAUSE);
                        continue;
                    }
                    passing @ (Refusal::TooFast | Refusal::Unavailable) => {
                        format!("it answers {passing}")
                    }
                    lasting => return Ok(Err(lasting)),
                },
                // It may just have closed a connection that was idle.
                Err(error) if was_connected && error.kind() != io::ErrorKind::WouldBlock => {
                    self.stream = None;
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    "it does not answer".to_owned()
                }
                Err(error) => error.to_string(),
            };
            reasons.push(format!("{}: {reason}", self.urls[0]));
            self.stream = None;
            self.urls.rotate_left(1);
            if reasons.len() == self.urls.len() {
                if start.elapsed() >= self.patience {
                    return Err(Error::Unreachable { reasons: reasons.join("; ") });
                }
                reasons.clear();
                std::thread::sleep(PAUSE);
            }
        }
    }

    fn exchange(&mut self, path: &str, body: Option<&[u8]>) -> io::Result<(u16, Vec<u8>)> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(connect(&self.urls[0], &self.config)?),
        };
        stream.sock.deadline = Instant::now() + 2 * STEP_TIMEOUT;
        let (method, host, body) = (
            if body.is_some() { "POST" } else { "GET" },
            self.urls[0].authority(),
            body.unwrap_or_default(),
        );
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat())?;
        stream.flush()?;

        let (mut received, mut part) = (Vec::new(), [0; 4096]);
        while received.len() <= MAX_ANSWER_LEN {
            match stream.read(&mut part) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(len) => received.extend_from_slice(&part[..len]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if let Some(answer) = whole_answer(&received)? {
                return Ok(answer);
            }
        }
        Err(io::Error::other("its answer is too long"))
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match Instant::now() < self.deadline {
            true => self.stream.read(buffer),
            false => Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice]) -> io::Result<usize> {
        self.stream.write_vectored(parts)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

fn connect(url: &Url, config: &Arc<ClientConfig>) -> io::Result<Stream> {
    let mut connected = Err(io::ErrorKind::NotFound.into());
    for address in (&*url.host, url.port).to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, STEP_TIMEOUT));
    }
    let socket = connected?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(STEP_TIMEOUT))?;
    socket.set_write_timeout(Some(STEP_TIMEOUT))?;
    let session =
        ClientConnection::new(Arc::clone(config), url.server_name().map_err(io::Error::other)?);
    let socket = Socket { stream: socket, deadline: Instant::now() };
    Ok(StreamOwned::new(session.map_err(io::Error::other)?, socket))
}

/// The status and the body, once all of it is there.
pub(crate) fn whole_answer(received: &[u8]) -> io::Result<Option<(u16, Vec<u8>)>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut answer = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = answer.parse(received).map_err(io::Error::other)?
    else {
        return Ok(None);
    };
    let length =
        answer.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse::<usize>().ok());
    let body = received[start..]
        .get(..length.ok_or_else(|| io::Error::other("its answer has no length"))?);
    Ok(answer.code.zip(body.map(<[u8]>::to_vec)))
}
