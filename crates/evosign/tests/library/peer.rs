//! Byte for byte against `kes-summed-ed25519`, at every period.

use evosign::{KeyOptions, cardano, hazmat};
use kes_summed_ed25519::kes::{Sum1Kes, Sum6Kes, Sum7CompactKes, Sum7Kes};
use kes_summed_ed25519::traits::KesSk;

use crate::{scheme, seeded};

macro_rules! agrees {
    ($test:ident, $peer:ident, $expression:literal) => {
        #[test]
        fn $test() {
            let (mut buffer, mut seed) = ([0; $peer::SIZE + 4], [9; 32]);
            let (mut peer, peer_public) = $peer::keygen(&mut buffer, &mut seed);
            let mut key = seeded($expression, 9);
            let public = key.verifying_key().clone();
            assert_eq!(cardano::verification_key(&public).unwrap(), peer_public.as_bytes());
            for period in 0..public.scheme().periods() {
                let secret = &peer.as_bytes()[..$peer::SIZE];
                assert_eq!(hazmat::cardano::export_secret(&key).unwrap().expose(), secret);
                let imported = hazmat::cardano::import_secret(
                    &scheme($expression),
                    secret,
                    &KeyOptions::new(),
                );
                let signature = peer.sign(b"block").to_bytes();
                assert_eq!(cardano::sign(&key, b"block").unwrap(), signature);
                assert_eq!(cardano::sign(&imported.unwrap(), b"block").unwrap(), signature);
                assert!(cardano::verify(&public, period, b"block", &signature).is_ok());
                assert!(cardano::verify(&public, period ^ 1, b"block", &signature).is_err());
                assert_eq!(peer.update().is_err(), (key.evolve().unwrap(), key.is_used_up()).1);
            }
        }
    };
}

agrees!(sum_at_depth_1, Sum1Kes, "cardano(1)");
agrees!(sum_at_depth_6, Sum6Kes, "cardano");
agrees!(sum_at_depth_7, Sum7Kes, "cardano(7)");
agrees!(compact_sum_at_depth_7, Sum7CompactKes, "cardano-compact(7)");

#[test]
fn import_notices_any_changed_byte_that_matters() {
    let mut key = seeded("cardano(3)", 9);
    key.evolve_to(2).unwrap();
    let secret = hazmat::cardano::export_secret(&key).unwrap().expose().to_vec();
    for position in 0..secret.len() {
        let mut changed = secret.clone();
        changed[position] ^= 1;
        let imported =
            hazmat::cardano::import_secret(&scheme("cardano(3)"), &changed, &KeyOptions::new());
        assert!(imported.is_err(), "byte {position}");
    }
}

#[test]
fn depth_0_is_plain_ed25519() {
    let key = seeded("cardano(0)", 9);
    let signature = cardano::sign(&key, b"block").unwrap();
    let plain = ed25519_dalek::Signer::sign(&ed25519_dalek::SigningKey::from([9; 32]), b"block");
    assert_eq!(signature, plain.to_bytes());
    assert!(cardano::verify(key.verifying_key(), 0, b"block", &signature).is_ok());
}

#[test]
fn envelopes_read_the_same_however_they_were_saved() {
    let mut key = seeded("cardano", 9);
    key.evolve_to(37).unwrap();
    let text =
        String::from_utf8(hazmat::cardano::write_signing_key(&key).unwrap().expose().to_vec())
            .unwrap();
    for file in
        crate::as_people_save(&text).into_iter().chain([crate::hard_wrapped(&text, 72).into()])
    {
        let read = hazmat::cardano::read_signing_key(&file, &KeyOptions::new()).unwrap();
        assert_eq!((read.verifying_key(), read.period()), (key.verifying_key(), 37));
    }
    let vkey = cardano::write_verification_key(key.verifying_key()).unwrap();
    let mistaken = hazmat::cardano::read_signing_key(&vkey, &KeyOptions::new()).unwrap_err();
    assert!(mistaken.to_string().ends_with("its type is KesVerificationKey_ed25519_kes_2^6"));
}
