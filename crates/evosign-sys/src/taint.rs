//! Tells Valgrind's Memcheck what is secret, so that it reports every branch and every address
//! that depends on a secret. Outside Valgrind, and on other processors, this does nothing.

const MAKE_UNDEFINED: usize = 0x4d43_0001;
const MAKE_DEFINED: usize = 0x4d43_0002;

/// From now on, `bytes` and all that is computed from them are secret.
pub fn mark_secret(bytes: &[u8]) {
    request(MAKE_UNDEFINED, bytes.as_ptr(), bytes.len());
}

/// From now on, `bytes` are public. They are taken by `&mut` so that the compiler reloads them,
/// instead of reusing a copy in a register that Valgrind still counts as secret.
pub fn mark_public(bytes: &mut [u8]) {
    request(MAKE_DEFINED, bytes.as_mut_ptr(), bytes.len());
}

pub(crate) fn declassify(value: u64) -> u64 {
    let mut bytes = value.to_ne_bytes();
    mark_public(&mut bytes);
    u64::from_ne_bytes(bytes)
}

/// Makes the lowest bit public, and only that.
pub(crate) fn declassify_bit(value: u64) -> bool {
    declassify(value & 1) == 1
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn request(code: usize, start: *const u8, len: usize) {
    let arguments = [code, start.expose_provenance(), len, 0, 0, 0];
    // SAFETY: the rotations add up to 128 and the exchange is of a register with itself, so a
    // real processor changes only its flags. Valgrind reads `arguments`, and answers in `rdx`.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(),
            inout("rdx") 0usize => _,
            options(nostack),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_code: usize, _start: *const u8, _len: usize) {}
