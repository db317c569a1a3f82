//! `evosign rsa audit`.

use std::path::PathBuf;

use evosign::file::Kind;
use evosign::rsa::{self, Assumption, Proof, PublicKey};

use super::{BareKey, HashArgs, open_private};
use crate::failure::{Failure, Result};
use crate::input;
use crate::open_key::Protection;
use crate::report::Report;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("key_source").required(true))]
pub(crate) struct Audit {
    /// A private key, a public key or a certificate. Only a private key shows its primes
    #[arg(value_name = "KEY", group = "key_source")]
    key: Option<PathBuf>,

    #[command(flatten)]
    bare: BareKey,

    #[command(flatten)]
    protection: Protection,

    #[command(flatten)]
    hash: HashArgs,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(super) fn run(self) -> Result<()> {
        let HashArgs { hash, hash_bits } = self.hash;
        input::check_stdin_once(self.key.iter().chain(&self.protection.passphrase_file))?;
        let of_public = |key: PublicKey| (key.audit(hash, hash_bits), key, None);
        let (audit, key, primes) = match &self.key {
            None => of_public(self.bare.key()?),
            Some(path) => match input::read_small(path)? {
                file if Kind::of(&file) == Some(Kind::RsaPrivateKey) => {
                    let key = open_private(path, &file, &self.protection)?;
                    (key.audit(hash, hash_bits), key.public_key().clone(), key.prime_bits())
                }
                file => of_public(PublicKey::parse(&file).map_err(Failure::about(path))?),
            },
        };
        let audit = audit?;

        let mut report = Report::default();
        report.rsa_key(&key).rsa_primes(primes);
        if let Some(bits) = audit.hash_bits {
            let name = hash.map(|hash| format!("{hash}, ")).unwrap_or_default();
            report.line("hash", format!("{name}{bits} bits"));
        }
        report.field("hash", hash.map(|hash| hash.to_string())).field("hash_bits", audit.hash_bits);
        describe(&audit, key.bits(), &mut report);
        report.warn(audit.weaknesses).print(self.json)
    }
}

pub(super) fn describe(audit: &rsa::Audit, bits: usize, report: &mut Report) {
    let meaning = match audit.proof {
        Proof::Tight => "forging is as hard as the problem below, in the random oracle model",
        Proof::Loose => {
            "the guarantee shrinks with each signature made, in the random oracle model"
        }
        _ => "no proof applies, which does not mean that an attack is known",
    };
    report.line("proof", format!("{}: {meaning}", audit.proof));
    for assumption in &audit.assumptions {
        let problem = match assumption {
            Assumption::PhiHiding => format!("phi-hiding, for a modulus of {} bits", bits / 2),
            Assumption::Rsa => format!("the RSA problem, for a modulus of {} bits", bits / 2),
            _ => format!("that two primes cannot be told from three, at {bits} bits"),
        };
        report.line("assumes", problem);
    }
    for condition in &audit.conditions {
        report.line("only_if", condition);
    }
    for change in &audit.changes {
        report.line("change", change);
    }

    let assumptions: Vec<_> = audit.assumptions.iter().map(Assumption::to_string).collect();
    report.field("proof", audit.proof.to_string()).field("assumptions", assumptions);
    report
        .field("assurance_bits", audit.assurance_bits)
        .field("least_hash_bits", audit.least_hash_bits);
    report.field("conditions", audit.conditions.clone()).field("changes", audit.changes.clone());
}
