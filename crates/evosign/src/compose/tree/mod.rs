//! The iterated sum (Malkin, Micciancio, Miner): a Merkle tree whose leaves are keys.
//!
//! Cardano's KES is this tree with other hashes, and the top of MMM is this tree with leaves
//! that certify once.

mod cardano;
mod draft;
mod frame;
mod memo;
mod nodes;
mod subtree;

use std::any::Any;
use std::sync::Arc;

pub(super) use draft::Draft;

use super::checked_height;
use super::seed_tree::Node;
use super::segments::Place;
use crate::Result;
use crate::base::Base;
use crate::codec::Reader;
use crate::hash::Hash;
use crate::scheme::construction::{Construction, Leaf, Links, Shape, State};
use crate::scheme::seed::{Seed, Side, Suite};
use crate::scheme::work::Work;
use frame::TreeFrame;
use nodes::Nodes;
use subtree::Walk;

/// Which hashes a tree uses, and what its proofs hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// The leaf's proof, then one sibling a level.
    Native,
    /// The same, with Cardano's hashes.
    CardanoCompact,
    /// Both children at each level, with Cardano's hashes.
    CardanoSum,
}

#[derive(Clone)]
pub(crate) struct Tree {
    layout: Layout,
    height: u32,
    /// Subtrees beyond these leaves are absent, and stand as 32 zero bytes.
    leaves: u64,
    /// The periods that each leaf serves.
    span: u64,
    child: Arc<dyn Construction>,
    shape: Shape,
}

impl Tree {
    /// `scheme` as a tree, if it is one. Only a tree can be built ahead of need, a leaf at a time.
    pub(crate) fn of(scheme: &dyn Construction) -> Option<&Self> {
        (scheme as &dyn Any).downcast_ref()
    }

    pub(crate) fn iterated_sum(height: u64, child: Arc<dyn Construction>) -> Result<Self> {
        let leaves = 1 << checked_height(height, u64::BITS - 1)?;
        Self::new(Layout::Native, leaves, child.shape().periods, child)
    }

    /// A tree whose leaves each serve one period, whatever their scheme could.
    pub(super) fn of_certifiers(leaves: u64, child: Arc<dyn Construction>) -> Result<Self> {
        Self::new(Layout::Native, leaves, 1, child)
    }

    pub(crate) fn cardano(depth: u64, layout: Layout, leaf: Base) -> Result<Self> {
        let leaves = 1 << checked_height(depth, u64::BITS - 1)?;
        Self::new(layout, leaves, 1, Arc::new(leaf))
    }

    fn new(layout: Layout, leaves: u64, span: u64, child: Arc<dyn Construction>) -> Result<Self> {
        let height = leaves.next_power_of_two().ilog2();
        let nodes = if layout == Layout::CardanoSum { 2 * height } else { height };
        let leaf = child.shape();
        let shape = Shape::new(
            u128::from(leaves) * u128::from(span),
            leaves.saturating_mul(leaf.root_cost),
            leaf.signature_bytes + nodes as usize * size_of::<Hash>(),
            leaf.checks,
        )?;
        Ok(Self { layout, height, leaves, span, child, shape })
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    fn suite(&self) -> Suite {
        if self.layout == Layout::Native { Suite::Native } else { Suite::Cardano }
    }

    fn locate(&self, period: u64) -> Place {
        Place::uniform(period, self.span)
    }

    /// Whether proofs hold both children of each node. The leaf's key is then in the first pair.
    fn lists_pairs(&self) -> bool {
        self.layout == Layout::CardanoSum && self.height > 0
    }

    /// The base keys that it takes to reach `place` inside a subtree at `level`.
    fn entry_cost(&self, level: u32, place: Place, known: &Nodes) -> u64 {
        let siblings = (0..level).map(|level| Node::above(place.index, level).sibling());
        let costs = siblings.map(|node| subtree::cost(self, node, known));
        costs.fold(self.child.generate_cost(place.offset), u64::saturating_add)
    }
}

impl Construction for Tree {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn root(&self, seed: &Seed, work: &Work) -> Result<Hash> {
        let walk = Walk { tree: self, known: &Nodes::default(), keep: &|_| false, work };
        walk.hash(Node::root(self.height), seed, &mut Vec::new())
    }

    fn generate(&self, seed: Seed, period: u64, work: &Work) -> Result<Box<dyn State>> {
        TreeFrame::generate(self, seed, period, Nodes::default(), work)
    }

    fn generate_cost(&self, period: u64) -> u64 {
        let others = (self.leaves - 1).saturating_mul(self.child.shape().root_cost);
        others.saturating_add(self.child.generate_cost(self.locate(period).offset))
    }

    fn restore(&self, period: u64, saved: &mut Reader) -> Result<Box<dyn State>> {
        TreeFrame::restore(self, period, saved)
    }

    fn resolve<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)> {
        if self.lists_pairs() {
            return self.resolve_pairs(period, proof, links);
        }
        let place = self.locate(period);
        let (mut node, leaf) = self.child.resolve(place.offset, proof, links)?;
        for level in 0..self.height {
            node = self.suite().parent(&Side::of(place.index, level).arrange(node, proof.array()?));
        }
        Ok((node, leaf))
    }
}
