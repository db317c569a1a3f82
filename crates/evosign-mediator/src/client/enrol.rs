//! Making a user's secrets, and the request for her certificate.

use std::path::Path;

use evosign::sas::Chain;
use evosign::store::Passphrase;

use super::evidence::Evidence;
use crate::files::{self, with_suffix};
use crate::pki::{Identity, Request, Suicide, key_fingerprint, read_request};
use crate::{Error, Result, Subject, Url};

const USUAL_LENGTH: u64 = 1_000_000;

/// What a new user asks the CA for.
#[derive(Clone, Debug)]
pub struct Enrolment {
    email: String,
    mediators: Vec<Url>,
    length: u64,
}

impl Enrolment {
    /// `mediators` are the replicas of one mediator, in the order in which they are tried.
    pub fn new(email: impl Into<String>, mediators: Vec<Url>) -> Self {
        Self { email: email.into(), mediators, length: USUAL_LENGTH }
    }

    /// Sets the number of links in the hash chain, by default a million. A chain of N gives N - 2
    /// signatures and one renewal.
    #[must_use]
    pub fn length(self, length: u64) -> Self {
        Self { length, ..self }
    }

    /// Writes `name.pem`, `name.suicide`, `name.evidence`, `name.chain` and, last, the request
    /// `name.csr`. Returns the identity fingerprint, by which the CA can confirm the request.
    pub fn create(&self, name: &Path, passphrase: Option<&Passphrase>) -> Result<[u8; 32]> {
        files::check_absent(name, &[".pem", ".suicide", ".evidence", ".chain", ".csr", ".crt"])?;
        let (identity, suicide) = (Identity::generate()?, Suicide::generate()?);
        let (email, mediators) = (self.email.trim().to_owned(), self.mediators.clone());
        let subject = |root| Subject::User {
            email: email.clone(),
            root,
            length: self.length,
            mediators: mediators.clone(),
            suicide_hash: suicide.hash(),
        };
        subject([0; 32]).check()?;
        let mut chain = Chain::new(identity.expose_seed(), self.length)?;
        let root = chain.reveal();
        let request = subject(root).request(&identity)?;
        chain.move_to(self.length - 1)?;

        identity.create_file(&with_suffix(name, ".pem"), passphrase)?;
        suicide.create_file(&with_suffix(name, ".suicide"))?;
        Evidence::create(&with_suffix(name, ".evidence"), &root)?;
        files::create(&with_suffix(name, ".chain"), 0o600, &chain.save())?;
        files::create(&with_suffix(name, ".csr"), 0o666, request.as_bytes())?;
        Ok(key_fingerprint(identity.key_pair()?.public_key_raw()))
    }

    /// Enrols `name` for a renewal, and returns its request. If an interrupted renewal left a
    /// request for the same address, replicas and key, that one is returned instead.
    pub(super) fn create_or_resume(
        &self,
        name: &Path,
        passphrase: Option<&Passphrase>,
    ) -> Result<Request> {
        let path = with_suffix(name, ".csr");
        if !path.exists() {
            self.create(name, passphrase)?;
        }
        let request = read_request(&files::read(&path)?).map_err(Error::about(&path))?;
        let own_key = Identity::open(&with_suffix(name, ".pem"), passphrase)?.key_pair()?;
        let is_same = request.subject.to_string() == self.email
            && request.subject.urls() == self.mediators
            && request.key == own_key.public_key_raw();
        if is_same {
            Ok(request)
        } else {
            Err(Error::about(&path)(Error::unusable(
                "it already exists, and is not this renewal's",
            )))
        }
    }
}
