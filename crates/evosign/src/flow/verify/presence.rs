//! The part of a flow for which a receiver was there. Only a packet of that part can be lost.
//!
//! Any packet shows how many its block has. A receiver that comes or goes in the middle of a block
//! thus learns of packets that it had no chance to hear.

use std::ops::Range;
use std::time::Duration;

use jiff::SignedDuration;

use super::{Arrival, VerifyOptions};
use crate::Timestamp;
use crate::flow::wire::{Block, Body, Claim};

/// How long after a receiver has begun to listen a flow that was under way may take to reach it:
/// the time to join a multicast group, and to wait for the next packet.
const JOINING_TAKES: SignedDuration = SignedDuration::from_secs(2);

/// The first moments of a receiver, in which it may hear flows that were under way.
pub(super) struct Joining {
    /// `None` once those moments are over, whatever the clock does afterwards.
    began: Option<Timestamp>,
    /// From when on every packet could have reached the receiver.
    reachable_at: Timestamp,
    latest: Timestamp,
}

/// When a packet was heard, as far as joining goes.
#[derive(Clone, Copy)]
pub(super) struct Hearing {
    /// The latest time that the clock had shown by then.
    steady_time: Timestamp,
    /// [`Joining::reachable_at`], if the receiver had only just joined.
    reachable_at: Option<Timestamp>,
}

pub(super) struct Presence {
    /// Set if the flow was heard as soon as the receiver had joined.
    reachable_at: Option<Timestamp>,
    /// The earliest block that was heard of, and when anything of it first arrived.
    first_block: Block,
    first_arrival: Timestamp,
    /// The receiver may have joined in the middle of that block.
    is_excused: bool,
    /// The lowest place that was delivered, or else the end of the first block.
    first_heard: u64,
    /// The place after the highest that was delivered.
    heard_until: u64,
    /// When the flow last advanced.
    last_news: Timestamp,
}

impl Joining {
    pub(super) fn new(options: &VerifyOptions) -> Self {
        let began = options.joined_at;
        let reachable_at = began.and_then(|began| began.checked_add(options.join_delay).ok());
        Self { began, reachable_at: reachable_at.unwrap_or(Timestamp::MAX), latest: Timestamp::MIN }
    }

    pub(super) fn hear(&mut self, now: Timestamp) -> Hearing {
        let first_moments = SignedDuration::ZERO..JOINING_TAKES;
        self.began = self.began.filter(|began| first_moments.contains(&now.duration_since(*began)));
        self.latest = self.latest.max(now);
        Hearing { steady_time: self.latest, reachable_at: self.began.and(Some(self.reachable_at)) }
    }

    /// Ends the first moments if the receiver has listened for longer than they last.
    pub(super) fn has_lasted(&mut self, elapsed: Duration) {
        self.began = self.began.filter(|_| elapsed < JOINING_TAKES.unsigned_abs());
    }
}

impl Presence {
    pub(super) fn new(block: &Block) -> Self {
        Self {
            reachable_at: None,
            first_block: *block,
            first_arrival: Timestamp::MAX,
            is_excused: false,
            first_heard: block.end(),
            heard_until: 0,
            last_news: Timestamp::MIN,
        }
    }

    /// Notes a packet or an announcement that has verified and is new. Returns whether it advances
    /// the flow, which one that was overtaken or replayed does not.
    pub(super) fn note(&mut self, claim: &Claim, Arrival { time, hearing, .. }: Arrival) -> bool {
        let block = &claim.block;
        self.note_start(block, hearing);
        // Whatever this block has yet to bring, those before it have been sent.
        self.heard_until = self.heard_until.max(block.first);
        match &claim.body {
            Body::Leaf(leaf) => self.note_packet(block.first + u64::from(leaf.index), time),
            Body::Root(_) if block.end() > self.heard_until => {
                self.last_news = self.last_news.max(time);
                true
            }
            Body::Root(_) => false,
        }
    }

    /// [`note`](Self::note) for another packet of a block that has been noted.
    #[inline]
    pub(super) fn note_packet(&mut self, place: u64, time: Timestamp) -> bool {
        self.first_heard = self.first_heard.min(place);
        let advances = place >= self.heard_until;
        if advances {
            self.heard_until = place + 1;
            self.last_news = self.last_news.max(time);
        }
        advances
    }

    /// The first place that the receiver was there for.
    #[inline]
    pub(super) fn start(&self) -> u64 {
        if self.is_excused { self.first_heard } else { self.first_block.first }
    }

    fn note_start(&mut self, block: &Block, hearing: Hearing) {
        self.reachable_at = self.reachable_at.or(hearing.reachable_at);
        self.first_heard = self.first_heard.min(block.end());
        if block.number < self.first_block.number {
            (self.first_block, self.first_arrival) = (*block, Timestamp::MAX);
        }
        if block.number == self.first_block.number {
            self.first_arrival = self.first_arrival.min(hearing.steady_time);
        }
        // A block is sent after it is signed, and its time is rounded down, so all of one that was
        // signed since joining could have arrived. A time after its own arrival shows only that the
        // sender's clock is ahead.
        let signed = self.first_block.time;
        self.is_excused = self
            .reachable_at
            .is_some_and(|reachable_at| signed <= reachable_at || signed > self.first_arrival);
    }

    /// How many of `sequences` are yet to come, if the flow was still arriving at `since` or later.
    pub(super) fn awaited(&self, sequences: &Range<u64>, since: Timestamp) -> u64 {
        match self.last_news >= since {
            true => sequences.end.saturating_sub(self.heard_until.max(sequences.start)),
            false => 0,
        }
    }
}
