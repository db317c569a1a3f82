//! `evosign sas sign` and `export`.

use std::path::PathBuf;

use evosign::Progress;
use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, Use};
use evosign_mediator::stored_signature;

use super::{ClientArgs, name_of};
use crate::failure::{Failure, Result};
use crate::output::{Output, check_spares};
use crate::report::Report;
use crate::{input, meter, say};

/// From so few signatures left, each one warns.
const NEAR_THE_END: u64 = 100;

#[derive(clap::Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    client: ClientArgs,

    /// Where to write the signature of a single file; `-` is standard output [default: FILE.sas]
    #[arg(short, long, value_name = "SIG")]
    output: Option<PathBuf>,

    /// Replace existing signatures
    #[arg(long)]
    force: bool,

    /// How to hash the files: blake3 or sha256
    #[arg(long, value_name = "NAME", default_value_t)]
    hash: HashAlgorithm,

    /// Report as JSON, one object a line
    #[arg(long)]
    json: bool,

    /// The files; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    client: ClientArgs,

    /// Which signature, counted from 1
    #[arg(long, value_name = "N")]
    counter: u64,

    /// Where to write it; `-` is standard output
    #[arg(short, long, value_name = "SIG")]
    output: PathBuf,

    /// Replace an existing signature
    #[arg(long)]
    force: bool,
}

impl Sign {
    pub(super) fn run(self) -> Result<()> {
        let signed = self.sign();
        if let (Err(failure), true) = (&signed, self.json) {
            let status = failure.kind.unwrap_or("error");
            Report::default()
                .field("status", status)
                .field("error", &*failure.message)
                .print(true)?;
        }
        signed
    }

    fn sign(&self) -> Result<()> {
        input::check_stdin_once(self.client.paths().chain(&self.files))?;
        let outputs = self.plan()?;
        let progress = Progress::new();
        let hash = |path: &PathBuf| {
            Digest::of_file(&input::open(path)?, self.hash, &progress)
                .map_err(Failure::io("read", path))
        };
        let hashes = meter::bytes(&progress, input::total_size(&self.files), || {
            self.files.iter().map(hash).collect::<Result<Vec<_>>>()
        })?;

        let mut client = self.client.open()?;
        for ((file, output), hash) in self.files.iter().zip(&outputs).zip(hashes) {
            let (content, before) = (Content::new(Use::File, hash), client.standing());
            let signature = client.sign(&content)?;
            if let Some(pending) = before.pending.filter(|pending| *pending != content) {
                say::note(format_args!(
                    "first finished signature {}, of {}, which had been cut short",
                    before.signed + 1,
                    pending.hash
                ));
            }
            output.write(signature.to_string().as_bytes())?;
            let mut report = Report::default();
            if output.is_stdout() {
                report.leave_stdout();
            }
            let (file, counter, output) =
                (file.display(), client.standing().signed, output.path().display());
            if self.json {
                report.field("status", "signed").text("file", file).number("counter", counter);
                report.text("signature_file", output).print(true)?;
                continue;
            }
            say::note(format_args!(
                "signed {file} as {}'s signature {counter}: {output}",
                client.certificate().subject
            ));
        }
        let standing = client.standing();
        if standing.left < NEAR_THE_END.min(standing.signed) {
            say::warning(format_args!(
                "the chain has {} signatures left; run `evosign sas renew`",
                standing.left
            ));
        }
        Ok(())
    }

    fn plan(&self) -> Result<Vec<Output>> {
        let place = |file: &PathBuf| match (&self.output, self.files.len()) {
            (Some(_), 2..) => {
                Err(Failure::new("-o names the signature of one file, but several are given"))
            }
            (Some(output), _) => Output::for_signature(output, self.force),
            (None, _) if input::is_stream(file) => Output::for_signature(file, false),
            (None, _) => Output::for_signature(&input::with_suffix(file, ".sas"), self.force),
        };
        let outputs = self.files.iter().map(place).collect::<Result<Vec<_>>>()?;
        check_spares(&outputs, self.client.paths().chain(&self.files))?;
        let mut seen = std::collections::HashSet::new();
        match outputs
            .iter()
            .find(|output| output.real_path().is_some_and(|real| !seen.insert(real)))
        {
            Some(twice) => Err(Failure::new("its file is given twice").concerning(twice.path())),
            None => Ok(outputs),
        }
    }
}

impl Export {
    pub(super) fn run(self) -> Result<()> {
        let (output, name) =
            (Output::for_signature(&self.output, self.force)?, name_of(&self.client.key));
        let missing = || {
            Failure::new(format!("it holds no signature {}", self.counter))
                .concerning(&input::with_suffix(&name, ".evidence"))
        };
        let stored = stored_signature(&name, self.counter, &self.client.ca.trust()?)?;
        output.write(stored.ok_or_else(missing)?.to_string().as_bytes())
    }
}
