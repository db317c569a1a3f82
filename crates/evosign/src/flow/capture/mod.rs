//! Finds the packets of flows in a capture that `tcpdump` or Wireshark made.
//!
//! This serves evosign's command, and is not a stable API. Nothing that comes out is verified.

mod datagrams;
mod destinations;
mod fragments;
mod frames;
mod merged;

use std::collections::HashMap;
use std::io::Read;
use std::net::SocketAddr;

use super::wire::{Claim, Hint};
use super::{Rejection, Verifier};
use crate::{Result, Timestamp};
use datagrams::{Datagram, Found, Unpacker};
pub use destinations::Destination;
use destinations::{Destinations, Kept};
pub use frames::is_capture;
use frames::{Frame, Frames};

/// The room for compact packets whose feed is not known yet.
const MAX_KEPT_BYTES: usize = 8 << 20;
const MAX_FLOWS: usize = 1 << 16;

/// Reads a pcap or pcapng file.
///
/// A capture has other traffic too. An address and port is checked if a packet of a flow was sent
/// to it, of the verifier's feed if that has a name. All else that was sent to it then counts too.
pub struct Capture<R: Read> {
    frames: Frames<R>,
    unpacker: Unpacker,
    destinations: Destinations,
    kept_bytes: usize,
    checker: Checker,
}

/// The destinations that may be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Any.
    All,
    /// Those with this port. If none of them got a flow, all that they got is rejected.
    Port(u16),
    /// This one, whatever it got.
    Only(SocketAddr),
}

/// Hands on what was sent to the destinations that are checked.
#[derive(Default)]
struct Checker {
    summary: Summary,
    /// Where each flow was first seen to go.
    flows: HashMap<(Hint, u64), SocketAddr>,
    /// The flows that some packet has said to be of another feed, and how many of their compact
    /// packets were passed over for that.
    other_flows: HashMap<(Hint, u64), u64>,
}

/// What a datagram seems to be.
#[derive(PartialEq)]
enum Guess {
    Wanted,
    OtherFeed,
    /// A compact packet, when a name is wanted.
    Unnamed,
    Junk,
}

/// One packet to verify.
#[derive(Clone, Copy, Debug)]
pub struct Captured<'a> {
    /// The number of its frame, from 1, as Wireshark shows it. Of fragments, that of the last.
    pub frame: u64,
    /// When that frame was captured, if the file says.
    pub time: Option<Timestamp>,
    /// Where it came from.
    pub from: SocketAddr,
    /// Where it went.
    pub to: SocketAddr,
    /// What a receiver would have read.
    pub bytes: &'a [u8],
}

/// What a capture held besides the packets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// All frames.
    pub frames: u64,
    /// Datagrams that were really several, which segmentation offload had merged.
    pub merged: u64,
    /// Frames that may be of a flow, and of which the capture has only the start.
    pub truncated: u64,
    /// Datagrams that may be of a flow, and whose fragments are incomplete or contradict each other.
    pub broken: u64,
    /// Datagrams that may be of the wanted feed, but whose feed was never named or that found no room.
    pub undecided: u64,
    /// Datagrams that found no room in the table of destinations.
    pub unlisted: u64,
    /// Two destinations of one flow. The copies for one of them would hide loss at the other.
    pub shared: Option<[SocketAddr; 2]>,
    /// The file ends inside a frame.
    pub is_cut_short: bool,
}

/// What [`Capture::next`] found.
#[derive(Clone, Copy, Debug)]
pub enum Sighting<'a> {
    /// Give it to the verifier.
    Packet(Captured<'a>),
    /// So many datagrams that are not of the wanted feed came to this destination before it was
    /// known to be checked. The verifier has counted them as rejected, as a receiver would have.
    EarlierJunk(SocketAddr, u64),
}

impl<R: Read> Capture<R> {
    /// Reads the file's header.
    pub fn new(input: R, selection: Selection) -> Result<Self> {
        Ok(Self {
            frames: Frames::new(input)?,
            unpacker: Unpacker::default(),
            destinations: Destinations::new(selection),
            kept_bytes: 0,
            checker: Checker::default(),
        })
    }

