//! The chains and signatures of server-aided signing (Ding, Mazzocchi and Tsudik, 2002).
//!
//! A user's secret is a hash chain, whose last link a CA certifies. For each signature a *mediator*
//! signs the message's digest together with the next link, and the user completes that *half* by
//! revealing the link before it. Certificates are opaque bytes here: the `evosign-mediator` crate
//! has them, and the verifier, the client and the server.

mod chain;
mod half;
mod signature;

pub use chain::{Chain, MAX_CHAIN_LEN, Token, hash_times};
pub use half::{Batch, HalfSignature, Request, certificate_id};
pub use signature::{Content, SasSignature, Use};
