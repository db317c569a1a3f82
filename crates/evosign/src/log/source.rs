//! A log's bytes, read forwards through a bounded window and decompressed if need be.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::format::chunk::{MAX_BYTES, first_line};
use super::format::segment::open_regular;

/// The most that can be looked at in one go.
pub(super) const WINDOW: usize = 8 << 20;
const PAGE: usize = 4096;
const XZ_MEMORY: u64 = 256 << 20;

pub(super) struct Source {
    file: File,
    decoder: Option<Box<dyn Read + Send>>,
    /// For a plain file: its length when it was opened, so that a growing one still ends.
    limit: u64,
    buffer: Vec<u8>,
    spare: Vec<u8>,
    ahead: std::ops::Range<usize>,
    offset: u64,
    ended: bool,
    /// Why the bytes ended early. What was read before it is still good.
    pub(super) error: Option<io::Error>,
}

/// Bytes that no longer borrow from their source.
pub(super) struct Taken(Vec<u8>, std::ops::Range<usize>);

impl Taken {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Source {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = open_regular(path)?;

        // A plain log may start with any bytes, so a magic number alone does not decide.
        let decodes = || {
            Ok::<_, io::Error>(
                decoder(&file)?.is_some_and(|mut trial| trial.read(&mut [0; 64]).is_ok()),
            )
        };
        let decoder = if has_compressed_name(path) || decodes()? { decoder(&file)? } else { None };
        let limit = if decoder.is_some() { u64::MAX } else { file.metadata()?.len() };
        Ok(Self {
            file,
            decoder,
            limit,
            buffer: Vec::new(),
            spare: Vec::new(),
            ahead: 0..0,
            offset: 0,
            ended: false,
            error: None,
        })
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.decoder.is_some()
    }

    /// Ends a plain file after `len` bytes.
    pub(super) fn end_at(&mut self, len: u64) {
        if !self.is_compressed() {
            self.limit = self.limit.min(len);
        }
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// The bytes that are left, if that is known.
    pub(super) fn remaining(&self) -> Option<u64> {
        match self.ended {
            true => Some(self.ahead.len() as u64),
            false => (!self.is_compressed()).then(|| self.limit.saturating_sub(self.offset)),
        }
    }

    /// What lies ahead: at least `len` bytes, at most a window, unless the log ends first.
    pub(super) fn peek(&mut self, len: usize) -> &[u8] {
        if self.ahead.len() < len && !self.ended {
            // Reading half as much again spares a caller that creeps along a copy at each step.
            self.fill((len + len / 2).clamp(64 << 10, WINDOW + WINDOW / 8));
        }
        &self.buffer[self.ahead.clone()]
    }

    /// The next line, or as much of it as a piece can hold.
    pub(super) fn line(&mut self) -> &[u8] {
        let has_end = first_line(self.peek(PAGE)).ends_with(b"\n");
        first_line(self.peek(if has_end { 0 } else { MAX_BYTES }))
    }

    /// Moves on by `len` bytes, or to the end.
    pub(super) fn skip(&mut self, mut len: u64) {
        loop {
            let here = len.min(self.ahead.len() as u64);
            self.ahead.start += here as usize;
            (self.offset, len) = (self.offset + here, len - here);
            if len == 0 || self.ended {
                return;
            }
            if !self.is_compressed() {
                self.offset = self.offset.saturating_add(len).min(self.limit);
                return;
            }
            self.fill(256 << 10);
        }
    }

    /// Moves on by `len` bytes that have been peeked at, and hands them over with their buffer.
    pub(super) fn take(&mut self, len: usize) -> Taken {
        let (taken, rest) =
            (self.ahead.start..self.ahead.start + len, self.ahead.start + len..self.ahead.end);
        let buffer = std::mem::replace(&mut self.buffer, std::mem::take(&mut self.spare));
        self.buffer.resize(self.buffer.len().max(rest.len()), 0);
        self.buffer[..rest.len()].copy_from_slice(&buffer[rest.clone()]);
        (self.ahead, self.offset) = (0..rest.len(), self.offset + len as u64);
        Taken(buffer, taken)
    }

    /// Lets a buffer be used again.
    pub(super) fn give_back(&mut self, taken: Taken) {
        self.spare = taken.0;
    }

    /// Moves to `offset`, and says whether it got there.
    pub(super) fn seek(&mut self, offset: u64) -> bool {
        self.skip(offset.saturating_sub(self.offset));
        self.offset == offset
    }

    fn fill(&mut self, len: usize) {
        let len =
            len.min(usize::try_from(self.limit - self.offset).unwrap_or(len).saturating_add(1));
        if self.buffer.len() < len + PAGE {
            self.buffer.resize(len + PAGE, 0);
        }
        // The kernel copies fastest when the file and the buffer agree on the place in a page.
        let start = (self.offset as usize).wrapping_sub(self.buffer.as_ptr().addr()) % PAGE;
        self.buffer.copy_within(self.ahead.clone(), start);
        self.ahead = start..start + self.ahead.len();
        while self.ahead.len() < len && !self.ended {
            let at = self.offset + self.ahead.len() as u64;
            let room = ((len - self.ahead.len()) as u64).min(self.limit - at) as usize;
            let room = &mut self.buffer[self.ahead.end..][..room];
            let read = match &mut self.decoder {
                Some(decoder) => decoder.read(room),
                None => self.file.read_at(room, at),
            };
            match read {
                Ok(read) => (self.ahead.end, self.ended) = (self.ahead.end + read, read == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.error, self.ended) = (Some(error), true),
            }
        }
    }
}

pub(super) fn has_compressed_name(path: &Path) -> bool {
    path.extension().is_some_and(|own| ["gz", "zst", "xz"].iter().any(|known| own == *known))
}

/// A decoder for every member of the file, if it starts like gzip, Zstandard or xz.
fn decoder(file: &File) -> io::Result<Option<Box<dyn Read + Send>>> {
    let mut magic = [0; 6];
    file.read_at(&mut magic, 0)?;
    let reader = || {
        let mut file = file.try_clone()?;
        io::Seek::rewind(&mut file).map(|()| BufReader::with_capacity(64 << 10, file))
    };
    Ok(Some(match magic {
        [0x1f, 0x8b, 8, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader()?)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(reader()?)?)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            let stream = liblzma::stream::Stream::new_stream_decoder(
                XZ_MEMORY,
                liblzma::stream::CONCATENATED,
            )?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(reader()?, stream))
        }
        _ => return Ok(None),
    }))
}
