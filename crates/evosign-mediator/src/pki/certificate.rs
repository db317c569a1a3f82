//! A parsed certificate.

use std::path::Path;

use evosign::sas::certificate_id;
use evosign::x509::{self, Document};
use evosign::{Registry, Timestamp, TrustedKey, VerifyingKey};
use sha2::{Digest, Sha256};
use x509_parser::prelude::{ASN1Time, FromDer, X509Certificate};

use super::Subject;
use super::history::History;
use crate::{Error, Result, files};

/// The certificate of a user, a replica or a CA. Parsing it does not check who issued it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Certificate {
    /// Whom it is for.
    pub subject: Subject,
    /// The certificate id: the SHA-256 of the certificate's DER.
    pub id: [u8; 32],
    /// The start of its validity.
    pub valid_from: Timestamp,
    /// The end of its validity.
    pub valid_until: Timestamp,
    pub(crate) der: Vec<u8>,
    pub(crate) serial: Vec<u8>,
    pub(crate) issuer: Vec<u8>,
    pub(crate) public_key: Vec<u8>,
    pub(crate) history: History,
    period: Option<u64>,
    evolving_key: Option<VerifyingKey>,
}

impl Certificate {
    /// Parses a certificate in PEM or DER.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::from_der(&super::der_of(file, "CERTIFICATE", "certificate")?)
    }

    /// The identity fingerprint: the SHA-256 of the certified key's SubjectPublicKeyInfo.
    /// [`Enrolment::create`](crate::Enrolment::create) returns the same value.
    pub fn key_fingerprint(&self) -> [u8; 32] {
        match self.evolving_key.as_ref().and_then(|key| x509::public_key_info(key).ok()) {
            Some(info) => Sha256::digest(info).into(),
            None => super::key_fingerprint(&self.public_key),
        }
    }

    /// The period in which the CA claims to have signed, if its key evolves.
    pub fn claimed_period(&self) -> Option<u64> {
        self.period
    }

    /// The certified key, if this is the certificate of a CA whose key evolves.
    pub fn evolving_key(&self) -> Option<&VerifyingKey> {
        self.evolving_key.as_ref()
    }

    /// The serial number, by which a CRL and the mediator's log name the certificate.
    pub fn serial(&self) -> &[u8] {
        &self.serial
    }

    /// The certificate in PEM.
    pub fn to_pem(&self) -> String {
        super::pem("CERTIFICATE", &self.der)
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::parse(&files::read(path)?).map_err(Error::about(path))
    }

    pub(crate) fn from_der(der: &[u8]) -> Result<Self> {
        let parsed = parse(der)?;
        let time =
            |time: ASN1Time| Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX);
        let evolving_key = if parsed.is_ca() {
            x509::parse_public_key_info(parsed.public_key().raw, &Registry::new())?
        } else {
            None
        };
        Ok(Self {
            subject: if parsed.is_ca() {
                Subject::Ca
            } else {
                Subject::from_extensions(parsed.extensions())?
            },
            id: certificate_id(der),
            valid_from: time(parsed.validity().not_before),
            valid_until: time(parsed.validity().not_after),
            der: der.to_vec(),
            serial: parsed.raw_serial().to_vec(),
            issuer: parsed.issuer().as_raw().to_vec(),
            public_key: parsed.public_key().subject_public_key.data.to_vec(),
            history: History::from_extensions(parsed.extensions()),
            period: Document::parse(der)
                .map_err(Error::unusable)?
                .map(|document| document.signature.claimed_period()),
            evolving_key,
        })
    }

    /// Whether `ca` signed this certificate. Only the canonical encoding passes: a re-encoded copy
    /// would have another certificate id, under which every index could be signed a second time.
    ///
    /// This does not check for a theft of the CA's key: [`Anchor`](super::Anchor) does.
    pub(crate) fn is_issued_by(&self, ca: &Self) -> bool {
        let (Ok(own), Ok(issuer)) = (parse(&self.der), parse(&ca.der)) else { return false };
        if let Some(key) = &ca.evolving_key {
            return (own.issuer() == issuer.subject()) & period_signed_by(key, &self.der).is_some();
        }
        let tail =
            [b"\x30\x05\x06\x03\x2b\x65\x70\x03\x41\x00", &*own.signature_value.data].concat();
        let canonical =
            der::Any::new(der::Tag::Sequence, [own.tbs_certificate.as_ref(), &tail].concat());
        canonical.and_then(|whole| der::Encode::to_der(&whole)).is_ok_and(|whole| whole == self.der)
            & (own.issuer() == issuer.subject())
            & own.verify_signature(Some(issuer.public_key())).is_ok()
    }

    pub(crate) fn check_valid_at(&self, time: Timestamp) -> Result<()> {
        match (self.valid_from..=self.valid_until).contains(&time) {
            true => Ok(()),
            false => Err(Error::Expired { from: self.valid_from, until: self.valid_until }),
        }
    }
}

/// The period in which `key` signed the certificate or CRL in `der`, or `None` if it did not.
pub(super) fn period_signed_by(key: &VerifyingKey, der: &[u8]) -> Option<u64> {
    let (document, key) = (Document::parse(der).ok()??, TrustedKey::new(key.clone()));
    Some(x509::verify(&key, &document.to_be_signed, &document.signature).ok()?.period())
}

pub(super) fn parse(der: &[u8]) -> Result<X509Certificate<'_>> {
    match X509Certificate::from_der(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(Error::unusable("it is no certificate, or a damaged one")),
    }
}
