//! `evosign log`: seals for plain-text logs.

mod alarms;
mod checkpoint;
mod evidence;
mod export;
mod folder;
mod lines;
mod proof;
mod report_page;
mod seal;
mod show;
mod verdict;
mod verify;

use std::path::PathBuf;
use std::time::Duration;

use evosign::Timestamp;
use evosign::log::Logs;
use evosign::text::{parse_duration, parse_time};

use crate::failure::{Failure, Result, Status};
use crate::input;

/// What `--journal` without a folder stands for. Either folder may be made only later.
const SYSTEM_JOURNAL: &str = "/{var,run}/log/journal";
const JOURNALS: [&str; 2] = ["/var/log/journal", "/run/log/journal"];

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Log {
    /// Seal the new lines of logs: once, or with --follow as they grow
    Seal(seal::Seal),
    /// Append standard input to a log, and seal it
    Append(seal::Append),
    /// Check logs against their seals
    Verify(verify::Verify),
    /// Check logs as `verify` does, and print only the lines that are proven
    Show(show::Show),
    /// Print a checkpoint, which identifies the newest seal, or store one on another host
    Checkpoint(checkpoint::MakeCheckpoint),
    /// Say whether the next seal is overdue or an alarm was raised. Quick, but verifies nothing
    Status(folder::ShowStatus),
    /// Free the space that old seals use. The lines they cover can never be verified again
    Prune(folder::Prune),
    /// Make a proof that one line was sealed, without revealing the other lines
    Prove(proof::Prove),
    /// Make a bundle of evidence: lines with their proofs, without revealing the other lines
    Export(export::Export),
    /// Check a proof from `log prove` or a bundle from `log export`, and print its lines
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
            Self::Export(command) => command.run()?,
            Self::Show(command) => return command.run(),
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
struct SliceArgs {
    /// Only the logs that were first sealed at a path that matches this glob. May be repeated
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,

    /// Only the lines that were sealed at this time or later, in UTC unless an offset is given
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    from: Option<Timestamp>,

    /// Only the lines that were sealed before this time. A seal dated then or later is needed
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    to: Option<Timestamp>,

    /// Read the files, in order, as one log, as in a store that splits by day
    #[arg(long, conflicts_with = "journal")]
    joined: bool,
}

#[derive(clap::Args)]
struct LogsArgs {
    /// Also systemd's journal, from this folder. May be repeated [default: /var/log/journal and
    /// /run/log/journal]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = SYSTEM_JOURNAL)]
    journal: Vec<PathBuf>,

    /// In a folder, take only the files that match this glob, and their rotations
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,

    /// In a folder, leave out what matches this glob
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Log files, plain or compressed, and folders of them
    #[arg(required_unless_present = "journal", value_name = "LOG")]
    logs: Vec<PathBuf>,
}

impl LogsArgs {
    fn logs(&self) -> Result<Logs> {
        if self.logs.iter().any(|path| input::is_stream(path)) {
            return Err(Failure::new("a log must be a file or a folder")
                .hint("`evosign log append` takes a pipe"));
        }
        let (system, named): (Vec<_>, Vec<_>) =
            self.journal.iter().cloned().partition(|folder| folder.as_os_str() == SYSTEM_JOURNAL);
        if let Some(folder) = named.iter().find(|folder| !folder.is_dir()) {
            let problem = if folder.exists() {
                "--journal takes a folder"
            } else {
                "there is no such folder"
            };
            return Err(Failure::new(problem)
                .concerning(folder)
                .hint("name logs before --journal, or after `--`"));
        }
        let logs = named
            .into_iter()
            .chain(system.iter().flat_map(|_| JOURNALS.map(PathBuf::from)))
            .fold(Logs::new(&self.logs), Logs::journal);
        let logs = self.include.iter().try_fold(logs, |logs, glob| logs.include(glob))?;
        Ok(self.exclude.iter().try_fold(logs, |logs, glob| logs.exclude(glob))?)
    }
}

fn parse_retention(text: &str) -> std::result::Result<(String, Duration), String> {
    let (pattern, duration) = text.rsplit_once('=').ok_or("write it as 'syslog=20d' or '*=1y'")?;
    Ok((pattern.trim().to_owned(), parse_duration(duration).map_err(|error| error.to_string())?))
}
