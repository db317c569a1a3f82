//! Recordings and packets: of an honest key, and of one under which everything verifies.

use std::collections::HashSet;
use std::sync::LazyLock;

use evosign::flow::{
    Degree, FlowId, Joiner, Packets, Received, RecordingReader, SignOptions, Signer, Sorter,
    Verifier, VerifyOptions,
};
use evosign::{Timestamp, TrustedKey};

use crate::credulous;
use crate::fixtures::{self, read};
use crate::input::{join, split};

pub(super) const RECORDINGS: [&str; 2] = ["flow/full.recording", "flow/compact.recording"];
const NOW: Timestamp = Timestamp::UNIX_EPOCH;

pub(super) static HONEST: LazyLock<TrustedKey> =
    LazyLock::new(|| fixtures::trusted("flow/feed.pub").keys()[0].clone());
static SIGNED: LazyLock<Vec<Delivered>> = LazyLock::new(|| {
    let all = RECORDINGS.map(|name| packets(&read(name)));
    all.iter().flat_map(|packets| deliver(packets, true)).collect()
});

/// All that a receiver is told of a packet.
#[derive(Debug, PartialEq)]
struct Delivered {
    place: (FlowId, u64),
    signed_in: (u64, Timestamp),
    piece: [u8; 2],
    name: Vec<u8>,
    payload: Vec<u8>,
}

pub(super) fn check(input: &[u8]) -> bool {
    check_packets(&packets(input))
}

/// Demands that only what was signed is delivered, and once. Returns whether anything is.
pub(super) fn check_packets(packets: &Packets) -> bool {
    let [cached, uncached] = [true, false].map(|cache| deliver(packets, cache));
    let is_honest = |packet: &&Delivered| packet.place.0.key == HONEST.key().fingerprint();
    assert!(cached.iter().filter(is_honest).eq(uncached.iter().filter(is_honest)));
    assert!(cached.iter().filter(is_honest).all(|packet| SIGNED.contains(packet)));
    let mut places = HashSet::new();
    assert!(cached.iter().all(|packet| places.insert(packet.place)), "a replay got through");
    !cached.is_empty()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let joined = |packets: &Packets, most| join(&packets.iter().take(most).collect::<Vec<_>>());
    let stolen = [(Degree::Of(2), false), (Degree::Of(3), true), (Degree::Star, true)];
    let stolen = stolen.map(|(degree, compact)| {
        let options = SignOptions::new().block(5).degree(degree).compact(compact);
        let mut signer = Signer::new(credulous::key(), options.max_packet_len(256)).unwrap();
        let mut packets = Packets::new();
        for len in [1, 0, signer.largest_payload() + 1, 3] {
            signer.push(&vec![7; len], NOW, &mut packets).unwrap();
        }
        signer.evolve(NOW, &mut packets).unwrap();
        signer.push(b"last", NOW, &mut packets).unwrap();
        signer.finish(NOW, &mut packets).unwrap();
        joined(&packets, usize::MAX)
    });
    let recordings = RECORDINGS.map(read);
    let starts = recordings.each_ref().map(|recording| joined(&packets(recording), 4));
    recordings.into_iter().chain(starts).chain(stolen).collect()
}

/// The packets of `input` if it is a recording, and otherwise its parts.
pub(super) fn packets(input: &[u8]) -> Packets {
    let mut packets = Packets::new();
    match RecordingReader::new(input) {
        Ok(mut recording) => {
            while let Some(packet) = recording.next_packet().unwrap() {
                packets.push(packet);
            }
        }
        Err(_) => split(input).into_iter().for_each(|packet| packets.push(packet)),
    }
    packets
}

/// Verifies `packets` and returns those delivered: in a batch with the cache, or singly without it.
fn deliver(packets: &Packets, cache: bool) -> Vec<Delivered> {
    let keys = [HONEST.clone(), credulous::TRUSTED.keys()[0].clone()];
    let mut verifier = Verifier::new(keys, VerifyOptions::recorded().cache(cache));
    let (mut joiner, mut sorter, mut out) = (Joiner::new(), Sorter::new(), Packets::new());
    let mut delivered = Vec::new();
    let mut take = |received: Received| {
        let Received::Verified(verified) = received else { return };
        let packet = verified.content();
        joiner.push(packet, &mut out);
        sorter.push(packet, &mut out);
        delivered.push(Delivered {
            place: (packet.flow, packet.sequence),
            signed_in: (verified.period(), packet.time),
            piece: [packet.piece, packet.last_piece],
            name: packet.name.to_vec(),
            payload: packet.payload.to_vec(),
        });
    };
    if cache {
        verifier.receive_all(packets.iter(), NOW, take);
    } else {
        for packet in packets.iter() {
            verifier.receive(packet, NOW, &mut take);
        }
    }
    sorter.finish(&mut out);
    assert_eq!(verifier.counts().verified, delivered.len() as u64);
    delivered
}
