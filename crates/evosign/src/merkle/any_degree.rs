//! The RFC 6962 tree, extended to any number of children to a node. Flows use it for their blocks,
//! and keep all of its nodes in memory.
//!
//! A row is cut into groups of `degree`. A group's parent is the hash of `01` and the group, or the
//! node itself if it is alone. At degree 2 that is RFC 6962. The rows lie end to end, leaves first.

use std::ops::Range;

use evosign_sys::TwoLanes;
use sha2::{Digest, Sha256};

use super::{PAIR, pair};
use crate::hash::Hash;

/// At least one leaf, and a degree of at least two.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) leaves: u32,
    pub(crate) degree: u32,
}

/// A node on the way up, among its siblings.
struct Step {
    group: Range<usize>,
    node: usize,
}

/// The nodes of one tree that are known to lie under its root.
///
/// Invariant: with a node, its siblings and all its ancestors are known too.
pub(crate) struct KnownNodes {
    shape: Shape,
    nodes: Vec<Hash>,
    is_known: Vec<bool>,
}

impl Shape {
    /// Appends every higher row to the leaves in `nodes`, so that the root comes last.
    pub(crate) fn build(self, nodes: &mut Vec<Hash>, lanes: &mut TwoLanes) {
        let degree = self.degree as usize;
        for row in self.rows() {
            for start in row.clone().step_by(2 * degree) {
                let middle = (start + degree).min(row.end);
                let groups =
                    [&nodes[start..middle], &nodes[middle..(middle + degree).min(row.end)]];
                match groups[1].len() {
                    0 => nodes.push(parent(&[groups[0]])),
                    1 => nodes.extend([parent(&[groups[0]]), groups[1][0]]),
                    _ => nodes.extend(lanes.hash(groups.map(|group| [PAIR, group.as_flattened()]))),
                }
            }
        }
    }

    /// How many siblings the path of leaf `index` has. No leaf has more than leaf 0.
    #[inline]
    pub(crate) fn sibling_count(self, index: u32) -> usize {
        if self.is_perfect_binary() {
            return self.leaves.ilog2() as usize;
        }
        self.path(index).map(|step| step.group.len() - 1).sum()
    }

    /// Appends the siblings along a leaf's path, from the bottom and from the left.
    pub(crate) fn write_siblings(self, index: u32, nodes: &[Hash], out: &mut Vec<u8>) {
        for Step { group, node } in self.path(index) {
            nodes[group.start..node]
                .iter()
                .chain(&nodes[node + 1..group.end])
                .for_each(|sibling| out.extend_from_slice(sibling));
        }
    }

    /// The root that `leaf` and its `siblings` hash to. Pass exactly `sibling_count(index)`
    /// siblings.
    pub(crate) fn root_above(self, index: u32, leaf: Hash, siblings: &[Hash]) -> Hash {
        self.beside(index, siblings)
            .fold(leaf, |node, (_, left, right)| parent(&[left, &[node], right]))
    }

    /// Whether every node but the root has exactly one sibling, as in the usual block.
    #[inline]
    fn is_perfect_binary(self) -> bool {
        self.degree == 2 && self.leaves.is_power_of_two()
    }

    /// The index of the group that holds the node at `place` in its row. Degree 2, the usual one,
    /// is a case of its own so that it needs no division instruction.
    fn group_of(self, place: u32) -> u32 {
        if self.degree == 2 { place / 2 } else { place / self.degree.max(3) }
    }

    /// Every row but the root's.
    fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let above = move |row: &Range<usize>| {
            Some(row.end..row.end + self.group_of(row.len() as u32 - 1) as usize + 1)
        };
        std::iter::successors(Some(0..self.leaves as usize), above).take_while(|row| row.len() > 1)
    }

    fn path(self, mut index: u32) -> impl Iterator<Item = Step> {
        self.rows().map(move |row| {
            let node = row.start + index as usize;
            index = self.group_of(index);
            let start = row.start + index as usize * self.degree as usize;
            Step { group: start..row.end.min(start + self.degree as usize), node }
        })
    }

    /// Each step, with the siblings to its left and to its right.
    fn beside(
        self,
        index: u32,
        mut siblings: &[Hash],
    ) -> impl Iterator<Item = (Step, &[Hash], &[Hash])> {
        self.path(index).map(move |step| {
            let here;
            (here, siblings) = siblings.split_at(step.group.len() - 1);
            let (left, right) = here.split_at(step.node - step.group.start);
            (step, left, right)
        })
    }
}

impl KnownNodes {
    pub(crate) fn new(shape: Shape, root: Hash) -> Self {
        let below_root = shape.rows().last().map_or(0, |row| row.end);
        let (mut nodes, mut is_known) =
            (vec![[0; 32]; below_root + 1], vec![false; below_root + 1]);
        (nodes[below_root], is_known[below_root]) = (root, true);
        Self { shape, nodes, is_known }
    }

    pub(crate) fn root(&self) -> &Hash {
        &self.nodes[self.nodes.len() - 1]
    }

