//! A recording: a header, then packets as they were on the wire, each behind a 16-bit length.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::Path;

use super::Packet;
use super::capture::is_capture;
use super::wire::{Block, Claim, Label};
use crate::codec::Reader;
use crate::magic;
use crate::{Error, Result};

const VERSION: u8 = 1;
const WHAT: &str = "flow recording";
/// How many proofs a writer remembers having written. It may write an older one again.
const MAX_PROOFS: usize = 256;

/// Writes a recording. Give it a buffered writer.
#[derive(Debug)]
pub struct RecordingWriter<W> {
    output: W,
    /// The proofs that `write_received` has written, the latest last.
    proofs: VecDeque<Label>,
    latest_block: Option<Block>,
}

/// Reads a recording. Give it a buffered reader. Its packets are **not verified**.
#[derive(Debug)]
pub struct RecordingReader<R> {
    input: R,
    packet: Vec<u8>,
    is_cut_short: bool,
}

impl<W: Write> RecordingWriter<W> {
    /// Writes the header.
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(&[magic::RECORDING, &[VERSION]].concat())?;
        Ok(Self { output, proofs: VecDeque::new(), latest_block: None })
    }

    /// Appends one packet.
    pub fn write(&mut self, packet: &[u8]) -> io::Result<()> {
        let len = u16::try_from(packet.len()).map_err(io::Error::other)?;
        self.output.write_all(&len.to_be_bytes())?;
        self.output.write_all(packet)
    }

    /// Appends what a verifier has delivered: the bytes of `packet`, or of an announcement. If a
    /// compact packet's proof is not in this recording yet, an announcement with it goes first. So
    /// a recording that begins in the middle of a flow verifies alone.
    #[doc(hidden)]
    pub fn write_received(&mut self, wire: &[u8], packet: Option<&Packet>) -> io::Result<()> {
        let claim = Claim::parse(wire).map_err(io::Error::other)?;
        if !self.proofs.iter().rev().any(|label| *label == claim.label()) {
            if let (None, Some(packet)) = (claim.context, packet) {
                self.write(&claim.announcement(packet.flow.key, packet.name, packet.proof))?;
            }
            if self.proofs.len() == MAX_PROOFS {
                self.proofs.pop_front();
            }
            self.proofs.push_back(claim.label());
        }
        self.latest_block = Some(claim.block);
        self.write(wire)
    }

    /// Whether `wire` is of the same block as the last packet of `write_received`. A recording that
    /// ended before it would seem to have lost it.
    #[doc(hidden)]
    pub fn is_in_block_of(&self, wire: &[u8]) -> bool {
        Claim::parse(wire).is_ok_and(|claim| Some(claim.block) == self.latest_block)
    }

    /// The writer, to flush or to sync.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.output
    }
}

impl<R: Read> RecordingReader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self> {
        let mut reader = Self { input, packet: Vec::new(), is_cut_short: false };
        reader.fill(magic::RECORDING.len() + 1)?;
        if let Some(version) = reader.packet.strip_prefix(magic::RECORDING) {
            Reader::new(WHAT, version).version(VERSION)?;
            return Ok(reader);
        }
        if is_capture(&reader.packet) {
            return Err(Error::malformed(
                WHAT,
                "it is a packet capture, which `flow verify --pcap` reads",
            ));
        }
        let start = std::mem::take(&mut reader.packet);
        reader.fill(4096)?;
        Err(Error::malformed(WHAT, magic::mismatch(&[start, reader.packet].concat())))
    }

    /// The next packet, or `None` at the end.
    pub fn next_packet(&mut self) -> Result<Option<&[u8]>> {
        self.fill(2)?;
        let [high, low] = self.packet[..] else {
            self.is_cut_short |= !self.packet.is_empty();
            return Ok(None);
        };
        let len = u16::from_be_bytes([high, low]).into();
        self.fill(len)?;
        self.is_cut_short |= self.packet.len() < len;
        Ok((self.packet.len() == len).then_some(&self.packet))
    }

    /// Whether the recording ended inside a packet.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    fn fill(&mut self, len: usize) -> Result<()> {
        self.packet.clear();
        let read = self.input.by_ref().take(len as u64).read_to_end(&mut self.packet);
        read.map(drop).map_err(Error::io("read", Path::new("the recording")))
    }
}
