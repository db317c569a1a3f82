//! A live receiver that comes and goes in the middle of a flow, or is flooded.

use std::net::SocketAddr;

use evosign::flow::{
    Degree, Gap, Joiner, Outcome, Packets, Received, Reception, SignOptions, Signer, Verdict,
    Verifier,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::flows::{KEY, at, flow, flow_of, live, owned};
use crate::seeded;

fn give(verifier: &mut Verifier, packets: &[Vec<u8>], millis: i64) {
    verifier.receive_all(packets.iter().map(Vec::as_slice), at(millis), |_| ());
}

fn give_from(verifier: &mut Verifier, source: SocketAddr, packets: &[Vec<u8>], millis: i64) {
    verifier.receive_from(source, packets.iter().map(Vec::as_slice), at(millis), |_| ());
}

fn verdict(verifier: &Verifier) -> Verdict {
    verifier.verdict(&Reception::default())
}

fn host(number: u32, port: u16) -> SocketAddr {
    (number.to_be_bytes(), port).into()
}

/// `packet` as part of another flow, which nobody has signed.
fn forged(packet: &[u8], number: u32) -> Vec<u8> {
    let mut forged = packet.to_vec();
    forged[6] ^= 1;
    forged[7..11].copy_from_slice(&number.to_be_bytes());
    forged
}

#[test]
fn joining_in_the_middle_of_a_block_loses_nothing() {
    let packets = flow(SignOptions::new(), 48);
    for (joined_at, lost, before_joining) in
        [(Some(-1999), 0, 21), (Some(-2000), 5, 16), (None, 5, 16)]
    {
        let mut verifier = live(|options| match joined_at {
            Some(millis) => options.joined_at(at(millis)),
            None => options,
        });
        give(&mut verifier, &packets[21..], 0);
        let counts = verifier.counts();
        assert_eq!((counts.lost, counts.before_joining), (lost, before_joining));
        assert_eq!(verdict(&verifier) == Verdict::Valid, lost == 0);
    }

    let mut verifier = live(|options| options.joined_at(at(0)).wants_all(true));
    give(&mut verifier, &packets[5..], 0);
    assert_eq!(verdict(&verifier), Verdict::Incomplete(vec![Gap::NoStart]));
    // A packet that was overtaken shows that the receiver was there for those in between.
    give(&mut verifier, &packets[2..3], 0);
    assert_eq!((verifier.counts().lost, verifier.counts().before_joining), (2, 2));
}

#[test]
fn leaving_excuses_only_the_rest_of_a_block_that_is_still_arriving() {
    let packets = flow(SignOptions::new(), 32);
    for (missing, since, lost, has_ended) in
        [(0..0, 100, 0, false), (0..0, 101, 12, true), (14..18, 100, 4, false)]
    {
        let mut verifier = live(|options| options);
        give(&mut verifier, &packets[..missing.start], 100);
        give(&mut verifier, &packets[missing.end..20], 100);
        verifier.leave(at(since));
        assert_eq!(verifier.counts().lost, lost);
        assert_eq!(verifier.flows().next().unwrap().has_ended, has_ended);
    }

    let mut verifier = live(|options| options.wants_all(true));
    give(&mut verifier, &packets[..20], 0);
    verifier.leave(at(0));
    assert_eq!(verdict(&verifier), Verdict::Incomplete(vec![Gap::NoEnd]));
    // If it goes on after all, a gap counts again.
    give(&mut verifier, &packets[21..], 0);
    assert_eq!(verdict(&verifier), Verdict::Incomplete(vec![Gap::Lost]));
}

#[test]
fn a_datagram_that_straddles_the_joining_or_the_leaving_is_not_incomplete() {
    let mut signer = Signer::new(seeded(KEY, 1), SignOptions::new()).unwrap();
    let (in_three_pieces, mut out) = (vec![7; 2 * signer.largest_payload() + 1], Packets::new());
    (0..5).for_each(|_| signer.push(&in_three_pieces, at(0), &mut out).unwrap());
    signer.finish(at(0), &mut out).unwrap();
    let packets = owned(&out);
    for (missing, whole, incomplete) in [(None, 3, 0), (Some(7), 2, 1)] {
        let mut verifier = live(|options| options.joined_at(at(0)));
        let (mut joiner, mut joined) = (Joiner::new(), Packets::new());
        let heard = (1..14).filter(|n| Some(*n) != missing).map(|n| &packets[n][..]);
        verifier.receive_all(heard, at(0), |received| {
            if let Received::Verified(packet) = received {
                joiner.push(packet.content(), &mut joined);
            }
        });
        verifier.leave(at(0));
        assert_eq!((joined.len(), joiner.incomplete()), (whole, incomplete + 2));
        assert_eq!(joiner.incomplete_for(&verifier), incomplete);
        assert_eq!(verdict(&verifier) == Verdict::Valid, missing.is_none());
    }
}

#[test]
fn a_flood_from_other_addresses_costs_a_known_sender_nothing() {
    let (packets, sender) = (flow(SignOptions::new().block(4), 124), host(1, 5000));
    let floods: [fn(u32) -> SocketAddr; 3] =
        [|_| host(2, 5000), |n| host(2 + n, 5000), |n| host(1, 6000 + n as u16)];
    for source_of in floods {
        let mut verifier = live(|options| options.budget(10));
        give_from(&mut verifier, sender, &packets[..4], 0);
        for (block, round) in packets[4..].chunks(4).zip(0..) {
            for n in 1000 * round..1000 * (round + 1) {
                give_from(&mut verifier, source_of(n), &[forged(&packets[0], n)], 0);
            }
            give_from(&mut verifier, sender, block, 0);
        }
        let counts = verifier.counts();
        assert_eq!((counts.verified, counts.lost), (124, 0));
        assert_eq!(counts.rejected + counts.dropped, 30_000);
        assert!(counts.rejected <= 10 + 100 + 256, "{counts:?}");
        assert!(verifier.rejected_sources().by_host.len() <= 32);
    }
}

#[test]
fn a_sender_that_restarts_during_a_flood_keeps_the_reserve_of_its_host() {
    let [first, second] = [0, 1].map(|time| flow_of(KEY, SignOptions::new(), 16, &[], time));
    let mut verifier = live(|options| options.budget(10));
    give_from(&mut verifier, host(1, 5000), &first, 0);
    for n in 0..10_000 {
        give_from(&mut verifier, host(2 + n, 5000), &[forged(&first[0], n)], 0);
    }
    give_from(&mut verifier, host(9, 9), &second, 0);
    assert_eq!(verifier.counts().verified, 16, "the flood has not spent what strangers get");
    give_from(&mut verifier, host(1, 5001), &second, 0);
    assert_eq!(verifier.counts().verified, 32);
}

#[test]
fn a_flood_pushes_out_no_held_packet_of_a_known_sender() {
    let packets = flow_of(KEY, SignOptions::new().compact(true), 64, &[32], 0);
    let (proofs, data): (Vec<_>, Vec<_>) = packets.into_iter().partition(|packet| packet[1] == 1);
    let (mut verifier, sender) = (live(|options| options), host(1, 5000));
    give_from(&mut verifier, sender, &proofs[..1], 0);
    give_from(&mut verifier, sender, &data, 0);
    assert_eq!((verifier.counts().verified, verifier.counts().held), (32, 32));
    let flood: Vec<_> = (0..10_000).map(|n| forged(&data[0], n)).collect();
    give_from(&mut verifier, host(2, 5000), &flood, 0);
    assert_eq!(verifier.counts().held, 4096);
    give_from(&mut verifier, sender, &proofs, 0);
    assert_eq!((verifier.counts().verified, verifier.counts().lost), (64, 0));
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    /// Without a cache, each packet's whole path and signature are checked.
    #[test]
    fn the_quick_ways_accept_exactly_what_the_long_way_does(
        (block, degree) in prop_oneof![Just((16, 2)), Just((8, 2)), (1..20u32, 2..5u32)],
        compact in any::<bool>(),
        steps in prop::collection::vec((0..8usize, any::<prop::sample::Index>(), 0..30i64), 1..100),
    ) {
        let options = SignOptions::new().block(block).degree(Degree::Of(degree)).compact(compact);
        let flows = [0, 1].map(|time| flow_of(KEY, options.clone(), 40, &[20], time));
        let (mut flow, mut place, mut arrivals) = (0, 0, Vec::new());
        for (step, choice, lateness) in steps {
            match step {
                0 => flow = 1 - flow,
                1 => place = choice.index(40),
                2 => {}
                _ => place += 1,
            }
            let mut packet = flows[flow][place % flows[flow].len()].clone();
            if step == 3 {
                // Mostly in the place, the path or the payload, which the head does not cover.
                let at = packet.len() - 1 - choice.index(packet.len().min(200));
                packet[at] ^= 1;
            }
            arrivals.push((packet, if lateness == 0 { 70_000 } else { 0 }));
        }

        let hear = |cache, in_batches| {
            let mut verifier = live(|options| options.cache(cache).budget(u32::MAX).joined_at(at(0)));
            let (mut delivered, mut outcomes) = (Vec::new(), Vec::<Outcome>::new());
            let mut take = |received: Received| delivered.push(format!("{received:?}"));
            for run in arrivals.chunk_by(|left, right| left.1 == right.1) {
                let (packets, now) = (run.iter().map(|(packet, _)| &packet[..]), at(run[0].1));
                if in_batches {
                    verifier.receive_all(packets, now, &mut take);
                } else {
                    outcomes.extend(packets.map(|packet| verifier.receive(packet, now, &mut take)));
                }
            }
            let flows: Vec<_> = verifier.flows().collect();
            ((delivered, format!("{:?} {flows:?} {:?}", verifier.counts(), verdict(&verifier))), outcomes)
        };
        let long_way = hear(false, false);
        prop_assert_eq!(&hear(true, false), &long_way);
        prop_assert_eq!(hear(true, true).0, long_way.0);
    }
}
