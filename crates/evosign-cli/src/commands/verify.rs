//! `evosign verify`.

use std::path::{Path, PathBuf};

use evosign::file::{Digest, FileSignature, receipt_path};
use evosign::witness::{Policy, Receipt};
use evosign::{Progress, Theft, Timestamp, TrustedKeys, map_small};

use crate::failure::{Failure, Result, Status};
use crate::verdict::{Verdict, with_theft};
use crate::witnessing::{check_has_come, read_policy};
use crate::{input, meter, output};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: PathBuf,

    /// The signature of a single file [default: FILE.evosig]
    #[arg(short, long, value_name = "SIG")]
    signature: Option<PathBuf>,

    /// Reject this period and all later ones. A scheduled key also takes a time, in UTC unless an
    /// offset is given, and with --policy any key does
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// Demand a receipt, SIG.tlog-proof, from the quorum of witnesses that this policy names
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Report as JSON, one line for each file
    #[arg(long)]
    json: bool,

    /// The files; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// Whom the verifier trusts, and what it knows of a theft.
struct Trust {
    keys: TrustedKeys,
    policy: Option<Policy>,
    /// A theft that the key itself places.
    theft: Option<Theft>,
    /// The time of a theft that the witnesses place.
    witnessed_theft: Option<Timestamp>,
}

/// A verdict that is waiting for its turn to be printed.
enum Printout<'a> {
    /// The text for stdout, of a file that is valid and has no warning.
    Quiet(String),
    WithMessages(Box<Verdict<'a>>, Option<Failure>),
}

impl Verify {
    pub(crate) fn run(self) -> Status {
        let trust = match self.trust() {
            Ok(trust) => trust,
            Err(failure) => return Verdict::none(&self.files, &failure, self.json),
        };
        let mut worst = Status::Done;
        for run in input::runs_of_small_files(&self.files) {
            // Verdicts that need nothing said on stderr go out together, in one write.
            let mut waiting = String::new();
            for printout in map_small(run, |file| self.printout(&trust, file)) {
                match printout {
                    Printout::Quiet(text) => waiting += &text,
                    Printout::WithMessages(verdict, failure) => {
                        worst = worst.max(flush(&mut waiting));
                        worst = worst.max(verdict.print(failure.as_ref(), self.json));
                    }
                }
            }
            worst = worst.max(flush(&mut waiting));
        }
        worst
    }

    fn printout<'a>(&self, trust: &Trust, file: &'a Path) -> Printout<'a> {
        let mut verdict = Verdict::new(file);
        match self.check(trust, file, &mut verdict) {
            Ok(()) if !verdict.report.has_warnings() => {
                Printout::Quiet(verdict.into_report(None).render(self.json))
            }
            outcome => Printout::WithMessages(verdict.into(), outcome.err()),
        }
    }

    fn trust(&self) -> Result<Trust> {
        let path = &self.public_key;
        input::check_stdin_once(
            [path].into_iter().chain(&self.signature).chain(&self.policy).chain(&self.files),
        )?;
        if self.signature.is_some() && self.files.len() > 1 {
            return Err(Failure::new("-s names the signature of one file, but several are given"));
        }
        let keys = input::read_trusted_keys(path)?;
        let policy = self.policy.as_deref().map(read_policy).transpose()?;
        let (theft, witnessed_theft) = match self.stolen_at {
            Some(Theft::Time(time)) if policy.is_some() => (None, Some(time)),
            theft => (theft, None),
        };
        witnessed_theft.map_or(Ok(()), |time| check_has_come("--stolen-at", time))?;
        // A theft that fits none of the keys is a usage error, whatever the signatures are.
        if !keys.keys().iter().any(|key| with_theft(key, theft).is_ok()) {
            with_theft(&keys.keys()[0], theft)?;
        }
        Ok(Trust { keys, policy, theft, witnessed_theft })
    }

    fn check(&self, trust: &Trust, file: &Path, verdict: &mut Verdict) -> Result<()> {
        let data = input::open(file)?;
        let (signature, signature_path) = self.read_signature(file)?;
        let trusted =
            trust.keys.find(signature.claimed_fingerprint()).map_err(Failure::about(file))?;
        let trusted = with_theft(trusted, trust.theft)?;
        verdict.key(&trusted);

        let progress = Progress::new();
        let algorithm = signature.claimed_statement().digest().algorithm();
        let size = data.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        let digest = meter::bytes(&progress, size, || Digest::of_file(&data, algorithm, &progress));
        let digest = digest.map_err(Failure::io("read", file))?;

        let signer = TrustedKeys::from(trusted.clone());
        let statement =
            *verdict.record(&trusted, signer.verify_file(&signature, &digest))?.content();
        if let Some(policy) = &trust.policy {
            let receipt = read_receipt(&signature_path)?;
            let witnessed = signer.verify_witnessed_file(&signature, &digest, &receipt, policy);
            verdict.record_witnessed(&trusted, witnessed, trust.witnessed_theft)?;
        }
        verdict.report.statement(statement);
        let names = [statement.name(), input::base_name(file)];
        if names[0] != names[1] && names.iter().all(|name| !name.is_empty()) {
            let (file, signed) = (file.display(), String::from_utf8_lossy(names[0]));
            verdict.report.warn([format!("{file} was renamed: it was signed as {signed}")]);
        }
        Ok(())
    }

    fn read_signature(&self, file: &Path) -> Result<(FileSignature, PathBuf)> {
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
            _ => failure,
        })?;
        let signature = FileSignature::parse(&text).map_err(Failure::about_signature(&path))?;
        Ok((signature, path))
    }
}

/// Reads the receipt of the signature at `signature`. The policy demands one, so a missing one is a
/// failed verification.
fn read_receipt(signature: &Path) -> Result<Receipt> {
    if input::is_stream(signature) {
        return Err(Failure::new("a signature from standard input has no receipt beside it"));
    }
    // Through a symbolic link, `sign` writes the receipt beside the file that it leads to.
    let mut paths = [signature.to_owned()]
        .into_iter()
        .chain(signature.canonicalize())
        .map(|it| receipt_path(&it));
    let Some(path) = paths.find(|path| path.try_exists().unwrap_or(true)) else {
        let missing =
            format!("it is not witnessed: there is no {}", receipt_path(signature).display());
        let failure = Failure::new(missing).concerning(signature).with_status(Status::Rejected);
        return Err(failure
            .hint("its signer gets one with `evosign witness report`, once the period has ended"));
    };
    Receipt::parse(&input::read_small(&path)?).map_err(Failure::about_signature(&path))
}

fn flush(text: &mut String) -> Status {
    if text.is_empty() {
        return Status::Done;
    }
    output::print(std::mem::take(text)).map_or_else(|failure| failure.print(), |()| Status::Done)
}
