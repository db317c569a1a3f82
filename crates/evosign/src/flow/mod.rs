//! Packet flows in which every packet verifies alone, under any loss (Wong and Lam, 1998).
//!
//! Packets are gathered into *blocks*. One signature covers the root of a tree over a block, and
//! each packet carries that signature and its own path. Nothing here does any I/O.
//!
//! ```
//! use evosign::flow::{Packets, Received, SignOptions, Signer, Verifier, VerifyOptions};
//! use evosign::{Scheme, SigningKey, Timestamp, TrustedKey};
//!
//! let key = SigningKey::generate(&Scheme::default())?;
//! let trusted = TrustedKey::new(key.verifying_key().clone());
//!
//! let mut signer = Signer::new(key, SignOptions::new().name("ticks"))?;
//! let mut packets = Packets::new();
//! for tick in ["one", "two", "three"] {
//!     signer.push(tick.as_bytes(), Timestamp::now(), &mut packets)?;
//! }
//! signer.finish(Timestamp::now(), &mut packets)?;
//!
//! // Only the last packet arrives.
//! let mut verifier = Verifier::new([trusted], VerifyOptions::live("ticks"));
//! let mut ticks = Vec::new();
//! verifier.receive(packets.iter().last().unwrap(), Timestamp::now(), |received| {
//!     if let Received::Verified(packet) = received {
//!         ticks.push(packet.content().payload.to_vec());
//!     }
//! });
//! assert_eq!((ticks, verifier.counts().lost), (vec![b"three".to_vec()], 2));
//! # Ok::<(), evosign::Error>(())
//! ```

#[doc(hidden)]
pub mod capture;
mod joiner;
mod packets;
mod recording;
mod sign;
mod sorter;
#[cfg(test)]
mod tests;
mod verify;
mod wire;

pub use joiner::Joiner;
pub use packets::Packets;
pub use recording::{RecordingReader, RecordingWriter};
pub use sign::{Costs, Degree, SignOptions, Signer};
pub use sorter::Sorter;
#[doc(hidden)]
pub use verify::RejectedSources;
pub use verify::{
    Counts, FlowId, FlowSummary, Gap, Outcome, Packet, Received, Reception, Rejection, Verdict,
    Verifier, VerifyOptions,
};
