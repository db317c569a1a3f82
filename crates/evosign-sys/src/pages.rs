//! Anonymous pages that stay out of swap and core dumps where the system allows.

use std::alloc::{Layout, handle_alloc_error};
use std::ptr::{self, NonNull};

/// Maps `len` zeroed bytes.
pub(crate) fn map(len: usize) -> NonNull<u8> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: a fresh anonymous mapping aliases nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
    let Some(mapped) = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED) else {
        handle_alloc_error(Layout::array::<u8>(len).unwrap_or(Layout::new::<u8>()));
    };
    // Both calls may be refused, by RLIMIT_MEMLOCK for one. The memory is still wiped.
    // SAFETY: the range is the mapping just made, and neither call changes its contents.
    unsafe {
        libc::mlock(start, len);
        #[cfg(any(target_os = "linux", target_os = "android"))]
        libc::madvise(start, len, libc::MADV_DONTDUMP);
    }
    mapped
}

/// # Safety
///
/// `start` and `len` describe one whole result of [`map`], which is not used again.
pub(crate) unsafe fn unmap(start: NonNull<u8>, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start.as_ptr().cast(), len) };
}
