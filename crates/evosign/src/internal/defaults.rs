//! What the command and the bindings make when the user leaves something unsaid.

use crate::rsa::KeySpec;
use crate::{Registry, Result, Schedule, Scheme};

const USUAL_BITS: usize = 3072;
/// A proof passes on the strength of half the modulus.
const PROVABLE_BITS: usize = 4096;

/// The scheme of `expression`, or the default for the schedule.
pub fn choose_scheme(
    registry: &Registry,
    expression: Option<&str>,
    schedule: Option<&Schedule>,
) -> Result<Scheme> {
    match expression {
        Some(expression) => registry.parse(expression),
        None => Ok(schedule.map(Scheme::for_schedule).unwrap_or_default()),
    }
}

/// An RSA key with primes of these sizes, or else of `bits`.
pub fn choose_rsa_key(bits: Option<usize>, primes: Option<&[usize]>, provable: bool) -> KeySpec {
    match (primes, provable) {
        (Some(primes), _) => KeySpec::with_primes(primes).require_tight_proof(provable),
        (None, true) => KeySpec::provable(bits.unwrap_or(PROVABLE_BITS)),
        (None, false) => KeySpec::new(bits.unwrap_or(USUAL_BITS)),
    }
}
