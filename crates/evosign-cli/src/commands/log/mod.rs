//! `evosign log`: seals for plain-text logs.

mod alarms;
mod checkpoint;
mod folder;
mod proof;
mod seal;
mod verdict;
mod verify;

use std::path::PathBuf;
use std::time::Duration;

use evosign::log::Logs;
use evosign::text::parse_duration;

use crate::failure::{Failure, Result, Status};
use crate::input;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Log {
    /// Seal the new lines of logs: once, or with --follow as they grow
    Seal(seal::Seal),
    /// Append standard input to a log, and seal it
    Append(seal::Append),
    /// Check logs against their seals
    Verify(verify::Verify),
    /// Print a checkpoint, which identifies the newest seal, or store one on another host
    Checkpoint(checkpoint::MakeCheckpoint),
    /// Say whether the next seal is overdue or an alarm was raised. Quick, but verifies nothing
    Status(folder::ShowStatus),
    /// Free the space that old seals use. The lines they cover can never be verified again
    Prune(folder::Prune),
    /// Make a proof that one line was sealed, without revealing the other lines
    Prove(proof::Prove),
    /// Check a proof from `log prove`, and print its line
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

fn parse_retention(text: &str) -> std::result::Result<(String, Duration), String> {
    let (pattern, duration) = text.rsplit_once('=').ok_or("write it as 'syslog=20d' or '*=1y'")?;
    Ok((pattern.trim().to_owned(), parse_duration(duration).map_err(|error| error.to_string())?))
}
