//! Takes a key out of the structures that name its algorithm: PKCS#8, SPKI and X.509.

use asn1_rs::{Any, Tag};
use der::asn1::ObjectIdentifier;

use crate::Result;
use crate::rsa::{ber, invalid_key};

pub(super) const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
/// X.500's name for RSA, which early certificates have.
const X500_RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.8.1.1");
const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");

/// A key of any algorithm, not yet parsed.
pub(super) struct Wrapped<'a> {
    algorithm: ObjectIdentifier,
    key: &'a [u8],
}

impl<'a> Wrapped<'a> {
    pub(super) fn in_pkcs8(der: &'a [u8]) -> Result<Self> {
        let wrapped = ber::sequence(der).and_then(|(fields, _)| {
            let (algorithm, _) = ber::algorithm(fields.get(1)?)?;
            Some(Self { algorithm, key: ber::content(fields.get(2)?, Tag::OctetString)? })
        });
        wrapped.ok_or_else(|| invalid_key("its DER is damaged: it is not whole PKCS#8"))
    }

    pub(super) fn in_spki(der: &'a [u8]) -> Result<Self> {
        let wrapped = ber::sequence(der).and_then(|(fields, _)| Self::from_spki_fields(&fields));
        wrapped.ok_or_else(|| invalid_key("its DER is damaged: it is not whole SPKI"))
    }

    /// Finds the public key without parsing the other fields, because old certificates break rules
    /// on names, times and serial numbers that do not concern the key.
    pub(super) fn in_certificate(der: &'a [u8]) -> Result<Self> {
        let signed = ber::sequence(der).and_then(|(fields, _)| ber::fields(fields.first()?));
        let mut after_validity = signed.into_iter().flatten().skip(5);
        let wrapped =
            after_validity.find_map(|field| Self::from_spki_fields(&ber::fields(&field)?));
        wrapped.ok_or_else(|| invalid_key("its certificate holds no key"))
    }

    /// The key in the form of PKCS#1, if it is an RSA key.
    pub(super) fn rsa_numbers(self) -> Result<&'a [u8]> {
        match self.algorithm {
            RSA | X500_RSA => Ok(self.key),
            RSA_PSS => Err(invalid_key("it is marked for RSA-PSS only")),
            other => Err(invalid_key(format!("it is a key of another algorithm, {other}"))),
        }
    }

    fn from_spki_fields(fields: &[Any<'a>]) -> Option<Self> {
        let [algorithm, key] = fields else { return None };
        // A bit string's first byte counts the unused bits of its last.
        let [unused @ 0..8, key @ ..] = ber::content(key, Tag::BitString)? else { return None };
        // OpenSSL clears those bits, and would read another exponent.
        if key.last()?.trailing_zeros() < u32::from(*unused) {
            return None;
        }
        Some(Self { algorithm: ber::algorithm(algorithm)?.0, key })
    }
}
