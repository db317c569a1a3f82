//! Files that were made once, in format version 1. They must open for good: never remake them.

use std::fs;
use std::path::{Path, PathBuf};

use evosign::file::{Digest, FileSignature, Journal};
use evosign::log::{Audit, Checkpoint, LineProof, Logs, SealOptions, Sealer, Status};
use evosign::store::{Access, KeyFile, Passphrase};
use evosign::{
    Error, KeyOptions, Progress, Registry, Signature, TrustedKeys, VerifyingKey, cardano, flow,
    hazmat,
};
use serde_json::Value;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name)
}

fn read(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap()
}

fn public_key(name: &str) -> VerifyingKey {
    TrustedKeys::parse(&read(&format!("{name}.pub")), &Registry::new()).unwrap().keys()[0]
        .key()
        .clone()
}

#[test]
fn signature_files_verify() {
    for (name, period, comment) in [
        ("counter", 199, "für immer"),
        ("scheduled", 24, ""),
        ("nested", 0, ""),
        ("used-up", 0, ""),
    ] {
        let file = read(&format!("{name}.evosig"));
        let signature = FileSignature::parse(&file).unwrap();
        let algorithm = signature.claimed_statement().digest().algorithm();
        let digest =
            Digest::of_reader(&read("message.txt")[..], algorithm, &Progress::new()).unwrap();
        let verified = signature.verify(&public_key(name), &digest).unwrap();
        let statement = verified.content();
        assert_eq!(
            (verified.period(), statement.name(), statement.comment()),
            (period, &b"message.txt"[..], comment)
        );
        assert_eq!(signature.to_string().as_bytes(), file);
    }
    let schedule = *public_key("scheduled").schedule().unwrap();
    assert_eq!(schedule.start_of(24).unwrap().to_string(), "2026-12-25T00:00:00Z");
}

#[test]
fn key_files_open_and_go_on_signing() {
    let folder = tempfile::tempdir().unwrap();
    let copy = |name: &str| {
        fs::write(folder.path().join(name), read(name)).unwrap();
        folder.path().join(name)
    };
    let passphrase = Passphrase::from_text(&read("passphrase.txt")).unwrap();
    for (name, period, access) in [
        ("counter", 200, Access::new()),
        ("scheduled", 24, Access::new().passphrase(passphrase)),
        ("nested", 1, Access::new().wrap_file(copy("nested.wrap"))),
        ("cardano", 5, Access::new()),
        ("used-up", 1, Access::new()),
    ] {
        let (mut file, public) =
            (KeyFile::open(copy(&format!("{name}.key")), &access).unwrap(), public_key(name));
        assert_eq!((file.key().verifying_key(), file.key().period()), (&public, period));
        // Far enough to use the stored memo, the next epoch's draft and the top key.
        for period in period..public.scheme().periods().min(period + 110) {
            assert_eq!(
                public.verify(b"", &file.key().sign(b"").unwrap()).unwrap().period(),
                period
            );
            file.evolve().unwrap();
        }
    }
    let journal = Journal::open(copy("counter.journal")).unwrap();
    assert_eq!(journal.last_period(public_key("counter").fingerprint()).unwrap(), Some(199));
}

#[test]
fn cardano_files_agree() {
    let key = hazmat::cardano::read_signing_key(&read("cardano.skey"), &KeyOptions::new()).unwrap();
    assert_eq!((key.verifying_key(), key.period()), (&public_key("cardano"), 5));
    assert_eq!(cardano::sign(&key, &read("message.txt")).unwrap(), read("cardano.sig"));
    assert_eq!(cardano::write_verification_key(key.verifying_key()).unwrap(), read("cardano.vkey"));
}

#[test]
fn vectors_give_their_results() {
    let files = ["vectors.json", "vectors-rsa-dsa.json", "vectors-effs-rabin-elgamal.json"];
    let list = |name| serde_json::from_slice::<Vec<Value>>(&read(name)).unwrap();
    let vectors: Vec<_> = files.into_iter().flat_map(list).collect();
    assert!(vectors.len() > 80);
    for vector in vectors {
        let bytes = |field: &str| hex::decode(vector[field].as_str().unwrap()).unwrap();
        let (public, message) = (
            vector["public_key"].as_str().unwrap().parse::<VerifyingKey>().unwrap(),
            bytes("message"),
        );
        let result = match Signature::from_bytes(&bytes("signature"))
            .and_then(|signature| public.verify(&message, &signature))
        {
            Ok(_) => "valid",
            Err(Error::BadSignature) => "bad-signature",
            Err(Error::Malformed { .. }) => "malformed",
            Err(Error::NewerFormat { .. }) => "newer-format",
            Err(other) => panic!("{other}"),
        };
        assert_eq!(result, vector["result"], "{}: {}", vector["scheme"], vector["case"]);

        let Some(period) = vector["period"].as_u64() else { continue };
        let seed = bytes("seed").try_into().unwrap();
        let mut derived =
            hazmat::key_from_seed(public.scheme(), &seed, &KeyOptions::new()).unwrap();
        derived.evolve_to(period).unwrap();
        let stored = hazmat::import_secret(&bytes("secret_key"), &Registry::new()).unwrap();
        assert_eq!(derived.verifying_key(), &public);
        // A base's public key comes first in a proof, and does not depend on any randomness.
        for key in [derived, stored] {
            assert_eq!(key.sign(&message).unwrap().to_bytes()[..45], bytes("signature")[..45]);
        }
    }
}

