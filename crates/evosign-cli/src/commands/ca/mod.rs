//! `evosign ca`: the offline certificate authority of server-aided signatures.

mod init;
mod issue;
mod list;
mod revoke;

use std::path::PathBuf;

use evosign_mediator::{Ca as Authority, Error};

use crate::failure::{Failure, Result};
use crate::open_key::Protection;
use crate::say;
use crate::witnessing::OwnReport;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Ca {
    /// Create a certificate authority (CA): DIR/ca.key, DIR/ca.crt and DIR/ca.crl
    Init(init::Init),
    /// Issue a certificate for a request. Check first that the request comes from whom it names
    Issue(issue::Issue),
    /// List the certificates that the CA has issued
    List(list::List),
    /// Revoke a certificate, and rewrite the revocation list DIR/ca.crl
    Revoke(revoke::Revoke),
}

#[derive(clap::Args)]
struct CaArgs {
    /// The CA's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    #[command(flatten)]
    protection: Protection,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Ca {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Init(command) => command.run(),
            Self::Issue(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Revoke(command) => command.run(),
        }
    }
}

impl CaArgs {
    /// Opens the CA for `work`, and returns its result with the warnings to report.
    fn with_open<T>(&self, work: impl FnOnce(&Authority) -> Result<T>) -> Result<(T, Vec<String>)> {
        let path = self.folder.join("ca.key");
        if !Authority::has_evolving_key(&self.folder) {
            let open = |passphrase: Option<&_>| Authority::open(&self.folder, passphrase);
            return Ok((work(&self.protection.open_pem(&path, open)?)?, Vec::new()));
        }
        let key = self.protection.for_key(path.clone());
        let info = key.inspect()?;
        OwnReport::check_ready(&path, &info)?;
        let access = key.access(&info)?;
        // What the CA signs goes into its folder at once, so ask first whether a copy has signed.
        if info.is_enrolled {
            OwnReport::send(&path, &mut Vec::new())?;
        }
        let ca = Authority::open_evolving(&self.folder, &access).map_err(|error| match error {
            Error::Core(error) => Failure::about(&path)(error),
            other => other.into(),
        })?;
        let done = work(&ca);
        let mut warnings = Vec::from_iter(ca.warning());
        drop(ca);
        let done = done.map_err(OwnReport::tell_if_copy(&path))?;

        if info.is_enrolled {
            OwnReport::send(&path, &mut warnings).inspect_err(|_| {
                say::warning("what the CA has just signed is in its folder, and is not taken back");
            })?;
        }
        Ok((done, warnings))
    }
}
