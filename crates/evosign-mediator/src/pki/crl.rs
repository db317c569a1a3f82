//! Reads a certificate revocation list (CRL), and checks that the CA signed it.

use x509_parser::prelude::{CertificateRevocationList, FromDer};

use super::{Certificate, certificate};
use crate::{Error, Result};

pub(crate) struct Crl {
    pub(crate) number: i64,
    pub(crate) serials: Vec<Vec<u8>>,
}

impl Crl {
    pub(crate) fn verify(file: &[u8], ca: &Certificate) -> Result<Self> {
        Self::read(file, |crl| {
            crl.verify_signature(certificate::parse(&ca.der)?.public_key())
                .map_err(|_| Error::unusable("the CA did not sign it"))
        })
    }

    /// Reads what a CRL claims, without checking who signed it.
    pub(crate) fn unverified(file: &[u8]) -> Result<Self> {
        Self::read(file, |_| Ok(()))
    }

    fn read(
        file: &[u8],
        check: impl FnOnce(&CertificateRevocationList) -> Result<()>,
    ) -> Result<Self> {
        let der = super::der_of(file, "X509CRL", "CRL")?;
        let (_, crl) = CertificateRevocationList::from_der(&der)
            .map_err(|_| Error::unusable("it is no CRL, or a damaged one"))?;
        check(&crl)?;
        let number = crl.crl_number().and_then(|number| number.try_into().ok());
        let serials = crl.iter_revoked_certificates().map(|entry| entry.raw_serial().to_vec());
        Ok(Self {
            number: number.ok_or_else(|| Error::unusable("it has no number"))?,
            serials: serials.collect(),
        })
    }
}
