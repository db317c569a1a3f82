//! Flows in memory: loss, disorder, tampering, replays, and the verifier's bounds.

use std::collections::BTreeSet;
use std::time::Duration;

use evosign::flow::{
    Costs, Degree, Joiner, Outcome, Packet, Packets, Received, Rejection, SignOptions, Signer,
    Sorter, Verifier, VerifyOptions,
};
use evosign::store::{Access, KeyFile};
use evosign::{Error, Theft, Timestamp, TrustedKey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::seeded;

pub(crate) const KEY: &str = "mmm(32, ed25519)";
const LEVELLED: &str = "isum(1, effs(16, 4, 512))";

pub(crate) fn at(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(1_800_000_000_000 + millis).unwrap()
}

pub(crate) fn trusted(expression: &str) -> TrustedKey {
    TrustedKey::new(seeded(expression, 1).verifying_key().clone())
}

pub(crate) fn live(options: impl FnOnce(VerifyOptions) -> VerifyOptions) -> Verifier {
    Verifier::new([trusted("ed25519"), trusted(KEY)], options(VerifyOptions::live("")))
}

pub(crate) fn payload(n: u64) -> Vec<u8> {
    n.to_be_bytes().repeat(n as usize % 5)
}

pub(crate) fn owned(packets: &Packets) -> Vec<Vec<u8>> {
    packets.iter().map(<[u8]>::to_vec).collect()
}

/// A whole flow, whose key evolves before each packet in `evolve_at`.
pub(crate) fn flow_of(
    expression: &str,
    options: SignOptions,
    count: u64,
    evolve_at: &[u64],
    time: i64,
) -> Vec<Vec<u8>> {
    let (mut signer, mut out) =
        (Signer::new(seeded(expression, 1), options).unwrap(), Packets::new());
    for n in 0..count {
        if evolve_at.contains(&n) {
            signer.evolve(at(time), &mut out).unwrap();
        }
        signer.push(&payload(n), at(time), &mut out).unwrap();
    }
    signer.finish(at(time), &mut out).unwrap();
    owned(&out)
}

pub(crate) fn flow(options: SignOptions, count: u64) -> Vec<Vec<u8>> {
    flow_of(KEY, options, count, &[], 0)
}

fn each_verified(verifier: &mut Verifier, packet: &[u8], mut take: impl FnMut(&Packet)) -> Outcome {
    verifier.receive(packet, at(0), |received| match received {
        Received::Verified(packet) => take(packet.content()),
        other => assert!(matches!(other, Received::Announcement(_))),
    })
}

pub(crate) fn outcome(verifier: &mut Verifier, packet: &[u8]) -> Outcome {
    each_verified(verifier, packet, |packet| assert_eq!(packet.payload, payload(packet.sequence)))
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_arrives_verifies_once(
        block in 1..40u32,
        degree in prop_oneof![(2..9u32).prop_map(Degree::Of), Just(Degree::Star)],
        (cache, arrivals) in (any::<bool>(), prop::collection::vec(0..100u64, 1..120)),
        evolve_at in prop::collection::vec(0..100u64, 0..4),
    ) {
        let options = SignOptions::new().block(block).degree(degree).max_packet_len(9000);
        let (packets, mut verifier) = (flow_of(KEY, options, 100, &evolve_at, 0), live(|options| options.cache(cache)));
        let mut seen = BTreeSet::new();
        for n in &arrivals {
            let expected = if seen.insert(*n) { Outcome::Accepted } else { Outcome::Duplicate };
            prop_assert_eq!(outcome(&mut verifier, &packets[*n as usize]), expected);
        }
        let (counts, span) = (verifier.counts(), verifier.flows().next().unwrap().sequences.clone());
        prop_assert_eq!((counts.verified, counts.duplicate), (seen.len() as u64, (arrivals.len() - seen.len()) as u64));
        prop_assert!(seen.iter().all(|n| span.contains(n)) && span.end <= 100);
        prop_assert_eq!(counts.before_joining + counts.lost + counts.verified, span.end);
        prop_assert_eq!(counts.unfinished_flows == 0, span.end == 100);
    }

    #[test]
    fn a_compact_flow_verifies_in_any_order(order in Just((0..300).collect::<Vec<usize>>()).prop_shuffle()) {
        let (packets, mut verifier) = (flow_of(KEY, SignOptions::new().compact(true), 200, &[70, 71], 0), live(|options| options));
        verifier.receive_all(order.iter().filter_map(|at| Some(&packets.get(*at)?[..])), at(0), |_| ());
        let counts = verifier.counts();
        prop_assert_eq!((counts.verified, counts.held, counts.lost, counts.rejected, counts.duplicate), (200, 0, 0, 0, 0));
    }

    #[test]
    fn datagrams_and_files_come_out_whole(order in Just((0..60).collect::<Vec<usize>>()).prop_shuffle()) {
        let (mut signer, mut out) = (Signer::new(seeded(KEY, 1), SignOptions::new()).unwrap(), Packets::new());
        let largest = signer.largest_payload();
        let lens = [0, 1, largest, largest + 1, 2 * largest, 2 * largest + 1, 20_000];
        let datagrams = lens.map(|len| (0..len).map(|n| (n / 7) as u8).collect::<Vec<_>>());
        datagrams.iter().for_each(|datagram| signer.push(datagram, at(0), &mut out).unwrap());
        signer.finish(at(0), &mut out).unwrap();
        let (packets, mut verifier) = (owned(&out), live(|options| options));
        let (mut joiner, mut sorter, mut joined, mut sorted) = (Joiner::new(), Sorter::new(), Packets::new(), Packets::new());
        for packet in order.iter().filter_map(|at| packets.get(*at)) {
            prop_assert!(packet.len() <= 1452);
            each_verified(&mut verifier, packet, |packet| {
                joiner.push(packet, &mut joined);
                sorter.push(packet, &mut sorted);
            });
        }
        prop_assert_eq!(owned(&joined).into_iter().collect::<BTreeSet<_>>(), datagrams.clone().into());
        prop_assert_eq!((owned(&sorted).concat(), joiner.incomplete()), (datagrams.concat(), 0));
    }
}

#[test]
fn no_changed_bit_passes_whether_or_not_its_block_is_cached() {
    for (compact, degree) in [(false, Degree::Of(2)), (true, Degree::Of(3)), (false, Degree::Star)]
    {
        let packets = flow(SignOptions::new().block(7).degree(degree).compact(compact), 7);
        let (last, others) = packets.split_last().unwrap();
        // The first packet of a compact flow announces its proof.
        for (known, target) in
            [(&others[..usize::from(compact)], last), (others, last), (&[], &packets[0])]
        {
            // On a slow machine, the failed checks would use up the time that a live verifier allows.
            let mut verifier = live(|options| options.max_age(None).budget(u32::MAX));
            known.iter().for_each(|packet| _ = outcome(&mut verifier, packet));
            let flipped = (0..target.len()).flat_map(|at| {
                [1, 0x80].map(|bit| {
                    let mut packet = target.clone();
                    packet[at] ^= bit;
                    packet
                })
            });
            let cut = (0..target.len()).step_by(5).map(|len| target[..len].to_vec());
            for changed in flipped.chain(cut).chain([[&target[..], &[0]].concat()]) {
                assert!(matches!(
                    outcome(&mut verifier, &changed),
                    Outcome::Rejected(_) | Outcome::Held
                ));
            }
            assert!(matches!(
                outcome(&mut verifier, target),
                Outcome::Accepted | Outcome::Announced
            ));
        }
    }
}

#[test]
fn the_name_the_time_the_key_and_the_theft_are_checked() {
    let packets = flow_of(KEY, SignOptions::new().name("ticks").block(1), 2, &[1], 0);
    let ticks = || VerifyOptions::live("ticks");
    let judge = |key: TrustedKey, options, now| {
        Verifier::new([key], options).receive(&packets[1], at(now), |_| ())
    };
    for (key, options, now, expected) in [
        (trusted(KEY), VerifyOptions::live(""), 0, Rejection::OtherName),
        (trusted(KEY), ticks(), 60_001, Rejection::Stale),
        (trusted(KEY), ticks(), -60_001, Rejection::Stale),
        (trusted("ed25519"), ticks(), 0, Rejection::OtherKey),
    ] {
        assert_eq!(judge(key, options, now), Outcome::Rejected(expected));
    }
    assert_eq!(judge(trusted(KEY), ticks(), 60_000), Outcome::Accepted);
    assert_eq!(judge(trusted(KEY), VerifyOptions::recorded(), 86_400_000), Outcome::Accepted);

    let (mut verifier, mut stolen) = (Verifier::new([trusted(KEY)], ticks()), trusted(KEY));
    assert_eq!(outcome(&mut verifier, &packets[1]), Outcome::Accepted);
    stolen.record_theft(Theft::Period(1)).unwrap();
    verifier.set_keys([trusted(KEY), stolen]);
    assert_eq!(outcome(&mut verifier, &packets[1]), Outcome::Rejected(Rejection::Stolen));
    assert_eq!(outcome(&mut verifier, &packets[0]), Outcome::Accepted);
}

#[test]
fn a_restarted_sender_is_heard_and_a_forgotten_flow_cannot_be_replayed() {
    let flows: Vec<_> =
        (0..300).map(|time| flow_of("ed25519", SignOptions::new(), 2, &[], time)).collect();
    let mut verifier = live(|options| options);
    assert!(flows.iter().all(|packets| outcome(&mut verifier, &packets[0]) == Outcome::Accepted));
    assert_eq!(
        (verifier.flows().count(), verifier.counts().flows, verifier.counts().lost),
        (256, 300, 300)
    );
    for (packets, time) in flows.iter().zip(0..) {
        let expected =
            if time < 44 { Outcome::Rejected(Rejection::Replayed) } else { Outcome::Duplicate };
        assert_eq!(outcome(&mut verifier, &packets[0]), expected);
    }
}

#[test]
fn a_flood_spends_the_budget_and_leaves_verified_blocks_alone() {
    let (packets, mut verifier) =
        (flow(SignOptions::new(), 32), live(|options| options.budget(10)));
    assert_eq!(outcome(&mut verifier, &packets[0]), Outcome::Accepted);
    for flow_id in 0..5000u16 {
        let mut junk = packets[1].clone();
        junk[6] ^= 1;
        junk[7..9].copy_from_slice(&flow_id.to_be_bytes());
        outcome(&mut verifier, &junk);
    }
    assert_eq!(
        (verifier.counts().rejected, verifier.counts().dropped, verifier.flows().count()),
        (10, 4990, 1)
    );
    assert_eq!(outcome(&mut verifier, &packets[1]), Outcome::Accepted);
    assert_eq!(outcome(&mut verifier, &packets[16]), Outcome::Dropped);
    assert_eq!(verifier.receive(&packets[16], at(1000), |_| ()), Outcome::Accepted);
}

#[test]
fn a_late_joiner_holds_a_bounded_number_until_the_proof_comes() {
    let (packets, mut verifier) =
        (flow(SignOptions::new().compact(true), 6000), live(|options| options));
    let (proofs, data): (Vec<_>, Vec<_>) = packets.iter().partition(|packet| packet[1] == 1);
    assert!((47..70).contains(&proofs.len()));
    assert!(data[1000..].iter().all(|packet| outcome(&mut verifier, packet) == Outcome::Held));
    assert_eq!((verifier.counts().held, verifier.counts().dropped), (4096, 904));
    outcome(&mut verifier, proofs.last().unwrap());
    assert_eq!((verifier.counts().held, verifier.counts().verified), (0, 4096));
}

#[test]
fn the_largest_payload_fits_and_compact_leaves_room_for_1200_bytes() {
    for (period, compact) in [(0, false), (5000, false), (0, true), (5000, true)] {
        let (mut key, mut out) = (seeded(KEY, 1), Packets::new());
        key.evolve_to(period).unwrap();
        let mut signer =
            Signer::new(key, SignOptions::new().name("n".repeat(255)).compact(compact)).unwrap();
        let largest = signer.largest_payload();
        assert!(!compact || largest >= 1200 + 4, "the period's number can take four bytes more");
        (0..17).for_each(|_| signer.push(&vec![0; largest], at(0), &mut out).unwrap());
        assert!((1430..=1452).contains(&out.iter().map(<[u8]>::len).max().unwrap()));
    }
    let error = Signer::new(seeded("ml-dsa-44", 1), SignOptions::new()).unwrap_err();
    assert!(matches!(error, Error::PacketTooSmall { needed: 3900.., limit: 1452, .. }), "{error}");
}

#[test]
fn timed_blocks_close_at_their_period_or_when_they_would_not_fit() {
    let options = SignOptions::new().period(Duration::from_millis(40));
    let (mut signer, mut out) = (Signer::new(seeded(KEY, 1), options).unwrap(), Packets::new());
    assert_eq!(signer.deadline(), None);
    (0..30).for_each(|n| signer.push(b"tick", at(n), &mut out).unwrap());
    signer.poll(at(39), &mut out).unwrap();
    assert_eq!((signer.deadline(), out.len()), (Some(at(40)), 0));
    signer.poll(at(40), &mut out).unwrap();
    assert_eq!(out.len(), 30);

    signer.push(b"before the clock is set back", at(50), &mut out).unwrap();
    signer.poll(at(-5000), &mut out).unwrap();
    let nearly_full = vec![0; signer.largest_payload() - 64];
    (0..5).for_each(|_| signer.push(&nearly_full, at(0), &mut out).unwrap());
    assert_eq!(out.len(), 31 + 4);
}

#[test]
fn the_period_follows_from_the_delay_bound() {
    // Table 12 of the paper: 512-bit RSA, and 128 packets in a period of 50 ms.
    let costs = Costs::new(Duration::from_micros(12_700), Duration::from_micros(1852) / 128);
    let bound = costs.delay_bound(Duration::from_millis(50), 128);
    assert_eq!(
        format!("{bound:.1?} {:.1?}", costs.period_for(bound, 2560.0).unwrap()),
        "64.6ms 50.0ms"
    );
    assert!(matches!(
        costs.period_for(Duration::from_millis(25), 10.0),
        Err(Error::DelayTooShort { least: Some(_), .. })
    ));
    assert!(matches!(
        costs.period_for(Duration::from_secs(9), 1e6),
        Err(Error::DelayTooShort { least: None, .. })
    ));
}

#[test]
fn a_block_remembers_its_level_and_a_late_failure() {
    let mut packets =
        flow_of(LEVELLED, SignOptions::new().block(4).max_packet_len(2000), 8, &[], 0);
    // In the second block, the answer of the last level: before three commitments and the body.
    for (packet, n) in packets.iter_mut().zip(0..).skip(4) {
        let at = packet.len() - payload(n).len() - 68 - 3 * 64 - 1;
        packet[at] ^= 1;
    }
    let mut verifier = Verifier::new([trusted(LEVELLED)], VerifyOptions::live("").level(1));
    let mut partial = |packet: &[u8]| {
        let mut kept = None;
        let outcome = verifier.receive(packet, at(0), |received| match received {
            Received::Partial(partial) => {
                kept = Some(partial.map(|packet| packet.payload.to_vec()))
            }
            other => assert!(matches!(other, Received::Verified(_))),
        });
        kept.ok_or(outcome)
    };
    let first = partial(&packets[0]).unwrap();
    assert_eq!((first.level(), first.levels(), first.forgery_bits()), (1, 4, Some(16)));
    first.raise(3).unwrap();
    assert_eq!(partial(&packets[1]).unwrap().forgery_bits(), Some(48));
    assert_eq!(first.complete().unwrap().content(), &payload(0));
    assert_eq!(partial(&packets[2]).unwrap_err(), Outcome::Accepted);

    let doubtful = partial(&packets[4]).unwrap();
    assert!(doubtful.raise(3).is_ok() && doubtful.complete().is_err());
    assert_eq!(partial(&packets[5]).unwrap_err(), Outcome::Rejected(Rejection::BadSignature));
}

#[test]
fn a_level_applies_to_the_leaf_and_never_to_a_certificate() {
    let key = seeded("product(effs(16, 4, 512), effs(16, 4, 512))", 1);
    let (public, signature) =
        (key.verifying_key().without_cache(), key.sign(b"m").unwrap().to_bytes());
    let leaf_len = 8 + 7 * 64;
    for (from_end, passes) in [(3 * 64 + 1, true), (leaf_len + 4 + 3 * 64 + 1, false)] {
        let mut changed = signature.clone();
        changed[signature.len() - from_end] ^= 1;
        let changed = evosign::Signature::from_bytes(&changed).unwrap();
        assert_eq!(public.verify_to_level(b"m", &changed, 1).is_ok(), passes);
        assert!(public.verify(b"m", &changed).is_err());
    }
}

#[test]
fn a_sorter_gives_a_gap_up_at_the_second_tick() {
    let (packets, mut verifier) = (flow(SignOptions::new(), 5), live(|options| options));
    let (mut sorter, mut out) = (Sorter::new(), Packets::new());
    for (arrival, ticks, written) in [(0, 0, 1), (2, 1, 1), (4, 1, 2), (1, 0, 2), (3, 0, 4)] {
        each_verified(&mut verifier, &packets[arrival], |packet| sorter.push(packet, &mut out));
        (0..ticks).for_each(|_| sorter.tick(&mut out));
        assert_eq!(out.len(), written);
    }
    assert_eq!((owned(&out), sorter.late()), ([0, 2, 3, 4].map(payload).into(), 1));
}

#[test]
fn a_period_that_is_taken_is_gone_from_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut file =
        KeyFile::create(folder.path().join("my.key"), seeded(KEY, 1), &Access::new()).unwrap();
    let taken = file.take_period().unwrap();
    drop(file);
    let file = KeyFile::open(folder.path().join("my.key"), &Access::new()).unwrap();
    assert_eq!(file.key().period(), 1);
    assert_eq!(
        file.key().verifying_key().verify(b"", &taken.sign(b"").unwrap()).unwrap().period(),
        0
    );
}

