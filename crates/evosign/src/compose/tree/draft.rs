//! The memo of a key that does not exist yet: the next bottom key of a product, or the right
//! half of a sum. It stays empty unless that key is a tree.

use super::Tree;
use super::frame::TreeFrame;
use super::memo::{Sweep, is_wanted};
use super::nodes::Nodes;
use super::subtree::Walk;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::compose::seed_tree::Node;
use crate::compose::segments::inconsistent;
use crate::hash::Hash;
use crate::scheme::construction::{Construction, State};
use crate::scheme::seed::Seed;
use crate::scheme::work::Work;

#[derive(Default)]
pub(in crate::compose) struct Draft {
    sweep: Sweep,
    nodes: Nodes,
}

impl Draft {
    /// Computes the root of `scheme`, and keeps the nodes that generating it later will need.
    pub(in crate::compose) fn whole(
        scheme: &dyn Construction,
        seed: &Seed,
        work: &Work,
    ) -> Result<(Hash, Self)> {
        let mut draft = Self::default();
        let Some(tree) = Tree::of(scheme).filter(|_| work.memo) else {
            return Ok((scheme.root(seed, work)?, draft));
        };
        let walk = Walk { tree, known: &Nodes::default(), keep: &is_wanted_first, work };
        draft.nodes.add(draft.sweep.compute(Node::root(tree.height), seed, tree.leaves, &walk)?);
        Ok((draft.sweep.first().ok_or_else(inconsistent)?, draft))
    }

    /// Computes the share of `tree` that finishes it within `updates`, counting this one.
    pub(in crate::compose) fn extend(
        &mut self,
        tree: &Tree,
        seed: &Seed,
        updates: u64,
        work: &Work,
    ) -> Result<()> {
        let walk = Walk { tree, known: &Nodes::default(), keep: &is_wanted_first, work };
        self.nodes.add(self.sweep.step(Node::root(tree.height), seed, updates, &walk)?);
        Ok(())
    }

    /// Generates the key, computing only what the draft lacks.
    pub(in crate::compose) fn generate(
        self,
        scheme: &dyn Construction,
        seed: Seed,
        period: u64,
        work: &Work,
    ) -> Result<Box<dyn State>> {
        match Tree::of(scheme) {
            Some(tree) => TreeFrame::generate(tree, seed, period, self.nodes, work),
            None => scheme.generate(seed, period, work),
        }
    }

    pub(in crate::compose) fn generate_cost(&self, scheme: &dyn Construction, period: u64) -> u64 {
        match Tree::of(scheme) {
            Some(tree) => tree.entry_cost(tree.height, tree.locate(period), &self.nodes),
            None => scheme.generate_cost(period),
        }
    }

    pub(in crate::compose) fn save(&self, out: &mut impl Writer) {
        self.sweep.save(out);
        self.nodes.save(out);
    }

    pub(in crate::compose) fn restore(
        scheme: &dyn Construction,
        saved: &mut Reader,
    ) -> Result<Self> {
        let height = Tree::of(scheme).map_or(0, |tree| tree.height);
        Ok(Self { sweep: Sweep::restore(height, saved)?, nodes: Nodes::restore(saved)? })
    }
}

fn is_wanted_first(node: Node) -> bool {
    is_wanted(node, 0)
}
