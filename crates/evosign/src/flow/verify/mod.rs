//! The receiving end.
//!
//! Invariant: only a packet that verifies and is new changes what is remembered of blocks and
//! flows. The caches never make a packet pass that would fail without them.

mod admit;
mod authenticate;
mod blocks;
mod budget;
mod flows;
mod held;
mod options;
mod outline;
mod pieces;
mod presence;
mod rejected;
mod report;
mod shortcut;
mod verdict;
mod window;

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use evosign_sys::TwoLanes;

pub use options::VerifyOptions;
pub use rejected::RejectedSources;
pub use report::{Counts, FlowId, FlowSummary, Outcome, Packet, Received, Rejection};
pub use verdict::{Gap, Reception, Verdict};

use super::wire::{Block, Claim, Leaf};
use crate::{Fingerprint, Timestamp, TrustedKey, TrustedKeys};
use admit::Handled;
use blocks::Blocks;
use budget::Budget;
use flows::Flows;
use held::{Held, Waiting};
use shortcut::Shortcut;

/// Checks the packets of any number of flows, in any order, in bounded memory.
pub struct Verifier {
    keys: Vec<TrustedKey>,
    options: VerifyOptions,
    blocks: Blocks,
    flows: Flows,
    held: Held,
    shortcut: Shortcut,
    counts: Counts,
    rejected_sources: RejectedSources,
    lanes: TwoLanes,
    budget: Budget,
    /// Keys that have since been replaced showed that packets of a stolen period were delivered.
    was_stolen_by_earlier_keys: bool,
    /// The same for a retired period.
    was_retired_by_earlier_keys: bool,
}

/// What a compact packet leaves out: the feed's name and the period's proof. It is learnt only from
/// a packet that carried both and verified.
struct Context {
    key: Fingerprint,
    name: Box<[u8]>,
    period: u64,
    proof: Arc<[u8]>,
}

/// When a packet came, and from where if the caller says.
#[derive(Clone, Copy)]
struct Arrival {
    time: Timestamp,
    source: Option<SocketAddr>,
}

impl Verifier {
    /// Accepts the flows of any of `keys`, in the periods before their thefts.
    pub fn new(keys: impl IntoIterator<Item = TrustedKey>, options: VerifyOptions) -> Self {
        Self {
            keys: each_once(keys),
            budget: Budget::new(options.budget),
            options,
            blocks: Blocks::default(),
            flows: Flows::default(),
            held: Held::default(),
            shortcut: Shortcut::default(),
            counts: Counts::default(),
            rejected_sources: RejectedSources::default(),
            lanes: TwoLanes::default(),
            was_stolen_by_earlier_keys: false,
            was_retired_by_earlier_keys: false,
        }
    }

    /// Replaces the trusted keys. Packets that were already delivered still count as duplicates.
    /// If their key is now stolen or missing, the [`verdict`](Self::verdict) says so. No later
    /// change of keys takes back a verdict of stolen.
    pub fn set_keys(&mut self, keys: impl IntoIterator<Item = TrustedKey>) {
        self.was_stolen_by_earlier_keys = self.has_delivered_stolen();
        self.was_retired_by_earlier_keys = self.has_delivered_retired();
        self.keys = each_once(keys);
        self.blocks = Blocks::default();
        self.shortcut.close();
    }

    /// Changes [`VerifyOptions::level`]. A cached block is checked up to the new level when its
    /// next packet arrives.
    pub fn set_level(&mut self, level: u32) {
        self.options.level = level;
    }

    /// Checks one packet, and calls `deliver` with it if it passes and is new. If it brings a
    /// period's proof, held packets that waited for that proof are checked and delivered too.
    pub fn receive(
        &mut self,
        packet: &[u8],
        now: Timestamp,
        mut deliver: impl FnMut(Received<'_>),
    ) -> Outcome {
        if let Some(leaf) = self.shortcut.leaf_of(packet, now, self.options.max_age)
            && self.take_shortcut(packet, &leaf, now, &mut deliver)
        {
            return Outcome::Accepted;
        }
        self.receive_the_long_way(packet, Arrival { time: now, source: None }, now, &mut deliver)
    }

    /// [`receive`](Self::receive) for each of `packets`, and quicker: it hashes two at a time.
    pub fn receive_all<'a>(
        &mut self,
        packets: impl IntoIterator<Item = &'a [u8]>,
        now: Timestamp,
        mut deliver: impl FnMut(Received<'_>),
    ) {
        self.receive_in_pairs(
            packets.into_iter(),
            Arrival { time: now, source: None },
            &mut deliver,
        );
    }

    /// [`receive_all`](Self::receive_all) for packets that came from `source`. A source from which
    /// packets have verified gets a reserve besides the [`budget`](VerifyOptions::budget), so that a
    /// flood from other addresses cannot crowd it out.
    pub fn receive_from<'a>(
        &mut self,
        source: SocketAddr,
        packets: impl IntoIterator<Item = &'a [u8]>,
        now: Timestamp,
        mut deliver: impl FnMut(Received<'_>),
    ) {
        let arrival = Arrival { time: now, source: Some(source) };
        self.receive_in_pairs(packets.into_iter(), arrival, &mut deliver);
    }

    /// Says whether packets are queueing up. While they are, only the reserves of sources are spent,
    /// and not the budget, so that checking forgeries does not make the queue overflow.
    #[doc(hidden)]
    pub fn set_behind(&mut self, is_behind: bool) {
        self.budget.is_behind = is_behind;
    }

    /// For a receiver that stops listening. Flows that brought something new at `since` or later
    /// are still being sent, so the rest of their newest block is not lost.
    pub fn leave(&mut self, since: Timestamp) {
        self.flows.leave(since);
        self.shortcut.close();
    }

    /// How many of the packets that count as lost [`leave`](Self::leave) would excuse.
    #[doc(hidden)]
    pub fn awaited(&self, since: Timestamp) -> u64 {
        self.flows.awaited(since)
    }

    /// Where the rejected packets came from.
    #[doc(hidden)]
    pub fn rejected_sources(&self) -> &RejectedSources {
        &self.rejected_sources
    }

    /// What has become of the packets so far.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts { held: self.held.len() as u64, ..self.counts };
        self.flows.add_to(&mut counts);
        counts
    }

