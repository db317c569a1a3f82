//! A key with its public key file and its journal, and signing files with it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use evosign::file::{FileSignature, KeyPair, SignOptions, Signer, Statement, sign_files};
use evosign::log::{Logs, SealOptions, Sealer};
use evosign::store::Access;
use evosign::{ErrorKind, Registry, SigningKey, TrustedKeys, VerifyingKey};

use crate::seeded;

fn create(folder: &Path) -> KeyPair {
    KeyPair::create(folder.join("my.key"), seeded("isum(3, ed25519)", 1), &Access::new()).unwrap()
}

fn period_of(file: &Path) -> u64 {
    let keys = TrustedKeys::read(file.with_file_name("my.pub"), &Registry::new()).unwrap();
    let signature = FileSignature::read(file.with_extension("evosig")).unwrap();
    keys.verify_file(&signature, &signature.hash_file(file).unwrap()).unwrap().period()
}

#[test]
fn many_files_share_one_period_and_each_has_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let mut pair = create(folder.path());
    let files: Vec<_> = (0..600).map(|number| folder.path().join(number.to_string())).collect();
    for file in &files {
        fs::write(file, file.to_str().unwrap()).unwrap();
    }
    for (period, options) in [(0, SignOptions::new()), (1, SignOptions::new().replace(true))] {
        assert_eq!(sign_files(&mut pair, &files, &options).unwrap().len(), 600);
        assert!(files.iter().all(|file| period_of(file) == period));
    }
    assert_eq!(fs::read_to_string(folder.path().join("my.journal")).unwrap().lines().count(), 1200);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1203);
}

#[test]
fn a_refusal_costs_no_period_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (mut pair, path) = (create(folder.path()), |name: &str| folder.path().join(name));
    fs::write(path("a"), "a").unwrap();
    fs::write(path("b"), "b").unwrap();
    sign_files(&mut pair, &[path("a")], &SignOptions::new()).unwrap();
    let replacing = SignOptions::new().replace(true);
    for (files, options) in [
        (&["b", "a"][..], SignOptions::new()),
        (&["b", "missing"], SignOptions::new()),
        (&["b"], SignOptions::new().output(path(&"long".repeat(64)))),
        (&["b"], SignOptions::new().output(path("new/"))),
        (&["b"], SignOptions::new().output(path("new/."))),
        (&["a", "a.evosig"], replacing.clone()),
        (&["b"], replacing.clone().output(path("my.pub"))),
        (&["b"], replacing.clone().output(path("nowhere/b"))),
        (&["a", "b"], replacing.output(path("both"))),
    ] {
        let paths: Vec<_> = files.iter().map(|name| path(name)).collect();
        assert!(sign_files(&mut pair, &paths, &options).is_err(), "{files:?}");
    }
    assert!(sign_files(&mut pair, &[] as &[&Path], &SignOptions::new()).unwrap().is_empty());
    assert_eq!((pair.key().period(), period_of(&path("a"))), (1, 0));
    assert!(!path("b.evosig").exists());
}

#[test]
fn no_signature_takes_the_name_of_a_journal_that_is_yet_to_be_made() {
    let folder = tempfile::tempdir().unwrap();
    let (mut pair, path) = (create(folder.path()), |name: &str| folder.path().join(name));
    let mut sign_to =
        |name| sign_files(&mut pair, &[path("my.pub")], &SignOptions::new().output(path(name)));
    assert!(sign_to("my.journal").is_err());
    symlink("elsewhere", path("my.journal")).unwrap();
    assert!(sign_to("elsewhere").is_err());
    assert_eq!(pair.key().period(), 0);
}

#[test]
fn a_file_is_signed_once_and_the_signature_behind_a_link_stays() {
    let folder = tempfile::tempdir().unwrap();
    let (mut pair, path) = (create(folder.path()), |name: &str| folder.path().join(name));
    fs::write(path("a"), "a").unwrap();
    fs::write(path("b"), "b").unwrap();
    let written = sign_files(&mut pair, &[path("a"), path("./a")], &SignOptions::new()).unwrap();
    assert_eq!(written, [path("a.evosig"), path("./a.evosig")]);
    assert_eq!(fs::read_to_string(path("my.journal")).unwrap().lines().count(), 1);
    symlink("a.evosig", path("b.evosig")).unwrap();
    sign_files(&mut pair, &[path("b")], &SignOptions::new().replace(true)).unwrap();
    assert_eq!([period_of(&path("a")), period_of(&path("b"))], [0, 1]);
}

#[test]
fn a_sealer_refuses_a_weak_key_only_if_asked_to() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    KeyPair::create(path("weak.key"), seeded("rsa-1024", 1), &Access::new()).unwrap();
    let open = |options| {
        Sealer::open(
            path("weak.key"),
            Access::new(),
            path("seals"),
            Logs::new([path("log")]),
            options,
        )
    };
    assert_eq!(open(SealOptions::new().allow_weak(false)).unwrap_err().kind(), ErrorKind::Weak);
    assert!(open(SealOptions::new()).is_ok());
}

#[test]
fn no_name_of_a_pair_is_taken_twice() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("taken.pub"), "").unwrap();
    for (key, wrap_file) in [
        ("taken.key", "wrap"),
        ("new.pub", "wrap"),
        ("new.key", "taken.pub"),
        ("new.key", "./new.key"),
        ("new.key", "new.journal"),
    ] {
        let access = Access::new().wrap_file(path(wrap_file));
        assert!(
            KeyPair::create(path(key), seeded("ed25519", 1), &access).is_err(),
            "{key} {wrap_file}"
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn an_old_copy_warns_and_a_weak_key_must_be_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let (mut pair, key) = (create(folder.path()), folder.path().join("my.key"));
    let backup = fs::read(&key).unwrap();
    sign_files(&mut pair, &[folder.path().join("my.pub")], &SignOptions::new()).unwrap();
    assert_eq!(pair.warning().unwrap(), None);
    drop(pair);
    fs::write(&key, backup).unwrap();
    let warning = KeyPair::open(&key, &Access::new(), false).unwrap().warning().unwrap();
    assert!(warning.unwrap().contains("restored from a copy"));

    let weak = folder.path().join("weak.key");
    KeyPair::create(&weak, seeded("rsa-1024", 1), &Access::new()).unwrap();
    assert_eq!(KeyPair::open(&weak, &Access::new(), false).unwrap_err().kind(), ErrorKind::Weak);
    assert!(KeyPair::open(&weak, &Access::new(), true).is_ok());
}

#[test]
fn a_stand_in_can_sign_for_a_key_file() {
    struct Agent(SigningKey, usize);
    impl Signer for Agent {
        fn public_key(&self) -> &VerifyingKey {
            self.0.verifying_key()
        }

        fn sign_statements(
            &mut self,
            statements: &[Statement],
        ) -> evosign::Result<Vec<FileSignature>> {
            self.1 += 1;
            self.0.sign_statements(statements)
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let mut agent = Agent(seeded("ed25519", 1), 0);
    fs::write(folder.path().join("my.pub"), agent.public_key().to_string()).unwrap();
    let files = ["a", "b"].map(|name| folder.path().join(name));
    files.iter().for_each(|file| fs::write(file, "text").unwrap());
    sign_files(&mut agent as &mut dyn Signer, &files, &SignOptions::new()).unwrap();
    assert_eq!((agent.1, period_of(&files[1])), (1, 0));
}
