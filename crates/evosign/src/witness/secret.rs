//! The three small secrets around a witness, each one line in a file of its own. None evolves.

use std::io::Write;
use std::path::Path;

use base64ct::{Base64, Encoding};
use evosign_sys::ed25519::KeyPair;
use evosign_sys::{NewFile, Secret, scrubbed};
use jiff::Timestamp;
use zeroize::Zeroizing;

use super::note::{Line, Note};
use super::vkey::{Algorithm, Vkey};
use crate::store::read_small;
use crate::{Error, Result, magic, random_secret, text};

const STACK_USAGE: usize = 8 << 10;

/// What a secret is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A host's note key, which signs its checkpoints. Its label is the origin.
    NoteKey,
    /// A witness's key. Its label is the witness's URL.
    Cosigner,
    /// Lets a host enrol. Its label is the witness's public key.
    Token,
}

/// 32 secret bytes, and a label that says whom they belong to.
#[derive(Debug)]
pub struct SecretFile {
    role: Role,
    secret: Secret,
    label: String,
}

/// An Ed25519 key that signs checkpoints: a host's, or with the time a witness's.
#[derive(Debug)]
pub struct NoteSigner {
    pair: KeyPair,
    key: Vkey,
}

impl Role {
    /// Its word in the file, and what messages call it.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::NoteKey => ("note-key", "note key"),
            Self::Cosigner => ("cosigner", "witness's key"),
            Self::Token => ("token", "witness's token"),
        }
    }

    fn prefix(self) -> String {
        format!("{}1:{}:", magic::WITNESS_SECRET, self.names().0)
    }
}

impl SecretFile {
    /// A random secret. `label` must have no blanks.
    pub fn generate(role: Role, label: &str) -> Result<Self> {
        Ok(Self { role, secret: random_secret(32)?, label: label.to_owned() })
    }

    /// Reads a file's content, however it was saved.
    pub fn parse(role: Role, file: &[u8]) -> Result<Self> {
        let (text, what) = (text::compact(file), role.names().1);
        let fields = text.strip_prefix(&role.prefix()).and_then(|rest| rest.split_once(':'));
        let (encoded, label) =
            fields.ok_or_else(|| Error::malformed(what, magic::mismatch(file)))?;
        let mut secret = Secret::zeroed(32);
        if Base64::decode(encoded, secret.expose_mut()).map(<[u8]>::len) != Ok(32) {
            return Err(Error::malformed(what, "it is damaged"));
        }
        Ok(Self { role, secret, label: label.to_owned() })
    }

    /// Reads the file at `path`.
    pub fn read(role: Role, path: &Path) -> Result<Self> {
        Self::parse(role, &read_small(path)?)
    }

    /// Writes a new file that only its owner can read.
    pub fn create(&self, path: &Path) -> Result<()> {
        let encoded = Zeroizing::new(Base64::encode_string(self.expose()));
        let line =
            Zeroizing::new([&self.role.prefix(), &encoded[..], ":", &self.label, "\n"].concat());
        let create = || {
            let new = NewFile::create(path, 0o600)?;
            new.file().write_all(line.as_bytes())?;
            new.publish()
        };
        create().map_err(Error::io("create", path))
    }

    /// Whom the secret belongs to.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The secret bytes.
    pub fn expose(&self) -> &[u8] {
        self.secret.expose()
    }

    /// The key of which this is the seed. A witness's name is its URL without the scheme.
    pub fn signer(&self) -> Result<NoteSigner> {
        let seed = self.expose().try_into().expect("every secret has 32 bytes");
        let pair = scrubbed(STACK_USAGE, || KeyPair::from_seed(seed));
        let (name, algorithm) = match (self.role, self.label.split_once("://")) {
            (Role::Cosigner, Some((_, name))) => (name, Algorithm::Ed25519Cosignature),
            (Role::NoteKey, None) => (&*self.label, Algorithm::Ed25519),
            _ => return Err(Error::malformed(self.role.names().1, "it cannot sign")),
        };
        Ok(NoteSigner { key: Vkey::new(name, algorithm, pair.public_key())?, pair })
    }
}

impl NoteSigner {
    /// The public key.
    pub fn key(&self) -> &Vkey {
        &self.key
    }

    /// Adds this key's signature to `note`, and returns that line. Only a witness signs `now`.
    pub fn sign_note(&self, note: &mut Note, now: Timestamp) -> Result<String> {
        let second = now.as_second().max(1).cast_unsigned();
        let mut signature = Vec::new();
        if self.key.algorithm != Algorithm::Ed25519 {
            signature.extend(second.to_be_bytes());
        }
        let message = note.message(&self.key, second).expect("Ed25519 signs any origin");
        signature.extend(self.sign(&message)?);
        let line = Line { name: self.key.name().to_owned(), id: self.key.id, signature };
        let text = line.to_string();
        note.lines.push(line);
        Ok(text)
    }

    /// Signs bytes. Unless they are a note's, they must start with a tag that holds a zero byte.
    pub fn sign(&self, message: &[u8]) -> Result<[u8; 64]> {
        let signature = scrubbed(STACK_USAGE, || self.pair.sign(message));
        signature.ok_or_else(|| Error::base("Ed25519 could not sign"))
    }
}
