//! A cache of the blocks whose signatures have verified, with their verified tree nodes. A block
//! that has been evicted is simply verified again.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Context;
use crate::flow::wire::{Block, Body, Claim, Hint, Leaf};
use crate::hash::Hash;
use crate::key::Check;
use crate::merkle::KnownNodes;

const MAX_BLOCKS: usize = 256;
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Blocks {
    oldest_first: VecDeque<KnownBlock>,
    bytes: usize,
}

pub(super) struct KnownBlock {
    hint: Hint,
    block: Block,
    signature: Box<[u8]>,
    pub(super) context: Arc<Context>,
    /// How far the block's signature has been checked, or `None` once it is checked in full.
    pub(super) check: Option<Arc<Check>>,
    nodes: KnownNodes,
}

impl Blocks {
    /// The place of the cached block whose header, key hint, period and signature equal those in
    /// `claim`, as do its name and proof if `claim` carries them. It holds until the next `insert`.
    pub(super) fn find(&self, claim: &Claim) -> Option<usize> {
        self.oldest_first.iter().rposition(|known| {
            known.block == claim.block
                && (known.hint, known.context.period, &*known.signature)
                    == (claim.hint, claim.period, claim.signature)
                && claim
                    .context
                    .is_none_or(|own| own == (&known.context.name, &known.context.proof))
        })
    }

    #[inline]
    pub(super) fn at(&mut self, place: usize) -> &mut KnownBlock {
        &mut self.oldest_first[place]
    }

    /// Caches `block`, and returns its place unless it is too large to stay.
    pub(super) fn insert(&mut self, block: KnownBlock) -> Option<usize> {
        self.bytes += block.bytes();
        self.oldest_first.push_back(block);
        while self.oldest_first.len() > MAX_BLOCKS || self.bytes > MAX_BYTES {
            self.bytes -= self.oldest_first.pop_front().map_or(0, |oldest| oldest.bytes());
        }
        self.oldest_first.len().checked_sub(1)
    }
}

impl KnownBlock {
    pub(super) fn new(
        claim: &Claim,
        root: Hash,
        context: Arc<Context>,
        check: Option<Arc<Check>>,
    ) -> Self {
        let nodes = KnownNodes::new(claim.block.shape(), root);
        Self {
            hint: claim.hint,
            block: claim.block,
            signature: claim.signature.into(),
            context,
            check,
            nodes,
        }
    }

    /// Checks the block's signature up to `level`, if that is still to do, and returns whether it
    /// holds.
    pub(super) fn raise(&mut self, level: u32) -> bool {
        let holds = self.check.as_ref().is_none_or(|check| check.raise(level));
        self.check.take_if(|check| holds && check.is_complete());
        holds
    }

    pub(super) fn admit(&mut self, body: &Body) -> bool {
        match body {
            Body::Root(root) => root == self.nodes.root(),
            Body::Leaf(leaf) => self.admit_leaf(leaf),
        }
    }

    #[inline]
    pub(super) fn admit_leaf(&mut self, leaf: &Leaf) -> bool {
        self.nodes.admit(leaf.index, leaf.hash(), leaf.siblings)
    }

    fn bytes(&self) -> usize {
        self.nodes.bytes() + 2 * self.signature.len() + self.context.proof.len()
    }
}
