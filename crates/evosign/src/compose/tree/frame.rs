//! The state of a tree around its current leaf.
//!
//! Invariant: a path is accepted only if it hashes, from the key that was really derived, to a
//! node that was known before. A wrong memo gives an error, never a wrong signature.

use evosign_sys::Secret;

use super::Tree;
use super::memo::{LAYER, Sweep, block_level, is_wanted};
use super::nodes::Found;
use super::nodes::Nodes;
use super::subtree::Walk;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::compose::seed_tree::{Node, SeedTree};
use crate::compose::segments::{Frame, Place, Segmented, inconsistent};
use crate::hash::Hash;
use crate::scheme::construction::State;
use crate::scheme::seed::{Seed, Side};
use crate::scheme::work::Work;

pub(super) struct TreeFrame {
    pub(super) tree: Tree,
    pub(super) root: Hash,
    pub(super) leaf: u64,
    /// Both children of each node on the path, from the leaf up.
    pub(super) pairs: Vec<[Hash; 2]>,
    pub(super) seeds: SeedTree,
    pub(super) nodes: Nodes,
    /// The progress on each layer's next block. The top layer has only one block.
    sweeps: Vec<Sweep>,
}

impl TreeFrame {
    /// A frame whose path is yet to be filled in.
    pub(super) fn blank(tree: &Tree, seeds: SeedTree, nodes: Nodes) -> Self {
        let pairs = vec![[[0; 32]; 2]; tree.height as usize];
        let sweeps = swept_levels(tree).map(|_| Sweep::default()).collect();
        Self { tree: tree.clone(), root: [0; 32], leaf: 0, pairs, seeds, nodes, sweeps }
    }

    pub(super) fn generate(
        tree: &Tree,
        seed: Seed,
        period: u64,
        nodes: Nodes,
        work: &Work,
    ) -> Result<Box<dyn State>> {
        let mut frame = Self::blank(tree, SeedTree::new(tree.suite(), seed, tree.height), nodes);
        let child;
        (frame.root, child) = frame.descend(tree.height, tree.locate(period), work)?;
        Ok(Segmented::boxed(frame, period, child))
    }

    pub(super) fn restore(tree: &Tree, period: u64, saved: &mut Reader) -> Result<Box<dyn State>> {
        let leaf = tree.locate(period).index;
        let root = saved.array()?;
        let pairs = (0..tree.height).map(|_| Ok([saved.array()?, saved.array()?]));
        let pairs = pairs.collect::<Result<_>>()?;
        let seeds = SeedTree::restore(tree.suite(), tree.height, leaf, saved)?;
        let nodes = Nodes::restore(saved)?;
        let sweeps = swept_levels(tree).map(|level| Sweep::restore(level, saved));
        let sweeps = sweeps.collect::<Result<_>>()?;
        let frame = Self { tree: tree.clone(), root, leaf, pairs, seeds, nodes, sweeps };
        Segmented::restore(frame, period, &*tree.child, saved)
    }

    /// Fills in the path from a subtree at `level` down to `place`. Returns that subtree's node
    /// and the leaf's key.
    fn descend(&mut self, level: u32, place: Place, work: &Work) -> Result<(Hash, Box<dyn State>)> {
        let keep = |node| work.memo && is_wanted(node, place.index);
        let walk = Walk { tree: &self.tree, known: &self.nodes, keep: &keep, work };
        let mut found = Found::new();
        let siblings = walk.siblings(place.index, level, &self.seeds, &mut found)?;
        self.nodes.forget_through(place.index);
        self.nodes.add(found);
        for (sweep, block_level) in self.sweeps.iter_mut().zip(swept_levels(&self.tree)) {
            if block_level <= level {
                *sweep = Sweep::default();
            }
        }

        self.leaf = place.index;
        let child = self.tree.child.generate(self.seeds.take(self.leaf)?, place.offset, work)?;
        let mut node = child.root();
        for ((pair, sibling), level) in self.pairs.iter_mut().zip(siblings).zip(0..) {
            *pair = Side::of(self.leaf, level).arrange(node, sibling);
            node = self.tree.suite().parent(pair);
        }
        Ok((node, child))
    }

    /// The level of the right sibling, on the current path, that holds a later leaf.
    fn fork(&self, place: Place) -> u32 {
        (self.leaf ^ place.index).ilog2()
    }
}

/// The root levels of the memo's blocks that are built ahead of need: those of every layer but the
/// top one, which has only one block.
fn swept_levels(tree: &Tree) -> impl Iterator<Item = u32> + use<> {
    (LAYER..tree.height).step_by(LAYER as usize)
}

impl Frame for TreeFrame {
    fn locate(&self, period: u64) -> Place {
        self.tree.locate(period)
    }

    fn root(&self) -> Hash {
        self.root
    }

    fn write_proof(&self, out: &mut Vec<u8>) {
        if self.tree.lists_pairs() {
            // The child has just appended its public key, but this layout carries that key inside
            // the first pair, so move it there. It replaces the pair's stored copy, so that
            // checking the proof also checks the leaf's seed.
            let key: Hash = *out.last_chunk().expect("the child is an Ed25519 key");
            out.truncate(out.len() - key.len());
            let mut first = self.pairs[0];
            first[(self.leaf & 1) as usize] = key;
            out.put(first.as_flattened());
            return out.put(self.pairs[1..].as_flattened().as_flattened());
        }
        for ([left, right], level) in self.pairs.iter().zip(0..) {
            let [_, sibling] = Side::of(self.leaf, level).arrange(left, right);
            out.put(sibling);
        }
    }

    fn enter(&mut self, place: Place, work: &Work) -> Result<Box<dyn State>> {
        let level = self.fork(place);
        let (node, child) = self.descend(level, place, work)?;
        if node == self.pairs[level as usize][1] { Ok(child) } else { Err(inconsistent()) }
    }

    fn enter_cost(&self, place: Place) -> u64 {
        self.tree.entry_cost(self.fork(place), place, &self.nodes)
    }

    fn work_ahead(&mut self, place: Place, work: &Work) -> Result<()> {
        for (sweep, level) in self.sweeps.iter_mut().zip(swept_levels(&self.tree)) {
            let next = Node { level, index: Node::above(self.leaf, level).index + 1 };
            // Skip a block that does not exist or is finished. Its right half is computed last, so
            // the block is finished if the memo has that node.
            if next.start() >= self.tree.leaves || self.nodes.get(next.children()[1]).is_some() {
                continue;
            }
            let keep = |node: Node| node.is_right() && block_level(node.level) == level;
            let walk = Walk { tree: &self.tree, known: &Nodes::default(), keep: &keep, work };
            let updates = (next.start() - self.leaf) * place.span - place.offset;
            self.nodes.add(sweep.step(next, &self.seeds.derive(next)?, updates, &walk)?);
        }
        Ok(())
    }

    fn save(&self, out: &mut Secret) {
        out.put(&self.root);
        out.put(self.pairs.as_flattened().as_flattened());
        self.seeds.save(out);
        self.nodes.save(out);
        self.sweeps.iter().for_each(|sweep| sweep.save(out));
    }
}
