//! The bytes of a packet, as `docs/flow-formats.md` gives them.

use evosign_sys::TwoLanes;

use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::merkle::{self, Shape};
use crate::{Fingerprint, Result, Signature, Timestamp};

const VERSION: u8 = 1;
const HAS_PROOF: u8 = 1;
const HAS_PAYLOAD: u8 = 2;

pub(super) const MAX_BLOCK: u32 = 1 << 16;
pub(super) const MAX_NAME_LEN: usize = 255;
pub(super) const MAX_PACKET_LEN: usize = u16::MAX as usize;
/// The limit on block numbers, sequence numbers and times. No real flow reaches it, and sums of
/// such numbers cannot overflow.
const MAX_NUMBER: u64 = (1 << 56) - 1;
/// The version, the form, the hint, and a [`Block`] with every number at its longest.
const MAX_START_LEN: usize = 1 + 1 + 4 + (8 + 8 + 8 + 3 + 3 + 7 + 1);
/// Where a packet has its [`Hint`].
pub(super) const HINT_AT: usize = 2;
/// The index, and the two numbers of a piece.
const PLACE_LEN: usize = 4;

/// The start of a key's fingerprint, to find it among the trusted ones.
pub(super) type Hint = [u8; 4];

/// The key, the flow and the period that a packet claims. Packets with one label share a proof.
pub(super) type Label = (Hint, u64, u64);

/// What a block signs, apart from the feed's name and the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub(super) flow: u64,
    pub(super) number: u64,
    /// The place of its first packet in the flow.
    pub(super) first: u64,
    pub(super) count: u32,
    pub(super) degree: u32,
    pub(super) time: Timestamp,
    pub(super) is_last: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Full = (HAS_PROOF | HAS_PAYLOAD) as isize,
    Compact = HAS_PAYLOAD as isize,
    Announcement = HAS_PROOF as isize,
}

/// A parsed packet. Nothing in it has been verified.
pub(super) struct Claim<'a> {
    /// The bytes in front of the body.
    pub(super) head: &'a [u8],
    pub(super) hint: Hint,
    pub(super) block: Block,
    pub(super) period: u64,
    /// The feed's name and the period's proof, which a compact packet leaves out.
    pub(super) context: Option<(&'a [u8], &'a [u8])>,
    pub(super) signature: &'a [u8],
    pub(super) body: Body<'a>,
}

pub(super) enum Body<'a> {
    Root(Hash),
    Leaf(Leaf<'a>),
}

pub(super) struct Leaf<'a> {
    pub(super) index: u32,
    /// Which piece of its datagram this is, and which is the last.
    pub(super) piece: [u8; 2],
    pub(super) siblings: &'a [Hash],
    pub(super) payload: &'a [u8],
    /// The leaf's hash, if `hash_both` has computed it already.
    hash: Option<Hash>,
}

impl Block {
    /// A block without packets has the shape of a single leaf.
    pub(super) fn shape(&self) -> Shape {
        Shape { leaves: self.count.max(1), degree: self.degree }
    }

    /// The place after its last packet.
    pub(super) fn end(&self) -> u64 {
        self.first + u64::from(self.count)
    }

    pub(super) fn statement(&self, name: &[u8], root: &Hash) -> Vec<u8> {
        let mut statement = Vec::with_capacity(MAX_START_LEN + name.len() + 34);
        self.write(&mut statement);
        statement.put_short(name);
        statement.put(root);
        statement
    }

    /// Everything in front of a packet's body.
    pub(super) fn write_head(
        &self,
        form: Form,
        key: Fingerprint,
        name: &[u8],
        signature: &Signature,
        out: &mut Vec<u8>,
    ) {
        out.put(&[VERSION, form as u8]);
        out.put(&hint_of(key));
        self.write(out);
        out.put_varint(signature.period);
        if form != Form::Compact {
            out.put_short(name);
            out.put_short(&signature.proof);
        }
        out.put_short(&signature.leaf);
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.put_u64(self.flow);
        let millis = self.time.as_millisecond().max(0) as u64;
        for number in [self.number, self.first, self.count.into(), self.degree.into(), millis] {
            out.put_varint(number);
        }
        out.put_u8(self.is_last.into());
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            flow: reader.u64()?,
            number: reader.varint_in(0..=MAX_NUMBER)?,
            first: reader.varint_in(0..=MAX_NUMBER)?,
            count: reader.varint_in(0..=MAX_BLOCK.into())? as u32,
            degree: reader.varint_in(2..=MAX_BLOCK.into())? as u32,
            time: Timestamp::from_millisecond(reader.varint_in(0..=MAX_NUMBER)? as i64)
                .map_err(|_| reader.malformed("its time is out of range"))?,
            is_last: reader.flag()?,
        })
    }
}

