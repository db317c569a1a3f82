//! Signature files with several signers, and manifests.

use std::sync::LazyLock;

use evosign::TrustedKeys;
use evosign::file::{Manifest, SignatureFile};

use crate::fixtures::{read_released, trusted};
use crate::input::{bare_and_armored, unarmored, utf16};

static KEYS: LazyLock<TrustedKeys> = LazyLock::new(|| trusted("../release-1/team.pub"));
static SIGNED: LazyLock<SignatureFile> =
    LazyLock::new(|| SignatureFile::parse(&read_released("dist/SHA256SUMS.evosig")).unwrap());

pub(super) fn check(input: &[u8]) -> bool {
    let files = bare_and_armored("EVOSIGN SIGNATURE", input).map(|text| signers(&text));
    files.contains(&true) | manifest(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let (list, hash) = (read_released("dist/SHA256SUMS"), "0f".repeat(32));
    let odd = format!("# note\r\n\\{hash} *a\\nb\\\\\r\nSHA256 (x) = y) = {hash}\n{hash}  ./-\n");
    let zero = format!("{hash}  a\nb\0");
    vec![
        unarmored(&read_released("dist/SHA256SUMS.evosig")),
        utf16(&list),
        list,
        odd.into(),
        zero.into(),
    ]
}

fn signers(text: &[u8]) -> bool {
    let Ok(file) = SignatureFile::parse(text) else { return false };
    assert_eq!(SignatureFile::parse(file.to_string().as_bytes()).unwrap(), file);
    let honest = file.signatures().iter().filter(|it| SIGNED.signatures().contains(it)).count();
    for required in 1..=3 {
        assert_eq!(
            KEYS.verify_signers(&file, file.claimed_digest(), required).is_ok(),
            honest >= required
        );
    }
    honest > 0
}

fn manifest(input: &[u8]) -> bool {
    let Ok(manifest) = Manifest::parse(input) else { return false };
    let written = manifest.to_bytes().unwrap();
    assert_eq!(Manifest::parse(&written).unwrap().to_bytes().unwrap(), written);
    true
}
