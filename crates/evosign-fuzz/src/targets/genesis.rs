//! Cardano's genesis files, and the arithmetic on whatever numbers they hold.

use std::sync::LazyLock;

use evosign::Timestamp;
use evosign::cardano::{Genesis, OperationalCertificate, Validity};

use super::cardano::certificate_file;
use crate::input::utf16;

static CERTIFICATE: LazyLock<OperationalCertificate> =
    LazyLock::new(|| OperationalCertificate::parse(&certificate_file()).unwrap());

/// Asserts that a certificate is never called valid in a period in which the ledger refuses it.
pub(super) fn check(input: &[u8]) -> bool {
    let Ok(genesis) = Genesis::parse(input) else { return false };
    for now in [Timestamp::MIN, Timestamp::UNIX_EPOCH, Timestamp::MAX] {
        for slot in [0, 500 * 129_600, u64::MAX].into_iter().chain(genesis.slot_at(now)) {
            let status = genesis.status(&CERTIFICATE, slot, now);
            let is_taken = genesis.check_period(&CERTIFICATE, status.period).is_ok();
            assert!(is_taken || status.validity != Validity::Valid);
            assert!(status.time_left.is_zero() || status.validity != Validity::Expired);
        }
    }
    true
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let file = |magic: u32, slot_length: f64| {
        format!(
            r#"{{"networkMagic": {magic}, "systemStart": "2017-09-23T21:44:51Z", "genDelegs": {{}},
            "slotLength": {slot_length}, "slotsPerKESPeriod": 129600, "maxKESEvolutions": 62}}"#
        )
    };
    let (mainnet, private) = (file(764_824_073, 1.0), file(42, 0.1));
    vec![utf16(mainnet.as_bytes()), mainnet.into(), private.into()]
}