    /// Reads one frame, and calls `take` with what it holds. Returns `false` at the end of the file.
    /// `verifier` helps to tell merged datagrams from a single one, and is handed on to `take`.
    pub fn next(
        &mut self,
        verifier: &mut Verifier,
        mut take: impl FnMut(&mut Verifier, Sighting<'_>),
    ) -> Result<bool> {
        self.note_broken();
        let Some(frame @ Frame { time, .. }) = self.frames.next()? else {
            self.finish(verifier, &mut take);
            return Ok(false);
        };
        let (checker, selection) = (&mut self.checker, self.destinations.selection);
        checker.summary.frames += 1;
        let Datagram { from, to, payload, is_truncated } = match self.unpacker.unpack(&frame)? {
            Found::Datagram(datagram) => datagram,
            Found::Truncated => {
                checker.summary.truncated += 1;
                return Ok(true);
            }
            Found::Other => return Ok(true),
        };

        let begins_like_a_packet = Claim::may_begin_with(payload);
        let Some(destination) = self.destinations.entry(to, begins_like_a_packet) else {
            checker.summary.unlisted += 1;
            return Ok(true);
        };
        destination.datagrams += 1;
        destination.is_checked |= selection == Selection::Only(to);
        if is_truncated {
            destination.truncated += 1;
            destination.may_have_a_flow |= begins_like_a_packet;
            return Ok(true);
        }
        let frame = checker.summary.frames;
        if !destination.is_checked && selection.has(to) {
            match Guess::of(payload, verifier.wanted_name()) {
                Guess::Wanted => checker.begin(to, destination, verifier, &mut take),
                Guess::Junk => destination.junk += 1,
                Guess::Unnamed if !checker.is_of_another_feed(payload) => {
                    if self.kept_bytes < MAX_KEPT_BYTES {
                        self.kept_bytes += payload.len();
                        destination.unnamed.push(Kept { frame, time, from, bytes: payload.into() });
                    } else {
                        destination.not_kept += 1;
                    }
                }
                Guess::Unnamed => {
                    checker.pass_over(payload);
                    destination.of_other_feeds += 1;
                }
                Guess::OtherFeed => {
                    checker.note_other_feed(payload);
                    destination.of_other_feeds += 1;
                }
            }
        }
        if destination.is_checked {
            checker.check(Captured { frame, time, from, to, bytes: payload }, verifier, &mut take);
        }
        Ok(true)
    }

    /// Each address and UDP port to which something was sent, in order.
    pub fn destinations(&self) -> impl Iterator<Item = (SocketAddr, &Destination)> {
        self.destinations.table.iter().map(|(to, destination)| (*to, destination))
    }

    /// What has been read so far.
    pub fn summary(&self) -> Summary {
        let mut summary = self.checker.summary;
        summary.undecided += self.checker.wrongly_passed_over();
        self.destinations.add_to(&mut summary);
        summary
    }

    fn note_broken(&mut self) {
        for broken in self.unpacker.fragments.broken.drain(..) {
            self.destinations.note_broken(broken);
        }
    }

    fn finish(&mut self, verifier: &mut Verifier, take: &mut impl FnMut(&mut Verifier, Sighting)) {
        self.checker.summary.is_cut_short = self.frames.is_cut_short();
        self.unpacker.fragments.finish();
        self.note_broken();
        let Destinations { selection, table, .. } = &mut self.destinations;
        for destination in table.values_mut() {
            let kept = destination.unnamed.len();
            destination.unnamed.retain(|kept| !self.checker.is_of_another_feed(&kept.bytes));
            destination.of_other_feeds += (kept - destination.unnamed.len()) as u64;
        }
        // With no flow on the port that was asked for, what came there was sent in its place.
        let has_flow = |(to, it): (&SocketAddr, &Destination)| {
            it.is_checked || selection.has(*to) && it.may_be_wanted()
        };
        if matches!(selection, Selection::Port(_)) && !table.iter().any(has_flow) {
            for (to, destination) in table.iter_mut().filter(|(to, _)| selection.has(**to)) {
                self.checker.begin(*to, destination, verifier, take);
            }
        }
    }
}

impl Selection {
    /// Whether `to` is among them.
    pub fn has(self, to: SocketAddr) -> bool {
        match self {
            Self::All => true,
            Self::Port(port) => to.port() == port,
            Self::Only(only) => to == only,
        }
    }
}

impl Checker {
    /// Begins to check a destination, with what it has got so far.
    fn begin(
        &mut self,
        to: SocketAddr,
        destination: &mut Destination,
        verifier: &mut Verifier,
        take: &mut impl FnMut(&mut Verifier, Sighting),
    ) {
        destination.is_checked = true;
        verifier.reject(Rejection::Malformed, destination.junk);
        verifier.reject(Rejection::OtherName, destination.of_other_feeds);
        let rejected = destination.junk + destination.of_other_feeds;
        if rejected > 0 {
            take(verifier, Sighting::EarlierJunk(to, rejected));
        }
        for Kept { frame, time, from, bytes } in std::mem::take(&mut destination.unnamed) {
            self.check(Captured { frame, time, from, to, bytes: &bytes }, verifier, take);
        }
    }

