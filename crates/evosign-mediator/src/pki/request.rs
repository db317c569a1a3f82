//! Reads a certificate request. Only its key and the fields of a [`Subject`] are used, so a
//! requester cannot get other extensions into a certificate.

use x509_parser::cri_attributes::ParsedCriAttribute;
use x509_parser::prelude::{FromDer, X509CertificationRequest};

use super::Subject;
use crate::{Error, Result};

/// A certificate request whose self-signature has been verified.
pub(crate) struct Request {
    pub(crate) der: Vec<u8>,
    pub(crate) subject: Subject,
    /// The requester's Ed25519 public key.
    pub(crate) key: Vec<u8>,
}

/// Returns the subject and the identity fingerprint of the request in `file`. A CA confirms the
/// request by comparing that fingerprint with the one that the requester was shown.
pub fn requested(file: &[u8]) -> Result<(Subject, [u8; 32])> {
    read_request(file).map(|request| (request.subject, super::key_fingerprint(&request.key)))
}

pub(crate) fn read_request(file: &[u8]) -> Result<Request> {
    let der = super::der_of(file, "CERTIFICATEREQUEST", "certificate request")?;
    let damaged = || Error::unusable("it is no certificate request, or a damaged one");
    let (_, request) = X509CertificationRequest::from_der(&der).map_err(|_| damaged())?;
    request.verify_signature().map_err(|_| damaged())?;
    let info = &request.certification_request_info;
    let extensions =
        info.iter_attributes().find_map(|attribute| match attribute.parsed_attribute() {
            ParsedCriAttribute::ExtensionRequest(request) => Some(&request.extensions[..]),
            _ => None,
        });
    let (subject, key) = (
        Subject::from_extensions(extensions.unwrap_or_default())?,
        info.subject_pki.subject_public_key.data.to_vec(),
    );
    if key.len() == 32 {
        Ok(Request { der, subject, key })
    } else {
        Err(Error::unusable("its key is not Ed25519"))
    }
}

impl rcgen::PublicKeyData for Request {
    fn der_bytes(&self) -> &[u8] {
        &self.key
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ED25519
    }
}
