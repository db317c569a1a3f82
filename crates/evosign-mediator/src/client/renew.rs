//! Renewal: the old key signs the request for a new one.

use std::path::Path;

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, Use};
use evosign::store::Passphrase;

use super::evidence::Record;
use super::{Client, Enrolment, RENEWAL_INDEX};
use crate::files::{self, with_suffix};
use crate::pki::key_fingerprint;
use crate::{Error, Result, Url};

impl Client {
    /// Enrols a new key `name` for the same address and mediator, and signs its request with this
    /// key, as `name.csr.sas`. After a failure, call it again: it reuses the request that it made.
    pub fn renew(
        &mut self,
        name: &Path,
        length: Option<u64>,
        passphrase: Option<&Passphrase>,
    ) -> Result<()> {
        self.renew_to(name, length, None, passphrase).map(drop)
    }

    /// Like [`renew`](Self::renew), but the new key names the replicas `mediators`, if they are
    /// given. Returns its identity fingerprint, by which the CA can confirm the request.
    pub fn renew_to(
        &mut self,
        name: &Path,
        length: Option<u64>,
        mediators: Option<Vec<Url>>,
        passphrase: Option<&Passphrase>,
    ) -> Result<[u8; 32]> {
        files::check_absent(name, &[".csr.sas", ".crt"])?;
        match self.check() {
            Err(Error::ChainUsedUp)
                if self.chain.index() == RENEWAL_INDEX || with_suffix(name, ".csr").exists() => {}
            checked => checked?,
        }
        let subject = &self.certificate.subject;
        let mediators = mediators.unwrap_or_else(|| subject.urls().to_vec());
        let enrolment =
            Enrolment::new(subject.to_string(), mediators).length(length.unwrap_or(self.length));
        let request = enrolment.create_or_resume(name, passphrase)?;
        let hash = Digest::of_reader(&request.der[..], HashAlgorithm::Sha256, &Default::default());
        let content = Content::new(Use::Renewal, hash.map_err(Error::unusable)?);
        let signature = match self.evidence.last() {
            Some(Record::Signed(signature)) if signature.content == content => {
                (**signature).clone()
            }
            _ => self.sign(&content)?,
        };
        files::create(&with_suffix(name, ".csr.sas"), 0o666, signature.to_string().as_bytes())?;
        Ok(key_fingerprint(&request.key))
    }
}
