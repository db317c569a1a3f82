//! The `cardano` scheme beside `kes-summed-ed25519`, with identical bytes in and out.

use evosign::{KeyOptions, Scheme, SigningKey, cardano, hazmat};
use kes_summed_ed25519::kes::{Sum6Kes, Sum6KesSig, Sum7Kes};
use kes_summed_ed25519::traits::{KesSig, KesSk};

use crate::{Comparison, compare, median, time, time_each, verdict};

const SEED: [u8; 32] = [7; 32];
const MESSAGE: &[u8] = &[42; 64];
const ROUNDS: usize = 101;

pub(crate) fn run() {
    println!("\ncardano beside kes-summed-ed25519, in microseconds");
    println!("{:<44} {:>8} {:>8} {:>7} {:>7}", "", "peer", "evosign", "ratio", "target");
    keygen();
    sign();
    update();
    verify();
}

fn row(work: &str, target: f64, Comparison { first, second, ratio }: Comparison) {
    println!(
        "{work:<44} {first:>8.1} {second:>8.1} {ratio:>6.2}x {target:>6.1}x {}",
        verdict(ratio >= target)
    );
}

fn generate(scheme: &Scheme) -> SigningKey {
    hazmat::key_from_seed(scheme, &SEED, &KeyOptions::new()).unwrap()
}

fn depth_6() -> SigningKey {
    generate(&"cardano".parse().unwrap())
}

fn with_peer<T>(work: impl FnOnce(Sum6Kes) -> T) -> T {
    work(Sum6Kes::keygen(&mut [0; Sum6Kes::SIZE + 4], &mut SEED.clone()).0)
}

fn keygen() {
    let scheme = "cardano(7)".parse().unwrap();
    let peer = || Sum7Kes::keygen(&mut [0; Sum7Kes::SIZE + 4], &mut SEED.clone()).1;
    assert_eq!(
        cardano::verification_key(generate(&scheme).verifying_key()).unwrap(),
        peer().as_bytes()
    );
    for (work, threads, target) in
        [("keygen, depth 7, one thread", 1, 2.0), ("keygen, depth 7, two threads", 2, 3.0)]
    {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        // Both run on the same thread of the pool. Waking the second is part of our time.
        let both = || compare(ROUNDS, || time(peer), || time(|| generate(&scheme)));
        row(work, target, pool.install(both));
    }
}

fn sign() {
    let key = depth_6();
    with_peer(|peer| {
        assert_eq!(cardano::sign(&key, MESSAGE).unwrap(), peer.sign(MESSAGE).to_bytes());
        let theirs = || time_each(100, |_| peer.sign(MESSAGE).to_bytes());
        row(
            "sign",
            4.0,
            compare(ROUNDS, theirs, || time_each(100, |_| cardano::sign(&key, MESSAGE).unwrap())),
        );
    });
}

/// The worst period is the one with the greatest median, so that an interrupt is not taken for it.
fn update() {
    let round = || {
        let mut key = depth_6();
        let (mut theirs, mut ours) = ([0; 448], Vec::new());
        let peer_times = with_peer(|mut peer| {
            [(); 63].map(|()| {
                time(|| theirs = peer.update().map(|()| peer.sign(MESSAGE).to_bytes()).unwrap())
            })
        });
        let own_times = [(); 63].map(|()| {
            time(|| ours = key.evolve().and_then(|()| cardano::sign(&key, MESSAGE)).unwrap())
        });
        assert_eq!(ours, theirs);
        [peer_times, own_times]
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    let mean =
        |side: usize| median(rounds.iter().map(|round| round[side].iter().sum::<f64>() / 63.0));
    let at = |side: usize, period: usize| median(rounds.iter().map(|round| round[side][period]));
    let worst = |side| (0..63).map(|period| at(side, period)).fold(0.0, f64::max);
    let of = |first, second| Comparison { first, second, ratio: first / second };
    row("update and first signature, mean", 5.0, of(mean(0), mean(1)));
    row("update and first signature, worst period", 20.0, of(worst(0), worst(1)));
}

fn verify() {
    let key = depth_6();
    let (scheme, vkey) =
        (key.verifying_key().scheme(), cardano::verification_key(key.verifying_key()).unwrap());
    let peer_key = kes_summed_ed25519::PublicKey::from_bytes(&vkey).unwrap();
    let messages: Vec<_> = (0..1000u32).map(|n| n.to_be_bytes().repeat(16)).collect();
    let signatures: Vec<_> =
        messages.iter().map(|message| cardano::sign(&key, message).unwrap()).collect();

    let theirs = |n: usize| {
        Sum6KesSig::from_bytes(&signatures[n]).unwrap().verify(0, &peer_key, &messages[n]).unwrap()
    };
    let fresh = || cardano::verifying_key(scheme, vkey).unwrap();
    let ours =
        |key: &_, n: usize| cardano::verify(key, 0, &messages[n], &signatures[n]).unwrap().period();
    let cold = || time_each(100, |n| ours(&fresh(), n));
    row("verify, nothing cached", 1.1, compare(ROUNDS, || time_each(100, theirs), cold));
    let one_period = || {
        time(|| {
            let key = fresh();
            (0..1000).map(|n| ours(&key, n)).sum::<u64>()
        }) / 1000.0
    };
    row(
        "verify 1,000 of one period, set-up included",
        2.0,
        compare(31, || time_each(1000, theirs), one_period),
    );
}
