//! `evosign verify`.

use std::path::{Path, PathBuf};

use evosign::file::{Digest, FileSignature};
use evosign::{Progress, Theft, TrustedKeys, map_small};

use crate::failure::{Failure, Result, Status};
use crate::verdict::{Verdict, with_theft};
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
    /// offset is given
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// Report as JSON, one line for each file
    #[arg(long)]
    json: bool,

    /// The files; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// A verdict that is waiting for its turn to be printed.
enum Printout<'a> {
    /// The text for stdout, of a file that is valid and has no warning.
    Quiet(String),
    WithMessages(Box<Verdict<'a>>, Option<Failure>),
}

impl Verify {
    pub(crate) fn run(self) -> Status {
        let keys = match self.trusted_keys() {
            Ok(keys) => keys,
            Err(failure) => return Verdict::none(&self.files, &failure, self.json),
        };
        let mut worst = Status::Done;
        for run in input::runs_of_small_files(&self.files) {
            // Verdicts that need nothing said on stderr go out together, in one write.
            let mut waiting = String::new();
            for printout in map_small(run, |file| self.printout(&keys, file)) {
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

    fn printout<'a>(&self, keys: &TrustedKeys, file: &'a Path) -> Printout<'a> {
        let mut verdict = Verdict::new(file);
        match self.check(keys, file, &mut verdict) {
            Ok(()) if !verdict.report.has_warnings() => {
                Printout::Quiet(verdict.into_report(None).render(self.json))
            }
            outcome => Printout::WithMessages(verdict.into(), outcome.err()),
        }
    }

    fn trusted_keys(&self) -> Result<TrustedKeys> {
        let path = &self.public_key;
        input::check_stdin_once([path].into_iter().chain(&self.signature).chain(&self.files))?;
        if self.signature.is_some() && self.files.len() > 1 {
            return Err(Failure::new("-s names the signature of one file, but several are given"));
        }
        let keys = input::read_trusted_keys(path)?;
        // A theft that fits none of the keys is a usage error, whatever the signatures are.
        if !keys.keys().iter().any(|key| with_theft(key, self.stolen_at).is_ok()) {
            with_theft(&keys.keys()[0], self.stolen_at)?;
        }
        Ok(keys)
    }

    fn check(&self, keys: &TrustedKeys, file: &Path, verdict: &mut Verdict) -> Result<()> {
        let data = input::open(file)?;
        let signature = self.read_signature(file)?;
        let trusted = keys.find(signature.claimed_fingerprint()).map_err(Failure::about(file))?;
        let trusted = with_theft(trusted, self.stolen_at)?;
        verdict.key(&trusted);

        let progress = Progress::new();
        let algorithm = signature.claimed_statement().digest().algorithm();
        let size = data.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        let digest = meter::bytes(&progress, size, || Digest::of_file(&data, algorithm, &progress));
        let digest = digest.map_err(Failure::io("read", file))?;

        let signer = TrustedKeys::from(trusted.clone());
        let statement =
            *verdict.record(&trusted, signer.verify_file(&signature, &digest))?.content();
        verdict.report.statement(statement);
        let names = [statement.name(), input::base_name(file)];
        if names[0] != names[1] && names.iter().all(|name| !name.is_empty()) {
            let (file, signed) = (file.display(), String::from_utf8_lossy(names[0]));
            verdict.report.warn([format!("{file} was renamed: it was signed as {signed}")]);
        }
        Ok(())
    }

    fn read_signature(&self, file: &Path) -> Result<FileSignature> {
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
        FileSignature::parse(&text).map_err(Failure::about_signature(&path))
    }
}

fn flush(text: &mut String) -> Status {
    if text.is_empty() {
        return Status::Done;
    }
    output::print(std::mem::take(text)).map_or_else(|failure| failure.print(), |()| Status::Done)
}
