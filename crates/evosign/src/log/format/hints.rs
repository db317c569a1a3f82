//! A segment's `.hints` file: for each seal that has chunks, its period, a length, and its details.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::segment::{HINTS_MAGIC, Segment, VERSION, open_regular};
use crate::codec::{Reader, Writer};
use crate::{Error, Result};

const FRAME_LEN: u64 = 12;
/// Twice what the largest seal needs.
const MAX_DETAILS: u64 = 6 << 20;

pub(in crate::log) struct Hints {
    path: PathBuf,
    /// `None` if all is pruned.
    file: Option<File>,
    details: BTreeMap<u64, Range<u64>>,
    pub(in crate::log) has_header: bool,
}

pub(in crate::log) fn header() -> Vec<u8> {
    [HINTS_MAGIC, &[VERSION]].concat()
}

pub(in crate::log) fn framed(period: u64, details: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(FRAME_LEN as usize + details.len());
    bytes.put_u64(period);
    bytes.put_sized(details);
    bytes
}

impl Hints {
    /// Finds where each seal's details lie, as far as the file is whole.
    pub(in crate::log) fn open(segment: &Segment) -> Result<Self> {
        let path = segment.hints();
        let file = match open_regular(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            file => Some(file.map_err(Error::io("open", &path))?),
        };
        let len =
            file.as_ref().map(File::metadata).transpose().map_err(Error::io("read", &path))?;
        let len = len.map_or(0, |about| about.len());
        let mut hints = Self { path, file, details: BTreeMap::new(), has_header: false };
        let mut at = header().len() as u64;
        hints.has_header = len >= at && hints.read(0..at)? == header();
        while hints.has_header && at + FRAME_LEN <= len {
            let frame = hints.read(at..at + FRAME_LEN)?;
            let mut frame = Reader::new("hints", &frame);
            let (period, size) = (frame.u64()?, u64::from(frame.u32()?));
            let details = at + FRAME_LEN..at + FRAME_LEN + size;
            let in_order = hints.details.last_key_value().is_none_or(|(last, _)| *last < period);
            if !(1..=MAX_DETAILS).contains(&size) || details.end > len || !in_order {
                break;
            }
            at = details.end;
            hints.details.insert(period, details);
        }
        Ok(hints)
    }

    /// The details of a seal, unless they are pruned.
    pub(in crate::log) fn details(&self, period: u64) -> Result<Option<Vec<u8>>> {
        self.part(period, 0..u64::MAX)
    }

    /// As much of `part` as a seal's details have.
    pub(in crate::log) fn part(&self, period: u64, part: Range<u64>) -> Result<Option<Vec<u8>>> {
        let within = |all: &Range<u64>| {
            let at = |offset| all.start.saturating_add(offset).min(all.end);
            self.read(at(part.start)..at(part.end))
        };
        self.details.get(&period).map(within).transpose()
    }

    pub(in crate::log) fn periods(&self) -> impl Iterator<Item = u64> {
        self.details.keys().copied()
    }

    /// Where the details of the seals before `period` end, or 0 if the file has no header.
    pub(in crate::log) fn end_before(&self, period: u64) -> u64 {
        let empty = if self.has_header { header().len() as u64 } else { 0 };
        self.details.range(..period).next_back().map_or(empty, |(_, details)| details.end)
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let read =
            self.file.as_ref().map_or(Ok(()), |file| file.read_exact_at(&mut bytes, range.start));
        read.map_err(Error::io("read", &self.path))?;
        Ok(bytes)
    }
}
