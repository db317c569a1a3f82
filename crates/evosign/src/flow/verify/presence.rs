//! The part of a flow for which a receiver was there. Only a packet of that part can be lost.
//!
//! Any packet shows how many its block has. A receiver that comes or goes in the middle of a block
//! thus learns of packets that it had no chance to hear.

use std::ops::Range;

use jiff::SignedDuration;

use crate::Timestamp;
use crate::flow::wire::{Block, Body, Claim};

/// How long after a receiver has begun to listen a flow that was under way may take to reach it:
/// the time to join a multicast group, and to wait for the next packet.
const JOINING_TAKES: SignedDuration = SignedDuration::from_secs(2);

pub(super) struct Presence {
    /// The flow was heard as soon as the receiver had joined.
    was_under_way: bool,
    start_of_first_block: u64,
    /// The lowest place that was delivered, or else the end of the first block.
    first_heard: u64,
    /// The place after the highest that was delivered.
    heard_until: u64,
    last_news: Timestamp,
}

/// When a new packet was heard.
#[derive(Clone, Copy)]
pub(super) struct Hearing {
    pub(super) time: Timestamp,
    pub(super) joined_at: Option<Timestamp>,
}

impl Presence {
    pub(super) fn new(block: &Block) -> Self {
        Self {
            was_under_way: false,
            start_of_first_block: block.first,
            first_heard: block.end(),
            heard_until: 0,
            last_news: Timestamp::MIN,
        }
    }

    /// Notes a packet or an announcement that has verified and is new.
    pub(super) fn note(&mut self, claim: &Claim, Hearing { time, joined_at }: Hearing) {
        let block = &claim.block;
        self.was_under_way |=
            joined_at.is_some_and(|joined_at| time.duration_since(joined_at) < JOINING_TAKES);
        self.start_of_first_block = self.start_of_first_block.min(block.first);
        self.first_heard = self.first_heard.min(block.end());
        // Whatever this block has yet to bring, those before it have been sent.
        self.heard_until = self.heard_until.max(block.first);
        match &claim.body {
            Body::Leaf(leaf) => self.note_packet(block.first + u64::from(leaf.index), time),
            Body::Root(_) => self.last_news = self.last_news.max(time),
        }
    }

    /// Notes another packet of a block that has been noted.
    #[inline]
    pub(super) fn note_packet(&mut self, place: u64, time: Timestamp) {
        self.first_heard = self.first_heard.min(place);
        self.heard_until = self.heard_until.max(place + 1);
        self.last_news = self.last_news.max(time);
    }

    /// The first place that the receiver was there for.
    #[inline]
    pub(super) fn start(&self) -> u64 {
        if self.was_under_way { self.first_heard } else { self.start_of_first_block }
    }

    /// How many of `sequences` are yet to come, if the flow was still arriving at `since` or later.
    pub(super) fn awaited(&self, sequences: &Range<u64>, since: Timestamp) -> u64 {
        match self.last_news >= since {
            true => sequences.end.saturating_sub(self.heard_until.max(sequences.start)),
            false => 0,
        }
    }
}
