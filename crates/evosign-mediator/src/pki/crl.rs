//! Reads a certificate revocation list (CRL), and checks that the CA signed it.

use evosign::x509::Document;
use x509_parser::prelude::{CertificateRevocationList, FromDer};

use super::{Certificate, certificate};
use crate::{Error, Result};

pub(crate) struct Crl {
    pub(crate) number: i64,
    pub(crate) serials: Vec<Vec<u8>>,
    /// The period of its signature, if the CA's key evolves.
    pub(crate) period: Option<u64>,
}

impl Crl {
    /// This does not check for a theft of the CA's key: [`Anchor`](super::Anchor) does.
    pub(crate) fn verify(file: &[u8], ca: &Certificate) -> Result<Self> {
        Self::read(file, |der, crl| {
            let is_signed = match ca.evolving_key() {
                Some(key) => certificate::period_signed_by(key, der).is_some(),
                None => crl.verify_signature(certificate::parse(&ca.der)?.public_key()).is_ok(),
            };
            if is_signed { Ok(()) } else { Err(Error::unusable("the CA did not sign it")) }
        })
    }

    /// Reads what a CRL claims, without checking who signed it.
    pub(crate) fn unverified(file: &[u8]) -> Result<Self> {
        Self::read(file, |_, _| Ok(()))
    }

    fn read(
        file: &[u8],
        check: impl FnOnce(&[u8], &CertificateRevocationList) -> Result<()>,
    ) -> Result<Self> {
        let der = super::der_of(file, "X509CRL", "CRL")?;
        let (_, crl) = CertificateRevocationList::from_der(&der)
            .map_err(|_| Error::unusable("it is no CRL, or a damaged one"))?;
        check(&der, &crl)?;
        let document = Document::parse(&der).map_err(Error::unusable)?;
        let number = crl.crl_number().and_then(|number| number.try_into().ok());
        let serials = crl.iter_revoked_certificates().map(|entry| entry.raw_serial().to_vec());
        Ok(Self {
            number: number.ok_or_else(|| Error::unusable("it has no number"))?,
            serials: serials.collect(),
            period: document.map(|document| document.signature.claimed_period()),
        })
    }
}
