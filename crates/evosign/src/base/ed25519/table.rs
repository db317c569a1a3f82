//! Verifies many signatures under one key with no doublings: 64 additions from two tables.
//!
//! Everything here is public, so variable time is fine.

use std::iter::successors;
use std::sync::LazyLock;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::traits::Identity;
use curve25519_dalek::{EdwardsPoint, Scalar};
use sha2::{Digest, Sha512};

const DIGITS: usize = 32;
const ROW: usize = 128;

static BASE_POINT: LazyLock<Multiples> = LazyLock::new(|| Multiples::of(ED25519_BASEPOINT_POINT));

/// 640 KiB of multiples of one public key.
pub(super) struct KeyTable {
    public_key: [u8; 32],
    negated: Multiples,
}

impl KeyTable {
    pub(super) fn new(public_key: &[u8; 32]) -> Option<Self> {
        let point = CompressedEdwardsY(*public_key).decompress()?;
        Some(Self { public_key: *public_key, negated: Multiples::of(-point) })
    }

    /// Accepts exactly what [`evosign_sys::ed25519::equation_holds`] accepts.
    pub(super) fn equation_holds(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        let halves = signature.as_chunks::<32>().0;
        let Some(response) = Scalar::from_canonical_bytes(halves[1]).into_option() else {
            return false;
        };
        let hash = Sha512::new_with_prefix(halves[0]).chain_update(self.public_key);
        let challenge =
            Scalar::from_bytes_mod_order_wide(&hash.chain_update(message).finalize().into());

        // The tables are too large to stay in the nearest cache. Fetching all terms before adding
        // any lets the processor wait for many of them at once.
        let mut terms = Vec::with_capacity(2 * DIGITS);
        BASE_POINT.gather(&response, &mut terms);
        self.negated.gather(&challenge, &mut terms);
        let mut sum = EdwardsPoint::identity();
        for Term { point, is_negative } in &terms {
            if *is_negative {
                sum -= point;
            } else {
                sum += point;
            }
        }
        sum.compress().0 == halves[0]
    }
}

/// Row `i` holds `j * 256^i * P` for `j` from 1 to 128.
struct Multiples(Vec<EdwardsPoint>);

struct Term {
    point: EdwardsPoint,
    is_negative: bool,
}

impl Multiples {
    fn of(point: EdwardsPoint) -> Self {
        let mut table = Vec::with_capacity(DIGITS * ROW);
        let mut unit = point;
        for _ in 0..DIGITS {
            table.extend(successors(Some(unit), |multiple| Some(multiple + unit)).take(ROW));
            let last = table[table.len() - 1];
            unit = last + last;
        }
        Self(table)
    }

    /// Appends the terms whose sum is `scalar` times the point.
    fn gather(&self, scalar: &Scalar, terms: &mut Vec<Term>) {
        // Signed digits from -127 to 128. A reduced scalar is below 2^253, so no carry is left.
        let mut carry = 0;
        for (row, byte) in self.0.chunks_exact(ROW).zip(scalar.as_bytes()) {
            let digit = usize::from(*byte) + carry;
            carry = usize::from(digit > ROW);
            let size = digit.min(256 - digit);
            if size > 0 {
                terms.push(Term { point: row[size - 1], is_negative: digit > ROW });
            }
        }
    }
}
