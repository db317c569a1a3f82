//! `evosign kes verify`.

use std::path::PathBuf;

use evosign::cardano::{Genesis, OperationalCertificate};
use evosign::file::Kind;
use evosign::{Error, Theft, TrustedKey, TrustedKeys, cardano};

use super::{Counting, only_cardano_key, read_genesis, relative};
use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::verdict::{Verdict, with_theft};

/// `maxKESEvolutions` on mainnet, preprod and preview.
const USUAL_EVOLUTIONS: u64 = 62;

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// cardano-cli's KES verification key, or an evosign public key file with one Cardano key
    #[arg(short, long, value_name = "kes.vkey")]
    public_key: PathBuf,

    /// The period in which the signature was made. A KES signature does not record it
    #[arg(long, value_name = "N")]
    period: u64,

    #[command(flatten)]
    counting: Counting,

    /// The network's shelley-genesis.json. With it, a period after the certificate's end is
    /// rejected, as the ledger rejects it
    #[arg(long, value_name = "FILE", requires = "opcert")]
    genesis: Option<PathBuf>,

    /// The signature, raw or in hexadecimal
    #[arg(short, long, value_name = "SIG")]
    signature: PathBuf,

    /// The key was stolen: reject this period and all later ones. Counted the same way as --period
    #[arg(long, value_name = "PERIOD")]
    stolen_at: Option<u64>,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// The signed bytes; `-` is standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
}

impl Verify {
    pub(crate) fn run(self) -> Status {
        let mut verdict = Verdict::new(&self.file);
        let outcome = self.check(&mut verdict);
        verdict.print(outcome.err().as_ref(), self.json)
    }

    fn check(&self, verdict: &mut Verdict) -> Result<()> {
        let inputs = [&self.public_key, &self.signature, &self.file];
        input::check_stdin_once(
            inputs.into_iter().chain(&self.counting.opcert).chain(&self.genesis),
        )?;
        let genesis = self.genesis.as_deref().map(read_genesis).transpose()?;
        let signature = cardano::read_signature(&input::read_small(&self.signature)?);
        let message = input::read_message(&self.file)?;
        let candidates = self.candidates(signature.len())?;
        let kes_key = cardano::verification_key(candidates[0].key())?;
        let certificate = self.counting.certificate(kes_key)?;
        let first = certificate.as_ref().map_or(0, |certificate| certificate.start_period);
        let period = relative(self.period, first)
            .map_err(|failure| failure.with_status(Status::Rejected))?;

        // cardano-cli's key does not name its signature layout, so use the one that verifies.
        let fits = |trusted: &&TrustedKey| {
            cardano::verify(trusted.key(), period, &message, &signature).is_ok()
        };
        let trusted = candidates[1..].iter().find(fits).unwrap_or(&candidates[0]);

        let theft = self.stolen_at.map(|stolen_at| Theft::Period(stolen_at.saturating_sub(first)));
        let trusted = with_theft(trusted, theft)?;
        verdict.key(&trusted);
        verdict.report.text("kes_key", hex::encode(kes_key));
        let signer = TrustedKeys::from(trusted.clone());
        let judged = signer.verify_kes(period, &message, &signature);
        let in_time = certificate
            .as_ref()
            .map_or(Ok(()), |certificate| self.check_end(certificate, genesis.as_ref(), verdict));
        if let Err(error @ Error::BadSignature) = judged {
            let hint = match trusted.key().scheme().periods() {
                periods if period >= periods && certificate.is_some() => format!(
                    "the key has only {periods} periods, and the certificate starts at period {first}"
                ),
                periods if period >= periods => format!(
                    "the key has only {periods} periods; for a period as the chain counts it, add --opcert"
                ),
                _ => "another key or another --period gives the same result".to_owned(),
            };
            return Err(Failure::about(&self.file)(error).hint(hint));
        }
        if self.counting.opcert.is_some() {
            verdict.report.number("chain_period", self.period);
        }
        let scheme = trusted.key().scheme();
        verdict.report.warn((scheme.as_str() != "cardano").then(|| {
            format!("this is a {scheme} signature, but Cardano's chains take only the Sum layout at depth 6")
        }));
        // A theft matters more than lateness, so it is the one that is reported.
        if judged.is_ok() {
            in_time?;
        }
        verdict.record(&trusted, judged).map(drop)
    }

    /// Rejects a period after the end of `certificate`, or reports that only a genesis file could.
    fn check_end(
        &self,
        certificate: &OperationalCertificate,
        genesis: Option<&Genesis>,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let report = &mut verdict.report;
        report.field("end_period", genesis.map(|genesis| genesis.end_period(certificate)));
        let Some(genesis) = genesis else {
            report.line("certificate ends", "not checked without --genesis");
            let is_late = self.period - certificate.start_period >= USUAL_EVOLUTIONS;
            report.warn(is_late.then(|| format!(
                "mainnet's ledger would reject this period, since a certificate lasts {USUAL_EVOLUTIONS} periods there; add --genesis to enforce your network's limit"
            )));
            return Ok(());
        };
        report.line("certificate ends", format!("at period {}", genesis.end_period(certificate)));
        genesis.check_period(certificate, self.period).map_err(Failure::about(&self.file))
    }

    /// The keys that `--public-key` could stand for, given a signature of `len` bytes. The list is
    /// never empty.
    fn candidates(&self, len: usize) -> Result<Vec<TrustedKey>> {
        let about_key = Failure::about(&self.public_key);
        let file = input::read_small(&self.public_key)?;
        if Kind::of(&file) == Some(Kind::PublicKey) {
            return Ok(vec![only_cardano_key(&self.public_key, &file)?]);
        }
        let kes_key = cardano::read_verification_key(&file).map_err(about_key)?;
        let schemes = cardano::schemes_with_signature_len(len);
        if schemes.is_empty() {
            let message = format!("no KES signature has {len} bytes; Cardano's have 448");
            return Err(Failure::new(message)
                .concerning(&self.signature)
                .with_status(Status::Rejected));
        }
        schemes
            .iter()
            .map(|scheme| Ok(TrustedKey::new(cardano::verifying_key(scheme, kes_key)?)))
            .collect()
    }
}
