//! How a flow is cut into blocks, and what then fits a packet.

use std::str::FromStr;
use std::time::Duration;

use crate::flow::wire::{Form, MAX_BLOCK, MAX_NAME_LEN, MAX_PACKET_LEN, fixed_overhead};
use crate::merkle::Shape;
use crate::{Error, Result, SigningKey};

const FIXED_BLOCK: u32 = 16;
/// The default limit on packets in a block that closes by time. Larger blocks save next to nothing,
/// and reach a receiver as long bursts.
const LARGEST_TIMED_BLOCK: u32 = 256;
/// What UDP over IPv6 leaves of an MTU of 1,500.
const USUAL_PACKET_LEN: usize = 1452;

/// How to sign a flow. The default is a feed without a name, blocks of 16, degree 2, and packets of
/// up to 1,452 bytes that each carry the period's proof.
#[derive(Clone, Debug)]
pub struct SignOptions {
    pub(super) name: String,
    block: Option<u32>,
    pub(super) close_after: Option<Duration>,
    degree: Degree,
    pub(super) compact: bool,
    max_packet_len: usize,
}

/// How many children a node of a block's tree has. Parsed from a number or `star`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Degree {
    /// From 2, which makes the smallest packets, to 65,536.
    Of(u32),
    /// All the packets of the block: the least hashing, and the largest packets.
    Star,
}

/// The space in a packet that is left for its sibling hashes and its payload. It depends on the
/// period, whose proof may be in the packet.
#[derive(Clone, Copy)]
pub(super) struct Room {
    bytes: usize,
    degree: u32,
    /// The largest payload that fits a packet of a full block, or of a block of one packet if
    /// blocks close only by time.
    pub(super) largest_payload: usize,
}

impl SignOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            name: String::new(),
            block: None,
            close_after: None,
            degree: Degree::Of(2),
            compact: false,
            max_packet_len: USUAL_PACKET_LEN,
        }
    }

    /// Names the feed, in up to 255 bytes.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Closes a block at this many packets, from 1 to 65,536.
    #[must_use]
    pub fn block(self, packets: u32) -> Self {
        Self { block: Some(packets), ..self }
    }

    /// Closes a block this long after its first packet. To choose the time, see
    /// [`Costs::period_for`](super::Costs::period_for). Unless [`block`](Self::block) is set, a
    /// block takes up to 256 packets, and closes sooner if its packets would grow too long.
    #[must_use]
    pub fn close_after(self, wait: Duration) -> Self {
        Self { close_after: Some(wait), ..self }
    }

    /// Another name for [`close_after`](Self::close_after). It has nothing to do with a key's
    /// periods.
    #[must_use]
    pub fn period(self, period: Duration) -> Self {
        self.close_after(period)
    }

    /// Sets the degree of the trees.
    #[must_use]
    pub fn degree(self, degree: Degree) -> Self {
        Self { degree, ..self }
    }

    /// Whether to leave the feed's name and the period's proof out of data packets, and send them
    /// now and then in packets of their own. Packets get smaller, but a receiver must hold them
    /// until the proof arrives.
    #[must_use]
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    /// No packet is longer than this, nor than 65,535 bytes.
    #[must_use]
    pub fn max_packet_len(self, len: usize) -> Self {
        Self { max_packet_len: len.min(MAX_PACKET_LEN), ..self }
    }

    /// The largest payload that goes whole into one packet, in the key's current period. Fails as
    /// [`Signer::new`](super::Signer::new) would.
    pub fn largest_payload(&self, key: &SigningKey) -> Result<usize> {
        Ok(self.room(key)?.largest_payload)
    }

    pub(super) fn largest_block(&self) -> u32 {
        self.block.unwrap_or(if self.close_after.is_some() {
            LARGEST_TIMED_BLOCK
        } else {
            FIXED_BLOCK
        })
    }

    pub(super) fn degree_number(&self) -> u32 {
        match self.degree {
            Degree::Of(degree) => degree,
            Degree::Star => self.largest_block().max(2),
        }
    }

    pub(super) fn room(&self, key: &SigningKey) -> Result<Room> {
        Error::check_limit("bytes in the name of a feed", self.name.len(), MAX_NAME_LEN)?;
        if !(1..=MAX_BLOCK).contains(&self.largest_block())
            || !(2..=MAX_BLOCK).contains(&self.degree_number())
        {
            let reason =
                format!("a block has 1 to {MAX_BLOCK} packets, and a degree is 2 to {MAX_BLOCK}");
            return Err(Error::malformed("shape of a flow", reason));
        }
        if key.verifying_key().scheme().is_cardano() {
            return Err(Error::Unsupported("a Cardano key signs only raw bytes"));
        }
        let (proof_len, signature_len) = (key.proof()?.len(), key.leaf_signature_len()?);
        let overhead =
            |form| fixed_overhead(form, key.period(), self.name.len(), proof_len, signature_len);
        let fixed = overhead(if self.compact { Form::Compact } else { Form::Full });
        let degree = self.degree_number();
        let leaves = if self.block.is_none() && self.close_after.is_some() {
            1
        } else {
            self.largest_block()
        };
        let taken = fixed + 32 * Shape { leaves, degree }.sibling_count(0);
        let (needed, limit) = (overhead(Form::Announcement).max(taken + 1), self.max_packet_len);
        match needed <= limit {
            true => Ok(Room { bytes: limit - fixed, degree, largest_payload: limit - taken }),
            false => Err(Error::PacketTooSmall { needed, limit }),
        }
    }
}

impl Room {
    pub(super) fn fits(&self, packets: u32, payload_len: usize) -> bool {
        32 * Shape { leaves: packets, degree: self.degree }.sibling_count(0) + payload_len
            <= self.bytes
    }
}

impl Default for SignOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl FromStr for Degree {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            text if text.eq_ignore_ascii_case("star") => Ok(Self::Star),
            text => text
                .parse()
                .map(Self::Of)
                .map_err(|_| Error::malformed("degree", "give a number, or `star`")),
        }
    }
}
