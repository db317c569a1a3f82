//! Runs `journalctl -o export` on one journal file, and gives its entries as lines.
//!
//! `journalctl` exits with 0 for a file that is corrupt half-way. So the end of the entries proves
//! nothing, and callers compare with the header's count.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::files::JournalFile;
use super::line::Lines;

const BUFFER: usize = 1 << 20;

pub(in crate::log) struct Export {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

/// All the entries of `journal` that can be read, in a temporary file.
pub(in crate::log) fn as_text(journal: &JournalFile) -> io::Result<File> {
    let (mut export, text) = (Export::start(journal.open()?, None)?, tempfile::tempfile()?);
    let (mut out, mut line, mut has_begun) = (BufWriter::new(&text), Vec::new(), false);
    loop {
        match export.read_line(&mut line) {
            Ok(true) => out.write_all(&line)?,
            Ok(false) => break,
            // It understands the format, so this is damage, which the lines will show.
            Err(_) if has_begun => break,
            Err(error) => return Err(error),
        }
        has_begun = true;
        line.clear();
    }
    out.flush()?;
    drop(out);
    Ok(text)
}

/// When journald received the first entry of `journal`.
pub(in crate::log) fn first_time(journal: &JournalFile) -> Option<jiff::Timestamp> {
    let mut line = Vec::new();
    Export::start(journal.open().ok()?, None).ok()?.read_line(&mut line).ok()?;
    super::line::realtime(&line)
}

impl Export {
    /// Begins with the entry at `cursor`, or else with the first.
    pub(in crate::log) fn start(journal: File, cursor: Option<&str>) -> io::Result<Self> {
        // The file goes in as standard input: a name would be taken for a glob, and can change hands.
        let mut child = Command::new("journalctl")
            .args(["--file=-", "--output=export", "--all", "--quiet", "--no-pager"])
            .args(cursor.map(|cursor| format!("--cursor={cursor}")))
            .stdin(journal)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| io::Error::other(format!("journalctl cannot be run: {error}")))?;
        let output = child.stdout.take().expect("it is piped");
        // So that journalctl goes on while a seal waits for the disk.
        #[cfg(target_os = "linux")]
        rustix::pipe::fcntl_setpipe_size(&output, BUFFER).ok();
        Ok(Self { child, lines: Lines::new(BufReader::with_capacity(BUFFER / 8, output)) })
    }

    /// Appends the next entry's line to `out`. Returns `false` at the end.
    pub(in crate::log) fn read_line(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        if self.lines.read_line(out)? {
            return Ok(true);
        }
        let said = self.child.stderr.take().map_or(Ok(String::new()), io::read_to_string)?;
        if self.child.wait()?.success() {
            return Ok(false);
        }
        Err(io::Error::other(format!(
            "journalctl fails: {}",
            said.lines().last().unwrap_or_default()
        )))
    }

    /// The cursor of the entry that was read last.
    pub(in crate::log) fn cursor(&self) -> String {
        self.lines.cursor()
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
