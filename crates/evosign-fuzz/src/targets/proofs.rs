//! Proofs of log lines, and checkpoints.

use std::sync::LazyLock;

use evosign::VerifyingKey;
use evosign::log::{Checkpoint, LineProof};

use crate::fixtures::{self, read};
use crate::input::{bare_and_armored, unarmored, utf16};

static KNOWN: LazyLock<(VerifyingKey, LineProof)> = LazyLock::new(|| {
    (fixtures::public_key("log/log.pub"), LineProof::parse(&read("log/line.proof")).unwrap())
});

pub(super) fn check(input: &[u8]) -> bool {
    let proofs = bare_and_armored("EVOSIGN LOG PROOF", input).map(|text| proof(&text));
    proofs.contains(&true) | checkpoints(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let [proof, checkpoint] = ["log/line.proof", "log/checkpoint.txt"].map(read);
    vec![unarmored(&proof), proof, utf16(&checkpoint), checkpoint.repeat(2), checkpoint]
}

fn proof(text: &[u8]) -> bool {
    let Ok(proof) = LineProof::parse(text) else { return false };
    assert_eq!(LineProof::parse(proof.to_string().as_bytes()).unwrap(), proof);
    let is_valid = proof.verify(&KNOWN.0).is_ok();
    assert_eq!(is_valid, proof == KNOWN.1);
    is_valid
}

fn checkpoints(text: &[u8]) -> bool {
    let Ok(all) = Checkpoint::parse_all(text) else { return false };
    let printed: String = all.iter().map(Checkpoint::to_string).collect();
    assert_eq!(Checkpoint::parse_all(printed.as_bytes()).unwrap(), all);
    true
}
