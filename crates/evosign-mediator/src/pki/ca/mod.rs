//! The offline CA: a folder with its key, its certificate, its CRL and all that it has issued.

mod issue;
mod records;
mod renewal;
mod revoke;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use evosign::store::Passphrase;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use time::OffsetDateTime;

pub use issue::{IssueOptions, Issued};
pub use records::Listed;
pub use revoke::Revoked;

use super::{Certificate, Identity, pem};
use crate::{Error, Result, files};
use records::Records;

const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// Certificates and CRLs are backdated by this much, for hosts whose clocks are behind.
const SKEW: Duration = Duration::from_secs(60 * 60);

/// An open CA. It is locked against other handles until it is dropped.
pub struct Ca {
    records: Records,
    certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
    _lock: File,
}

impl Ca {
    /// Makes `ca.key`, `ca.crt` and `ca.crl` in `folder`, and the folder if need be.
    pub fn init(folder: &Path, passphrase: Option<&Passphrase>) -> Result<Self> {
        files::check_absent(&folder.join("ca"), &[".key", ".crt", ".crl"])?;
        Records::in_folder(folder).create()?;
        let identity = Identity::generate()?;
        let (key, now) = (identity.key_pair()?, OffsetDateTime::now_utc());
        let mut params = own_params(&key);
        (params.not_before, params.not_after) = (now - SKEW, now + 30 * YEAR);
        let certificate = params.self_signed(&key).map_err(Error::unusable)?;
        identity.create_file(&folder.join("ca.key"), passphrase)?;
        files::create(
            &folder.join("ca.crt"),
            0o666,
            pem("CERTIFICATE", certificate.der()).as_bytes(),
        )?;
        let ca = Self::with(folder, &identity)?;
        ca.publish_crl()?;
        Ok(ca)
    }

    /// Opens the CA in `folder`, waiting while another handle has it open.
    pub fn open(folder: &Path, passphrase: Option<&Passphrase>) -> Result<Self> {
        Self::with(folder, &Identity::open(&folder.join("ca.key"), passphrase)?)
    }

    /// The CA's own certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// Lists every certificate that the CA in `folder` has issued, oldest first. It needs no key.
    pub fn list(folder: &Path) -> Result<Vec<Listed>> {
        Records::in_folder(folder).list()
    }

    fn with(folder: &Path, identity: &Identity) -> Result<Self> {
        let lock = File::open(folder)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(Error::io("lock", folder))?;
        let (certificate, key) = (Certificate::read(&folder.join("ca.crt"))?, identity.key_pair()?);
        if key.public_key_raw() != certificate.public_key {
            return Err(Error::about(folder)(Error::unusable(
                "its ca.crt is not that of its ca.key",
            )));
        }
        Ok(Self {
            records: Records::in_folder(folder),
            certificate,
            issuer: Issuer::new(own_params(&key), key),
            _lock: lock,
        })
    }
}

impl std::fmt::Debug for Ca {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ca").field("folder", &self.records.folder).finish_non_exhaustive()
    }
}

fn own_params(key: &KeyPair) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(
        DnType::CommonName,
        format!("evosign CA {}", hex::encode(&key.public_key_raw()[..8])),
    );
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}
