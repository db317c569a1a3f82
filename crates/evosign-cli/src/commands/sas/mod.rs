//! `evosign sas`: server-aided signatures, which a user and a mediator make together.

mod describe;
mod manage;
mod sign;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::sas::SasSignature;
use evosign_mediator::{Certificate, Client, Thefts, Trust};

pub(super) use verify::{TrustArgs, print_verdict};

use crate::failure::{Failure, Result, Status};
use crate::open_key::Protection;
use crate::running::parse_positive;
use crate::{input, say};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Sas {
    /// Make a user's key, and the certificate request NAME.csr for the CA
    Enroll(manage::Enroll),
    /// Sign files through the mediator, and write each signature to FILE.sas
    Sign(sign::Sign),
    /// Check files against their signatures, without contacting the mediator
    Verify(verify::Verify),
    /// Show how many signatures a key has left, and ask the mediator whether it can sign
    Status(manage::Standing),
    /// Make a new key and hash chain, and sign its certificate request with the old key
    Renew(manage::Renew),
    /// Revoke your own certificate at the mediator, with the secret in NAME.suicide
    SelfRevoke(manage::SelfRevoke),
    /// Write out an earlier signature from NAME.evidence, the key's record of all it has signed
    Export(sign::Export),
    /// Settle a dispute: say whether signatures bind the user, or show that the mediator cheated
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

    /// The CA's key was stolen: reject the certificates and CRLs of this period and all later ones.
    /// If that key does not evolve, reject them all
    #[arg(long, value_name = "PERIOD", value_parser = parse_ca_period)]
    ca_stolen_at: Option<u64>,

    #[command(flatten)]
    thefts: TheftsArg,
}

#[derive(clap::Args)]
pub(super) struct TheftsArg {
    /// A file with a line for each stolen key: `ID stolen-at=N`, or a replica's or the CA's public
    /// key and `stolen-at=PERIOD`. What such a key signed from then on is rejected
    #[arg(long, value_name = "FILE")]
    pub(super) thefts: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct ClientArgs {
    /// The name of your key, as given to `sas enroll -o`. Its certificate must be in NAME.crt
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

/// Returns NAME, given either NAME or one of its files, such as NAME.crt.
pub(super) fn name_of(path: &Path) -> PathBuf {
    input::without_extension(path, &["pem", "key", "crt", "csr", "suicide"])
}

/// Reads a server-aided signature. A malformed one is a failed verification (exit status 1).
pub(super) fn read_sas(path: &Path) -> Result<SasSignature> {
    SasSignature::parse(&input::read_small(path)?).map_err(Failure::about_signature(path))
}

impl TheftsArg {
    pub(super) fn read(&self) -> Result<Thefts> {
        let Some(path) = &self.thefts else { return Ok(Thefts::default()) };
        let thefts = Thefts::parse(&input::read_small(path)?).map_err(Failure::about_sas(path))?;
        for warning in thefts.warnings() {
            say::warning(format_args!("{}: {warning}", path.display()));
        }
        Ok(thefts)
    }
}

impl CaArg {
    pub(super) fn trust(&self) -> Result<Trust> {
        let mut trust = Certificate::parse(&input::read_small(&self.ca)?)
            .and_then(Trust::new)
            .map_err(Failure::about_sas(&self.ca))?;
        if let Some(period) = self.ca_stolen_at {
            trust = trust.with_ca_stolen_at(period);
        }
        let trust = trust.with_stolen_keys(self.thefts.read()?);
        trust.check_ca_theft()?;
        Ok(trust)
    }

    /// The input files that these arguments name.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.ca].into_iter().chain(&self.thefts.thefts)
    }
}

fn parse_ca_period(text: &str) -> std::result::Result<u64, &'static str> {
    text.trim().parse().map_err(|_| {
        "it takes a period and no date, since a thief can backdate a certificate. Find the period \
         in a copy of ca.journal, or with `evosign witness period`"
    })
}

impl ClientArgs {
    pub(super) fn open(&self) -> Result<Client> {
        let (name, trust) = (name_of(&self.key), self.ca.trust()?);
        let open = |passphrase: Option<&_>| Client::open(&name, trust.clone(), passphrase);
        let mut client = self.protection.open_pem(&input::with_suffix(&name, ".pem"), open)?;
        client.set_patience(self.timeout);
        Ok(client)
    }

    /// The files of the key, whether or not they exist.
    pub(super) fn own_files(&self) -> [PathBuf; 5] {
        [".pem", ".crt", ".evidence", ".suicide", ".chain"]
            .map(|suffix| input::with_suffix(&name_of(&self.key), suffix))
    }

    /// The input files that these arguments name, apart from the key's own files.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.ca.paths().chain(&self.protection.passphrase_file)
    }
}
