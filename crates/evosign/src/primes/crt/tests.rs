//! Damage that tests do to a key, to show that no faulty signature is released.

use super::*;

impl Crt {
    pub(crate) fn damage_factor(&mut self, choice: usize, bit: usize) {
        let at = choice % self.factors.len();
        let mut value = Nat::copy_of(self.factors[at].value());
        value[bit / 64] ^= 1 << (bit % 64);
        self.factors[at] = Modulus::new(&value).unwrap();
    }

    /// Flips one bit of what `combine` relies on, as failing memory would.
    pub(crate) fn damage(&mut self, choice: usize, bit: usize) {
        let count = self.steps.len();
        let Step { before, coefficient } = &mut self.steps[choice / 2 % count];
        let number = if choice.is_multiple_of(2) { before } else { coefficient };
        let limb = bit / 64 % number.len();
        number[limb] ^= 1 << (bit % 64);
    }
}