#[test]
fn a_sealed_log_verifies_and_its_key_goes_on_sealing() {
    let keys = TrustedKeys::parse(&read("log/log.pub"), &Registry::new()).unwrap();
    let line =
        LineProof::parse(&read("log/line.proof")).unwrap().verify(keys.keys()[0].key()).unwrap();
    assert_eq!(
        (&line.content().text[..], line.content().number, line.period()),
        (&b"second\n"[..], 2, 1)
    );

    let folder = tempfile::tempdir().unwrap();
    let here = |name: &str| folder.path().join(name);
    fs::create_dir(here("seals")).unwrap();
    let [seals, hints] =
        ["seals", "hints"].map(|kind| format!("seals/00000000000000000000.{kind}"));
    for name in ["log.key", "app.log", "app.log.1.gz", &seals, &hints] {
        fs::write(here(name), read(&format!("log/{name}"))).unwrap();
    }
    let checkpoint = Checkpoint::parse_all(&read("log/checkpoint.txt")).unwrap()[0];
    let logs = Logs::new(["app.log", "app.log.1.gz"].map(here));
    let audit =
        Audit::new(here("seals"), logs.clone()).checkpoint(checkpoint).until(checkpoint.time());
    let proven = || {
        let verdict = audit.verify(&keys).unwrap();
        assert_eq!((verdict.status(), verdict.anchored), (Status::Valid, Some(0)));
        verdict.files.into_iter().flat_map(|file| file.proven).collect::<Vec<_>>()
    };
    assert_eq!(proven(), [1..=3, 1..=1]);

    fs::write(here("app.log"), "fourth\nfifth\n").unwrap();
    let mut sealer =
        Sealer::open(here("log.key"), Access::new(), here("seals"), logs, SealOptions::new())
            .unwrap();
    assert_eq!(sealer.seal().unwrap().lines, 1);
    assert_eq!(proven(), [1..=3, 1..=2]);
}

/// Version 1 sealed a `.bz2` as it is on the disk, and a `copytruncate` copy as a second log.
#[test]
fn a_chain_with_the_quirks_of_version_1_verifies_and_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let here = |name: &str| folder.path().join(name);
    let [seals, hints] =
        ["seals", "hints"].map(|kind| format!("seals/00000000000000000000.{kind}"));
    for name in ["log.key", "log/app.log", "log/app.log.1", "log/app.log.9.bz2", &seals, &hints] {
        fs::create_dir_all(here(name).parent().unwrap()).unwrap();
        fs::write(here(name), read(&format!("log-copied/{name}"))).unwrap();
    }
    let keys = TrustedKeys::parse(&read("log-copied/log.pub"), &Registry::new()).unwrap();
    let checkpoint = Checkpoint::parse_all(&read("log-copied/checkpoint.txt")).unwrap()[0];
    let logs = Logs::new([here("log")]);
    let audit =
        Audit::new(here("seals"), logs.clone()).checkpoint(checkpoint).until(checkpoint.time());
    assert_eq!(audit.verify(&keys).unwrap().status(), Status::Valid);

    fs::write(here("log/app.log"), "new\nnewer\n").unwrap();
    let sealer =
        Sealer::open(here("log.key"), Access::new(), here("seals"), logs, SealOptions::new());
    assert_eq!(sealer.unwrap().seal().unwrap().lines, 1);
    let verdict = audit.verify(&keys).unwrap();
    assert_eq!(verdict.status(), Status::Valid, "{verdict:#?}");
    fs::remove_file(here("log/app.log.1")).unwrap();
    assert_eq!(audit.verify(&keys).unwrap().status(), Status::Invalid);
}

#[test]
fn recordings_verify() {
    for name in ["full.recording", "compact.recording"] {
        let file = read(&format!("flow/{name}"));
        let keys = TrustedKeys::parse(&read("flow/feed.pub"), &Registry::new()).unwrap();
        let mut verifier = flow::Verifier::new(
            keys.keys().to_vec(),
            flow::VerifyOptions::recorded().name("für immer"),
        );
        let (mut recording, mut payloads) =
            (flow::RecordingReader::new(&file[..]).unwrap(), Vec::new());
        while let Some(packet) = recording.next_packet().unwrap() {
            verifier.receive(packet, evosign::Timestamp::UNIX_EPOCH, |received| {
                if let flow::Received::Verified(packet) = received {
                    payloads.extend_from_slice(packet.content().payload);
                }
            });
        }
        assert_eq!(
            (payloads, verifier.counts().rejected, verifier.counts().unfinished_flows),
            (read("message.txt"), 0, 0)
        );
    }
}
