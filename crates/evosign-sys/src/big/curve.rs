//! AWS-LC's multiplication of a curve's generator, for signatures whose nonce we derive.

use std::ptr::null;

use aws_lc_sys::{
    EC_POINT_clear_free, EC_POINT_mul, EC_POINT_new, EC_POINT_point2oct, EC_group_p256,
    EC_group_p384, point_conversion_form_t,
};

use super::Nat;
use super::bignum::{Scratch, check, view};

/// A NIST curve.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Curve {
    P256,
    P384,
}

impl Curve {
    /// The x coordinate of `scalar` times the generator. The scalar is a nonzero residue of the
    /// curve's order.
    pub fn generator_multiple_x(self, scalar: &[u64]) -> Nat {
        let (scratch, mut encoded) = (Scratch::new(), [0; 1 + 48]);
        let form = point_conversion_form_t::POINT_CONVERSION_COMPRESSED;
        // SAFETY: the groups are static, the point is freed after its last use, and the buffer
        // has the length given.
        let len = unsafe {
            let group = match self {
                Self::P256 => EC_group_p256(),
                Self::P384 => EC_group_p384(),
            };
            let point = EC_POINT_new(group);
            assert!(!point.is_null(), "out of memory");
            check(EC_POINT_mul(group, point, &view(scalar), null(), null(), scratch.get()));
            let (start, room) = (encoded.as_mut_ptr(), encoded.len());
            let len = EC_POINT_point2oct(group, point, form, start, room, scratch.get());
            EC_POINT_clear_free(point);
            len
        };
        Nat::from_bytes(&encoded[1..len])
    }
}
