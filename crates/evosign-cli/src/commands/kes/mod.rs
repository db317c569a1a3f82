//! `evosign kes`: Cardano's key-evolving signatures, in Cardano's own formats.

mod export;
mod import;
mod sign;
mod verify;

use std::path::{Path, PathBuf};

use evosign::cardano::OperationalCertificate;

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
}

impl Kes {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Import(command) => command.run()?,
            Self::Export(command) => command.run()?,
            Self::Sign(command) => command.run()?,
            Self::Verify(command) => return Ok(command.run()),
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
        let Some(path) = &self.opcert else { return Ok(0) };
        let certificate = read_certificate(path)?;
        if certificate.kes_key != kes_key {
            let (certified, given) = (hex::encode(certificate.kes_key), hex::encode(kes_key));
            let message = format!("it certifies KES key {certified}, not {given}");
            return Err(Failure::new(message).concerning(path));
        }
        Ok(certificate.start_period)
    }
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
