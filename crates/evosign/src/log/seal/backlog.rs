//! The files that have lines to seal, and whose turn it is.
//!
//! Known files with few new lines go first, then new files, and long ones share what time is left.
//! So neither a huge file nor a heap of new ones delays the logs that were there.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use evosign_sys::{folder_of, sync_folder_of};

use super::chain::Chain;
use super::slices::{Batches, SLICE, Slice, written_end};
use super::survey::{self, Cursor, MAX_OPEN, TURN, Unknown};
use super::table::Table;
use super::track::{Edges, Track};
use crate::log::listed::Listed;
use crate::log::logs::LeftOut;
use crate::log::skip::Reason;
use crate::log::source::Reading;
use crate::{Progress, Result, cores};

/// A file with more new bytes than this is synced on a thread of its own.
const SYNC_ASIDE: u64 = 4 << 20;
/// A plain file with fewer bytes than this left goes to the front of its queue, so that it is
/// finished first.
const NEARLY_DONE: u64 = 64 << 20;

/// A file that may have something new, and the track that it continues.
pub(super) struct Job {
    pub(super) serial: u64,
    pub(super) file: Listed,
    /// A copy of the file is being made, and has only this many bytes.
    pub(super) limit: Option<u64>,
}

pub(super) struct Backlog {
    /// Three queues of serials, by priority: known files with little that is new, new files that
    /// are short, and long or compressed files.
    queues: [VecDeque<u64>; 3],
    tasks: HashMap<u64, Task>,
    failures: BTreeMap<u64, LeftOut>,
    /// The folders that have been synced since the last look.
    synced_folders: HashSet<PathBuf>,
    has_raced: bool,
    lines: u64,
    files: HashSet<u64>,
    progress: Progress,
}

struct Task {
    job: Job,
    /// A later look at the same file, which waits until this one is done.
    next: Option<Job>,
    sync: Sync,
    /// A compressed file can only be read forwards, so it stays open between turns.
    cursor: Option<Cursor>,
}

enum Sync {
    NotBegun,
    UnderWay(Receiver<io::Result<()>>),
    Done,
}

/// The result of one turn at a file: `Ok(true)` if its task is done. An error here concerns only
/// that log; errors of the chain come in an outer `Result`.
type Turn = std::result::Result<bool, Unknown>;

