//! `evosign ca`: the offline certificate authority of server-aided signatures.

mod issue;
mod list;
mod revoke;

use std::path::PathBuf;

use evosign_mediator::Ca as Authority;

use crate::failure::Result;
use crate::open_key::{NewPassphrase, Protection};
use crate::report::Report;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Ca {
    /// Create a certificate authority (CA): DIR/ca.key, DIR/ca.crt and DIR/ca.crl
    Init {
        #[arg(value_name = "DIR")]
        folder: PathBuf,

        #[command(flatten)]
        passphrase: NewPassphrase,

        /// Report as JSON
        #[arg(long)]
        json: bool,
    },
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
            Self::Init { folder, passphrase, json } => {
                let ca = Authority::init(&folder, passphrase.read()?.as_ref())?;
                Report::default()
                    .text("certificate_file", folder.join("ca.crt").display())
                    .certificate(ca.certificate())
                    .print(json)
            }
            Self::Issue(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Revoke(command) => command.run(),
        }
    }
}

impl CaArgs {
    fn open(&self) -> Result<Authority> {
        self.protection.open_pem(&self.folder.join("ca.key"), |passphrase| {
            Authority::open(&self.folder, passphrase)
        })
    }
}
