//! `evosign ca init`.

use std::path::{Path, PathBuf};

use evosign::{Progress, Scheme};
use evosign_mediator::Ca;
use evosign_sys::folder_of;

use crate::failure::{Failure, Result};
use crate::meter;
use crate::new_key::check_name;
use crate::open_key::{NewPassphrase, access_with};
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct Init {
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// Make a key that evolves at each certificate and CRL, so that what the CA issued before a theft
    /// stays good, such as 'mmm(32, ed25519)'. Other software cannot read such a CA without evosign's
    /// OpenSSL provider [default: a plain Ed25519 key]
    #[arg(long, value_name = "EXPR")]
    scheme: Option<Scheme>,

    #[command(flatten)]
    passphrase: NewPassphrase,

    /// With --scheme, a separate file for the wrapping key, which encrypts DIR/ca.key. Leave it out
    /// of backups, so that old copies of the folder cannot sign
    #[arg(long, value_name = "FILE", requires = "scheme")]
    wrap_file: Option<PathBuf>,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Init {
    pub(super) fn run(self) -> Result<()> {
        if let Some(wrap_file) = &self.wrap_file {
            check_name(wrap_file)?;
            self.check_outside(wrap_file)?;
        }
        let passphrase = self.passphrase.read()?;
        let mut report = Report::default();
        report.text("certificate_file", self.folder.join("ca.crt").display());
        let ca = match &self.scheme {
            None => Ca::init(&self.folder, passphrase.as_ref())?,
            Some(scheme) => {
                report.text("public_key_file", self.folder.join("ca.pub").display());
                let access = access_with(passphrase, self.wrap_file.as_deref());
                let progress = Progress::new();
                meter::base_keys(&progress, Some(scheme.keygen_cost()), || {
                    Ca::init_evolving(&self.folder, scheme, &access, &progress)
                })?
            }
        };
        report.certificate(ca.certificate()).print(self.json)
    }

    /// Refuses a wrap file that every backup of the CA's folder would include.
    fn check_outside(&self, wrap_file: &Path) -> Result<()> {
        match resolve(folder_of(wrap_file)).zip(resolve(&self.folder)) {
            Some((place, folder)) if place.starts_with(&folder) => Err(Failure::new(
                "the wrap file would be in the CA's folder, and so in its backups",
            )
            .hint("put it in a place that is not backed up")),
            _ => Ok(()),
        }
    }
}

/// Where `path` is, or will be once it is made: links are followed as far as it exists.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors()
        .find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)))
}
