//! Decompresses a file member by member, and watches what lies between and around the members.
//!
//! gzip and Zstandard have room for bytes that decompress to nothing. Text in there is seen by
//! whoever opens the file with the wrong tool, and no seal covers it.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;

use super::next_data;
use crate::log::skip::has_text;

/// The memory limit of a decompressor, as a power of two: 256 MiB.
const MEMORY_LOG: u32 = 28;
const BUFFER: usize = 64 << 10;
/// The most bytes allowed in a gzip header's extra field. `bgzip` stores block sizes there.
const HARMLESS_LEN: usize = 8;
const MAX_SKIPPABLE: usize = 16 << 20;
/// The end of the table that makes a Zstandard file seekable.
const SEEK_TABLE_END: [u8; 4] = [0xb1, 0xea, 0x92, 0x8f];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

/// What is wrong with a compressed file, as far as it has been read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::log) enum Flaw {
    /// It ends in the middle of a member, as it does while it is being written.
    Unfinished,
    Corrupt(String),
    /// It has bytes that are no part of its content. This says where.
    Smuggled(&'static str),
    /// It needs more memory than a decompressor is given.
    TooWide,
}

/// A reader of a compressed file's content. It gives [`io::ErrorKind::WouldBlock`] now and then, so
/// that the caller can put a slow file aside; read again to go on. Bad data ends the content and
/// sets `flaw`. Only a failure to read the file itself is another error.
pub(super) struct Unpacker {
    codec: Codec,
    /// The member being read, or `None` at the end of the file.
    member: Option<Member>,
    /// Where the current member starts in the file.
    start: u64,
    is_padded: bool,
    /// The members that have had content, and whether the current one has.
    members: u64,
    has_content: bool,
    /// The file name in the header of the first gzip member that had no content.
    empty_name: Option<Vec<u8>>,
    /// The size that a skipped frame has stated for the next real one.
    stated_size: Option<u32>,
    /// A gzip header stores a file name with a blank in it. The caller should treat that as hidden
    /// text unless the log's own name has a blank.
    pub(super) has_wordy_name: bool,
    pub(super) flaw: Option<Flaw>,
}

enum Member {
    Between(Input),
    Gzip(Box<GzDecoder<Input>>),
    Zstd(zstd::Decoder<'static, Input>),
    Xz(XzDecoder<Input>),
    Bzip2(BzDecoder<Input>),
}

/// The compressed bytes.
struct Input {
    file: File,
    buffer: Vec<u8>,
    ahead: Range<usize>,
    position: u64,
    may_read: bool,
}

impl Flaw {
    pub(in crate::log) const IN_GZIP_HEADER: Self = Self::Smuggled("in its gzip header");
}

impl Codec {
    pub(super) const MAGIC_LEN: usize = 6;

    /// The compressor that writes files which begin with `start`.
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }
}

impl Unpacker {
    pub(super) fn new(codec: Codec, file: File) -> Self {
        let input =
            Input { file, buffer: vec![0; BUFFER], ahead: 0..0, position: 0, may_read: true };
        let member = Some(Member::Between(input));
        Self {
            codec,
            member,
            start: 0,
            is_padded: false,
            members: 0,
            has_content: false,
            empty_name: None,
            stated_size: None,
            has_wordy_name: false,
            flaw: None,
        }
    }

