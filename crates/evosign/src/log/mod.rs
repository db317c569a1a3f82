//! Seals for plain-text logs, which anyone with the public key can check after a break-in.
//!
//! The logs stay untouched. A [`Sealer`] writes a chain of seals beside them, one period of a
//! counter key for each seal, so a thief with the key cannot alter what the seals so far cover.
//!
//! ```
//! use evosign::log::{Audit, Logs, SealOptions, Sealer, Status};
//! use evosign::store::{Access, KeyFile};
//! use evosign::{Registry, Scheme, SigningKey, TrustedKeys};
//!
//! # let folder = tempfile::tempdir()?;
//! # let [key_path, seals, log] = ["log.key", "seals", "app.log"].map(|name| folder.path().join(name));
//! let key = SigningKey::generate(&Scheme::default())?;
//! let trusted = TrustedKeys::parse(key.verifying_key().to_string().as_bytes(), &Registry::new())?;
//! KeyFile::create(&key_path, key, &Access::new())?;
//!
//! std::fs::write(&log, "alice logged in\nmallory logged in\n")?;
//! let logs = Logs::new([&log]);
//! Sealer::open(&key_path, Access::new(), &seals, logs.clone(), SealOptions::new())?.seal()?;
//! assert_eq!(Audit::new(&seals, logs.clone()).verify(&trusted)?.status(), Status::Valid);
//!
//! std::fs::write(&log, "alice logged in\n")?;
//! let verdict = Audit::new(&seals, logs).verify(&trusted)?;
//! assert_eq!((verdict.status(), verdict.findings[0].lines.clone()), (Status::Invalid, Some(2..=2)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alarm;
mod assembly;
mod bundle;
mod checkpoint;
mod clock;
mod format;
mod journal;
mod links;
mod listed;
mod logs;
mod names;
mod pattern;
mod policy;
mod proof;
mod prove;
mod prune;
mod seal;
mod signatures;
mod skip;
mod source;
mod stamp;
mod status;
#[cfg(test)]
mod tests;
mod theft;
mod verify;
mod witnessed;

pub use alarm::{Alarm, AlarmKind};
pub use bundle::{Bundle, BundleCheck, CheckedBundle, Coverage, Export};
pub use checkpoint::Checkpoint;
pub(crate) use journal::lines_of_export;
pub use logs::Logs;
pub use proof::{LineProof, ProvenLine};
pub use prove::prove;
pub use prune::{drop_oldest, prune};
pub use seal::{SealOptions, Sealed, Sealer};
pub use skip::Skipped;
pub use status::{LastSeal, last_seal, latest_alarms};
#[doc(hidden)]
pub use status::{is_sealing, key_to_ask_about};
pub use verify::{Audit, AuditState, Finding, FindingKind, ProvenFile, Status, Verdict};
#[doc(hidden)]
pub use witnessed::{SealFacts, SealReader};
