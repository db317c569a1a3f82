//! A sealer at the end of a pipe. One thread reads the input and one writes the log, so that
//! neither trouble with the seals nor a full disk loses a line or ends the program that writes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use super::options::DAY;
use super::{Sealed, Sealer};
use crate::log::stamp::Stamp;
use crate::{Error, Result};

/// After `stop`, input is still read for this long, to catch the last lines of a program that is
/// stopped together with its logger.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// While the disk is full, this much input is kept in memory. Then the writer has to wait.
const MAX_WAITING: usize = 64 << 20;
const BLOCK: usize = 256 << 10;
const RETRY: Duration = Duration::from_millis(100);

/// The input that is not in the log yet.
#[derive(Default)]
struct Pipe {
    state: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    bytes: VecDeque<u8>,
    /// How the input ended, once it has.
    end: Option<io::Result<()>>,
    /// The error that writing gives while the disk is full, and otherwise `None`.
    no_room: Option<ErrorKind>,
}

struct Log {
    path: PathBuf,
    file: File,
    mid_line: bool,
}

impl Sealer {
    /// Appends `input` to the one log that this sealer was opened for, and [follows](Self::follow)
    /// it until the input ends or `stop` is set. The log is opened anew after a rotation.
    ///
    /// While the disk is full, `report` hears of it and up to 64 MiB of input wait in memory;
    /// beyond that the input is not read. If the input stays open after `stop`, its threads stay too.
    pub fn append(
        &mut self,
        input: impl Read + Send + 'static,
        stop: &AtomicBool,
        mut report: impl FnMut(Result<&Sealed, &Error>),
    ) -> Result<Sealed> {
        let [path] = &self.logs.paths.clone()[..] else {
            return Err(Error::Unsupported("input is appended to exactly one log"));
        };
        let (failed, pipe) = (Error::io("append to", path), Arc::new(Pipe::default()));
        let file = match open_for_appending(path) {
            Err(error) if is_out_of_room(&error) => None,
            file => Some(file.map_err(&failed)?),
        };
        // Seal before reading any input, so that only the lines that were already there can be
        // marked as sealed late.
        report(self.first_tick().as_ref());
        let writer = start(input, file, path, &pipe).map_err(&failed)?;

        let mut stopped_at = None;
        let mut is_over = || {
            let is_out_of_time = stop.load(Ordering::Relaxed)
                && stopped_at.get_or_insert_with(Instant::now).elapsed() > LAST_WORDS;
            writer.is_finished() || is_out_of_time
        };
        while self.sleep_until_due(&mut is_over) {
            let (outcome, no_room) = (self.tick(), pipe.lock().no_room);
            if no_room.is_none() || outcome.as_ref().is_ok_and(|sealed| !sealed.alarms.is_empty()) {
                report(outcome.as_ref());
            }
            if let Some(kind) = no_room {
                report(Err(&failed(kind.into())));
            }
        }

        let is_stopped = stop.load(Ordering::Relaxed);
        let sealed = self.stop(if is_stopped { self.options.running_promise() } else { DAY }, stop);
        let copied = match writer.is_finished() {
            true => writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            false => pipe.check_nothing_is_stuck(),
        };
        if let (Ok(sealed), Err(_)) = (&sealed, &copied)
            && !sealed.alarms.is_empty()
        {
            report(Ok(sealed));
        }
        copied.map_err(failed).and(sealed)
    }
}

/// Starts both threads, and returns the one that writes.
fn start(
    input: impl Read + Send + 'static,
    file: Option<File>,
    path: &Path,
    pipe: &Arc<Pipe>,
) -> io::Result<JoinHandle<io::Result<()>>> {
    let (filling, draining, path) = (Arc::clone(pipe), Arc::clone(pipe), path.to_owned());
    Builder::new().spawn(move || filling.fill_from(input))?;
    Builder::new().spawn(move || {
        let file = file.map_or_else(|| draining.until_room(|| open_for_appending(&path)), Ok)?;
        draining.drain_into(Log { path, file, mid_line: false })
    })
}

impl Pipe {
    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, condition: impl FnMut(&mut Waiting) -> bool) -> MutexGuard<'_, Waiting> {
        self.changed.wait_while(self.lock(), condition).unwrap_or_else(PoisonError::into_inner)
    }

    fn check_nothing_is_stuck(&self) -> io::Result<()> {
        let waiting = self.lock();
        let Some(kind) = waiting.no_room else { return Ok(()) };
        Err(io::Error::new(
            kind,
            format!("{kind}; {} bytes of input are not written", waiting.bytes.len()),
        ))
    }

    fn fill_from(&self, mut input: impl Read) {
        let mut buffer = vec![0; BLOCK];
        let end = loop {
            match input.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                end @ (Ok(0) | Err(_)) => break end.map(drop),
                Ok(len) => {
                    let most = |waiting: &Waiting| {
                        if waiting.no_room.is_some() { MAX_WAITING } else { 4 * BLOCK }
                    };
                    self.wait_while(|waiting| waiting.bytes.len() + len > most(waiting))
                        .bytes
                        .extend(&buffer[..len]);
                    self.changed.notify_all();
                }
            }
        };
        self.lock().end = Some(end);
        self.changed.notify_all();
    }

    fn drain_into(&self, mut log: Log) -> io::Result<()> {
        loop {
            let mut waiting =
                self.wait_while(|waiting| waiting.bytes.is_empty() && waiting.end.is_none());
            let (front, _) = waiting.bytes.as_slices();
            if front.is_empty() {
                return waiting.end.take().unwrap_or(Ok(()));
            }
            let block = front[..front.len().min(BLOCK)].to_vec();
            drop(waiting);
            let written = self.until_room(|| log.write(&block))?;
            self.lock().bytes.drain(..written);
            self.changed.notify_all();
        }
    }

    fn until_room<T>(&self, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        loop {
            let outcome = attempt();
            let no_room =
                outcome.as_ref().err().filter(|error| is_out_of_room(error)).map(io::Error::kind);
            self.lock().no_room = no_room;
            if no_room.is_none() {
                return outcome;
            }
            self.changed.notify_all();
            std::thread::sleep(RETRY);
        }
    }
}

impl Log {
    /// Writes the start of `bytes`, and says how many.
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
        let inode =
            |about: io::Result<std::fs::Metadata>| about.ok().map(|about| Stamp::of(&about).inode);
        if inode(self.path.metadata()) != inode(self.file.metadata()) {
            // A line that has begun is finished in the file where it began.
            match memchr::memchr(b'\n', bytes) {
                Some(end) if self.mid_line => bytes = &bytes[..=end],
                None if self.mid_line => {}
                _ => self.file = open_for_appending(&self.path)?,
            }
        }
        let written = match self.file.write(bytes) {
            Err(error) if error.kind() == ErrorKind::Interrupted => 0,
            written => written?,
        };
        self.mid_line = bytes[..written].last().map_or(self.mid_line, |last| *last != b'\n');
        Ok(written)
    }
}

pub(super) fn is_out_of_room(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
    )
}

fn open_for_appending(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|about| !about.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::options().append(true).create(true).mode(0o640).open(path)
}
