//! The authentication tree of RFC 6962: SHA-256, with `00` before a leaf and `01` before a pair.

mod any_degree;
mod nodes;
pub(crate) mod sparse;

use evosign_sys::TwoLanes;
use sha2::{Digest, Sha256};

pub(crate) use any_degree::{KnownNodes, Shape};
pub(crate) use nodes::leaf;
use nodes::pair;

use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::Hash;

const LEAF: &[u8] = &[0];
const PAIR: &[u8] = &[1];

/// The way from one leaf to the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Inclusion {
    pub(crate) index: u64,
    pub(crate) leaves: u64,
    siblings: Vec<Hash>,
}

#[inline]
pub(crate) fn two_leaves(items: [(&[u8], &[u8]); 2], lanes: &mut TwoLanes) -> [Hash; 2] {
    lanes.hash(items.map(|(salt, data)| [LEAF, salt, data]))
}

/// [`leaf`] for many, two at a time.
pub(crate) fn leaves<'a>(
    mut items: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    out: &mut Vec<Hash>,
) {
    let mut lanes = TwoLanes::default();
    while let Some(first) = items.next() {
        match items.next() {
            Some(second) => out.extend(two_leaves([first, second], &mut lanes)),
            None => return out.push(leaf(first.0, first.1)),
        }
    }
}

/// [`leaf`] for many whose salts have 16 bytes, which is faster than [`leaves`].
pub(crate) fn salted_leaves(salts: &[[u8; 16]], data: &[&[u8]]) -> Vec<Hash> {
    let head = |salt: &[u8; 16]| {
        let mut head = [LEAF[0]; 17];
        head[1..].copy_from_slice(salt);
        head
    };
    let mut leaves = Vec::with_capacity(data.len());
    TwoLanes::default().hash_all(salts.iter().map(head).zip(data.iter().copied()), &mut leaves);
    leaves
}

pub(crate) fn root(mut row: Vec<Hash>) -> Hash {
    let mut lanes = TwoLanes::default();
    while row.len() > 1 {
        climb(&mut row, &mut lanes);
    }
    row.pop().unwrap_or_else(|| Sha256::digest([]).into())
}

/// Replaces a row by the one above. A node without a sibling moves up as it is.
fn climb(row: &mut Vec<Hash>, lanes: &mut TwoLanes) {
    let (pairs, odd) = row.as_chunks::<2>();
    let message = |children: &[Hash; 2]| {
        let mut message = [PAIR[0]; 65];
        message[1..].copy_from_slice(children.as_flattened());
        (message, &[][..])
    };
    let mut above = Vec::with_capacity(pairs.len() + 1);
    lanes.hash_all(pairs.iter().map(message), &mut above);
    above.extend(odd);
    *row = above;
}

impl Inclusion {
    /// `None` unless the leaf lies in the tree, and has that many siblings.
    pub(crate) fn new(index: u64, leaves: u64, siblings: Vec<Hash>) -> Option<Self> {
        let fits = index < leaves && sides(index, leaves).count() == siblings.len();
        fits.then_some(Self { index, leaves, siblings })
    }

    pub(crate) fn siblings(&self) -> &[Hash] {
        &self.siblings
    }

    pub(crate) fn of(mut row: Vec<Hash>, index: usize) -> Self {
        let mut inclusion =
            Self { index: index as u64, leaves: row.len() as u64, siblings: Vec::new() };
        let (mut position, mut lanes) = (index, TwoLanes::default());
        while row.len() > 1 {
            inclusion.siblings.extend(row.get(position ^ 1));
            climb(&mut row, &mut lanes);
            position /= 2;
        }
        inclusion
    }

    /// The root, and the way from each leaf.
    pub(crate) fn of_all(mut row: Vec<Hash>) -> (Hash, Vec<Self>) {
        let (leaves, mut lanes) = (row.len() as u64, TwoLanes::default());
        let mut inclusions: Vec<_> =
            (0..leaves).map(|index| Self { index, leaves, siblings: Vec::new() }).collect();
        for level in 0..row.len().next_power_of_two().ilog2() {
            for inclusion in &mut inclusions {
                inclusion.siblings.extend(row.get((inclusion.index as usize >> level) ^ 1));
            }
            climb(&mut row, &mut lanes);
        }
        (root(row), inclusions)
    }

    pub(crate) fn root(&self, leaf: Hash) -> Hash {
        let steps = sides(self.index, self.leaves).zip(&self.siblings);
        steps.fold(
            leaf,
            |node, (is_right, sibling)| {
                if is_right { pair(sibling, &node) } else { pair(&node, sibling) }
            },
        )
    }

    pub(crate) fn write(&self, out: &mut impl Writer) {
        out.put_varint(self.index);
        out.put_varint(self.leaves);
        out.put(self.siblings.as_flattened());
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        let (index, leaves) = (reader.varint()?, reader.varint()?);
        if index >= leaves {
            return Err(reader.malformed("a leaf lies outside its tree"));
        }
        let siblings = sides(index, leaves).map(|_| reader.array()).collect::<Result<_>>()?;
        Ok(Self { index, leaves, siblings })
    }
}

/// For each level at which the path has a sibling, whether the path is on the right.
fn sides(index: u64, leaves: u64) -> impl Iterator<Item = bool> {
    let with_sibling =
        (0..u64::BITS).filter(move |level| (index >> level) ^ 1 <= (leaves - 1) >> level);
    with_sibling.map(move |level| index >> level & 1 == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The recursive definition in RFC 6962, section 2.1.
    fn by_definition(row: &[Hash]) -> Hash {
        let [_, _, ..] = row else { return row[0] };
        let (left, right) = row.split_at(row.len().next_power_of_two() / 2);
        Sha256::digest([&[1], &by_definition(left)[..], &by_definition(right)].concat()).into()
    }

    #[test]
    fn roots_and_paths_follow_the_rfc_at_every_size() {
        let data: Vec<_> = (0..70u8).map(|n| vec![n; n.into()]).collect();
        for count in 1..data.len() {
            let mut row = Vec::new();
            leaves(data[..count].iter().map(|data| (&b"salt"[..], &data[..])), &mut row);
            let expected = by_definition(&row);
            assert_eq!(root(row.clone()), expected);
            let each = (0..count).map(|index| Inclusion::of(row.clone(), index)).collect();
            assert_eq!(Inclusion::of_all(row.clone()), (expected, each));
            for index in 0..count {
                assert_eq!(
                    row[index],
                    <Hash>::from(Sha256::digest([b"\0salt", &data[index][..]].concat()))
                );
                let mut bytes = Vec::new();
                Inclusion::of(row.clone(), index).write(&mut bytes);
                let mut reader = Reader::new("path", &bytes);
                assert_eq!(Inclusion::read(&mut reader).unwrap().root(row[index]), expected);
                reader.finish().unwrap();
            }
        }
    }
}
