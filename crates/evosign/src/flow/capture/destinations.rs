//! What was sent to each address and port of a capture, in a bounded table.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use super::fragments::Broken;
use super::{Selection, Summary};
use crate::Timestamp;

/// Any destination finds room up to this number, a selected one up to twice, and one of a flow up
/// to three times as many. So other traffic crowds out no flow.
const ROOM: usize = 1 << 15;

pub(super) struct Destinations {
    pub(super) selection: Selection,
    pub(super) table: BTreeMap<SocketAddr, Destination>,
    /// Broken datagrams of which only the host is known.
    broken_by_host: BTreeMap<IpAddr, u64>,
    /// Something that was selected found no room, and may belong to a destination that came later.
    has_forgotten: bool,
    /// What may be of a flow, and found no room.
    crowded_out: u64,
}

/// What was sent to one address and UDP port.
#[derive(Clone, Debug, Default)]
pub struct Destination {
    /// All its datagrams.
    pub datagrams: u64,
    /// Whether they are verified.
    pub is_checked: bool,
    /// What came while it was not checked: no packets, and those of other feeds.
    pub(super) junk: u64,
    pub(super) of_other_feeds: u64,
    /// Compact packets, which do not say their feed.
    pub(super) unnamed: Vec<Kept>,
    /// Such packets for which there was no room.
    pub(super) not_kept: u64,
    pub(super) truncated: u64,
    broken: u64,
    /// Something that was not read in full began like a packet.
    pub(super) may_have_a_flow: bool,
}

/// A datagram that waits until it is known whether its destination is checked.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    pub(super) frame: u64,
    pub(super) time: Option<Timestamp>,
    pub(super) from: SocketAddr,
    pub(super) bytes: Vec<u8>,
}

impl Destination {
    /// Whether something came here that may be of the wanted feed.
    pub(super) fn may_be_wanted(&self) -> bool {
        !self.unnamed.is_empty() || self.not_kept > 0 || self.may_have_a_flow
    }
}

impl Destinations {
    pub(super) fn new(selection: Selection) -> Self {
        let (table, broken_by_host) = Default::default();
        Self { selection, table, broken_by_host, has_forgotten: false, crowded_out: 0 }
    }

    /// The entry of `to`, unless there is no room. `is_of_a_flow` is about what was sent to it now.
    pub(super) fn entry(&mut self, to: SocketAddr, is_of_a_flow: bool) -> Option<&mut Destination> {
        let is_selected = self.selection.has(to);
        let is_wanted = is_selected && is_of_a_flow;
        if !self.table.contains_key(&to) {
            let room = ROOM * (1 + usize::from(is_selected) + usize::from(is_wanted));
            let is_full = self.table.len() >= room;
            self.crowded_out += u64::from(is_wanted && (is_full || self.has_forgotten));
            if is_full {
                self.has_forgotten |= is_selected;
                return None;
            }
        }
        Some(self.table.entry(to).or_default())
    }

    pub(super) fn note_broken(&mut self, Broken { host, port, begins_like_a_packet }: Broken) {
        if let Some(port) = port {
            if let Some(destination) = self.entry((host, port).into(), begins_like_a_packet) {
                destination.broken += 1;
                destination.may_have_a_flow |= begins_like_a_packet;
            }
        } else if self.broken_by_host.len() < ROOM || self.broken_by_host.contains_key(&host) {
            *self.broken_by_host.entry(host).or_default() += 1;
        } else {
            self.crowded_out += 1;
        }
    }

    /// Adds all that may be of the wanted flows, and was not checked.
    pub(super) fn add_to(&self, summary: &mut Summary) {
        let mut last_host = None;
        for (to, destination) in &self.table {
            if !(destination.is_checked || destination.may_be_wanted() && self.selection.has(*to)) {
                continue;
            }
            summary.truncated += destination.truncated;
            summary.broken += destination.broken;
            summary.undecided += destination.unnamed.len() as u64 + destination.not_kept;
            if last_host.replace(to.ip()) != Some(to.ip()) {
                summary.broken += self.broken_by_host.get(&to.ip()).unwrap_or(&0);
            }
        }
        summary.undecided += self.crowded_out;
    }
}
