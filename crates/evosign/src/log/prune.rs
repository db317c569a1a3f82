//! Drops the seeds and hints of old seals. The seals themselves stay, so the chain stays whole.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use evosign_sys::NewFile;
use jiff::Timestamp;

use super::clock::is_in_future;
use super::format::hints::{self, Hints};
use super::format::segment::{self, Segment};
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

fn first_kept(segments: &[Segment], before: Timestamp) -> Result<u64> {
    let mut first_kept = 0;
    for segment in segments {
        for record in segment.read()?.records {
            match record.header.time {
                time if time < before => first_kept = record.period() + 1,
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
