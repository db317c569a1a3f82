//! The agent's socket, and what it does between requests: evolve on time, and end when idle.

use std::io::{self, BufReader, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::Mode;
use tempfile::TempDir;

use super::holder::{Ending, Holder, LOST};
use crate::failure::{Failure, Result};
use crate::program::lasting_path;
use crate::running::Signals;
use crate::service::Manager;
use crate::signer::{check_own_user, variable};

/// How often the clock and the signals are looked at.
const TICK: Duration = Duration::from_millis(200);
/// How long to wait after a failure to evolve.
const RETRY: Duration = Duration::from_secs(5);
/// How long the requests that are under way get to finish, at the end.
const GRACE: Duration = Duration::from_secs(10);

/// A socket that only its owner can reach. Its name goes away when this is dropped.
pub(super) struct Listener {
    socket: UnixListener,
    path: PathBuf,
    signals: Signals,
    _folder: Option<TempDir>,
}

/// What the other threads tell the main one.
enum Event {
    Connected,
    Finished {
        has_signed: bool,
    },
    /// With the client's connection, which stays open to the end.
    Stop(UnixStream),
    Failed(Failure),
}

impl Listener {
    pub(super) fn bind(given: Option<&Path>) -> Result<Self> {
        let signals = Signals::catch()?;
        let folder = given.is_none().then(private_folder).transpose()?;
        let in_folder = folder.as_ref().map(|folder| folder.path().join("agent"));
        let path = lasting_path(given.or(in_folder.as_deref()).expect("one of the two"))?;
        let failed = Failure::io("listen at", &path);
        remove_if_abandoned(&path).map_err(&failed)?;
        let usual = rustix::process::umask(Mode::from_raw_mode(0o177));
        let socket = UnixListener::bind(&path);
        rustix::process::umask(usual);
        let socket = socket.map_err(failed)?;
        Ok(Self { socket, path, signals, _folder: folder })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Serves until it is told to stop, or has signed nothing for `idle`.
    pub(super) fn serve(self, holder: Holder, idle: Duration) -> Result<()> {
        let (holder, (sender, events)) = (Arc::new(holder), mpsc::channel());
        let socket = self.socket.try_clone().map_err(Failure::io("listen at", &self.path))?;
        let (to_accept, of_accept) = (Arc::clone(&holder), sender.clone());
        thread::spawn(move || accept_all(&socket, &to_accept, &of_accept));
        if holder.key().schedule().is_some() {
            thread::spawn(move || sender.send(Event::Failed(follow_schedule(&holder))));
        }
        if let Some(manager) = Manager::find() {
            manager.say_ready();
        }

        // The first clock stands still while a laptop sleeps, and the second can be set back.
        let now = || (Instant::now(), SystemTime::now());
        let (mut last_use, mut clients, mut last_event) = (now(), 0, None);
        while last_event.is_none() && !self.signals.stop.load(Ordering::Relaxed) {
            let unused_for = last_use.0.elapsed().max(last_use.1.elapsed().unwrap_or_default());
            if unused_for >= idle {
                break;
            }
            match events.recv_timeout(TICK) {
                Ok(Event::Connected) => clients += 1,
                Ok(Event::Finished { has_signed }) => {
                    clients -= 1;
                    last_use = if has_signed { now() } else { last_use };
                }
                other => last_event = other.ok(),
            }
        }

        drop(self);
        let deadline = Instant::now() + GRACE;
        while clients > 0 {
            match events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Event::Connected) => clients += 1,
                Ok(Event::Finished { .. }) => clients -= 1,
                Ok(_) => {}
                Err(_) => break,
            }
        }
        match last_event {
            Some(Event::Failed(failure)) => Err(failure),
            // The client learns that the agent has ended when the system closes this.
            Some(Event::Stop(client)) => {
                std::mem::forget(client);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        std::fs::remove_file(&self.path).ok();
    }
}

/// Gives each client a thread, so that one that is still hashing holds up no other. Sending an event
/// fails only once the agent is ending.
fn accept_all(socket: &UnixListener, holder: &Arc<Holder>, events: &Sender<Event>) {
    for client in socket.incoming() {
        let Ok(client) = client else {
            // Most likely there are too many open files just now.
            thread::sleep(TICK);
            continue;
        };
        if check_own_user(&client).is_err() {
            continue;
        }
        let (holder, events) = (Arc::clone(holder), events.clone());
        let serve = move || {
            events.send(Event::Connected).ok();
            let ending = holder.serve_local(&mut BufReader::new(&client), &mut &client).ok();
            events.send(Event::Finished { has_signed: ending == Some(Ending::Answered) }).ok();
            if ending == Some(Ending::Stop) {
                events.send(Event::Stop(client)).ok();
            }
        };
        // Without a thread, the client finds its connection closed.
        thread::Builder::new().spawn(serve).ok();
    }
}

/// Evolves a scheduled key whenever a period begins. Returns only if it can never do so again.
fn follow_schedule(holder: &Arc<Holder>) -> Failure {
    let (mut period, mut is_unreported, mut reporting) = (0, false, None::<JoinHandle<()>>);
    loop {
        if holder.is_behind(period) {
            match holder.catch_up() {
                Ok(now) => (period, is_unreported) = now,
                Err(failure) if failure.kind == Some(LOST) => return failure,
                Err(failure) => {
                    failure.print();
                    holder.note_problem(&failure);
                    thread::sleep(RETRY);
                }
            }
        }
        // On a thread of its own, since erasing must not wait for a witness.
        if is_unreported && reporting.as_ref().is_none_or(JoinHandle::is_finished) {
            let holder = Arc::clone(holder);
            let report =
                move || holder.report().unwrap_or_else(|failure| holder.note_problem(&failure));
            (reporting, is_unreported) = (thread::Builder::new().spawn(report).ok(), false);
        }
        thread::sleep(TICK);
    }
}

fn private_folder() -> Result<TempDir> {
    let parent =
        variable("XDG_RUNTIME_DIR").filter(|it| it.is_dir()).unwrap_or_else(std::env::temp_dir);
    let mut builder = tempfile::Builder::new();
    builder.prefix("evosign-").permissions(std::fs::Permissions::from_mode(0o700));
    builder.tempdir_in(&parent).map_err(Failure::io("make a folder in", &parent))
}

/// Removes the socket of an agent that was killed, and nothing else.
fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    let Ok(about) = path.symlink_metadata() else { return Ok(()) };
    if !about.file_type().is_socket() {
        return Err(io::Error::other("it exists, and is no socket"));
    }
    match UnixStream::connect(path) {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => std::fs::remove_file(path),
        Err(error) => Err(error),
        Ok(_) => Err(io::Error::other("another process is listening there")),
    }
}
