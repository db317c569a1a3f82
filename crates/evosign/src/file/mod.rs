//! Signatures over whole files, as the `evosign` command makes and checks them.
//!
//! ```
//! use evosign::file::{Digest, FileSignature, HashAlgorithm, Statement};
//! use evosign::{Progress, Scheme, SigningKey};
//!
//! let key = SigningKey::generate(&Scheme::default())?;
//! let digest = Digest::of_reader(&b"contents"[..], HashAlgorithm::Blake3, &Progress::new())?;
//! let text = FileSignature::sign(&key, Statement::new(digest, "notes.txt", "draft")?)?.to_string();
//!
//! let signature = FileSignature::parse(text.as_bytes())?;
//! let verified = signature.verify(key.verifying_key(), &digest)?;
//! assert_eq!((verified.period(), verified.content().comment()), (0, "draft"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod digest;
mod journal;
mod kind;
mod parallel;
mod signature;
mod statement;

pub use digest::{Digest, HashAlgorithm, Hasher};
pub use journal::Journal;
#[doc(hidden)]
pub use kind::Kind;
pub use signature::FileSignature;
pub use statement::Statement;
