//! Frees the space of old seals: their seeds and hints, or their whole segments.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use evosign_sys::{NewFile, sync_folder_of};
use jiff::Timestamp;

use super::clock::is_in_future;
use super::format::hints::{self, Hints};
use super::format::segment::{self, Segment};
use super::status::last_seal;
use super::witnessed::SealReader;
use crate::{Error, Result};

/// Prunes the seals at the start of the chain that are dated before `before`, and returns how many
/// had anything to drop. Their lines can never be verified again. A sealer may be running.
pub fn prune(seals: impl AsRef<Path>, before: Timestamp) -> Result<u64> {
    let folder = seals.as_ref();
    let segments = segment::list(folder)?;
    let first_kept = first_kept(&segments, before)?;
    let mut pruned = 0;
    for segment in segments.iter().filter(|segment| segment.first_period < first_kept) {
        if segment.hints().exists() {
            pruned += segment::while_sealer_waits(folder, || prune_segment(segment, first_kept))?;
        }
    }
    Ok(pruned)
}

/// Deletes the segments at the start of the chain whose seals are all dated before `before`, and
/// returns how many seals they had. The newest seals stay, and so does what witnesses need. A sealer
/// may be running.
///
/// An audit then passes only if the auditor's own retention, and a checkpoint that is older than
/// that, excuse the loss.
pub fn drop_oldest(seals: impl AsRef<Path>, before: Timestamp) -> Result<u64> {
    let folder = seals.as_ref();
    let segments = segment::list(folder)?;
    let Some(last) = last_seal(folder)? else { return Ok(0) };
    // A sealer and a reporter both read the last two seals again.
    let first_kept = first_kept(&segments, before)?.min(last.checkpoint.period.saturating_sub(1));
    let count = segment::place_of(first_kept, &segments);
    let (dropped, start) = (&segments[..count], segments[count].first_period);
    if dropped.is_empty() {
        return Ok(0);
    }
    let mut reader = SealReader::open(folder)?;
    if reader.record().policy()?.is_some() {
        reader.catch_up()?;
        reader.forget_before(start)?;
    }
    for segment in dropped {
        // The seals go last, so that a crash leaves a segment that is merely pruned.
        for path in [segment.index(), segment.hints(), segment.seals()] {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed
                    .and_then(|()| sync_folder_of(&path))
                    .map_err(Error::io("delete", &path))?,
            }
        }
    }
    Ok(start - dropped[0].first_period)
}

fn first_kept(segments: &[Segment], before: Timestamp) -> Result<u64> {
    let mut first_kept = 0;
    for segment in segments {
        for (period, time) in segment.dates()? {
            match time {
                time if time < before => first_kept = period + 1,
                // Pass over a seal that is dated in the future, or one wrong clock could hold up
                // pruning for years.
                time if is_in_future(time) => {}
                _ => return Ok(first_kept),
            }
        }
    }
    Ok(first_kept)
}

fn prune_segment(segment: &Segment, first_kept: u64) -> Result<u64> {
    let (records, path) = (segment.read()?.records, segment.hints());
    let old = Hints::read(segment, &records)?;
    let present = records
        .iter()
        .filter_map(|record| Some((record.period(), old.details(record.period())?.0)));
    let (dropped, kept): (Vec<_>, Vec<_>) = present.partition(|(period, _)| *period < first_kept);
    let failed = Error::io("prune", &path);
    if dropped.is_empty() {
        return Ok(0);
    } else if kept.is_empty() {
        fs::remove_file(&path).map_err(failed)?;
    } else {
        let mut bytes = hints::header();
        for (period, details) in kept {
            bytes.extend(hints::framed(period, details));
        }
        let about = path.metadata().map_err(&failed)?;
        NewFile::replace(&path, about.mode(), &bytes).map_err(failed)?;
        // If root prunes, the new file must still belong to the sealer. Any other user owns it
        // already or cannot change its owner, so a failure is ignored.
        chown(&path, Some(about.uid()), Some(about.gid())).ok();
    }
    Ok(dropped.len() as u64)
}
