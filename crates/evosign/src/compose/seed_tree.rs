//! A binary tree of seeds, of which only the part to the right of one leaf is kept.
//!
//! Invariant: after `take(leaf)`, nothing held here can derive that leaf or one before it.

use evosign_sys::Secret;

use super::segments::inconsistent;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::scheme::seed::{Seed, Side, Suite};

/// The `index`-th subtree with `2^level` leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node {
    pub(super) level: u32,
    pub(super) index: u64,
}

pub(super) struct SeedTree {
    suite: Suite,
    /// The fewest subtrees that cover every leaf to come, the nearest last.
    future: Vec<(Node, Seed)>,
}

impl SeedTree {
    pub(super) fn new(suite: Suite, seed: Seed, height: u32) -> Self {
        Self { suite, future: vec![(Node::root(height), seed)] }
    }

    /// Reads what `save` wrote after `leaf` was taken.
    pub(super) fn restore(
        suite: Suite,
        height: u32,
        leaf: u64,
        saved: &mut Reader,
    ) -> Result<Self> {
        let left_turns = (0..height).rev().filter(|level| Side::of(leaf, *level) == Side::Left);
        let future =
            left_turns.map(|level| Ok((Node::above(leaf, level).sibling(), Seed::read(saved)?)));
        Ok(Self { suite, future: future.collect::<Result<_>>()? })
    }

    pub(super) fn save(&self, out: &mut Secret) {
        self.future.iter().for_each(|(_, seed)| out.put(seed.expose()));
    }

    /// The subtree, among those held, that contains `leaf`.
    pub(super) fn covering(&self, leaf: u64) -> Result<&(Node, Seed)> {
        self.future.iter().rfind(|(node, _)| node.contains(leaf)).ok_or_else(inconsistent)
    }

    /// Derives the seed of `target`, all of whose leaves must come after the last one taken.
    pub(super) fn derive(&self, target: Node) -> Result<Seed> {
        let (node, seed) = self.covering(target.start())?;
        Ok(descend(self.suite, seed, node.level, target))
    }

    /// Removes and returns the seed of `leaf`, and erases all before it.
    pub(super) fn take(&mut self, leaf: u64) -> Result<Seed> {
        while let Some((node, mut seed)) = self.future.pop() {
            if !node.contains(leaf) {
                continue;
            }
            for level in (0..node.level).rev() {
                seed = match Side::of(leaf, level) {
                    Side::Right => seed.child(self.suite, Side::Right),
                    Side::Left => {
                        let (left, right) = seed.split(self.suite);
                        self.future.push((Node::above(leaf, level).sibling(), right));
                        left
                    }
                };
            }
            return Ok(seed);
        }
        Err(inconsistent())
    }
}

/// The seed of `target`, from that of its ancestor at `level`.
pub(super) fn descend(suite: Suite, seed: &Seed, level: u32, target: Node) -> Seed {
    let sides = (target.level..level).rev().map(|level| Side::of(target.start(), level));
    sides.fold(seed.duplicate(), |seed, side| seed.child(suite, side))
}

impl Node {
    pub(super) fn root(height: u32) -> Self {
        Self { level: height, index: 0 }
    }

    /// The ancestor of `leaf` at `level`, which may lie above every tree that fits 64 bits.
    pub(super) fn above(leaf: u64, level: u32) -> Self {
        Self { level, index: leaf.unbounded_shr(level) }
    }

    pub(super) fn sibling(self) -> Self {
        Self { index: self.index ^ 1, ..self }
    }

    pub(super) fn children(self) -> [Self; 2] {
        [0, 1].map(|side| Self { level: self.level - 1, index: 2 * self.index + side })
    }

    pub(super) fn is_right(self) -> bool {
        self.index & 1 == 1
    }

    /// The first leaf.
    pub(super) fn start(self) -> u64 {
        self.index.unbounded_shl(self.level)
    }

    fn contains(self, leaf: u64) -> bool {
        Self::above(leaf, self.level) == self
    }
}
