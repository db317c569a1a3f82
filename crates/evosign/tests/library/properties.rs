//! One suite for all schemes: a fixed list, and seeded random nestings.

use evosign::{Error, KeyOptions, Signature, SigningKey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{reloaded, scheme, seeded, seeded_with};

const BASES: [&str; 12] = [
    "ed25519",
    "ecdsa-p256",
    "ecdsa-p384",
    "ecdsa-p256(rfc6979)",
    "ml-dsa-44",
    "ml-dsa-65",
    "ml-dsa-87",
    "rsa-768",
    "dsa-2048",
    "effs(24, 2, 512)",
    "rabin-512",
    "acme/chain(3)",
];

/// Every base alone and in every construction, and the edges of each construction.
fn listed() -> Vec<String> {
    let shapes = [
        "A",
        "sum(A, A)",
        "isum(2, A)",
        "product(sum(A, A), sum(A, A))",
        "bmtree(2, A)",
        "mmm(2, A)",
    ];
    let edges = [
        "isum(0, ed25519)",
        "bmtree(0, ed25519)",
        "mmm(1, ed25519)",
        "mmm(5, ed25519)",
        "product(ed25519, ed25519)",
        "cardano(0)",
        "cardano(3)",
        "cardano-compact(0)",
        "cardano-compact(3)",
        "product(cardano(2), cardano-compact(1))",
        "sum(ml-dsa-44, isum(3, ecdsa-p256))",
        "product(rsa-1027(x931, provable), sum(rsa-1024(iso9796, primes(3)), ecdsa-p384(rfc6979)))",
        "product(elgamal-2048, sum(elgamal-2048, effs(128, 1)))",
        "sum(rabin-2048, effs(9, 3, 528, large-keys, no-levels, no-crt, tables(0)))",
        "sum(rsa-2048, rsa-1031(iso9796, mgf1-sha512))",
    ];
    let nested = BASES.iter().flat_map(|base| shapes.map(|shape| shape.replace('A', base)));
    nested.chain(edges.map(str::to_owned)).collect()
}

fn nestings() -> impl Strategy<Value = String> {
    let leaves = vec!["ed25519", "ed25519", "ecdsa-p256", "acme/chain(2)", "cardano(1)"];
    let nested =
        prop::sample::select(leaves).prop_map(str::to_owned).prop_recursive(3, 6, 2, |inner| {
            prop_oneof![
                (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("sum({a}, {b})")),
                (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("product({a}, {b})")),
                (0..3, inner.clone()).prop_map(|(h, a)| format!("isum({h}, {a})")),
                (0..3, inner.clone()).prop_map(|(h, a)| format!("bmtree({h}, {a})")),
                (1..4, inner).prop_map(|(l, a)| format!("mmm({l}, {a})")),
            ]
        });
    nested.prop_filter("quick", |expression| (3..=64).contains(&scheme(expression).periods()))
}

/// The parts of an encoded signature: up to the end of the proof, and the leaf's signature.
fn split(signature: &Signature) -> (Vec<u8>, Vec<u8>) {
    let mut bytes = signature.to_bytes();
    let proof_len = u32::from_be_bytes(bytes[9..13].try_into().unwrap()) as usize;
    let leaf = bytes.split_off(13 + proof_len);
    (bytes, leaf)
}

/// Certificates may be randomised, so this checks one key's leaf signature by the other's proof.
fn assert_same_leaf(first: &SigningKey, second: &SigningKey) {
    assert_eq!(first.verifying_key(), second.verifying_key());
    let [(proof, _), (_, leaf)] = [first, second].map(|key| split(&key.sign(b"same").unwrap()));
    let spliced = Signature::from_bytes(&[proof, leaf].concat()).unwrap();
    let verified = first.verifying_key().without_cache().verify(b"same", &spliced);
    assert_eq!(verified.unwrap().period(), second.period());
}

fn round_trips_at_every_period(expression: &str, seed: u8) {
    let mut key = seeded(expression, seed);
    let public = key.verifying_key().clone();
    for period in 0..public.scheme().periods() {
        let signature = Signature::from_bytes(&key.sign(b"message").unwrap().to_bytes()).unwrap();
        for _cold_then_cached in 0..2 {
            let verified = public.verify(b"message", &signature);
            assert_eq!(verified.unwrap().period(), period, "{expression}");
            assert!(matches!(public.verify(b"massage", &signature), Err(Error::BadSignature)));
        }
        if period % 3 != 2 {
            key = reloaded(&key);
        }
        key.evolve().unwrap();
    }
    let mut key = reloaded(&key);
    assert!(key.is_used_up());
    assert!(matches!(key.sign(b"message"), Err(Error::UsedUp)));
    assert!(matches!(key.evolve(), Err(Error::UsedUp)));
}

/// Walks to the end, and has other keys jump along in strides.
fn jumps_reach_the_same_leaf(expression: &str, seed: u8, strides: &[u64]) {
    let mut walker = seeded(expression, seed);
    let mut jumpers: Vec<_> = (strides
        .iter()
        .flat_map(|stride| [(*stride, true), (*stride, false)]))
    .map(|(stride, memo)| (stride, seeded_with(expression, seed, &KeyOptions::new().memo(memo))))
    .collect();
    for period in 1..walker.verifying_key().scheme().periods() {
        walker.evolve().unwrap();
        // A step after each jump runs the memo's catching up.
        for (_, jumper) in
            jumpers.iter_mut().filter(|(stride, _)| period >= *stride && period % stride <= 1)
        {
            jumper.evolve_to(period).unwrap();
            *jumper = reloaded(jumper);
            assert_same_leaf(&walker, jumper);
        }
    }
}

/// Flips `flips` bits spread over the signature, or all of them if it has no more.
fn any_change_fails(expression: &str, seed: u8, flips: usize) {
    let mut key = seeded(expression, seed);
    let public = key.verifying_key().clone();
    let periods = public.scheme().periods();
    key.evolve_to(u64::from(seed) % periods).unwrap();
    let signature = key.sign(b"message").unwrap();
    let bytes = signature.to_bytes();
    assert_eq!(public.verify(b"message", &signature).unwrap().period(), key.period());

    let rejected = |bytes: &[u8]| {
        let Ok(changed) = Signature::from_bytes(bytes) else { return true };
        let verdicts =
            [public.clone(), public.without_cache()].map(|key| key.verify(b"message", &changed));
        matches!(verdicts, [Err(Error::BadSignature), Err(Error::BadSignature)])
    };
    for bit in (0..8 * bytes.len()).step_by((8 * bytes.len() / flips) | 1) {
        let mut changed = bytes.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert!(rejected(&changed), "{expression}: bit {bit}");
    }
    let aliases = [key.period() + periods, key.period() + (1 << 32), u64::MAX];
    for period in (0..=periods).filter(|period| *period != key.period()).chain(aliases) {
        assert!(
            rejected(&[&bytes[..1], &period.to_be_bytes(), &bytes[9..]].concat()),
            "{expression}"
        );
    }
    let (proof, leaf) = split(&signature);
    let longer_proof =
        [&proof[..9], &(proof.len() as u32 - 12).to_be_bytes(), &proof[13..], &[0], &leaf];
    let longer_leaf = [&proof[..], &(leaf.len() as u32 - 3).to_be_bytes(), &leaf[4..], &[0]];
    assert!(rejected(&longer_proof.concat()) && rejected(&longer_leaf.concat()));
    let other = seeded(expression, !seed);
    assert!(matches!(
        other.verifying_key().verify(b"message", &signature),
        Err(Error::BadSignature)
    ));
}

#[test]
fn listed_schemes_round_trip() {
    listed().iter().for_each(|expression| round_trips_at_every_period(expression, 1));
}

#[test]
fn listed_schemes_jump() {
    listed().iter().for_each(|expression| jumps_reach_the_same_leaf(expression, 2, &[1, 2, 3, 7]));
}

#[test]
fn listed_schemes_reject_changes() {
    listed().iter().for_each(|expression| any_change_fails(expression, 5, 64));
}

#[test]
fn every_single_bit_matters() {
    for expression in [
        "cardano(3)",
        "cardano-compact(3)",
        "mmm(3, ed25519)",
        "bmtree(1, sum(ed25519, ecdsa-p256))",
    ] {
        any_change_fails(expression, 5, usize::MAX);
    }
}

#[test]
fn jumps_agree_with_steps_across_the_layers_of_the_memo() {
    jumps_reach_the_same_leaf("isum(8, ed25519)", 3, &[1, 5, 63, 64, 65, 190]);
    jumps_reach_the_same_leaf("mmm(9, ed25519)", 3, &[1, 31, 126, 127, 250]);
    jumps_reach_the_same_leaf("cardano(13)", 3, &[4095, 4097]);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(2003), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nested_schemes(expression in nestings(), seed: u8, stride in 2..20u64) {
        round_trips_at_every_period(&expression, seed);
        jumps_reach_the_same_leaf(&expression, seed, &[stride]);
        any_change_fails(&expression, seed, 16);
    }
}
