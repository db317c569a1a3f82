//! A request, and the mediator's signature over a batch of them.

use sha2::{Digest, Sha256};

use super::Token;
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::key::Purpose;
use crate::merkle::{self, Inclusion};
use crate::random::fill_random;
use crate::{Result, Signature, SigningKey, Timestamp, Verified, VerifyingKey};

const VERSION: u8 = 1;
const SALT_LEN: usize = 16;

/// What a user asks a mediator to sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The user's [`certificate_id`].
    pub certificate: [u8; 32],
    /// From [`Content::digest`](super::Content::digest).
    pub digest: [u8; 32],
    /// Counts down from the chain's length less one.
    pub index: u64,
    /// The chain's link at the index.
    pub token: Token,
}

/// The half-signatures of one batch. Each is its own part followed by the shared one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch {
    /// One for each request, in order.
    pub own: Vec<Vec<u8>>,
    /// The signature, and the signer's certificate.
    pub shared: Vec<u8>,
}

/// A request, its way to the root of a batch, and the signature over that root.
#[derive(Clone, Debug)]
pub struct HalfSignature {
    request: Request,
    salt: [u8; SALT_LEN],
    inclusion: Inclusion,
    number: u64,
    time: Timestamp,
    certificate: Vec<u8>,
    signature: Signature,
}

/// The SHA-256 of a certificate's DER.
pub fn certificate_id(certificate: &[u8]) -> [u8; 32] {
    Sha256::digest(certificate).into()
}

impl Request {
    /// A request of these parts.
    pub fn new(certificate: [u8; 32], digest: [u8; 32], index: u64, token: Token) -> Self {
        Self { certificate, digest, index, token }
    }

    /// The one binary encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&[VERSION][..], &self.certificate, &self.digest, &self.index.to_be_bytes(), &self.token]
            .concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new("request", bytes);
        let request = Self::read(&mut reader)?;
        reader.finish().map(|()| request)
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        reader.version(VERSION)?;
        Ok(Self::new(reader.array()?, reader.array()?, reader.u64()?, reader.array()?))
    }
}

impl Batch {
    /// Signs `requests` under the mediator's `certificate`. **The caller must first have recorded
    /// each request as the only one for its user's index**: the same link completes every
    /// half-signature for an index.
    pub fn sign(
        key: &SigningKey,
        certificate: &[u8],
        number: u64,
        time: Timestamp,
        requests: &[Request],
    ) -> Result<Self> {
        // Salted, or a user could confirm a guess at a neighbour's request.
        let mut salts = vec![[0; SALT_LEN]; requests.len()];
        fill_random(salts.as_flattened_mut())?;
        let mut own: Vec<_> = requests.iter().map(Request::to_bytes).collect();
        let leaves =
            own.iter().zip(&salts).map(|(request, salt)| merkle::leaf(salt, request)).collect();
        let (root, inclusions) = Inclusion::of_all(leaves);
        for ((own, salt), inclusion) in own.iter_mut().zip(salts).zip(inclusions) {
            own.put(&salt);
            inclusion.write(own);
        }
        let statement = statement(number, time, certificate, requests.len() as u64, &root);
        let mut shared = Vec::new();
        write_shared(
            number,
            time,
            certificate,
            &key.sign_for(Purpose::Sas, &statement)?,
            &mut shared,
        );
        Ok(Self { own, shared })
    }
}

impl HalfSignature {
    /// Reads a half-signature, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new("half-signature", bytes);
        let half = Self {
            request: Request::read(&mut reader)?,
            salt: reader.array()?,
            inclusion: Inclusion::read(&mut reader)?,
            number: reader.u64()?,
            time: reader.millis()?,
            certificate: reader.short()?.to_vec(),
            signature: Signature::from_bytes(reader.short()?)?,
        };
        reader.finish().map(|()| half)
    }

    /// The one binary encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.request.to_bytes();
        bytes.put(&self.salt);
        self.inclusion.write(&mut bytes);
        write_shared(self.number, self.time, &self.certificate, &self.signature, &mut bytes);
        bytes
    }

    /// The request, unchecked.
    pub fn claimed_request(&self) -> &Request {
        &self.request
    }

    /// The certificate of the replica that claims to have signed.
    pub fn claimed_certificate(&self) -> &[u8] {
        &self.certificate
    }

    /// The time of signing that the half-signature claims, unchecked.
    pub fn claimed_time(&self) -> Timestamp {
        self.time
    }

    /// Checks that `key` signed the request, the time and the certificate.
    pub fn verify(&self, key: &VerifyingKey) -> Result<Verified<&Request>> {
        let root = self.inclusion.root(merkle::leaf(&self.salt, &self.request.to_bytes()));
        let statement =
            statement(self.number, self.time, &self.certificate, self.inclusion.leaves, &root);
        key.check(Purpose::Sas, &statement, &self.signature)?;
        Ok(Verified::new(&self.request, self.signature.period))
    }
}

fn statement(number: u64, time: Timestamp, certificate: &[u8], count: u64, root: &Hash) -> Vec<u8> {
    let mut statement = number.to_be_bytes().to_vec();
    statement.put_millis(time);
    statement.put(&certificate_id(certificate));
    statement.put_u64(count);
    statement.put(root);
    statement
}

fn write_shared(
    number: u64,
    time: Timestamp,
    certificate: &[u8],
    signature: &Signature,
    out: &mut Vec<u8>,
) {
    out.put_u64(number);
    out.put_millis(time);
    out.put_short(certificate);
    out.put_short(&signature.to_bytes());
}
