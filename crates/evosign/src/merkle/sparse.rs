//! The tree that witnesses watch: RFC 6962's, in which leaf `n` belongs to period `n`.
//!
//! A period that signed nothing has a constant leaf. A run of those has known hashes, so a jump over
//! any number of periods makes only a few nodes.

use std::sync::LazyLock;

use super::{Inclusion, leaf, pair, root, sides};
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::{Fingerprint, Result};

/// The largest tree. Other projects' witnesses count in signed 64-bit numbers.
pub const MAX_SIZE: u64 = 1 << 62;

/// The hash of a whole subtree of constant leaves, at each level.
static CONSTANT: LazyLock<Vec<Hash>> = LazyLock::new(|| {
    let first = leaf(&Tag::WITNESS_EMPTY.prefix(&[]), &[]);
    std::iter::successors(Some(first), |below| Some(pair(below, below))).take(64).collect()
});

/// The root of the `2^level` leaves before leaf `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub(crate) end: u64,
    pub(crate) level: u8,
    pub(crate) hash: Hash,
}

/// All that is needed to go on appending to a tree: the roots of its whole subtrees, largest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Frontier {
    size: u64,
    peaks: Vec<Hash>,
}

/// A tree whose whole subtrees can be looked up.
pub(crate) trait Nodes {
    /// The root of the `2^level` leaves before leaf `end`.
    fn node(&self, end: u64, level: u8) -> Result<Hash>;

    fn frontier_at(&self, size: u64) -> Result<Frontier> {
        Ok(Frontier { size, peaks: self.peaks(0, size)? })
    }

    /// The audit path of leaf `index`, in the tree of `size` leaves.
    fn inclusion(&self, index: u64, size: u64) -> Result<Inclusion> {
        Ok(Inclusion { index, leaves: size, siblings: self.siblings(index, 0, size)? })
    }

    /// RFC 6962's proof that the tree of `size` leaves extends that of `old`, which is no larger.
    fn consistency(&self, old: u64, size: u64) -> Result<Vec<Hash>> {
        if old == 0 || old == size {
            return Ok(Vec::new());
        }
        let level = old.trailing_zeros() as u8;
        let mut proof = Vec::new();
        if !old.is_power_of_two() {
            proof.push(self.node(old, level)?);
        }
        proof.extend(self.siblings(old - 1, level, size)?);
        Ok(proof)
    }

    /// The siblings on the way from leaf `index` to the root, from `lowest` level up.
    fn siblings(&self, index: u64, lowest: u8, size: u64) -> Result<Vec<Hash>> {
        let starts = (lowest..63).map(|level| (((index >> level) ^ 1) << level, 1 << level));
        starts
            .filter(|(start, _)| *start < size)
            .map(|(start, len)| Ok(fold(&self.peaks(start, size.min(start + len))?)))
            .collect()
    }

    /// The whole subtrees that make up the leaves from `start` to `end`.
    fn peaks(&self, start: u64, end: u64) -> Result<Vec<Hash>> {
        spans(end - start).map(|(offset, level)| self.node(start + offset, level)).collect()
    }
}

/// The leaf of a period that signed: `count` signatures, whose own tree has this `root`.
pub(crate) fn period_leaf(key: Fingerprint, period: u64, count: u64, root: &Hash) -> Hash {
    let fields = [key.as_bytes(), &period.to_be_bytes()[..], &count.to_be_bytes(), root];
    leaf(&Tag::WITNESS_PERIOD.prefix(&fields), &[])
}

/// The leaf of a period that made these `signatures`, as their own leaves. With none, it marks a
/// period that has signed something of which the record is lost.
pub(crate) fn leaf_of_signatures(key: Fingerprint, period: u64, signatures: Vec<Hash>) -> Hash {
    period_leaf(key, period, signatures.len() as u64, &root(signatures))
}

pub(crate) fn constant(level: u8) -> Hash {
    CONSTANT[usize::from(level)]
}

/// Whether `proof` shows that the tree `new` extends the tree `old`. Each is a size and a root.
pub fn is_consistent(old: (u64, Hash), new: (u64, Hash), proof: &[Hash]) -> bool {
    let ((old_size, old_root), (size, new_root)) = (old, new);
    if old_size == 0 {
        return proof.is_empty() && (size > 0 || new_root == fold(&[]));
    } else if old_size >= size {
        return proof.is_empty() && old == new;
    }
    // The way from the old tree's last whole subtree leads to the new root. Its left siblings alone
    // lead to the old one.
    let (start, siblings) = match proof.split_first() {
        Some((start, siblings)) if !old_size.is_power_of_two() => (*start, siblings),
        _ => (old_root, proof),
    };
    let level = old_size.trailing_zeros();
    let sides: Vec<_> = sides((old_size - 1) >> level, ((size - 1) >> level) + 1).collect();
    let (mut in_old, mut in_new) = (start, start);
    for (is_right, sibling) in sides.iter().zip(siblings) {
        if *is_right {
            (in_old, in_new) = (pair(sibling, &in_old), pair(sibling, &in_new));
        } else {
            in_new = pair(&in_new, sibling);
        }
    }
    sides.len() == siblings.len() && in_old == old_root && in_new == new_root
}

impl Frontier {
    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn root(&self) -> Hash {
        fold(&self.peaks)
    }

