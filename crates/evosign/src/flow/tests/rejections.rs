//! Packets that only a sender with this crate's internals can sign.

use jiff::Timestamp;

use crate::flow::wire::{Block, Form};
use crate::flow::{Verifier, VerifyOptions};
use crate::key::Purpose;
use crate::{KeyOptions, TrustedKey, hazmat};

#[test]
fn a_flow_cannot_join_the_record_of_another_keys_flow_by_taking_its_number() {
    let scheme = "ed25519".parse().unwrap();
    let keys =
        [1, 2].map(|seed| hazmat::key_from_seed(&scheme, &[seed; 32], &KeyOptions::new()).unwrap());
    let trusted = keys.iter().map(|key| TrustedKey::new(key.verifying_key().clone()));
    let mut verifier = Verifier::new(trusted, VerifyOptions::recorded());
    let (time, root) = (Timestamp::from_second(1).unwrap(), [0; 32]);
    let block = Block { flow: 7, number: 0, first: 0, count: 1, degree: 2, time, is_last: false };
    for key in &keys {
        let signature = key.sign_for(Purpose::Flow, &block.statement(b"", &root)).unwrap();
        let (fingerprint, mut packet) = (key.verifying_key().fingerprint(), Vec::new());
        block.write_head(Form::Announcement, fingerprint, b"", &signature, &mut packet);
        packet.extend(root);
        verifier.receive(&packet, time, |_| ());
    }
    assert_eq!(verifier.flows().count(), 2);
}
