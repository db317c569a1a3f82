//! `evosign ca issue`.

use std::path::PathBuf;
use std::time::Duration;

use evosign_mediator::{IssueOptions, Issued, Subject, Url};

use super::CaArgs;
use crate::commands::sas::{TheftsArg, read_sas};
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::report::Report;
use crate::running::parse_positive;
use crate::{input, say};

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
    /// that `sas enroll`, `sas renew` or `mediator init` printed
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<String>,

    /// Let a renewal name this replica, which the old certificate did not. Repeat it for each
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    allow_url: Vec<Url>,

    #[command(flatten)]
    thefts: TheftsArg,

    /// How long the certificate lasts [default: 1y; with --mediator, 5y]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    valid_for: Option<Duration>,
}

impl Issue {
    pub(super) fn run(self) -> Result<()> {
        input::check_stdin_once([&self.request].into_iter().chain(&self.thefts.thefts))?;
        let output = if input::is_stream(&self.output) {
            Output::for_signature(&self.output, false)
        } else {
            Output::for_key(&self.output)
        }?;
        let request = input::read_small(&self.request)?;
        let renewal = input::with_suffix(&self.request, ".sas");
        let mut options = IssueOptions::default();
        options.is_mediator = self.mediator;
        options.valid_for = self.valid_for;
        options.fingerprint = self.fingerprint.clone();
        options.renewal = renewal.exists().then(|| read_sas(&renewal)).transpose()?;
        options.allowed_urls = self.allow_url.clone();
        options.thefts = self.thefts.read()?;
        let (issued, warnings) = self.ca.with_open(|ca| {
            ca.issue_with(&request, &options).map_err(Failure::about_sas(&self.request))
        })?;
        output.write(issued.certificate.to_pem().as_bytes())?;

        let mut report = Report::default();
        if output.is_stdout() {
            report.leave_stdout();
        }
        report.text("certificate_file", self.output.display()).certificate(&issued.certificate);
        let renews = issued.renews.as_ref().map(|signed| hex::encode(signed.user.id));
        if let Some(old) = &renews {
            report.line("renews", old);
        }
        say::notes(notes(&issued));
        if self.fingerprint.is_none() && !issued.is_repeat {
            report.warn([unconfirmed(&issued)]);
        }
        report.warn(warnings).field("renews", renews).print(self.ca.json)
    }
}

fn unconfirmed(issued: &Issued) -> String {
    let risk = match issued.renews {
        Some(_) => "a thief of the old key can sign a renewal",
        None => "anyone can put any name in a request",
    };
    format!(
        "no --fingerprint was given, and {risk}: hand the certificate over only once its owner \
         has confirmed the identity fingerprint"
    )
}

fn notes(issued: &Issued) -> Vec<String> {
    let mut notes = Vec::new();
    if issued.is_repeat {
        notes.push("this request was granted before: this is the certificate issued then".into());
    }
    if matches!(&issued.certificate.subject, Subject::User { mediators, .. } if mediators.len() > 1)
    {
        notes.push(
            "it names several replicas: check that they share one database, or its user could have an index signed twice".into(),
        );
    }
    if !issued.replaces.is_empty() {
        notes.push(
            "this URL was certified before: start the replica on the earlier one's --db".into(),
        );
    }
    for earlier in issued.replaces.iter().filter(|earlier| earlier.is_live()) {
        notes.push(format!(
            "the earlier certificate with serial {} is live: stop that replica before this one starts, and revoke it",
            hex::encode(earlier.certificate.serial())
        ));
    }
    notes
}
