//! One signer's part of an `.evosig` file: a statement, its signature, and the key that it claims to
//! be from.

use std::fmt;
use std::path::Path;

use super::{Digest, Hasher, Statement};
use crate::armor::Armor;
use crate::codec::{Reader, Writer};
use crate::error::signature_names;
use crate::hash::Hash;
use crate::key::Purpose;
use crate::store::read_small;
use crate::{
    Error, Fingerprint, Progress, Registry, Result, Signature, SigningKey, Trusted, TrustedKeys,
    Verified, VerifyingKey, cores,
};

const VERSION: u8 = 1;
pub(super) const WHAT: &str = signature_names::FILE;

/// A detached signature over a file. Everything that it claims is unproven until
/// [`TrustedKeys::verify_file`] returns it. [`Display`](fmt::Display) gives the file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileSignature {
    /// `File`, except inside a signature for git. It is not stored: the format around it tells.
    purpose: Purpose,
    key: Vec<u8>,
    statement: Statement,
    signature: Signature,
}

impl TrustedKeys {
    /// Checks that one of these keys signed a file with this `digest` before its theft, if it has
    /// had one. [`FileSignature::hash_file`] and [`FileSignature::hasher`] give the digest.
    pub fn verify_file<'s>(
        &self,
        signature: &'s FileSignature,
        digest: &Digest,
    ) -> Result<Trusted<'_, &'s Statement>> {
        let signer = self.find(signature.claimed_fingerprint())?;
        signer.accept(signature.verify(signer.key(), digest)?)
    }
}

impl FileSignature {
    /// Signs in the key's current period. For a key on disk, use
    /// [`sign_files`](super::sign_files) or [`Signer`](super::Signer).
    pub fn sign(key: &SigningKey, statement: Statement) -> Result<Self> {
        Self::sign_for(Purpose::File, key, statement)
    }

    /// Reads a signature file in any common encoding, with any line ends and wrapping. One with
    /// several signers takes [`SignatureFile`](super::SignatureFile), which reads both kinds.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let bytes = Armor::SIGNATURE.read(WHAT, file)?;
        Self::from_bytes(Purpose::File, &bytes).map_err(Error::in_signature(WHAT))
    }

    /// Reads the signature file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_small(path.as_ref())?)
    }

    /// Hashes the file at `path` with the algorithm that this signature names.
    pub fn hash_file(&self, path: impl AsRef<Path>) -> Result<Digest> {
        Digest::of_path(path.as_ref(), self.statement.digest().algorithm(), &Progress::new())
    }

    /// A hasher of the algorithm that this signature names, for data that comes in pieces.
    pub fn hasher(&self) -> Hasher {
        Hasher::new(self.statement.digest().algorithm())
    }

    /// Checks that `key` signed a file with this `digest`. **This does not check for theft**: to
    /// apply a theft that a public key file records, use [`TrustedKeys::verify_file`].
    pub fn verify(&self, key: &VerifyingKey, digest: &Digest) -> Result<Verified<&Statement>> {
        let claimed = self.claimed_fingerprint();
        if claimed != key.fingerprint() {
            return Err(Error::OtherKey { claimed, trusted: vec![key.fingerprint()] });
        }
        key.check(self.purpose, &self.statement.to_bytes(), &self.signature)?;
        if self.statement.digest() != digest {
            return Err(Error::BadSignature);
        }
        Ok(Verified::new(&self.statement, self.claimed_period()))
    }

    /// Detects a key that was restored from a backup. Verifies that `key` made this signature, and
    /// fails with [`Error::RolledBack`] unless the key is now in a later period. A scheduled key
    /// may also be in the same period.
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

    /// The leaf by which the witnesses' tree commits to this signature.
    pub(crate) fn leaf(&self) -> Hash {
        self.purpose.leaf(self.claimed_fingerprint(), &self.statement.to_bytes(), &self.signature)
    }

    /// Signs each of `statements`, on all cores if they are many.
    pub(super) fn sign_all(
        purpose: Purpose,
        key: &SigningKey,
        statements: &[Statement],
    ) -> Result<Vec<Self>> {
        let sign = |statement: &Statement| Self::sign_for(purpose, key, statement.clone());
        cores::map_small(statements, sign).into_iter().collect()
    }

    pub(crate) fn from_bytes(purpose: Purpose, bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(WHAT, bytes);
        reader.version(VERSION)?;
        let key = reader.sized()?.to_vec();
        let statement = Statement::read(&mut reader)?;
        let signature = Signature::from_bytes(reader.take(reader.remaining())?)?;
        Ok(Self { purpose, key, statement, signature })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        bytes.put_sized(&self.key);
        bytes.put(&self.statement.to_bytes());
        bytes.put(&self.signature.to_bytes());
        bytes
    }

    fn sign_for(purpose: Purpose, key: &SigningKey, statement: Statement) -> Result<Self> {
        let signature = key.sign_for(purpose, &statement.to_bytes())?;
        Ok(Self { purpose, key: key.verifying_key().to_bytes(), statement, signature })
    }
}

impl fmt::Display for FileSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Armor::SIGNATURE.write(&self.to_bytes(), f)
    }
}
