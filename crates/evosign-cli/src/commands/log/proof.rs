//! `evosign log prove` and `evosign log check`.

use std::path::PathBuf;

use evosign::log::{self, LineProof};
use evosign::{Theft, TrustedKeys};

use super::SealsArg;
use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::output::{Output, check_spares};
use crate::verdict::{Verdict, with_theft};

/// The size limit of a proof. It is generous because a proof holds its line, which may be long.
const PROOF_MIB: u64 = 256;

#[derive(clap::Args)]
pub(crate) struct Prove {
    #[command(flatten)]
    folder: SealsArg,

    /// The number of the line in LOG, from 1
    #[arg(long, value_name = "N")]
    line: u64,

    /// Where to write the proof; `-` is standard output
    #[arg(short, long, value_name = "PROOF", default_value = "-")]
    output: PathBuf,

    /// Replace an existing proof
    #[arg(long)]
    force: bool,

    /// The log, which may have been rotated or compressed
    #[arg(value_name = "LOG")]
    log: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Check {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: PathBuf,

    /// The key was stolen in this period: reject a line sealed in it or later
    #[arg(long, value_name = "PERIOD")]
    stolen_at: Option<Theft>,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// The proof; `-` is standard input
    #[arg(value_name = "PROOF")]
    proof: PathBuf,
}

impl Prove {
    pub(crate) fn run(self) -> Result<()> {
        let output = Output::for_signature(&self.output, self.force)?;
        check_spares([&output], [&self.log])?;
        let proof = log::prove(&self.folder.seals, &self.log, self.line)
            .map_err(Failure::about(&self.log))?;
        output.write(proof.to_string().as_bytes())
    }
}

impl Check {
    pub(crate) fn run(self) -> Status {
        let mut verdict = Verdict::new(&self.proof);
        let outcome = self.check(&mut verdict);
        verdict.print(outcome.err().as_ref(), self.json)
    }

    fn check(&self, verdict: &mut Verdict) -> Result<()> {
        input::check_stdin_once([&self.public_key, &self.proof])?;
        let keys = input::read_trusted_keys(&self.public_key)?;
        let proof = LineProof::parse(&input::read_within(&self.proof, PROOF_MIB)?);
        let proof = proof.map_err(Failure::about_signature(&self.proof))?;
        let trusted =
            keys.find(proof.claimed_fingerprint()).map_err(Failure::about(&self.proof))?;
        let trusted = with_theft(trusted, self.stolen_at)?;
        verdict.key(&trusted);
        let signer = TrustedKeys::from(trusted.clone());
        let verified = verdict.record(&trusted, signer.verify_line(&proof))?;

        let (line, report) = (verified.content(), &mut verdict.report);
        let whole = line.text.strip_suffix(b"\n");
        let shown = whole.map_or(&line.text[..], |text| text.strip_suffix(b"\r").unwrap_or(text));
        report
            .claimed_time(line.claimed_time)
            .text("log", line.path.display())
            .number("line_number", line.number);
        report
            .line("line", shown)
            .field("line", String::from_utf8_lossy(shown))
            .field("line_hex", hex::encode(&line.text));
        report.field("complete", whole.is_some()).field("sealed_late", line.sealed_late);
        report.warn(
            whole
                .is_none()
                .then(|| "the line had no end yet, so it may go on beyond this".to_owned()),
        );
        report.warn(
            line.sealed_late.then(|| "the line was sealed late, after a break-in".to_owned()),
        );
        Ok(())
    }
}
