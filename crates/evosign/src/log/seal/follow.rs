//! A sealer that keeps running: behind growing files, or at the end of a pipe.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::{DAY, Sealed, Sealer};
use crate::log::logs::Stamp;
use crate::{Error, Result};

const NAP: Duration = Duration::from_millis(25);
/// A program that is stopped together with its logger gets this long for its last words.
const LAST_WORDS: Duration = Duration::from_secs(1);
const CLOCK_STEP: SignedDuration = SignedDuration::from_secs(1);

impl Sealer {
    /// Seals new lines at each interval, and sends a heartbeat when there are none. Once `stop` is
    /// set, makes a last seal and returns its result.
    ///
    /// `report` hears of every look before that. A failure, such as a full disk, does not end the
    /// run: it is tried again at the next interval.
    pub fn follow(
        &mut self,
        stop: &AtomicBool,
        report: impl FnMut(Result<&Sealed, &Error>),
    ) -> Result<Sealed> {
        self.run_until(|| stop.load(Ordering::Relaxed), report);
        self.pass(true, self.options.next_within.unwrap_or(self.running_promise()))
    }

    /// Appends `input` to the one log that this sealer was opened for, and [follows](Self::follow)
    /// it until the input ends or `stop` is set. The log is opened anew after a rotation.
    ///
    /// The input is copied on a thread of its own, so that trouble with the seals loses no line.
    /// If the input stays open after `stop`, that thread stays too.
    pub fn append(
        &mut self,
        input: impl Read + Send + 'static,
        stop: &AtomicBool,
        report: impl FnMut(Result<&Sealed, &Error>),
    ) -> Result<Sealed> {
        let [path] = &self.logs.paths[..] else {
            return Err(Error::Unsupported("input is appended to exactly one log"));
        };
        let (path, own_path) = (path.clone(), path.clone());
        let failed = Error::io("append to", &path);
        let log = open_for_appending(&path).map_err(&failed)?;
        // Before any input, so that only the lines that were already there can count as late.
        self.pass(true, self.running_promise()).ok();
        let copier = std::thread::Builder::new()
            .spawn(move || copy(input, log, &own_path))
            .map_err(&failed)?;

        let mut stopped_at = None;
        let is_over = || {
            let is_out_of_time = stop.load(Ordering::Relaxed)
                && stopped_at.get_or_insert_with(Instant::now).elapsed() > LAST_WORDS;
            copier.is_finished() || is_out_of_time
        };
        self.run_until(is_over, report);
        let default = if stop.load(Ordering::Relaxed) { self.running_promise() } else { DAY };
        let sealed = self.pass(true, self.options.next_within.unwrap_or(default));
        if copier.is_finished() {
            copier
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map_err(failed)?;
        }
        sealed
    }

    fn run_until(
        &mut self,
        mut is_over: impl FnMut() -> bool,
        mut report: impl FnMut(Result<&Sealed, &Error>),
    ) {
        let mut last_seal: Option<(Instant, Timestamp)> = None;
        let mut last_look: Option<Instant> = None;
        while !is_over() {
            // After a step of the clock, the last seal's promise is wrong by as much.
            let must_seal = last_seal.is_none_or(|(at, time)| {
                let elapsed = SignedDuration::try_from(at.elapsed()).unwrap_or(SignedDuration::MAX);
                at.elapsed() >= self.options.heartbeat
                    || (Timestamp::now().duration_since(time) - elapsed).abs() > CLOCK_STEP
            });
            let since_look = last_look.map_or(Duration::MAX, |at| at.elapsed());
            let pause = if must_seal && last_seal.is_some() {
                Duration::ZERO
            } else {
                self.options.interval
            };
            let pause = if last_seal.is_none() { pause.min(self.options.heartbeat) } else { pause };
            if since_look < pause {
                std::thread::sleep(NAP.min(pause - since_look));
                continue;
            }
            last_look = Some(Instant::now());
            let outcome = self.pass(must_seal, self.running_promise());
            match &outcome {
                Ok(Sealed { checkpoint: None, .. }) => {}
                Ok(_) => last_seal = Some((Instant::now(), Timestamp::now())),
                Err(_) => last_seal = None,
            }
            report(outcome.as_ref());
        }
    }

    /// The heartbeat, and time to wait out a rotation and to make the seal.
    fn running_promise(&self) -> Duration {
        let slack =
            (self.options.heartbeat / 10).clamp(Duration::from_secs(3), Duration::from_secs(60));
        self.options.heartbeat.saturating_add(slack)
    }
}

fn open_for_appending(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|about| !about.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::options().append(true).create(true).mode(0o640).open(path)
}

fn copy(mut input: impl Read, mut log: File, path: &Path) -> io::Result<()> {
    let inode =
        |about: io::Result<std::fs::Metadata>| about.ok().map(|about| Stamp::of(&about).inode);
    let (mut buffer, mut mid_line) = (vec![0; 256 << 10], false);
    loop {
        let mut bytes = match input.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            len => &buffer[..len?],
        };
        if inode(path.metadata()) != inode(log.metadata()) {
            // A line that has begun is finished in the file where it began.
            let rest_of_line = memchr::memchr(b'\n', bytes).map(|at| at + 1);
            if let Some(len) = if mid_line { rest_of_line } else { Some(0) } {
                log.write_all(&bytes[..len])?;
                (log, bytes, mid_line) = (open_for_appending(path)?, &bytes[len..], false);
            }
        }
        log.write_all(bytes)?;
        mid_line = bytes.last().map_or(mid_line, |last| *last != b'\n');
    }
}