#[test]
fn a_sorter_never_mixes_flows() {
    let [first, second] = [0, 5].map(|time| flow_of(KEY, SignOptions::new(), 4, &[], time));
    for (start, expected) in [(&first, vec![0, 0, 1, 2, 3]), (&second, vec![0, 1, 2, 3])] {
        let (mut verifier, mut sorter, mut out) =
            (live(|options| options), Sorter::new(), Packets::new());
        for packet in
            [&start[0]].into_iter().chain(second.iter().zip(&first).flat_map(<[_; 2]>::from))
        {
            each_verified(&mut verifier, packet, |packet| sorter.push(packet, &mut out));
        }
        assert_eq!(sorter.late(), 8 - expected.len() as u64);
        assert_eq!(owned(&out), expected.into_iter().map(payload).collect::<Vec<_>>());
    }
}

#[test]
fn a_compact_flow_of_many_periods_verifies_backwards() {
    let packets =
        flow_of(KEY, SignOptions::new().compact(true), 100, &(1..100).collect::<Vec<_>>(), 0);
    let mut verifier = live(|options| options);
    verifier.receive_all(packets.iter().rev().map(|packet| &packet[..]), at(0), |_| ());
    assert_eq!((verifier.counts().verified, verifier.counts().held), (100, 0));
}
