//! How many base keys each operation makes. These are counts, not timings.

use evosign::{KeyOptions, SigningKey, cardano, hazmat};

use crate::{scheme, seeded, seeded_with};

fn counted(
    key: &mut SigningKey,
    operation: impl FnOnce(&mut SigningKey) -> evosign::Result<()>,
) -> u64 {
    let before = key.progress().done();
    operation(key).unwrap();
    key.progress().done() - before
}

fn updates(key: &mut SigningKey, count: u64) -> Vec<u64> {
    (0..count).map(|_| counted(key, SigningKey::evolve)).collect()
}

#[test]
fn without_the_memo_the_counts_are_cronins() {
    for (expression, keygen, mean_update) in [
        ("bmtree(8, ed25519)", 17, 2.0),
        ("isum(8, ed25519)", 256, 4.0),
        ("product(isum(4, ed25519), isum(4, ed25519))", 32, 3.0),
        ("mmm(8, ed25519)", 9, 4.0),
    ] {
        let mut key = seeded_with(expression, 1, &KeyOptions::new().memo(false));
        assert_eq!((key.progress().done(), scheme(expression).keygen_cost()), (keygen, keygen));
        let mean = updates(&mut key, 254).iter().sum::<u64>() as f64 / 254.0;
        assert_eq!(mean.round(), mean_update, "{expression}: {mean}");
    }
}

#[test]
fn an_update_that_finds_its_nodes_makes_only_its_own_leaf() {
    for expression in ["cardano", "isum(7, ed25519)", "sum(isum(3, ed25519), isum(6, ed25519))"] {
        let counts = updates(&mut seeded(expression, 1), scheme(expression).periods() - 1);
        assert!(counts.iter().all(|count| *count == 1), "{expression}: {counts:?}");
    }
}

#[test]
fn no_update_of_a_large_key_is_expensive() {
    for (expression, worst) in [
        ("mmm(32, ed25519)", 5),
        ("isum(14, ed25519)", 3),
        ("product(isum(7, ed25519), isum(7, ed25519))", 3),
    ] {
        let mut key = seeded(expression, 1);
        assert_eq!(updates(&mut key, (1 << 14) - 1).into_iter().max(), Some(worst), "{expression}");
        assert!(hazmat::export_secret(&key).unwrap().expose().len() < 32 << 10);
    }
}

#[test]
fn a_jump_costs_at_most_the_subtrees_it_enters() {
    for (expression, jumps) in [
        ("isum(12, ed25519)", &[(5, 4), (700, 512), (703, 2), (4095, 2048)][..]),
        ("mmm(32, ed25519)", &[(1500, 1024 + 8), (1510, 32)]),
        ("bmtree(60, ed25519)", &[(1 << 59, 2 * 59), ((1 << 60) - 1, 58)]),
        ("product(bmtree(50, ed25519), isum(4, ed25519))", &[((1 << 53) + 9, 2 * 49 + 16)]),
        ("product(sum(bmtree(63, ed25519), ed25519), ed25519)", &[(1 << 63, 2)]),
    ] {
        for memo in [true, false] {
            let mut key = seeded_with(expression, 1, &KeyOptions::new().memo(memo));
            for &(period, most) in jumps {
                let foretold = key.evolve_cost(period).unwrap();
                assert_eq!(counted(&mut key, |key| key.evolve_to(period)), foretold);
                assert!(foretold <= most, "{expression} to {period}: {foretold}");
                let signature = key.sign(b"").unwrap();
                assert_eq!(key.verifying_key().verify(b"", &signature).unwrap().period(), period);
            }
        }
    }
}

#[test]
fn the_thread_count_does_not_change_the_key() {
    let saved = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let key = pool
            .install(|| seeded("product(isum(9, ed25519), sum(cardano(7), isum(6, ed25519)))", 1));
        hazmat::export_secret(&key).unwrap().expose().to_vec()
    });
    assert!(saved[0] == saved[1] && saved[0] == saved[2]);
}

#[test]
#[ignore = "takes a minute; CI runs it in release mode"]
fn full_size_default_key_stays_cheap_and_small() {
    let mut key = seeded("mmm(32, ed25519)", 1);
    for _ in 0..1 << 14 {
        assert!(updates(&mut key, 64).into_iter().all(|count| count <= 32));
        // A file is three blocks and at most three bodies, which this keeps under 256 KiB.
        assert!(hazmat::export_secret(&key).unwrap().expose().len() < 64 << 10);
    }
    assert_eq!(key.period(), 1 << 20);
}

#[test]
#[ignore = "takes ten seconds; CI runs it in release mode"]
fn full_size_cardano_key_of_depth_20() {
    let mut key = seeded("cardano(20)", 1);
    for period in [1, (1 << 19) - 1, 1 << 19, (1 << 20) - 1] {
        key.evolve_to(period).unwrap();
        let signature = cardano::sign(&key, b"block").unwrap();
        assert_eq!(signature.len(), 64 + 64 * 20);
        assert!(cardano::verify(key.verifying_key(), period, b"block", &signature).is_ok());
    }
}
