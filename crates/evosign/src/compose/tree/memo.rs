//! The bounded memo of public nodes that makes updates cheap.
//!
//! The tree's levels are cut into layers of six. Within a layer, a *block* is a subtree that spans
//! just those levels. For each layer the memo holds the right-hand nodes still to come in the
//! current block and in the next, 126 at most, and a [`Sweep`] builds the next block one leaf per
//! update. An update in a tree of height `h` therefore makes about `h / 6` base keys, where the
//! textbook's worst makes `2^(h-1)`.
//!
//! Invariant: all of it is public, and a key is complete without it.

use super::nodes::Found;
use super::subtree::Walk;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::compose::seed_tree::{Node, descend};
use crate::hash::Hash;
use crate::scheme::seed::Seed;

pub(super) const LAYER: u32 = 6;
/// A jump can leave a sweep far behind. It then catches up by at most this many leaves an update,
/// and the update that needs its nodes does the rest.
const MAX_CATCH_UP: u64 = 1024;

/// The level of the root of the block that holds a node at `level`.
pub(super) fn block_level(level: u32) -> u32 {
    (level / LAYER + 1) * LAYER
}

/// Whether the memo of a key at `leaf` holds `node`.
pub(super) fn is_wanted(node: Node, leaf: u64) -> bool {
    let block = |leaf| Node::above(leaf, block_level(node.level)).index;
    node.is_right() && node.start() > leaf && block(node.start()) - block(leaf) <= 1
}

/// A subtree being computed from left to right, a few leaves at a time.
#[derive(Default)]
pub(super) struct Sweep {
    done: u64,
    /// The finished subtrees that still lack a sibling: one for each bit set in `done`.
    stack: Vec<Hash>,
}

impl Sweep {
    /// Computes the share of `target` that finishes it within `updates`, counting this one.
    pub(super) fn step(
        &mut self,
        target: Node,
        seed: &Seed,
        updates: u64,
        walk: &Walk,
    ) -> Result<Found> {
        let share = ((1 << target.level) - self.done).div_ceil(updates).min(MAX_CATCH_UP);
        self.compute(target, seed, share, walk)
    }

    /// Computes the next `leaves` of `target`, in whole subtrees so that cores can share them.
    pub(super) fn compute(
        &mut self,
        target: Node,
        seed: &Seed,
        leaves: u64,
        walk: &Walk,
    ) -> Result<Found> {
        let suite = walk.tree.suite();
        let end = self.done + leaves;
        let mut found = Found::new();
        while self.done < end {
            let level = (end - self.done).ilog2().min(self.done.trailing_zeros());
            let mut node = Node::above(target.start() + self.done, level);
            let mut hash =
                walk.hash(node, &descend(suite, seed, target.level, node), &mut found)?;
            while node.level < target.level
                && node.is_right()
                && let Some(left) = self.stack.pop()
            {
                node = Node::above(node.start(), node.level + 1);
                hash = suite.parent(&[left, hash]);
                walk.offer(node, hash, &mut found);
            }
            self.stack.push(hash);
            self.done += 1 << level;
        }
        Ok(found)
    }

    /// The leftmost finished subtree, which in the end is the target itself.
    pub(super) fn first(&self) -> Option<Hash> {
        self.stack.first().copied()
    }

    pub(super) fn save(&self, out: &mut impl Writer) {
        out.put_u64(self.done);
        out.put(self.stack.as_flattened());
    }

    /// Reads a sweep over a subtree at `level`.
    pub(super) fn restore(level: u32, saved: &mut Reader) -> Result<Self> {
        let done = saved.u64()?;
        if done > 1 << level {
            return Err(saved.malformed("its memo runs past the end of a subtree"));
        }
        let stack = (0..done.count_ones()).map(|_| saved.array()).collect::<Result<_>>()?;
        Ok(Self { done, stack })
    }
}
