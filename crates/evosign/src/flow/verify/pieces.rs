//! Whether the pieces in a flow make whole datagrams, in constant memory and in any order.
//!
//! Between two pieces of a datagram lies a *seam*. The piece before it adds the seam's hash to a sum,
//! and the piece after it takes that away, so the sum is 0 if no piece is alone. The hash has a random
//! key, which keeps a sender from making other seams cancel.

use std::hash::{BuildHasher, RandomState};

#[derive(Default)]
pub(super) struct Pieces {
    key: RandomState,
    sum: u64,
    /// The place of the first packet, and the hash of the seam before it or 0.
    first: Option<(u64, u64)>,
    /// The place of the last packet, and the hash of the seam after it or 0.
    last: (u64, u64),
}

impl Pieces {
    /// Notes the packet at `place`, once.
    #[inline]
    pub(super) fn note(&mut self, place: u64, [piece, last_piece]: [u8; 2]) {
        let seam = |place: u64, piece: u8| self.key.hash_one((place, piece, last_piece));
        let before = if piece > 0 { seam(place, piece) } else { 0 };
        let after = if piece < last_piece { seam(place + 1, piece + 1) } else { 0 };
        self.sum = self.sum.wrapping_add(after).wrapping_sub(before);
        if self.first.is_none_or(|(first, _)| place < first) {
            self.first = Some((place, before));
        }
        if place >= self.last.0 {
            self.last = (place, after);
        }
    }

    /// Whether a datagram lacks a piece. One that began before the receiver joined does not count,
    /// nor does the newest until the flow `has_ended`.
    pub(super) fn lack_one(&self, has_ended: bool) -> bool {
        let before_joining = self.first.filter(|(place, _)| *place > 0).map_or(0, |(_, seam)| seam);
        let yet_to_come = if has_ended { 0 } else { self.last.1 };
        self.sum.wrapping_add(before_joining) != yet_to_come
    }
}
