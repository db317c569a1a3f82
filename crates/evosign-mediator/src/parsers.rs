//! Lets the fuzz targets reach private parsers without a running mediator. Not a stable API.

use evosign::sas::{Content, SasSignature};

use crate::pki::{Crl, Suicide};
use crate::{Certificate, Result};

/// [`mail::sign`](crate::mail::sign), with `sign` in place of a client.
pub fn sign_mail(
    signer: &str,
    message: &[u8],
    sign: impl FnOnce(&Content) -> Result<SasSignature>,
) -> Result<Vec<u8>> {
    crate::mail::sign_as(signer, message, sign)
}

/// The serial numbers in a revocation list of `ca`.
pub fn revoked_serials(file: &[u8], ca: &Certificate) -> Result<Vec<Vec<u8>>> {
    Crl::verify(file, ca).map(|crl| crl.serials)
}

/// Whether `file` holds a secret for revoking a certificate.
pub fn is_suicide_secret(file: &[u8]) -> bool {
    Suicide::parse(file).is_some()
}
