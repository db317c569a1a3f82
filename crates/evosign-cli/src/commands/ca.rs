//! `evosign ca`: the offline certificate authority of server-aided signatures.

use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::sas::SasSignature;
use evosign_mediator::{Ca as Authority, Certificate, Subject, requested};

use crate::failure::{Failure, Result};
use crate::open_key::{NewPassphrase, Protection};
use crate::output::Output;
use crate::report::Report;
use crate::running::parse_positive;
use crate::{input, say};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Ca {
    /// Create a certificate authority (CA): DIR/ca.key, DIR/ca.crt and DIR/ca.crl
    Init {
        #[arg(value_name = "DIR")]
        folder: PathBuf,

        #[command(flatten)]
        passphrase: NewPassphrase,

        /// Report as JSON
        #[arg(long)]
        json: bool,
    },
    /// Issue a certificate for a request. Check first that the request comes from whom it names
    Issue(Issue),
    /// Revoke a certificate, and rewrite the revocation list DIR/ca.crl
    Revoke {
        #[command(flatten)]
        ca: CaArgs,

        /// The certificate to revoke, or its NAME.suicide file. Leave it out to only refresh the
        /// revocation list
        #[arg(value_name = "NAME.crt")]
        certificate: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub(crate) struct CaArgs {
    /// The CA's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    #[command(flatten)]
    protection: Protection,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Issue {
    #[command(flatten)]
    ca: CaArgs,

    /// The certificate request. If `sas renew` left NAME.csr.sas beside it, that signature by the
    /// user's old key is checked too
    #[arg(value_name = "NAME.csr")]
    request: PathBuf,

    /// Where to write the certificate
    #[arg(short, long, value_name = "NAME.crt")]
    output: PathBuf,

    /// Certify a replica of a mediator (a request from `mediator init`), not a user
    #[arg(long)]
    mediator: bool,

    /// Refuse the request unless it has this identity fingerprint. Ask the requester for the one
    /// that `sas enroll` or `mediator init` printed
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<String>,

    /// How long the certificate lasts [default: 1y; with --mediator, 5y]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    valid_for: Option<Duration>,
}

impl Ca {
    pub(crate) fn run(self) -> Result<()> {
        let mut report = Report::default();
        match self {
            Self::Init { folder, passphrase, json } => {
                let ca = Authority::init(&folder, passphrase.read()?.as_ref())?;
                report
                    .text("certificate_file", folder.join("ca.crt").display())
                    .certificate(ca.certificate())
                    .print(json)
            }
            Self::Issue(command) => command.run(),
            Self::Revoke { ca: args, certificate } => {
                let ca = args.open()?;
                match &certificate {
                    Some(path) => {
                        let file = input::read_small(path)?;
                        let revoked = ca.revoke(&file).map_err(Failure::about_sas(path))?;
                        report.title("revoked").certificate(&revoked);
                    }
                    None => ca.publish_crl()?,
                }
                report.text("crl_file", args.folder.join("ca.crl").display()).print(args.json)
            }
        }
    }
}

impl CaArgs {
    fn open(&self) -> Result<Authority> {
        self.protection.open_pem(&self.folder.join("ca.key"), |passphrase| {
            Authority::open(&self.folder, passphrase)
        })
    }
}

impl Issue {
    fn run(self) -> Result<()> {
        let output = if input::is_stream(&self.output) {
            Output::for_signature(&self.output, false)
        } else {
            Output::for_key(&self.output)
        }?;
        let (request, renewal) =
            (input::read_small(&self.request)?, input::with_suffix(&self.request, ".sas"));
        let (_, found) = requested(&request).map_err(Failure::about_sas(&self.request))?;
        let found = hex::encode(found);
        if self.fingerprint.is_some_and(|given| !given.trim().eq_ignore_ascii_case(&found)) {
            let other = format!("its identity fingerprint is {found}, not the one given");
            return Err(Failure::new(other).concerning(&self.request));
        }
        let renewal = if renewal.exists() { Some(read_sas(&renewal)?) } else { None };
        let issued =
            self.ca.open()?.issue(&request, self.mediator, self.valid_for, renewal.as_ref());
        let issued = issued.map_err(Failure::about_sas(&self.request))?;
        output.write(issued.certificate.to_pem().as_bytes())?;

        let mut report = Report::default();
        if output.is_stdout() {
            report.leave_stdout();
        }
        report.text("certificate_file", self.output.display()).certificate(&issued.certificate);
        let renews = issued.renews.map(|signed| hex::encode(signed.user.id));
        if let Some(old) = &renews {
            report.line("renews", old);
        }
        if issued.is_repeat {
            say::note("this request was granted before: this is the certificate issued then");
        }
        if matches!(&issued.certificate.subject, Subject::User { mediators, .. } if mediators.len() > 1)
        {
            say::note(
                "hand it over only if its mediators are replicas on one database: otherwise its user can frame them",
            );
        }
        report.field("renews", renews).print(self.ca.json)
    }
}

/// Reads a server-aided signature. A malformed one is a failed verification (exit status 1).
pub(super) fn read_sas(path: &Path) -> Result<SasSignature> {
    SasSignature::parse(&input::read_small(path)?).map_err(Failure::about_signature(path))
}

impl Report {
    pub(crate) fn certificate(&mut self, certificate: &Certificate) -> &mut Self {
        self.subject(&certificate.subject, certificate.key_fingerprint())
            .labelled("certificate_id", "fingerprint", hex::encode(certificate.id))
            .text("valid_until", certificate.valid_until)
    }

    pub(crate) fn subject(&mut self, subject: &Subject, key_fingerprint: [u8; 32]) -> &mut Self {
        match subject {
            Subject::User { email, length, mediators, .. } => {
                let urls: Vec<_> = mediators.iter().map(ToString::to_string).collect();
                self.text("email", email)
                    .number("length", *length)
                    .line("mediators", urls.join(" "))
                    .field("mediators", urls);
            }
            Subject::Mediator { url, key, .. } => {
                self.text("url", url)
                    .text("scheme", key.scheme())
                    .warn(crate::describe::weakness(key));
            }
            _ => {}
        }
        self.labelled("identity_fingerprint", "key_fingerprint", hex::encode(key_fingerprint))
    }
}
