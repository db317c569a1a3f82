//! Reads the commits of a range, and their notes, through two runs of git however many they are.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread;

use evosign::git::Commit;
use evosign::map_small;

use super::repository::{cannot_run, complaint, git, run};
use crate::failure::{Failure, Result};

pub(super) const NOTES: &str = "--ref=refs/notes/evosign";
/// Objects are held in memory, and worked on by all cores, in batches of about this size.
const BATCH_LEN: usize = 4 << 20;
const MAX_OBJECT_MIB: u64 = 256;

#[derive(clap::Args)]
pub(super) struct Range {
    /// The commits, as `git rev-list` takes them, such as v1.0..main
    #[arg(value_name = "RANGE", default_value = "HEAD")]
    revisions: Vec<String>,
}

/// One commit of a range.
pub(super) struct Listed<'a> {
    pub(super) id: &'a str,
    pub(super) commit: Commit,
    /// It has a parent that git does not show, as the oldest commit of a shallow clone has.
    pub(super) is_cut_off: bool,
}

impl Range {
    /// Calls `work` on each commit, on all cores, and returns its results from the newest commit on.
    pub(super) fn map<T: Send>(&self, work: impl Fn(Listed) -> T + Sync) -> Result<Vec<T>> {
        let listing = self.list()?;
        // Each line has a commit's id, and then those of its parents.
        let lines: Vec<Vec<&str>> = listing.lines().map(|line| line.split(' ').collect()).collect();
        let (ids, mut results) = (Vec::from_iter(lines.iter().map(|line| line[0])), Vec::new());
        read_objects(&ids, |objects| {
            let batch: Vec<_> = lines[results.len()..].iter().zip(objects).collect();
            let outcomes = map_small(&batch, |(line, object)| -> evosign::Result<T> {
                let commit = Commit::parse(line[0], object)?;
                let is_shown = |parent: &[u8]| line[1..].iter().any(|it| it.as_bytes() == parent);
                let is_cut_off = !commit.payload.parents().all(is_shown);
                Ok(work(Listed { id: line[0], commit, is_cut_off }))
            });
            results.extend(outcomes.into_iter().collect::<evosign::Result<Vec<_>>>()?);
            Ok(())
        })?;
        Ok(results)
    }

    fn list(&self) -> Result<String> {
        if let Some(option) = self.revisions.iter().find(|it| it.starts_with('-')) {
            return Err(Failure::new(format!("{option} is an option, and no range")));
        }
        let listed = run(git().args(["rev-list", "--parents"]).args(&self.revisions).arg("--"))?;
        // A tag called `main` would be taken for the branch, and could hide its newest commits.
        if String::from_utf8_lossy(&listed.stderr).contains("is ambiguous") {
            return Err(complaint(&listed).hint("write the name in full, as in refs/heads/main"));
        }
        if listed.stdout.is_empty() {
            return Err(Failure::new(format!(
                "there is no commit in {}",
                self.revisions.join(" ")
            )));
        }
        Ok(String::from_utf8_lossy(&listed.stdout).into_owned())
    }
}

/// The text of each note that `evosign git receipts` writes, by its commit's id.
pub(super) fn read_notes() -> Result<HashMap<String, Vec<u8>>> {
    let listing = run(git().args(["notes", NOTES, "list"]))?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let (blobs, commits): (Vec<_>, Vec<_>) =
        listing.lines().filter_map(|it| it.split_once(' ')).unzip();
    let mut texts = Vec::new();
    read_objects(&blobs, |objects| {
        texts.extend(objects);
        Ok(())
    })?;
    Ok(commits.into_iter().map(str::to_owned).zip(texts).collect())
}

/// Hands the objects with these `ids` to `take`, in order and a batch at a time.
fn read_objects(ids: &[&str], mut take: impl FnMut(Vec<Vec<u8>>) -> Result<()>) -> Result<()> {
    let mut command = git();
    command.args(["cat-file", "--batch", "--buffer"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().map_err(cannot_run)?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    let outcome = thread::scope(|scope| {
        // If this fails, git's answer ends early, and that is reported.
        scope.spawn(move || {
            input.write_all(ids.iter().flat_map(|id| [id, "\n"]).collect::<String>().as_bytes())
        });
        let (mut output, mut batch, mut len) = (BufReader::new(output), Vec::new(), 0);
        for id in ids {
            let failed = |error| Failure::new(format!("cannot read the object {id}: {error}"));
            let object = read_object(&mut output).map_err(failed)?;
            len += object.len();
            batch.push(object);
            if len >= BATCH_LEN {
                take(std::mem::take(&mut batch))?;
                len = 0;
            }
        }
        take(batch)
    });
    child.wait().map_err(cannot_run)?;
    outcome
}

/// Reads `ID TYPE SIZE`, the object, and the line end after it.
fn read_object(output: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = String::new();
    output.read_line(&mut head)?;
    let len = head.split_whitespace().nth(2).and_then(|len| len.parse::<u64>().ok());
    let len = len.ok_or_else(|| io::Error::other("git does not have it"))?;
    if len > MAX_OBJECT_MIB << 20 {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {MAX_OBJECT_MIB} MiB"
        )));
    }
    let mut object = vec![0; len as usize + 1];
    output.read_exact(&mut object)?;
    object.pop();
    Ok(object)
}
