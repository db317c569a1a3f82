//! The `.evosig` file: a statement, its signature, and the key that it claims to be from.

use std::fmt;

use super::{Digest, Statement};
use crate::codec::{Reader, Writer};
use crate::key::Purpose;
use crate::text::Armor;
use crate::{Error, Fingerprint, Registry, Result, Signature, SigningKey, Verified, VerifyingKey};

const VERSION: u8 = 1;
const WHAT: &str = "signature file";

/// A detached signature over a file. Everything that it claims is unproven until
/// [`verify`](Self::verify) returns it. [`Display`](fmt::Display) gives the file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileSignature {
    key: Vec<u8>,
    statement: Statement,
    signature: Signature,
}

impl FileSignature {
    /// Signs in the key's current period. With a key file, call this inside
    /// [`KeyFile::sign_with`](crate::store::KeyFile::sign_with).
    pub fn sign(key: &SigningKey, statement: Statement) -> Result<Self> {
        let signature = key.sign_for(Purpose::File, &statement.to_bytes())?;
        Ok(Self { key: key.verifying_key().to_bytes(), statement, signature })
    }

    /// Reads a signature file in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let bytes = Armor::SIGNATURE.read(WHAT, file)?;
        let mut reader = Reader::new(WHAT, &bytes);
        reader.version(VERSION)?;
        let key = reader.sized()?.to_vec();
        let statement = Statement::read(&mut reader)?;
        let signature = Signature::from_bytes(reader.take(reader.remaining())?)?;
        Ok(Self { key, statement, signature })
    }

    /// Checks that `key` signed a file with this `digest`. Hash the file with the algorithm of
    /// the [claimed statement](Self::claimed_statement).
    pub fn verify(&self, key: &VerifyingKey, digest: &Digest) -> Result<Verified<&Statement>> {
        let claimed = self.claimed_fingerprint();
        if claimed != key.fingerprint() {
            return Err(Error::OtherKey { claimed, trusted: vec![key.fingerprint()] });
        }
        key.check(Purpose::File, &self.statement.to_bytes(), &self.signature)?;
        if self.statement.digest() != digest {
            return Err(Error::BadSignature);
        }
        Ok(Verified::new(&self.statement, self.claimed_period()))
    }

    /// Checks that `key` has moved on from this signature of its own, which a key restored from a
    /// backup has not. A scheduled key may still be in the same period.
    pub fn check_made_before(&self, key: &SigningKey) -> Result<()> {
        let public = key.verifying_key();
        let (period, signed) =
            (key.period(), self.verify(public, self.statement.digest())?.period());
        if period > signed || (period == signed && public.schedule().is_some()) {
            return Ok(());
        }
        Err(Error::RolledBack { period, signed })
    }

    /// The key to look for among the trusted ones.
    pub fn claimed_fingerprint(&self) -> Fingerprint {
        Fingerprint::of_encoded(&self.key)
    }

    /// The key that the signature names, for display. Verifying against it proves nothing, since
    /// anyone can sign with a key of their own.
    pub fn claimed_key(&self, registry: &Registry) -> Result<VerifyingKey> {
        VerifyingKey::from_bytes(&self.key, registry)
    }

    /// The period, unproven.
    pub fn claimed_period(&self) -> u64 {
        self.signature.claimed_period()
    }

    /// The statement, unproven.
    pub fn claimed_statement(&self) -> &Statement {
        &self.statement
    }
}

impl fmt::Display for FileSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = vec![VERSION];
        bytes.put_sized(&self.key);
        bytes.put(&self.statement.to_bytes());
        bytes.put(&self.signature.to_bytes());
        Armor::SIGNATURE.write(&bytes, f)
    }
}
