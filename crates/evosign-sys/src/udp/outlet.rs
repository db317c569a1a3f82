//! Sends UDP datagrams to one address, many to a system call.

use std::io::{self, IoSlice};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;

use socket2::{Domain, SockAddr, Socket, Type};

use super::{Control, blank, checked, options};

const BATCH: usize = 64;
const MAX_SEGMENTS: usize = 64;
/// What one IPv4 datagram holds.
const MAX_LEN: usize = 65_507;

/// How datagrams are to leave. What is `None` is the system's choice.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Route {
    pub interface: Option<u32>,
    pub ttl: Option<u8>,
    pub source: Option<IpAddr>,
    pub may_fragment: bool,
}

/// A socket that sends to one address. It is not connected, so that a receiver that is not there
/// yet is no error.
#[derive(Debug)]
pub struct Outlet {
    socket: Socket,
    to: SockAddr,
    mtu: usize,
    /// The longest datagram to send with segmentation offload, or 0 if offload is off.
    max_segment: usize,
}

impl Outlet {
    /// Fails if there is no route to `to`.
    pub fn open(to: SocketAddr, route: &Route) -> io::Result<Self> {
        let (probe, address) = (socket_for(to, route)?, options::scoped(to, route.interface));
        probe.connect(&address)?;
        let name = if to.is_ipv4() { libc::IP_MTU } else { libc::IPV6_MTU };
        let mtu = options::get::<1>(&probe, options::level_of(to.ip()), name)?[0] as usize;
        let socket = socket_for(to, route)?;
        // A kernel that lacks the option would ignore it, and send each run as one datagram.
        let can_offload = options::get::<1>(&socket, libc::SOL_UDP, libc::UDP_SEGMENT).is_ok();
        let mut outlet = Self { socket, to: address, mtu, max_segment: 0 };
        outlet.max_segment = if can_offload { outlet.largest_datagram(mtu) } else { 0 };
        Ok(outlet)
    }

    /// From now on, hands each datagram to the kernel alone.
    pub fn stop_offload(&mut self) {
        self.max_segment = 0;
    }

    /// The MTU of the route, as the system knew it at the start.
    pub fn mtu(&self) -> usize {
        self.mtu
    }

    /// The bytes of the IP and UDP headers.
    pub fn header_len(&self) -> usize {
        if self.to.is_ipv4() { 28 } else { 48 }
    }

    /// The largest UDP payload that fits `mtu` after the IP and UDP headers.
    pub fn largest_datagram(&self, mtu: usize) -> usize {
        mtu.saturating_sub(self.header_len()).min(MAX_LEN)
    }

    /// Sends as many of `datagrams` as one system call takes, and returns that count. Call it again
    /// with the rest. An error is about the first datagram, and means that none was sent.
    pub fn send(&mut self, datagrams: &[&[u8]]) -> io::Result<usize> {
        loop {
            let runs = self.runs(datagrams);
            match self.send_runs(datagrams, &runs) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Not every device and tunnel takes offloaded segments.
                Err(error)
                    if runs[0] > 1
                        && matches!(
                            error.raw_os_error(),
                            Some(libc::EIO | libc::EINVAL | libc::EMSGSIZE)
                        ) =>
                {
                    self.stop_offload();
                }
                sent => return Ok(runs[..sent?].iter().sum()),
            }
        }
    }

    /// Whether `error` says that a datagram is too long for the route.
    pub fn is_too_long(error: &io::Error) -> bool {
        error.raw_os_error() == Some(libc::EMSGSIZE)
    }

    /// The lengths of the first runs of equally long datagrams, which the kernel takes as one.
    fn runs(&self, datagrams: &[&[u8]]) -> Vec<usize> {
        let start = &datagrams[..datagrams.len().min(BATCH * MAX_SEGMENTS)];
        let runs = start.chunk_by(|left, right| left.len() == right.len()).flat_map(|equal| {
            let len = equal[0].len();
            let most = if (1..=self.max_segment).contains(&len) {
                (MAX_LEN / len).min(MAX_SEGMENTS)
            } else {
                1
            };
            equal.chunks(most).map(<[_]>::len)
        });
        runs.take(BATCH).collect()
    }

    fn send_runs(&self, datagrams: &[&[u8]], runs: &[usize]) -> io::Result<usize> {
        let parts: Vec<_> =
            datagrams[..runs.iter().sum()].iter().map(|datagram| IoSlice::new(datagram)).collect();
        // SAFETY: zeros are valid for both.
        let (mut messages, mut controls): ([libc::mmsghdr; BATCH], [Control; BATCH]) =
            unsafe { (blank(), blank()) };
        let mut rest = &parts[..];
        for ((message, control), count) in messages.iter_mut().zip(&mut controls).zip(runs) {
            let run;
            (run, rest) = rest.split_at(*count);
            let header = &mut message.msg_hdr;
            (header.msg_name, header.msg_namelen) =
                (self.to.as_ptr().cast_mut().cast(), self.to.len());
            (header.msg_iov, header.msg_iovlen) = (run.as_ptr().cast_mut().cast(), run.len() as _);
            if run.len() > 1 {
                (control.header.cmsg_level, control.header.cmsg_type) =
                    (libc::SOL_UDP, libc::UDP_SEGMENT);
                control.header.cmsg_len = (size_of::<libc::cmsghdr>() + 2) as _;
                control.data[..2].copy_from_slice(&(run[0].len() as u16).to_ne_bytes());
                (header.msg_control, header.msg_controllen) =
                    (std::ptr::from_mut(control).cast(), size_of::<Control>() as _);
            }
        }
        // SAFETY: every pointer leads to live memory of the stated length, which the kernel only
        // reads. An `IoSlice` is an `iovec`.
        checked(unsafe {
            libc::sendmmsg(self.socket.as_raw_fd(), messages.as_mut_ptr(), runs.len() as _, 0)
        })
    }
}

fn socket_for(to: SocketAddr, route: &Route) -> io::Result<Socket> {
    let (socket, is_multicast) =
        (Socket::new(Domain::for_address(to), Type::DGRAM, None)?, to.ip().is_multicast());
    let set = |[v4, v6]: [libc::c_int; 2], value: libc::c_int| {
        options::set(&socket, options::level_of(to.ip()), if to.is_ipv4() { v4 } else { v6 }, value)
    };
    let discovery = if route.may_fragment { libc::IP_PMTUDISC_DONT } else { libc::IP_PMTUDISC_DO };
    set([libc::IP_MTU_DISCOVER, libc::IPV6_MTU_DISCOVER], discovery)?;
    match route.ttl {
        Some(ttl) if is_multicast => {
            set([libc::IP_MULTICAST_TTL, libc::IPV6_MULTICAST_HOPS], ttl.into())?
        }
        Some(ttl) => set([libc::IP_TTL, libc::IPV6_UNICAST_HOPS], ttl.into())?,
        None => {}
    }
    match route.interface {
        Some(index) if is_multicast && to.is_ipv4() => {
            let any = libc::in_addr { s_addr: 0 };
            let request =
                libc::ip_mreqn { imr_multiaddr: any, imr_address: any, imr_ifindex: index as _ };
            options::set(&socket, libc::IPPROTO_IP, libc::IP_MULTICAST_IF, request)?;
        }
        Some(index) if is_multicast => socket.set_multicast_if_v6(index)?,
        Some(index) => options::set(&socket, libc::SOL_SOCKET, libc::SO_BINDTOIFINDEX, index)?,
        None => {}
    }
    if let Some(source) = route.source {
        socket.bind(&options::scoped(SocketAddr::new(source, 0), route.interface))?;
    }
    Ok(socket)
}
