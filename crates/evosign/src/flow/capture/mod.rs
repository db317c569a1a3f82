//! Finds the packets of flows in a capture that `tcpdump` or Wireshark made.
//!
//! This serves evosign's command, and is not a stable API. Nothing that comes out is verified.

mod datagrams;
mod frames;
mod merged;

use std::collections::BTreeMap;
use std::io::Read;
use std::net::SocketAddr;

use super::Verifier;
use super::wire::Claim;
use crate::{Result, Timestamp};
use datagrams::{Datagram, Found, Unpacker};
pub use frames::is_capture;
use frames::{Frame, Frames};

/// Reads a pcap or pcapng file.
///
/// A capture has other traffic too. Without a given port, every UDP port counts to which a packet
/// of any flow was sent, and so does all else that was sent to it.
pub struct Capture<R: Read> {
    frames: Frames<R>,
    unpacker: Unpacker,
    wanted_port: Option<u16>,
    ports: BTreeMap<u16, Port>,
    summary: Summary,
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

/// What was sent to one UDP port.
#[derive(Clone, Copy, Debug, Default)]
pub struct Port {
    /// All its datagrams.
    pub datagrams: u64,
    /// Whether they are verified.
    pub is_checked: bool,
    /// Those that were passed over, since no packet of a flow had come yet.
    passed_over: u64,
    /// Those of which the capture has only the start.
    truncated: u64,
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
    /// The file ends inside a frame.
    pub is_cut_short: bool,
}

/// What [`Capture::next`] found.
#[derive(Clone, Copy, Debug)]
pub enum Sighting<'a> {
    /// Give it to the verifier.
    Packet(Captured<'a>),
    /// So many datagrams that are no packets of a flow came to this port before its first packet.
    /// The verifier has counted them as rejected, as a receiver would have.
    EarlierJunk(u16, u64),
}

impl<R: Read> Capture<R> {
    /// Reads the file's header. With `port`, only what was sent to that UDP port counts.
    pub fn new(input: R, port: Option<u16>) -> Result<Self> {
        Ok(Self {
            frames: Frames::new(input)?,
            unpacker: Unpacker::default(),
            wanted_port: port,
            ports: BTreeMap::new(),
            summary: Summary::default(),
        })
    }

    /// Reads one frame, and calls `take` with what it holds. Returns `false` at the end of the file.
    /// `verifier` helps to tell merged datagrams from a single one, and is handed on to `take`.
    pub fn next(
        &mut self,
        verifier: &mut Verifier,
        mut take: impl FnMut(&mut Verifier, Sighting<'_>),
    ) -> Result<bool> {
        let Some(frame @ Frame { time, .. }) = self.frames.next()? else {
            self.summary.is_cut_short = self.frames.is_cut_short();
            return Ok(false);
        };
        self.summary.frames += 1;
        let Datagram { from, to, payload, is_truncated } = match self.unpacker.unpack(&frame)? {
            Found::Datagram(datagram) => datagram,
            Found::Truncated => {
                self.summary.truncated += 1;
                return Ok(true);
            }
            Found::Other => return Ok(true),
        };

        let port = self.ports.entry(to.port()).or_default();
        port.datagrams += 1;
        port.is_checked |= match self.wanted_port {
            Some(wanted) => wanted == to.port(),
            None => !port.is_checked && looks_like_a_packet(payload, is_truncated),
        };
        if is_truncated {
            port.truncated += 1;
        } else if !port.is_checked {
            port.passed_over += 1;
        }
        if port.is_checked && port.passed_over > 0 {
            let junk = std::mem::take(&mut port.passed_over);
            verifier.reject_as_malformed(junk);
            take(verifier, Sighting::EarlierJunk(to.port(), junk));
        }
        if port.is_checked && !is_truncated {
            let packets = merged::split(payload, verifier);
            self.summary.merged += u64::from(packets.len() > 1);
            for bytes in packets {
                let captured = Captured { frame: self.summary.frames, time, from, to, bytes };
                take(verifier, Sighting::Packet(captured));
            }
        }
        Ok(true)
    }

    /// Each UDP port to which something was sent, in order.
    pub fn ports(&self) -> impl Iterator<Item = (u16, Port)> {
        self.ports.iter().map(|(number, port)| (*number, *port))
    }

    /// What has been read so far.
    pub fn summary(&self) -> Summary {
        let checked = self.ports.values().filter(|port| port.is_checked);
        let truncated = self.summary.truncated + checked.map(|port| port.truncated).sum::<u64>();
        Summary { truncated, ..self.summary }
    }
}

fn looks_like_a_packet(payload: &[u8], is_truncated: bool) -> bool {
    if is_truncated { Claim::may_begin_with(payload) } else { merged::has_packets(payload) }
}
