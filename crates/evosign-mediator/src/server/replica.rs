//! One replica's own files: its certificate, its key for TLS, and the number of its last batch.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use evosign::store::{KeyFile, Passphrase};
use evosign::{Timestamp, VerifyingKey};
use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;

use crate::files::{self, with_suffix};
use crate::pki::{Anchor, Identity, key_fingerprint};
use crate::{Certificate, Error, Result, Subject, Url};

const MARK_PREFIX: &str = "evosign-batch-1:";

pub(super) struct Replica {
    pub(super) certificate: Certificate,
    pub(super) url: Url,
    mark: (PathBuf, File),
    /// The number of the last batch from which a half-signature may have been released.
    pub(super) last_batch: i64,
    /// The random number that identifies this replica's database.
    pub(super) database: Option<i64>,
    /// Whether `NAME.batch` has that number, as it does once any replica has signed from the
    /// database. Until then the replica may be restarted on another.
    pub(super) is_pinned: bool,
}

/// Creates the files of a new replica: `name.pem`, `name.batch` and the request `name.csr`.
///
/// `make_key` must store the replica's signing key as `name.key`, and return its public key. The
/// result is the request's identity fingerprint, by which the CA can confirm the request.
pub fn init<E: From<Error>>(
    name: &Path,
    url: &Url,
    passphrase: Option<&Passphrase>,
    make_key: impl FnOnce() -> Result<VerifyingKey, E>,
) -> Result<[u8; 32], E> {
    files::check_absent(name, &[".pem", ".batch", ".csr", ".crt"])?;
    let identity = Identity::generate()?;
    let request = Subject::Mediator { url: url.clone(), key: make_key()? }.request(&identity)?;
    identity.create_file(&with_suffix(name, ".pem"), passphrase)?;
    files::create(&with_suffix(name, ".batch"), 0o600, mark_text(0, 0).as_bytes())?;
    files::create(&with_suffix(name, ".csr"), 0o666, request.as_bytes())?;
    Ok(key_fingerprint(identity.key_pair()?.public_key_raw()))
}

impl Replica {
    pub(super) fn open(
        name: &Path,
        file: &KeyFile,
        passphrase: Option<&Passphrase>,
        ca: &Anchor,
    ) -> Result<(Self, ServerConfig)> {
        let path = with_suffix(name, ".crt");
        let (certificate, about) = (Certificate::read(&path)?, Error::about(&path));
        let url = match &certificate.subject {
            Subject::Mediator { url, key }
                if certificate.is_issued_by(&ca.certificate)
                    && key == file.key().verifying_key() =>
            {
                url.clone()
            }
            _ => {
                return Err(about(Error::unusable(
                    "it is not a certificate that this CA has issued for this mediator's key",
                )));
            }
        };
        let in_time = ca.check_period("this certificate", certificate.claimed_period());
        in_time.map_err(Error::unusable).map_err(&about)?;
        certificate.check_valid_at(Timestamp::now())?;
        if file.key().is_used_up() {
            return Err(evosign::Error::UsedUp.into());
        }
        let (chain, key) = Identity::open(&with_suffix(name, ".pem"), passphrase)?
            .for_tls(&certificate)
            .map_err(about)?;
        // Health, metrics and a self-revocation need no certificate.
        let users =
            WebPkiClientVerifier::builder_with_provider(ca.tls_roots()?.into(), ca.tls_provider())
                .allow_unauthenticated();
        let tls = ServerConfig::builder_with_provider(ca.tls_provider())
            .with_safe_default_protocol_versions()
            .map_err(Error::unusable)?;
        let tls = tls
            .with_client_cert_verifier(users.build().map_err(Error::unusable)?)
            .with_single_cert(chain, key);

        let path = with_suffix(name, ".batch");
        let (last_batch, database) = parse_mark(&files::read(&path)?)
            .ok_or_else(|| Error::about(&path)(Error::unusable("it is damaged")))?;
        let mark = File::options().write(true).open(&path).map_err(Error::io("open", &path))?;
        let replica = Self {
            certificate,
            url,
            mark: (path.clone(), mark),
            last_batch,
            database: (database != 0).then_some(database),
            is_pinned: database != 0,
        };
        Ok((replica, tls.map_err(Error::unusable)?))
    }

    /// Writes the numbers of the batch and the database to `NAME.batch`, and syncs it. The write
    /// fits in one sector, so a crash cannot tear it.
    pub(super) fn record(&mut self, batch: i64, database: i64) -> Result<()> {
        let (path, file) = &self.mark;
        (self.last_batch, self.database, self.is_pinned) = (batch, Some(database), true);
        file.write_all_at(mark_text(batch, database).as_bytes(), 0)
            .and_then(|()| file.sync_data())
            .map_err(Error::io("write", path))
    }
}

fn mark_text(batch: i64, database: i64) -> String {
    format!("{MARK_PREFIX}{batch:020}:{database:020}\n")
}

/// Reads `NAME.batch`: the numbers of the last batch and of the database.
pub(crate) fn parse_mark(file: &[u8]) -> Option<(i64, i64)> {
    let text = evosign::text::compact(file);
    let (batch, database) = text.strip_prefix(MARK_PREFIX)?.split_once(':')?;
    batch.parse().ok().zip(database.parse().ok())
}
