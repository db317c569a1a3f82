//! Computes the public node of a subtree from its seed, on all cores.

use super::Tree;
use super::nodes::Found;
use super::nodes::Nodes;
use crate::Result;
use crate::compose::seed_tree::{Node, SeedTree};
use crate::hash::Hash;
use crate::scheme::seed::Seed;
use crate::scheme::work::Work;

/// One pass over part of a tree.
pub(super) struct Walk<'a> {
    pub(super) tree: &'a Tree,
    /// Subtrees that need not be walked.
    pub(super) known: &'a Nodes,
    pub(super) keep: &'a (dyn Fn(Node) -> bool + Sync),
    pub(super) work: &'a Work<'a>,
}

impl Walk<'_> {
    pub(super) fn hash(&self, node: Node, seed: &Seed, found: &mut Found) -> Result<Hash> {
        if let Some(hash) = self.without_work(node) {
            return Ok(hash);
        }
        let hash = if node.level == 0 {
            self.tree.child.root(seed, self.work)?
        } else {
            let [left, right] = node.children();
            let (left_seed, right_seed) = seed.split(self.tree.suite());
            let mut found_right = Found::new();
            let pair = self.work.join(
                full_cost(self.tree, right),
                || self.hash(left, &left_seed, found),
                || self.hash(right, &right_seed, &mut found_right),
            )?;
            found.append(&mut found_right);
            self.tree.suite().parent(&pair.into())
        };
        self.offer(node, hash, found);
        Ok(hash)
    }

    /// The siblings along the path of `leaf`, from level 0 to below `level`.
    pub(super) fn siblings(
        &self,
        leaf: u64,
        level: u32,
        seeds: &SeedTree,
        found: &mut Found,
    ) -> Result<Vec<Hash>> {
        let Some(level) = level.checked_sub(1) else { return Ok(Vec::new()) };
        let node = Node::above(leaf, level).sibling();
        let ready = self.without_work(node);
        let mut found_here = Found::new();
        let (mut siblings, sibling) = self.work.join(
            if ready.is_some() { 0 } else { full_cost(self.tree, node) },
            || self.siblings(leaf, level, seeds, found),
            || ready.map_or_else(|| self.hash(node, &seeds.derive(node)?, &mut found_here), Ok),
        )?;
        found.append(&mut found_here);
        siblings.push(sibling);
        Ok(siblings)
    }

    pub(super) fn offer(&self, node: Node, hash: Hash, found: &mut Found) {
        if (self.keep)(node) {
            found.push((node, hash));
        }
    }

    fn without_work(&self, node: Node) -> Option<Hash> {
        if node.start() >= self.tree.leaves { Some([0; 32]) } else { self.known.get(node) }
    }
}

/// The base keys that [`Walk::hash`] makes.
pub(super) fn cost(tree: &Tree, node: Node, known: &Nodes) -> u64 {
    if known.get(node).is_some() {
        0
    } else if known.has_any_below(node) {
        let [left, right] = node.children().map(|child| cost(tree, child, known));
        left.saturating_add(right)
    } else {
        full_cost(tree, node)
    }
}

fn full_cost(tree: &Tree, node: Node) -> u64 {
    let leaves = tree.leaves.saturating_sub(node.start()).min(1 << node.level);
    leaves.saturating_mul(tree.child.shape().root_cost)
}
