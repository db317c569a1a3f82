//! Thefts files.

use std::sync::LazyLock;

use evosign_mediator::{Certificate, Thefts};

use crate::fixtures::read;

static ALICE: LazyLock<Certificate> =
    LazyLock::new(|| Certificate::parse(&read("sas/alice.crt")).unwrap());

pub(super) fn check(input: &[u8]) -> bool {
    let is_accepted = Thefts::parse(input).is_ok();
    // Whatever a file holds, a line that is added to it counts, or the file is refused.
    let line = format!("\n{} stolen-at=0\n", hex::encode(ALICE.id));
    if let Ok(thefts) = Thefts::parse(&[input, line.as_bytes()].concat()) {
        assert_eq!(thefts.of(&ALICE), Some(0));
    }
    is_accepted
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let key = String::from_utf8(read("sas/med.pub")).unwrap();
    let user = format!("{} alice stolen-at=7\n", hex::encode(ALICE.key_fingerprint()));
    let both = format!("# Thefts\n{} stolen-at=3\n{user}", key.trim());
    let utf16 = both.encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![key.into(), user.into(), both.into(), utf16]
}
