//! Packets that lean on what a verifier has cached, forgotten or not yet checked.

use evosign::flow::{Outcome, Packets, Rejection, SignOptions, Signer, Verifier, VerifyOptions};
use evosign::{KeyOptions, SigningKey, Theft, Timestamp, TrustedKey, hazmat};

use crate::{scheme, seeded};

const FORGED: Outcome = Outcome::Rejected(Rejection::BadSignature);

fn at(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(1_800_000_000_000 + millis).unwrap()
}

fn key() -> SigningKey {
    seeded("ed25519", 1)
}

fn trusted(key: SigningKey) -> TrustedKey {
    TrustedKey::new(key.verifying_key().clone())
}

fn verifier() -> Verifier {
    Verifier::new([key(), seeded("ed25519", 2)].map(trusted), VerifyOptions::recorded())
}

/// A whole flow, with a packet at each of `times`.
fn flow(key: SigningKey, options: SignOptions, times: &[i64]) -> Vec<Vec<u8>> {
    let (mut signer, mut out) = (Signer::new(key, options).unwrap(), Packets::new());
    times.iter().for_each(|time| signer.push(b"tick", at(*time), &mut out).unwrap());
    signer.finish(at(times[times.len() - 1]), &mut out).unwrap();
    out.iter().map(<[u8]>::to_vec).collect()
}

fn outcome(verifier: &mut Verifier, packet: &[u8]) -> Outcome {
    verifier.receive(packet, at(0), |_| ())
}

#[test]
fn a_cached_block_vouches_for_no_other_key_name_or_root() {
    let packets = flow(key(), SignOptions::new().name("ticks").compact(true), &[0]);
    let (announcement, mut verifier) = (&packets[0], verifier());
    assert_eq!(outcome(&mut verifier, announcement), Outcome::Announced);
    let other_key = seeded("ed25519", 2).verifying_key().fingerprint();
    let name = announcement.windows(5).position(|bytes| bytes == b"ticks").unwrap();
    for (at, bytes) in
        [(2, &other_key.as_bytes()[..4]), (name, b"tocks"), (announcement.len() - 32, &[0; 32])]
    {
        let mut changed = announcement.clone();
        changed[at..][..bytes.len()].copy_from_slice(bytes);
        assert_eq!(outcome(&mut verifier, &changed), FORGED, "{at}");
    }
}

#[test]
fn an_announcement_is_passed_on_once() {
    let packets = flow(key(), SignOptions::new().compact(true).block(1), &[0, 1, 2]);
    let mut verifier = verifier();
    for packet in packets.iter().filter(|packet| packet[1] == 1) {
        outcome(&mut verifier, packet);
        let again = verifier.receive(packet, at(0), |_| panic!("a replay was delivered"));
        assert_eq!(again, Outcome::Announced);
    }
    assert_eq!(verifier.counts().flows, 1);
}

#[test]
fn a_forgotten_flow_cannot_be_replayed_whatever_the_order_of_its_times() {
    let (packets, mut verifier) =
        (flow(key(), SignOptions::new().block(1), &[10, 20, 30, 40]), verifier());
    for index in [0, 2, 1] {
        assert_eq!(outcome(&mut verifier, &packets[index]), Outcome::Accepted);
    }
    // The first of these is older, and is forgotten second.
    for time in [0].into_iter().chain([50; 256]) {
        let other = flow(key(), SignOptions::new(), &[time]);
        assert_eq!(outcome(&mut verifier, &other[0]), Outcome::Accepted);
    }
    assert_eq!(outcome(&mut verifier, &packets[2]), Outcome::Rejected(Rejection::Replayed));
}

#[test]
fn a_late_packet_does_not_hide_a_flows_latest_period() {
    let key = || seeded("isum(1, ed25519)", 1);
    let (mut signer, mut out) = (Signer::new(key(), SignOptions::new()).unwrap(), Packets::new());
    signer.push(b"before", at(0), &mut out).unwrap();
    signer.evolve(at(0), &mut out).unwrap();
    signer.push(b"after", at(0), &mut out).unwrap();
    signer.finish(at(0), &mut out).unwrap();
    let packets: Vec<_> = out.iter().collect();
    let mut verifier = Verifier::new([trusted(key())], VerifyOptions::recorded());
    verifier.receive_all(packets.into_iter().rev(), at(0), |_| ());
    assert_eq!(verifier.flows().next().unwrap().periods, 0..=1);
}

