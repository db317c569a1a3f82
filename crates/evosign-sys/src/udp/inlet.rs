//! Receives UDP datagrams, unicast or multicast, many to a system call.

use std::io;
use std::net::{IpAddr, SocketAddr};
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

/// A bound socket, and room for a batch.
#[derive(Debug)]
pub struct Inlet {
    socket: Socket,
    room: Vec<u8>,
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

    /// Waits up to `timeout` for a batch. It is empty if none came, or a signal did.
    pub fn receive(&mut self, timeout: Duration) -> io::Result<Vec<&[u8]>> {
        let mut sizes = self.receive_now()?;
        if sizes.is_empty() && !timeout.is_zero() && wait_readable(self.socket.as_fd(), timeout)? {
            sizes = self.receive_now()?;
        }
        let mut datagrams = Vec::new();
        for (room, (len, segment)) in self.room.chunks(ROOM).zip(sizes) {
            match segment {
                0 => datagrams.push(&room[..len]),
                _ => datagrams.extend(room[..len].chunks(segment)),
            }
        }
        Ok(datagrams)
    }

    /// For each message, its length and that of its segments, or 0 if it is a single datagram.
    fn receive_now(&mut self) -> io::Result<Vec<(usize, usize)>> {
        // SAFETY: zeros are valid for all three.
        let (mut messages, mut parts, mut controls): (
            [libc::mmsghdr; BATCH],
            [libc::iovec; BATCH],
            [Control; BATCH],
        ) = unsafe { (blank(), blank(), blank()) };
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
        let sizes =
            messages[..count].iter().zip(&controls).map(|(message, Control { header, data })| {
                let is_merged =
                    (header.cmsg_level, header.cmsg_type) == (libc::SOL_UDP, libc::UDP_GRO);
                let segment = u32::from_ne_bytes([data[0], data[1], data[2], data[3]]) as usize;
                ((message.msg_len as usize).min(ROOM), if is_merged { segment } else { 0 })
            });
        Ok(sizes.collect())
    }
}