    pub(crate) fn nodes(&self) -> Vec<Node> {
        let node = |((end, level), hash): (_, &Hash)| Node { end, level, hash: *hash };
        spans(self.size).zip(&self.peaks).map(node).collect()
    }

    /// Appends a leaf, and adds each node that this completes to `made`.
    pub(crate) fn push(&mut self, leaf: Hash, made: &mut Vec<Node>) {
        self.push_subtree(0, leaf, made);
    }

    /// Appends constant leaves until there are `size`. `made` gets no node from inside a run of them.
    pub(crate) fn skip_to(&mut self, size: u64, made: &mut Vec<Node>) {
        while self.size < size {
            let level = self.size.trailing_zeros().min((size - self.size).ilog2()) as u8;
            self.push_subtree(level, constant(level), made);
        }
    }

    pub(crate) fn write(&self, out: &mut impl Writer) {
        out.put_varint(self.size);
        out.put(self.peaks.as_flattened());
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        let size = reader.varint_in(0..=MAX_SIZE)?;
        Ok(Self { size, peaks: spans(size).map(|_| reader.array()).collect::<Result<_>>()? })
    }

    fn push_subtree(&mut self, lowest: u8, mut hash: Hash, made: &mut Vec<Node>) {
        self.size += 1 << lowest;
        made.push(Node { end: self.size, level: lowest, hash });
        for level in lowest + 1..=self.size.trailing_zeros() as u8 {
            hash = pair(&self.peaks.pop().expect("a right child has a left one"), &hash);
            made.push(Node { end: self.size, level, hash });
        }
        self.peaks.push(hash);
    }
}

/// The end and the level of each whole subtree in a tree of `size` leaves, largest first.
fn spans(size: u64) -> impl Iterator<Item = (u64, u8)> {
    (0..64)
        .rev()
        .filter(move |level| size >> level & 1 == 1)
        .map(move |level| (size >> level << level, level))
}

fn fold(peaks: &[Hash]) -> Hash {
    let from_the_right = peaks.iter().rev().copied().reduce(|right, left| pair(&left, &right));
    from_the_right.unwrap_or_else(|| root(Vec::new()))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Nodes for Vec<Node> {
        fn node(&self, end: u64, level: u8) -> Result<Hash> {
            let found = self.iter().find(|node| (node.end, node.level) == (end, level));
            Ok(found.map_or(constant(level), |node| node.hash))
        }
    }

    /// `SUBPROOF` of RFC 6962, section 2.1.2.
    fn by_definition(old: usize, row: &[Hash], is_whole: bool) -> Vec<Hash> {
        if old == row.len() {
            return if is_whole { Vec::new() } else { vec![root(row.to_vec())] };
        }
        let (left, right) = row.split_at(row.len().next_power_of_two() / 2);
        if old <= left.len() {
            [by_definition(old, left, is_whole), vec![root(right.to_vec())]].concat()
        } else {
            [by_definition(old - left.len(), right, false), vec![root(left.to_vec())]].concat()
        }
    }

    #[test]
    fn a_tree_with_jumps_has_the_roots_and_proofs_of_the_rfc() {
        let (mut frontier, mut nodes, mut row) = (Frontier::default(), Vec::new(), Vec::new());
        for period in [0, 1, 5, 6, 7, 24, 31, 32, 66] {
            frontier.skip_to(period, &mut nodes);
            row.resize(period as usize, constant(0));
            frontier.push([period as u8; 32], &mut nodes);
            row.push([period as u8; 32]);
            assert_eq!(frontier.root(), root(row.clone()));
        }
        assert!(nodes.is_sorted_by_key(|node| (node.end, node.level)));
        let head = |size: usize| (size as u64, root(row[..size].to_vec()));
        for size in 1..=row.len() {
            assert_eq!(nodes.frontier_at(size as u64).unwrap().root(), head(size).1);
            for old in 1..=size {
                let path = nodes.inclusion(old as u64 - 1, size as u64).unwrap();
                assert_eq!(path, Inclusion::of(row[..size].to_vec(), old - 1));
                let proof = nodes.consistency(old as u64, size as u64).unwrap();
                assert_eq!(proof, by_definition(old, &row[..size], true));
                assert!(is_consistent(head(old), head(size), &proof));
                assert!(!is_consistent((old as u64, [9; 32]), head(size), &proof));
                assert!(!is_consistent(head(old), (size as u64, [9; 32]), &proof));
                assert!(!is_consistent(head(old), head(size), &[&proof[..], &[[0; 32]]].concat()));
                if let Some((_, shorter)) = proof.split_last() {
                    assert!(!is_consistent(head(old), head(size), shorter));
                }
            }
        }
    }

    #[test]
    fn the_longest_jump_makes_few_nodes() {
        let (mut frontier, mut nodes) = (Frontier::default(), Vec::new());
        frontier.push([1; 32], &mut nodes);
        let old = (1, frontier.root());
        frontier.skip_to(MAX_SIZE, &mut nodes);
        assert!(nodes.len() < 130);
        let proof = nodes.consistency(1, MAX_SIZE).unwrap();
        assert!(proof.len() <= 63 && is_consistent(old, (MAX_SIZE, frontier.root()), &proof));
    }
}
