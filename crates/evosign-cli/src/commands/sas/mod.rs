//! `evosign sas`: signatures that need a mediator's half.

mod manage;
mod sign;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign_mediator::{Certificate, Client, Trust};

pub(super) use verify::{TrustArgs, print_verdict};

use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::open_key::Protection;
use crate::running::parse_positive;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Sas {
    /// Make a user's secrets, and NAME.csr for the CA
    Enroll(manage::Enroll),
    /// Sign files, with the mediator's help
    Sign(sign::Sign),
    /// Check a signature, offline
    Verify(verify::Verify),
    /// Say where a key stands, by its own records and by the mediator's
    Status(manage::Standing),
    /// Make a new chain, and sign its request with the old one
    Renew(manage::Renew),
    /// Revoke a certificate at its mediator, with NAME.suicide
    SelfRevoke(manage::SelfRevoke),
    /// Write out one of the signatures that a key has kept as evidence
    Export(sign::Export),
    /// Say who is bound by one or two signatures, or who cheated
    Arbitrate(verify::Arbitrate),
}

impl Sas {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Enroll(command) => command.run()?,
            Self::Sign(command) => command.run()?,
            Self::Renew(command) => command.run()?,
            Self::SelfRevoke(command) => command.run()?,
            Self::Export(command) => command.run()?,
            Self::Status(command) => return command.run(),
            Self::Verify(command) => return Ok(command.run()),
            Self::Arbitrate(command) => return command.run(),
        }
        Ok(Status::Done)
    }
}

#[derive(clap::Args)]
pub(super) struct CaArg {
    /// The CA's certificate
    #[arg(long, value_name = "ca.crt")]
    ca: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct ClientArgs {
    /// The user, as given to `enroll`. Her certificate is NAME.crt
    #[arg(short, long, value_name = "NAME")]
    key: PathBuf,

    #[command(flatten)]
    ca: CaArg,

    /// How long to keep trying the mediator's replicas
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_positive)]
    timeout: Duration,

    #[command(flatten)]
    protection: Protection,
}

/// NAME, from NAME or from one of its files.
pub(super) fn name_of(path: &Path) -> PathBuf {
    input::without_extension(path, &["pem", "key", "crt", "csr", "suicide"])
}

impl CaArg {
    pub(super) fn trust(&self) -> Result<Trust> {
        Certificate::parse(&input::read_small(&self.ca)?)
            .and_then(Trust::new)
            .map_err(Failure::about_sas(&self.ca))
    }
}

impl ClientArgs {
    pub(super) fn open(&self) -> Result<Client> {
        let (name, trust) = (name_of(&self.key), self.ca.trust()?);
        let open = |passphrase: Option<&_>| Client::open(&name, trust.clone(), passphrase);
        let mut client = self.protection.open_pem(&input::with_suffix(&name, ".pem"), open)?;
        client.set_patience(self.timeout);
        Ok(client)
    }

    /// The files that it reads, other than the key's own.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.ca.ca].into_iter().chain(&self.protection.passphrase_file)
    }
}
