//! One look at the logs: reads what is new, hashes it on all cores, and seals it.

use std::io;
use std::time::Duration;

use evosign_sys::sync_folder_of;
use jiff::Timestamp;

use super::Sealed;
use super::batches::{Batch, Batches, Hashed};
use super::chain::Chain;
use super::discover::{Ignored, Job, discover};
use crate::log::format::entry::{Chunk, Entry};
use crate::log::logs::Stamp;
use crate::log::source::Source;
use crate::log::{Logs, Skipped};
use crate::{Progress, Result, cores};

/// A backlog takes several seals, each of which has to fit in memory and in the key's slot.
const FULL_DETAILS: usize = 1 << 20;
const FULL_ENTRIES: usize = 512;

struct Pass<'a> {
    chain: &'a mut Chain,
    promise: Duration,
    entries: Vec<Entry>,
    details: Vec<u8>,
    sealed: Sealed,
}

/// Makes no seal if nothing is new, unless `always`.
pub(super) fn run(
    chain: &mut Chain,
    logs: &Logs,
    ignored: &mut Ignored,
    always: bool,
    promise: Duration,
    progress: &Progress,
) -> Result<Sealed> {
    let mut sealed = Sealed::default();
    let (jobs, empty) = discover(&mut chain.state, logs, ignored, &mut sealed.skipped);
    let mut pass = Pass {
        chain,
        promise,
        entries: empty.into_iter().map(Entry::File).collect(),
        details: Vec::new(),
        sealed,
    };
    for job in jobs {
        let lines_before = pass.sealed.lines;
        // A log that cannot be read must not keep the others from being sealed.
        if let Err(error) = pass.seal_file(&job, progress)? {
            pass.sealed.failed.push(Skipped::new(&job.file.shown, error));
        }
        pass.sealed.files += u64::from(pass.sealed.lines > lines_before);
    }
    pass.chain.state.late = false;
    if always || !pass.entries.is_empty() {
        pass.commit()?;
    }
    Ok(pass.sealed)
}

impl Pass<'_> {
    /// The outer error is the chain's and the inner one the log's.
    fn seal_file(&mut self, job: &Job, progress: &Progress) -> Result<io::Result<()>> {
        let track = &self.chain.state.tracks[job.track];
        let mut source = match open_durable(job, track.end.offset) {
            Ok(Some(source)) => source,
            other => return Ok(other.map(drop)),
        };
        // A file that has been rotated since it was listed is found again at the next look.
        let Some(edges) = track.resume(&mut source) else { return Ok(Ok(())) };
        let is_at_rest = source.is_compressed() || !job.file.stamp.is_fresh();
        let mut batches = Batches::new(source, edges);
        // The hashing goes on while a full seal waits for the disk.
        cores::pipeline(batches.is_long(), &mut batches, |batch| {
            let Batch { chunks, edges } = batch?;
            if self.details.len() >= FULL_DETAILS || self.entries.len() >= FULL_ENTRIES {
                self.commit()?;
            }
            progress.add(chunks.iter().map(|chunk| chunk.len as u64).sum());
            self.add(job.track, chunks)?;
            let track = &mut self.chain.state.tracks[job.track];
            (track.head, track.tail) = edges;
            Ok(())
        })?;
        let track = &mut self.chain.state.tracks[job.track];
        Ok(batches.finish().map(|is_whole| track.settled = is_whole && is_at_rest))
    }

    fn add(&mut self, track: usize, hashed: Vec<Hashed>) -> Result<()> {
        let segment = self.chain.segment()?;
        let (late, track) = (self.chain.state.late, &mut self.chain.state.tracks[track]);
        if track.named_in.replace(segment) != Some(segment) {
            self.entries.push(Entry::File(track.name.clone()));
        }
        let (file, idle) = (track.name.id(), track.stamp.idle_seconds());
        for Hashed { len, pieces, open_len, root, details } in hashed {
            let chunk = Chunk { file, start: track.end, len, pieces, open_len, late, idle, root };
            track.end = chunk.end();
            self.sealed.lines += pieces as u64;
            self.entries.push(Entry::Chunk(chunk));
            self.details.extend(details);
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let (entries, details) =
            (std::mem::take(&mut self.entries), std::mem::take(&mut self.details));
        let (checkpoint, due) =
            self.chain.commit(entries, details, Timestamp::now(), self.promise)?;
        (self.sealed.checkpoint, self.sealed.due) = (Some(checkpoint), Some(due));
        Ok(())
    }
}

/// Syncs what is about to be sealed: a line that a power cut took would look removed. Gives `None`
/// if the path has another file by now.
fn open_durable(job: &Job, sealed: u64) -> io::Result<Option<Source>> {
    let mut source = match Source::open(&job.file.path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        source => source?,
    };
    if Stamp::of(&source.file().metadata()?).inode != job.file.stamp.inode {
        return Ok(None);
    }
    source.end_at(job.file.stamp.len);
    let unless_unsupported = |synced: io::Result<()>| match synced.as_ref().map_err(io::Error::kind)
    {
        Err(
            io::ErrorKind::InvalidInput
            | io::ErrorKind::ReadOnlyFilesystem
            | io::ErrorKind::PermissionDenied,
        ) => Ok(()),
        _ => synced,
    };
    if source.is_compressed() || job.file.stamp.len > sealed {
        unless_unsupported(source.file().sync_data())?;
    }
    if sealed == 0 {
        unless_unsupported(sync_folder_of(&job.file.path))?;
    }
    Ok(Some(source))
}
