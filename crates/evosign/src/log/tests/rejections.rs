//! Seals that are signed well and say whatever a test needs, and what the audit makes of them.

mod chains;
mod files;
mod proofs;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::key::Purpose;
use crate::log::format::chunk::Chunk;
use crate::log::format::entry::Entry;
use crate::log::format::place::{FileId, FileName, Position};
use crate::log::format::record::{Header, Record, details_hash};
use crate::log::format::segment::{self, Segment};
use crate::log::format::{chunk, hints};
use crate::log::{Audit, Checkpoint, FindingKind, Logs, Verdict};
use crate::{KeyOptions, Registry, SigningKey, TrustedKeys, hazmat, merkle};

const HOUR: Duration = Duration::from_secs(3600);
const SEED: chunk::Seed = [7; 16];
/// An hour that no clock has reached.
const FUTURE: u32 = 10_000_000;

/// A chain in memory, and a folder for its seals and its logs.
struct Chain {
    folder: tempfile::TempDir,
    key: SigningKey,
    /// Each with its seeds and hints, which are empty once pruned.
    seals: Vec<(Record, Vec<u8>)>,
    ends: HashMap<FileId, Position>,
}

impl Chain {
    fn new() -> Self {
        Self::of_key(1)
    }

    fn of_key(seed: u8) -> Self {
        let scheme = "product(ed25519, isum(3, ed25519))".parse().unwrap();
        let key = hazmat::key_from_seed(&scheme, &[seed; 32], &KeyOptions::new()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let chain = Self { folder, key, seals: Vec::new(), ends: HashMap::new() };
        ["logs", "seals"].iter().for_each(|name| fs::create_dir(chain.path(name)).unwrap());
        chain
    }

    /// Seals of nothing, at these hours.
    fn of_hours(hours: &[u32]) -> Self {
        hours.iter().fold(Self::new(), |chain, hour| chain.seal(*hour, &[]))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Appends a chunk to each named file. `a#1` is the second file at the path `a`.
    fn seal(self, hour: u32, chunks: &[(&str, &str)]) -> Self {
        self.seal_with(hour, chunks, |_, _| ())
    }

    /// The next seal is due an hour later.
    fn seal_with(
        mut self,
        hour: u32,
        chunks: &[(&str, &str)],
        edit: impl FnOnce(&mut Header, &mut Vec<Entry>),
    ) -> Self {
        let (mut entries, mut details) = (Vec::new(), Vec::new());
        for (name, text) in chunks {
            let (name, serial) = name.split_once('#').unwrap_or((name, "0"));
            let name =
                FileName { serial: serial.parse().unwrap(), path: self.path("logs").join(name) };
            let pieces: Vec<_> = chunk::split(text.as_bytes()).collect();
            let leaves = chunk::leaves(&SEED, &pieces);
            details.extend(SEED);
            details.extend(pieces.iter().zip(&leaves).flat_map(|(a, b)| chunk::hint(a, b)));
            let end = self.ends.entry(name.id()).or_insert(Position::START);
            let chunk = Chunk {
                file: name.id(),
                start: *end,
                len: text.len(),
                pieces: pieces.len(),
                open_len: text.rsplit('\n').next().unwrap().len(),
                late: false,
                idle: 0,
                root: merkle::root(leaves),
            };
            *end = chunk.end();
            entries.extend([Entry::File(name), Entry::Chunk(chunk)]);
        }
        let last = self.seals.len().checked_sub(1);
        let previous = last.map_or([0; 32], |last| self.checkpoint(last).seal);
        let mut header =
            Header { previous, time: at(hour), due: at(hour + 1), details: details_hash(&details) };
        edit(&mut header, &mut entries);
        let signature = self.key.sign_for(Purpose::Log, &header.content_of(&entries)).unwrap();
        self.key.evolve().unwrap();
        self.seals.push((Record { header, entries, signature }, details));
        self
    }

    fn checkpoint(&self, index: usize) -> Checkpoint {
        let (key, record) = (self.key.verifying_key().fingerprint(), &self.seals[index].0);
        Checkpoint {
            key,
            period: record.period(),
            seal: record.hash(key),
            time: record.header.time,
            received: None,
        }
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        let path = self.path("logs").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Writes the seals as the segment `number`.
    fn store(&self, number: u64) -> Segment {
        let segment = Segment::new(&self.path("seals"), number);
        let (mut seals, mut hints) =
            (segment::header(&self.key.verifying_key().to_bytes()), hints::header());
        for (record, details) in &self.seals {
            seals.extend(record.to_bytes(None));
            if !details.is_empty() {
                hints.extend(hints::framed(record.period(), details));
            }
        }
        fs::write(segment.seals(), seals).unwrap();
        fs::write(segment.hints(), &hints).unwrap();
        if hints == hints::header() {
            fs::remove_file(segment.hints()).unwrap();
        }
        segment
    }

    /// An audit of the folder of logs, as of the last seal.
    fn audit(&self) -> Audit {
        self.store(0);
        let until = self.seals.last().map_or(at(0), |(record, _)| record.header.time);
        Audit::new(self.path("seals"), Logs::new([self.path("logs")])).until(until)
    }

    fn keys(&self) -> TrustedKeys {
        let line = self.key.verifying_key().to_string();
        TrustedKeys::parse(line.as_bytes(), &Registry::new()).unwrap()
    }

    fn verdict(&self, with: impl FnOnce(Audit) -> Audit) -> Verdict {
        with(self.audit()).verify(&self.keys()).unwrap()
    }

    /// The kinds of the findings, the gravest first.
    fn findings(&self, with: impl FnOnce(Audit) -> Audit) -> String {
        let mut verdict = self.verdict(with);
        // Seals of nothing serve to test the chain, and are not meant to prove a line.
        if self.ends.is_empty() {
            verdict.findings.retain(|finding| finding.kind != FindingKind::NothingProven);
        }
        kinds(&verdict)
    }
}

fn at(hour: u32) -> Timestamp {
    Timestamp::from_second(1_600_000_000).unwrap() + hour * HOUR
}

fn kinds(verdict: &Verdict) -> String {
    verdict.findings.iter().map(|finding| finding.kind.to_string()).collect::<Vec<_>>().join(" ")
}

fn first_chunk(entries: &mut [Entry]) -> &mut Chunk {
    let Entry::Chunk(chunk) = &mut entries[1] else { panic!("the seal has no chunk") };
    chunk
}
