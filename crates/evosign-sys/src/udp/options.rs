//! The socket options that `socket2` lacks, and the names of interfaces.

use std::ffi::{CString, c_int};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;

use socket2::{SockAddr, Socket};

use super::{blank, checked};

/// The index of the interface that has this name, this address or this index.
pub fn interface_index(interface: &str) -> io::Result<u32> {
    let by_name = |name: &std::ffi::CStr| {
        // SAFETY: the name ends in a zero byte.
        Some(unsafe { libc::if_nametoindex(name.as_ptr()) }).filter(|index| *index != 0)
    };
    let found = match interface.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => name_with_address(address)?.and_then(|name| by_name(&name)),
        Err(_) => by_name(&CString::new(interface)?).or_else(|| interface.parse().ok()),
    };
    found.ok_or_else(|| {
        io::Error::new(io::ErrorKind::NotFound, "no interface has that name or address")
    })
}

fn name_with_address(wanted: IpAddr) -> io::Result<Option<CString>> {
    let mut list = std::ptr::null_mut();
    // SAFETY: the list is read only until it is freed, and each address has its family's type.
    unsafe {
        checked(libc::getifaddrs(&mut list))?;
        let address_of =
            |entry: &libc::ifaddrs| match c_int::from(entry.ifa_addr.as_ref()?.sa_family) {
                libc::AF_INET => Some(IpAddr::from(
                    (*entry.ifa_addr.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes(),
                )),
                libc::AF_INET6 => Some(IpAddr::from(
                    (*entry.ifa_addr.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr,
                )),
                _ => None,
            };
        let mut entries = std::iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref());
        let found = entries.find(|entry| address_of(entry) == Some(wanted));
        let name = found.map(|entry| std::ffi::CStr::from_ptr(entry.ifa_name).to_owned());
        libc::freeifaddrs(list);
        Ok(name)
    }
}

/// The level of the options of `address`'s family.
pub(super) fn level_of(address: IpAddr) -> c_int {
    if address.is_ipv4() { libc::IPPROTO_IP } else { libc::IPPROTO_IPV6 }
}

/// `address` with `interface` as its IPv6 scope, which a link-local address needs.
pub(super) fn scoped(mut address: SocketAddr, interface: Option<u32>) -> SockAddr {
    if let (SocketAddr::V6(address), Some(interface)) = (&mut address, interface) {
        address.set_scope_id(interface);
    }
    address.into()
}

/// Joins `group`, for the packets of `source` alone if that is given.
pub(super) fn join(
    socket: &Socket,
    group: IpAddr,
    interface: u32,
    source: Option<IpAddr>,
) -> io::Result<()> {
    let stored = |ip| {
        let address = SockAddr::from(SocketAddr::new(ip, 0));
        // SAFETY: zeros are a valid storage, which has room for the `len` bytes of any address.
        unsafe {
            let mut storage: libc::sockaddr_storage = blank();
            std::ptr::copy_nonoverlapping(
                address.as_ptr().cast::<u8>(),
                (&raw mut storage).cast(),
                address.len() as usize,
            );
            storage
        }
    };
    match source {
        Some(source) => {
            let request = libc::group_source_req {
                gsr_interface: interface,
                gsr_group: stored(group),
                gsr_source: stored(source),
            };
            set(socket, level_of(group), libc::MCAST_JOIN_SOURCE_GROUP, request)
        }
        None => set(
            socket,
            level_of(group),
            libc::MCAST_JOIN_GROUP,
            libc::group_req { gr_interface: interface, gr_group: stored(group) },
        ),
    }
}

pub(super) fn set<T: Copy>(socket: &Socket, level: c_int, name: c_int, value: T) -> io::Result<()> {
    let (start, len) = ((&raw const value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the value has the length given, and the kernel only reads it.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, start, len) }).map(drop)
}

/// An option that consists of `N` 32-bit numbers.
pub(super) fn get<const N: usize>(
    socket: &Socket,
    level: c_int,
    name: c_int,
) -> io::Result<[u32; N]> {
    let (mut value, mut len) = ([0; N], 4 * N as libc::socklen_t);
    // SAFETY: the kernel writes at most `len` bytes, and any bytes are valid numbers.
    checked(unsafe {
        libc::getsockopt(socket.as_raw_fd(), level, name, value.as_mut_ptr().cast(), &mut len)
    })?;
    Ok(value)
}
