//! A witness in the sense of C2SP's tlog-witness, which also watches evosign's hosts, and the client
//! that reports to any such witness.
//!
//! **This crate serves the `evosign` command, and is not a stable API.** To verify receipts from
//! Rust, use `evosign::witness`.

pub mod client;
pub mod protocol;
pub mod server;

mod error;
mod web;

pub use error::{Error, Result};
