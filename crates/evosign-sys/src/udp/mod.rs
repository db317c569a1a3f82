//! UDP on Linux with many datagrams to a system call: `sendmmsg`, `recvmmsg`, and segmentation
//! offload in both directions.

mod inlet;
mod options;
mod outlet;

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

pub use inlet::Inlet;
pub use options::interface_index;
pub use outlet::{Outlet, Route};

/// Whether `input` can be read before `timeout` is over or a signal comes.
pub fn wait_readable(input: BorrowedFd, timeout: Duration) -> io::Result<bool> {
    let mut watched = libc::pollfd { fd: input.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let timeout = libc::timespec {
        tv_sec: timeout.as_secs().min(3600) as _,
        tv_nsec: timeout.subsec_nanos().into(),
    };
    // SAFETY: both structures outlive the call, and the mask may be null.
    match checked(unsafe { libc::ppoll(&mut watched, 1, &timeout, std::ptr::null()) }) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// Room for one control message of up to eight bytes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Control {
    header: libc::cmsghdr,
    data: [u8; 8],
}

/// A C structure with all its fields zero.
///
/// # Safety
///
/// All zeros must be a valid `T`.
unsafe fn blank<T>() -> T {
    // SAFETY: the caller's promise.
    unsafe { std::mem::zeroed() }
}

fn checked(status: libc::c_int) -> io::Result<usize> {
    usize::try_from(status).map_err(|_| io::Error::last_os_error())
}
