//! Packet captures: pcap and pcapng, with merged datagrams and fragments.

use evosign::Timestamp;
use evosign::flow::capture::{Capture, Sighting};
use evosign::flow::{Packets, Verifier, VerifyOptions};

use super::flows::{self, HONEST, RECORDINGS};
use crate::fixtures::read;

const ETHERNET: u32 = 1;
const UDP: u8 = 17;
const MORE_FRAGMENTS: u16 = 1 << 13;

pub(super) fn check(input: &[u8]) -> bool {
    let Ok(mut capture) = Capture::new(input, None) else { return false };
    let mut verifier = Verifier::new([HONEST.clone()], VerifyOptions::recorded());
    let mut packets = Packets::new();
    let mut take = |verifier: &mut Verifier, sighting: Sighting| {
        if let Sighting::Packet(captured) = sighting {
            verifier.receive(captured.bytes, Timestamp::UNIX_EPOCH, |_| ());
            packets.push(captured.bytes);
        }
    };
    while let Ok(true) = capture.next(&mut verifier, &mut take) {}
    let summary = capture.summary();
    assert!(summary.merged + summary.truncated <= summary.frames);
    flows::check_packets(&packets)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for recording in RECORDINGS {
        let packets = flows::packets(&read(recording));
        let packets: Vec<_> = packets.iter().take(8).collect();
        let runs = packets.chunk_by(|left, right| left.len() == right.len());
        let merged: Vec<_> = runs.map(|run| ipv6(&udp(&run.concat()))).collect();
        let in_fragments = packets.iter().zip(0..).flat_map(|(packet, id)| {
            let datagram = udp(packet);
            [ipv4(id, MORE_FRAGMENTS, &datagram[..64]), ipv4(id, 64 / 8, &datagram[64..])]
        });
        for frames in [merged, in_fragments.collect()] {
            seeds.extend([pcap(&frames), pcapng(&frames)]);
        }
    }
    seeds
}

fn udp(payload: &[u8]) -> Vec<u8> {
    let header = [4000, 5000, 8 + payload.len() as u16, 0].map(u16::to_be_bytes);
    [header.as_flattened(), payload].concat()
}

/// An Ethernet frame. `fragment` has the flags, and the offset in units of eight bytes.
fn ipv4(id: u16, fragment: u16, payload: &[u8]) -> Vec<u8> {
    let start = [0x0800, 0x4500, 20 + payload.len() as u16, id, fragment].map(u16::to_be_bytes);
    [&[2; 12], start.as_flattened(), &[64, UDP, 0, 0], &[10; 8], payload].concat()
}

/// An Ethernet frame.
fn ipv6(payload: &[u8]) -> Vec<u8> {
    let start = [0x86dd, 0x6000, 0, payload.len() as u16].map(u16::to_be_bytes);
    [&[2; 12], start.as_flattened(), &[UDP, 64], &[0xfd; 32], payload].concat()
}

fn pcap(frames: &[Vec<u8>]) -> Vec<u8> {
    let mut file = words(&[0xa1b2_c3d4, 0x0004_0002, 0, 0, 1 << 18, ETHERNET]);
    for frame in frames {
        file.extend(words(&[1, 1, frame.len() as u32, frame.len() as u32]));
        file.extend(frame);
    }
    file
}

fn pcapng(frames: &[Vec<u8>]) -> Vec<u8> {
    let mut file = words(&[0x0a0d_0d0a, 28, 0x1a2b_3c4d, 1, u32::MAX, u32::MAX, 28]);
    file.extend(words(&[1, 20, ETHERNET, 1 << 18, 20]));
    for frame in frames {
        let (len, padded) = (frame.len() as u32, frame.len().next_multiple_of(4) as u32);
        file.extend(words(&[6, 32 + padded, 0, 1, 1, len, len]));
        file.extend(frame);
        file.resize(file.len().next_multiple_of(4), 0);
        file.extend(words(&[32 + padded]));
    }
    file
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
