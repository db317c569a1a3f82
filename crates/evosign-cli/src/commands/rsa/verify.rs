//! `evosign rsa verify`.

use std::path::{Path, PathBuf};

use evosign::rsa::{Accepted, Encoding, Padding, PublicKey};
use evosign::{Error, Progress};

use super::{BareKey, EncodingArgs, about_message, size_of};
use crate::failure::{Failure, Result, Status};
use crate::output::{Output, check_spares};
use crate::verdict::Verdict;
use crate::{input, meter};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("key_source").required(true))]
#[command(
    after_help = "The hash, its length and the trailer are detected unless given. An implicit trailer names no hash: give --hash unless it is SHA-1, SHA-2 or RIPEMD-160."
)]
pub(crate) struct Verify {
    /// The public key: SPKI, PKCS#1 or an X.509 certificate, in PEM or DER
    #[arg(short = 'p', long = "public-key", value_name = "PUB", group = "key_source")]
    key: Option<PathBuf>,

    #[command(flatten)]
    bare: BareKey,

    #[command(flatten)]
    encoding: EncodingArgs,

    /// The signature: raw, in hexadecimal or in base64
    #[arg(short, long, value_name = "SIG")]
    signature: PathBuf,

    /// The part of the message that an ISO 9796-2 signature does not hold
    #[arg(long, value_name = "FILE")]
    rest: Option<PathBuf>,

    /// Write the whole ISO 9796-2 message here, once it has verified; `-` is standard output
    #[arg(long, value_name = "OUT")]
    recover: Option<PathBuf>,

    /// Replace an existing OUT
    #[arg(long, requires = "recover")]
    force: bool,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// The whole message; `-` is standard input. Optional for ISO 9796-2, whose signature holds the
    /// message or its start
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Verify {
    pub(super) fn run(self) -> Status {
        let mut verdict = Verdict::new(self.subject());
        let outcome = self.check(&mut verdict);
        verdict.print(outcome.err().as_ref(), self.json)
    }

    fn subject(&self) -> &Path {
        self.file.as_ref().unwrap_or(&self.signature)
    }

    fn check(&self, verdict: &mut Verdict) -> Result<()> {
        let output = self.plan()?;
        if output.as_ref().is_some_and(Output::is_stdout) {
            verdict.report.leave_stdout();
        }
        let key = match &self.key {
            Some(path) => {
                PublicKey::parse(&input::read_small(path)?).map_err(|error| match error {
                    Error::PassphraseNeeded => Failure::new("it is an encrypted private key")
                        .concerning(path)
                        .hint("give its public key"),
                    _ => Failure::about(path)(error),
                })?
            }
            None => self.bare.key()?,
        };
        verdict.report.rsa_key(&key).text("padding", self.encoding.padding);
        let signature = key.parse_signature(&input::read_small(&self.signature)?);
        let signature = signature.map_err(Failure::about_signature(&self.signature))?;

        let progress = Progress::new();
        let encoding = self.encoding.encoding();
        let checked = match &self.file {
            Some(file) if output.is_none() && self.rest.is_none() => {
                let message = progress.count_reads(input::open(file)?);
                let verify = || key.verify(&encoding, message, &signature);
                meter::bytes(&progress, size_of(file), verify)
                    .map_err(self.explain(&key, &signature))
            }
            _ => self.in_memory(&key, &encoding, &signature, output.as_ref()),
        };
        let accepted = checked?;

        let report = &mut verdict.report;
        report.text("hash", accepted.hash).number("hash_bits", accepted.hash_bits as u64);
        if let Some(trailer) = accepted.trailer {
            report.text("trailer", trailer);
            report.line("holds", format!("{} bytes of the message", accepted.recoverable_len));
        }
        report.field("recoverable_bytes", accepted.recoverable_len).warn(accepted.weaknesses);
        Ok(())
    }

    /// For `map_err` on verifying. It blames the signature's file, and not the data, for a rejection
    /// that the signature's own form explains.
    fn explain(&self, key: &PublicKey, signature: &[u8]) -> impl Fn(Error) -> Failure {
        move |error| match error {
            Error::BadSignature => {
                match key.explain_rejection(&self.encoding.encoding(), signature) {
                    Error::BadSignature => Failure::about(self.subject())(error),
                    explained => Failure::about(&self.signature)(explained),
                }
            }
            _ => about_message(self.subject())(error),
        }
    }

    /// Checks the command line, and returns where the message is to go.
    fn plan(&self) -> Result<Option<Output>> {
        self.encoding.check_recovery("--rest", self.rest.is_some())?;
        self.encoding.check_recovery("--recover", self.recover.is_some())?;
        if self.file.is_none() && self.encoding.padding != Padding::Iso9796 {
            return Err(Failure::new(format!("{} needs the signed FILE", self.encoding.padding)));
        }
        let inputs =
            || [&self.signature].into_iter().chain(&self.key).chain(&self.rest).chain(&self.file);
        input::check_stdin_once(inputs())?;
        let output = self
            .recover
            .as_deref()
            .map(|path| Output::for_signature(path, self.force))
            .transpose()?;
        check_spares(&output, inputs())?;
        if output
            .as_ref()
            .is_some_and(|output| output.is_terminal() || self.json && output.is_stdout())
        {
            let failure = Failure::new(
                "the message's raw bytes are not for a terminal, nor to mix with JSON",
            );
            return Err(failure.hint("give --recover a file"));
        }
        Ok(output)
    }

    /// Verifies with the message in memory, so that `output` gets exactly the bytes that were
    /// checked.
    fn in_memory(
        &self,
        key: &PublicKey,
        encoding: &Encoding,
        signature: &[u8],
        output: Option<&Output>,
    ) -> Result<Accepted> {
        let about = self.explain(key, signature);
        let rest = self.rest.as_deref().map(input::read_message).transpose()?;
        let file = self.file.as_deref().map(input::read_message).transpose()?;
        let [whole, rest] = [&file, &rest].map(|part| part.as_ref().map(|bytes| &bytes[..]));
        let (message, accepted) = match key.verify_parts(encoding, signature, whole, rest) {
            Err(Error::WrongRest) => {
                let failure = Failure::new("--rest is not the rest of the signed file");
                return Err(failure.with_status(Status::Rejected));
            }
            other => other.map_err(about)?,
        };
        if let Some(output) = output {
            output.write(&message)?;
        }
        Ok(accepted)
    }
}
