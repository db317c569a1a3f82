//! What evosign's servers share. It knows nothing of keys or signatures.
//!
//! **This crate serves evosign's own crates, and is not a stable API.**
//!
//! A server has an asynchronous front, which [`listen`]s and applies the [`RateLimit`]s, and one
//! worker thread that owns the [database](db). The front never waits for the worker to learn its
//! [`Health`], and nothing waits for the [`Log`].

pub mod db;
pub mod metrics;
pub mod shell;

mod error;
mod health;
mod limits;
mod listener;
mod log;

pub use error::{Error, Result};
pub use health::Health;
pub use limits::{Caller, RateLimit};
pub use listener::{Door, Peer, addresses_for, listen};
pub use log::Log;
