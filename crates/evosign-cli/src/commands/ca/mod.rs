//! `evosign ca`: the offline certificate authority of server-aided signatures.

mod init;
mod issue;
mod list;
mod revoke;

use std::path::PathBuf;

use evosign_mediator::{Ca as Authority, Error};

use crate::failure::{Failure, Result};
use crate::open_key::Protection;
use crate::witnessing::OwnReport;
use crate::{describe, say};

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
    /// Opens the CA for `work`. A key that is enrolled with witnesses reports to them afterwards.
    fn with_open<T>(&self, work: impl FnOnce(&Authority) -> Result<T>) -> Result<T> {
        let path = self.folder.join("ca.key");
        if !Authority::has_evolving_key(&self.folder) {
            let open = |passphrase: Option<&_>| Authority::open(&self.folder, passphrase);
            return work(&self.protection.open_pem(&path, open)?);
        }
        let key = self.protection.for_key(path.clone());
        let info = key.inspect()?;
        OwnReport::check_ready(&path, &info)?;
        let ca =
            Authority::open_evolving(&self.folder, &key.access(&info)?).map_err(
                |error| match error {
                    Error::Core(error) => Failure::about(&path)(error),
                    other => other.into(),
                },
            )?;
        let mut warnings = Vec::from_iter(ca.warning()?);
        let done = work(&ca);
        drop(ca);
        let done = done.map_err(OwnReport::tell_if_copy(&path));

        warnings.extend(describe::key_warnings(&info.key, key.inspect()?.period));
        let reported = match &done {
            Ok(_) if info.is_enrolled => OwnReport::send(&path, &mut warnings).map(drop),
            _ => Ok(()),
        };
        warnings.iter().for_each(say::warning);
        reported.and(done)
    }
}