impl Backlog {
    pub(super) fn new(progress: Progress) -> Self {
        let (queues, tasks, failures, synced_folders, files) = Default::default();
        Self {
            queues,
            tasks,
            failures,
            synced_folders,
            has_raced: false,
            lines: 0,
            files,
            progress,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub(super) fn has_long_jobs(&self) -> bool {
        !self.queues[2].is_empty()
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &LeftOut> {
        self.failures.values()
    }

    /// Whether a file changed under a turn since this was last asked.
    pub(super) fn take_raced(&mut self) -> bool {
        std::mem::take(&mut self.has_raced)
    }

    /// The lines and the files that were sealed further since this was last asked.
    pub(super) fn take_counts(&mut self) -> (u64, u64) {
        (std::mem::take(&mut self.lines), std::mem::take(&mut self.files).len() as u64)
    }

    /// If the file of `job` has a task already, returns `job` cut back to the length that the task
    /// began with. Otherwise `None`.
    pub(super) fn current(&self, mut job: Job) -> Option<Job> {
        let begun = self.tasks.get(&job.serial)?.job.file.stamp;
        if begun.is_same_file(&job.file.stamp) {
            job.file.stamp = begun;
        }
        Some(job)
    }

    /// Replaces the work by the `jobs` of a new look. Those that were waiting keep their places.
    pub(super) fn take_in(&mut self, table: &Table, jobs: Vec<Job>) {
        let mut old = std::mem::take(&mut self.tasks);
        for job in jobs {
            let (serial, Some(track)) = (job.serial, table.get(job.serial)) else { continue };
            let task = match old.remove(&serial) {
                Some(mut task)
                    if !matches!(task.sync, Sync::NotBegun)
                        && task.job.file.stamp.is_same_file(&job.file.stamp) =>
                {
                    task.job.file.rename_as(&job.file);
                    task.job.limit = job.limit;
                    task.next = Some(job).filter(|job| job.file.stamp != task.job.file.stamp);
                    task
                }
                Some(_) => Task::new(job),
                None => {
                    let is_long = track.view == Reading::Unpacked
                        || job.file.stamp.len.saturating_sub(track.end.offset) > SLICE;
                    let queue = if is_long { 2 } else { usize::from(track.end.offset == 0) };
                    self.queues[queue].push_back(serial);
                    Task::new(job)
                }
            };
            self.tasks.insert(serial, task);
        }
        // The shortest go first, so that a burst in a busy log does not queue behind huge files.
        let left = |serial: &u64| {
            self.tasks.get(serial).zip(table.get(*serial)).map(|(task, track)| task.left(track))
        };
        self.queues[2].make_contiguous().sort_by_cached_key(left);
        // A file that the look could not decide on is left alone until one can.
        self.queues
            .iter_mut()
            .for_each(|queue| queue.retain(|serial| self.tasks.contains_key(serial)));
        self.failures.retain(|serial, _| self.tasks.contains_key(serial));
        self.synced_folders.clear();
    }

    /// Gives each queue at least one turn, and goes on until `deadline`.
    pub(super) fn work(
        &mut self,
        chain: &mut Chain,
        deadline: Instant,
        promise: Duration,
    ) -> Result<()> {
        for queue in 0..self.queues.len() {
            while let Some(serial) = self.queues[queue].pop_front() {
                let Some(mut task) = self.tasks.remove(&serial) else { continue };
                let is_alone = self.tasks.is_empty();
                let end = if is_alone {
                    deadline.max(Instant::now() + TURN)
                } else {
                    Instant::now() + TURN
                };
                let turn = self.take_turn(&mut task, chain, end, promise)?;
                let is_nearly_done = chain.table.get(serial).is_some_and(|track| {
                    track.view == Reading::Raw && task.left(track) < NEARLY_DONE
                });
                self.after_turn(task, turn, is_nearly_done);
                if Instant::now() >= deadline {
                    break;
                }
            }
        }
        Ok(())
    }

    fn after_turn(&mut self, mut task: Task, turn: Turn, is_nearly_done: bool) {
        let (serial, file) = (task.job.serial, &task.job.file);
        self.failures.remove(&serial);
        match turn {
            Ok(false) => {}
            Ok(true) => match task.next {
                Some(next) => task = Task::new(next),
                None => return,
            },
            Err(Unknown::Unreadable(error)) => {
                self.failures.insert(serial, LeftOut::unreadable(&file.path, &file.shown, error));
                return;
            }
            Err(Unknown::TooWide) => {
                self.failures.insert(serial, LeftOut::new(file, Reason::TooWide));
                return;
            }
            // The next look finds out what became of it.
            Err(Unknown::Raced | Unknown::Pending) => {
                self.has_raced = true;
                return;
            }
        }
        if task.cursor.is_some()
            && self.tasks.values().filter(|task| task.cursor.is_some()).count() >= MAX_OPEN
        {
            task.cursor = None;
        }
        if is_nearly_done && matches!(task.sync, Sync::Done) {
            self.queues[2].push_front(serial);
        } else {
            self.queues[2].push_back(serial);
        }
        self.tasks.insert(serial, task);
    }

    fn take_turn(
        &mut self,
        task: &mut Task,
        chain: &mut Chain,
        deadline: Instant,
        promise: Duration,
    ) -> Result<Turn> {
        let Some(track) = chain.table.get(task.job.serial) else { return Ok(Ok(true)) };
        let (view, sealed) = (track.view, track.end.offset);
        match self.make_durable(task, sealed, view) {
            Ok(true) => {}
            other => return Ok(other),
        }
        match view {
            Reading::Raw => self.seal_plain(task, chain, deadline, promise),
            Reading::Unpacked => self.seal_compressed(task, chain, deadline, promise),
        }
    }

    /// Syncs the lines before they are sealed: a sealed line lost in a power cut would look
    /// removed. Returns `Ok(false)` while the sync is still under way.
    fn make_durable(&mut self, task: &mut Task, sealed: u64, view: Reading) -> Turn {
        let file = &task.job.file;
        let new = if view == Reading::Raw {
            file.stamp.len.saturating_sub(sealed)
        } else {
            file.stamp.len
        };
        if matches!(task.sync, Sync::NotBegun) && new > 0 {
            let open = survey::open(file, Reading::Raw)?.file().try_clone()?;
            if sealed == 0 && self.synced_folders.insert(folder_of(file.on_disk()).to_owned()) {
                unless_unsupported(sync_folder_of(file.on_disk()))?;
            }
            task.sync = begin_sync(open, new > SYNC_ASIDE)?;
        }
        if let Sync::UnderWay(outcome) = &task.sync {
            match outcome.recv_timeout(TURN) {
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                outcome => outcome.map_err(io::Error::other)??,
            }
        }
        task.sync = Sync::Done;
        Ok(true)
    }

    fn seal_plain(
        &mut self,
        task: &Task,
        chain: &mut Chain,
        deadline: Instant,
        promise: Duration,
    ) -> Result<Turn> {
        let Job { serial, file, limit } = &task.job;
        let track = chain.table.get(*serial).expect("its turn has begun");
        let (start, mark) = (track.end.offset, track.mark);
        let prepare = || {
            let source = survey::open(file, Reading::Raw)?;
            let edges = Edges::read(source.file(), start)?
                .filter(|edges| edges.mark(None).agrees_with(&mark));
            let most = limit.map_or(file.stamp.len, |limit| limit.min(file.stamp.len)).max(start);
            let end = if most > start { written_end(source.file(), start..most)? } else { start };
            Ok((edges.ok_or(Unknown::Raced)?, end, source))
        };
        let (mut edges, end, source) = match prepare() {
            Ok(prepared) => prepared,
            Err(unknown) => return Ok(Err(unknown)),
        };

        // The hashing goes on while a full seal waits for the disk.
        let mut failure = None;
        let batches = Batches::new(source.file(), start..end, edges.clone(), deadline);
        cores::pipeline(end - start > SYNC_ASIDE, batches, |batch| match batch {
            Ok(slices) => slices
                .into_iter()
                .try_for_each(|slice| self.add(chain, *serial, slice, &mut edges, promise)),
            Err(unknown) => {
                failure = Some(unknown);
                Ok(())
            }
        })?;
        let reached = chain.table.get(*serial).map_or(end, |track| track.end.offset);
        if reached == file.stamp.len {
            settle(chain, &task.job);
        }
        Ok(failure.map_or(Ok(reached == end), Err))
    }

    fn seal_compressed(
        &mut self,
        task: &mut Task,
        chain: &mut Chain,
        deadline: Instant,
        promise: Duration,
    ) -> Result<Turn> {
        let serial = task.job.serial;
        let track = chain.table.get(serial).expect("its turn has begun");
        let cursor = match &mut task.cursor {
            Some(cursor) => cursor,
            None => match Cursor::open(&task.job.file, Reading::Unpacked) {
                Ok(cursor) => task.cursor.insert(cursor),
                Err(unknown) => return Ok(Err(unknown)),
            },
        };
        if cursor.source.offset() < track.end.offset {
            if !cursor.advance(track.end.offset, Some(deadline)) {
                return Ok(Ok(false));
            } else if cursor.source.offset() < track.end.offset
                || !cursor.mark().agrees_with(&track.mark)
            {
                chain.table.change(serial).is_suspect = true;
                return Ok(Err(cursor.source.error.take().map_or(Unknown::Raced, Unknown::from)));
            }
        }
        cursor.source.pause_at = Some(deadline);
        loop {
            match Slice::unpack(&mut cursor.source) {
                Ok(Some(slice)) => self.add(chain, serial, slice, &mut cursor.edges, promise)?,
                Ok(None) => break,
                Err(unknown) => return Ok(Err(unknown)),
            }
        }
        if let Some(error) = cursor.source.error.take() {
            return Ok(Err(error.into()));
        } else if cursor.source.has_ended() {
            settle(chain, &task.job);
        }
        Ok(Ok(cursor.source.has_ended()))
    }

    /// Adds a slice's chunks to the draft and updates the track. `edges` must be those of the
    /// file's sealed bytes, and are extended by the slice.
    fn add(
        &mut self,
        chain: &mut Chain,
        serial: u64,
        slice: Slice,
        edges: &mut Edges,
        promise: Duration,
    ) -> Result<()> {
        chain.commit_if_full(promise)?;
        self.progress.add(slice.chunks.iter().map(|chunk| chunk.len as u64).sum());
        let before = chain.table.get(serial).expect("its turn has begun").end;
        chain.add_chunks(serial, slice.chunks)?;

        let track = chain.table.change(serial);
        edges.extend(&slice.edges);
        track.mark = edges.mark(track.mark.checksum.map(|so_far| {
            let mut checksum = crc32fast::Hasher::new_with_initial_len(so_far, before.offset);
            checksum.combine(&slice.checksum);
            checksum.finalize()
        }));
        let goes_on_with_a_line = self.files.insert(serial) && before.mid_line;
        self.lines += track.end.last_line() - before.last_line() + u64::from(goes_on_with_a_line);
        Ok(())
    }
}

impl Task {
    /// The bytes of the file that are still to be read.
    fn left(&self, track: &Track) -> u64 {
        let done = if track.view == Reading::Raw { track.end.offset } else { 0 };
        self.job.file.stamp.len.saturating_sub(done)
    }

    fn new(job: Job) -> Self {
        Self { job, next: None, sync: Sync::NotBegun, cursor: None }
    }
}

/// Marks the file as sealed to its end, so that later looks skip it until it changes.
fn settle(chain: &mut Chain, job: &Job) {
    if chain.table.get(job.serial).is_some_and(|track| track.stamp == job.file.stamp) {
        chain.table.change(job.serial).settled = true;
    }
}

fn begin_sync(file: File, aside: bool) -> io::Result<Sync> {
    let ((sender, receiver), own) = (mpsc::channel(), file.try_clone()?);
    let sync = move || sender.send(unless_unsupported(own.sync_data()));
    if aside && std::thread::Builder::new().spawn(sync).is_ok() {
        return Ok(Sync::UnderWay(receiver));
    }
    unless_unsupported(file.sync_data()).map(|()| Sync::Done)
}

pub(super) fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
    match synced.as_ref().map_err(io::Error::kind) {
        Err(InvalidInput | ReadOnlyFilesystem | PermissionDenied) => Ok(()),
        _ => synced,
    }
}
