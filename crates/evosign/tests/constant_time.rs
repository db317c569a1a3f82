//! Runs our secret arithmetic under Valgrind's Memcheck with the secrets marked as undefined, so
//! that every branch and every address that depends on one is reported.
//!
//! It means something only as the code ships: `cargo test --release --test constant_time`.

use std::hint::black_box;
use std::process::Command;

use evosign::hazmat;
use evosign::rsa::{Encoding, KeySpec, Padding};
use evosign_sys::taint::{mark_public, mark_secret};
use libtest_mimic::{Arguments, Trial};

const CASE: &str = "EVOSIGN_CONSTANT_TIME_CASE";
const LEAKED: i32 = 99;

const CASES: [(&str, fn(), i32); 10] = [
    ("rsa_with_two_primes", || base("rsa-1024"), 0),
    ("rsa_with_three_primes", || base("rsa-1030(x931, provable)"), 0),
    ("rsa_with_a_long_exponent", long_exponent, 0),
    ("dsa", || base("dsa-2048"), 0),
    ("elgamal", || base("elgamal-2048"), 0),
    ("rabin", || base("rabin-1024"), 0),
    ("effs", || base("effs(16, 2, 1024)"), 0),
    ("effs_with_large_keys", || base("effs(8, 1, 1024, large-keys, no-crt)"), 0),
    ("ecdsa_by_rfc6979", || ["p256", "p384"].iter().for_each(|curve| ecdsa(curve)), 0),
    ("a_leak_is_noticed", leak, LEAKED),
];

fn main() {
    if let Ok(name) = std::env::var(CASE) {
        return CASES.iter().find(|case| case.0 == name).unwrap().1();
    }
    let can_run = cfg!(all(target_arch = "x86_64", not(debug_assertions)))
        && Command::new("valgrind").arg("--version").output().is_ok();
    let trials = CASES.map(|(name, _, expected)| {
        let run = move || {
            let suppressions = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/constant_time.supp");
            let ran = Command::new("valgrind")
                .args([
                    "-q",
                    "--num-callers=40",
                    &format!("--error-exitcode={LEAKED}"),
                    &format!("--suppressions={suppressions}"),
                ])
                .arg(std::env::current_exe()?)
                .envs([(CASE, name), ("RAYON_NUM_THREADS", "1")])
                .output()?;
            assert_eq!(
                ran.status.code(),
                Some(expected),
                "{}",
                String::from_utf8_lossy(&ran.stderr)
            );
            Ok(())
        };
        Trial::test(format!("constant_time::{name}"), run).with_ignored_flag(!can_run)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

fn secret_seed() -> Vec<u8> {
    let seed = black_box(vec![7; 32]);
    mark_secret(&seed);
    seed
}

/// Generates, restores and signs.
fn base(expression: &str) {
    let scheme = hazmat::base_scheme(expression).unwrap();
    let key = scheme.restore(scheme.generate(&secret_seed()).unwrap().expose_secret(), 0).unwrap();
    let mut signature = vec![0; scheme.signature_len()];
    for message in [b"first", b"again"] {
        key.sign(message, &mut signature).unwrap();
        scheme.verifier(key.public_key()).verify(0, message, &signature).unwrap();
    }
}

/// AWS-LC parses this key, so only the copy that our signing uses is marked.
fn ecdsa(curve: &str) {
    let scheme = hazmat::base_scheme(&format!("ecdsa-{curve}(rfc6979)")).unwrap();
    let key = scheme.generate(&[7; 32]).unwrap();
    mark_secret(key.expose_secret());
    key.sign(b"message", &mut vec![0; scheme.signature_len()]).unwrap();
}

fn long_exponent() {
    let spec = KeySpec::new(1024).exponent("quarter".parse().unwrap()).allow_weak(true);
    let key = hazmat::rsa_key_from_seed(&spec, &secret_seed()).unwrap();
    key.sign(&Encoding::new(Padding::Iso9796).allow_weak(true), &b"message"[..]).unwrap();
}

/// The mark must survive key generation, or the other cases would show nothing.
fn leak() {
    let key = hazmat::base_scheme("rsa-1024").unwrap().generate(&secret_seed()).unwrap();
    let mut found = [black_box([1; 256])[usize::from(key.expose_secret()[9])]];
    mark_public(&mut found);
}
