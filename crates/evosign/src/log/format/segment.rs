//! The folder of seals: *segments* named by their first period, each of a bounded size.
//!
//! `N.seals` holds the records and stays until it is dropped. `N.hints` holds their seeds and hints, and
//! can be pruned. `N.index`, written when a segment is full, only says which lines to look for.
//! `N.tracks` is the sealer's own memory of many files, and no verifier reads it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use evosign_sys::read_start;
use jiff::Timestamp;

use super::record::{FRAME_LEN, Frame, MAX_ENTRIES, Record};
use crate::codec::{Reader, Writer};
use crate::log::listed::open_regular;
use crate::magic;
use crate::{Error, Fingerprint, Result};

pub(in crate::log) const INDEX_HEADER: &str = "evosign log index 1\n";
const PRUNING: &str = ".evosign-pruning";
/// The format version of `.seals` files. Version 1, which is still read, has no policies, events or
/// alarms.
pub(in crate::log) const VERSION: u8 = 2;
/// The largest `.seals` file that is read. A sealer begins a new segment after 1 MiB plus room to
/// restate its open files, and stays within about 20 MiB.
const MAX_LEN: usize = 32 << 20;
/// The most bytes of expanded proofs in one segment. A sealer stays far below this; the limit
/// bounds the memory that a forged segment can take.
const MAX_PROOF_BYTES: usize = 96 << 20;

/// The files of one segment.
#[derive(Clone)]
pub(in crate::log) struct Segment {
    folder: PathBuf,
    pub(in crate::log) first_period: u64,
}

/// A segment's records. Nothing here is verified.
#[derive(Default)]
pub(in crate::log) struct Contents {
    /// 0 if the header is damaged.
    pub(in crate::log) version: u8,
    /// The public key in binary form, unless the header is damaged.
    pub(in crate::log) key: Option<Vec<u8>>,
    pub(in crate::log) records: Vec<Record>,
    /// The offsets at which bytes that are no record begin.
    pub(in crate::log) damage: Vec<usize>,
    /// The bytes of the last record. If there is none, an empty range where the first would start.
    pub(in crate::log) last: std::ops::Range<usize>,
    pub(in crate::log) len: usize,
    /// It ends in the start of a record, as a crash or a write in progress leaves it.
    pub(in crate::log) torn: bool,
}

/// The segments of a folder, in order.
pub(in crate::log) fn list(folder: &Path) -> Result<Vec<Segment>> {
    list_by(folder, "seals")
}

/// The place among `segments` of the one that would hold `period`, or 0 if all begin after it.
pub(in crate::log) fn place_of(period: u64, segments: &[Segment]) -> usize {
    segments.partition_point(|segment| segment.first_period <= period).saturating_sub(1)
}

/// The segments that have a file with this extension, in order.
pub(in crate::log) fn list_by(folder: &Path, extension: &str) -> Result<Vec<Segment>> {
    let failed = Error::io("list", folder);
    let mut segments = Vec::new();
    for entry in fs::read_dir(folder).map_err(&failed)? {
        let name = entry.map_err(&failed)?.file_name();
        let number = name.to_str().and_then(|name| name.split_once('.')?.0.parse().ok());
        let segment = number.map(|first_period| Segment::new(folder, first_period));
        segments.extend(segment.filter(|segment| segment.path(extension).ends_with(&name)));
    }
    segments.sort_by_key(|segment| segment.first_period);
    Ok(segments)
}

/// Locks the folder against a pruner until the result is dropped. Anyone who can read the folder
/// can hold its lock, so this goes on without the lock after 50 ms, unless a pruner has left its
/// marker file, which takes write access.
pub(in crate::log) fn lock(folder: &Path) -> Result<File> {
    let (file, began) = (File::open(folder).map_err(Error::io("lock", folder))?, Instant::now());
    while let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
        if began.elapsed() > Duration::from_millis(50) && !folder.join(PRUNING).exists() {
            break;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(file)
}

/// Runs `prune` with the folder locked and the marker file in place, which makes a sealer wait.
pub(in crate::log) fn while_sealer_waits<T>(
    folder: &Path,
    prune: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (failed, mark) = (Error::io("lock", folder), folder.join(PRUNING));
    let _lock =
        File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).map_err(&failed)?;
    // Go on if the marker cannot be made: pruning must also work on a full disk.
    File::create_new(&mark).ok();
    let pruned = prune();
    fs::remove_file(&mark).ok();
    pruned
}

