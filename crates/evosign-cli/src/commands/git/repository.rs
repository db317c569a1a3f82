//! Runs the system's `git` on the repository around the working folder.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::failure::{Failure, Result};

/// A `git` that shows the history as its objects have it: no replacement, graft or cache stands in
/// for a commit.
pub(super) fn git() -> Command {
    let mut command = Command::new("git");
    command.arg("--no-replace-objects").env("GIT_GRAFT_FILE", "").env("LC_ALL", "C");
    // Before git 2.42, the first setting overrides the flag above.
    for setting in
        ["core.useReplaceRefs=false", "core.commitGraph=false", "core.warnAmbiguousRefs=true"]
    {
        command.args(["-c", setting]);
    }
    command.stdin(Stdio::null());
    command
}

/// Runs `command`, which must succeed.
pub(super) fn run(command: &mut Command) -> Result<Output> {
    let output = command.output().map_err(cannot_run)?;
    if output.status.success() { Ok(output) } else { Err(complaint(&output)) }
}

pub(super) fn cannot_run(error: std::io::Error) -> Failure {
    Failure::io("run", Path::new("git"))(error)
}

/// The first line of what git has said on stderr.
pub(super) fn complaint(output: &Output) -> Failure {
    let said = String::from_utf8_lossy(&output.stderr);
    Failure::new(format!("git: {}", said.lines().next().unwrap_or("it failed without a word")))
}

/// The value of a setting. `options` are those of `git config`, such as `--global`.
pub(super) fn setting(options: &[&str], name: &str) -> Result<Option<OsString>> {
    let output = git().arg("config").args(options).args(["-z", "--get", name]).output();
    let mut output = output.map_err(cannot_run)?;
    match output.status.code() {
        Some(0) => {
            output.stdout.pop();
            Ok(Some(OsString::from_vec(output.stdout)))
        }
        Some(1) => Ok(None),
        _ => Err(complaint(&output)),
    }
}

/// Gives a setting one value in `scope`, or none.
pub(super) fn set(scope: &str, name: &str, value: Option<&OsStr>) -> Result<()> {
    let action = if value.is_some() { "--replace-all" } else { "--unset-all" };
    run(git().args(["config", scope, action, name]).args(value)).map(drop)
}
