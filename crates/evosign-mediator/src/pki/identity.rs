//! An identity: the Ed25519 secret key behind a certificate. A user's hash chain is derived from
//! the same seed.

use std::path::Path;

use evosign::pem;
use evosign::store::{Passphrase, pkcs8};
use evosign_sys::Secret;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use sha2::{Digest, Sha256};
use ureq::tls::{ClientCert, PrivateKey};

use super::Certificate;
use crate::{Error, Result, files};

/// The fixed bytes that precede the seed in the PKCS#8 encoding of an Ed25519 key (RFC 8410).
const BEFORE_SEED: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// An Ed25519 secret key, held as unencrypted PKCS#8.
pub(crate) struct Identity(Secret);

impl Identity {
    pub(crate) fn generate() -> Result<Self> {
        let mut der = Secret::copy_of(BEFORE_SEED);
        der.extend(evosign::random_secret(32)?.expose());
        Ok(Self(der))
    }

    pub(crate) fn open(path: &Path, passphrase: Option<&Passphrase>) -> Result<Self> {
        Self::parse(&files::read(path)?, passphrase)?
            .ok_or_else(|| Error::about(path)(Error::unusable("it is no Ed25519 key in PKCS#8")))
    }

    /// Returns `None` if `file` holds no such key.
    pub(crate) fn parse(file: &[u8], passphrase: Option<&Passphrase>) -> Result<Option<Self>> {
        let Some(der) = pem::read(file, "PRIVATEKEY") else { return Ok(None) };
        let der = match der.expose() {
            [0x30, 0x81, _, 0x30, ..] => pkcs8::decrypt(der.expose(), passphrase)?,
            _ => der,
        };
        let is_ours = der.expose().strip_prefix(BEFORE_SEED).is_some_and(|seed| seed.len() == 32);
        Ok(is_ours.then_some(Self(der)))
    }

    pub(crate) fn create_file(&self, path: &Path, passphrase: Option<&Passphrase>) -> Result<()> {
        files::create(
            path,
            0o600,
            pkcs8::to_pem(Secret::copy_of(self.0.expose()), passphrase)?.expose(),
        )
    }

    pub(crate) fn expose_seed(&self) -> &[u8] {
        &self.0.expose()[BEFORE_SEED.len()..]
    }

    pub(crate) fn key_pair(&self) -> Result<rcgen::KeyPair> {
        rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&self.0.expose().into(), &rcgen::PKCS_ED25519)
            .map_err(Error::unusable)
    }

    /// What a client presents in TLS. Refuses a certificate of another key.
    pub(crate) fn for_client(&self, certificate: &Certificate) -> Result<ClientCert> {
        self.for_tls(certificate)?;
        let key = PrivateKey::from_pem(pem::write("PRIVATE KEY", self.0.expose()).expose())
            .map_err(Error::unusable)?;
        Ok(ClientCert::new_with_certs(
            &[ureq::tls::Certificate::from_der(&certificate.der).to_owned()],
            key,
        ))
    }

    /// What a server presents in TLS. Refuses a certificate of another key.
    pub(crate) fn for_tls(
        &self,
        certificate: &Certificate,
    ) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        if self.key_pair()?.public_key_raw() != certificate.public_key {
            return Err(Error::unusable("the certificate is that of another key"));
        }
        Ok((
            vec![certificate.der.clone().into()],
            PrivatePkcs8KeyDer::from(self.0.expose().to_vec()).into(),
        ))
    }
}

/// The identity fingerprint of an Ed25519 public key: the SHA-256 of its SubjectPublicKeyInfo.
pub(crate) fn key_fingerprint(key: &[u8]) -> [u8; 32] {
    Sha256::new_with_prefix(b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00")
        .chain_update(key)
        .finalize()
        .into()
}
