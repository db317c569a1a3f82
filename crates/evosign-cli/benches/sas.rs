//! One mediator on SQLite beside local signing, in one run.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{EVOSIGN, median, run, verdict};
use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, Use};
use evosign::{KeyOptions, Progress, SigningKey};
use evosign_mediator::{Ca, Certificate, Client, Enrolment, Trust};

const SPAN: Duration = Duration::from_secs(1);

/// A mediator whose database is on the disk.
struct Setup {
    folder: tempfile::TempDir,
    url: String,
    mediator: Child,
}

fn main() {
    let (rsa, setup) = (local_key("rsa-3072"), Setup::new("mmm(32,ed25519)"));
    // Real clients have disks of their own.
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let mut clients: Vec<_> = (0..64).map(|n| setup.client(elsewhere.path(), n)).collect();
    let mut served = || {
        let start = Instant::now();
        let counts = std::thread::scope(|scope| {
            let threads: Vec<_> = clients
                .iter_mut()
                .map(|client| scope.spawn(|| repeat(2 * SPAN, |n| sign(client, n)).count))
                .collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum::<f64>()
        });
        counts / start.elapsed().as_secs_f64()
    };
    let rounds: Vec<_> = (0..5).map(|_| (served(), 1e3 / local(&rsa).wall)).collect();
    let ratio = median(rounds.iter().map(|(served, local)| served / local));
    let [served, local_rate] =
        [median(rounds.iter().map(|round| round.0)), median(rounds.iter().map(|round| round.1))];
    println!(
        "64 clients: {served:.0} a second; RSA-3072 on one core {local_rate:.0}; {ratio:.1}x, target 10x {}",
        verdict(ratio >= 10.0)
    );

    for (place, folder) in [("on the disk", setup.folder.path()), ("in memory", elsewhere.path())] {
        let mut client = setup.client(folder, 64);
        let rounds: Vec<_> =
            (0..5).map(|_| (repeat(SPAN, |n| sign(&mut client, n)), local(&rsa).cpu)).collect();
        let share = median(rounds.iter().map(|(aided, local)| aided.cpu / local));
        let [cpu, wall] = [
            median(rounds.iter().map(|round| round.0.cpu)),
            median(rounds.iter().map(|round| round.0.wall)),
        ];
        println!(
            "A lone client, evidence {place}: {wall:.2} ms, {cpu:.3} ms of CPU; {share:.3} of RSA-3072's, target 0.1 {}",
            verdict(share <= 0.1)
        );
    }

    println!("Milliseconds: signing locally; server-aided; the client's CPU in that");
    for scheme in ["rsa-1024", "rsa-2048", "rsa-4096", "rsa-8192", "ed25519"] {
        let setup = Setup::new(scheme);
        let mut client = setup.client(setup.folder.path(), 0);
        let (own, aided) = (local(&local_key(scheme)), repeat(2 * SPAN, |n| sign(&mut client, n)));
        println!("  {scheme:8} {:7.3} {:7.2} {:7.3}", own.wall, aided.wall, aided.cpu);
    }
}

impl Setup {
    fn new(scheme: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = format!(
            "https://{}",
            std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
        );
        let init = format!("mediator init -o med --url {url} --scheme {scheme} --allow-weak");
        for line in ["ca init ca", &init, "ca issue ca med.csr -o med.crt --mediator"] {
            run(folder.path(), EVOSIGN, line, false, |_| ()).unwrap();
        }
        let serve = "mediator serve med --ca ca/ca.crt --crl ca/ca.crl --allow-weak --rate 1000000"
            .split(' ');
        let mut mediator = Command::new(EVOSIGN)
            .args(serve)
            .current_dir(&folder)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        assert!(
            BufReader::new(mediator.stderr.as_mut().unwrap())
                .lines()
                .any(|line| line.unwrap().contains("listening"))
        );
        Self { folder, url, mediator }
    }

    fn client(&self, folder: &Path, number: usize) -> Client {
        let (name, ca) = (folder.join(format!("user{number}")), self.folder.path().join("ca"));
        Enrolment::new("user@example.org", vec![self.url.parse().unwrap()])
            .create(&name, None)
            .unwrap();
        let request = std::fs::read(name.with_extension("csr")).unwrap();
        let issued = Ca::open(&ca, None).unwrap().issue(&request, false, None, None).unwrap();
        std::fs::write(name.with_extension("crt"), issued.certificate.to_pem()).unwrap();
        let trust =
            Trust::new(Certificate::parse(&std::fs::read(ca.join("ca.crt")).unwrap()).unwrap())
                .unwrap();
        Client::open(&name, trust, None).unwrap()
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        self.mediator.kill().and_then(|()| self.mediator.wait()).unwrap();
    }
}

/// Milliseconds a call.
struct Timing {
    count: f64,
    wall: f64,
    cpu: f64,
}

fn repeat(span: Duration, mut work: impl FnMut(u32)) -> Timing {
    // This thread's time on a processor, in the kernel too.
    let cpu = || {
        std::fs::read_to_string("/proc/thread-self/schedstat")
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1e6
    };
    let (start, cpu_before) = (Instant::now(), cpu());
    let count = (0..).take_while(|_| start.elapsed() < span).map(&mut work).count() as f64;
    Timing {
        count,
        wall: start.elapsed().as_secs_f64() * 1e3 / count,
        cpu: (cpu() - cpu_before) / count,
    }
}

fn sign(client: &mut Client, n: u32) {
    let hash =
        Digest::of_reader(&n.to_be_bytes()[..], HashAlgorithm::Sha256, &Progress::new()).unwrap();
    client.sign(&Content::new(Use::File, hash)).unwrap();
}

fn local_key(scheme: &str) -> SigningKey {
    SigningKey::generate_with(&scheme.parse().unwrap(), &KeyOptions::new().allow_weak(true))
        .unwrap()
}

fn local(key: &SigningKey) -> Timing {
    repeat(SPAN, |n| _ = key.sign(&n.to_be_bytes()).unwrap())
}
