//! The frames of a pcap or pcapng file.

use std::borrow::Cow;
use std::io::{self, Chain, Cursor, Read};
use std::path::Path;
use std::time::Duration;

use pcap_file::DataLink;
use pcap_file::pcap::{PcapReadError, PcapReader};
use pcap_file::pcapng::blocks::{Block, ENHANCED_PACKET_BLOCK, PACKET_BLOCK, SIMPLE_PACKET_BLOCK};
use pcap_file::pcapng::{PcapNgReadError, PcapNgReader};

use crate::{Error, Result, Timestamp, magic};

pub(super) const WHAT: &str = "packet capture";
const PCAPNG: u32 = 0x0a0d_0d0a;
/// With times in microseconds, and in nanoseconds. Either may be in either byte order.
const PCAP: [u32; 2] = [0xa1b2_c3d4, 0xa1b2_3c4d];
/// Enough of a wrong file to say what it is.
const START_LEN: u64 = 4096;

pub(super) struct Frames<R: Read> {
    reader: Reader<Chain<Cursor<Vec<u8>>, R>>,
    /// The bytes of the latest frame.
    bytes: Vec<u8>,
    is_cut_short: bool,
}

enum Reader<R: Read> {
    Pcap(PcapReader<R>),
    PcapNg(PcapNgReader<R>),
}

pub(super) struct Frame<'a> {
    pub(super) link: DataLink,
    pub(super) time: Option<Timestamp>,
    pub(super) bytes: &'a [u8],
    /// It was longer on the wire.
    pub(super) is_truncated: bool,
}

/// A frame as a file has it.
struct Record<'a> {
    link: DataLink,
    since_1970: Option<Duration>,
    bytes: Cow<'a, [u8]>,
    len_on_the_wire: u32,
}

/// Whether a file that starts so is pcap or pcapng.
pub fn is_capture(start: &[u8]) -> bool {
    start.first_chunk().map(|mark| u32::from_be_bytes(*mark)).is_some_and(|mark| {
        mark == PCAPNG || PCAP.contains(&mark) || PCAP.contains(&mark.swap_bytes())
    })
}

impl<R: Read> Frames<R> {
    pub(super) fn new(mut input: R) -> Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(START_LEN).read_to_end(&mut start).map_err(unreadable)?;
        if !is_capture(&start) {
            let what_it_is = magic::mismatch(&start);
            return Err(Error::malformed(WHAT, format!("{what_it_is}; pcap and pcapng are read")));
        }
        let is_pcapng = start.starts_with(&PCAPNG.to_be_bytes());
        let whole = Cursor::new(start).chain(input);
        let reader = match is_pcapng {
            true => PcapNgReader::new(whole).map(Reader::PcapNg).map_err(from_pcapng),
            false => PcapReader::new(whole).map(Reader::Pcap).map_err(from_pcap),
        };
        Ok(Self { reader: reader.map_err(unreadable)?, bytes: Vec::new(), is_cut_short: false })
    }

    /// The next frame, or `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<Frame<'_>>> {
        loop {
            let record = match self.reader.next() {
                None => return Ok(None),
                Some(Ok(Some(record))) => record,
                Some(Ok(None)) => continue,
                Some(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.is_cut_short = true;
                    return Ok(None);
                }
                Some(Err(error)) => return Err(unreadable(error)),
            };
            // A simple block of pcapng may be longer than its frame, by its padding.
            let len = record.bytes.len().min(record.len_on_the_wire as usize);
            self.bytes.clear();
            self.bytes.extend_from_slice(&record.bytes[..len]);
            return Ok(Some(Frame {
                link: record.link,
                time: record
                    .since_1970
                    .and_then(|time| Timestamp::UNIX_EPOCH.checked_add(time).ok()),
                bytes: &self.bytes,
                is_truncated: len < record.len_on_the_wire as usize,
            }));
        }
    }

    pub(super) fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }
}

impl<R: Read> Reader<R> {
    /// `None` at the end, and `Ok(None)` for a block that has no frame.
    fn next(&mut self) -> Option<io::Result<Option<Record<'_>>>> {
        Some(match self {
            Self::Pcap(reader) => {
                let link = reader.header().datalink;
                reader.next_packet()?.map_err(from_pcap).map(|packet| {
                    let (since_1970, len_on_the_wire) =
                        (Some(packet.timestamp()), packet.orig_len());
                    Some(Record { link, since_1970, bytes: packet.into_data(), len_on_the_wire })
                })
            }
            Self::PcapNg(reader) => {
                reader.next_raw_block()?.map_err(from_pcapng).and_then(|(raw, state)| {
                    if ![ENHANCED_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, PACKET_BLOCK]
                        .contains(&raw.type_)
                    {
                        return Ok(None);
                    }
                    let (interface, since_1970, bytes, len_on_the_wire) = match raw
                        .try_into_block(state)
                        .map_err(damaged)?
                    {
                        Block::EnhancedPacket(it) => {
                            (it.interface_id, Some(it.timestamp), it.data, it.original_len)
                        }
                        Block::Packet(it) => {
                            (it.interface_id.into(), Some(it.timestamp), it.data, it.original_len)
                        }
                        Block::SimplePacket(it) => (0, None, it.data, it.original_len),
                        _ => return Ok(None),
                    };
                    let interface = state.interfaces().get(interface as usize);
                    let link =
                        interface.ok_or_else(|| damaged("a frame has no interface"))?.linktype;
                    Ok(Some(Record { link, since_1970, bytes, len_on_the_wire }))
                })
            }
        })
    }
}

fn from_pcap(error: PcapReadError) -> io::Error {
    match error {
        PcapReadError::Io(error) => error,
        other => damaged(other),
    }
}

fn from_pcapng(error: PcapNgReadError) -> io::Error {
    match error {
        PcapNgReadError::Io(error) => error,
        other => damaged(other),
    }
}

fn damaged(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => Error::malformed(WHAT, format!("it is damaged ({error})")),
        io::ErrorKind::UnexpectedEof => Error::malformed(WHAT, "it ends inside its header"),
        _ => Error::io("read", Path::new("the capture"))(error),
    }
}
