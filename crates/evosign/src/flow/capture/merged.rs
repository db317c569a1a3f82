//! Undoes segmentation offload.
//!
//! A sender hands the kernel a run of equally long packets as one datagram, which is cut up only
//! after the point at which it is captured. A receiver's kernel merges them again, and may add a
//! shorter one. The capture does not say how long they are, so that is found from the packets.

use std::slice::Chunks;

use crate::flow::Verifier;
use crate::flow::wire::{Claim, HINT_AT, Hint};

/// Only a payload that imitates packets gives more than one length to try.
const MAX_LENGTHS: usize = 4;
/// The kernel merges no more.
const MAX_PACKETS: usize = 128;

/// The packets in `datagram`: itself, unless it is several.
pub(super) fn split<'a>(datagram: &'a [u8], verifier: &Verifier) -> Vec<&'a [u8]> {
    let lengths = likely_lengths(datagram);
    // A payload may itself hold packets, so signatures decide where they can.
    if lengths.is_empty() || verifier.is_signed(datagram) {
        return vec![datagram];
    }
    let len = match lengths[..] {
        [only] => only,
        _ => *lengths
            .iter()
            .find(|len| verifier.is_signed(&datagram[..**len]))
            .unwrap_or(&lengths[0]),
    };
    datagram.chunks(len).collect()
}

/// Whether `datagram` has the form of a packet, or of several.
pub(super) fn has_packets(datagram: &[u8]) -> bool {
    Claim::parse(datagram).is_ok() || !likely_lengths(datagram).is_empty()
}

/// The lengths at which the key's hint recurs, and at which most parts would be packets. The others
/// may have been altered.
fn likely_lengths(datagram: &[u8]) -> Vec<usize> {
    // It need not parse as a whole: nothing may follow an announcement.
    let hint = datagram.get(HINT_AT..HINT_AT + size_of::<Hint>());
    let Some(hint) = hint.filter(|_| Claim::may_begin_with(datagram)) else { return Vec::new() };
    let are_packets = |parts: Chunks<u8>| {
        let packets = parts.clone().filter(|part| Claim::parse(part).is_ok()).count();
        2 * packets > parts.len()
    };
    memchr::memmem::find_iter(&datagram[HINT_AT..], hint)
        .filter(|len| len * MAX_PACKETS >= datagram.len())
        .take(MAX_PACKETS)
        .filter(|len| are_packets(datagram.chunks(*len)))
        .take(MAX_LENGTHS)
        .collect()
}
