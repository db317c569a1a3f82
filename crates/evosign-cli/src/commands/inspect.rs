//! `evosign inspect`. It needs no passphrase, and changes nothing.

use std::path::{Path, PathBuf};

use evosign::cardano::{self, OperationalCertificate};
use evosign::file::{FileSignature, Kind, SignatureFile, foreign_format};
use evosign::log::Checkpoint;
use evosign::sas::SasSignature;
use evosign::store::KeyFile;
use evosign::witness::{Policy, Receipt};
use evosign::{Error, KeyOptions, Registry, TrustedKey, TrustedKeys, hazmat, rsa};
use evosign_mediator::inspect::{identify, signed_document};

use crate::failure::{Failure, Result};
use crate::input;
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// Any file that evosign writes, or one of cardano-cli's KES files
    #[arg(value_name = "FILE")]
    file: PathBuf,
}

impl Inspect {
    pub(crate) fn run(self) -> Result<()> {
        let path = &self.file;
        let bytes = input::read_start(path, input::SMALL_FILE_MIB << 20)?;
        let unknown = || {
            let why = match foreign_format(&bytes) {
                Some(what) => format!("it is not a file that evosign knows, but {what}"),
                None if bytes.is_empty() => "it is empty".to_owned(),
                None => "it is not a file that evosign knows".to_owned(),
            };
            Failure::new(why).concerning(path)
        };
        let mut report = Report::default();
        // Every kind has these fields, so that a program need not ask which kind it got.
        for field in ["scheme", "period", "periods"] {
            report.field(field, ());
        }
        let kind = Kind::of(&bytes);
        // A certificate for an RSA key is taken for that key, unless its signature has a period.
        let has_period = kind == Some(Kind::RsaPublicKey) && signed_document(&bytes).is_some();
        if (has_period || matches!(kind, None | Some(Kind::SasState | Kind::PublicKey)))
            && let Some(found) = identify(path, &bytes)?
        {
            return report.sas_file(found).print(self.json);
        }
        if kind.is_none()
            && let Ok(policy) = Policy::parse(&bytes)
        {
            let keys: Vec<_> =
                policy.witnesses().iter().map(|witness| witness.key.to_string()).collect();
            report.text("kind", "witness-policy");
            keys.iter().for_each(|key| _ = report.line("witness", key));
            return report.field("witnesses", keys).print(self.json);
        }
        let kind = kind.ok_or_else(unknown)?;
        report.text("kind", kind);
        match kind {
            Kind::SecretKey if input::is_stream(path) => {
                return Err(Failure::new(
                    "a secret key cannot come from standard input: give its path",
                ));
            }
            Kind::SecretKey => secret_key(path, &mut report),
            Kind::PublicKey => public_keys(&bytes, &mut report),
            Kind::Signature => signature(&bytes, &mut report),
            Kind::KesSigningKey => kes_signing_key(&bytes, &mut report),
            Kind::KesVerificationKey => cardano::read_verification_key(&bytes).map(|key| {
                report.text("kes_key", hex::encode(key));
            }),
            Kind::OperationalCertificate => certificate(&bytes, &mut report),
            Kind::Checkpoint => Checkpoint::parse_all(&bytes).map(|all| {
                if let Some(last) = all.last() {
                    report.checkpoint(last);
                }
            }),
            Kind::Receipt => Receipt::parse(&bytes).map(|receipt| {
                report.number("period", receipt.claimed_period()).field("verified", false);
            }),
            Kind::SasSignature => SasSignature::parse(&bytes).map(|signature| {
                report.sas_claims(&signature);
            }),
            Kind::RsaPrivateKey | Kind::RsaPublicKey => match rsa::PublicKey::parse(&bytes) {
                Err(Error::PassphraseNeeded) => {
                    report.line("protection", "passphrase").field("passphrase", true);
                    report.line(
                        "note",
                        "it may also be the encrypted key of a CA, a replica or a user",
                    );
                    Ok(())
                }
                Err(error) => Err(error),
                Ok(key) => {
                    report.rsa_key(&key).warn(key.weakness());
                    Ok(())
                }
            },
            _ => Ok(()),
        }
        .map_err(Failure::about(path))?;
        report.print(self.json)
    }
}