    /// The 256 flows that were last heard from, the most recent first.
    pub fn flows(&self) -> impl Iterator<Item = &FlowSummary> {
        self.flows.summaries()
    }

    /// Counts datagrams that the caller has seen not to parse.
    pub(super) fn reject_as_malformed(&mut self, count: u64) {
        (0..count).for_each(|_| self.counts.note(Outcome::Rejected(Rejection::Malformed)));
    }

    fn receive_in_pairs<'a>(
        &mut self,
        packets: impl Iterator<Item = &'a [u8]>,
        arrival: Arrival,
        deliver: &mut impl FnMut(Received<'_>),
    ) {
        let (mut packets, now, max_age) = (packets.peekable(), arrival.time, self.options.max_age);
        while let Some(first) = packets.next() {
            let Some(mut leaf) = self.shortcut.leaf_of(first, now, max_age) else {
                self.receive_the_long_way(first, arrival, now, deliver);
                continue;
            };
            let mut partner = packets
                .peek()
                .and_then(|second| Some((*second, self.shortcut.leaf_of(second, now, max_age)?)));
            if let Some((_, other)) = &mut partner {
                Leaf::hash_both([&mut leaf, other], &mut self.lanes);
            }
            if !self.take_shortcut(first, &leaf, now, deliver) {
                self.receive_the_long_way(first, arrival, now, deliver);
            } else if let Some((second, leaf)) = &partner
                && self.take_shortcut(second, leaf, now, deliver)
            {
                packets.next();
            }
        }
    }

    /// `now` is later than the time of `arrival` for a packet that was held.
    #[inline(never)]
    fn receive_the_long_way(
        &mut self,
        packet: &[u8],
        arrival: Arrival,
        now: Timestamp,
        deliver: &mut impl FnMut(Received<'_>),
    ) -> Outcome {
        let Ok(claim) = Claim::parse(packet) else {
            return self.count(Outcome::Rejected(Rejection::Malformed), arrival);
        };
        let Handled { outcome, has_new_context } = match self.authenticate(&claim, arrival, now) {
            Ok(passed) => self.admit((packet, &claim), passed, arrival, now, deliver),
            Err(outcome) => Handled::without_new_context(outcome),
        };
        if outcome == Outcome::Held {
            let is_known = arrival.source.is_some_and(|source| self.budget.knows(source));
            let waiting = Waiting { label: claim.label(), packet: packet.to_vec(), arrival };
            self.counts.dropped += self.held.push(waiting, is_known);
        }
        // Retry the packets that waited for this proof. Held packets are compact and bring no proof
        // themselves, so this recurses only once.
        if has_new_context && claim.context.is_some() {
            for held in self.held.take(claim.label()) {
                self.receive_the_long_way(&held.packet, held.arrival, now, deliver);
            }
        }
        self.count(outcome, arrival)
    }

    fn count(&mut self, outcome: Outcome, arrival: Arrival) -> Outcome {
        self.counts.note(outcome);
        if let (Outcome::Rejected(_), Some(source)) = (outcome, arrival.source) {
            self.rejected_sources.note(source);
        }
        outcome
    }
}

impl Context {
    #[inline]
    fn packet<'a>(&'a self, block: &Block, leaf: &Leaf<'a>, wire: &'a [u8]) -> Packet<'a> {
        Packet {
            payload: leaf.payload,
            flow: FlowId { key: self.key, number: block.flow },
            name: &self.name,
            sequence: block.first + u64::from(leaf.index),
            time: block.time,
            piece: leaf.piece[0],
            last_piece: leaf.piece[1],
            wire,
            proof: &self.proof,
        }
    }
}

fn is_stale(block: &Block, now: Timestamp, max_age: Option<Duration>) -> bool {
    max_age.is_some_and(|max_age| now.duration_since(block.time).unsigned_abs() > max_age)
}

/// Removes duplicates from `keys`. A key that is listed twice keeps its earlier theft and retirement.
fn each_once(keys: impl IntoIterator<Item = TrustedKey>) -> Vec<TrustedKey> {
    // The only error is that there is no key.
    TrustedKeys::new(keys).map_or_else(|_| Vec::new(), |keys| keys.keys().to_vec())
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("counts", &self.counts()).finish_non_exhaustive()
    }
}
