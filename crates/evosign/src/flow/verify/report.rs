//! What a verifier tells its caller.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::{Fingerprint, Partial, Timestamp, Verified};

/// Something that passed, and had not been seen before.
#[derive(Debug)]
#[non_exhaustive]
pub enum Received<'a> {
    /// A packet that was checked in full.
    Verified(Verified<Packet<'a>>),
    /// A packet that was checked up to [`VerifyOptions::level`](super::VerifyOptions::level).
    /// Raising its level raises that of its whole block.
    Partial(Partial<Packet<'a>>),
    /// A packet without a payload, which brings a proof or ends a flow. A recording needs it.
    Announcement(&'a [u8]),
}

/// A payload, and all that was signed with it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Packet<'a> {
    /// A datagram, or a piece of one.
    pub payload: &'a [u8],
    /// Its flow.
    pub flow: FlowId,
    /// The name of the feed.
    pub name: &'a [u8],
    /// Its place in the flow, from 0.
    pub sequence: u64,
    /// When its block was signed, by the sender's clock.
    pub time: Timestamp,
    /// Which piece of its datagram it is, from 0.
    pub piece: u8,
    /// Which piece is the last: 0 for a whole datagram.
    pub last_piece: u8,
    /// The packet as it arrived.
    pub wire: &'a [u8],
    /// The proof of its period, which a compact packet does not have in `wire`.
    pub(in crate::flow) proof: &'a [u8],
}

/// One run of one sender. Displayed as its number, in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FlowId {
    /// The key that signs it.
    pub key: Fingerprint,
    /// The random number that the sender drew when the flow started.
    pub number: u64,
}

/// What became of one packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was delivered.
    Accepted,
    /// It is sound, and has no payload.
    Announced,
    /// It is sound, and was delivered before.
    Duplicate,
    /// It waits for its period's proof.
    Held,
    /// It was not checked: the budget is spent, or it repeats a place from too long ago to compare.
    Dropped,
    /// It was refused.
    Rejected(Rejection),
}

/// Why a packet was refused. Only `BadSignature`, `Replayed` and `Conflicting` come from checking it. The others
/// go by what the packet claims, so they do not show who sent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// It is no packet of a flow.
    Malformed,
    /// Its key is not among the trusted ones.
    OtherKey,
    /// Its period is one that a thief can sign for.
    Stolen,
    /// It belongs to a feed of another name.
    OtherName,
    /// Its time is too far from now.
    Stale,
    /// It was changed or forged.
    BadSignature,
    /// It is so far behind that it can no longer be told from a replay.
    Replayed,
    /// Its period is one in which its key was retired.
    Retired,
    /// It is signed, but contradicts another block of its flow: it lies after the last one, or has
    /// another's number, places or name. Only the key's owner or a thief can make one.
    Conflicting,
}

/// Totals over all flows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Counts {
    /// Packets that were delivered.
    pub verified: u64,
    /// Those of them that were checked only up to a level.
    pub partly_verified: u64,
    /// Packets that are missing, within the [`sequences`](FlowSummary::sequences) of their flows.
    pub lost: u64,
    /// Packets that were sent before those sequences.
    pub before_joining: u64,
    /// Sound packets that came again.
    pub duplicate: u64,
    /// Packets that were refused.
    pub rejected: u64,
    /// Packets that were never checked, for want of budget or of room to hold them.
    pub dropped: u64,
    /// Packets that still wait for a proof.
    pub held: u64,
    /// Sound packets without a payload.
    pub announcements: u64,
    /// Flows that were heard of.
    pub flows: u64,
    /// Those of them whose last block has not been seen.
    pub unfinished_flows: u64,
    pub(super) lacks_a_piece: bool,
    pub(super) rejections: [u64; Rejection::ALL.len()],
}

/// What is known of one flow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FlowSummary {
    /// The flow.
    pub id: FlowId,
    /// The name of its feed.
    pub name: Vec<u8>,
    /// The periods of its blocks.
    pub periods: RangeInclusive<u64>,
    /// The earliest and latest time of its blocks, by the sender's clock.
    pub times: RangeInclusive<Timestamp>,
    /// The sequence numbers from the start of the first block heard of to the end of the last. For
    /// a receiver that [joined](super::VerifyOptions::joined_at) or [left](super::Verifier::leave)
    /// in the middle of a block, only the part for which it was there.
    pub sequences: Range<u64>,
    /// How many of those were delivered.
    pub verified: u64,
    /// Its last block has been seen.
    pub has_ended: bool,
}

impl Rejection {
    const ALL: [Self; 9] = [
        Self::Malformed,
        Self::OtherKey,
        Self::Stolen,
        Self::OtherName,
        Self::Stale,
        Self::BadSignature,
        Self::Replayed,
        Self::Retired,
        Self::Conflicting,
    ];
}

impl Counts {
    /// How many packets were refused for each reason.
    pub fn rejections(&self) -> impl Iterator<Item = (Rejection, u64)> + use<> {
        Rejection::ALL.into_iter().zip(self.rejections)
    }

    pub(super) fn note(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Accepted => self.verified += 1,
            Outcome::Announced => self.announcements += 1,
            Outcome::Duplicate => self.duplicate += 1,
            Outcome::Held => {}
            Outcome::Dropped => self.dropped += 1,
            Outcome::Rejected(reason) => {
                self.rejected += 1;
                self.rejections[reason as usize] += 1;
            }
        }
    }
}

impl FlowSummary {
    /// How many of its [`sequences`](Self::sequences) are missing.
    pub fn lost(&self) -> u64 {
        (self.sequences.end - self.sequences.start).saturating_sub(self.verified)
    }
}

impl fmt::Display for FlowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.number)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Malformed => "malformed",
            Self::OtherKey => "other-key",
            Self::Stolen => "stolen",
            Self::OtherName => "other-name",
            Self::Stale => "stale",
            Self::BadSignature => "bad-signature",
            Self::Replayed => "replayed",
            Self::Retired => "retired",
            Self::Conflicting => "conflicting",
        })
    }
}
