//! The CA's key: plain Ed25519, or one that evolves at each signature.
//!
//! rcgen knows only its own algorithms. For an evolving key it writes a *draft*: an Ed25519 document
//! with an empty signature, in which the key's fingerprint stands for the key.
//! [`finish`](CaKey::finish) puts our algorithm and key in their places, and signs.

use std::sync::{Mutex, MutexGuard, PoisonError};

use der::asn1::AnyRef;
use der::{Decode, Encode};
use evosign::file::KeyPair;
use evosign::x509::{self, Document};
use evosign::{Scheme, VerifyingKey};
use rcgen::PublicKeyData;

use super::Records;
use crate::{Certificate, Error, Result};

const ED25519_IDENTIFIER: &[u8] = b"\x30\x05\x06\x03\x2b\x65\x70";

/// The last periods sign no certificates, so that the CA can still revoke.
const KEPT_FOR_CRLS: u64 = 8;
const MIN_PERIODS: u64 = 2 * KEPT_FOR_CRLS;
/// A whole certificate must fit the 64 KiB that rustls allows a handshake's message.
const MAX_SIGNATURE_LEN: usize = 32 << 10;

pub(super) enum CaKey {
    Plain(Box<rcgen::KeyPair>),
    Evolving(Box<Evolving>),
}

pub(super) struct Evolving {
    public: VerifyingKey,
    fingerprint: [u8; 32],
    pair: Mutex<KeyPair>,
}

impl CaKey {
    pub(super) fn evolving(pair: KeyPair) -> Self {
        let public = pair.key().verifying_key().clone();
        let fingerprint = *public.fingerprint().as_bytes();
        Self::Evolving(Box::new(Evolving { public, fingerprint, pair: Mutex::new(pair) }))
    }

    /// Refuses a scheme with which a CA could not do its job.
    pub(super) fn check_scheme(scheme: &Scheme) -> Result<()> {
        let (periods, largest) = (scheme.periods(), x509::largest_signature(scheme));
        let reason = if scheme.is_cardano() {
            "a Cardano key signs only raw bytes".to_owned()
        } else if let Some(weakness) = scheme.weakness() {
            weakness.to_owned()
        } else if periods < MIN_PERIODS {
            format!(
                "each certificate and CRL takes a period, and it has only {periods}; the least is \
                 {MIN_PERIODS}, and `{}` has billions",
                Scheme::default()
            )
        } else if largest > MAX_SIGNATURE_LEN {
            format!(
                "its signatures reach {largest} bytes, and TLS leaves room for {MAX_SIGNATURE_LEN}"
            )
        } else {
            return Ok(());
        };
        Err(Error::unusable(format!("a CA cannot use `{scheme}`: {reason}")))
    }

    pub(super) fn is_certified_by(&self, certificate: &Certificate) -> bool {
        match self {
            Self::Plain(key) => key.public_key_raw() == certificate.public_key,
            Self::Evolving(key) => certificate.evolving_key() == Some(&key.public),
        }
    }

    /// The period in which an evolving key signs next.
    pub(super) fn period(&self) -> Option<u64> {
        self.pair().map(|pair| pair.key().period())
    }

    fn pair(&self) -> Option<MutexGuard<'_, KeyPair>> {
        let Self::Evolving(key) = self else { return None };
        Some(key.pair.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Fails if the key is used up, or would use a period a second time.
    pub(super) fn check_can_sign(&self, records: &Records) -> Result<()> {
        let Some(pair) = self.pair() else { return Ok(()) };
        if pair.key().is_used_up() {
            return Err(Error::unusable("the CA's key is used up: move to a new CA"));
        }
        let period = pair.key().period();
        let behind_crls = records.last_crl_period()?.filter(|last| *last >= period).map(|last| {
            format!("the key is at period {period}, but the CA has a CRL of period {last}")
        });
        match pair.warning()?.or(behind_crls) {
            None => Ok(()),
            Some(behind) => Err(Error::unusable(format!(
                "{behind}. Use the current ca.key, or move this one past that period with `evosign evolve --to`"
            ))),
        }
    }

    /// The same, and also fails if the periods that are left are kept for CRLs.
    pub(super) fn check_can_certify(&self, records: &Records) -> Result<()> {
        self.check_can_sign(records)?;
        match self.periods_left() {
            Some((left @ ..=KEPT_FOR_CRLS, _)) => Err(Error::unusable(format!(
                "the CA's key has {left} periods left, which it keeps for CRLs: move to a new CA"
            ))),
            _ => Ok(()),
        }
    }

    /// Says so once a tenth of the periods, or a thousand, are left for certificates.
    pub(super) fn warning(&self) -> Option<String> {
        let (left, periods) = self.periods_left()?;
        (left <= KEPT_FOR_CRLS + periods.div_ceil(10).min(1000)).then(|| format!(
            "the CA's key has {left} of {periods} periods left, and keeps the last {KEPT_FOR_CRLS} for CRLs: move to a new CA"
        ))
    }

    /// How many periods an evolving key has left, and of how many.
    fn periods_left(&self) -> Option<(u64, u64)> {
        let pair = self.pair()?;
        let periods = pair.key().verifying_key().scheme().periods();
        Some((periods - pair.key().period(), periods))
    }

    /// Returns the signed document, given the DER that rcgen made with this key.
    pub(super) fn finish(&self, draft: &[u8]) -> Result<Vec<u8>> {
        let Some(mut pair) = self.pair() else { return Ok(draft.to_vec()) };
        let own_key = x509::public_key_info(pair.key().verifying_key())?;
        let replacements = [
            (ED25519_IDENTIFIER, x509::ALGORITHM_IDENTIFIER),
            // Only the CA's own certificate has this field.
            (&self.subject_public_key_info(), &own_key),
        ];
        let to_be_signed = replace_fields(draft, replacements).map_err(Error::unusable)?;
        let signature = x509::sign(&mut pair, &to_be_signed)?;
        Ok(Document { to_be_signed, signature }.to_der()?)
    }
}

/// The to-be-signed part of `draft`, in which each field that equals the first DER of a pair is
/// replaced by the second.
fn replace_fields(draft: &[u8], replacements: [(&[u8], &[u8]); 2]) -> der::Result<Vec<u8>> {
    let (to_be_signed, _) = AnyRef::from_der_partial(AnyRef::from_der(draft)?.value())?;
    let mut fields: Vec<AnyRef> = to_be_signed.decode_as()?;
    for (old, new) in replacements {
        let (old, new) = (AnyRef::from_der(old)?, AnyRef::from_der(new)?);
        for field in fields.iter_mut().filter(|field| **field == old) {
            *field = new;
        }
    }
    fields.to_der()
}

impl PublicKeyData for CaKey {
    fn der_bytes(&self) -> &[u8] {
        match self {
            Self::Plain(key) => key.der_bytes(),
            Self::Evolving(key) => &key.fingerprint,
        }
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ED25519
    }
}

impl rcgen::SigningKey for CaKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        match self {
            Self::Plain(key) => key.sign(message),
            Self::Evolving(_) => Ok(Vec::new()),
        }
    }
}