fn secret_key(path: &Path, report: &mut Report) -> evosign::Result<()> {
    let info = KeyFile::inspect(path, &Registry::new())?;
    report.secret_key(&info.key, info.period);
    report.field("passphrase", info.has_passphrase).field("wrap_file", info.has_wrap_file).line(
        "protection",
        match (info.has_passphrase, info.has_wrap_file) {
            (false, false) => "file permissions only",
            (true, false) => "passphrase",
            (false, true) => "wrap file",
            (true, true) => "passphrase and wrap file",
        },
    );
    if info.has_chain {
        report.line("use", "seals a log, and nothing else");
    }
    if info.is_enrolled {
        report.line("use", "enrolled with witnesses");
    }
    report.field("enrolled", info.is_enrolled);
    report.field("seals_log", info.has_chain).text("public_key", &info.key).warn(
        info.interrupted.then(|| {
            "an update was interrupted, so an older secret may still be in the file: the next \
         `evosign sign` or `evosign evolve` wipes it"
                .to_owned()
        }),
    );
    Ok(())
}

/// In JSON the first key's fields stand at the top, and `keys` lists all of them.
pub(super) fn public_keys(file: &[u8], report: &mut Report) -> evosign::Result<()> {
    let keys = TrustedKeys::parse(file, &Registry::new())?;
    let describe = |report: &mut Report, trusted: &TrustedKey| {
        report.key(trusted.key()).trust(trusted).fields()
    };
    let mut listed = vec![describe(&mut Report::default(), &keys.keys()[0])];
    describe(report, &keys.keys()[0]);
    for trusted in &keys.keys()[1..] {
        let mut further = Report::default();
        listed.push(describe(&mut further, trusted));
        report.append_lines(further);
    }
    report.field("keys", listed);
    Ok(())
}

/// In JSON the first signer's fields stand at the top, and with several `signers` lists all of them.
fn signature(file: &[u8], report: &mut Report) -> evosign::Result<()> {
    let describe = |report: &mut Report, signature: &FileSignature| -> evosign::Result<_> {
        let (key, statement) =
            (signature.claimed_key(&Registry::new())?, signature.claimed_statement());
        report.key(&key).period(&key, signature.claimed_period());
        Ok(report.statement(statement).line("digest", statement.digest().to_string()).fields())
    };
    let signed = SignatureFile::parse(file)?;
    let (first, others) = signed.signatures().split_first().expect("there is at least one");
    report
        .line("verified", "no: all of this is only claimed until `evosign verify` has checked it");
    describe(report.field("verified", false), first)?;
    if !others.is_empty() {
        let mut listed = vec![describe(&mut Report::default(), first)?];
        for signature in others {
            let mut further = Report::default();
            listed.push(describe(&mut further, signature)?);
            report.append_lines(further);
        }
        report.field("signers", listed);
    }
    Ok(())
}

fn kes_signing_key(file: &[u8], report: &mut Report) -> evosign::Result<()> {
    let key = hazmat::cardano::read_signing_key(file, &KeyOptions::new())?;
    report.secret_key(key.verifying_key(), key.period());
    Ok(())
}

fn certificate(file: &[u8], report: &mut Report) -> evosign::Result<()> {
    let certificate = OperationalCertificate::parse(file)?;
    report.text("kes_key", hex::encode(certificate.kes_key));
    report.text("cold_key", hex::encode(certificate.cold_key));
    report.line("issue_counter", certificate.counter.to_string());
    report.field("counter", certificate.counter).number("start_period", certificate.start_period);
    Ok(())
}