    fn check(
        &mut self,
        datagram: Captured,
        verifier: &mut Verifier,
        take: &mut impl FnMut(&mut Verifier, Sighting),
    ) {
        let packets = merged::split(datagram.bytes, verifier);
        self.summary.merged += u64::from(packets.len() > 1);
        for bytes in packets {
            self.note_flow(bytes, datagram.to);
            take(verifier, Sighting::Packet(Captured { bytes, ..datagram }));
        }
    }

    fn note_other_feed(&mut self, datagram: &[u8]) {
        for claim in merged::claims(datagram).filter(|claim| claim.context.is_some()) {
            if self.other_flows.len() < MAX_FLOWS {
                self.other_flows.entry((claim.hint, claim.block.flow)).or_default();
            }
        }
    }

    /// Whether the compact packets in `datagram` are all of flows that were named as another feed.
    /// That name is only a claim, so it does not count for a flow that is being checked.
    fn is_of_another_feed(&self, datagram: &[u8]) -> bool {
        merged::claims(datagram).all(|claim| {
            let flow = (claim.hint, claim.block.flow);
            self.other_flows.contains_key(&flow) && !self.flows.contains_key(&flow)
        })
    }

    fn pass_over(&mut self, datagram: &[u8]) {
        for claim in merged::claims(datagram) {
            self.other_flows.entry((claim.hint, claim.block.flow)).and_modify(|count| *count += 1);
        }
    }

    /// How many packets were passed over, of flows that turned out to be checked.
    fn wrongly_passed_over(&self) -> u64 {
        self.flows.keys().filter_map(|flow| self.other_flows.get(flow)).sum()
    }

    fn note_flow(&mut self, packet: &[u8], to: SocketAddr) {
        let Ok(Claim { hint, block, .. }) = Claim::parse(packet) else { return };
        match self.flows.get(&(hint, block.flow)) {
            Some(first) if *first != to => self.summary.shared = Some([*first, to]),
            Some(_) => {}
            None if self.flows.len() == MAX_FLOWS => self.summary.undecided += 1,
            None => _ = self.flows.insert((hint, block.flow), to),
        }
    }
}

impl Guess {
    fn of(datagram: &[u8], wanted_name: Option<&str>) -> Self {
        let mut kind = Self::Junk;
        for claim in merged::claims(datagram) {
            match (claim.context, wanted_name) {
                (Some((name, _)), Some(wanted)) if name != wanted.as_bytes() => {
                    kind = Self::OtherFeed;
                }
                (None, Some(_)) if kind == Self::OtherFeed => {}
                (None, Some(_)) => kind = Self::Unnamed,
                _ => return Self::Wanted,
            }
        }
        kind
    }
}
