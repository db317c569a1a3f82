//! `evosign verify`.

mod manifest;
mod trust;

use std::path::{Path, PathBuf};

use evosign::file::{Digest, SignatureFile};
use evosign::{Progress, map_small};

use crate::failure::{Failure, Result, Status};
use crate::verdict::Verdict;
use crate::{companions, input, meter, output, say};
use manifest::Rules;
use trust::{Trust, TrustArgs};

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    trust: TrustArgs,

    /// The signature of a single file [default: FILE.evosig]
    #[arg(short, long, value_name = "SIG")]
    signature: Option<PathBuf>,

    /// Verify this manifest, and then check the files that it lists
    #[arg(long, value_name = "SHA256SUMS", conflicts_with = "files")]
    check: Option<PathBuf>,

    #[command(flatten)]
    rules: Rules,

    /// Print nothing about what is valid
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,

    /// Report as JSON, one line for each file
    #[arg(long)]
    json: bool,

    /// The files; `-` is standard input. Their own signatures and receipts are passed over
    #[arg(required_unless_present = "check", value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// A verdict that is waiting for its turn to be printed.
enum Printout<'a> {
    /// The text for stdout, of a file that is valid and has no warning.
    Quiet(String),
    WithMessages(Box<Verdict<'a>>, Option<Failure>),
}

impl Verify {
    pub(crate) fn run(mut self) -> Status {
        self.files.extend(self.check.clone());
        let trust = match self.read_trust() {
            Ok(trust) => trust,
            Err(failure) => return Verdict::none(&self.files, &failure, self.json),
        };
        let files = companions::leave_out(&self.files);
        let (mut worst, mut failures) = (Status::Done, Vec::new());
        for run in input::runs_of_small_files(&files) {
            // Verdicts that need nothing said on stderr go out together, in one write.
            let mut waiting = String::new();
            for printout in map_small(run, |file| self.printout(&trust, file)) {
                match printout {
                    Printout::Quiet(text) => waiting += &text,
                    Printout::WithMessages(verdict, None) if self.quiet => {
                        verdict.report.warnings().iter().for_each(say::warning);
                    }
                    Printout::WithMessages(verdict, failure) => {
                        worst = worst.max(flush(&mut waiting));
                        worst = worst.max(verdict.print(failure.as_ref(), self.json));
                        failures.extend(failure);
                    }
                }
            }
            worst = worst.max(flush(&mut waiting));
        }
        if files.len() > 1 && !self.json && !(self.quiet && failures.is_empty()) {
            summarise(files.len(), &failures);
        }
        worst
    }

    fn read_trust(&self) -> Result<Trust> {
        input::check_stdin_once(self.trust.paths().chain(&self.signature).chain(&self.files))?;
        if self.signature.is_some() && self.files.len() > 1 {
            return Err(Failure::new("-s names the signature of one file, but several are given"));
        }
        self.trust.read()
    }

    fn printout<'a>(&self, trust: &Trust, file: &'a Path) -> Printout<'a> {
        let mut verdict = Verdict::new(file);
        let outcome = match self.check {
            Some(_) => self.check_manifest(trust, file, &mut verdict),
            None => self.check_file(trust, file, &mut verdict),
        };
        match outcome {
            Ok(()) if !verdict.report.has_warnings() && !self.quiet => {
                Printout::Quiet(verdict.into_report(None).render(self.json))
            }
            outcome => Printout::WithMessages(verdict.into(), outcome.err()),
        }
    }

    fn check_file<'a>(
        &self,
        trust: &Trust,
        file: &'a Path,
        verdict: &mut Verdict<'a>,
    ) -> Result<()> {
        let data = input::open(file)?;
        let (signed, signature_path) = self.read_signature(file)?;
        let hash = || {
            let (progress, algorithm) = (Progress::new(), signed.claimed_digest().algorithm());
            let size =
                data.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
            let digest =
                meter::bytes(&progress, size, || Digest::of_file(&data, algorithm, &progress));
            digest.map_err(Failure::io("read", file))
        };
        trust.judge(file, (&signed, &signature_path), hash, verdict)
    }

    /// The manifest is read once, so that its lines come from the very bytes that verified.
    fn check_manifest<'a>(
        &self,
        trust: &Trust,
        file: &'a Path,
        verdict: &mut Verdict<'a>,
    ) -> Result<()> {
        let bytes = input::read_within(file, evosign::file::Manifest::MAX_MIB)?;
        let (signed, signature_path) = self.read_signature(file)?;
        let hash = || Ok(Digest::of_bytes(&bytes, signed.claimed_digest().algorithm()));
        trust.judge(file, (&signed, &signature_path), hash, verdict)?;
        let own = || companions::of(&signature_path).into_iter().chain(self.trust.paths().cloned());
        self.rules.check(file, &bytes, own, self.quiet, &mut verdict.report)
    }

    fn read_signature(&self, file: &Path) -> Result<(SignatureFile, PathBuf)> {
        let path = match &self.signature {
            Some(path) => path.clone(),
            None if input::is_stream(file) => {
                return Err(
                    Failure::new("standard input has no signature beside it").hint("give -s")
                );
            }
            None => input::with_suffix(file, ".evosig"),
        };
        let text = input::read_small(&path).map_err(|failure| match file.extension() {
            Some(extension) if extension == "evosig" => {
                failure.hint("name the file, not its signature")
            }
            _ if self.check.is_none() && file.with_file_name("SHA256SUMS.evosig").exists() => {
                failure.hint("if SHA256SUMS lists it, use --check SHA256SUMS")
            }
            _ => failure,
        })?;
        let signature = SignatureFile::parse(&text).map_err(Failure::about_signature(&path))?;
        Ok((signature, path))
    }
}

/// Repeats the failures, which may have scrolled away among the other verdicts.
fn summarise(files: usize, failures: &[Failure]) {
    let rejected = failures.iter().filter(|failure| failure.status == Status::Rejected).count();
    let (valid, unchecked) = (files - failures.len(), failures.len() - rejected);
    let counts = match failures {
        [] => format!("all {files} files are valid"),
        _ => {
            format!("of {files} files: {valid} valid, {rejected} REJECTED, {unchecked} NOT CHECKED")
        }
    };
    say::notes([counts].into_iter().chain(failures.iter().map(|it| format!("  {}", it.message))));
}

fn flush(text: &mut String) -> Status {
    if text.is_empty() {
        return Status::Done;
    }
    output::print(std::mem::take(text)).map_or_else(|failure| failure.print(), |()| Status::Done)
}
