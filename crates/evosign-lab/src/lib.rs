//! The lab: measures schemes, repeats the papers' experiments, and says which scheme to use.
//!
//! This crate serves `evosign bench`, `advise` and `lab`. Their flags and their JSON are the
//! interface to build on; the Rust items here are not a promise.
#![doc(hidden)]
#![allow(missing_docs, reason = "only the command uses this crate")]

mod advice;
mod bases;
mod error;
mod report;
mod rsa;
mod schemes;
mod sheet;
mod stats;
mod studies;
mod watch;
mod web;

pub use advice::{Periods, Question, Use};
pub use error::{Error, Result};
pub use report::Report;
pub use schemes::Bench;
pub use studies::{Size, Study};
pub use watch::{Stage, Watch};
pub use web::Server;
