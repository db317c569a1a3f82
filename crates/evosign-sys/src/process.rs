//! Process-wide protection, for programs rather than libraries, and who is at a socket's other end.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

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

/// The id of the user whose process is at the other end of `socket`, as the kernel knows it.
#[cfg(target_os = "linux")]
pub fn peer_user(socket: &UnixStream) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let (fd, mut len) = (socket.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    // SAFETY: the kernel writes at most `len` bytes to `peer`, which has that many.
    let status = unsafe {
        libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut len)
    };
    if status == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

/// The id of the user whose process is at the other end of `socket`, as the kernel knows it.
#[cfg(not(target_os = "linux"))]
pub fn peer_user(socket: &UnixStream) -> io::Result<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: both pointers are to variables that outlive the call.
    let status = unsafe { libc::getpeereid(socket.as_raw_fd(), &mut user, &mut group) };
    if status == 0 { Ok(user) } else { Err(io::Error::last_os_error()) }
}
