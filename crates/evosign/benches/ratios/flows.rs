//! Flows in memory beside bare hashing, and eFFS beside the paper's other schemes.

use std::hint::black_box;

use evosign::flow::{Packets, SignOptions, Signer, Verifier, VerifyOptions};
use evosign::{Scheme, Signature, SigningKey, Timestamp, TrustedKey};
use sha2::{Digest, Sha256};

use crate::{compare, time, time_each, verdict};

const PACKETS: usize = 128 * 1000;

/// Microseconds a packet, for a size of block and a number of packets.
type Work<'a> = &'a dyn Fn(u32, usize) -> f64;

pub(crate) fn run() {
    let payloads: Vec<_> = (0..128).map(|n| [n; 1024]).collect();
    let key = || SigningKey::generate(&Scheme::default()).unwrap();
    let signer = |key, block| {
        Signer::new(key, SignOptions::new().block(block).max_packet_len(2000)).unwrap()
    };
    let now = Timestamp::now();
    let hash = || time_each(PACKETS, |n| Sha256::digest(black_box(&payloads[n % 128])));
    let sign = |block, count| {
        let (mut signer, mut out) = (signer(key(), block), Packets::new());
        time_each(count, |n| {
            out.clear();
            signer.push(&payloads[n % 128], now, black_box(&mut out)).unwrap();
        })
    };
    // Each block is made just before it is checked, as a receiver finds it in its buffer.
    let verify = |block, count: usize, at_once| {
        let (mut signer, mut out, mut total) = (signer(key(), block), Packets::new(), 0.0);
        let mut verifier = Verifier::new(
            [TrustedKey::new(signer.key().verifying_key().clone())],
            VerifyOptions::live(""),
        );
        for _ in 0..count / 128 {
            out.clear();
            payloads.iter().for_each(|payload| signer.push(payload, now, &mut out).unwrap());
            signer.flush(now, &mut out).unwrap();
            total += time(|| match at_once {
                true => verifier.receive_all(out.iter(), now, |got| _ = black_box(got)),
                false => out
                    .iter()
                    .for_each(|packet| _ = verifier.receive(packet, now, |got| _ = black_box(got))),
            });
        }
        assert_eq!(verifier.counts().verified, count as u64);
        total / count as f64
    };

    println!("Flows of 1,024-byte packets in blocks of 128, microseconds a packet");
    let works: [(_, Work, _); 3] = [
        ("sign", &sign, 0.9),
        ("verify a batch", &|block, count| verify(block, count, true), 0.85),
        ("verify singly", &|block, count| verify(block, count, false), 0.65),
    ];
    for (name, work, target) in works {
        let bare = compare(21, hash, || work(128, PACKETS));
        let each = compare(7, || work(1, 2560), || work(128, PACKETS));
        println!(
            "  {name:14} {:.3}, hashing alone {:.3}: {:.0}% of its rate, target {:.0}% {}; {:.1}x a signature for each packet",
            bare.second,
            bare.first,
            100.0 * bare.ratio,
            100.0 * target,
            verdict(bare.ratio >= target),
            each.ratio
        );
    }
}

pub(crate) fn five_schemes() {
    println!("At 2048 bits, microseconds and the gain over RSA: sign, verify");
    let rsa = Subject::new("rsa-2048");
    for expression in
        ["rsa-2048", "rabin-2048", "dsa-2048", "elgamal-2048", "effs(32, 4)", "effs(128, 1)"]
    {
        let subject = Subject::new(expression);
        let count = if expression.starts_with("effs") { 1000 } else { 20 };
        let sign = compare(21, || rsa.sign(30), || subject.sign(count));
        let verify = compare(21, || rsa.verify(1000), || subject.verify(count));
        print!(
            "  {expression:14} {:8.1} {:6.2}x {:8.1} {:6.3}x",
            sign.second, sign.ratio, verify.second, verify.ratio
        );
        match expression {
            "effs(128, 1)" => println!(
                ", targets 28x {} and 4x {}",
                verdict(sign.ratio >= 28.0),
                verdict(verify.ratio >= 4.0)
            ),
            _ => println!(),
        }
    }
}

struct Subject(SigningKey, Vec<Signature>);

impl Subject {
    fn new(expression: &str) -> Self {
        let key = SigningKey::generate(&expression.parse().unwrap()).unwrap();
        let signatures = (0..=255).map(|n| key.sign(&[n; 16]).unwrap()).collect();
        Self(key, signatures)
    }

    fn sign(&self, count: usize) -> f64 {
        time_each(count, |n| self.0.sign(&[n as u8; 16]).unwrap())
    }

    fn verify(&self, count: usize) -> f64 {
        time_each(count, |n| {
            self.0.verifying_key().verify(&[n as u8; 16], &self.1[n % 256]).unwrap().period()
        })
    }
}
