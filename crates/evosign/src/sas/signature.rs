//! A half-signature that its user has completed.

use std::fmt;

use super::{HalfSignature, Token};
use crate::armor::Armor;
use crate::codec::{Reader, Writer};
use crate::digest::Digest;
use crate::error::signature_names;
use crate::hash::Tag;
use crate::{Error, Result};

const VERSION: u8 = 1;
const WHAT: &str = signature_names::SERVER_AIDED;

/// What a signature is for. This is signed too, so a file's signature never verifies as a mail's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Use {
    /// A file.
    File = 1,
    /// The signed part of a mail.
    Mail = 2,
    /// The request for the certificate of a new chain.
    Renewal = 3,
}

/// What is signed. The mediator sees only its [`digest`](Self::digest).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Content {
    /// What it is.
    pub purpose: Use,
    /// The hash of its bytes.
    pub hash: Digest,
}

/// A whole signature, **unchecked**. Displayed in its text form.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SasSignature {
    /// What it claims to sign.
    pub content: Content,
    /// The user's certificate, in DER.
    pub certificate: Vec<u8>,
    /// The mediator's half.
    #[doc(hidden)]
    pub half: HalfSignature,
    /// The user's half: the link before the request's token.
    #[doc(hidden)]
    pub release: Token,
}

impl Content {
    /// Content of these parts.
    pub fn new(purpose: Use, hash: Digest) -> Self {
        Self { purpose, hash }
    }

    /// What the mediator sees.
    pub fn digest(&self) -> [u8; 32] {
        Tag::SAS_CONTENT.hash(&[&self.to_bytes()])
    }

    /// The one binary encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![self.purpose as u8];
        self.hash.write(&mut bytes);
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(WHAT, bytes);
        let content = Self::read(&mut reader)?;
        reader.finish().map(|()| content)
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let code = reader.u8()?;
        let purpose =
            [Use::File, Use::Mail, Use::Renewal].into_iter().find(|purpose| *purpose as u8 == code);
        Ok(Self::new(
            purpose.ok_or_else(|| reader.malformed("its purpose is unknown"))?,
            Digest::read(reader)?,
        ))
    }
}

impl SasSignature {
    /// A signature of these parts.
    #[doc(hidden)]
    pub fn new(
        content: Content,
        certificate: Vec<u8>,
        half: HalfSignature,
        release: Token,
    ) -> Self {
        Self { content, certificate, half, release }
    }

    /// Reads the text form, in any common encoding and with any wrapping.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::decode(file).map_err(Error::in_signature(WHAT))
    }

    /// The one binary encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [vec![VERSION], self.content.to_bytes()].concat();
        bytes.put_short(&self.certificate);
        bytes.put_short(&self.half.to_bytes());
        bytes.put(&self.release);
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(WHAT, bytes);
        reader.version(VERSION)?;
        let (content, certificate) = (Content::read(&mut reader)?, reader.short()?.to_vec());
        let signature = Self::new(
            content,
            certificate,
            HalfSignature::from_bytes(reader.short()?)?,
            reader.array()?,
        );
        reader.finish().map(|()| signature)
    }

    fn decode(file: &[u8]) -> Result<Self> {
        Self::from_bytes(&Armor::SAS.read(WHAT, file)?)
    }
}

impl fmt::Display for SasSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Armor::SAS.write(&self.to_bytes(), f)
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::File => "file",
            Self::Mail => "mail",
            Self::Renewal => "renewal",
        })
    }
}
