//! `evosign passwd`.

use std::path::PathBuf;

use evosign::Error;
use evosign::store::{Passphrase, beside_key, change_passphrase};

use crate::failure::{Failure, Result};
use crate::input;
use crate::open_key::{KeyArgs, prompt_for_new_passphrase};
use crate::prompt::Terminal;
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct Passwd {
    #[command(flatten)]
    key: KeyArgs,

    /// Read the new passphrase from this file [default: ask for it]
    #[arg(long, value_name = "FILE")]
    new_passphrase_file: Option<PathBuf>,

    /// Remove the passphrase
    #[arg(long, conflicts_with = "new_passphrase_file")]
    none: bool,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Passwd {
    pub(crate) fn run(self) -> Result<()> {
        input::check_stdin_once(self.key.paths().chain(&self.new_passphrase_file))?;
        let (path, info) = (&self.key.key, self.key.inspect()?);
        if [".pem", ".batch"].iter().all(|suffix| beside_key(path, suffix).exists()) {
            let shared =
                "it is a mediator's key, whose passphrase is also that of its identity key";
            return Err(Failure::new(shared).concerning(path).hint("replace the replica instead"));
        }
        // The old passphrase is tried before the new one is asked for, and the key is locked after both.
        let access = self.key.access(&info)?.derived_for(path).map_err(Failure::about(path))?;
        let new = self.new_passphrase()?;
        let change =
            |access: &_| change_passphrase(path, access, new.as_ref().map(Passphrase::duplicate));
        if info.has_chain {
            // A sealer may hold the lock for years.
            change(&access.wait(false)).map_err(|error| match error {
                Error::Busy => Failure::about(path)(error).hint("stop the sealer first"),
                _ => Failure::about(path)(error),
            })?;
        } else {
            self.key.when_free(access, change)?;
        }

        let mut report = Report::default();
        let now = if new.is_some() { "has its new passphrase" } else { "has no passphrase now" };
        report.title(format_args!("{} {now}", path.display()));
        report.text("fingerprint", info.key.fingerprint()).field("passphrase", new.is_some());
        let cannot_evolve = info.key.schedule().is_some() && new.is_some() && !info.has_passphrase;
        report.warn(
            cannot_evolve
                .then(|| "whatever evolves this key on time needs the passphrase now".to_owned()),
        );
        report.print(self.json)
    }

    fn new_passphrase(&self) -> Result<Option<Passphrase>> {
        match &self.new_passphrase_file {
            Some(path) => Passphrase::from_text(&input::read_small(path)?)
                .map(Some)
                .map_err(Failure::about(path)),
            None if self.none => Ok(None),
            None if Terminal::open().is_none() => {
                Err(Failure::new("there is no terminal to ask on")
                    .hint("give --new-passphrase-file, or --none"))
            }
            None => prompt_for_new_passphrase().map(Some),
        }
    }
}
