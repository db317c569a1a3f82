//! `evosign sas sign` and `export`.

use std::path::PathBuf;

use evosign::sas::{Content, Use};
use evosign_mediator::stored_signature;

use super::{ClientArgs, name_of};
use crate::failure::{Failure, Result};
use crate::files_to_sign::FilesToSign;
use crate::output::{Output, check_spares};
use crate::report::Report;
use crate::{input, say};

#[derive(clap::Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    client: ClientArgs,

    /// Report as JSON, one object a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    given: FilesToSign,
}

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    client: ClientArgs,

    /// Which signature to export: 1 is the key's first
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
        input::check_stdin_once(self.client.paths().chain(&self.given.files))?;
        let (files, outputs) = self.given.plan(".sas")?;
        let own = self.client.own_files();
        check_spares(&outputs, self.client.paths().chain(&own).chain(&files))?;
        let hashes = self.given.hash(&files)?;

        let mut client = self.client.open()?;
        let last = files.last();
        for ((file, output), hash) in files.iter().zip(&outputs).zip(hashes) {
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
            if Some(file) == last {
                report.warn(client.warnings(false)?);
            }
            let (file, counter, output) =
                (file.display(), client.standing().signed, output.path().display());
            if self.json {
                report.field("status", "signed").text("file", file).number("counter", counter);
                report.text("signature_file", output);
            } else {
                let signer = &client.certificate().subject;
                say::note(format_args!(
                    "signed {file} as {signer}'s signature {counter}: {output}"
                ));
            }
            report.print(self.json)?;
        }
        Ok(())
    }
}

impl Export {
    pub(super) fn run(self) -> Result<()> {
        let (output, name) =
            (Output::for_signature(&self.output, self.force)?, name_of(&self.client.key));
        check_spares([&output], self.client.paths().chain(&self.client.own_files()))?;
        let missing = || {
            Failure::new(format!("it holds no signature {}", self.counter))
                .concerning(&input::with_suffix(&name, ".evidence"))
        };
        let stored = stored_signature(&name, self.counter, &self.client.ca.trust()?)?;
        output.write(stored.ok_or_else(missing)?.to_string().as_bytes())
    }
}
