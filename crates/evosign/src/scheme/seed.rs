//! Seeds, and the one-way split that derives every key of a construction from one.
//!
//! Invariant: a seed's bytes reach the stack only inside `scrubbed`. Everywhere else a seed is a
//! pointer to locked memory, so moving one, on any thread, leaves no copy.

use evosign_sys::{Secret, scrubbed};

use crate::Result;
use crate::codec::Reader;
use crate::hash::{Hash, Tag};
use crate::random::random_secret;

const HASH_STACK: usize = 2 << 10;

/// 32 secret bytes from which a whole key follows.
pub(crate) struct Seed(Secret);

/// One child of a binary node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
}

/// The hash functions of a tree.
#[derive(Clone, Copy)]
pub(crate) enum Suite {
    /// Tagged SHA-256.
    Native,
    /// BLAKE2b-256, as Cardano fixes it.
    Cardano,
}

impl Seed {
    pub(crate) const LEN: usize = 32;

    pub(crate) fn random() -> Result<Self> {
        random_secret(Self::LEN).map(Self)
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self(Secret::copy_of(reader.take(Self::LEN)?)))
    }

    pub(crate) fn expose(&self) -> &[u8] {
        self.0.expose()
    }

    pub(crate) fn duplicate(&self) -> Self {
        Self(Secret::copy_of(self.expose()))
    }

    pub(crate) fn child(&self, suite: Suite, side: Side) -> Self {
        scrubbed(HASH_STACK, || self.derive(suite, side))
    }

    /// The left and the right child.
    pub(crate) fn split(&self, suite: Suite) -> (Self, Self) {
        scrubbed(HASH_STACK, || (self.derive(suite, Side::Left), self.derive(suite, Side::Right)))
    }

    fn derive(&self, suite: Suite, side: Side) -> Self {
        let mut child = Secret::zeroed(Self::LEN);
        child.expose_mut().copy_from_slice(&match (suite, side) {
            (Suite::Native, Side::Left) => Tag::LEFT_SEED.hash(&[self.expose()]),
            (Suite::Native, Side::Right) => Tag::RIGHT_SEED.hash(&[self.expose()]),
            (Suite::Cardano, Side::Left) => blake2b(&[1], self.expose()),
            (Suite::Cardano, Side::Right) => blake2b(&[2], self.expose()),
        });
        Self(child)
    }
}

impl Side {
    /// The side that the path to leaf `index` takes at `level`, where leaves are at level 0.
    pub(crate) fn of(index: u64, level: u32) -> Self {
        if index >> level & 1 == 0 { Self::Left } else { Self::Right }
    }

    /// Puts a node on this side and its sibling in left-to-right order. Also undoes that.
    pub(crate) fn arrange<T>(self, own: T, sibling: T) -> [T; 2] {
        match self {
            Self::Left => [own, sibling],
            Self::Right => [sibling, own],
        }
    }
}

impl Suite {
    /// The parent of two public nodes.
    pub(crate) fn parent(self, [left, right]: &[Hash; 2]) -> Hash {
        match self {
            Self::Native => Tag::PAIR.hash(&[left, right]),
            Self::Cardano => blake2b(left, right),
        }
    }
}

fn blake2b(first: &[u8], second: &[u8]) -> Hash {
    let mut block = [0; 64];
    let len = first.len() + second.len();
    block[..first.len()].copy_from_slice(first);
    block[first.len()..len].copy_from_slice(second);
    let digest = blake2b_simd::Params::new().hash_length(32).hash(&block[..len]);
    digest.as_bytes().try_into().expect("32 bytes were asked for")
}
