//! A scheme whose name has been looked up, ready to make keys.

use std::fmt;
use std::sync::Arc;

use crate::compose::{Layout, Tree};
use crate::scheme::construction::Construction;
use crate::scheme::plugin::BaseScheme;
use crate::{Error, Result, Schedule};

/// A signature scheme, named by an expression such as `product(isum(4, ed25519), ml-dsa-44)`.
///
/// | Expression | Periods, if `A` has `a` and `B` has `b` |
/// |---|---|
/// | `ed25519`, `ecdsa-p256`, `ecdsa-p384`, `ml-dsa-44`, `ml-dsa-65`, `ml-dsa-87` | 1 |
/// | `rsa-3072`, `rsa-4096(x931, provable)`, `dsa-2048`, `ecdsa-p256(rfc6979)` | 1 |
/// | `sum(A, B)` | `a + b` |
/// | `product(A, B)` | `a * b` |
/// | `isum(h, A)`, `bmtree(h, A)` | `2^h * a` |
/// | `mmm(l, A)` | `(2^l - 1) * a` |
/// | `cardano`, `cardano(depth)`, `cardano-compact(depth)` | `2^depth`; 64 for `cardano` |
///
/// The default is `mmm(32, ed25519)`.
#[derive(Clone)]
pub struct Scheme {
    pub(super) expression: Arc<str>,
    pub(super) construction: Arc<dyn Construction>,
    pub(super) strength: Strength,
}

/// How strong the weakest of a scheme's bases is.
#[derive(Clone)]
pub(super) struct Strength {
    /// That of the first weak base.
    pub(super) weakness: Option<Arc<str>>,
    pub(super) bits: u32,
}

impl Strength {
    pub(super) fn lower_to(&mut self, base: &dyn BaseScheme) {
        self.weakness = self.weakness.take().or_else(|| base.weakness().map(Arc::from));
        self.bits = self.bits.min(base.security_bits());
    }
}

impl Scheme {
    /// A product over Ed25519 that lasts 30 years or more on `schedule` and is quick to make.
    pub fn for_schedule(schedule: &Schedule) -> Self {
        const THIRTY_YEARS: u64 = 30 * 366 * 24 * 60 * 60;
        let periods = THIRTY_YEARS.div_ceil(schedule.every().as_secs());
        let height = periods.next_power_of_two().ilog2().max(2);
        let tree = |height| format!("isum({height}, ed25519)");
        let pair =
            |height: u32| format!("product({}, {})", tree(height.div_ceil(2)), tree(height / 2));
        // A third tree costs each signature 96 bytes, and keeps every tree within 2^10 leaves.
        let expression = match height {
            ..=20 => pair(height),
            _ => format!("product({}, {})", tree(height / 3), pair(height - height / 3)),
        };
        expression.parse().expect("30 years of seconds fit three trees")
    }

    /// The canonical expression: lower case, with one space after each comma.
    pub fn as_str(&self) -> &str {
        &self.expression
    }

    /// How many periods a key has.
    pub fn periods(&self) -> u64 {
        self.construction.shape().periods
    }

    /// How many base keys it takes to generate one key.
    pub fn keygen_cost(&self) -> u64 {
        self.construction.generate_cost(0)
    }

    /// Why the scheme is weak, if one of its bases is fit only for old data and measurements.
    pub fn weakness(&self) -> Option<&str> {
        self.strength.weakness.as_deref()
    }

    /// About how many bits of work a forgery takes. SHA-256 holds every scheme to 128 at most.
    #[doc(hidden)]
    pub fn security_bits(&self) -> u32 {
        self.strength.bits
    }

    /// Refuses a scheme with a [weakness](Self::weakness), unless that is allowed. Call it before
    /// signing with a key that you did not generate.
    pub fn check_strength(&self, allow_weak: bool) -> Result<()> {
        Error::check_strength(self.weakness().map(str::to_owned), allow_weak)
    }

    /// Whether this is Cardano's KES, whose keys sign raw bytes and nothing else.
    pub fn is_cardano(&self) -> bool {
        self.cardano_tree().is_some()
    }

    pub(crate) fn cardano_tree(&self) -> Option<&Tree> {
        Tree::of(self.construction()).filter(|tree| tree.layout() != Layout::Native)
    }

    pub(crate) fn construction(&self) -> &dyn Construction {
        &*self.construction
    }
}

impl Default for Scheme {
    fn default() -> Self {
        "mmm(32, ed25519)".parse().expect("the default is built in")
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.expression)
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scheme({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scheme_is_as_strong_as_its_weakest_base() {
        for (expression, bits) in [
            ("mmm(32, ed25519)", 128),
            ("sum(ecdsa-p384, ml-dsa-87)", 128),
            ("isum(2, rsa-4096)", 128),
            ("rsa-3072(primes(3))", 128),
            ("rsa-2048(primes(3))", 112),
            ("rsa-3072(sha224)", 112),
            ("rsa-4096(primes(8))", 80),
            ("product(isum(2, ed25519), rsa-2048)", 112),
            ("sum(dsa-2048, ed25519)", 112),
            ("rabin-1024", 80),
            ("effs(16, 2)", 32),
            ("rsa-768", 0),
        ] {
            assert_eq!(expression.parse::<Scheme>().unwrap().security_bits(), bits, "{expression}");
        }
    }
}
