//! Lends our limbs to AWS-LC as its `BIGNUM`, so that they never leave locked memory.

use std::ffi::c_int;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_sys::{
    BIGNUM, BN_CTX, BN_CTX_free, BN_CTX_new, BN_FLG_STATIC_DATA, BN_GENCB, BN_GENCB_set,
    BN_primality_test,
};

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
    is_prime_unless(number, origin, &AtomicBool::new(false)) == Some(true)
}

/// [`is_prime`], which gives up with `None` after any round at which `stop` is set. The rounds for
/// a large prime take seconds in all.
pub fn is_prime_unless(number: &[u64], origin: Origin, stop: &AtomicBool) -> Option<bool> {
    unsafe extern "C" fn should_go_on(_event: c_int, _round: c_int, own: *mut BN_GENCB) -> c_int {
        // SAFETY: AWS-LC passes the callback that is set up below, whose argument is `stop`.
        let stop = unsafe { &*(*own).arg.cast::<AtomicBool>() };
        c_int::from(!stop.load(Ordering::Relaxed))
    }

    let rounds = match origin {
        // Zero tells AWS-LC to choose the number of rounds from the size of the number.
        Origin::Random => 0,
        Origin::Chosen => 64,
    };
    let (scratch, mut verdict) = (Scratch::new(), 0);
    let mut callback = BN_GENCB::default();
    let argument = ptr::from_ref(stop).cast_mut().cast();
    // SAFETY: the view, the callback and `stop` outlive the test, which only reads them.
    let status = unsafe {
        BN_GENCB_set(&mut callback, Some(should_go_on), argument);
        BN_primality_test(&mut verdict, &view(number), rounds, scratch.get(), 0, &mut callback)
    };
    if !declassify_bit(status as u64) && stop.load(Ordering::Relaxed) {
        return None;
    }
    check(status);
    Some(declassify_bit(verdict as u64))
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
