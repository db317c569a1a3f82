//! Big numbers in locked memory: AWS-LC's Montgomery arithmetic, and the constant-time steps
//! around it that AWS-LC does not export.
//!
//! Invariant: time and memory accesses depend on the widths of numbers, never on their values,
//! unless a function says otherwise. What a function returns as a `bool` or a length is public.

mod bignum;
mod curve;
mod euclid;
mod limbs;
mod modulus;
mod nat;
mod sieve;
#[cfg(test)]
mod tests;

pub use bignum::{Origin, is_prime, is_prime_unless};
pub use curve::Curve;
pub use modulus::Modulus;
pub use nat::Nat;
pub use sieve::{has_small_factor, small_primes};
