//! The offline CA: a folder with its key, its certificate, its CRL and all that it has issued.
//!
//! Invariant: a hash chain, or a replica's key, is certified only once. With a second certificate
//! for the same chain, a mediator could forge signatures from the links revealed under the first.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, SasSignature, Use};
use evosign::store::Passphrase;
use evosign::{Progress, Timestamp};
use evosign_sys::NewFile;
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, DnType, IsCa, Issuer,
    KeyIdMethod, KeyPair, KeyUsagePurpose, RevokedCertParams, SerialNumber,
};
use sha2::{Digest as _, Sha256};
use time::OffsetDateTime;

use super::{Certificate, Crl, Identity, Subject, Suicide, read_request};
use crate::{Depth, Error, Result, Signed, Trust, files};

const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// Certificates and CRLs are backdated by this much, for hosts whose clocks are behind.
const SKEW: Duration = Duration::from_secs(60 * 60);

/// An open CA. It is locked against other handles until it is dropped.
pub struct Ca {
    folder: PathBuf,
    certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
    _lock: File,
}

/// The result of [`Ca::issue`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Issued {
    /// The certificate.
    pub certificate: Certificate,
    /// Whether the request was granted before. If so, `certificate` is the one issued then.
    pub is_repeat: bool,
    /// For a renewal, the old chain's signature on the request.
    pub renews: Option<Signed>,
}

impl Ca {
    /// Makes `ca.key`, `ca.crt` and `ca.crl` in `folder`, and the folder if need be.
    pub fn init(folder: &Path, passphrase: Option<&Passphrase>) -> Result<Self> {
        files::check_absent(&folder.join("ca"), &[".key", ".crt", ".crl"])?;
        for part in ["issued", "revoked"].map(|part| folder.join(part)) {
            fs::create_dir_all(&part).map_err(Error::io("create", &part))?;
        }
        let identity = Identity::generate()?;
        let (key, now) = (identity.key_pair()?, OffsetDateTime::now_utc());
        let mut params = own_params(&key);
        (params.not_before, params.not_after) = (now - SKEW, now + 30 * YEAR);
        let certificate = params.self_signed(&key).map_err(Error::unusable)?;
        identity.create_file(&folder.join("ca.key"), passphrase)?;
        files::create(
            &folder.join("ca.crt"),
            0o666,
            super::pem("CERTIFICATE", certificate.der()).as_bytes(),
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

    /// Issues a certificate for a user's request, or for a replica's if `is_mediator` is set.
    /// Unless `valid_for` is given, a user's certificate lasts one year and a replica's five.
    ///
    /// `renewal` is a signature on the request by the user's old key. Without one, the caller must
    /// make sure that the request comes from whom it names.
    pub fn issue(
        &self,
        request: &[u8],
        is_mediator: bool,
        valid_for: Option<Duration>,
        renewal: Option<&SasSignature>,
    ) -> Result<Issued> {
        let request = read_request(request)?;
        let subject = &request.subject;
        if matches!(subject, Subject::Mediator { .. }) != is_mediator {
            let kind = if is_mediator {
                "a user's request, not a mediator's"
            } else {
                "a mediator's request, which takes --mediator"
            };
            return Err(Error::unusable(format!("it is {kind}")));
        }
        let renews = renewal
            .map(|signature| self.check_renewal(signature, &request.der, subject))
            .transpose()?;

        // A user's serial number is derived from the chain's root, not from the key, so that the
        // same hash chain cannot be certified again under another key.
        let unique =
            if let Subject::User { root, .. } = subject { &root[..] } else { &request.key };
        let serial = serial_of(unique);
        let path = self.folder.join("issued").join(hex::encode(&serial) + ".crt");
        if self.is_revoked(&serial) {
            return Err(Error::Revoked);
        }
        if path.exists() {
            let certificate = Certificate::read(&path)?;
            return match certificate.public_key == request.key
                && certificate.subject.to_string() == subject.to_string()
            {
                true => Ok(Issued { certificate, is_repeat: true, renews }),
                false => Err(Error::unusable(format!(
                    "its chain or key is certified already, for {}",
                    certificate.subject
                ))),
            };
        }
        let (mut params, now) = (subject.params()?, OffsetDateTime::now_utc());
        let valid_for =
            valid_for.unwrap_or(if is_mediator { 5 * YEAR } else { YEAR }).min(30 * YEAR);
        (params.not_before, params.not_after) = (now - SKEW, now + valid_for);
        (params.serial_number, params.use_authority_key_identifier_extension) =
            (Some(serial.into()), true);
        let certificate = Certificate::from_der(
            params.signed_by(&request, &self.issuer).map_err(Error::unusable)?.der(),
        )?;
        files::create(&path, 0o666, certificate.to_pem().as_bytes())?;
        Ok(Issued { certificate, is_repeat: false, renews })
    }

    /// Revokes a certificate, and rewrites the CRL. `file` is the content of the certificate's file
    /// or of its `NAME.suicide`.
    pub fn revoke(&self, file: &[u8]) -> Result<Certificate> {
        let certificate = match Suicide::parse(file) {
            Some(suicide) => self.find(&suicide)?,
            None => Certificate::parse(file)?,
        };
        if matches!(certificate.subject, Subject::Ca)
            || !certificate.is_issued_by(&self.certificate)
        {
            return Err(Error::unusable("it is not a certificate that this CA has issued"));
        }
        if !self.is_revoked(&certificate.serial) {
            let path = self.folder.join("revoked").join(hex::encode(&certificate.serial));
            files::create(&path, 0o666, format!("{:.0}\n", Timestamp::now()).as_bytes())?;
        }
        self.publish_crl().map(|()| certificate)
    }

    /// Writes `ca.crl` anew, with a higher number and good for a year.
    pub fn publish_crl(&self) -> Result<()> {
        let (path, now) = (self.folder.join("ca.crl"), OffsetDateTime::now_utc());
        let mut revoked_certs = Vec::new();
        for entry in self.entries("revoked")? {
            let Ok(serial) = hex::decode(entry.file_name().unwrap_or_default().as_encoded_bytes())
            else {
                continue;
            };
            let time = evosign::text::compact(&files::read(&entry)?).parse::<Timestamp>();
            let revocation_time = time
                .ok()
                .and_then(|time| OffsetDateTime::from_unix_timestamp(time.as_second()).ok())
                .unwrap_or(now);
            revoked_certs.push(RevokedCertParams {
                serial_number: serial.into(),
                revocation_time,
                reason_code: None,
                invalidity_date: None,
            });
        }
        // The clock keeps the number rising even if an old CRL was put back.
        let old = files::read(&path).and_then(|file| Crl::verify(&file, &self.certificate));
        let number = old
            .map_or(0, |old| old.number.saturating_add(1))
            .max(Timestamp::now().as_millisecond());
        let params = CertificateRevocationListParams {
            this_update: now - SKEW,
            next_update: now + YEAR,
            crl_number: SerialNumber::from(number as u64),
            issuing_distribution_point: None,
            revoked_certs,
            key_identifier_method: KeyIdMethod::Sha256,
        };
        let crl =
            super::pem("X509 CRL", params.signed_by(&self.issuer).map_err(Error::unusable)?.der());
        NewFile::replace(&path, 0o666, crl.as_bytes()).map_err(Error::io("write", &path))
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
            folder: folder.to_owned(),
            certificate,
            issuer: Issuer::new(own_params(&key), key),
            _lock: lock,
        })
    }

