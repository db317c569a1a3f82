//! Several signers and retirement through the public API, and the stored files of their formats.

use std::path::{Path, PathBuf};

use evosign::file::{Checked, FileSignature, Folder, Manifest, SignatureFile, Statement};
use evosign::git::{Commit, Judged, Standing, Witnessing};
use evosign::store::{Access, KeyFile, Passphrase};
use evosign::witness::{Policy, Receipt};
use evosign::{Error, ErrorKind, Progress, Registry, TrustedKeys};

use crate::seeded;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-1").join(name)
}

fn keys(text: &str) -> evosign::Result<TrustedKeys> {
    TrustedKeys::parse(text.as_bytes(), &Registry::new())
}

#[test]
fn the_stored_release_and_commit_verify() {
    let (team, path) = (
        TrustedKeys::read(stored("team.pub"), &Registry::new()).unwrap(),
        stored("dist/SHA256SUMS.evosig"),
    );
    let (signed, policy) =
        (SignatureFile::read(&path).unwrap(), Policy::read(stored("w.policy")).unwrap());
    assert_eq!(signed.to_string(), std::fs::read_to_string(&path).unwrap());
    let digest = signed.hash_file(stored("dist/SHA256SUMS")).unwrap();
    assert_eq!(team.verify_signers(&signed, &digest, 2).unwrap().len(), 2);
    for signature in signed.signatures() {
        let receipt =
            Receipt::read(signed.receipt_path(&path, signature.claimed_fingerprint())).unwrap();
        assert!(team.verify_witnessed_file(signature, &digest, &receipt, &policy).is_ok());
    }
    assert_eq!(FileSignature::read(&path).unwrap_err().kind(), ErrorKind::Unsupported);

    let manifest = Manifest::parse(&std::fs::read(stored("dist/SHA256SUMS")).unwrap()).unwrap();
    let checked = manifest.check(&Folder::open(&stored("dist")).unwrap(), &Progress::new());
    assert!(matches!(checked[..], [(_, Checked::Intact), (_, Checked::Intact)]));

    let [id, object] =
        ["commit.id", "commit"].map(|name| std::fs::read_to_string(stored(name)).unwrap());
    let Commit { payload, signature } = Commit::parse(id.trim(), object.as_bytes()).unwrap();
    let witnessing = Some(Witnessing { policy: &policy, note: None });
    assert_eq!(
        Judged::of(&payload, signature.as_deref(), &team, witnessing).standing,
        Standing::Good
    );
    assert!(Commit::parse(id.trim(), format!("{object}\n").as_bytes()).is_err());
}

#[test]
fn a_stored_key_from_the_middle_of_a_change_of_passphrase_opens() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["swapped.key", "swapped.key.passwd-old", "swapped.wrap"] {
        std::fs::copy(stored(name), folder.path().join(name)).unwrap();
    }
    let access = Access::new().passphrase(Passphrase::new(b"new").unwrap());
    let access = access.wrap_file(folder.path().join("swapped.wrap"));
    let mut file = KeyFile::open(folder.path().join("swapped.key"), &access).unwrap();
    assert_eq!(file.sign(b"message").unwrap().claimed_period(), 0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn keys_that_share_an_address_through_a_third_are_one_signer() {
    let signers = [1, 2, 3].map(|seed| seeded("isum(2, ed25519)", seed));
    let digest = *SignatureFile::read(stored("dist/SHA256SUMS.evosig")).unwrap().claimed_digest();
    let sign = |key| FileSignature::sign(key, Statement::new(digest, "", "").unwrap()).unwrap();
    let mut signed = SignatureFile::from(sign(&signers[0]));
    signed.add(sign(&signers[2])).unwrap();
    let [first, middle, last] = signers.each_ref().map(|key| key.verifying_key());
    let team = |between: &str| keys(&format!("{first} <a@x>\n{last} <c@x>\n{between}")).unwrap();

    assert!(team(&format!("{middle} <a@x> <b@x>")).verify_signers(&signed, &digest, 2).is_ok());
    for between in [format!("{middle} <A@x> <c@\nx"), format!("{first} again <c@x>")] {
        let error = team(&between).verify_signers(&signed, &digest, 2).unwrap_err();
        assert!(matches!(error, Error::TooFewSigners { found: 1, required: 2, .. }));
    }
    let error = keys(&format!("{last} retired-at=0"))
        .unwrap()
        .verify_signers(&signed, &digest, 0)
        .unwrap_err();
    assert!(matches!(error, Error::SignedAfterRetirement { period: 0, retired_at: 0, .. }));
}

#[test]
fn a_retirement_is_applied_or_refused_and_a_surname_is_a_name() {
    let key = seeded("isum(4, ed25519)", 1).verifying_key().to_string();
    for rest in [
        "retired-at=3 stolen-at=5",
        "old stolen-at=5 RETIRED-AT = '3'",
        "stolen-at=5\nreti\nred-at=\n3 retired-at=9",
        &format!("retired-at=9 stolen-at=5\n{key} retired-at=3"),
    ] {
        let read = keys(&format!("{key} {rest}")).unwrap().keys()[0].clone();
        assert_eq!((read.retired_at(), read.stolen_at()), (Some(3), Some(5)), "{rest}");
    }
    for rest in [
        "retired-at=17",
        "retired-at=2027-01-01",
        "retired-at=3 old",
        "retired-at=",
        "retired=3",
        "retired-at 3",
        "retired_at: 3",
        "\n# retired-at=3",
        "stolen",
        "stoln 3",
        "stolenat3",
        "sto\nlen-at 3",
    ] {
        assert!(keys(&format!("{key} {rest}")).is_err(), "{rest}");
    }
    for name in [
        "Stoltenberg",
        "Jens Stoltenberg 2027",
        "Cliff Stoll <stoll2@x.org>",
        "Christo Lenz",
        "retired laptop",
    ] {
        assert_eq!(keys(&format!("{key} {name}")).unwrap().keys()[0].name(), Some(name));
    }
}
