//! Walks a hash chain backwards, in logarithmic space and at most two hashes a level for each step.
//!
//! At index `i`, each level `k` has a *pebble* on `i` rounded down to a multiple of `2^k`. Where
//! the next such multiple is not a pebble of a higher level, a second one moves towards it at twice
//! the speed of the walk. Their places follow from `i` alone.

use std::fmt;

use evosign_sys::{Secret, scrubbed};

use crate::hash::Tag;
use crate::{Error, Result};

/// The most links in a chain. Full verification hashes along the chain to its certified end, which
/// takes about a second at this length.
pub const MAX_CHAIN_LEN: u64 = 1 << 24;
const LEN: usize = 32;
const STACK: usize = 4 << 10;

/// A link of a chain.
pub type Token = [u8; LEN];

/// A secret chain at one index. Link 0 follows from a key, and link `i + 1` is the hash of link
/// `i`.
pub struct Chain {
    key: Secret,
    index: u64,
    places: Vec<u64>,
    pebbles: Secret,
}

/// The link that is `steps` further on.
pub fn hash_times(token: &Token, steps: u64) -> Token {
    (0..steps).fold(*token, |token, _| Tag::SAS_CHAIN.hash(&[&token]))
}

impl Chain {
    /// The chain of the secret `key`, positioned at `index`. This takes about `index` hashes.
    pub fn new(key: &[u8], index: u64) -> Result<Self> {
        Error::check_limit("links in a chain", index as usize, MAX_CHAIN_LEN as usize)?;
        let pebbles = scrubbed(STACK, || Secret::copy_of(&Tag::SAS_SEED.hash(&[key])));
        let mut chain = Self { key: Secret::copy_of(key), index: 0, places: vec![0], pebbles };
        chain.move_to(index)?;
        Ok(chain)
    }

    /// The index of the link that [`reveal`](Self::reveal) returns.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// The link at the current index. **Whoever learns it can complete a half-signature for the
    /// index above.**
    pub fn reveal(&self) -> Token {
        *self.pebbles.expose().last_chunk().expect("there is a pebble on the index")
    }

    /// Moves to any index. One step down is cheap.
    pub fn move_to(&mut self, index: u64) -> Result<()> {
        Error::check_limit("links in a chain", index as usize, MAX_CHAIN_LEN as usize)?;
        let places = places_at(index);
        let mut pebbles = Secret::zeroed(LEN * places.len());
        scrubbed(STACK, || {
            let (old, mut last) = (self.pebbles.expose().as_chunks().0, None);
            for (place, pebble) in places.iter().zip(pebbles.expose_mut().as_chunks_mut().0) {
                let at = self.places.partition_point(|old| old <= place) - 1;
                let (from, token) = last
                    .filter(|(from, _)| *from > self.places[at])
                    .unwrap_or((self.places[at], old[at]));
                *pebble = hash_times(&token, place - from);
                last = Some((*place, *pebble));
            }
        });
        (self.index, self.places, self.pebbles) = (index, places, pebbles);
        Ok(())
    }

    /// The pebbles, encrypted and authenticated under the key. [`restore`](Self::restore) reads
    /// them, which saves hashing the whole chain again at the next start.
    pub fn save(&self) -> Vec<u8> {
        let mut saved =
            [&[1][..], &self.index.to_be_bytes(), &vec![0; self.pebbles.expose().len()]].concat();
        scrubbed(STACK, || {
            mask(self.key.expose(), &self.places, self.pebbles.expose(), &mut saved[9..]);
            saved.extend(seal(self.key.expose(), &saved));
        });
        saved
    }

    /// Reads what [`save`](Self::save) wrote under `key`, unless it is damaged.
    pub fn restore(key: &[u8], saved: &[u8]) -> Option<Self> {
        scrubbed(STACK, || {
            let (body, _) =
                saved.split_last_chunk().filter(|(body, found)| **found == seal(key, body))?;
            let (index, masked) = body.strip_prefix(&[1])?.split_first_chunk()?;
            let index = u64::from_be_bytes(*index);
            let (places, mut pebbles) = (places_at(index), Secret::zeroed(masked.len()));
            mask(key, &places, masked, pebbles.expose_mut());
            (masked.len() == LEN * places.len()).then(|| Self {
                key: Secret::copy_of(key),
                index,
                places,
                pebbles,
            })
        })
    }
}

/// The indices of the links that hold a pebble when the chain is at `index`, in ascending order
/// from 0 to `index`.
fn places_at(index: u64) -> Vec<u64> {
    let mut places = vec![0];
    for level in 0..u64::BITS - index.leading_zeros() {
        let (size, rounded) = (1 << level, index >> level << level);
        places.push(rounded);
        if index & size == 0 {
            let steps_here = size - (index - rounded);
            places.push(rounded - 2 * size + size.min(2 * steps_here));
        }
    }
    places.sort_unstable();
    places.dedup();
    places
}

/// Encrypts or decrypts pebbles, by XOR with a pad derived from `key` and each pebble's place.
/// Reusing a pad is safe, because a place always holds the same link.
fn mask(key: &[u8], places: &[u64], from: &[u8], to: &mut [u8]) {
    let pads = places.iter().flat_map(|place| Tag::SAS_PAD.hash(&[&place.to_be_bytes(), key]));
    to.iter_mut().zip(from).zip(pads).for_each(|((to, from), pad)| *to = from ^ pad);
}

fn seal(key: &[u8], body: &[u8]) -> Token {
    Tag::SAS_PEBBLES.hash(&[&Tag::SAS_PEBBLES.hash(&[body]), key])
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").field("index", &self.index).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_link_hashes_to_the_one_before_across_saves() {
        let mut chain = Chain::new(b"key", 1100).unwrap();
        for index in (0..1100).rev() {
            let (above, mut saved) = (chain.reveal(), chain.save());
            chain = Chain::restore(b"key", &saved).unwrap();
            chain.move_to(index).unwrap();
            assert_eq!(hash_times(&chain.reveal(), 1), above);
            assert!(
                Chain::restore(b"other", &saved).is_none()
                    && !saved.windows(LEN).any(|bytes| bytes == above)
            );
            let at = index as usize % saved.len();
            saved[at] ^= 1;
            assert!(Chain::restore(b"key", &saved).is_none());
        }
    }

    #[test]
    fn no_step_in_a_million_takes_over_forty_hashes_or_pebbles() {
        let mut old = places_at(1_000_000);
        for index in (0..1_000_000).rev() {
            let new = places_at(index);
            let from =
                |at: usize| old[old.partition_point(|old| *old <= new[at]) - 1].max(new[at - 1]);
            let hashes: u64 = (1..new.len()).map(|at| new[at] - from(at)).sum();
            assert!(hashes <= 40 && new.len() <= 40, "{index}: {hashes}");
            old = new;
        }
    }
}
