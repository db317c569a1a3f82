//! Brings the end of a folder of seals into agreement with the key, after a crash or damage.
//!
//! Invariant: the next seal goes only where a reader will find it whole. Damage that the key's copy
//! of the last seal cannot mend stays as evidence, and sealing goes on in a new segment.

use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::disk::write_at;
use super::state::Saved;
use super::writer::{SegmentWriter, write_details};
use crate::key::Purpose;
use crate::log::alarm::{Alarm, AlarmKind, Concern};
use crate::log::format::entry::Entry;
use crate::log::format::hints::Hints;
use crate::log::format::recap::Recap;
use crate::log::format::record::Record;
use crate::log::format::segment::{self, Contents, Segment};
use crate::log::listed::open_regular;
use crate::magic;
use crate::{Error, Result, VerifyingKey};

/// The end of a folder that is ready for the next seal.
pub(super) struct End {
    pub(super) writer: SegmentWriter,
    pub(super) recap: Recap,
    /// What the next seal must say about the repair.
    pub(super) findings: Vec<Entry>,
    /// The alarms in a seal that was put back from the key file, which its sealer never reported.
    pub(super) untold: Vec<Alarm>,
}

struct Repair<'a> {
    folder: &'a Path,
    key: &'a VerifyingKey,
    saved: &'a Saved,
    findings: Vec<Entry>,
}

/// Repairs the end of `folder` so that the seal of `period` can follow. `saved` is the key's copy
/// of the seal before it. Fails if the folder is ahead of the key, has another history, or lacks
/// more than that one seal.
pub(super) fn reconcile(
    folder: &Path,
    key: &VerifyingKey,
    period: u64,
    saved: &Saved,
    is_same_folder: bool,
) -> Result<End> {
    let mut repair = Repair { folder, key, saved, findings: Vec::new() };
    let segments = if folder.exists() { segment::list(folder)? } else { Vec::new() };
    let mut newest = repair.newest_seals(&segments)?;

    let last = newest.as_ref().and_then(|(_, contents)| contents.records.last());
    let (seals, hash) =
        last.map_or((0, [0; 32]), |last| (last.period() + 1, last.hash(key.fingerprint())));
    let is_one_short =
        seals + 1 == period && hash == saved.previous && (is_same_folder || !segments.is_empty());
    if seals > period {
        return Err(Error::KeyBehindSeals { period, seals });
    } else if !is_one_short && (seals, hash) != (period, saved.hash) {
        return Err(match seals {
            1.. if seals + 1 >= period => Error::ForkedSeals { period: seals - 1 },
            _ => Error::KeyAheadOfSeals { period, seals },
        });
    }
    let strays = segments.iter().filter(|segment| segment.first_period > saved.segment);
    if let Some(stray) = strays.clone().find(|segment| segment.first_period != period) {
        let remedy = format!(
            "{} is no part of the chain: move it out of the folder",
            stray.seals().display()
        );
        return Err(Error::malformed("folder of seals", remedy));
    }

    let mut writer = SegmentWriter::new(folder, key.to_bytes());
    if is_one_short {
        newest = Some(repair.put_back(&mut writer, seals, newest)?);
    }
    let recap =
        newest.as_ref().map_or_else(Recap::default, |(_, contents)| Recap::of(&contents.records));
    let put_back =
        newest.iter().filter(|_| is_one_short).filter_map(|(_, contents)| contents.records.last());
    let untold = put_back.flat_map(Record::alarms).collect();
    if let Some((segment, contents)) = newest
        && let Some(hints) = repair.check(&segment, &contents, period - 1)?
        && contents.version == segment::VERSION
        // If a crash left an empty segment for the next seal, create that again instead of resuming
        // this one.
        && strays.count() == 0
    {
        writer.resume(segment, contents, &hints);
    }
    Ok(End { writer, recap, findings: repair.findings, untold })
}

