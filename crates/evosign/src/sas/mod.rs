//! What the `evosign-mediator` crate signs and verifies (Ding, Mazzocchi and Tsudik, 2002).
//!
//! A user's secret is a hash chain, whose last link a CA certifies. For each signature a *mediator*
//! signs the message's digest together with the next link, and the user completes that *half* by
//! revealing the link before it.

mod chain;
mod half;
mod signature;

pub use chain::Token;
pub use signature::{Content, SasSignature, Use};

// These are for `evosign-mediator` alone, and may change in any release.
#[doc(hidden)]
pub use chain::{Chain, MAX_CHAIN_LEN, hash_times};
#[doc(hidden)]
pub use half::{Batch, HalfSignature, Request, certificate_id};
