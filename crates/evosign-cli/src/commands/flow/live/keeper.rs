//! Moves the key file on while a flow runs, on a thread of its own, so that no packet waits for
//! the disk or for key generation.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use evosign::store::KeyFile;
use evosign::{Error, SigningKey};

use super::NAP;
use crate::{describe, say};

pub(super) struct Keeper {
    /// Dropped to stop the thread.
    channels: Option<(Receiver<evosign::Result<SigningKey>>, Sender<()>)>,
    thread: Option<JoinHandle<()>>,
}

impl Keeper {
    /// A counter key evolves `every` so often, and a scheduled one by its schedule.
    pub(super) fn start(file: KeyFile, every: Duration) -> std::io::Result<Self> {
        let ((keys, next_keys), (running, stopped)) = (mpsc::sync_channel(0), mpsc::channel());
        let thread =
            std::thread::Builder::new().spawn(move || keep(file, every, &keys, &stopped))?;
        Ok(Self { channels: Some((next_keys, running)), thread: Some(thread) })
    }

    /// The key of a new period, if one has begun.
    pub(super) fn next_key(&self) -> Option<evosign::Result<SigningKey>> {
        self.channels.as_ref()?.0.try_recv().ok()
    }
}

impl Drop for Keeper {
    /// Waits, so that an update that is under way is finished.
    fn drop(&mut self) {
        self.channels = None;
        self.thread.take().map(JoinHandle::join);
    }
}

fn keep(
    mut file: KeyFile,
    every: Duration,
    keys: &SyncSender<evosign::Result<SigningKey>>,
    stopped: &Receiver<()>,
) {
    let is_scheduled = file.key().verifying_key().schedule().is_some();
    let mut since = Instant::now();
    let nap = |since: Instant| {
        if is_scheduled { NAP } else { every.saturating_sub(since.elapsed()).min(NAP) }
    };
    while stopped.recv_timeout(nap(since)) == Err(RecvTimeoutError::Timeout) {
        let taken = match is_scheduled {
            true if file.due_period() > file.key().period() => file.catch_up().and_then(|()| {
                if file.key().is_used_up() { Err(Error::ScheduleEnded) } else { file.take_period() }
            }),
            false if since.elapsed() >= every && file.key().is_used_up() => {
                return say::warning(
                    "the key has no more periods, so its last one lasts, unprotected, until the flow ends",
                );
            }
            false if since.elapsed() >= every => file.take_period(),
            _ => continue,
        };
        since = Instant::now();
        let has_failed = taken.is_err();
        if keys.send(taken).is_err() || has_failed {
            return;
        }
    }
    describe::key_warnings(file.key().verifying_key(), file.key().period())
        .iter()
        .for_each(say::warning);
}
