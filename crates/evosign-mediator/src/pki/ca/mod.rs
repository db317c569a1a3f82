//! The offline CA: a folder with its key, its certificate, its CRL and all that it has issued.

mod issue;
mod key;
mod records;
mod renewal;
mod revoke;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use evosign::file::{KeyPair, Kind};
use evosign::store::{Access, Passphrase};
use evosign::{KeyOptions, Progress, Scheme, SigningKey};
use evosign_sys::read_start;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyUsagePurpose, PublicKeyData,
};
use time::OffsetDateTime;

pub use issue::{IssueOptions, Issued};
pub use records::Listed;
pub use revoke::Revoked;

use super::{Certificate, Identity, pem};
use crate::{Error, Result, files};
use key::CaKey;
use records::Records;

const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// Certificates and CRLs are backdated by this much, for hosts whose clocks are behind.
const SKEW: Duration = Duration::from_secs(60 * 60);

/// An open CA. It is locked against other handles until it is dropped.
pub struct Ca {
    records: Records,
    certificate: Certificate,
    issuer: Issuer<'static, CaKey>,
    _lock: File,
}

impl Ca {
    /// Makes `ca.key`, `ca.crt` and `ca.crl` in `folder`, and the folder if need be. The key is
    /// plain Ed25519, which any X.509 software reads, and its theft voids all that it ever signed.
    pub fn init(folder: &Path, passphrase: Option<&Passphrase>) -> Result<Self> {
        files::check_absent(&folder.join("ca"), &[".key", ".crt", ".crl"])?;
        Records::in_folder(folder).create()?;
        let identity = Identity::generate()?;
        identity.create_file(&folder.join("ca.key"), passphrase)?;
        Self::found(folder, CaKey::Plain(identity.key_pair()?.into()))
    }

    /// Like [`init`](Self::init), with a key of `scheme` that evolves at each certificate and CRL.
    /// It also makes `ca.pub` and `ca.journal`. `progress` counts the base keys that are generated.
    pub fn init_evolving(
        folder: &Path,
        scheme: &Scheme,
        access: &Access,
        progress: &Progress,
    ) -> Result<Self> {
        CaKey::check_scheme(scheme)?;
        files::check_absent(&folder.join("ca"), &[".key", ".crt", ".crl", ".pub"])?;
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let path = folder.join("ca.key");
        KeyPair::check_free(&path, access)?;
        Records::in_folder(folder).create()?;
        let key = SigningKey::generate_with(scheme, &KeyOptions::new().progress(progress.clone()))?;
        Self::found(folder, CaKey::evolving(KeyPair::create(path, key, access)?))
    }

    /// Opens the CA in `folder`, of either kind, waiting while another handle has it open.
    pub fn open(folder: &Path, passphrase: Option<&Passphrase>) -> Result<Self> {
        if Self::has_evolving_key(folder) {
            let protect =
                |passphrase: &Passphrase| Access::new().passphrase(passphrase.duplicate());
            return Self::open_evolving(folder, &passphrase.map(protect).unwrap_or_default());
        }
        let identity = Identity::open(&folder.join("ca.key"), passphrase)?;
        Self::with(folder, CaKey::Plain(identity.key_pair()?.into()))
    }

    /// Like [`open`](Self::open), for a CA whose key evolves and may have a wrap file.
    pub fn open_evolving(folder: &Path, access: &Access) -> Result<Self> {
        Self::with(folder, CaKey::evolving(KeyPair::open(folder.join("ca.key"), access, false)?))
    }

    /// Whether `ca.key` in `folder` is an evolving key's file.
    #[doc(hidden)]
    pub fn has_evolving_key(folder: &Path) -> bool {
        let start = File::open(folder.join("ca.key")).and_then(|file| read_start(&file, 32));
        start.is_ok_and(|start| Kind::of(&start) == Some(Kind::SecretKey))
    }

    /// A warning for the operator, if an evolving key is near its end.
    #[doc(hidden)]
    pub fn warning(&self) -> Option<String> {
        self.key().warning()
    }

    /// The CA's own certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// Lists every certificate that the CA in `folder` has issued, oldest first. It needs no key.
    pub fn list(folder: &Path) -> Result<Vec<Listed>> {
        Records::in_folder(folder).list()
    }

    fn key(&self) -> &CaKey {
        self.issuer.key()
    }

    /// Writes the certificate and the first CRL of a CA whose `key` has just been stored.
    fn found(folder: &Path, key: CaKey) -> Result<Self> {
        let (mut params, now) = (own_params(&key), OffsetDateTime::now_utc());
        (params.not_before, params.not_after) = (now - SKEW, now + 30 * YEAR);
        let certificate = key.finish(params.self_signed(&key).map_err(Error::unusable)?.der())?;
        files::create(&folder.join("ca.crt"), 0o666, pem("CERTIFICATE", &certificate).as_bytes())?;
        let ca = Self::with(folder, key)?;
        ca.publish_crl()?;
        Ok(ca)
    }

    fn with(folder: &Path, key: CaKey) -> Result<Self> {
        let lock = File::open(folder)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(Error::io("lock", folder))?;
        let certificate = Certificate::read(&folder.join("ca.crt"))?;
        if !key.is_certified_by(&certificate) {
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

fn own_params(key: &CaKey) -> CertificateParams {
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(DnType::CommonName, format!("evosign CA {}", hex::encode(&key.der_bytes()[..8])));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}
