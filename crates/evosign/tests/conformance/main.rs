//! Public vectors and real files, read in place from the folder that `EVOSIGN_TEST_DATA` names.
//!
//! Without that variable the tests are reported as ignored. With it, a missing file fails.

mod cardano;
mod keygen;
mod rsa;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

const DATA: &str = "EVOSIGN_TEST_DATA";

fn main() {
    let tests: [(&str, fn()); 11] = [
        ("cardano_haskell_vectors", cardano::haskell_vectors),
        ("cardano_block_headers", cardano::block_headers),
        ("cardano_envelopes", cardano::envelopes),
        ("ecdsa_det_keygen", keygen::ecdsa),
        ("ml_dsa_keygen", keygen::ml_dsa),
        ("rsa_det_keygen", keygen::rsa),
        ("rsa_nist_signing", rsa::nist_signing),
        ("rsa_nist_verifying", rsa::nist_verifying),
        ("rsa_botan_x931", rsa::botan_x931),
        ("rsa_iso9796", rsa::iso9796),
        ("rsa_emv_certificates", rsa::emv_certificates),
    ];
    let trials = tests.map(|(name, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(std::env::var_os(DATA).is_none())
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

/// A relative folder counts from the workspace, where `cargo test` is typed.
fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(std::env::var_os(DATA).unwrap())
        .join(name)
}

fn read(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&read(name)).unwrap()
}

fn unhex(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}
