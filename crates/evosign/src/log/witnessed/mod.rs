//! A chain of seals as its witnesses see it. Leaf `n` of the tree commits to seal `n`.
//!
//! The tree follows from the seals, so reporting needs no signing key, and sealing never waits for it.

mod excerpt;
mod reader;

pub use excerpt::SealFacts;
pub use reader::SealReader;

pub(super) use excerpt::leaf_of_seal;
