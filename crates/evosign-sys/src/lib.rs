//! The `unsafe` parts of evosign, behind safe interfaces.
//!
//! This crate is internal: depend on `evosign` instead.
#![doc(hidden)]

#[cfg(not(unix))]
compile_error!("evosign needs a Unix-like system");

pub mod big;
mod capped;
pub mod ed25519;
mod new_file;
mod pages;
mod pool;
mod process;
mod scrub;
mod secret;
mod sha256;
pub mod taint;
#[cfg(target_os = "linux")]
pub mod udp;

pub use capped::{SMALL_FILE_MIB, read_capped, read_start};
pub use new_file::{NewFile, folder_of, sync_folder_of};
pub use process::{forbid_core_dumps, peer_user};
pub use scrub::scrubbed;
pub use secret::Secret;
pub use sha256::TwoLanes;
