//! A log's bytes, read forwards through a bounded window and decompressed if need be.

mod unpack;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Instant;

pub(super) use unpack::Flaw;
use unpack::{Codec, Unpacker};

use super::format::chunk::{MAX_BYTES, first_line};
use crate::log::listed::open_regular;

/// The most that can be looked at in one go.
pub(super) const WINDOW: usize = 8 << 20;
const PAGE: usize = 4096;

/// Which bytes of a file are its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reading {
    /// The bytes as they are on the disk.
    Raw,
    /// The bytes that the file decompresses to. If it is not compressed, the bytes on the disk.
    Unpacked,
}

impl Reading {
    /// Guesses from `path` how a sealer of format version 1 read the file, which it did not sign.
    /// The file counts as plain text unless a part of its name says otherwise.
    pub(super) fn of_version_1(path: &Path) -> Self {
        let packed = ["gz", "gzip", "tgz", "zst", "zstd", "tzst", "xz", "txz", "tmp", "dat", "bin"];
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let extensions = name.split('.').skip(1).flat_map(|part| part.split('-'));
        // As in `app-20270131-gz`. Words such as `bin` also end the names of plain logs.
        let last_word = name.rsplit_once('-').map(|(_, word)| word);
        let last_word = last_word.filter(|word| word.contains('z'));
        if extensions.chain(last_word).any(|part| packed.contains(&part)) {
            Self::Unpacked
        } else {
            Self::Raw
        }
    }
}

pub(super) struct Source {
    file: File,
    decoder: Option<Unpacker>,
    /// For a plain file: its length when it was opened, so that a growing one still ends.
    limit: u64,
    buffer: Vec<u8>,
    ahead: Range<usize>,
    offset: u64,
    ended: bool,
    /// Decompressing stops at this time, as if the bytes had ended, and can be taken up again.
    pub(super) pause_at: Option<Instant>,
    /// Why the file could not be read to its end. What was read before is still good.
    pub(super) error: Option<io::Error>,
}

impl Source {
    pub(super) fn open(path: &Path, reading: Reading) -> io::Result<Self> {
        Self::of(open_regular(path)?, reading)
    }

    pub(super) fn of(file: File, reading: Reading) -> io::Result<Self> {
        let mut decoder = None;
        if reading == Reading::Unpacked {
            let mut start = [0; Codec::MAGIC_LEN];
            let len = file.read_at(&mut start, 0)?;
            if let Some(codec) = Codec::of(&start[..len]) {
                decoder = Some(Unpacker::new(codec, file.try_clone()?));
            }
        }
        let limit = if decoder.is_some() { u64::MAX } else { file.metadata()?.len() };
        Ok(Self {
            file,
            decoder,
            limit,
            buffer: Vec::new(),
            ahead: 0..0,
            offset: 0,
            ended: false,
            pause_at: None,
            error: None,
        })
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.decoder.is_some()
    }

    /// What is wrong with a compressed file, as far as it has been read.
    pub(super) fn flaw(&self) -> Option<&Flaw> {
        self.decoder.as_ref()?.flaw.as_ref()
    }

    /// Whether a gzip header so far has stored a name that is several words.
    pub(super) fn has_wordy_name(&self) -> bool {
        self.decoder.as_ref().is_some_and(|decoder| decoder.has_wordy_name)
    }

    /// Whether all bytes have been read, although some may still lie ahead.
    pub(super) fn has_ended(&self) -> bool {
        self.ended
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
            // Read half as much again, so that a caller that moves in small steps does not cause a
            // copy of the buffer at each one.
            self.fill((len + len / 2).clamp(PAGE, WINDOW + WINDOW / 8));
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
            if self.is_paused() {
                return;
            }
            self.fill(256 << 10);
        }
    }

    /// Moves to `offset`, and says whether it got there.
    pub(super) fn seek(&mut self, offset: u64) -> bool {
        self.skip(offset.saturating_sub(self.offset));
        self.offset == offset
    }

    fn is_paused(&self) -> bool {
        self.is_compressed() && self.pause_at.is_some_and(|time| Instant::now() >= time)
    }

    fn fill(&mut self, len: usize) {
        let len = len.min(
            usize::try_from(self.limit.saturating_sub(self.offset))
                .unwrap_or(len)
                .saturating_add(1),
        );
        if self.buffer.len() < len + PAGE {
            self.buffer.resize(len + PAGE, 0);
        }
        let start = aligned_start(&self.buffer, self.offset);
        self.buffer.copy_within(self.ahead.clone(), start);
        self.ahead = start..start + self.ahead.len();
        while self.ahead.len() < len && !self.ended && !self.is_paused() {
            let at = self.offset + self.ahead.len() as u64;
            let room =
                ((len - self.ahead.len()) as u64).min(self.limit.saturating_sub(at)) as usize;
            let room = &mut self.buffer[self.ahead.end..][..room];
            let read = match &mut self.decoder {
                Some(decoder) => decoder.read(room),
                None => self.file.read_at(room, at),
            };
            match read {
                Ok(read) => (self.ahead.end, self.ended) = (self.ahead.end + read, read == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.is_compressed() => {
                }
                Err(error) => (self.error, self.ended) = (Some(error), true),
            }
        }
    }
}

/// As much of `range` as a plain file has, read into `buffer`.
pub(super) fn read_aligned<'a>(
    file: &File,
    range: Range<u64>,
    buffer: &'a mut Vec<u8>,
) -> io::Result<&'a [u8]> {
    let len = (range.end - range.start) as usize;
    buffer.resize(buffer.len().max(len + PAGE), 0);
    let start = aligned_start(buffer, range.start);
    let (room, mut filled) = (&mut buffer[start..][..len], 0);
    while filled < len {
        match file.read_at(&mut room[filled..], range.start + filled as u64)? {
            0 => break,
            read => filled += read,
        }
    }
    Ok(&room[..filled])
}

/// The index in `buffer` that has the same place in its page as `offset` has in the file. The
/// kernel copies fastest when the two agree.
fn aligned_start(buffer: &[u8], offset: u64) -> usize {
    (offset as usize).wrapping_sub(buffer.as_ptr().addr()) % PAGE
}

/// Whether a file that begins with `start` looks compressed.
pub(super) fn looks_compressed(start: &[u8]) -> bool {
    Codec::of(start).is_some()
}

/// Whether `all`, a file's whole content, is the unfinished start of a compressor's magic bytes.
pub(super) fn is_stub(all: &[u8]) -> bool {
    let magics: [&[u8]; 4] = [b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0", b"BZh91"];
    magics.iter().any(|magic| all.len() < magic.len() && magic.starts_with(all))
}

/// The first offset from `offset` on that lies in no hole, which may be the end of the file.
pub(super) fn next_data(file: &File, offset: u64) -> u64 {
    match rustix::fs::seek(file, rustix::fs::SeekFrom::Data(offset)) {
        Ok(data) => data,
        Err(rustix::io::Errno::NXIO) => {
            file.metadata().map_or(offset, |about| about.len().max(offset))
        }
        Err(_) => offset,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_tells_whether_version_1_decompressed_a_file() {
        for name in ["app.log.1.gz", "app.log.gz-20270131", "app-20270131-gz"] {
            assert_eq!(Reading::of_version_1(name.as_ref()), Reading::Unpacked, "{name}");
        }
        for name in ["app.log", "gz", "mysql-bin", "xz-build.log"] {
            assert_eq!(Reading::of_version_1(name.as_ref()), Reading::Raw, "{name}");
        }
    }
}
