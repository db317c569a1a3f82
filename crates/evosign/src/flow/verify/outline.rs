//! The blocks that a flow's sender has signed, so that none is accepted that contradicts another.
//!
//! Invariant: the blocks in here have distinct places, in the order of their numbers, and none
//! follows a last one.

use std::collections::BTreeMap;

use crate::flow::wire::Block;
use crate::hash::Hash;

const MAX_BLOCKS: usize = 1 << 14;
/// How many are kept of a flow that has gone quiet.
const MAX_QUIET_BLOCKS: usize = 512;

#[derive(Default)]
pub(super) struct Outline {
    by_number: BTreeMap<u64, Signed>,
    /// The number and the block that was last let go. Those before it are forgotten.
    oldest: Option<(u64, Signed)>,
}

#[derive(Clone, Copy)]
struct Signed {
    /// The place of its first packet, and that after its last.
    start: u64,
    end: u64,
    is_last: bool,
    /// The hash of all that its signature covers.
    statement: Hash,
}

/// How a block stands to those before it.
#[derive(PartialEq)]
pub(super) enum Fit {
    Fits,
    Conflicts,
    /// It contradicts none that is remembered, but is too old to be compared with its own like.
    Unknown,
}

impl Outline {
    /// Compares `block` with the others, and remembers it if it fits.
    pub(super) fn admit(&mut self, block: &Block, statement: Hash) -> Fit {
        let (number, end) = (block.number, block.end());
        let own = Signed { start: block.first, end, is_last: block.is_last, statement };
        let oldest = self.oldest.as_ref().map(|(number, signed)| (number, signed));
        let before = self.by_number.range(..=number).next_back();
        let before = before.or(oldest.filter(|(oldest, _)| **oldest < number));
        if let Some((_, known)) = before.filter(|(known, _)| **known == number) {
            return if known.statement == statement { Fit::Fits } else { Fit::Conflicts };
        }
        let after = self.by_number.range(number..).next();
        let fits = (number > 0 || own.start == 0)
            && before.is_none_or(|(earlier, signed)| signed.can_precede(&own, number - earlier))
            && after.is_none_or(|(later, signed)| own.can_precede(signed, later - number));
        if !fits {
            return Fit::Conflicts;
        }
        if self.oldest.is_some_and(|(oldest, _)| number <= oldest) {
            return Fit::Unknown;
        }
        self.by_number.insert(number, own);
        self.keep_latest(MAX_BLOCKS);
        Fit::Fits
    }

    /// Frees most of the memory, for a flow that others have overtaken.
    pub(super) fn shrink(&mut self) {
        self.keep_latest(MAX_QUIET_BLOCKS);
    }

    fn keep_latest(&mut self, most: usize) {
        while self.by_number.len() > most {
            self.oldest = self.by_number.pop_first();
        }
    }
}

impl Signed {
    /// Whether `later` can come so many blocks after this one.
    fn can_precede(&self, later: &Self, distance: u64) -> bool {
        !self.is_last
            && if distance == 1 { self.end == later.start } else { self.end <= later.start }
    }
}