    fn check_renewal(
        &self,
        signature: &SasSignature,
        request: &[u8],
        subject: &Subject,
    ) -> Result<Signed> {
        let hash = Digest::of_reader(request, HashAlgorithm::Sha256, &Progress::new())
            .map_err(Error::unusable)?;
        let signed = Trust::new(self.certificate.clone())?.verify(
            signature,
            &Content::new(Use::Renewal, hash),
            Depth::Full,
        )?;
        if self.is_revoked(&signed.user.serial) {
            return Err(Error::rejected("the certificate that signed this renewal is revoked"));
        }
        match signed.user.subject.to_string() == subject.to_string() {
            true => Ok(signed),
            false => {
                Err(Error::rejected(format!("{} cannot renew for {subject}", signed.user.subject)))
            }
        }
    }

    fn is_revoked(&self, serial: &[u8]) -> bool {
        self.folder.join("revoked").join(hex::encode(serial)).exists()
    }

    fn find(&self, suicide: &Suicide) -> Result<Certificate> {
        let mut issued =
            self.entries("issued")?.into_iter().filter_map(|path| Certificate::read(&path).ok());
        issued
            .find(|certificate| suicide.revokes(&certificate.subject))
            .ok_or_else(|| Error::unusable("it revokes none of this CA's certificates"))
    }

    fn entries(&self, part: &str) -> Result<Vec<PathBuf>> {
        let folder = self.folder.join(part);
        let entries = fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        entries.map_err(Error::io("read", &folder))
    }
}

impl std::fmt::Debug for Ca {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ca").field("folder", &self.folder).finish_non_exhaustive()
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

/// Derives a 20-byte serial number from `unique`. It is positive and has no leading zero byte, so
/// DER encodes it unchanged.
fn serial_of(unique: &[u8]) -> Vec<u8> {
    let mut serial =
        Sha256::new_with_prefix("evosign/1/sas-serial\0").chain_update(unique).finalize()[..20]
            .to_vec();
    serial[0] = serial[0] & 0x3f | 0x40;
    serial
}
