//! A test bed: a CA, a running mediator with a plain RSA key, and one user, in a temporary folder.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, Use};
use evosign::store::{Access, KeyFile};
use evosign::{Progress, SigningKey};
use evosign_mediator::server::{self, Mediator, Options};
use evosign_mediator::{Ca, Client, Enrolment, Trust, Url};
use rustix::time::{ClockId, clock_gettime};

use crate::watch::timed;
use crate::{Error, Result, Watch};

// The places of the times in the result of `Bed::round`.
pub(super) const PLAIN: usize = 0;
pub(super) const SERVER_AIDED: usize = 1;
pub(super) const CLIENT_CPU: usize = 2;
pub(super) const ROUND_TRIP: usize = 3;

/// More links than the most rounds that a study takes.
const CHAIN_LENGTH: u64 = 20_000;

/// The fields are dropped in this order, so the folder goes last.
pub(super) struct Bed {
    /// The bytes of a request and of the mediator's reply.
    pub(super) lens: [usize; 2],
    content: Content,
    /// A copy of the mediator's key.
    local: KeyFile,
    client: Client,
    echo: TcpStream,
    _mediator: Running,
    _folder: tempfile::TempDir,
}

/// Stops the mediator when it is dropped.
struct Running(Arc<AtomicBool>, Option<JoinHandle<evosign_mediator::Result<()>>>);

impl Bed {
    pub(super) fn new(bits: u32, watch: &Watch) -> Result<Self> {
        let folder = tempfile::tempdir().map_err(failed)?;
        let [ca_folder, replica, user] = ["ca", "replica", "user"].map(|it| folder.path().join(it));
        let options = watch.key_options();
        let key = SigningKey::generate_with(&format!("rsa-{bits}").parse()?, &options)?;
        let key = KeyFile::create(replica.with_extension("key"), key, &Access::new())?;
        let copy = folder.path().join("local.key");
        fs::copy(replica.with_extension("key"), &copy).map_err(failed)?;

        let address = listener().and_then(|free| free.local_addr()).map_err(failed)?;
        let url: Url = format!("https://{address}").parse()?;
        let ca = Ca::init(&ca_folder, None)?;
        server::init(&replica, &url, None, || Ok::<_, Error>(key.key().verifying_key().clone()))?;
        Enrolment::new("user@example.org", vec![url]).length(CHAIN_LENGTH).create(&user, None)?;
        certify(&ca, &replica, true)?;
        certify(&ca, &user, false)?;

        let trust = Trust::new(ca.certificate().clone())?;
        let crl = (trust.clone(), ca_folder.join("ca.crl"));
        let mediator = Mediator::open(&replica, key, None, crl, Options::default(), |_| ())?;
        let mediator = Running::start(mediator).map_err(failed)?;
        let mut client = Client::open(&user, trust, None)?;
        let hash = Digest::of_reader(&b"pay 10"[..], HashAlgorithm::Sha256, &Progress::new());
        let content = Content::new(Use::File, hash.map_err(failed)?);
        let half = client.sign(&content)?.half;
        let lens = [half.claimed_request().to_bytes().len(), half.to_bytes().len()];
        Ok(Self {
            lens,
            content,
            local: KeyFile::open(copy, &Access::new())?,
            client,
            echo: start_echo(lens).map_err(failed)?,
            _mediator: mediator,
            _folder: folder,
        })
    }

    /// Does each kind of work once, and returns the times in microseconds.
    pub(super) fn round(&mut self) -> Result<[f64; 4]> {
        let (_, plain) = timed(|| self.local.key().sign(&self.content.to_bytes()))?;

        let (start, cpu_before) = (Instant::now(), cpu_time());
        self.client.sign(&self.content)?;
        let (cpu, aided) = (cpu_time() - cpu_before, start.elapsed());

        let [request, mut reply] = self.lens.map(|len| vec![0; len]);
        let start = Instant::now();
        self.echo
            .write_all(&request)
            .and_then(|()| self.echo.read_exact(&mut reply))
            .map_err(failed)?;
        let [aided, cpu, trip] = [aided, cpu, start.elapsed()].map(|it| it.as_secs_f64() * 1e6);
        Ok([plain, aided, cpu, trip])
    }
}

impl Running {
    fn start(mediator: Mediator) -> io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&stop);
        Ok(Self(stop, Some(thread::Builder::new().spawn(move || mediator.run(&flag))?)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        if let Some(thread) = self.1.take() {
            thread.join().ok();
        }
    }
}

fn certify(ca: &Ca, name: &Path, is_mediator: bool) -> Result<()> {
    let request = fs::read(name.with_extension("csr")).map_err(failed)?;
    let issued = ca.issue(&request, is_mediator, None, None)?;
    fs::write(name.with_extension("crt"), issued.certificate.to_pem()).map_err(failed)
}

/// Connects to a thread that answers each request with a reply, until the connection is dropped.
fn start_echo(lens: [usize; 2]) -> io::Result<TcpStream> {
    let listener = listener()?;
    let near = TcpStream::connect(listener.local_addr()?)?;
    let (mut far, _) = listener.accept()?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    thread::Builder::new().spawn(move || {
        let [mut request, reply] = lens.map(|len| vec![0; len]);
        while far.read_exact(&mut request).and_then(|()| far.write_all(&reply)).is_ok() {}
    })?;
    Ok(near)
}

fn listener() -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
}

/// This thread's time on a processor, in the kernel too.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn failed(error: io::Error) -> Error {
    Error::about("cannot run a mediator here")(error)
}
