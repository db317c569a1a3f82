//! Git's commits, and the signatures in them.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::TrustedKeys;
use evosign::git::{Commit, GitSignature, Judged, Payload, Standing};
use sha2::{Digest, Sha256};

use crate::fixtures::{read_released, trusted};
use crate::input::unarmored;

static KEYS: LazyLock<TrustedKeys> = LazyLock::new(|| trusted("../release-1/team.pub"));
static HONEST: LazyLock<Commit> = LazyLock::new(|| commit(&read_released("commit")).unwrap());

pub(super) fn check(input: &[u8]) -> bool {
    let mut text = b"-----BEGIN SIGNED MESSAGE-----\n".to_vec();
    for line in input.chunks(48) {
        text.extend(STANDARD.encode(line).bytes().chain([b'\n']));
    }
    text.extend(b"-----END SIGNED MESSAGE-----\n");
    is_good(&HONEST.payload, Some(&text))
        | commit(input).is_some_and(|it| is_good(&it.payload, it.signature.as_deref()))
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    vec![read_released("commit"), unarmored(HONEST.signature.as_ref().unwrap())]
}

/// Gives the input its right id, so that mutations get past that check.
fn commit(object: &[u8]) -> Option<Commit> {
    let id = Sha256::new_with_prefix(format!("commit {}\0", object.len())).chain_update(object);
    Commit::parse(&hex::encode(id.finalize()), object).ok()
}

fn is_good(payload: &Payload, text: Option<&[u8]>) -> bool {
    let request = payload.request().unwrap();
    if Judged::of(payload, text, &KEYS, None).standing != Standing::Good {
        return false;
    }
    let signed = |text: Option<&[u8]>| GitSignature::parse(text.unwrap()).unwrap().unwrap().signed;
    assert_eq!(signed(text), signed(HONEST.signature.as_deref()));
    assert_eq!(request, HONEST.payload.request().unwrap());
    true
}
