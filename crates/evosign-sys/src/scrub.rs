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

/// Clears the vector registers, in which an idle worker thread would otherwise hold its last seed
/// indefinitely.
#[inline]
fn zero_vector_registers() {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx") {
        // SAFETY: AVX is present, and every register that changes is declared clobbered.
        unsafe { std::arch::asm!("vzeroall", clobber_abi("sysv64"), options(nomem, nostack)) };
    }
    // The low halves of v8 to v15 belong to our callers, so the compiler puts those back. Writing a
    // register also clears what SVE has above it.
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm has these registers, and `clobber_abi` declares them all.
    unsafe {
        std::arch::asm!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "movi v\\n\\().16b, #0",
            ".endr",
            clobber_abi("C"),
            options(nomem, nostack),
        );
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[cfg(test)]
mod tests {
    use std::arch::asm;

    use super::scrubbed;

    const SECRET: u64 = 0x5ec2_e75e_c2e7_5ec2;

    /// Puts the secret into a register that nothing else here uses.
    #[inline(never)]
    fn leave_in_register() {
        // SAFETY: the one register that changes is declared.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("movq xmm15, {}", in(reg) SECRET, out("xmm15") _);
            #[cfg(target_arch = "aarch64")]
            asm!("fmov d31, {}", in(reg) SECRET, out("v31") _);
        }
    }

    fn read_register() -> u64 {
        let value;
        // SAFETY: it only reads.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("movq {}, xmm15", out(reg) value);
            #[cfg(target_arch = "aarch64")]
            asm!("fmov {}, d31", out(reg) value);
        }
        value
    }

    #[test]
    fn a_vector_register_is_cleared() {
        leave_in_register();
        assert_eq!(read_register(), SECRET);
        scrubbed(0, leave_in_register);
        assert_eq!(read_register(), 0);
    }
}
