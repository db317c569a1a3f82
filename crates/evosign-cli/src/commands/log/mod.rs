//! `evosign log`: seals for plain-text logs.

mod folder;
mod proof;
mod seal;
mod verify;

use std::path::PathBuf;

use evosign::log::{Checkpoint, Logs};

use crate::failure::{Failure, Result, Status};
use crate::input;

#[derive(clap::Subcommand)]
pub(crate) enum Log {
    /// Seal what is new in logs, once or for as long as they grow
    Seal(seal::Seal),
    /// Append standard input to a log, and seal it
    Append(seal::Append),
    /// Check logs against their seals
    Verify(verify::Verify),
    /// Print a few lines that name the newest seal, to keep off the host
    Checkpoint(folder::MakeCheckpoint),
    /// Say whether the sealer keeps its promise, without a key and in constant time
    Status(folder::ShowStatus),
    /// Drop the seeds and hints of old seals, whose lines can then never be verified again
    Prune(folder::Prune),
    /// Make a proof of one line that tells nothing of the others
    Prove(proof::Prove),
    /// Check such a proof, and print its line
    Check(proof::Check),
}

impl Log {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Seal(command) => command.run()?,
            Self::Append(command) => command.run()?,
            Self::Checkpoint(command) => command.run()?,
            Self::Prune(command) => command.run()?,
            Self::Prove(command) => command.run()?,
            Self::Verify(command) => return command.run(),
            Self::Status(command) => return command.run(),
            Self::Check(command) => return Ok(command.run()),
        }
        Ok(Status::Done)
    }
}

#[derive(clap::Args)]
struct SealsArg {
    /// The folder of seals
    #[arg(long, value_name = "DIR")]
    seals: PathBuf,
}

#[derive(clap::Args)]
struct LogsArgs {
    /// In a folder, take only the files that match this glob, and their rotations
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,

    /// In a folder, leave out what matches this glob
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Log files, plain or compressed, and folders of them
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
}

impl LogsArgs {
    fn logs(&self) -> Result<Logs> {
        if self.logs.iter().any(|path| input::is_stream(path)) {
            return Err(Failure::new("a log must be a file or a folder")
                .hint("`evosign log append` takes a pipe"));
        }
        let logs =
            self.include.iter().try_fold(Logs::new(&self.logs), |logs, glob| logs.include(glob))?;
        Ok(self.exclude.iter().try_fold(logs, |logs, glob| logs.exclude(glob))?)
    }
}

fn read_checkpoints(path: &std::path::Path) -> Result<Vec<Checkpoint>> {
    Checkpoint::parse_all(&input::read_small(path)?).map_err(Failure::about(path))
}