    /// Takes one step towards the next member. Gives `None` at the end of the file.
    fn advance(&mut self, mut input: Input) -> io::Result<Option<Member>> {
        let zeros = match input.fill_buf() {
            Ok([]) => return Ok(None),
            Ok(bytes) => bytes.iter().take_while(|byte| **byte == 0).count(),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                return Ok(Some(Member::Between(input)));
            }
            Err(error) => return Err(error),
        };
        if zeros > 0 {
            input.consume(zeros);
            self.is_padded = true;
            input.skip_hole();
            return Ok(Some(Member::Between(input)));
        }
        let front = input.peek(0, 8)?;
        // Only xz goes on after padding. With the others, a reader would never see these lines.
        if Codec::of(&front) != Some(self.codec) || (self.is_padded && self.codec != Codec::Xz) {
            let is_cut = front.len() < Codec::MAGIC_LEN
                && !front[0].is_ascii_alphanumeric()
                && !self.is_padded;
            self.note(if is_cut { Flaw::Unfinished } else { Flaw::Smuggled("after its end") });
            return Ok(None);
        }
        (self.start, self.is_padded, self.has_content) = (input.position, false, false);
        Ok(Some(match (self.codec, &front[..]) {
            (Codec::Zstd, &[0x50..=0x5f, _, _, _, a, b, c, d]) => {
                self.skip_frame(&mut input, u32::from_le_bytes([a, b, c, d]))?;
                Member::Between(input)
            }
            (Codec::Zstd, _) => {
                let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                decoder.window_log_max(MEMORY_LOG)?;
                Member::Zstd(decoder)
            }
            (Codec::Gzip, _) => Member::Gzip(Box::new(GzDecoder::new(input))),
            (Codec::Bzip2, _) => Member::Bzip2(BzDecoder::new(input)),
            (Codec::Xz, _) => {
                let stream = liblzma::stream::Stream::new_stream_decoder(1 << MEMORY_LOG, 0)?;
                Member::Xz(XzDecoder::new_stream(input, stream))
            }
        }))
    }

    fn skip_frame(&mut self, input: &mut Input, len: u32) -> io::Result<()> {
        let len = len as usize;
        let payload = input.peek(8, len.min(MAX_SKIPPABLE))?;
        // `pzstd` puts the size of each frame in front of it.
        let size =
            <[u8; 4]>::try_from(&payload[..]).ok().filter(|_| len == 4).map(u32::from_le_bytes);
        let is_size = size.is_some() && self.stated_size.is_none();
        if is_size {
            self.stated_size = size;
        }
        let is_harmless = is_size
            || (payload.len() == len
                && (self.is_seek_table(&payload) || payload.iter().all(|byte| *byte == 0)));
        if !is_harmless {
            self.note(Flaw::Smuggled("in a frame that Zstandard skips"));
        }
        (input.position, input.ahead) = (input.position + 8 + len as u64, 0..0);
        Ok(())
    }

    /// Whether `payload` lists the frames before it, with their true sizes.
    fn is_seek_table(&self, payload: &[u8]) -> bool {
        let Some((entries, [a, b, c, d, flags, end @ ..])) = payload.split_last_chunk::<9>() else {
            return false;
        };
        let (count, entry_len) = (
            u64::from(u32::from_le_bytes([*a, *b, *c, *d])),
            if flags & 0x80 == 0 { 8 } else { 12 },
        );
        let sizes = entries
            .chunks_exact(entry_len)
            .map(|entry| u64::from(u32::from_le_bytes([entry[0], entry[1], entry[2], entry[3]])));
        *end == SEEK_TABLE_END
            && count == self.members
            && entries.len() as u64 == count * entry_len as u64
            && sizes.sum::<u64>() == self.start
            && !has_text(payload, 8)
    }

    /// Finishes a member that has been read: checks its header for hidden text, and returns the
    /// input.
    fn leave(&mut self, member: Member) -> Input {
        match member {
            Member::Between(input) => input,
            Member::Zstd(decoder) => decoder.into_inner(),
            Member::Xz(decoder) => decoder.into_inner(),
            Member::Bzip2(decoder) => decoder.into_inner(),
            Member::Gzip(decoder) => {
                self.has_wordy_name |=
                    decoder.header().and_then(|header| header.filename()).is_some_and(|name| {
                        String::from_utf8_lossy(name).contains(char::is_whitespace)
                    });
                let has_text = match decoder.header() {
                    None => decoder.get_ref().position - self.start > 10 + HARMLESS_LEN as u64,
                    Some(header) => {
                        // A series of empty members with different names could spell out hidden
                        // text.
                        let name = header.filename().filter(|_| !self.has_content);
                        let is_only_a_name = name.is_some_and(|name| {
                            self.empty_name.get_or_insert_with(|| name.to_vec()) != name
                        });
                        is_only_a_name
                            || header.comment().is_some_and(|comment| !comment.is_empty())
                            || header.extra().is_some_and(|extra| extra.len() > HARMLESS_LEN)
                            || header.filename().is_some_and(|name| {
                                name.len() > 255 || name.iter().any(u8::is_ascii_control)
                            })
                    }
                };
                if has_text {
                    self.note(Flaw::IN_GZIP_HEADER);
                }
                decoder.into_inner()
            }
        }
    }

    fn note(&mut self, flaw: Flaw) {
        if matches!(self.flaw, None | Some(Flaw::Unfinished)) {
            self.flaw = Some(flaw);
        }
    }
}

impl Read for Unpacker {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Some(mut member) = self.member.take() else { return Ok(0) };
        let read = match &mut member {
            Member::Between(_) => Ok(0),
            Member::Gzip(decoder) => decoder.read(out),
            Member::Zstd(decoder) => decoder.read(out),
            Member::Xz(decoder) => decoder.read(out),
            Member::Bzip2(decoder) => decoder.read(out),
        };
        match read {
            Ok(0) => {
                let is_frame = matches!(member, Member::Zstd(_));
                let input = self.leave(member);
                if let Some(size) = self.stated_size.take_if(|_| is_frame)
                    && ![0, input.position - self.start].contains(&u64::from(size))
                {
                    self.note(Flaw::Smuggled("in a frame that Zstandard skips"));
                }
                self.member = self.advance(input)?;
                Err(io::ErrorKind::WouldBlock.into())
            }
            Err(error) if error.raw_os_error().is_some() => Err(error),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                self.note(flaw_of(&error));
                self.leave(member);
                Ok(0)
            }
            read => {
                if read.is_ok() && !std::mem::replace(&mut self.has_content, true) {
                    self.members += 1;
                }
                self.member = Some(member);
                read
            }
        }
    }
}

fn flaw_of(error: &io::Error) -> Flaw {
    let words = error.to_string();
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Flaw::Unfinished,
        // Zstandard reports its memory limit only in the text of the error.
        _ if words.contains("memory") => Flaw::TooWide,
        _ => Flaw::Corrupt(words),
    }
}

impl Input {
    /// Jumps over a hole, since a sparse file can have any amount of padding at no cost.
    fn skip_hole(&mut self) {
        if self.ahead.is_empty() {
            self.position = next_data(&self.file, self.position);
        }
    }

    /// Up to `len` bytes from `offset` bytes ahead, without moving on.
    fn peek(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        let read = self.file.read_at(&mut bytes, self.position + offset)?;
        bytes.truncate(read);
        Ok(bytes)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ahead.is_empty() {
            if !std::mem::replace(&mut self.may_read, true) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            self.ahead = 0..self.file.read_at(&mut self.buffer, self.position)?;
            self.may_read = self.ahead.is_empty();
        }
        Ok(&self.buffer[self.ahead.clone()])
    }

    fn consume(&mut self, len: usize) {
        self.ahead.start += len;
        self.position += len as u64;
    }
}

impl Read for Input {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(out)?;
        self.consume(len);
        Ok(len)
    }
}
