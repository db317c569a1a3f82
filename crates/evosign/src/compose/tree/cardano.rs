//! What is Cardano's own in a tree: proofs made of pairs, and the byte layout of a signing key.
//!
//! A signing key is the leaf's seed and then, for each level from the leaf up, the right seed (or
//! zeros, once it is spent) and both children. It stores no period.

use std::any::Any;

use evosign_sys::Secret;

use super::frame::TreeFrame;
use super::memo::is_wanted;
use super::nodes::Found;
use super::nodes::Nodes;
use super::subtree::Walk;
use super::{Layout, Tree};
use crate::base::BaseState;
use crate::codec::{Reader, Writer};
use crate::compose::seed_tree::{Node, SeedTree};
use crate::compose::segments::{Segmented, inconsistent};
use crate::hash::Hash;
use crate::scheme::construction::{Leaf, Links, State};
use crate::scheme::seed::{Seed, Side, Suite};
use crate::scheme::work::Work;
use crate::{Error, Result};

const WHAT: &str = "KES signing key";

impl Tree {
    pub(crate) fn depth(&self) -> u32 {
        self.height
    }

    /// The length of the proof in a Cardano signature.
    pub(crate) fn cardano_proof_len(&self) -> usize {
        let nodes = match self.layout {
            Layout::CardanoSum => 2 * self.height,
            _ => self.height + 1,
        };
        nodes as usize * size_of::<Hash>()
    }

    pub(super) fn resolve_pairs<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)> {
        let pairs = proof.take(self.cardano_proof_len())?.as_chunks().0.as_chunks::<2>().0;
        let on_path = |level: u32| &pairs[level as usize][(period >> level & 1) as usize];
        let (mut node, leaf) =
            self.child.resolve(0, &mut Reader::new("proof", on_path(0)), links)?;
        for (pair, level) in pairs.iter().zip(0..) {
            links.broken |= *on_path(level) != node;
            node = Suite::Cardano.parent(pair);
        }
        Ok((node, leaf))
    }

    /// Reads a signing key of this depth and checks every seed in it. Returns its period too.
    pub(crate) fn import_cardano(&self, key: &[u8], work: &Work) -> Result<(u64, Box<dyn State>)> {
        let mut reader = Reader::new(WHAT, key);
        let child = self.child.generate(Seed::read(&mut reader)?, 0, work)?;
        let (mut period, mut pairs, mut unspent) = (0, Vec::new(), Vec::new());
        for level in 0..self.height {
            let seed = Seed::read(&mut reader)?;
            if seed.expose().iter().fold(0, |any, byte| any | byte) == 0 {
                period |= 1 << level;
            } else {
                unspent.push(seed);
            }
            pairs.push([reader.array()?, reader.array()?]);
        }
        reader.finish()?;

        let mut saved = Secret::zeroed(0);
        unspent.iter().rev().for_each(|seed| saved.put(seed.expose()));
        let mut saved = Reader::new(WHAT, saved.expose());
        let seeds = SeedTree::restore(Suite::Cardano, self.height, period, &mut saved)?;
        let mut frame = TreeFrame::blank(self, seeds, Nodes::default());
        (frame.leaf, frame.pairs) = (period, pairs);
        frame.root = frame.check_imported(child.root(), work)?;
        Ok((period, Segmented::boxed(frame, period, child)))
    }

    /// The signing key of a state that this tree made, in Cardano's layout.
    pub(crate) fn export_cardano(&self, state: &dyn State) -> Result<Secret> {
        let Segmented::<TreeFrame> { frame, child, .. } = downcast(state)?;
        let leaf: &BaseState = downcast(child.as_deref().ok_or_else(inconsistent)?)?;
        let mut key = Secret::copy_of(leaf.expose_secret());
        for (pair, level) in frame.pairs.iter().zip(0..self.height) {
            match Node::above(frame.leaf, level).sibling() {
                right if right.is_right() => key.put(frame.seeds.derive(right)?.expose()),
                _ => key.put(&[0; Seed::LEN]),
            }
            key.put(pair.as_flattened());
        }
        Ok(key)
    }
}

impl TreeFrame {
    /// Recomputes the path and every subtree to come, which also fills the memo. Returns the root.
    fn check_imported(&mut self, mut node: Hash, work: &Work) -> Result<Hash> {
        let keep = |node| work.memo && is_wanted(node, self.leaf);
        let walk = Walk { tree: &self.tree, known: &Nodes::default(), keep: &keep, work };
        let mut found = Found::new();
        for (pair, level) in self.pairs.iter().zip(0..) {
            let side = Side::of(self.leaf, level);
            let sibling = Node::above(self.leaf, level).sibling();
            let other = match side {
                Side::Left => walk.hash(sibling, &self.seeds.derive(sibling)?, &mut found)?,
                Side::Right => pair[0],
            };
            if side.arrange(node, other) != *pair {
                let reason = format!("its seeds do not match its public keys at level {level}");
                return Err(Error::malformed(WHAT, reason));
            }
            node = Suite::Cardano.parent(pair);
        }
        self.nodes.add(found);
        Ok(node)
    }
}

fn downcast<T: State>(state: &dyn State) -> Result<&T> {
    (state as &dyn Any).downcast_ref().ok_or_else(inconsistent)
}
