//! `evosign ca revoke`.

use std::path::{Path, PathBuf};

use evosign_mediator::{Ca, Certificate, Revoked, Subject};
use serde_json::Value;
use zeroize::Zeroizing;

use super::CaArgs;
use crate::failure::{Failure, Result};
use crate::input;
use crate::report::Report;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").args(["certificate", "email"]))]
pub(crate) struct Revoke {
    #[command(flatten)]
    ca: CaArgs,

    /// The certificate to revoke: its file, its NAME.suicide, its id or its serial. Leave it out to only refresh the
    /// revocation list
    #[arg(value_name = "NAME.crt")]
    certificate: Option<PathBuf>,

    /// Revoke every certificate of the user with this e-mail address
    #[arg(long, value_name = "ADDR")]
    email: Option<String>,

    /// Also revoke what a thief of the key may hold: a user's other live certificates, or the
    /// renewals that were signed through a replica
    #[arg(long, requires = "which")]
    with_renewals: bool,
}

impl Revoke {
    pub(super) fn run(self) -> Result<()> {
        let (mut report, warnings) = self.ca.with_open(|ca| self.revoke(ca))?;
        report.warn(warnings).text("crl_file", self.ca.folder.join("ca.crl").display());
        report.line("next", "copy that file to the mediator").print(self.ca.json)
    }

    fn revoke(&self, ca: &Ca) -> Result<Report> {
        let mut report = Report::default();
        if let Some(path) = &self.certificate {
            let revoked = ca.revoke_with(&Self::read(ca, path)?, self.with_renewals);
            self.describe(&revoked.map_err(Failure::about_sas(path))?, &mut report);
        } else if let Some(email) = &self.email {
            let revoked = ca.revoke_address(email)?;
            let listed = list(&revoked, "revoked", report.title("revoked").text("email", email));
            report.field("certificates", listed);
        } else {
            ca.publish_crl()?;
        }
        Ok(report)
    }

    /// The file at `path`, or else the certificate that has `path` as its id or its serial.
    fn read(ca: &Ca, path: &Path) -> Result<Zeroizing<Vec<u8>>> {
        let number = path.to_str().and_then(|name| hex::decode(name).ok());
        let Some(number) = number.filter(|number| number.len() >= 16 && !path.exists()) else {
            return input::read_small(path);
        };
        let found = ca.find(&number).map_err(Failure::about_sas(path))?;
        Ok(found.to_pem().into_bytes().into())
    }

    fn describe(&self, revoked: &Revoked, report: &mut Report) {
        let Revoked { certificate, related, damage, .. } = revoked;
        report.warn(damage.iter().map(|damage| {
            format!("a damaged record may hide other live certificates of this owner: {damage}")
        }));
        report.title("revoked").certificate(certificate);
        let label = if self.with_renewals { "also_revoked" } else { "still_live" };
        let listed = list(related, label, report);
        report.field("also_revoked", Value::Array(Vec::new()));
        report.field("still_live", Value::Array(Vec::new())).field(label, listed);
        if self.with_renewals || related.is_empty() {
            return;
        }
        let which = match certificate.subject {
            Subject::User { .. } => "this address has other live certificates or renewals",
            _ => "live certificates come from renewals that were signed through this replica",
        };
        report.warn([format!(
            "{which}. If the key was stolen, the thief may hold them: add --with-renewals to revoke them too"
        )]);
    }
}

/// Adds a line for each certificate, and returns them all for the JSON.
fn list(certificates: &[Certificate], label: &'static str, report: &mut Report) -> Vec<Value> {
    let mut listed = Vec::new();
    for certificate in certificates {
        let Certificate { id, subject, valid_until, .. } = certificate;
        report.line(label, format!("{} of {subject}, valid until {valid_until}", hex::encode(id)));
        listed.push(Report::default().certificate(certificate).fields());
    }
    listed
}
