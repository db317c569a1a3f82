//! The public nodes of a tree that a key has at hand.

use std::collections::BTreeMap;

use crate::Result;
use crate::codec::{Reader, Writer};
use crate::compose::seed_tree::Node;
use crate::hash::Hash;

/// Nodes that a walk came across and was asked to keep.
pub(super) type Found = Vec<(Node, Hash)>;

/// The hashes of nodes that are right children, indexed by their first leaf. No two right children
/// have the same first leaf.
#[derive(Default)]
pub(super) struct Nodes(BTreeMap<u64, Hash>);

impl Nodes {
    pub(super) fn get(&self, node: Node) -> Option<Hash> {
        if node.is_right() { self.0.get(&node.start()).copied() } else { None }
    }

    pub(super) fn has_any_below(&self, node: Node) -> bool {
        let (first, last) = (node.start(), node.start() + ((1 << node.level) - 1));
        first < last && self.0.range(first + 1..=last).next().is_some()
    }

    pub(super) fn add(&mut self, found: Found) {
        self.0.extend(found.into_iter().map(|(node, hash)| (node.start(), hash)));
    }

    /// Drops the nodes that start at `leaf` or before it.
    pub(super) fn forget_through(&mut self, leaf: u64) {
        while let Some(passed) = self.0.first_entry().filter(|first| *first.key() <= leaf) {
            passed.remove();
        }
    }

    pub(super) fn save(&self, out: &mut impl Writer) {
        out.put_u32(self.0.len() as u32);
        for (start, hash) in &self.0 {
            out.put_u64(*start);
            out.put(hash);
        }
    }

    pub(super) fn restore(saved: &mut Reader) -> Result<Self> {
        let entries = (0..saved.u32()?).map(|_| Ok((saved.u64()?, saved.array()?)));
        entries.collect::<Result<_>>().map(Self)
    }
}
