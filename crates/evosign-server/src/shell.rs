//! Runs an operator's command for an alert or an alarm.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A command is killed after this long, so that the next one is run.
pub const TIME_LIMIT: Duration = Duration::from_secs(30);
const NAP: Duration = Duration::from_millis(5);

/// Runs `command` in the shell, with `facts` as its variables, and waits for it.
pub fn run(command: &OsStr, facts: impl IntoIterator<Item = (String, String)>) -> io::Result<()> {
    // Standard input may be a log that is being appended, and standard output is kept for data.
    let stderr = io::stderr().as_fd().try_clone_to_owned()?;
    let mut shell = Command::new("/bin/sh");
    let mut child =
        shell.arg("-c").arg(command).envs(facts).stdin(Stdio::null()).stdout(stderr).spawn()?;
    let began = Instant::now();
    while began.elapsed() < TIME_LIMIT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(status.to_string())),
            None => std::thread::sleep(NAP),
        }
    }
    child.kill().and_then(|()| child.wait())?;
    Err(io::Error::other(format!("it was killed after {TIME_LIMIT:?}")))
}
