//! Each construction beside its bare base scheme, which signs the raw message with no framing.

use evosign::{Signature, SigningKey, hazmat};

use crate::{compare, time_each, verdict};

const BASES: [&str; 6] =
    ["ed25519", "ecdsa-p256", "ecdsa-p384", "ml-dsa-44", "ml-dsa-65", "ml-dsa-87"];
const SHAPES: [&str; 5] =
    ["sum(A, A)", "isum(8, A)", "product(isum(4, A), isum(4, A))", "bmtree(8, A)", "mmm(8, A)"];
const TARGET: f64 = 1.1;
const BATCH: usize = 20;

pub(crate) fn run() {
    println!("\nTime over that of the bare base, with the period cached; the target is {TARGET}x");
    println!("{:<50} {:>8} {:>7} {:>10} {:>7}", "", "sign us", "ratio", "verify us", "ratio");
    let messages: Vec<_> = (0..BATCH).map(|n| [n as u8; 64]).collect();
    for name in BASES {
        let base = hazmat::base_scheme(name).unwrap();
        let bare_key = base.generate(&[7; 32]).unwrap();
        let bare_verifier = base.verifier(bare_key.public_key());
        let bare_sign = |n: usize| {
            let mut signature = vec![0; base.signature_len()];
            bare_key.sign(&messages[n], &mut signature).map(|()| signature).unwrap()
        };
        let bare_signatures: Vec<_> = (0..BATCH).map(bare_sign).collect();
        let bare_verify =
            |n: usize| bare_verifier.verify(0, &messages[n], &bare_signatures[n]).unwrap();

        for shape in SHAPES {
            let expression = shape.replace('A', name);
            let mut key = SigningKey::generate(&expression.parse().unwrap()).unwrap();
            key.evolve_to(key.verifying_key().scheme().periods() * 2 / 3).unwrap();
            let sign = |n: usize| key.sign(&messages[n]).unwrap();
            // Through bytes, so that proofs are compared and not just their addresses.
            let signatures: Vec<_> =
                (0..BATCH).map(|n| Signature::from_bytes(&sign(n).to_bytes()).unwrap()).collect();
            let verify =
                |n: usize| key.verifying_key().verify(&messages[n], &signatures[n]).unwrap();

            // ML-DSA's signing time is random, so it takes many rounds to see a tenth.
            let signing = compare(
                if name.starts_with("ml-dsa") { 601 } else { 151 },
                || time_each(BATCH, sign),
                || time_each(BATCH, bare_sign),
            );
            let verifying =
                compare(51, || time_each(BATCH, verify), || time_each(BATCH, bare_verify));
            println!(
                "{expression:<50} {:>8.1} {:>6.2}x {:>10.1} {:>6.2}x {}",
                signing.first,
                signing.ratio,
                verifying.first,
                verifying.ratio,
                verdict(signing.ratio.max(verifying.ratio) <= TARGET)
            );
        }
    }
}
