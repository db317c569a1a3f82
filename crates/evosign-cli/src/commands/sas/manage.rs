//! The life of a user's key: `enroll`, `status`, `renew` and `self-revoke`.

use std::path::{Path, PathBuf};

use evosign_mediator::{Enrolment, Error, Url, self_revoke};

use super::{ClientArgs, name_of};
use crate::failure::{Failure, Result, Status};
use crate::open_key::NewPassphrase;
use crate::report::Report;
use crate::{input, new_key};

#[derive(clap::Args)]
pub(crate) struct Enroll {
    /// The name of the new key. Writes the secret key NAME.pem, the request NAME.csr, the
    /// revocation secret NAME.suicide, NAME.evidence and NAME.chain
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,

    /// Your e-mail address, which verifiers will see as the signer
    #[arg(long, value_name = "ADDR")]
    email: String,

    /// The mediator's URL. Repeat it for each replica
    #[arg(long, value_name = "URL", required = true, value_delimiter = ',')]
    mediator: Vec<Url>,

    /// Links in the hash chain. A chain of N gives N - 2 signatures and one renewal
    /// [default: 1000000]
    #[arg(long, value_name = "N")]
    length: Option<u64>,

    #[command(flatten)]
    passphrase: NewPassphrase,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Standing {
    #[command(flatten)]
    client: ClientArgs,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Renew {
    #[command(flatten)]
    client: ClientArgs,

    /// The name of the new key, which gets the old one's passphrase [default: NAME-renewed]
    #[arg(short, long, value_name = "NEW")]
    output: Option<PathBuf>,

    /// Links in the new hash chain [default: as many as in the old one]
    #[arg(long, value_name = "N")]
    length: Option<u64>,

    /// Move to this mediator's URL. Repeat it for each replica. The CA must confirm new ones
    /// [default: the old certificate's]
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    mediator: Option<Vec<Url>>,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct SelfRevoke {
    #[command(flatten)]
    client: ClientArgs,

    /// The file with the revocation secret that `sas enroll` wrote [default: NAME.suicide]
    #[arg(long, value_name = "FILE")]
    suicide: Option<PathBuf>,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Enroll {
    pub(super) fn run(self) -> Result<()> {
        let name = name_of(&self.output);
        new_key::check_name(&name)?;
        let mut enrolment = Enrolment::new(self.email, self.mediator);
        if let Some(length) = self.length {
            enrolment = enrolment.length(length);
        }
        let fingerprint = enrolment.create(&name, self.passphrase.read()?.as_ref())?;
        new_files(&name).identity(fingerprint).print(self.json)
    }
}

fn new_files(name: &Path) -> Report {
    let [request, suicide, certificate] =
        [".csr", ".suicide", ".crt"].map(|suffix| input::with_suffix(name, suffix));
    let mut report = Report::default();
    report.text("request_file", request.display()).text("suicide_file", suicide.display());
    report.line(
        "next",
        format!(
            "have the CA issue {}, and keep the suicide file off this host",
            certificate.display()
        ),
    );
    report
}

impl Standing {
    pub(super) fn run(self) -> Result<Status> {
        let mut report = Report::default();
        report.field("status", "error");
        let checked = self.client.open().and_then(|mut client| {
            let standing = client.standing();
            report
                .certificate(client.certificate())
                .number("signed", standing.signed)
                .number("left", standing.left);
            if let Some(pending) = standing.pending {
                report.line(
                    "pending",
                    format!(
                        "a signature of {} was cut short; the next one finishes it",
                        pending.hash
                    ),
                );
            }
            report.field("pending", standing.pending.is_some()).warn(client.warnings(true)?);
            Ok(client.check()?)
        });
        let name =
            checked.as_ref().err().map_or("ready", |failure| failure.kind.unwrap_or("error"));
        report.title(name.replace('-', " ")).field("status", name);
        report
            .field("error", checked.as_ref().err().map(|failure| failure.message.as_str()))
            .print(self.json)?;
        checked.map(|()| Status::Done)
    }
}

impl Renew {
    pub(super) fn run(self) -> Result<()> {
        let old = name_of(&self.client.key);
        let name =
            self.output.as_deref().map_or_else(|| input::with_suffix(&old, "-renewed"), name_of);
        new_key::check_name(&name)?;
        if name == old {
            return Err(Failure::new(
                "a renewal needs a new name, since the old key's evidence must be kept",
            ));
        }
        let mut client = self.client.open()?;
        let passphrase = self.client.protection.used_passphrase();
        let fingerprint = client.renew_to(&name, self.length, self.mediator, passphrase)?;
        new_files(&name)
            .identity(fingerprint)
            .text("signature_file", input::with_suffix(&name, ".csr.sas").display())
            .print(self.json)
    }
}

impl SelfRevoke {
    pub(super) fn run(self) -> Result<()> {
        let name = name_of(&self.client.key);
        let suicide = self.suicide.unwrap_or_else(|| input::with_suffix(&name, ".suicide"));
        let at_the_ca = format!("have the CA run `evosign ca revoke DIR {}`", suicide.display());
        let revoked = self_revoke(&name, &suicide, &self.client.ca.trust()?, self.client.timeout)
            .map_err(|error| match error {
            Error::Unreachable { .. } => Failure::new(error.to_string())
                .hint(format!("it is NOT revoked: try again, or {at_the_ca}")),
            _ => error.into(),
        })?;
        Report::default()
            .title("revoked at the mediator")
            .certificate(&revoked)
            .line("next", at_the_ca)
            .print(self.json)
    }
}
