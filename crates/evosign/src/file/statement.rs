//! What a file's signature says.

use jiff::Timestamp;

use super::Digest;
use crate::codec::{Reader, Writer};
use crate::schedule::whole_second;
use crate::{Error, Result};

const MAX_NAME_LEN: usize = 4096;
const MAX_COMMENT_LEN: usize = 64 << 10;

/// A file's digest, its base name, a comment and the time of signing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    digest: Digest,
    name: Vec<u8>,
    comment: String,
    time: Timestamp,
}

impl Statement {
    /// A statement dated now. Pass an empty `name` for a stream, and an empty `comment` for no
    /// comment.
    pub fn new(digest: Digest, name: impl AsRef<[u8]>, comment: &str) -> Result<Self> {
        Self::dated(whole_second(Timestamp::now()), digest, name.as_ref(), comment)
    }

    /// The digest of the file's bytes.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// The file's base name. Pass it through [`escape`](crate::text::escape) to show it.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The signer's comment. Pass it through [`escape`](crate::text::escape) to show it.
    pub fn comment(&self) -> &str {
        &self.comment
    }

    /// The time by the signer's clock. A thief can claim any time; only the period is proof.
    pub fn claimed_time(&self) -> Timestamp {
        self.time
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_time(self.time);
        self.digest.write(&mut bytes);
        bytes.put_sized(&self.name);
        bytes.put_sized(self.comment.as_bytes());
        bytes
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let time = reader.time()?;
        let digest = Digest::read(reader)?;
        Self::dated(time, digest, reader.sized()?, reader.text()?)
    }

    pub(super) fn check_limits(name: &[u8], comment: &str) -> Result<()> {
        Error::check_limit("bytes in a file name", name.len(), MAX_NAME_LEN)?;
        Error::check_limit("bytes in a comment", comment.len(), MAX_COMMENT_LEN)
    }

    fn dated(time: Timestamp, digest: Digest, name: &[u8], comment: &str) -> Result<Self> {
        Self::check_limits(name, comment)?;
        Ok(Self { digest, name: name.to_vec(), comment: comment.to_owned(), time })
    }
}
