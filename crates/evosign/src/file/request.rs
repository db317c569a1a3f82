//! What a key is asked to sign in one period, whether it is on this disk or behind an agent.
//!
//! Invariant: a request has no time in it. Whoever holds the key sets that.

use super::{Digest, FileSignature, KeyPair, Statement};
use crate::key::Purpose;
use crate::{Error, Result, TrustedKeys, cores};

/// How the name of a commit or a tag starts. A file's base name has no `/`, so in the journal neither
/// can pass for the other.
pub(crate) const GIT_NAME: &str = "git/";

/// Files, or one of git's objects, by their digests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub(crate) purpose: Purpose,
    /// Each one's digest and name.
    pub(crate) entries: Vec<(Digest, Vec<u8>)>,
    pub(crate) comment: String,
    pub(crate) after: Option<FileSignature>,
}

impl Request {
    /// For files, each with its digest and its base name.
    pub fn of_files(entries: Vec<(Digest, Vec<u8>)>, comment: &str) -> Result<Self> {
        Self::new(Purpose::File, entries, comment)
    }

    /// Refuses a key that is not past this earlier `signature`.
    #[must_use]
    pub fn after(self, signature: Option<FileSignature>) -> Self {
        Self { after: signature, ..self }
    }

    /// Signs it all in one period, dated now. The journal names the remote `client`, if there is one.
    pub fn sign(&self, key: &mut KeyPair, client: Option<&str>) -> Result<Vec<FileSignature>> {
        if let Some(after) = &self.after {
            after.check_made_before(key.key())?;
        }
        let statement = |(digest, name): &(_, _)| Statement::new(*digest, name, &self.comment);
        let statements = self.entries.iter().map(statement).collect::<Result<Vec<_>>>()?;
        key.sign_for(self.purpose, &statements, client)
    }

    /// Checks that `signatures` are of just what was asked, in one period of one of `keys`, and that
    /// a verifier with those keys would accept them.
    pub fn check_answer(&self, signatures: &[FileSignature], keys: &TrustedKeys) -> Result<()> {
        let other = || Error::Unsupported("the answer is not what was asked for");
        let first = signatures.first().filter(|_| signatures.len() == self.entries.len());
        let origin = |it: &FileSignature| (it.claimed_fingerprint(), it.claimed_period());
        let first = origin(first.ok_or_else(other)?);
        let check = |(signature, (digest, name)): &(&FileSignature, &(Digest, Vec<u8>))| {
            let statement = *keys.verify_file(signature, digest)?.content();
            let is_as_asked = statement.name() == name && statement.comment() == self.comment;
            if is_as_asked && origin(signature) == first { Ok(()) } else { Err(other()) }
        };
        let pairs: Vec<_> = signatures.iter().zip(&self.entries).collect();
        cores::map_small(&pairs, check).into_iter().collect()
    }

    pub(crate) fn new(
        purpose: Purpose,
        entries: Vec<(Digest, Vec<u8>)>,
        comment: &str,
    ) -> Result<Self> {
        for (_, name) in &entries {
            Statement::check_limits(name, comment)?;
            let is_fitting = match purpose {
                Purpose::Git => name.starts_with(GIT_NAME.as_bytes()),
                _ => !name.contains(&b'/'),
            };
            if !is_fitting {
                return Err(Error::malformed("request", "a name does not suit what is signed"));
            }
        }
        Ok(Self { purpose, entries, comment: comment.to_owned(), after: None })
    }
}
