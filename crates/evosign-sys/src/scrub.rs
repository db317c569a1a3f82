//! Erases what a computation on secrets leaves on the stack and in vector registers.

use zeroize::zeroize_stack;

/// The least number of stack bytes to zero. Unoptimised code uses much more stack than callers
/// declare.
const LEAST: usize = if cfg!(any(unoptimised, debug_assertions)) { 64 << 10 } else { 0 };

/// Runs `work`, then zeroes at least `stack_bytes` of the stack that it ran on (512 KiB at most).
///
/// The result must hold no secret itself, only pointers to a [`Secret`](crate::Secret).
#[inline]
pub fn scrubbed<T>(stack_bytes: usize, work: impl FnOnce() -> T) -> T {
    let result = in_own_frame(work);
    match stack_bytes.max(LEAST).div_ceil(1024) {
        0..=2 => zeroize_stack::<{ 2 << 10 }>(),
        3..=4 => zeroize_stack::<{ 4 << 10 }>(),
        5..=8 => zeroize_stack::<{ 8 << 10 }>(),
        9..=32 => zeroize_stack::<{ 32 << 10 }>(),
        33..=64 => zeroize_stack::<{ 64 << 10 }>(),
        65..=128 => zeroize_stack::<{ 128 << 10 }>(),
        129..=256 => zeroize_stack::<{ 256 << 10 }>(),
        _ => zeroize_stack::<{ 512 << 10 }>(),
    }
    zero_vector_registers();
    result
}

/// Runs `work` in a stack frame of its own. If it were inlined, its locals would lie in the
/// caller's frame, which is not zeroed.
#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Clears the AVX registers, in which an idle worker thread would otherwise hold its last seed
/// indefinitely.
#[inline]
fn zero_vector_registers() {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx") {
        // SAFETY: AVX is present, and every register that changes is declared clobbered.
        unsafe { std::arch::asm!("vzeroall", clobber_abi("sysv64"), options(nomem, nostack)) };
    }
}
