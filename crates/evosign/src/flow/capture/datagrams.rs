//! Takes UDP datagrams out of frames.
//!
//! Checksums are not looked at: on the host that sends, the network card fills them in later.

use std::net::{IpAddr, SocketAddr};

use etherparse::{
    EtherType, IpNumber, Ipv6ExtensionSlice, LaxNetSlice, LaxSlicedPacket, TransportSlice, UdpSlice,
};
use pcap_file::DataLink;

use super::fragments::{Broken, Fragment, Fragments, Id};
use super::frames::{Frame, WHAT};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Unpacker {
    pub(super) fragments: Fragments,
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
            _ if !ip.fragmented || ip.incomplete && frame.is_truncated => unread,
            _ => match fragment_in(&packet).filter(|_| !ip.incomplete) {
                Some((number, fragment)) => {
                    let vlans = packet.vlan_ids().iter().map(|vlan| vlan.value()).collect();
                    let whole = self.fragments.add(Id { hosts, vlans, number }, &fragment);
                    let udp = whole.and_then(|whole| UdpSlice::from_slice_lax(whole).ok());
                    udp.map_or(Found::Other, |udp| datagram(hosts, &udp, false))
                }
                None => {
                    self.fragments.broken.push(Broken::to(hosts[1]));
                    Found::Other
                }
            },
        })
    }
}

/// The number of the datagram, and the fragment of it.
fn fragment_in<'a>(packet: &LaxSlicedPacket<'a>) -> Option<(u32, Fragment<'a>)> {
    let (number, offset, has_more, bytes) = match packet.net.as_ref()? {
        LaxNetSlice::Ipv4(ip) => {
            let (header, bytes) = (ip.header(), ip.payload().payload);
            let number = header.identification().into();
            (number, header.fragments_offset(), header.more_fragments(), bytes)
        }
        LaxNetSlice::Ipv6(ip) => {
            let header = ip.extensions().clone().into_iter().find_map(|it| match it {
                Ipv6ExtensionSlice::Fragment(header) => Some(header),
                _ => None,
            })?;
            let bytes = ip.payload().payload;
            (header.identification(), header.fragment_offset(), header.more_fragments(), bytes)
        }
        _ => return None,
    };
    Some((number, Fragment { offset, has_more, bytes }))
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
