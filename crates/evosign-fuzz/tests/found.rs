//! What the targets have turned up, each with the behaviour that is right.

use std::fs;
use std::path::Path;

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, Use};
use evosign::{KeyOptions, Registry, Theft, Timestamp, hazmat};
use evosign_fuzz::TARGETS;
use evosign_mediator::{Certificate, Client, Error, Trust};
use sha2::{Digest as _, Sha256};

#[test]
fn a_key_file_opens_only_as_the_key_and_period_that_it_names() {
    let target = TARGETS.iter().find(|target| target.name == "key_files").unwrap();
    let sound = (target.seeds)().remove(0);
    assert!((target.check)(&sound));

    // The input starts with the header's public key and flags, then the slot's generation and period.
    let marks: Vec<_> = memchr::memmem::find_iter(&sound, b"\n~~\n").collect();
    let (end_of_root, end_of_period) = (marks[0] - 1, marks[1] + 4 + 15);
    for at in [end_of_root, end_of_period] {
        let mut misnamed = sound.clone();
        misnamed[at] ^= 1;
        assert!(!(target.check)(&misnamed));
    }
}

#[test]
fn evidence_of_an_index_outside_the_chain_is_refused() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../evosign-cli/tests/fixtures/v1/sas");
    let (read, folder) =
        (|name| fs::read(stored.join(name)).unwrap(), tempfile::tempdir().unwrap());
    for name in ["alice.crt", "alice.pem"] {
        fs::write(folder.path().join(name), read(name)).unwrap();
    }
    let trust = Trust::new(Certificate::parse(&read("ca/ca.crt")).unwrap()).unwrap();
    let hash = Digest::of_reader(&b""[..], HashAlgorithm::Sha256, &Default::default()).unwrap();
    let open_with_pending = |index: u64| {
        let content = Content::new(Use::File, hash).to_bytes();
        let body = [&[1][..], &index.to_be_bytes(), &content].concat();
        let (header, len) = (&read("alice.evidence")[..54], (body.len() as u32).to_be_bytes());
        let file = [header, &len, &body, &Sha256::digest(&body)[..8], &len].concat();
        fs::write(folder.path().join("alice.evidence"), file).unwrap();
        Client::open(&folder.path().join("alice"), trust.clone(), None)
    };

    // The chain has 100 links.
    assert_eq!(open_with_pending(99).unwrap().standing().signed, 0);
    for index in [100, u64::MAX] {
        assert!(matches!(open_with_pending(index), Err(Error::OwnStateLost { .. })));
    }
}

#[test]
fn a_secret_with_the_wrong_seed_in_its_leaf_is_refused() {
    for scheme in
        ["cardano", "cardano(0)", "cardano-compact(2)", "isum(1, cardano(1))", "isum(2, ed25519)"]
    {
        let parsed = scheme.parse().unwrap();
        let mut key = hazmat::key_from_seed(&parsed, &[1; 32], &KeyOptions::new()).unwrap();
        for _ in 0..parsed.periods().min(2) {
            let mut saved = hazmat::export_secret(&key).unwrap().expose().to_vec();
            assert!(hazmat::import_secret(&saved, &Registry::new()).is_ok(), "{scheme}");
            *saved.last_mut().unwrap() ^= 1;
            assert!(hazmat::import_secret(&saved, &Registry::new()).is_err(), "{scheme}");
            key.evolve().unwrap();
        }
    }
}

#[test]
fn every_time_of_a_theft_reads_back() {
    let typed = ["@-188000000000", "0000-01-01T00:00+01:00"].map(|text| text.parse().unwrap());
    for theft in [Timestamp::MIN, Timestamp::MAX].map(Theft::Time).into_iter().chain(typed) {
        assert_eq!(theft.to_string().parse::<Theft>().unwrap(), theft);
    }
}
