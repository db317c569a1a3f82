//! Key files that survive a crash and keep no old secret.
//!
//! ```
//! use evosign::store::{Access, KeyFile};
//! use evosign::{Scheme, SigningKey};
//!
//! # let directory = tempfile::tempdir().unwrap();
//! # let path = directory.path().join("my.key");
//! KeyFile::create(&path, SigningKey::generate(&Scheme::default())?, &Access::new())?;
//!
//! let mut file = KeyFile::open(&path, &Access::new())?;
//! let signature = file.sign(b"release 1.0")?;
//! // By now, the signature's period is gone from the disk.
//! assert_eq!((signature.claimed_period(), file.key().period()), (0, 1));
//! # Ok::<(), evosign::Error>(())
//! ```

mod access;
mod cipher;
mod disk;
mod enrolment;
mod held_period;
mod key_file;
mod layout;
mod passphrase;
mod passwd;
mod paths;
#[doc(hidden)]
pub mod pkcs8;
mod rows;
mod slots;
mod small_files;
mod swap;
#[cfg(test)]
mod tests;
mod tree_file;

pub use access::Access;
pub use held_period::HeldPeriod;
pub use key_file::{KeyFile, KeyInfo};
pub use passphrase::Passphrase;
#[doc(hidden)]
pub use passwd::change_passphrase;
#[doc(hidden)]
pub use paths::{beside_key, check_secret_name, companions_of, journal_of, with_suffix};
#[doc(hidden)]
pub use tree_file::TreeFile;

pub(crate) use enrolment::{COPY_MARK, create_folder, signatures_of};
pub(crate) use paths::record_of;
pub(crate) use rows::MODE as RECORD_MODE;
pub(crate) use small_files::{open_regular, read_small};
