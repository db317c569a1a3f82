//! How a seal names a file, and a place in one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::Tag;

/// Keeps sums of offsets and of line numbers far from overflow.
const MAX_POSITION: u64 = 1 << 62;

pub(in crate::log) type FileId = [u8; 16];

/// Identifies one sealed file through every rename, by a serial and the path at which it was first
/// sealed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::log) struct FileName {
    /// Tells apart the files that one path holds over time.
    pub(in crate::log) serial: u64,
    pub(in crate::log) path: PathBuf,
}

/// A place between two bytes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::log) struct Position {
    pub(in crate::log) offset: u64,
    /// The line of the next byte, from 1.
    pub(in crate::log) line: u64,
    pub(in crate::log) mid_line: bool,
}

impl FileName {
    pub(in crate::log) fn id(&self) -> FileId {
        let hash =
            Tag::LOG_FILE.hash(&[&self.serial.to_be_bytes(), self.path.as_os_str().as_bytes()]);
        *hash.first_chunk().expect("16 of 32 bytes")
    }

    pub(in crate::log) fn write(&self, out: &mut impl Writer) {
        out.put_varint(self.serial);
        write_path(&self.path, out);
    }

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self { serial: reader.varint()?, path: read_path(reader)? })
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::START
    }
}

impl Position {
    pub(in crate::log) const START: Self = Self { offset: 0, line: 1, mid_line: false };

    /// The last line that has a byte before this place.
    pub(in crate::log) fn last_line(self) -> u64 {
        self.line - u64::from(!self.mid_line)
    }

    pub(in crate::log) fn write(self, out: &mut impl Writer) {
        out.put_varint(self.offset);
        out.put_varint(self.line);
        out.put_u8(self.mid_line.into());
    }

    pub(in crate::log) fn read(reader: &mut Reader) -> Result<Self> {
        let (offset, line) =
            (reader.varint_in(0..=MAX_POSITION)?, reader.varint_in(1..=MAX_POSITION)?);
        Ok(Self { offset, line, mid_line: reader.flag()? })
    }
}

pub(in crate::log) fn read_path(reader: &mut Reader) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(reader.short()?).into())
}

pub(in crate::log) fn write_path(path: &Path, out: &mut impl Writer) {
    out.put_short(path.as_os_str().as_bytes());
}
