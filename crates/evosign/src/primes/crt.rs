//! The Chinese remainder theorem in Garner's form (RFC 8017, section 5.1.2).

use evosign_sys::big::{Modulus, Nat};

/// Coprime odd factors, ready to turn a residue of each into one of their product.
pub(crate) struct Crt {
    factors: Vec<Modulus>,
    /// One for each factor after the first.
    steps: Vec<Step>,
    product: Nat,
}

struct Step {
    /// The product of the factors before this one.
    before: Nat,
    /// The inverse of `before` modulo this factor, in Montgomery form.
    coefficient: Nat,
}

impl Crt {
    /// Returns `None` unless the factors are odd, above 1 and coprime.
    pub(crate) fn new<'a>(factors: impl IntoIterator<Item = &'a Nat>) -> Option<Self> {
        let factors: Vec<_> = factors.into_iter().map(Modulus::new).collect::<Option<_>>()?;
        let mut product = Nat::copy_of(factors.first()?.value());
        let mut steps = Vec::new();
        for factor in &factors[1..] {
            let inverse = factor.reduce(&product).inverse_mod_odd(factor.value())?;
            let grown = product.times(factor.value()).trimmed();
            let before = std::mem::replace(&mut product, grown);
            steps.push(Step { before, coefficient: factor.to_montgomery(&inverse) });
        }
        Some(Self { factors, steps, product })
    }

    pub(crate) fn factors(&self) -> &[Modulus] {
        &self.factors
    }

    pub(crate) fn product(&self) -> &Nat {
        &self.product
    }

    /// For each factor after the first, the inverse of the product of those before it.
    pub(crate) fn coefficients(&self) -> impl Iterator<Item = Nat> {
        self.factors[1..].iter().zip(&self.steps).map(|(factor, step)| {
            let mut plain = factor.widened(&[1]);
            factor.montgomery_mul(&mut plain, [&*step.coefficient]);
            plain
        })
    }

    /// `base` to the power of each factor's own secret exponent, modulo the product.
    pub(crate) fn pow(&self, base: &[u64], exponents: &[Nat]) -> Nat {
        let bases: Vec<_> = self.factors.iter().map(|factor| factor.reduce(base)).collect();
        let job = |at: usize| (&self.factors[at], &*bases[at], &*exponents[at]);
        let mut powers = Vec::with_capacity(bases.len());
        for at in (1..bases.len()).step_by(2) {
            powers.extend(Modulus::pow_pair([job(at - 1), job(at)]));
        }
        if powers.len() < bases.len() {
            let (factor, base, exponent) = job(powers.len());
            powers.push(factor.pow(base, exponent));
        }
        self.combine(&powers)
    }

    /// The number below the product that has these residues.
    pub(crate) fn combine(&self, residues: &[Nat]) -> Nat {
        let mut number = Nat::copy_of(&residues[0]);
        for ((factor, residue), step) in self.factors.iter().zip(residues).skip(1).zip(&self.steps)
        {
            let mut digit = factor.sub(residue, &factor.reduce(&number));
            factor.montgomery_mul(&mut digit, [&*step.coefficient]);
            number = step.before.times(&digit).plus(&number);
        }
        Nat::resized(&number, self.product.len())
    }
}

#[cfg(test)]
mod tests;
