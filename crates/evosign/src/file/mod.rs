//! Signatures over whole files, as the `evosign` command makes and checks them.
//!
//! [`sign_files`] signs files on disk with a [`KeyPair`], and the [crate's first example](crate)
//! shows it. For data that is in no file, sign a [`Statement`] about its digest:
//!
//! ```
//! use evosign::file::{FileSignature, HashAlgorithm, Hasher, Signer, Statement};
//! use evosign::{Scheme, SigningKey, TrustedKey, TrustedKeys};
//!
//! let mut key = SigningKey::generate(&Scheme::default())?;
//! let mut hasher = Hasher::new(HashAlgorithm::Blake3);
//! hasher.update(b"contents");
//! let statement = Statement::new(hasher.digest(), "notes.txt", "draft")?;
//! let text = key.sign_statements(&[statement])?[0].to_string();
//!
//! let keys = TrustedKeys::from(TrustedKey::new(key.verifying_key().clone()));
//! let signature = FileSignature::parse(text.as_bytes())?;
//! let mut hasher = signature.hasher();
//! hasher.update(b"contents");
//! let trusted = keys.verify_file(&signature, &hasher.digest())?;
//! assert_eq!((trusted.period(), trusted.content().comment()), (0, "draft"));
//! # Ok::<(), evosign::Error>(())
//! ```

mod destination;
mod journal;
mod key_pair;
mod manifest;
mod publish;
mod receipts;
mod request;
mod shared_sync;
mod sign_files;
mod signature;
mod signature_file;
mod signer;
mod statement;
mod witnessed;

pub use crate::digest::{Digest, HashAlgorithm, Hasher};
#[doc(hidden)]
pub use crate::magic::{Foreign, Kind, foreign_format};
#[doc(hidden)]
pub use destination::{Destination, Found, Plan, Spared, end_of_links};
pub use journal::Journal;
pub use key_pair::KeyPair;
#[doc(hidden)]
pub use manifest::{Checked, Folder, Listed, Manifest};
#[doc(hidden)]
pub use publish::{Item, Unfinished, publish_all};
#[doc(hidden)]
pub use receipts::{Receipts, receipt_destination};
pub(crate) use request::GIT_NAME;
#[doc(hidden)]
pub use request::Request;
pub use sign_files::{SignOptions, sign_files};
pub use signature::FileSignature;
pub use signature_file::SignatureFile;
pub use signer::Signer;
pub use statement::Statement;
pub use witnessed::Witnessed;
