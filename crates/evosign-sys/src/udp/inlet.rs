//! Receives UDP datagrams, unicast or multicast, many to a system call.

use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use socket2::{Domain, Socket, Type};

use super::{Control, blank, checked, options, wait_readable};

const BATCH: usize = 32;
/// Holds any datagram, and any run of them that the kernel has merged.
const ROOM: usize = 1 << 16;
/// The socket option that reads memory counters. Its number is the same on all the usual
/// processors.
const SO_MEMINFO: libc::c_int = 55;
/// With more bytes than this in its buffer, a socket is filling up, however large that is.
const LONG_QUEUE: u32 = 4 << 20;

/// A bound socket, and room for a batch.
#[derive(Debug)]
pub struct Inlet {
    socket: Socket,
    room: Vec<u8>,
}

/// What one message of a batch holds.
struct Message {
    source: SocketAddr,
    len: usize,
    /// The length of the datagrams that were merged into it, or 0 if it is a single one.
    segment: usize,
}

impl Inlet {
    /// The receive buffer that is asked for, in bytes.
    pub const WANTED_BUFFER: usize = 16 << 20;

    /// Binds to `address`, and joins it if it is a multicast group.
    pub fn open(
        address: SocketAddr,
        interface: Option<u32>,
        source: Option<IpAddr>,
    ) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        // Only a privileged process may exceed the system's limit on receive buffers. Any other
        // falls back to the ordinary option, which is capped.
        options::set(
            &socket,
            libc::SOL_SOCKET,
            libc::SO_RCVBUFFORCE,
            Self::WANTED_BUFFER as libc::c_int,
        )
        .or_else(|_| socket.set_recv_buffer_size(Self::WANTED_BUFFER))?;
        // Lets the kernel merge datagrams. An old kernel refuses, which only costs speed.
        options::set(&socket, libc::SOL_UDP, libc::UDP_GRO, 1 as libc::c_int).ok();
        if address.ip().is_multicast() {
            socket.set_reuse_address(true)?;
            // With "multicast all" on, this socket would get the group's packets from every
            // interface on which any other socket has joined it.
            if address.is_ipv4() {
                socket.set_multicast_all_v4(false)
            } else {
                socket.set_multicast_all_v6(false)
            }
            .ok();
            options::join(&socket, address.ip(), interface.unwrap_or(0), source)?;
        } else if let Some(interface) = interface {
            options::set(&socket, libc::SOL_SOCKET, libc::SO_BINDTOIFINDEX, interface)?;
        }
        socket.bind(&options::scoped(address, interface))?;
        Ok(Self { socket, room: vec![0; BATCH * ROOM] })
    }

    /// From now on, the kernel merges no datagrams for this socket.
    pub fn stop_offload(&self) {
        options::set(&self.socket, libc::SOL_UDP, libc::UDP_GRO, 0 as libc::c_int).ok();
    }

    /// The address, with the port that the system chose if that was 0.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()?.as_socket().ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// The receive buffer that was granted. Linux reports twice that, with its bookkeeping.
    pub fn buffer(&self) -> io::Result<usize> {
        Ok(self.socket.recv_buffer_size()? / 2)
    }

    /// How often the kernel has dropped a datagram, or a merged run of them, on its way here.
    pub fn overflows(&self) -> u64 {
        const DROPS: usize = libc::SK_MEMINFO_DROPS as usize;
        options::get::<{ DROPS + 1 }>(&self.socket, libc::SOL_SOCKET, SO_MEMINFO)
            .map_or(0, |counters| counters[DROPS].into())
    }

    /// Whether datagrams are queueing up: they take a quarter of the buffer, or 4 MiB.
    pub fn is_filling_up(&self) -> bool {
        options::get(&self.socket, libc::SOL_SOCKET, SO_MEMINFO)
            .is_ok_and(|[queued, buffer]| queued > LONG_QUEUE.min(buffer / 4))
    }

    /// Waits up to `timeout` for a batch. It is empty if none came, or a signal did.
    pub fn receive(&mut self, timeout: Duration) -> io::Result<Vec<&[u8]>> {
        Ok(self.receive_with_sources(timeout)?.into_iter().map(|(_, datagram)| datagram).collect())
    }

    /// The same, with the address that each datagram came from.
    pub fn receive_with_sources(
        &mut self,
        timeout: Duration,
    ) -> io::Result<Vec<(SocketAddr, &[u8])>> {
        let mut messages = self.receive_now()?;
        if messages.is_empty() && !timeout.is_zero() && wait_readable(self.socket.as_fd(), timeout)?
        {
            messages = self.receive_now()?;
        }
        let mut datagrams = Vec::new();
        for (room, Message { source, len, segment }) in self.room.chunks(ROOM).zip(messages) {
            match segment {
                0 => datagrams.push((source, &room[..len])),
                _ => datagrams.extend(room[..len].chunks(segment).map(|each| (source, each))),
            }
        }
        Ok(datagrams)
    }

    fn receive_now(&mut self) -> io::Result<Vec<Message>> {
        // SAFETY: zeros are valid for all three.
        let (mut messages, mut parts, mut controls): (
            [libc::mmsghdr; BATCH],
            [libc::iovec; BATCH],
            [Control; BATCH],
        ) = unsafe { (blank(), blank(), blank()) };
        // SAFETY: zeros are a valid address. The type has room for one of IPv4 too.
        let mut sources: [libc::sockaddr_in6; BATCH] = unsafe { blank() };
        for (message, source) in messages.iter_mut().zip(&mut sources) {
            message.msg_hdr.msg_name = std::ptr::from_mut(source).cast();
            message.msg_hdr.msg_namelen = size_of::<libc::sockaddr_in6>() as _;
        }
        let rooms = self.room.chunks_mut(ROOM).zip(&mut parts).zip(&mut controls);
        for (message, ((room, part), control)) in messages.iter_mut().zip(rooms) {
            *part = libc::iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
            let header = &mut message.msg_hdr;
            (header.msg_iov, header.msg_iovlen) = (part, 1);
            (header.msg_control, header.msg_controllen) =
                (std::ptr::from_mut(control).cast(), size_of::<Control>() as _);
        }
        // SAFETY: every pointer leads to live memory of the stated length, which nothing else uses.
        let received = checked(unsafe {
            libc::recvmmsg(
                self.socket.as_raw_fd(),
                messages.as_mut_ptr(),
                BATCH as _,
                libc::MSG_DONTWAIT as _,
                std::ptr::null_mut(),
            )
        });
        let count = match received {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) =>
            {
                0
            }
            received => received?,
        };
        let filled = messages[..count].iter().zip(&controls).zip(&sources);
        let filled = filled.map(|((message, Control { header, data }), source)| {
            let is_merged = (header.cmsg_level, header.cmsg_type) == (libc::SOL_UDP, libc::UDP_GRO);
            let segment = u32::from_ne_bytes([data[0], data[1], data[2], data[3]]) as usize;
            Message {
                source: address_in(source),
                len: (message.msg_len as usize).min(ROOM),
                segment: if is_merged { segment } else { 0 },
            }
        });
        Ok(filled.collect())
    }
}

/// Reads an address of either family. Both have the port in the same place, and the host of IPv4
/// stands where IPv6 has its flow label.
fn address_in(raw: &libc::sockaddr_in6) -> SocketAddr {
    let host = match libc::c_int::from(raw.sin6_family) {
        libc::AF_INET => IpAddr::from(raw.sin6_flowinfo.to_ne_bytes()),
        _ => Ipv6Addr::from(raw.sin6_addr.s6_addr).to_canonical(),
    };
    SocketAddr::new(host, u16::from_be(raw.sin6_port))
}
