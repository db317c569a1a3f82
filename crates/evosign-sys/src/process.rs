//! Process-wide protection, for programs rather than libraries.

/// Turns off core dumps for this process and, on Linux, attaching to it by the same user.
///
/// This also covers the expanded keys that AWS-LC keeps on the ordinary heap.
pub fn forbid_core_dumps() {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls only read their arguments.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &none);
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
    }
}
