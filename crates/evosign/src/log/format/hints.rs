//! A segment's `.hints` file: for each seal that has chunks, its period, a length, and its details.

use std::collections::HashMap;
use std::io::{self};
use std::ops::Range;

use evosign_sys::read_start;

use super::record::{Record, details_hash};
use super::segment::Segment;
use crate::codec::Writer;
use crate::log::listed::open_regular;
use crate::magic;
use crate::{Error, Result};

const VERSION: u8 = 1;
const FRAME_LEN: usize = 12;
/// The most bytes that are read of a `.hints` file. A sealer begins a new one at 8 MiB, and no seal
/// adds more than 4 MiB.
const MAX_LEN: u64 = 16 << 20;

#[derive(Default)]
pub(in crate::log) struct Hints {
    bytes: Vec<u8>,
    /// By period: where the details lie, and whether they have the hash that their seal says.
    details: HashMap<u64, (Range<usize>, bool)>,
    /// Where the last details that belong to a seal end, or 0 if the file has no header.
    pub(in crate::log) end: usize,
    /// Details are missing, altered or out of place, in a way that pruning does not explain.
    pub(in crate::log) is_damaged: bool,
}

pub(in crate::log) fn header() -> Vec<u8> {
    [magic::HINTS, &[VERSION]].concat()
}

pub(in crate::log) fn framed(period: u64, details: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(FRAME_LEN + details.len());
    bytes.put_u64(period);
    bytes.put_sized(details);
    bytes
}

impl Hints {
    /// Finds the details of `records`, which are the segment's. It goes on past damage.
    pub(in crate::log) fn read(segment: &Segment, records: &[Record]) -> Result<Self> {
        let path = segment.hints();
        let read = open_regular(&path).and_then(|file| read_start(&file, MAX_LEN));
        match read {
            // Pruning removes the file once it has no details left.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::io("read", &path)(error)),
            Ok(mut bytes) => Ok(Self::parse(std::mem::take(&mut *bytes), records)),
        }
    }

    /// A seal's details, unless they are pruned or lost, and whether they are as it signed them.
    pub(in crate::log) fn details(&self, period: u64) -> Option<(&[u8], bool)> {
        self.details.get(&period).map(|(range, is_sound)| (&self.bytes[range.clone()], *is_sound))
    }

    /// The length of the file. What follows [`end`](Self::end) is of a seal that is not there yet.
    pub(in crate::log) fn len(&self) -> usize {
        self.bytes.len()
    }

    fn parse(bytes: Vec<u8>, records: &[Record]) -> Self {
        let with_details = || records.iter().filter(|record| record.details_len() > 0);
        let mut wanted: HashMap<[u8; FRAME_LEN], &Record> = HashMap::new();
        for record in with_details() {
            let mut frame = [0; FRAME_LEN];
            frame[..8].copy_from_slice(&record.period().to_be_bytes());
            frame[8..].copy_from_slice(&(record.details_len() as u32).to_be_bytes());
            wanted.insert(frame, record);
        }

        let start = if bytes.starts_with(&header()) { header().len() } else { 0 };
        let mut hints = Self { end: start, ..Self::default() };
        let (mut at, mut unsound_bytes) = (start, 0);
        while !wanted.is_empty()
            && let Some(frame) = bytes.get(at..).and_then(<[u8]>::first_chunk)
        {
            let Some(record) = wanted.remove(frame) else {
                at += 1;
                continue;
            };
            let range = at + FRAME_LEN..at + FRAME_LEN + record.details_len();
            // The bound keeps frames that overlap from costing quadratic time.
            let Some(details) = bytes.get(range.clone()).filter(|_| unsound_bytes < 2 * MAX_LEN)
            else {
                at += 1;
                continue;
            };
            let is_sound = details_hash(details) == record.header.details;
            hints.is_damaged |= !is_sound || at != hints.end || start == 0;
            hints.end = range.end;
            // Unsound details may have been cut short, so search for the next frame from their
            // start.
            at = if is_sound { range.end } else { range.start };
            unsound_bytes += if is_sound { 0 } else { range.len() as u64 };
            hints.details.insert(record.period(), (range, is_sound));
        }

        // Pruning drops details only from the front, and removes a file that has none left.
        let is_there = |record: &&Record| hints.details.contains_key(&record.period());
        let mut kept = with_details().skip_while(|record| !is_there(record)).peekable();
        hints.is_damaged |= match kept.peek() {
            Some(_) => !kept.all(|record| is_there(&record)),
            None => {
                with_details().next().is_some() && !is_of_a_later_seal(&bytes[start..], records)
            }
        };
        Self { bytes, ..hints }
    }
}

/// Whether `frames` begin with details that were written for a seal after all of `records`.
fn is_of_a_later_seal(frames: &[u8], records: &[Record]) -> bool {
    let period = frames.first_chunk().copied().map(u64::from_be_bytes);
    period.zip(records.last()).is_some_and(|(period, last)| period == last.period() + 1)
}