#[test]
fn an_announcement_shows_the_loss_of_all_that_came_before() {
    let mut packets = flow(key(), SignOptions::new().compact(true), &[0; 1000]);
    packets.retain(|packet| packet[1] == 1);
    let mut verifier = verifier();
    verifier.receive_all([&packets[0][..], &packets[packets.len() / 2]], at(0), |_| ());
    assert!(verifier.counts().lost > 100 && verifier.counts().unfinished_flows == 1);
}

#[test]
fn a_stolen_key_cannot_hide_behind_another_with_the_same_hint() {
    // Found by search: their fingerprints start with the same four bytes.
    let [stolen, twin] = [87_291, 94_651].map(|number: u32| {
        let mut seed = [0; 32];
        seed[..4].copy_from_slice(&number.to_be_bytes());
        move || hazmat::key_from_seed(&scheme("ed25519"), &seed, &KeyOptions::new()).unwrap()
    });
    let (packets, mut known) = (flow(stolen(), SignOptions::new(), &[0, 0]), trusted(stolen()));
    let mut verifier = Verifier::new([known.clone()], VerifyOptions::recorded());
    assert_eq!(outcome(&mut verifier, &packets[0]), Outcome::Accepted);
    known.record_theft(Theft::Period(0)).unwrap();
    verifier.set_keys([known, trusted(twin())]);
    assert_eq!(outcome(&mut verifier, &packets[1]), FORGED);
}

#[test]
fn a_partial_check_is_counted_until_the_level_is_raised() {
    let key = || seeded("effs(16, 4, 512)", 1);
    let packets = flow(key(), SignOptions::new().block(2).max_packet_len(2000), &[0, 0]);
    let mut verifier = Verifier::new([trusted(key())], VerifyOptions::recorded().level(1));
    for packet in packets.iter().take(2) {
        assert_eq!(outcome(&mut verifier, packet), Outcome::Accepted);
        assert_eq!(verifier.counts().partly_verified, 1);
        verifier.set_level(4);
    }
}

#[test]
fn numbers_and_lengths_beyond_the_format_are_malformed() {
    let varint = |number: u64| {
        let last = (number | 1).ilog2() / 7;
        (0..=last).map(move |at| ((number >> (7 * at)) as u8 & 0x7f) | (u8::from(at < last) << 7))
    };
    let judge = |[first, count, degree, name_len]: [u64; 4], form: u8, body: &[u8]| {
        let mut packet = [&[1, form][..], &[0; 12]].concat();
        packet.extend([0, first, count, degree, 0, 0, 0, name_len].into_iter().flat_map(varint));
        packet.extend([&vec![0; name_len as usize + 2], body].concat());
        outcome(&mut verifier(), &packet)
    };
    let (plain, root) = ([0, 1, 2, 0], &[0; 32][..]);
    let well_formed = Outcome::Rejected(Rejection::OtherKey);
    assert_eq!(judge([(1 << 56) - 1, 1 << 16, 2, 255], 1, root), well_formed);
    assert_eq!(judge(plain, 3, &[0, 0, 1, 1]), well_formed);
    for (numbers, form, body) in [
        ([1 << 56, 1, 2, 0], 1, root),
        ([0, (1 << 16) + 1, 2, 0], 1, root),
        ([0, 1, 1, 0], 1, root),
        ([0, 1, 2, 256], 1, root),
        (plain, 3, &[0, 0, 2, 1]),
        (plain, 3, &vec![0; 1 << 16]),
    ] {
        let malformed = Outcome::Rejected(Rejection::Malformed);
        assert_eq!(judge(numbers, form, body), malformed, "{numbers:?}");
    }
}
