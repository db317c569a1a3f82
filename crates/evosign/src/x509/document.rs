//! What a certificate, a CRL and a request have in common: a to-be-signed part and its signature.
//!
//! Invariant: a document has one valid encoding. Nobody without the key can give a certificate a
//! second hash, by which a list of revocations or thefts would miss it.

use std::fmt;

use der::asn1::AnyRef;
use der::{Decode, Encode, Tag, Tagged};

use super::public_key::{algorithm_and_bits, is_our_algorithm, whole_bytes};
use crate::error::signature_names::X509 as WHAT;
use crate::{Error, Result, Signature};

/// A document that claims to be signed with our algorithm.
#[derive(Clone, Debug)]
pub struct Document {
    /// The DER of the to-be-signed part.
    pub to_be_signed: Vec<u8>,
    /// The signature on it, unverified.
    pub signature: Signature,
}

/// What a to-be-signed part looks like. Nothing rests on this: it only names things for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DocumentKind {
    /// A certificate, with its serial number.
    Certificate(Vec<u8>),
    /// A certificate revocation list.
    Crl,
    /// A certificate request.
    Request,
    /// None of these.
    Other,
}

impl Document {
    /// Reads DER. Returns `None` if it is no signed document, or its algorithm is not ours.
    pub fn parse(der: &[u8]) -> Result<Option<Self>> {
        let fields = Vec::<AnyRef>::from_der(der).unwrap_or_default();
        let [to_be_signed, algorithm, bits] = fields[..] else { return Ok(None) };
        if !is_our_algorithm(algorithm) {
            return Ok(None);
        }
        let damaged = || Error::malformed(WHAT, "it is damaged, or not in DER");
        let signature = Signature::from_bytes(whole_bytes(bits).ok_or_else(damaged)?)?;
        let document =
            Self { to_be_signed: to_be_signed.to_der().map_err(|_| damaged())?, signature };
        if document.to_der()? != der {
            return Err(damaged());
        }
        Ok(Some(document))
    }

    /// The whole document.
    pub fn to_der(&self) -> Result<Vec<u8>> {
        algorithm_and_bits(&self.to_be_signed, &self.signature.to_bytes())
            .map_err(|_| Error::malformed(WHAT, "it is too long"))
    }

    /// What it looks like.
    pub fn kind(&self) -> DocumentKind {
        DocumentKind::of(&self.to_be_signed)
    }
}

impl DocumentKind {
    /// Tells the kinds apart by the tags of their first fields (RFC 5280, RFC 2986).
    fn of(to_be_signed: &[u8]) -> Self {
        use Tag::{ContextSpecific, GeneralizedTime, Integer, Sequence, UtcTime};

        let fields = Vec::<AnyRef>::from_der(to_be_signed).unwrap_or_default();
        let tags: Vec<_> = fields.iter().take(4).map(Tagged::tag).collect();
        match tags[..] {
            [ContextSpecific { .. }, Integer, Sequence, Sequence] => Self::numbered(fields[1]),
            [Integer, Sequence, Sequence, Sequence] => Self::numbered(fields[0]),
            [Integer, Sequence, Sequence, UtcTime | GeneralizedTime]
            | [Sequence, Sequence, UtcTime | GeneralizedTime, ..] => Self::Crl,
            [Integer, Sequence, Sequence]
            | [Integer, Sequence, Sequence, ContextSpecific { .. }] => Self::Request,
            _ => Self::Other,
        }
    }

    /// A certificate with this `serial`, which RFC 5280 limits to 20 bytes and a sign.
    fn numbered(serial: AnyRef) -> Self {
        match serial.value() {
            [0, rest @ ..] if (1..=20).contains(&rest.len()) => Self::Certificate(rest.to_vec()),
            whole => Self::Certificate(whole.iter().copied().take(64).collect()),
        }
    }
}

impl fmt::Display for DocumentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Certificate(_) => "certificate",
            Self::Crl => "crl",
            Self::Request => "request",
            Self::Other => "other",
        })
    }
}

/// What the journal calls a to-be-signed part. A file's name has no `/`, so none can pass for this.
pub(super) fn journal_name(to_be_signed: &[u8]) -> String {
    match DocumentKind::of(to_be_signed) {
        DocumentKind::Certificate(serial) => format!("x509/certificate {}", hex::encode(serial)),
        kind => format!("x509/{kind}"),
    }
}
