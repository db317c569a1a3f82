//! The operator's log. A thread of its own writes it, so that a full pipe or a stopped terminal
//! holds up neither requests nor the erasure of a key.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::Duration;

use crate::{Caller, RateLimit};

const MAX_WAITING: usize = 16 << 10;
/// Any client can cause a refusal, so these lines are limited. The others are only counted.
const REFUSALS_A_SECOND: u32 = 100;
const SECOND: Duration = Duration::from_secs(1);

/// A handle to the log. Its thread ends when the last handle is dropped.
#[derive(Clone, Debug)]
pub struct Log {
    queue: SyncSender<Entry>,
    refusals: Arc<RateLimit>,
    left_out: Arc<AtomicU64>,
}

enum Entry {
    Line(String),
    /// Answered once all earlier lines are written.
    Flush(Sender<()>),
}

impl Log {
    /// Starts the thread that passes each line to `write`.
    pub fn start(write: impl Fn(&str) + Send + 'static) -> io::Result<Self> {
        let (queue, entries) = mpsc::sync_channel(MAX_WAITING);
        let log = Self { queue, refusals: Arc::default(), left_out: Arc::default() };
        let left_out = Arc::clone(&log.left_out);
        std::thread::Builder::new().spawn(move || write_all(&entries, &left_out, write))?;
        Ok(log)
    }

    /// Logs a line, without waiting.
    pub fn line(&self, line: impl Into<String>) {
        if self.queue.try_send(Entry::Line(line.into())).is_err() {
            self.left_out.fetch_add(1, Relaxed);
        }
    }

    /// Logs that a client was refused, unless refusals are coming too fast.
    pub fn refusal(&self, line: impl FnOnce() -> String) {
        let everyone = Caller::Known([0; 32]);
        if self.refusals.admits(everyone, REFUSALS_A_SECOND) {
            self.line(line());
        } else {
            self.left_out.fetch_add(1, Relaxed);
        }
    }

    /// Waits until the lines so far are written, for a second at most.
    pub fn flush(&self) {
        let (done, is_done) = mpsc::channel();
        if self.queue.try_send(Entry::Flush(done)).is_ok() {
            is_done.recv_timeout(SECOND).ok();
        }
    }
}

fn write_all(entries: &Receiver<Entry>, left_out: &AtomicU64, write: impl Fn(&str)) {
    loop {
        let entry = entries.recv_timeout(SECOND);
        if let count @ 1.. = left_out.swap(0, Relaxed) {
            write(&format!("{count} lines were left out of this log, since they came too fast"));
        }
        match entry {
            Ok(Entry::Line(line)) => write(&line),
            Ok(Entry::Flush(done)) => _ = done.send(()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_writer_blocks_nobody_and_what_is_lost_is_counted() {
        let (written, lines) = mpsc::sync_channel(0);
        let log = Log::start(move |line| written.send(line.to_owned()).unwrap()).unwrap();
        (0..2 * MAX_WAITING).for_each(|_| log.line("news"));
        drop(log);
        let counts = lines.iter().map(|line| line.split(' ').next().unwrap().parse().unwrap_or(1));
        assert_eq!(counts.sum::<usize>(), 2 * MAX_WAITING);
    }
}