/// The start of a `.seals` file.
pub(in crate::log) fn header(key: &[u8]) -> Vec<u8> {
    let mut header = [magic::SEALS, &[VERSION]].concat();
    header.put_sized(key);
    header
}

impl Segment {
    pub(in crate::log) fn new(folder: &Path, first_period: u64) -> Self {
        Self { folder: folder.to_owned(), first_period }
    }

    pub(in crate::log) fn seals(&self) -> PathBuf {
        self.path("seals")
    }

    pub(in crate::log) fn hints(&self) -> PathBuf {
        self.path("hints")
    }

    pub(in crate::log) fn index(&self) -> PathBuf {
        self.path("index")
    }

    pub(in crate::log) fn tracks(&self) -> PathBuf {
        self.path("tracks")
    }

    pub(in crate::log) fn read(&self) -> Result<Contents> {
        Contents::parse(&self.bytes()?)
    }

    /// The period and the time that each seal claims. This is much quicker than [`read`](Self::read).
    pub(in crate::log) fn dates(&self) -> Result<Vec<(u64, Timestamp)>> {
        let (bytes, mut dates) = (self.bytes()?, Vec::new());
        let mut front =
            Reader::new("file of seals", bytes.get(magic::SEALS.len() + 1..).unwrap_or_default());
        let mut rest =
            front.sized().map_or(&bytes[..], |_| &bytes[bytes.len() - front.remaining()..]);
        while let Frame::Whole(body) = Frame::at(rest)
            && let Ok(date) = Record::date_in(body)
        {
            dates.push(date);
            rest = &rest[FRAME_LEN + body.len()..];
        }
        if matches!(Frame::at(rest), Frame::Torn) {
            return Ok(dates);
        }
        let records = Contents::parse(&bytes).unwrap_or_default().records;
        Ok(records.iter().map(|record| (record.period(), record.header.time)).collect())
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        let path = self.seals();
        let read = open_regular(&path).and_then(|file| read_start(&file, MAX_LEN as u64 + 1));
        // Seals are public, so their bytes need not be wiped.
        let bytes = std::mem::take(&mut *read.map_err(Error::io("read", &path))?);
        Error::check_limit("bytes in a file of seals", bytes.len(), MAX_LEN)?;
        Ok(bytes)
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{:020}.{extension}", self.first_period))
    }
}

impl Contents {
    pub(in crate::log) fn fingerprint(&self) -> Option<Fingerprint> {
        self.key.as_deref().map(Fingerprint::of_encoded)
    }

    /// Parses a `.seals` file. After damage it goes on at the next place that looks like a record.
    fn parse(bytes: &[u8]) -> Result<Self> {
        let mut contents = Self { len: bytes.len(), ..Self::default() };
        if let Some(rest) = bytes.strip_prefix(magic::SEALS) {
            let mut reader = Reader::new("file of seals", rest);
            let version = if rest.first() == Some(&1) { 1 } else { VERSION };
            match reader.version(version).and_then(|()| reader.sized()) {
                Err(newer @ Error::NewerFormat { .. }) => return Err(newer),
                Ok(key) => (contents.version, contents.key) = (version, Some(key.to_vec())),
                Err(_) => {}
            }
        }
        let mut at = contents.key.as_deref().map_or(0, |key| header(key).len());
        contents.last = at..at;
        let blank_from = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        let (mut in_damage, mut proof_bytes, mut entries) = (false, 0, 0);
        while at < bytes.len() {
            let frame = Frame::at(&bytes[at..]);
            if let Frame::Whole(body) = frame
                && let Ok(record) = Record::read(body, contents.records.last())
            {
                proof_bytes += record.signature.proof.len();
                Error::check_limit(
                    "bytes of proofs in a file of seals",
                    proof_bytes,
                    MAX_PROOF_BYTES,
                )?;
                entries += record.entries.len();
                Error::check_limit("entries in a file of seals", entries, MAX_ENTRIES)?;
                contents.records.push(record);
                contents.last = at..at + FRAME_LEN + body.len();
                (at, in_damage) = (contents.last.end, false);
            } else if !in_damage && (matches!(frame, Frame::Torn) || at >= blank_from) {
                contents.torn = true;
                break;
            } else {
                if !in_damage {
                    contents.damage.push(at);
                }
                in_damage = true;
                // Skipping a framed body whole keeps the search linear.
                at += if let Frame::Whole(body) = frame { FRAME_LEN + body.len() } else { 1 };
            }
        }
        Ok(contents)
    }
}
