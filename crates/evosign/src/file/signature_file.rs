//! The `.evosig` file, with one signer or several.
//!
//! Invariant: all its signatures claim the same digest, and no two claim the same key.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::signature::WHAT;
use super::{Digest, FileSignature, Hasher, Statement};
use crate::armor::Armor;
use crate::codec::{Reader, Writer};
use crate::key::Purpose;
use crate::store::{read_small, with_suffix};
use crate::{Error, Fingerprint, Result, Trusted, TrustedKey, TrustedKeys};

/// The version of a file with several signers. With one, it is a [`FileSignature`]'s.
const VERSION: u8 = 2;
const MAX_SIGNERS: usize = 64;

/// The signatures of one file, in the order in which they were added. All that they claim is unproven
/// until [`TrustedKeys::verify_signers`] returns it. [`Display`](fmt::Display) gives the file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignatureFile(Vec<FileSignature>);

impl TrustedKeys {
    /// Checks that at least `required` signers, and at least one, have signed a file with this
    /// `digest`, each as [`verify_file`](Self::verify_file) does. Keys whose names share an
    /// `<address>` are one signer. Returns the valid signatures; any others only do not count.
    pub fn verify_signers<'s>(
        &self,
        file: &'s SignatureFile,
        digest: &Digest,
        required: usize,
    ) -> Result<Vec<Trusted<'_, &'s Statement>>> {
        let (mut valid, mut errors) = (Vec::new(), Vec::new());
        for signature in file.signatures() {
            match self.verify_file(signature, digest) {
                Ok(trusted) => valid.push(trusted),
                Err(error) => errors.push(error),
            }
        }
        // What is wrong with a trusted key's signature says more than that another key is unknown.
        let telling =
            errors.into_iter().min_by_key(|error| matches!(error, Error::OtherKey { .. }));
        if let Some(error) = telling.filter(|_| valid.is_empty()) {
            return Err(error);
        }
        let keys: Vec<_> = valid.iter().map(|it| it.signer().key().fingerprint()).collect();
        self.check_signer_count(&keys, required).map(|_| valid)
    }

    /// Counts the signers who own `keys`, and fails if they are fewer than `required` or none.
    #[doc(hidden)]
    pub fn check_signer_count(&self, keys: &[Fingerprint], required: usize) -> Result<usize> {
        let (mut found, mut counted) = (0, HashSet::new());
        for key in keys {
            let first = self.find(*key)?;
            if counted.insert(*key) {
                found += 1;
                if keys.len() > 1 {
                    self.add_keys_of_same_owner(first, &mut counted);
                }
            }
        }
        let required = required.max(1);
        if found < required { Err(Error::TooFewSigners { found, required }) } else { Ok(found) }
    }

    /// Adds each key that shares an address with `first`, directly or through other keys.
    fn add_keys_of_same_owner(&self, first: &TrustedKey, owned: &mut HashSet<Fingerprint>) {
        let mut addresses = first.addresses();
        while let Some(address) = addresses.pop() {
            for other in self.keys() {
                let others = other.addresses();
                if others.contains(&address) && owned.insert(other.key().fingerprint()) {
                    addresses.extend(others);
                }
            }
        }
    }
}

impl SignatureFile {
    /// Reads a signature file in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::from_bytes(&Armor::SIGNATURE.read(WHAT, file)?).map_err(Error::in_signature(WHAT))
    }

    /// Reads the signature file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_small(path.as_ref())?)
    }

    /// The signatures: at least one.
    pub fn signatures(&self) -> &[FileSignature] {
        &self.0
    }

    /// Hashes the file at `path` with the algorithm that the signatures name.
    pub fn hash_file(&self, path: impl AsRef<Path>) -> Result<Digest> {
        self.0[0].hash_file(path)
    }

    /// A hasher of that algorithm, for data that comes in pieces.
    pub fn hasher(&self) -> Hasher {
        self.0[0].hasher()
    }

    /// The digest that all the signatures claim, unproven.
    pub fn claimed_digest(&self) -> &Digest {
        self.0[0].claimed_statement().digest()
    }

    /// Adds `signature`, in place of any that claims the same key. It must be over the same digest.
    pub fn add(&mut self, signature: FileSignature) -> Result<()> {
        let key = signature.claimed_fingerprint();
        self.check_room(key, signature.claimed_statement().digest())?;
        match self.0.iter_mut().find(|old| old.claimed_fingerprint() == key) {
            Some(old) => *old = signature,
            None => self.0.push(signature),
        }
        Ok(())
    }

    /// Fails if [`add`](Self::add) would refuse a signature of `key` over `digest`.
    #[doc(hidden)]
    pub fn check_room(&self, key: Fingerprint, digest: &Digest) -> Result<()> {
        if digest != self.claimed_digest() {
            return Err(Error::Unsupported("the signatures that are there are of other bytes"));
        }
        let signers = self.0.len() + usize::from(self.of(key).is_none());
        Error::check_limit("signers of one file", signers, MAX_SIGNERS)
    }

    /// The signature that claims `key`.
    #[doc(hidden)]
    pub fn of(&self, key: Fingerprint) -> Option<&FileSignature> {
        self.0.iter().find(|signature| signature.claimed_fingerprint() == key)
    }

    /// Where the receipt of the signer with this `key` is kept, if this file is at `path`.
    pub fn receipt_path(&self, path: &Path, key: Fingerprint) -> PathBuf {
        match self.0[0].claimed_fingerprint() == key {
            true => with_suffix(path, ".tlog-proof"),
            false => with_suffix(path, &format!(".{}.tlog-proof", &key.to_string()[..16])),
        }
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let one = |bytes| FileSignature::from_bytes(Purpose::File, bytes);
        let [VERSION, rest @ ..] = bytes else { return one(bytes).map(Self::from) };
        let mut reader = Reader::new(WHAT, rest);
        let count = usize::from(reader.u8()?);
        if !(2..=MAX_SIGNERS).contains(&count) {
            return Err(reader.malformed("its number of signers is out of range"));
        }
        let mut file = Self::from(one(reader.sized()?)?);
        for _ in 1..count {
            let next = one(reader.sized()?)?;
            if file.of(next.claimed_fingerprint()).is_some() {
                return Err(reader.malformed("it has one key twice"));
            }
            if next.claimed_statement().digest() != file.claimed_digest() {
                return Err(reader.malformed("its signatures are of different bytes"));
            }
            file.0.push(next);
        }
        reader.finish().map(|()| file)
    }
}

impl From<FileSignature> for SignatureFile {
    fn from(signature: FileSignature) -> Self {
        Self(vec![signature])
    }
}

impl fmt::Display for SignatureFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = &self.0[..] {
            return only.fmt(f);
        }
        let mut bytes = vec![VERSION, self.0.len() as u8];
        for signature in &self.0 {
            bytes.put_sized(&signature.to_bytes());
        }
        Armor::SIGNATURE.write(&bytes, f)
    }
}
