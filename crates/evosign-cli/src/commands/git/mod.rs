//! `evosign git`, and the program that git itself calls to sign and to verify.

mod audit;
mod history;
mod hook;
mod receipts;
mod repository;
mod setup;
mod work_tree;

pub(crate) use hook::Hook;

use crate::failure::{Result, Status};
use crate::program::Invocation;

// The settings of our own in git's configuration.
const TRUSTED_KEYS: &str = "evosign.trustedKeys";
const PASSPHRASE_FILE: &str = "evosign.passphraseFile";
const WRAP_FILE: &str = "evosign.wrapFile";

#[derive(clap::Subcommand)]
pub(crate) enum Git {
    /// Have git sign and verify commits and tags with evosign
    Setup(setup::Setup),
    /// Check every commit of a range, and exit 0 only if all are good
    Audit(audit::Audit),
    /// Add notes with the receipts of commits that were signed before a witness could cosign
    Receipts(receipts::Receipts),
}

impl Git {
    pub(crate) fn run(self, invocation: &Invocation) -> Result<Status> {
        match self {
            Self::Setup(command) => command.run(invocation).map(|()| Status::Done),
            Self::Audit(command) => Ok(command.run()),
            Self::Receipts(command) => command.run(),
        }
    }
}
