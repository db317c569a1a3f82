//! Digests, file signatures and the journal.

use std::fs::File;
use std::io::{Seek, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::file::{Digest, FileSignature, HashAlgorithm, Journal, Kind, Statement};
use evosign::{Error, Progress, Signature, SigningKey};
use sha2::Digest as _;

use crate::{as_people_save, hard_wrapped, seeded};

fn digest(bytes: &[u8]) -> Digest {
    Digest::of_reader(bytes, HashAlgorithm::Blake3, &Progress::new()).unwrap()
}

fn signed(key: &SigningKey, name: &str) -> FileSignature {
    FileSignature::sign(key, Statement::new(digest(b"data"), name, "a comment").unwrap()).unwrap()
}

fn unarmored(signature: &FileSignature) -> Vec<u8> {
    let text = signature.to_string();
    STANDARD.decode(text.lines().filter(|line| !line.starts_with('-')).collect::<String>()).unwrap()
}

fn armored(bytes: &[u8]) -> String {
    format!(
        "-----BEGIN EVOSIGN SIGNATURE-----\n{}\n-----END EVOSIGN SIGNATURE-----",
        STANDARD.encode(bytes)
    )
}

#[test]
fn digests_are_the_plain_ones_at_every_boundary() {
    let mut data = vec![0; (33 << 20) + 1025];
    blake3::Hasher::new().finalize_xof().fill(&mut data);
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&data).unwrap();
    for len in [data.len(), 32 << 20, (3 << 20) + 1, 2 << 20, (2 << 20) - 1, 256 << 10, 1, 0] {
        file.set_len(len as u64).unwrap();
        for (algorithm, expected) in [
            (HashAlgorithm::Blake3, format!("blake3:{}", blake3::hash(&data[..len]))),
            (
                HashAlgorithm::Sha256,
                format!("sha256:{}", hex::encode(sha2::Sha256::digest(&data[..len]))),
            ),
        ] {
            file.rewind().unwrap();
            let progress = Progress::new();
            assert_eq!(Digest::of_file(&file, algorithm, &progress).unwrap().to_string(), expected);
            assert_eq!(progress.done(), len as u64);
        }
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_gives_an_error() {
    let file = tempfile::tempfile().unwrap();
    file.set_len(64 << 30).unwrap();
    let progress = Progress::new();
    let hash = |file: &File| Digest::of_file(file, HashAlgorithm::Blake3, &progress);
    let outcome = std::thread::scope(|scope| {
        let hashing = scope.spawn(|| hash(&file));
        while progress.done() == 0 && !hashing.is_finished() {
            std::thread::yield_now();
        }
        file.set_len(1000).unwrap();
        hashing.join().unwrap()
    });
    assert_eq!(outcome.unwrap_err().to_string(), "it changed while it was being read");
}

#[test]
fn a_signature_reads_the_same_however_it_was_saved() {
    let signature = signed(&seeded("mmm(4, ed25519)", 1), "notes.txt");
    let text = signature.to_string();
    let rewrapped = [hard_wrapped(&text, 20).into(), text.replace('\n', " ").into()];
    for file in as_people_save(&text).into_iter().chain(rewrapped) {
        assert_eq!(FileSignature::parse(&file).unwrap(), signature);
        assert_eq!(Kind::of(&file), Some(Kind::Signature));
    }
    for (file, cause) in [
        (format!("Approved!\n{text}"), "unsigned text"),
        (format!("{text}Approved!\n"), "unsigned text"),
        (text[..200].to_owned(), "cut short"),
        (String::new(), "it is empty"),
    ] {
        assert!(FileSignature::parse(file.as_bytes()).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn every_bit_of_a_signature_file_matters() {
    let key = seeded("isum(1, ed25519)", 1);
    let bytes = unarmored(&signed(&key, "notes.txt"));
    let passes = |bytes: &[u8], data: &[u8]| {
        let signature = FileSignature::parse(armored(bytes).as_bytes());
        signature
            .is_ok_and(|signature| signature.verify(key.verifying_key(), &digest(data)).is_ok())
    };
    assert!(passes(&bytes, b"data") && !passes(&bytes, b"date"));
    assert!(!passes(&[&bytes[..], &[0]].concat(), b"data"));
    for bit in 0..8 * bytes.len() {
        let mut changed = bytes.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert!(!passes(&changed, b"data") && !passes(&bytes[..bit / 8], b"data"), "bit {bit}");
    }
}

#[test]
fn signatures_do_not_cross_between_files_and_messages() {
    let key = seeded("ed25519", 1);
    let bytes = unarmored(&signed(&key, "notes.txt"));
    let (front, inner) = bytes.split_at(bytes.len() - key.sign(b"").unwrap().to_bytes().len());
    let statement = &front[5 + key.verifying_key().to_bytes().len()..];
    assert!(key.verifying_key().verify(statement, &Signature::from_bytes(inner).unwrap()).is_err());

    let as_message = [front, &key.sign(statement).unwrap().to_bytes()].concat();
    let forged = FileSignature::parse(armored(&as_message).as_bytes()).unwrap();
    assert!(matches!(
        forged.verify(key.verifying_key(), &digest(b"data")),
        Err(Error::BadSignature)
    ));

    let statement = Statement::new(digest(b""), "", "").unwrap();
    assert!(matches!(
        FileSignature::sign(&seeded("cardano", 1), statement),
        Err(Error::Unsupported(_))
    ));
}

#[test]
fn the_journal_keeps_one_line_a_signature_whatever_came_before() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("my.journal");
    std::fs::write(&path, "9\t2027-01-").unwrap();
    let mut key = seeded("mmm(4, ed25519)", 1);
    key.evolve_to(3).unwrap();
    let mut journal = Journal::open(&path).unwrap();
    journal.append(&[signed(&key, "two\nlines\t"), signed(&key, "=1+1")]).unwrap();

    let text = std::fs::read_to_string(&path).unwrap();
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(lines.len(), 3);
    assert_eq!([lines[1][0], lines[1][2], lines[2][2]], ["3", r"two\nlines\t", "./=1+1"]);
    assert_eq!(lines[2][3], digest(b"data").to_string());
    assert_eq!(journal.last_period(key.verifying_key().fingerprint()).unwrap(), Some(3));
    assert_eq!(
        journal.last_period(seeded("ed25519", 1).verifying_key().fingerprint()).unwrap(),
        None
    );
    assert_eq!(Kind::of(text.as_bytes()), Some(Kind::Journal));
}
