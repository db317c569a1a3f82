//! The CA's records, in its folder:
//!
//! | File | Holds |
//! |---|---|
//! | `issued/SERIAL.crt` | A certificate |
//! | `issued/SERIAL.sas` | If that certificate is a renewal, the old key's signature on its request |
//! | `revoked/SERIAL` | The time of its revocation |
//! | `crls/PERIOD.crl` | Each CRL of an evolving key, so that one from before a theft can be found |
//! | `epoch` | How many replacements of replicas have been certified, once there is one |

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use evosign::Timestamp;
use evosign::sas::{SasSignature, certificate_id};
use evosign::text::compact;
use evosign_sys::NewFile;

use crate::{Certificate, Error, Result, files};

/// A certificate that a CA has issued, and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// The certificate.
    pub certificate: Certificate,
    /// When the CA revoked it, if it has.
    pub revoked_at: Option<Timestamp>,
    /// If it is a renewal, the id of the certificate that it renews.
    pub renews: Option<[u8; 32]>,
    /// If it is a renewal, the certificate id of the replica that helped to sign its request.
    pub(super) renewed_through: Option<[u8; 32]>,
}

pub(super) struct Records {
    pub(super) folder: PathBuf,
}

impl Listed {
    /// Whether the certificate is neither revoked nor expired.
    pub fn is_live(&self) -> bool {
        self.revoked_at.is_none() && Timestamp::now() <= self.certificate.valid_until
    }
}

impl Records {
    pub(super) fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub(super) fn create(&self) -> Result<()> {
        for part in ["issued", "revoked"].map(|part| self.folder.join(part)) {
            fs::create_dir_all(&part).map_err(Error::io("create", &part))?;
        }
        Ok(())
    }

    /// Every certificate, the oldest first.
    pub(super) fn list(&self) -> Result<Vec<Listed>> {
        let (all, outcome) = self.list_readable()?;
        outcome.map(|()| all)
    }

    /// Like `list`, but passes over damaged records, and also returns the error of the last.
    pub(super) fn list_readable(&self) -> Result<(Vec<Listed>, Result<()>)> {
        let revocations = self.revocations()?;
        let (mut all, mut outcome) = (Vec::new(), Ok(()));
        for (_, path) in self.entries("issued", ".crt")? {
            let certificate = match Certificate::read(&path) {
                Ok(certificate) => certificate,
                Err(error) => {
                    outcome = Err(error);
                    continue;
                }
            };
            let half = match self.renewal(&certificate.serial) {
                Ok(signature) => signature.map(|signature| signature.half),
                Err(error) => {
                    outcome = Err(error);
                    None
                }
            };
            all.push(Listed {
                revoked_at: revocations.get(&certificate.serial).copied(),
                renews: half.as_ref().map(|half| half.claimed_request().certificate),
                renewed_through: half.map(|half| certificate_id(half.claimed_certificate())),
                certificate,
            });
        }
        all.sort_by_key(|Listed { certificate: it, .. }| (it.history.epoch, it.valid_from, it.id));
        Ok((all, outcome))
    }

    pub(super) fn find(&self, serial: &[u8]) -> Result<Option<Certificate>> {
        let path = self.path("issued", serial, ".crt");
        exists(&path)?.then(|| Certificate::read(&path)).transpose()
    }

    /// Stores a new certificate. The renewal goes first, so that no crash can lose only that.
    pub(super) fn add(
        &self,
        certificate: &Certificate,
        renewal: Option<&SasSignature>,
    ) -> Result<()> {
        if let Some(signature) = renewal {
            replace(&self.path("issued", &certificate.serial, ".sas"), &signature.to_string())?;
        }
        let path = self.path("issued", &certificate.serial, ".crt");
        files::create(&path, 0o666, certificate.to_pem().as_bytes())
    }

    pub(super) fn is_revoked(&self, serial: &[u8]) -> Result<bool> {
        exists(&self.path("revoked", serial, ""))
    }

    pub(super) fn revoke(&self, serial: &[u8]) -> Result<()> {
        if self.is_revoked(serial)? {
            return Ok(());
        }
        let now = format!("{:.0}\n", Timestamp::now());
        files::create(&self.path("revoked", serial, ""), 0o666, now.as_bytes())
    }

    /// The time of each revocation, by serial number. A damaged time counts as now.
    pub(super) fn revocations(&self) -> Result<HashMap<Vec<u8>, Timestamp>> {
        let read = |(serial, path): (Vec<u8>, PathBuf)| {
            let time = compact(&files::read(&path)?).parse();
            Ok((serial, time.unwrap_or_else(|_| Timestamp::now())))
        };
        self.entries("revoked", "")?.into_iter().map(read).collect()
    }

    pub(super) fn keep_crl(&self, period: u64, crl: &str) -> Result<()> {
        let folder = self.folder.join("crls");
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        files::create(&folder.join(format!("{period}.crl")), 0o666, crl.as_bytes())
    }

    /// The period of the last CRL that has been kept.
    pub(super) fn last_crl_period(&self) -> Result<Option<u64>> {
        let folder = self.folder.join("crls");
        if !exists(&folder)? {
            return Ok(None);
        }
        let mut last = None;
        for entry in fs::read_dir(&folder).map_err(Error::io("read", &folder))? {
            let name = entry.map_err(Error::io("read", &folder))?.file_name();
            last = last.max(name.to_str().and_then(|name| name.strip_suffix(".crl")?.parse().ok()));
        }
        Ok(last)
    }

    pub(super) fn epoch(&self) -> Result<i64> {
        let path = self.folder.join("epoch");
        if !exists(&path)? {
            return Ok(0);
        }
        let epoch = compact(&files::read(&path)?).parse::<u32>();
        epoch.map(i64::from).map_err(|_| Error::about(&path)(Error::unusable("it is damaged")))
    }

    pub(super) fn set_epoch(&self, epoch: i64) -> Result<()> {
        replace(&self.folder.join("epoch"), &format!("{epoch}\n"))
    }

    pub(super) fn renewal(&self, serial: &[u8]) -> Result<Option<SasSignature>> {
        let path = self.path("issued", serial, ".sas");
        if !exists(&path)? {
            return Ok(None);
        }
        let signature = SasSignature::parse(&files::read(&path)?);
        signature.map(Some).map_err(|error| Error::about(&path)(Error::unusable(error)))
    }

    fn path(&self, part: &str, serial: &[u8], suffix: &str) -> PathBuf {
        self.folder.join(part).join(hex::encode(serial) + suffix)
    }

    /// The files in `part` that are named by a serial number and `suffix`.
    fn entries(&self, part: &str, suffix: &str) -> Result<Vec<(Vec<u8>, PathBuf)>> {
        let (folder, mut found) = (self.folder.join(part), Vec::new());
        for entry in fs::read_dir(&folder).map_err(Error::io("read", &folder))? {
            let entry = entry.map_err(Error::io("read", &folder))?;
            let name = entry.file_name();
            let serial =
                name.to_str().and_then(|name| hex::decode(name.strip_suffix(suffix)?).ok());
            if let Some(serial) = serial {
                found.push((serial, entry.path()));
            }
        }
        Ok(found)
    }
}

/// Unlike `Path::exists`, this does not take an unreadable folder for an empty one.
fn exists(path: &Path) -> Result<bool> {
    path.try_exists().map_err(Error::io("look for", path))
}

fn replace(path: &Path, text: &str) -> Result<()> {
    NewFile::replace(path, 0o666, text.as_bytes()).map_err(Error::io("write", path))
}
