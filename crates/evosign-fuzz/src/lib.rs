//! Fuzz targets for evosign's parsers. `cargo test` tries each briefly, and the script `run` fuzzes
//! them at length.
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
    /// The target's name, as the script `run` takes it.
    pub name: &'static str,
    /// Runs one input, and panics if it finds a bug. Returns whether any parser accepted the input.
    pub check: fn(&[u8]) -> bool,
    /// Returns valid inputs for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}
