//! Signatures of git's commits and tags, and the verdict on one. Nothing here runs git.
//!
//! Invariant: they have a purpose of their own, so that no file's signature passes as one.

mod object;
mod signature;
mod verdict;

pub use object::{Commit, Payload};
pub use signature::GitSignature;
pub use verdict::{Judged, Standing, Witnessing};
