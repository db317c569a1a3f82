//! What `rsa verify` blames for a rejection. Signatures that evosign cannot make are in
//! `with_tools`.

use evosign::rsa::{Encoding, Padding, PublicKey};
use evosign::{Error, ErrorKind};

use crate::sandbox::Sandbox;

fn with_key() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("rsa keygen -o k --bits 2048");
    sandbox
}

fn sign(sandbox: &Sandbox, options: &str) {
    sandbox.ok(&format!("rsa sign -k k.pem --allow-weak --force -o sig --padding {options}"));
}

#[track_caller]
fn blames_the_signature(sandbox: &Sandbox, options: &str, cause: &str) {
    let line = format!("rsa verify --json -p k.pub.pem -s sig --padding {options}");
    let ran = sandbox.refuses(&line, 1, cause);
    assert!(ran.stderr.contains("error: sig: ") && !ran.stderr.contains("data"), "{}", ran.stderr);
    assert_eq!(ran.json()["status"], "invalid");
}

#[test]
fn other_options_than_those_asked_for_are_named_whatever_the_data() {
    let sandbox = with_key();
    for (made, asked, cause) in [
        ("pkcs1 --hash sha256", "x931", "padded as pkcs1, not as x931"),
        ("pkcs1 --hash sha256", "iso9796", "padded as pkcs1, not as iso9796"),
        ("x931 --hash sha256", "pkcs1", "padded as x931"),
        ("x931 --hash sha256", "iso9796", "padded as x931"),
        ("iso9796 --hash sha256", "x931", "padded as iso9796"),
        ("iso9796 --hash sha256", "pkcs1", "padded as iso9796"),
        ("pkcs1 --hash sha1", "pkcs1 --hash sha256", "made with sha1, not with sha256"),
        ("x931 --hash sha384", "x931 --hash sha256", "made with sha384, not with sha256"),
        ("iso9796 --hash sha1", "iso9796 --hash sha256", "made with sha1, not with sha256"),
        ("iso9796 --hash whirlpool", "iso9796", "whirlpool, which its trailer does not name"),
        ("iso9796 --hash sha256", "iso9796 --trailer explicit", "is implicit, not explicit"),
        ("iso9796 --hash sha256 --trailer explicit", "iso9796 --trailer implicit", "is explicit"),
        ("pkcs1 --hash shake128", "pkcs1 --hash-bits 512", "of 1024 bits, not of 512"),
        ("x931 --hash shake128 --hash-bits 160", "x931", "of only 160 bits"),
    ] {
        sign(&sandbox, &format!("{made} a"));
        for file in ["a", "b"] {
            blames_the_signature(&sandbox, &format!("{asked} {file}"), cause);
        }
    }
    sandbox.write("long", "long".repeat(100));
    sign(&sandbox, "iso9796 --hash shake256 long");
    blames_the_signature(&sandbox, "iso9796 --hash-bits half long", "trailer names no hash");
}

#[test]
fn only_a_sound_signature_blames_the_data() {
    let sandbox = with_key();
    sandbox.write("long", "long".repeat(100));
    for (padding, options, said) in [
        ("pkcs1", "a", "error: b: the signature is not valid: the data"),
        ("x931", "a", "error: b: the signature is not valid: the data"),
        ("iso9796", "a", "error: b: the signature is not valid: the data"),
        ("iso9796", "--trailer explicit long", "error: b: the signature is not valid: the data"),
        ("iso9796", "long", "implicit trailer does not name, or the data was changed"),
    ] {
        sign(&sandbox, &format!("{padding} --hash sha256 {options}"));
        sandbox.refuses(&format!("rsa verify -p k.pub.pem -s sig --padding {padding} b"), 1, said);
    }
}

#[test]
fn a_signature_that_was_saved_wrongly_is_named() {
    let sandbox = with_key();
    sign(&sandbox, "pkcs1 --hash sha256 a");
    let sound = sandbox.read("sig");
    let mut flipped = sound.clone();
    flipped[200] ^= 1;
    for (file, cause) in [
        (sound[1..].to_vec(), "255 bytes, and those of this key have 256; some signers"),
        ([&[0], &sound[..]].concat(), "a zero byte in front"),
        (hex::encode(&sound[..200]).into(), "it has 200 bytes"),
        (hex::encode(&sound)[1..].into(), "511 hexadecimal digits"),
        (hex::encode(&sound[..128]).into(), "it is text"),
        (format!("signature: {}!", hex::encode(&sound)).into(), "it is text"),
        (sound.iter().rev().copied().collect(), "reverse order"),
        (vec![0xff; 256], "not below the key's modulus"),
        (flipped, "another key made it, or it is damaged"),
    ] {
        sandbox.write("sig", file);
        blames_the_signature(&sandbox, "pkcs1 a", cause);
    }
}

#[test]
fn the_library_rejects_alike_and_explains_on_request() {
    let sandbox = with_key();
    sign(&sandbox, "pkcs1 --hash sha256 a");
    let key = PublicKey::parse(&sandbox.read("k.pub.pem")).unwrap();
    let (encoding, sound) = (Encoding::new(Padding::Pkcs1), sandbox.read("sig"));
    for (signature, cause) in [
        (hex::encode(&sound).into_bytes(), "raw bytes are needed"),
        (sound[2..].to_vec(), "it has 254 bytes"),
        (vec![0xff; 256], "not below"),
    ] {
        let verified = key.verify(&encoding, &b"first"[..], &signature);
        assert!(matches!(verified, Err(Error::BadSignature)));
        let error = key.explain_rejection(&encoding, &signature);
        assert!(error.is_rejection() && error.kind() == ErrorKind::BadSignature);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
