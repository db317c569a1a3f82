//! Binary signatures of every scheme, and `.evosig` files.

use std::sync::LazyLock;

use evosign::file::FileSignature;
use evosign::{Partial, Registry, Signature, VerifyingKey};

use crate::fixtures::{self, Vector, read};
use crate::input::{bare_and_armored, join, parts, unarmored, utf16};

const FILES: [&str; 4] = ["counter", "scheduled", "nested", "used-up"];

static VECTORS: LazyLock<Vec<Vector>> = LazyLock::new(fixtures::vectors);
static SIGNED_FILES: LazyLock<[FileSignature; 4]> = LazyLock::new(|| {
    FILES.map(|name| FileSignature::parse(&read(&format!("{name}.evosig"))).unwrap())
});

pub(super) fn check(input: &[u8]) -> bool {
    let files = bare_and_armored("EVOSIGN SIGNATURE", input).map(|text| file(&text));
    files.contains(&true) | binary(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let files = FILES.map(|name| read(&format!("{name}.evosig")));
    let binary = VECTORS.iter().map(|vector| join(&[&vector.key.to_bytes(), &vector.signature]));
    let spelled = [files[3].clone(), utf16(&files[3])];
    binary.chain(files.iter().map(|file| unarmored(file))).chain(spelled).collect()
}

/// Checks an input of two parts, a public key and a signature. Both are untrusted.
fn binary(input: &[u8]) -> bool {
    let [key, bytes] = parts(input);
    let Ok(signature) = Signature::from_bytes(bytes) else { return false };
    assert_eq!(signature.to_bytes(), bytes);
    let Ok(key) = VerifyingKey::from_bytes(key, &Registry::new()) else { return false };
    let known = VECTORS.iter().find(|vector| vector.key == key);
    let message = &known.unwrap_or(&VECTORS[0]).message;
    let is_valid = key.verify(message, &signature).is_ok();
    assert!(!is_valid || VECTORS.iter().any(|vector| vector.signature == bytes));

    // Use the vector's own key, which has cached the period's proof, to test the cached path too.
    let cached = known.map_or(&key, |vector| &vector.key);
    let in_steps = cached.verify_to_level(message, &signature, 1).and_then(Partial::complete);
    assert_eq!(in_steps.is_ok(), is_valid);
    is_valid
}

fn file(text: &[u8]) -> bool {
    let Ok(signature) = FileSignature::parse(text) else { return false };
    assert_eq!(FileSignature::parse(signature.to_string().as_bytes()).unwrap(), signature);
    let Ok(key) = signature.claimed_key(&Registry::new()) else { return false };
    let is_valid = signature.verify(&key, signature.claimed_statement().digest()).is_ok();
    assert_eq!(is_valid, SIGNED_FILES.contains(&signature));
    is_valid
}
