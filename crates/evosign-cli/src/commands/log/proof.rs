//! `evosign log prove` and `evosign log check`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use evosign::file::Kind;
use evosign::log::{self, Bundle, BundleCheck, LineProof};
use evosign::{Theft, TrustedKeys};
use evosign_sys::NewFile;

use super::verify::status_of;
use super::{SealsArg, checkpoint, evidence, lines, report_page};
use crate::failure::{Failure, Result, Status};
use crate::output::{self, Output, check_spares};
use crate::verdict::{Verdict, with_theft};
use crate::witnessing::{ASSUMPTION, check_has_come, read_policy};
use crate::{describe, input};

/// The size limit of a proof or a bundle.
const PROOF_MIB: u64 = 1024;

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

    /// The key was stolen: reject a line sealed in this period or later. A time is placed by the
    /// checkpoints that were received, or cosigned, before it
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// A file of checkpoints, kept on another host, which the seals must lead up to
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,

    /// Demand that the quorum of witnesses of this policy has cosigned the seals
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Write the verdict and the lines as a web page, in place of printing the lines
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Replace an existing report
    #[arg(long, requires = "report")]
    force: bool,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// The proof or the bundle; `-` is standard input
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
        match self.check(&mut verdict) {
            Ok(Some(status)) => status,
            outcome => verdict.print(outcome.err().as_ref(), self.json),
        }
    }

    /// Returns a status if the verdict is one on a bundle, and so has been printed.
    fn check(&self, verdict: &mut Verdict) -> Result<Option<Status>> {
        let inputs = || {
            [&self.public_key, &self.proof].into_iter().chain(&self.checkpoint).chain(&self.policy)
        };
        input::check_stdin_once(inputs())?;
        let page =
            self.report.as_ref().map(|path| Output::for_signature(path, self.force)).transpose()?;
        check_spares(&page, inputs())?;
        page.as_ref().map_or(Ok(()), empty_old_report)?;
        let (keys, file) = (
            input::read_trusted_keys(&self.public_key)?,
            input::read_within(&self.proof, PROOF_MIB)?,
        );
        let unusable = Failure::about_signature(&self.proof);
        let bundle = match Kind::of(&file) {
            Some(Kind::Bundle) => Bundle::parse(&file).map_err(unusable)?,
            _ if page.is_some() || self.policy.is_some() || !self.checkpoint.is_empty() => {
                LineProof::parse(&file).map_err(unusable)?.into()
            }
            _ => {
                return self
                    .check_line(&LineProof::parse(&file).map_err(unusable)?, &keys, verdict)
                    .map(|()| None);
            }
        };
        self.check_bundle(&bundle, &keys, page).map(Some)
    }

    fn check_bundle(
        &self,
        bundle: &Bundle,
        keys: &TrustedKeys,
        page: Option<Output>,
    ) -> Result<Status> {
        let mut check = self.stolen_at.into_iter().fold(BundleCheck::new(), BundleCheck::stolen_at);
        for path in &self.checkpoint {
            check = checkpoint::read_all(path)?.into_iter().fold(check, BundleCheck::checkpoint);
        }
        if let Some(path) = &self.policy {
            if let Some(Theft::Time(time)) = self.stolen_at {
                check_has_come("--stolen-at", time)?;
            }
            check = check.policy(read_policy(path)?);
        }
        let signer =
            keys.find(bundle.claimed_fingerprint()).map_err(Failure::about(&self.proof))?;
        let checked = check.verify(bundle, keys).map_err(Failure::about(&self.proof))?;
        let mut report = evidence::describe(&self.proof, &checked, signer.name(), self.json);
        report.warn(describe::weakness(signer.key()));
        if self.policy.is_some() && matches!(self.stolen_at, Some(Theft::Time(_))) {
            report.text("assumes", ASSUMPTION);
        }
        let printed = report.print(self.json).and_then(|()| match page {
            Some(page) => {
                page.write(report_page::render(&self.proof, &checked, signer.name()).as_bytes())
            }
            None if self.json => Ok(()),
            None => checked.lines.chunks(1024).try_for_each(|some| {
                output::print(some.iter().map(lines::plain).collect::<String>())
            }),
        });
        Ok(printed
            .map_or_else(|failure| failure.print(), |()| Status::Done)
            .max(status_of(&checked.verdict)))
    }

    fn check_line(
        &self,
        proof: &LineProof,
        keys: &TrustedKeys,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let trusted =
            keys.find(proof.claimed_fingerprint()).map_err(Failure::about(&self.proof))?;
        let trusted = with_theft(trusted, self.stolen_at)?;
        verdict.key(&trusted);
        let signer = TrustedKeys::from(trusted.clone());
        let verified = verdict.record(&trusted, signer.verify_line(proof))?;

        let (line, report) = (verified.content(), &mut verdict.report);
        let (is_whole, shown) = (line.text.ends_with(b"\n"), lines::without_end(line));
        report
            .claimed_time(line.claimed_time)
            .text("log", line.path.display())
            .number("line_number", line.number);
        report
            .line("line", shown)
            .field("line", String::from_utf8_lossy(shown))
            .field("line_hex", hex::encode(&line.text));
        report.field("complete", is_whole).field("sealed_late", line.sealed_late);
        report.warn(
            line.sealed_late.then(|| "the line was sealed late, after a break-in".to_owned()),
        );
        if is_whole {
            return Ok(());
        }
        let failure = Failure::new("the proof has no end of the line, so it may go on beyond this");
        Err(failure.concerning(&self.proof).with_status(Status::Incomplete))
    }
}

/// An older report must not stay, and pass for the new one, if the check fails early.
fn empty_old_report(page: &Output) -> Result<()> {
    page.check_replaces_only("report", report_page::is_one)?;
    let Some(old) = page.real_path().filter(|path| path.is_file()) else { return Ok(()) };
    let emptied = old.metadata().and_then(|about| NewFile::replace(old, about.mode() & 0o777, b""));
    emptied.map_err(Failure::io("write", old))
}
