//! Verifying, always by encoding the message again and comparing all of the representative.

use std::io::Read;

use super::detect::layouts;
use super::layout::{Layout, PARTIAL_RECOVERY};
use super::{Encoding, Hash, Padding, PublicKey, Trailer, unusable};
use crate::{Error, Result};

/// How many bytes `recover` may hash, in all, on guessed layouts after the first `FIRST_GUESSES`.
const SEARCH_BUDGET: usize = 256 << 20;
const FIRST_GUESSES: usize = 8;

/// How a valid signature was made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Accepted {
    /// The hash.
    pub hash: Hash,
    /// The length of its output.
    pub hash_bits: usize,
    /// For ISO 9796-2, the trailer.
    pub trailer: Option<Trailer>,
    /// How many bytes of the message the signature holds.
    pub recoverable_len: usize,
    /// Why the key or the hash should not be relied on, if so.
    pub weaknesses: Vec<String>,
}

impl PublicKey {
    /// Checks that this key signed the whole of `message`. Every rejection is
    /// [`Error::BadSignature`], and [`explain_rejection`](Self::explain_rejection) may tell more.
    pub fn verify(
        &self,
        encoding: &Encoding,
        message: impl Read,
        signature: &[u8],
    ) -> Result<Accepted> {
        let representative = self.open(encoding.padding, signature)?;
        let layouts = layouts(self, encoding, &representative)?;

        // Layouts with the same hash are adjacent. The message is hashed once for each such group,
        // since a shorter output is the start of the longest.
        let groups: Vec<_> = layouts.chunk_by(|left, right| left.hash == right.hash).collect();
        let mut hashers: Vec<_> = groups.iter().map(|group| group[0].hash.hasher()).collect();
        let update = |bytes: &[u8]| hashers.iter_mut().for_each(|hasher| hasher.update(bytes));
        let head = super::message::read(message, update)?;
        for (group, hasher) in groups.into_iter().zip(hashers) {
            let digest = hasher.finish(group.iter().fold(0, |len, guess| len.max(guess.hash_len)));
            let matches = |layout: &&Layout| layout.encode(&head, &digest) == representative;
            if let Some(layout) = group.iter().find(matches) {
                return Ok(self.accepted(layout, head.len()));
            }
        }
        Err(Error::BadSignature)
    }

    /// Checks an ISO 9796-2 signature, and only then gives out the whole message: the part that
    /// the signature holds, then `rest`.
    pub fn recover(
        &self,
        encoding: &Encoding,
        signature: &[u8],
        rest: &[u8],
    ) -> Result<(Vec<u8>, Accepted)> {
        if encoding.padding != Padding::Iso9796 {
            return Err(unusable(format!("{} holds no message to recover", encoding.padding)));
        }
        let representative = self.open(encoding.padding, signature)?;
        let layouts = layouts(self, encoding, &representative)?;
        let affordable = FIRST_GUESSES + SEARCH_BUDGET / (rest.len() + 1);
        for layout in layouts.iter().take(affordable) {
            let held = layout.held(&representative);
            let mut hasher = layout.hash.hasher();
            hasher.update(held);
            hasher.update(rest);
            // One byte of the rest decides between full and partial recovery.
            let head = [held, &rest[..rest.len().min(1)]].concat();
            if layout.encode(&head, &hasher.finish(layout.hash_len)) == representative {
                return Ok(([held, rest].concat(), self.accepted(layout, head.len())));
            }
        }
        if layouts.len() > affordable {
            return Err(Error::HashLengthNeeded);
        }
        let is_partial = representative[0] == PARTIAL_RECOVERY | 0x0a
            && representative.last().is_some_and(|last| matches!(last, 0xbc | 0xcc));
        Err(if is_partial && rest.is_empty() { Error::RestNeeded } else { Error::BadSignature })
    }

    fn accepted(&self, layout: &Layout, head_len: usize) -> Accepted {
        Accepted {
            hash: layout.hash,
            hash_bits: 8 * layout.hash_len,
            trailer: layout.trailer,
            recoverable_len: head_len.min(layout.capacity()),
            weaknesses: self.weakness().into_iter().chain(layout.weakness()).collect(),
        }
    }
}