    pub(crate) fn bytes(&self) -> usize {
        33 * self.nodes.len()
    }

    /// Whether the path leads to the root, which takes hashing only up to the first known node.
    /// Its nodes become known only if it does.
    #[inline]
    pub(crate) fn admit(&mut self, index: u32, leaf: Hash, siblings: &[Hash]) -> bool {
        match self.shape.is_perfect_binary() {
            true => self.admit_binary(index as usize, leaf, siblings),
            false => self.admit_any(index, leaf, siblings),
        }
    }

    /// [`admit_any`](Self::admit_any) for a perfect binary tree, in which a node's sibling and its
    /// parent follow from its place alone.
    #[inline]
    fn admit_binary(&mut self, index: usize, leaf: Hash, siblings: &[Hash]) -> bool {
        let leaves = self.shape.leaves as usize;
        let parent_of = |node: usize| leaves + node / 2;
        let (mut node, mut hash, mut siblings) = (index, leaf, siblings.iter());
        while !self.is_known[node] {
            let Some(sibling) = siblings.next() else { return false };
            (self.nodes[node], self.nodes[node ^ 1]) = (hash, *sibling);
            hash = if node % 2 == 0 { pair(&hash, sibling) } else { pair(sibling, &hash) };
            node = parent_of(node);
        }
        let (first_known, mut holds) = (node, self.nodes[node] == hash);
        for sibling in siblings {
            holds &= self.nodes[node ^ 1] == *sibling;
            node = parent_of(node);
        }
        node = index;
        while holds && node != first_known {
            (self.is_known[node], self.is_known[node ^ 1]) = (true, true);
            node = parent_of(node);
        }
        holds
    }

    fn admit_any(&mut self, index: u32, leaf: Hash, siblings: &[Hash]) -> bool {
        let (mut computed, mut holds, mut new_steps) = (Some(leaf), true, 0);
        for (Step { group, node }, left, right) in self.shape.beside(index, siblings) {
            let (own_left, own) = self.nodes[group.clone()].split_at_mut(left.len());
            match computed.filter(|_| !self.is_known[node]) {
                // These nodes are not marked as known, so nothing trusts them, and they can be
                // written before the path has proved valid.
                Some(hash) => {
                    let children = left.iter().chain([&hash]).chain(right);
                    own_left
                        .iter_mut()
                        .chain(own)
                        .zip(children)
                        .for_each(|(own, child)| *own = *child);
                    computed = Some(parent(&[&self.nodes[group]]));
                    new_steps += 1;
                }
                // The path has reached known nodes. The remaining siblings are still compared, so
                // that the cache accepts only what a full check would.
                None => {
                    holds &= computed.take().is_none_or(|hash| hash == own[0]);
                    holds &= left.iter().eq(&*own_left) & right.iter().eq(&own[1..]);
                }
            }
        }
        holds &= computed.is_none_or(|hash| hash == *self.root());
        if holds {
            self.shape
                .path(index)
                .take(new_steps)
                .for_each(|step| self.is_known[step.group].fill(true));
        }
        holds
    }
}

/// The parent of one group of nodes, which is given in several slices.
fn parent(parts: &[&[Hash]]) -> Hash {
    let mut children = parts.iter().copied().flatten();
    match (children.next(), children.next()) {
        (Some(only), None) => *only,
        _ => {
            let absorb = |hasher: Sha256, part: &&[Hash]| hasher.chain_update(part.as_flattened());
            parts.iter().fold(Sha256::new_with_prefix(PAIR), absorb).finalize().into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_admits_exactly_the_paths_that_lead_to_the_root() {
        for (leaves, degree) in
            (1..=28).flat_map(|leaves| [2, 3, 5, 28].map(|degree| (leaves, degree)))
        {
            let shape = Shape { leaves, degree };
            let mut nodes: Vec<Hash> = (0..leaves).map(|n| [n as u8; 32]).collect();
            let binary_root = crate::merkle::root(nodes.clone());
            shape.build(&mut nodes, &mut TwoLanes::default());
            let root = *nodes.last().unwrap();
            assert_eq!(root == binary_root, degree == 2 || leaves <= 2);

            let mut known = KnownNodes::new(shape, root);
            for index in (0..2 * leaves).map(|n| n * 29 % leaves) {
                let mut path = nodes[index as usize].to_vec();
                shape.write_siblings(index, &nodes, &mut path);
                assert_eq!(path.len(), 32 + 32 * shape.sibling_count(index));
                for wrong in (0..=path.len()).step_by(32) {
                    let mut path = path.clone();
                    path.get_mut(wrong).into_iter().for_each(|byte| *byte ^= 0x80);
                    let (leaf, siblings) = path.as_chunks().0.split_first().unwrap();
                    let leads_to_root = shape.root_above(index, *leaf, siblings) == root;
                    assert_eq!(
                        [leads_to_root, known.admit(index, *leaf, siblings)],
                        [wrong == path.len(); 2]
                    );
                }
            }
        }
    }
}
