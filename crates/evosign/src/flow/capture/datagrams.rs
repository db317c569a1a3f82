//! Takes UDP datagrams out of frames, and puts those together that IP has fragmented.
//!
//! Checksums are not looked at: on the host that sends, the network card fills them in later.

use std::net::{IpAddr, SocketAddr};

use etherparse::defrag::IpDefragPool;
use etherparse::{
    EtherType, IpNumber, LaxNetSlice, LaxSlicedPacket, SlicedPacket, TransportSlice, UdpSlice,
};
use pcap_file::DataLink;

use super::frames::{Frame, WHAT};
use crate::{Error, Result};

/// A datagram is given up when between one and two times so many fragments have come since its last.
const FRAGMENTS_TO_WAIT: u64 = 256;

#[derive(Default)]
pub(super) struct Unpacker {
    /// Each entry has the count of `fragments` at its latest one.
    unfinished: IpDefragPool<u64>,
    fragments: u64,
    /// The latest datagram that was put together.
    whole: Vec<u8>,
}

pub(super) enum Found<'a> {
    Datagram(Datagram<'a>),
    /// The capture has too little of the frame to show where it went, and it may be UDP.
    Truncated,
    /// Other traffic, or a fragment that completes nothing.
    Other,
}

pub(super) struct Datagram<'a> {
    pub(super) from: SocketAddr,
    pub(super) to: SocketAddr,
    pub(super) payload: &'a [u8],
    /// The capture has only the start of the payload.
    pub(super) is_truncated: bool,
}

impl Unpacker {
    pub(super) fn unpack<'a>(&'a mut self, frame: &Frame<'a>) -> Result<Found<'a>> {
        let unread = if frame.is_truncated { Found::Truncated } else { Found::Other };
        let Some((kind, bytes)) = after_link_header(frame)? else { return Ok(unread) };
        let packet = LaxSlicedPacket::from_ether_type(kind, bytes);
        let (hosts, ip): ([IpAddr; 2], _) = match &packet.net {
            Some(LaxNetSlice::Ipv4(ip)) => {
                let header = ip.header();
                ([header.source_addr().into(), header.destination_addr().into()], ip.payload())
            }
            Some(LaxNetSlice::Ipv6(ip)) => {
                let header = ip.header();
                ([header.source_addr().into(), header.destination_addr().into()], ip.payload())
            }
            _ if packet.stop_err.is_some() => return Ok(unread),
            _ => return Ok(Found::Other),
        };
        if ip.ip_number != IpNumber::UDP {
            return Ok(Found::Other);
        }
        Ok(match &packet.transport {
            Some(TransportSlice::Udp(udp)) => datagram(hosts, udp, ip.incomplete),
            _ if ip.fragmented && !ip.incomplete => match self.complete(kind, bytes) {
                Some(udp) => datagram(hosts, &udp, false),
                None => Found::Other,
            },
            _ => unread,
        })
    }

    /// Adds a fragment, and returns its datagram if that is now whole.
    fn complete(&mut self, kind: EtherType, fragment: &[u8]) -> Option<UdpSlice<'_>> {
        self.fragments += 1;
        if self.fragments.is_multiple_of(FRAGMENTS_TO_WAIT) {
            self.unfinished.retain(|latest| self.fragments - latest <= FRAGMENTS_TO_WAIT);
        }
        let fragment = SlicedPacket::from_ether_type(kind, fragment).ok()?;
        let whole = self.unfinished.process_sliced_packet(&fragment, self.fragments, ()).ok()??;
        self.whole = whole.payload;
        UdpSlice::from_slice_lax(&self.whole).ok()
    }
}

fn datagram<'a>([from, to]: [IpAddr; 2], udp: &UdpSlice<'a>, is_truncated: bool) -> Found<'a> {
    Found::Datagram(Datagram {
        from: (from, udp.source_port()).into(),
        to: (to, udp.destination_port()).into(),
        payload: udp.payload(),
        is_truncated,
    })
}

/// What follows the link's header, and its type. `None` if the frame is too short for that.
fn after_link_header<'a>(frame: &Frame<'a>) -> Result<Option<(EtherType, &'a [u8])>> {
    // The header's length, and where in it the type stands. Without a type, IP follows.
    let (len, type_at) = match frame.link {
        DataLink::ETHERNET => (14, Some(12)),
        DataLink::LINUX_SLL => (16, Some(14)),
        DataLink::LINUX_SLL2 => (20, Some(0)),
        DataLink::NULL | DataLink::LOOP => (4, None),
        DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 => (0, None),
        other => {
            let number = u32::from(other);
            let reason = format!(
                "its link type {number} is not Ethernet, loopback, raw IP or Linux's `any`"
            );
            return Err(Error::malformed(WHAT, reason));
        }
    };
    let Some((header, rest)) = frame.bytes.split_at_checked(len) else { return Ok(None) };
    let kind = match (type_at, rest.first().map(|byte| byte >> 4)) {
        (Some(at), _) => EtherType(u16::from_be_bytes([header[at], header[at + 1]])),
        (None, Some(6)) => EtherType::IPV6,
        (None, _) => EtherType::IPV4,
    };
    Ok(Some((kind, rest)))
}
