//! `evosign log checkpoint`: prints a checkpoint on the sealing host, or stores it on another host.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use evosign::Timestamp;
use evosign::file::Kind;
use evosign::log::{self, Checkpoint};

use crate::failure::{Failure, Result};
use crate::{input, output, say};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct MakeCheckpoint {
    /// On the sealing host: print a checkpoint of the newest seal in this folder
    #[arg(long, value_name = "DIR")]
    seals: Option<PathBuf>,

    /// On another host: append the checkpoint on standard input to FILE, with the time of receipt
    /// by this host's clock
    #[arg(long, value_name = "FILE")]
    receive: Option<PathBuf>,
}

impl MakeCheckpoint {
    pub(crate) fn run(self) -> Result<()> {
        match (self.seals, self.receive) {
            (Some(seals), _) => print(&seals),
            (None, Some(file)) => receive(&file),
            (None, None) => unreachable!("the command line has one of the two"),
        }
    }
}

/// Reads a file of checkpoints, which may be of any length.
pub(super) fn read_all(path: &Path) -> Result<Vec<Checkpoint>> {
    let mut bytes = Vec::new();
    let mut file = input::open(path)?;
    // Check how the file starts first, so that a huge file of another kind is refused quickly.
    (&mut file)
        .take(input::SMALL_FILE_MIB << 20)
        .read_to_end(&mut bytes)
        .map_err(Failure::io("read", path))?;
    if Kind::of(&bytes) == Some(Kind::Checkpoint) {
        file.read_to_end(&mut bytes).map_err(Failure::io("read", path))?;
    } else if file.read(&mut [0]).map_err(Failure::io("read", path))? > 0 {
        return Err(Failure::new("it does not begin with a checkpoint").concerning(path));
    }
    Checkpoint::parse_all(&bytes).map_err(Failure::about(path))
}

fn print(seals: &Path) -> Result<()> {
    let last =
        log::last_seal(seals)?.ok_or_else(|| Failure::new("it holds no seal").concerning(seals))?;
    output::print(last.checkpoint.to_string())
}

fn receive(path: &Path) -> Result<()> {
    let stdin = Path::new("-");
    let received = Checkpoint::parse_all(&input::read_small(stdin)?)
        .map_err(Failure::about("standard input".as_ref()))?;
    // Read the clock only after the input has arrived. Otherwise a host could stall, and get an
    // early date for a later seal.
    let now = Timestamp::now();
    let text: String =
        received.iter().map(|checkpoint| checkpoint.received_at(now).to_string()).collect();
    if input::is_stream(path) {
        return output::print(text);
    }
    append(path, &text).map_err(Failure::io("append to", path))?;
    if let Some(last) = received.last() {
        say::note(format_args!(
            "received seal {} of key {} at {now:.0}",
            last.period(),
            last.fingerprint()
        ));
    }
    Ok(())
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let (len, mut start, mut last) = (file.metadata()?.len(), Vec::new(), *b"\n");
    (&file).take(1 << 20).read_to_end(&mut start)?;
    let is_comment = |line: &str| {
        line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
            .chars()
            .next()
            .is_none_or(|c| c == '#')
    };
    if start.contains(&0)
        || !(Kind::of(&start) == Some(Kind::Checkpoint)
            || String::from_utf8_lossy(&start).lines().all(is_comment))
    {
        return Err(io::Error::other("it is not a file of checkpoints in UTF-8"));
    }
    if len > 0 {
        file.read_exact_at(&mut last, len - 1)?;
    }
    let line_end = if last == *b"\n" { "" } else { "\n" };
    // Undo a failed write, since half a checkpoint would make the whole file unreadable.
    let written =
        file.write_all(format!("{line_end}{text}").as_bytes()).and_then(|()| file.sync_all());
    if let Err(error) = written {
        file.set_len(len).ok();
        return Err(error);
    }
    if len == 0 { evosign_sys::sync_folder_of(path) } else { Ok(()) }
}
