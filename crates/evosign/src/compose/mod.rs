//! The constructions, which take any schemes and give a scheme with more periods.
//!
//! Each one cuts its periods into segments and hands a segment to a child key. [`segments`] holds
//! what they share; the other files say how a construction gets from one segment to another.

mod bellare_miner;
mod certificate;
mod product;
mod seed_tree;
mod segments;
mod sum;
mod tree;

pub(crate) use bellare_miner::BellareMiner;
pub(crate) use product::Product;
pub(crate) use sum::Sum;
pub(crate) use tree::{Layout, Tree};

use crate::{Error, Result};

/// Checks a height from an expression before anything is sized by it.
fn checked_height(height: u64, most: u32) -> Result<u32> {
    let fitting = u32::try_from(height).ok().filter(|height| *height <= most);
    fitting.ok_or(Error::Limit { what: "periods", limit: u64::MAX })
}
