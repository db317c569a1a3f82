//! Lends our limbs to AWS-LC as its `BIGNUM`, so that they never leave locked memory.

use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};

use aws_lc_sys::{BIGNUM, BN_CTX, BN_CTX_free, BN_CTX_new, BN_FLG_STATIC_DATA, BN_primality_test};

use crate::taint::declassify_bit;

#[cfg(not(target_pointer_width = "64"))]
compile_error!("evosign needs a 64-bit system");

/// Where a number comes from, which decides how often it is tested.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// Drawn at random.
    Random,
    /// Somebody may have chosen it to fool the test.
    Chosen,
}

/// AWS-LC's Miller-Rabin test. For a prime, its time tells nothing about the value.
pub fn is_prime(number: &[u64], origin: Origin) -> bool {
    let rounds = match origin {
        // Zero tells AWS-LC to choose the number of rounds from the size of the number.
        Origin::Random => 0,
        Origin::Chosen => 64,
    };
    let (scratch, mut verdict) = (Scratch::new(), 0);
    // SAFETY: the view outlives the call, which only reads it, and the callback may be null.
    check(unsafe {
        BN_primality_test(&mut verdict, &view(number), rounds, scratch.get(), 0, null_mut())
    });
    declassify_bit(verdict as u64)
}

/// A number for AWS-LC to read. It must not outlive `limbs`.
pub(super) fn view(limbs: &[u64]) -> BIGNUM {
    view_at(limbs.as_ptr().cast_mut(), limbs.len())
}

/// A number that AWS-LC may also write, but will neither grow nor free.
pub(super) fn view_mut(limbs: &mut [u64]) -> BIGNUM {
    view_at(limbs.as_mut_ptr(), limbs.len())
}

fn view_at(start: *mut u64, width: usize) -> BIGNUM {
    let width = c_int::try_from(width).expect("numbers are bounded");
    BIGNUM { d: start, width, dmax: width, neg: 0, flags: BN_FLG_STATIC_DATA }
}

/// Panics if an AWS-LC call failed. Callers check the operands first, so a failure can only mean
/// that memory ran out.
#[track_caller]
pub(super) fn check(status: c_int) {
    assert!(declassify_bit(status as u64), "AWS-LC's arithmetic failed");
}

/// AWS-LC's temporary numbers. It wipes them on drop, so none is kept beyond one operation.
pub(super) struct Scratch(NonNull<BN_CTX>);

impl Scratch {
    pub(super) fn new() -> Self {
        // SAFETY: the function has no preconditions.
        Self(NonNull::new(unsafe { BN_CTX_new() }).expect("out of memory"))
    }

    pub(super) fn get(&self) -> *mut BN_CTX {
        self.0.as_ptr()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: the context came from `BN_CTX_new`, and this is its last use.
        unsafe { BN_CTX_free(self.get()) };
    }
}