impl<'a> Claim<'a> {
    pub(super) fn parse(packet: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new("packet", packet);
        reader.version(VERSION)?;
        let form = reader.u8()?;
        if !(1..=HAS_PROOF | HAS_PAYLOAD).contains(&form) || packet.len() > MAX_PACKET_LEN {
            return Err(reader.malformed("its form is unknown, or it is too long"));
        }
        let (hint, block, period) = (reader.array()?, Block::read(&mut reader)?, reader.varint()?);
        let context =
            if form & HAS_PROOF != 0 { Some((reader.short()?, reader.short()?)) } else { None };
        if context.is_some_and(|(name, _)| name.len() > MAX_NAME_LEN) {
            return Err(reader.malformed("its name is too long"));
        }
        let signature = reader.short()?;
        let (head, body) = packet.split_at(packet.len() - reader.remaining());
        let body = match form & HAS_PAYLOAD {
            0 => body.try_into().ok().map(Body::Root),
            _ => Leaf::parse(&block, body).map(Body::Leaf),
        };
        let body = body.ok_or_else(|| reader.malformed("its body does not fit its block"))?;
        Ok(Self { head, hint, block, period, context, signature, body })
    }

    /// Whether `start`, which is cut off at any point, may be that of a packet.
    pub(super) fn may_begin_with(start: &[u8]) -> bool {
        matches!(start, [] | [VERSION] | [VERSION, 1..=3, ..])
    }

    pub(super) fn label(&self) -> Label {
        (self.hint, self.block.flow, self.period)
    }

    /// The root of the tree, as this packet has it.
    pub(super) fn root(&self) -> Hash {
        match &self.body {
            Body::Root(root) => *root,
            Body::Leaf(leaf) => {
                self.block.shape().root_above(leaf.index, leaf.hash(), leaf.siblings)
            }
        }
    }

    /// The announcement of this packet's block.
    pub(super) fn announcement(&self, key: Fingerprint, name: &[u8], proof: &[u8]) -> Vec<u8> {
        let signature =
            Signature { period: self.period, proof: proof.into(), leaf: self.signature.to_vec() };
        let mut packet = Vec::new();
        self.block.write_head(Form::Announcement, key, name, &signature, &mut packet);
        packet.put(&self.root());
        packet
    }
}

impl<'a> Leaf<'a> {
    /// Reads what follows the head in a packet of `block`.
    #[inline]
    pub(super) fn parse(block: &Block, body: &'a [u8]) -> Option<Self> {
        let (&[high, low, own, last], rest) = body.split_first_chunk::<PLACE_LEN>()?;
        let index = u16::from_be_bytes([high, low]).into();
        if index >= block.count || own > last {
            return None;
        }
        let (siblings, payload) = rest.split_at_checked(32 * block.shape().sibling_count(index))?;
        Some(Self {
            index,
            piece: [own, last],
            siblings: siblings.as_chunks().0,
            payload,
            hash: None,
        })
    }

    #[inline]
    pub(super) fn hash(&self) -> Hash {
        self.hash.unwrap_or_else(|| merkle::leaf(&self.piece, self.payload))
    }

    #[inline]
    pub(super) fn hash_both(leaves: [&mut Self; 2], lanes: &mut TwoLanes) {
        let hashes = merkle::two_leaves(
            leaves.each_ref().map(|leaf| (&leaf.piece[..], leaf.payload)),
            lanes,
        );
        leaves.into_iter().zip(hashes).for_each(|(leaf, hash)| leaf.hash = Some(hash));
    }
}

pub(super) fn hint_of(key: Fingerprint) -> Hint {
    *key.as_bytes().first_chunk().expect("4 of 32 bytes")
}

/// The most bytes that a packet has besides its siblings and its payload.
pub(super) fn fixed_overhead(
    form: Form,
    period: u64,
    name_len: usize,
    proof_len: usize,
    signature_len: usize,
) -> usize {
    let varint = |value: u64| (value | 1).ilog2() as usize / 7 + 1;
    let short = |len: usize| varint(len as u64) + len;
    let context = if form == Form::Compact { 0 } else { short(name_len) + short(proof_len) };
    let body = if form == Form::Announcement { size_of::<Hash>() } else { PLACE_LEN };
    MAX_START_LEN + varint(period) + context + short(signature_len) + body
}
