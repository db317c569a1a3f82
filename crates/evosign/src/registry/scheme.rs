//! A scheme whose name has been looked up, ready to make keys.

use std::fmt;
use std::sync::Arc;

use crate::compose::{Layout, Tree};
use crate::scheme::construction::Construction;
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
    pub(super) weakness: Option<Arc<str>>,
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
        self.weakness.as_deref()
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
