//! Puts together the datagrams that IP has fragmented.
//!
//! Invariant: every fragment ends up in a whole datagram, repeats part of one, or is reported as
//! [`Broken`]. Fragments that contradict each other are always reported.

use std::collections::HashMap;
use std::net::IpAddr;

use etherparse::defrag::IpDefragBuf;
use etherparse::{IpFragOffset, IpNumber, UdpSlice};

use crate::flow::wire::Claim;

/// A datagram is given up when between one and two times so many fragments have come since its last.
const FRAGMENTS_TO_WAIT: u64 = 256;

#[derive(Default)]
pub(super) struct Fragments {
    datagrams: HashMap<Id, Entry>,
    count: u64,
    /// For the caller to take out.
    pub(super) broken: Vec<Broken>,
}

/// What the fragments of one datagram share.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub(super) hosts: [IpAddr; 2],
    pub(super) vlans: Vec<u16>,
    pub(super) number: u32,
}

pub(super) struct Fragment<'a> {
    pub(super) offset: IpFragOffset,
    pub(super) has_more: bool,
    pub(super) bytes: &'a [u8],
}

/// A datagram that could not be put together.
pub(super) struct Broken {
    pub(super) host: IpAddr,
    /// Only the first fragment has it.
    pub(super) port: Option<u16>,
    pub(super) begins_like_a_packet: bool,
}

#[derive(Default)]
struct Entry {
    /// The count of fragments at its latest one.
    latest: u64,
    parts: Option<IpDefragBuf>,
    /// The last datagram of this id that was whole. A capture of a bridge has each fragment twice.
    whole: Option<IpDefragBuf>,
    /// `parts` has something that `whole` has not.
    has_news: bool,
}

impl Fragments {
    /// Adds a fragment, and returns its datagram if that is now whole.
    pub(super) fn add(&mut self, id: Id, fragment: &Fragment) -> Option<&[u8]> {
        self.count += 1;
        if self.count.is_multiple_of(FRAGMENTS_TO_WAIT) {
            self.give_up_before(self.count - FRAGMENTS_TO_WAIT);
        }
        let host = id.hosts[1];
        let entry = self.datagrams.entry(id).or_default();
        entry.latest = self.count;
        if entry.parts.take_if(|parts| !fragment.agrees_with(parts)).is_some() {
            // Even the port is in doubt.
            self.broken.push(Broken::to(host));
        }
        let parts = entry
            .parts
            .get_or_insert_with(|| IpDefragBuf::new(IpNumber::UDP, Vec::new(), Vec::new()));
        if parts.add(fragment.offset, fragment.has_more, fragment.bytes).is_err() {
            self.broken.push(Broken::to(host));
            return None;
        }
        entry.has_news |= !entry.whole.as_ref().is_some_and(|whole| fragment.agrees_with(whole));
        let whole = entry.parts.take_if(|parts| parts.is_complete())?;
        entry.has_news = false;
        Some(entry.whole.insert(whole).data())
    }

    /// Gives up all that is unfinished.
    pub(super) fn finish(&mut self) {
        self.give_up_before(u64::MAX);
    }

    fn give_up_before(&mut self, count: u64) {
        for (id, entry) in self.datagrams.extract_if(|_, entry| entry.latest < count) {
            let Some(parts) = entry.parts.filter(|_| entry.has_news) else { continue };
            let start = parts.sections().iter().find(|section| section.start == 0);
            let start = start.and_then(|section| parts.data().get(..section.end.into()));
            let udp = start.and_then(|start| UdpSlice::from_slice_lax(start).ok());
            self.broken.push(Broken {
                host: id.hosts[1],
                port: udp.as_ref().map(UdpSlice::destination_port),
                begins_like_a_packet: udp.is_some_and(|udp| Claim::may_begin_with(udp.payload())),
            });
        }
    }
}

impl Fragment<'_> {
    /// Whether it has the same bytes as `parts` where they overlap, and the same end.
    fn agrees_with(&self, parts: &IpDefragBuf) -> bool {
        let start = usize::from(self.offset.byte_offset());
        let end = start + self.bytes.len();
        let has_same_bytes = parts.sections().iter().all(|section| {
            let (from, to) = (start.max(section.start.into()), end.min(section.end.into()));
            from >= to || parts.data().get(from..to) == Some(&self.bytes[from - start..to - start])
        });
        has_same_bytes
            && parts.end().is_none_or(|known| end <= known.into())
            && (self.has_more || end >= parts.data().len())
    }
}

impl Broken {
    /// One of which only the host is known.
    pub(super) fn to(host: IpAddr) -> Self {
        Self { host, port: None, begins_like_a_packet: false }
    }
}
