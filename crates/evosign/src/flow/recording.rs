//! A recording: a header, then packets as they were on the wire, each behind a 16-bit length.

use std::io::{self, Read, Write};
use std::path::Path;

use crate::codec::Reader;
use crate::magic;
use crate::{Error, Result};

const VERSION: u8 = 1;
const WHAT: &str = "flow recording";

/// Writes a recording. Give it a buffered writer.
#[derive(Debug)]
pub struct RecordingWriter<W>(W);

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
        Ok(Self(output))
    }

    /// Appends one packet.
    pub fn write(&mut self, packet: &[u8]) -> io::Result<()> {
        let len = u16::try_from(packet.len()).map_err(io::Error::other)?;
        self.0.write_all(&len.to_be_bytes())?;
        self.0.write_all(packet)
    }

    /// The writer, to flush or to sync.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.0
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