impl Repair<'_> {
    /// The last segment that has a seal. A damaged copy of the saved seal counts as not there.
    fn newest_seals(&mut self, segments: &[Segment]) -> Result<Option<(Segment, Contents)>> {
        for segment in segments.iter().rev() {
            self.mend_header(segment)?;
            let mut contents = segment.read()?;
            if let Some(other) =
                contents.fingerprint().filter(|other| *other != self.key.fingerprint())
            {
                return Err(Error::OtherChain { key: other });
            }
            let is_in_place_of_saved = segment.first_period == self.saved.segment
                && contents.last.len() == self.saved.record.len();
            if is_in_place_of_saved
                && contents.records.last().is_some_and(|last| !self.verifies(last))
                && bytes_at(&segment.seals(), contents.last.start, contents.last.len())?
                    != self.saved.record
            {
                contents.records.pop();
                contents.last = contents.last.start..contents.last.start;
            }
            if !contents.records.is_empty() {
                return Ok(Some((segment.clone(), contents)));
            }
            if contents.key.is_none() {
                self.alarm(&segment.seals(), "it is damaged, and holds no seal");
            }
        }
        Ok(None)
    }

    /// Repairs a segment header that differs from this key's in exactly one byte. That can only be
    /// damage: another key's header differs in dozens.
    fn mend_header(&mut self, segment: &Segment) -> Result<()> {
        let (path, mut header) = (segment.seals(), segment::header(&self.key.to_bytes()));
        let mut found = Vec::new();
        let read = open_regular(&path)
            .and_then(|file| file.take(header.len() as u64).read_to_end(&mut found));
        read.map_err(Error::io("read", &path))?;
        if found.get(magic::SEALS.len()) == Some(&1) {
            header[magic::SEALS.len()] = 1;
        }
        if found.len() == header.len()
            && found.iter().zip(&header).filter(|(a, b)| a != b).count() == 1
        {
            write_at(&path, 0, &header)?;
            self.alarm(&path, "its header was damaged, and has been repaired");
        }
        Ok(())
    }

    /// Appends the saved seal, of `period`, over whatever a crash or damage left of it.
    fn put_back(
        &mut self,
        writer: &mut SegmentWriter,
        period: u64,
        newest: Option<(Segment, Contents)>,
    ) -> Result<(Segment, Contents)> {
        let segment = Segment::new(self.folder, self.saved.segment);
        let (contents, found_len) = match newest
            .filter(|(newest, _)| newest.first_period == segment.first_period)
        {
            Some((_, contents)) => {
                let len = contents.len;
                (contents, len)
            }
            None => {
                let found_len = segment.seals().metadata().map_or(0, |about| about.len() as usize);
                writer.create(segment.first_period)?;
                (segment.read()?, found_len)
            }
        };
        if found_len > contents.last.end {
            self.findings.push(Entry::Restored);
        }
        let _pruner_waits = segment::lock(self.folder)?;
        let hints = Hints::read(&segment, &contents.records)?;
        if hints.is_damaged {
            self.alarm(&segment.hints(), "it was damaged");
        }
        write_details(&segment, hints.end as u64, period, &self.saved.details)?;
        write_at(&segment.seals(), contents.last.end as u64, &self.saved.record)?;
        segment.read().map(|contents| (segment, contents))
    }

    /// Looks for damage in the segment that ends with the saved seal, of `period`. Gives its
    /// hints if it is fit to take more seals.
    fn check(
        &mut self,
        segment: &Segment,
        contents: &Contents,
        period: u64,
    ) -> Result<Option<Hints>> {
        let _pruner_waits = segment::lock(self.folder)?;
        // Write the saved seal again: after a failed sync it can be read although it never reached
        // the disk.
        if segment.first_period == self.saved.segment
            && contents.last.len() == self.saved.record.len()
        {
            write_at(&segment.seals(), contents.last.start as u64, &self.saved.record)?;
        }
        let links =
            |pair: &[Record]| pair[1].header.previous == pair[0].hash(self.key.fingerprint());
        let is_whole = contents.key.is_some()
            && contents.damage.is_empty()
            && !contents.torn
            && contents.records.windows(2).all(links)
            && contents.records.last().is_some_and(|last| self.verifies(last));
        if !is_whole {
            self.alarm(&segment.seals(), "it is damaged, and sealing goes on in a new file");
        }

        // Judge the hints only if the seals are intact, since the hints are checked against them.
        let mut hints = Hints::read(segment, &contents.records)?;
        if hints.is_damaged && is_whole {
            if !hints.details(period).is_some_and(|(_, is_sound)| is_sound) {
                let before = Hints::read(segment, &contents.records[..contents.records.len() - 1])?;
                write_details(segment, before.end as u64, period, &self.saved.details)?;
                hints = Hints::read(segment, &contents.records)?;
                hints.is_damaged |= before.is_damaged;
            }
            let outcome = if hints.is_damaged {
                "sealing goes on in a new file"
            } else {
                "has been repaired"
            };
            self.alarm(&segment.hints(), &format!("it was damaged, and {outcome}"));
        }
        let is_fit = is_whole && !hints.is_damaged && hints.len() == hints.end;
        Ok(is_fit.then_some(hints))
    }

    fn verifies(&self, record: &Record) -> bool {
        self.key.check(Purpose::Log, &record.content(), &record.signature).is_ok()
    }

    fn alarm(&mut self, file: &Path, message: &str) {
        let (file, message) = (Some(file.to_owned()), message.to_owned());
        self.findings.push(Entry::Alarm(Concern { kind: AlarmKind::Damage, file, message }));
    }
}

fn bytes_at(path: &Path, offset: usize, len: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    let read = open_regular(path).and_then(|file| file.read_exact_at(&mut bytes, offset as u64));
    read.map(|()| bytes).map_err(Error::io("read", path))
}
