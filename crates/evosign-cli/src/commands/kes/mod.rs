//! `evosign kes`: Cardano's key-evolving signatures, in Cardano's own formats.

mod export;
mod given_key;
mod import;
mod sign;
mod status;
mod verify;

use std::path::{Path, PathBuf};

use evosign::cardano::{Genesis, OperationalCertificate};
use evosign::{Registry, TrustedKey, TrustedKeys};

use crate::failure::{Failure, Result, Status};
use crate::input;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Kes {
    /// Make an evosign key from cardano-cli's kes.skey
    Import(import::Import),
    /// Write a key as cardano-cli's NAME.skey and NAME.vkey
    Export(export::Export),
    /// Make a raw Cardano signature
    Sign(sign::Sign),
    /// Check a raw Cardano signature
    Verify(verify::Verify),
    /// Show the current KES period, and when an operational certificate ends
    Status(status::ShowStatus),
}

impl Kes {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Import(command) => command.run()?,
            Self::Export(command) => command.run()?,
            Self::Sign(command) => command.run()?,
            Self::Verify(command) => return Ok(command.run()),
            Self::Status(command) => return Ok(command.run()),
        }
        Ok(Status::Done)
    }
}

// Whether `--period` counts from the key's own period 0, or as the Cardano blockchain does.
#[derive(clap::Args)]
struct Counting {
    /// The pool's operational certificate. With it, --period is the blockchain's KES period;
    /// without it, --period counts from the key's own period 0
    #[arg(long, value_name = "FILE")]
    opcert: Option<PathBuf>,
}

impl Counting {
    /// The value of `--period` that means period 0 of `kes_key`: the certificate's start, or else
    /// 0.
    fn first_period(&self, kes_key: [u8; 32]) -> Result<u64> {
        Ok(self.certificate(kes_key)?.map_or(0, |certificate| certificate.start_period))
    }

    /// The certificate, if one was given. It must be for `kes_key`.
    fn certificate(&self, kes_key: [u8; 32]) -> Result<Option<OperationalCertificate>> {
        let Some(path) = &self.opcert else { return Ok(None) };
        let certificate = read_certificate(path)?;
        check_certified(&certificate, kes_key).map_err(|failure| failure.concerning(path))?;
        Ok(Some(certificate))
    }
}

fn check_certified(certificate: &OperationalCertificate, kes_key: [u8; 32]) -> Result<()> {
    if certificate.kes_key != kes_key {
        let (certified, given) = (hex::encode(certificate.kes_key), hex::encode(kes_key));
        return Err(Failure::new(format!("it certifies KES key {certified}, not {given}")));
    }
    Ok(())
}

/// The one Cardano key in `file`, an evosign public key file that was read from `path`.
fn only_cardano_key(path: &Path, file: &[u8]) -> Result<TrustedKey> {
    let all = TrustedKeys::parse(file, &Registry::new()).map_err(Failure::about(path))?;
    let keys: Vec<_> = all.keys().iter().filter(|it| it.key().scheme().is_cardano()).collect();
    let [only] = keys[..] else {
        let count = format!("it holds {} Cardano keys, and exactly one is needed", keys.len());
        return Err(Failure::new(count).concerning(path));
    };
    Ok(only.clone())
}

fn read_genesis(path: &Path) -> Result<Genesis> {
    Genesis::parse(&input::read_small(path)?).map_err(Failure::about(path))
}

fn read_certificate(path: &Path) -> Result<OperationalCertificate> {
    OperationalCertificate::parse(&input::read_small(path)?).map_err(Failure::about(path))
}

/// Converts `period` to the key's own numbering, given that the key's period 0 is `first`.
fn relative(period: u64, first: u64) -> Result<u64> {
    period.checked_sub(first).ok_or_else(|| {
        Failure::new(format!("period {period} is before the certificate's start, period {first}"))
            .hint(
                "with --opcert, periods are the chain's: the slot divided by the slots per period",
            )
    })
}
