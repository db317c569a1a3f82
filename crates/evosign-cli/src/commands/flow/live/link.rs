//! Addresses and sockets, with their failures put into words.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use evosign_sys::udp::{Inlet, Outlet, Route, interface_index};

use crate::failure::{Failure, Result};
use crate::say;

/// Sends to one address, and outlasts a network that is down for a while.
pub(super) struct Link {
    pub(super) outlet: Outlet,
    to: SocketAddr,
    pub(super) sent: u64,
    pub(super) unsent: u64,
}

/// `HOST:PORT` or `[V6]:PORT`, with or without `udp://`.
pub(super) fn parse_address(text: &str) -> std::result::Result<SocketAddr, String> {
    let found = text.trim().trim_start_matches("udp://").trim_start_matches('@').to_socket_addrs();
    // Prefer IPv4, so that sender and receiver resolve a name such as `localhost` alike.
    let first = found.map(|found| found.min_by_key(SocketAddr::is_ipv6));
    first.ok().flatten().ok_or_else(|| {
        "write it as 127.0.0.1:5000, [::1]:5000 or a known host's name with a port".to_owned()
    })
}

pub(super) fn parse_interface(text: &str) -> io::Result<u32> {
    interface_index(text.trim())
}

pub(super) fn listen(
    address: SocketAddr,
    interface: Option<u32>,
    source: Option<IpAddr>,
    no_offload: bool,
) -> Result<Inlet> {
    let failed = |error: io::Error| {
        let failure = Failure::new(format!("cannot listen on {address}: {error}"));
        if address.ip().is_multicast() && interface.is_none() {
            failure.hint("give --interface")
        } else {
            failure
        }
    };
    let inlet = Inlet::open(address, interface, source).map_err(failed)?;
    if no_offload {
        inlet.stop_offload();
    }
    let (granted, wanted) = (inlet.buffer().map_err(failed)?, Inlet::WANTED_BUFFER);
    if granted < wanted {
        say::warning(format_args!(
            "the system caps the receive buffer at {} KiB, so bursts may be lost; \
             `sysctl -w net.core.rmem_max={wanted}` lifts that",
            granted >> 10
        ));
    }
    Ok(inlet)
}

pub(super) fn announce(inlet: &Inlet) -> Result<()> {
    say::note(format_args!("listening on {}", inlet.address().map_err(unreadable)?));
    Ok(())
}

pub(super) fn unreadable(error: io::Error) -> Failure {
    Failure::new(format!("cannot receive: {error}"))
}

/// Refuses a `--source` that is IPv4 when `address` is IPv6, or the reverse.
pub(super) fn check_family(source: Option<IpAddr>, address: SocketAddr) -> Result<()> {
    match source.filter(|source| source.is_ipv4() != address.is_ipv4()) {
        Some(source) => Err(Failure::new(format!(
            "--source {source} and {address} are of different versions of IP"
        ))),
        None => Ok(()),
    }
}

impl Link {
    pub(super) fn open(to: SocketAddr, route: &Route, no_offload: bool) -> Result<Self> {
        if to.port() == 0 {
            return Err(Failure::new(format!("cannot send to {to}: it needs a port")));
        }
        let mut outlet = Outlet::open(to, route).map_err(|error| {
            let failure = Failure::new(format!("cannot send to {to}: {error}"));
            if to.ip().is_multicast() && route.interface.is_none() {
                failure.hint("give --interface")
            } else {
                failure
            }
        })?;
        if no_offload {
            outlet.stop_offload();
        }
        Ok(Self { outlet, to, sent: 0, unsent: 0 })
    }

    /// Sends `datagrams`, counting those that fail in `unsent`. Only a datagram too long for the
    /// route is an error, since later ones would be too long as well.
    pub(super) fn send(&mut self, mut datagrams: &[&[u8]]) -> Result<()> {
        while let Some(first) = datagrams.first() {
            let done = match self.outlet.send(datagrams) {
                Ok(sent) => {
                    self.sent += sent as u64;
                    sent
                }
                Err(error) if Outlet::is_too_long(&error) => {
                    let (len, to) = (first.len() + self.outlet.header_len(), self.to);
                    return Err(Failure::new(format!(
                        "a packet of {len} bytes does not fit the route to {to}"
                    ))
                    .hint("sign for a smaller --mtu, or add --fragment"));
                }
                Err(error) => {
                    if self.unsent == 0 {
                        say::warning(format_args!(
                            "cannot send to {}, and going on: {error}",
                            self.to
                        ));
                    }
                    self.unsent += 1;
                    1
                }
            };
            datagrams = &datagrams[done..];
        }
        Ok(())
    }
}
