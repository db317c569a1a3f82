//! The quick way for the usual packet: one more of the block that the last packet was of.
//!
//! All packets of a block begin with the same bytes, their *head*. What the verifier concluded from
//! those bytes still holds, so a packet that repeats them needs only its path and its place checked.
//!
//! Invariant: this accepts only what the long way would, and leaves every other packet, untouched,
//! to the long way. Whatever changes the keys, the cached blocks or the order of the flows must
//! [`close`](Shortcut::close) the shortcut.

use std::time::Duration;

use super::{Received, Verifier, is_stale};
use crate::flow::wire::{Block, Claim, Leaf, MAX_PACKET_LEN};
use crate::{Timestamp, Verified};

#[derive(Default)]
pub(super) struct Shortcut {
    head: Vec<u8>,
    open: Option<Open>,
}

struct Open {
    block: Block,
    /// The block's place in the cache.
    cached_at: usize,
    /// The last time at which the block was found to be fresh.
    fresh_at: Timestamp,
}

impl Shortcut {
    /// Opens it for the block of `claim`. That packet has just been accepted, and its block is in
    /// the cache at `cached_at`, checked in full.
    pub(super) fn open(&mut self, claim: &Claim, cached_at: usize, now: Timestamp) {
        self.head.clear();
        self.head.extend_from_slice(claim.head);
        self.open = Some(Open { block: claim.block, cached_at, fresh_at: now });
    }

    pub(super) fn close(&mut self) {
        self.open = None;
    }

    /// The rest of `packet`, if it has the head of the open block and that block is still fresh.
    #[inline]
    pub(super) fn leaf_of<'a>(
        &mut self,
        packet: &'a [u8],
        now: Timestamp,
        max_age: Option<Duration>,
    ) -> Option<Leaf<'a>> {
        let open = self.open.as_mut().filter(|_| packet.len() <= MAX_PACKET_LEN)?;
        let body = packet.strip_prefix(&self.head[..])?;
        if now != open.fresh_at {
            if is_stale(&open.block, now, max_age) {
                return None;
            }
            open.fresh_at = now;
        }
        Leaf::parse(&open.block, body)
    }
}

impl Verifier {
    /// Delivers `packet`, whose `leaf` came from [`Shortcut::leaf_of`], if it verifies and is new.
    /// Returns whether it did.
    #[inline]
    pub(super) fn take_shortcut(
        &mut self,
        packet: &[u8],
        leaf: &Leaf,
        now: Timestamp,
        deliver: &mut impl FnMut(Received<'_>),
    ) -> bool {
        let Some(Open { block, cached_at, .. }) = &self.shortcut.open else { return false };
        let cached = self.blocks.at(*cached_at);
        if !cached.admit_leaf(leaf) || !self.flows.note_another(block, leaf, now) {
            return false;
        }
        self.counts.verified += 1;
        let packet = cached.context.packet(block, leaf, packet);
        deliver(Received::Verified(Verified::new(packet, cached.context.period)));
        true
    }
}
