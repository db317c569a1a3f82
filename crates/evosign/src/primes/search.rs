//! The primes among a generator's draws, in the order drawn, as C2SP det-keygen takes them.
//!
//! Invariant: every candidate that is drawn is also tested, so the sequence of primes does not
//! depend on how many threads search. Candidates are independent: the time spent on those that
//! fail tells nothing about the primes.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evosign_sys::big::{Modulus, Nat, Origin, has_small_factor, is_prime_unless};
use evosign_sys::scrubbed;

use super::STACK;
use crate::hmac_drbg::HmacDrbg;
use crate::{Progress, Result, cores};

/// A sequence of primes of one size. They are 7 modulo 8, or 3 modulo 8 after `three_modulo_eight`.
/// It leaves secrets on the stack, so use it only inside `scrubbed`.
pub(crate) struct Primes<'a> {
    bits: usize,
    /// How many leading bits of each candidate are set, so that the product of all the key's primes
    /// has its full size.
    leading_ones: usize,
    are_seven: bool,
    search: Mutex<Search>,
    progress: &'a Progress,
}

struct Search {
    generator: HmacDrbg,
    drawn: u64,
    /// The primes found and not yet taken, by their position among the draws.
    found: BTreeMap<u64, Nat>,
}

impl<'a> Primes<'a> {
    /// For a key of `primes_in_key` primes. `progress` counts the candidates.
    pub(crate) fn new(
        generator: HmacDrbg,
        bits: usize,
        primes_in_key: usize,
        progress: &'a Progress,
    ) -> Self {
        let leading_ones = primes_in_key.next_power_of_two().ilog2() as usize + 1;
        let search = Mutex::new(Search { generator, drawn: 0, found: BTreeMap::new() });
        Self { bits, leading_ones, are_seven: true, search, progress }
    }

    pub(crate) fn three_modulo_eight(self) -> Self {
        Self { are_seven: false, ..self }
    }

    /// The next `N` primes, found on all cores. Fails only if the progress is cancelled.
    pub(crate) fn take<const N: usize>(&mut self) -> Result<[Nat; N]> {
        cores::on_each(|| {
            scrubbed(STACK, || {
                while let Some((place, candidate)) = self.draw_unless_found(N) {
                    if is_drawn_prime(&candidate, self.are_seven, self.progress) {
                        self.lock().found.insert(place, candidate);
                    }
                }
            });
        });
        // A cancelled search may have passed over a prime, so what it has found is no key's.
        self.progress.check_cancelled()?;
        let mut search = self.lock();
        Ok(std::array::from_fn(|_| search.found.pop_first().expect("enough were found").1))
    }

    fn draw_unless_found(&self, enough: usize) -> Option<(u64, Nat)> {
        self.progress.check_cancelled().ok()?;
        let mut search = Some(self.lock()).filter(|search| search.found.len() < enough)?;
        search.drawn += 1;
        let (place, mut candidate) = (search.drawn, search.generator.draw_number(self.bits));
        drop(search);
        candidate.set_bit(2, self.are_seven);
        for position in (0..2).chain(self.bits - self.leading_ones..self.bits) {
            candidate.set_bit(position, true);
        }
        self.progress.add(1);
        Some((place, candidate))
    }

    fn lock(&self) -> MutexGuard<'_, Search> {
        self.search.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether `candidate` is prime. Trial division and Euler's criterion come first only because they
/// reject most composites more cheaply than Miller-Rabin. A cancelled test gives `false`.
fn is_drawn_prime(candidate: &Nat, is_seven: bool, progress: &Progress) -> bool {
    // Two is a square modulo every prime that is 7 modulo 8, and modulo none that is 3.
    let passes_euler = |modulus: Modulus| {
        let symbol = if is_seven { Nat::copy_of(&[1]) } else { candidate.minus(&[1]) };
        modulus.pow(&modulus.widened(&[2]), &candidate.half()).equals(&symbol)
    };
    !has_small_factor(candidate)
        && Modulus::new(candidate).is_some_and(passes_euler)
        && is_prime_unless(candidate, Origin::Random, progress.cancelled_flag()) == Some(true)
}
