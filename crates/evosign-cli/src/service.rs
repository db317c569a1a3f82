//! Talks to systemd, for a command that runs as a service of `Type=notify`.

#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

/// The service manager that waits to hear from this process.
pub(crate) struct Manager(SocketAddr);

impl Manager {
    /// `None` if there is none.
    pub(crate) fn find() -> Option<Self> {
        let name = std::env::var_os("NOTIFY_SOCKET")?;
        let address = match name.as_bytes() {
            #[cfg(target_os = "linux")]
            [b'@', name @ ..] => SocketAddr::from_abstract_name(name),
            _ => SocketAddr::from_pathname(&name),
        };
        address.ok().map(Self)
    }

    /// If the message is lost, the manager's own timeout tells the operator.
    pub(crate) fn say_ready(&self) {
        UnixDatagram::unbound().and_then(|socket| socket.send_to_addr(b"READY=1", &self.0)).ok();
    }
}
