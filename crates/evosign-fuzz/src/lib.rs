//! Fuzz targets for evosign's parsers. `cargo test` tries each briefly, and the script `run` at length.
//!
//! Beyond "no panic", they demand that what parses prints back and parses the same, and that
//! nothing verifies which a seed's key did not sign.

mod credulous;
mod fixtures;
mod input;
mod targets;

pub use targets::TARGETS;

/// A group of parsers.
#[derive(Debug)]
pub struct Target {
    /// As `run` takes it.
    pub name: &'static str,
    /// Panics at a fault. Says whether any parser accepted the input.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that are accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
}
