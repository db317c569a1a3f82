//! The operational certificate, in which a pool's cold key vouches for a KES key from a period on.

use minicbor::Decoder;

use super::envelope;
use crate::magic::Kind;
use crate::{Error, Result, base};

const WHAT: &str = "operational certificate";

/// A `node.opcert` whose signature holds under the cold key inside it.
///
/// Whether that cold key is the pool's is for the caller to decide.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperationalCertificate {
    /// The KES verification key.
    pub kes_key: [u8; 32],
    /// How many certificates the pool issued before this one.
    pub counter: u64,
    /// The chain's KES period in which the key is at its period 0.
    pub start_period: u64,
    /// The Ed25519 key that signed.
    pub cold_key: [u8; 32],
}

impl OperationalCertificate {
    /// Reads cardano-cli's envelope and checks the cold key's signature.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let cbor = envelope::open(WHAT, Kind::OperationalCertificate, file)?;
        let (certificate, signature) = Self::decode(cbor.expose()).ok_or_else(|| {
            Error::malformed(WHAT, "its CBOR does not have a certificate's shape")
        })?;
        let Self { kes_key, counter, start_period, cold_key } = certificate;
        let signed = [&kes_key[..], &counter.to_be_bytes(), &start_period.to_be_bytes()].concat();
        let verified = base::ed25519_verifier(&cold_key).verify(0, &signed, signature);
        verified.map_err(|_| Error::malformed(WHAT, "its cold key did not sign it"))?;
        Ok(certificate)
    }

    fn decode(cbor: &[u8]) -> Option<(Self, &[u8])> {
        let mut decoder = Decoder::new(cbor);
        let lengths = (decoder.array().ok()??, decoder.array().ok()??);
        let kes_key = decoder.bytes().ok()?.try_into().ok()?;
        let (counter, start_period) = (decoder.u64().ok()?, decoder.u64().ok()?);
        let signature = decoder.bytes().ok()?;
        let cold_key = decoder.bytes().ok()?.try_into().ok()?;
        let whole = lengths == (2, 4) && decoder.position() == cbor.len();
        whole.then_some((Self { kes_key, counter, start_period, cold_key }, signature))
    }
}
