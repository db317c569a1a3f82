//! Server-aided signatures: the messages, the X.509 documents and the user's evidence.

use std::sync::LazyLock;

use evosign::sas::{HalfSignature, Request, SasSignature};
use evosign_mediator::{
    Certificate, Client, Depth, Trust, inspect, parsers, requested, stored_signature,
};
use sha2::{Digest, Sha256};

use crate::fixtures::{Scratch, read};
use crate::input::{bare_and_armored, contains, join, sized, split, take_sized, unarmored};

const EVIDENCE_MAGIC: &[u8] = b"evosign sas evidence\0";
const EVIDENCE_HEADER_LEN: usize = EVIDENCE_MAGIC.len() + 1 + 32;

static CA: LazyLock<Certificate> =
    LazyLock::new(|| Certificate::parse(&read("sas/ca/ca.crt")).unwrap());
pub(super) static TRUST: LazyLock<Trust> = LazyLock::new(|| Trust::new(CA.clone()).unwrap());
/// The user's evidence file, which holds every signature that the fixtures' keys have made.
static EVIDENCE: LazyLock<Vec<u8>> = LazyLock::new(|| read("sas/alice.evidence"));
static REVOKED: LazyLock<Vec<Vec<u8>>> =
    LazyLock::new(|| parsers::revoked_serials(&read("sas/ca/ca.crl"), &CA).unwrap());
static REQUESTED: LazyLock<[String; 3]> = LazyLock::new(|| {
    let request = |name| requested(&read(&format!("sas/{name}.csr"))).unwrap();
    ["alice", "bob", "med"].map(|name| format!("{:?}", request(name)))
});

pub(super) fn check(input: &[u8]) -> bool {
    let signatures = bare_and_armored("EVOSIGN SAS SIGNATURE", input).map(|text| signature(&text));
    let request = Request::from_bytes(input);
    if let Ok(request) = &request {
        assert_eq!(request.to_bytes(), input);
    }
    let half = HalfSignature::from_bytes(input);
    if let Ok(half) = &half {
        assert_eq!(half.to_bytes(), input);
    }
    let revoked = parsers::revoked_serials(input, &CA);
    if let Ok(revoked) = &revoked {
        assert_eq!(*revoked, *REVOKED);
    }
    let csr = requested(input);
    if let Ok(csr) = &csr {
        assert!(REQUESTED.contains(&format!("{csr:?}")));
    }
    let accepted = [
        request.is_ok(),
        half.is_ok(),
        revoked.is_ok(),
        parsers::is_suicide_secret(input),
        csr.is_ok(),
        certificate(input),
        input.starts_with(EVIDENCE_MAGIC) && evidence(input),
    ];
    signatures.contains(&true) || accepted.contains(&true)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let documents = ["alice.crt", "med.crt", "ca/ca.crt", "alice.csr", "med.csr", "ca/ca.crl"];
    let mut seeds = Vec::from(documents.map(|name| unarmored(&read(&format!("sas/{name}")))));
    seeds.extend(["sas/order.txt.sas", "sas/alice.crt", "sas/alice.suicide"].map(read));
    let signature = SasSignature::parse(&read("sas/order.txt.sas")).unwrap();
    let half = &signature.half;
    seeds.extend([signature.to_bytes(), half.to_bytes(), half.claimed_request().to_bytes()]);

    let (header, mut records) = EVIDENCE.split_at(EVIDENCE_HEADER_LEN);
    let [pending, signed] = [(); 2].map(|()| {
        let body = take_sized(&mut records).unwrap();
        records = &records[12..];
        body
    });
    let alarm = [&[3], &half.to_bytes()[..]].concat();
    seeds.extend([EVIDENCE.clone(), join(&[header, pending]), join(&[header, &alarm])]);
    seeds.push(join(&[header, pending, signed]));
    seeds
}

fn signature(text: &[u8]) -> bool {
    let Ok(signature) = SasSignature::parse(text) else { return false };
    let bytes = signature.to_bytes();
    assert_eq!(SasSignature::parse(signature.to_string().as_bytes()).unwrap().to_bytes(), bytes);
    let verifies = |depth| TRUST.verify(&signature, &signature.content, depth).is_ok();
    let is_signed = contains(&EVIDENCE, &bytes);
    assert_eq!([Depth::Light, Depth::Full].map(verifies), [is_signed; 2]);
    is_signed
}

fn certificate(file: &[u8]) -> bool {
    let Ok(certificate) = Certificate::parse(file) else { return false };
    assert_eq!(Certificate::parse(certificate.to_pem().as_bytes()).unwrap().id, certificate.id);
    assert!(!certificate.subject.to_string().contains(char::is_control));
    true
}

/// Opens an evidence file built from `input`: the first part starts the file, and each later one
/// becomes a record with valid lengths and checksum. No mediator is contacted.
fn evidence(input: &[u8]) -> bool {
    let (parts, scratch) = (split(input), Scratch::new());
    let mut file = parts[0].to_vec();
    for body in &parts[1..] {
        let framed = sized(body);
        file.extend([&framed[..], &Sha256::digest(body)[..8], &framed[..4]].concat());
    }
    scratch.write("alice.evidence", &file);
    for name in ["alice.crt", "alice.pem"] {
        scratch.write(name, &read(&format!("sas/{name}")));
    }
    let name = scratch.path("alice");
    _ = stored_signature(&name, 1, &TRUST);
    _ = inspect::identify(&scratch.path("alice.evidence"), &file);
    Client::open(&name, TRUST.clone(), None).and_then(|client| client.warnings(true)).is_ok()
}
