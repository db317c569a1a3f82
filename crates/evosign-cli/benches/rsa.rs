//! RSA beside the system's `openssl`, taking turns in one run.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::RSA_PKCS1_SHA256;
use common::{EVOSIGN, median, run, verdict};
use evosign::rsa::{Encoding, Exponent, Hash, KeySpec, Padding, PrivateKey};

const ROUNDS: usize = 5;
const MESSAGE: &[u8] = &[7; 36];

fn main() {
    if Command::new("openssl").arg("version").output().is_err() {
        return println!("rsa: skipped, since there is no `openssl`");
    }
    two_primes();
    other_shapes();
    keygen();
}

fn two_primes() {
    println!("RSA, microseconds: OpenSSL, evosign, ratio");
    for (bits, size) in
        [(2048, KeySize::Rsa2048), (3072, KeySize::Rsa3072), (4096, KeySize::Rsa4096)]
    {
        let (key, second) =
            (Subject::new(KeySpec::new(bits), Hash::Sha256), Duration::from_secs(1));
        let rounds: Vec<_> = (0..ROUNDS)
            .map(|_| (openssl_speed(bits), [key.sign(second), key.verify(second)]))
            .collect();
        for (at, work) in ["sign", "verify"].into_iter().enumerate() {
            let theirs = median(rounds.iter().map(|(theirs, _)| theirs[at]));
            let ours = median(rounds.iter().map(|(_, ours)| ours[at]));
            let ratio = median(rounds.iter().map(|(theirs, ours)| theirs[at] / ours[at]));
            println!(
                "  {bits} {work:6} {theirs:8.1} {ours:8.1} {ratio:5.2}x, target 0.95x {}",
                verdict(ratio >= 0.95)
            );
        }
        let (aws, mut signature) = (KeyPair::generate(size).unwrap(), vec![0; bits / 8]);
        let mut sign =
            || aws.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), MESSAGE, &mut signature).unwrap();
        println!(
            "  {bits} sign beside AWS-LC's own RSA: {:.2}x",
            ratio(|span| mean(span, &mut sign), |span| key.sign(span))
        );
    }
}

fn other_shapes() {
    let two = Subject::new(KeySpec::new(3072), Hash::Sha256);
    let three = Subject::new(KeySpec::with_primes(&[1024; 3]), Hash::Sha256);
    let gain = ratio(|span| two.sign(span), |span| three.sign(span));
    println!(
        "Three equal primes at 3072 bits sign {gain:.2}x faster than two, target 1.8x {}",
        verdict(gain >= 1.8)
    );

    let short = Subject::new(KeySpec::new(4096), Hash::Sha256);
    for hash in [Hash::Shake128, Hash::Shake256, Hash::Mgf1Sha256, Hash::Mgf1Sha512] {
        let long = Subject::new(KeySpec::new(4096), hash);
        let added = 100.0 * (ratio(|span| long.verify(span), |span| short.verify(span)) - 1.0);
        println!(
            "Half-length {hash} adds {added:.1}% to verifying at 4096 bits, target 15% {}",
            verdict(added <= 15.0)
        );
    }

    let [quarter, full] = [Exponent::Quarter, Exponent::Full]
        .map(|e| Subject::new(KeySpec::new(3072).exponent(e), Hash::Sha256));
    let gain = ratio(|span| full.verify(span), |span| quarter.verify(span));
    let [by_quarter, by_full] =
        [&quarter, &full].map(|key| ratio(|span| key.sign(span), |span| two.sign(span)));
    println!("At 3072 bits a quarter-length exponent verifies {gain:.2}x faster than a full one");
    println!(
        "  and they sign, check included, in {by_quarter:.2}x and {by_full:.2}x the time of 65537"
    );
}

fn keygen() {
    println!("Keygen as whole commands, mean milliseconds: OpenSSL, evosign, ratio");
    let folder = tempfile::tempdir().unwrap();
    for (bits, count) in [(2048, 60), (3072, 40), (4096, 25)] {
        let time = |program, arguments: String| {
            run(folder.path(), program, &arguments, false, |_| ()).unwrap() / f64::from(count)
        };
        let (mut theirs, mut ours) = (0.0, 0.0);
        for n in 0..count {
            theirs += time(
                "openssl",
                format!("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:{bits} -out peer.pem"),
            );
            ours += time(EVOSIGN, format!("rsa keygen -o {bits}-{n} --bits {bits}"));
        }
        let ratio = theirs / ours;
        println!(
            "  {bits}, {count} keys {theirs:7.0} {ours:7.0} {ratio:5.2}x, target 1.5x {}",
            verdict(ratio >= 1.5)
        );
    }
}

struct Subject {
    key: PrivateKey,
    encoding: Encoding,
    signature: Vec<u8>,
}

impl Subject {
    fn new(spec: KeySpec, hash: Hash) -> Self {
        let (key, encoding) =
            (PrivateKey::generate(&spec).unwrap(), Encoding::new(Padding::Pkcs1).hash(hash));
        Self { signature: key.sign(&encoding, MESSAGE).unwrap(), key, encoding }
    }

    fn sign(&self, span: Duration) -> f64 {
        mean(span, || self.key.sign(&self.encoding, MESSAGE).unwrap())
    }

    fn verify(&self, span: Duration) -> f64 {
        mean(span, || {
            self.key.public_key().verify(&self.encoding, MESSAGE, &self.signature).unwrap()
        })
    }
}

/// Microseconds a call, over `span`.
fn mean<T>(span: Duration, mut work: impl FnMut() -> T) -> f64 {
    let (start, mut calls) = (Instant::now(), 0.0);
    while start.elapsed() < span {
        black_box(work());
        calls += 1.0;
    }
    start.elapsed().as_secs_f64() * 1e6 / calls
}

/// The median time of the first over that of the second.
fn ratio(mut first: impl FnMut(Duration) -> f64, mut second: impl FnMut(Duration) -> f64) -> f64 {
    let span = Duration::from_millis(100);
    median((0..3 * ROUNDS).map(|_| first(span) / second(span)))
}

/// Microseconds to sign and to verify, by the clock on the wall.
fn openssl_speed(bits: usize) -> [f64; 2] {
    let mut speed = Command::new("openssl");
    let output = speed
        .args(["speed", "-mr", "-elapsed", "-seconds", "1", &format!("rsa{bits}")])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let rates: Vec<_> =
        text.lines().find(|line| line.starts_with("+F2:")).unwrap().split(':').collect();
    [3, 4].map(|at| 1e6 / rates[at].parse::<f64>().unwrap())
}
