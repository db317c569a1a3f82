//! The user's side: enrolling, signing through the mediator, and keeping the evidence.
//!
//! Invariant: a link of the hash chain is revealed only after the mediator's half for the index
//! above it has been verified, and found to cover the digest that we sent. The signature is stored
//! before it is returned. An index is never skipped.

mod connection;
mod enrol;
mod evidence;
mod keyless;
mod renew;
mod warnings;

use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::Timestamp;
use evosign::sas::{Chain, Content, HalfSignature, Request, SasSignature, Use};
use evosign::store::Passphrase;
use evosign_sys::NewFile;

pub use enrol::Enrolment;
pub(crate) use evidence::summary as evidence_summary;
pub use keyless::{self_revoke, stored_signature};

use crate::files::{self, with_suffix};
use crate::pki::Identity;
use crate::protocol::{self, Refusal};
use crate::{Certificate, Depth, Error, Result, Subject, Trust};
use connection::Replicas;
use evidence::{Evidence, Record};
use keyless::own_certificate;

const USUAL_PATIENCE: Duration = Duration::from_secs(5);
/// The last index, which is kept for a renewal.
const RENEWAL_INDEX: u64 = 1;

/// A user's open key. It is locked against other handles until it is dropped.
pub struct Client {
    name: PathBuf,
    certificate: Certificate,
    trust: Trust,
    length: u64,
    replicas: Replicas,
    evidence: Evidence,
    chain: Chain,
    saved_index: Option<u64>,
}

/// How much of a key's hash chain is used, according to the key's own files.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Standing {
    /// How many signatures it has made.
    pub signed: u64,
    /// How many it can still make, besides a renewal.
    pub left: u64,
    /// The content of a signature that was requested but not completed. The next call of
    /// [`Client::sign`] finishes it first.
    pub pending: Option<Content>,
}

impl Client {
    /// Opens the files of `name`, and waits for their lock.
    pub fn open(name: &Path, trust: Trust, passphrase: Option<&Passphrase>) -> Result<Self> {
        let identity = Identity::open(&with_suffix(name, ".pem"), passphrase)?;
        let (path, certificate) = own_certificate(name, &trust)?;
        let Subject::User { root, length, mediators, .. } = certificate.subject.clone() else {
            unreachable!("it is checked")
        };
        let tls = identity.for_client(&certificate).map_err(Error::about(&path))?;
        let replicas = Replicas::new(mediators, &trust.ca, Some(tls), USUAL_PATIENCE)?;
        let evidence = Evidence::open(&with_suffix(name, ".evidence"), &root)?;

        let index = evidence.next_index().unwrap_or(length - 1);
        if index >= length {
            let path = with_suffix(name, ".evidence");
            let reason = format!("{} names an index outside this key's chain", path.display());
            return Err(Error::OwnStateLost { reason });
        }
        let saved = files::read(&with_suffix(name, ".chain")).ok();
        let saved = saved.and_then(|saved| Chain::restore(identity.expose_seed(), &saved));
        let saved_index = saved.as_ref().map(Chain::index);
        // A cached chain that is ahead of the evidence shows that signatures were lost. Being one
        // ahead is fine if that request is pending, since the mediator will repeat its half.
        if saved_index.is_some_and(|saved| saved + u64::from(evidence.has_pending()) < index) {
            let reason = format!(
                "{} lacks signatures that this key has made",
                with_suffix(name, ".evidence").display()
            );
            return Err(Error::OwnStateLost { reason });
        }
        let mut chain = saved.map_or_else(|| Chain::new(identity.expose_seed(), index), Ok)?;
        chain.move_to(index)?;
        Ok(Self {
            name: name.to_owned(),
            certificate,
            trust,
            length,
            replicas,
            evidence,
            chain,
            saved_index,
        })
    }

    /// How long to keep trying the replicas before giving up. The default is five seconds.
    pub fn set_patience(&mut self, patience: Duration) {
        self.replicas.patience = patience;
    }

    /// The user's certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// How many signatures the key has made and has left. This does not ask the mediator.
    pub fn standing(&self) -> Standing {
        let pending = match self.evidence.last() {
            Some(Record::Pending(_, content)) => Some(*content),
            _ => None,
        };
        let index = self.chain.index();
        Standing {
            signed: self.length - 1 - index,
            left: index.saturating_sub(RENEWAL_INDEX),
            pending,
        }
    }

    /// Checks with the mediator that the key can sign, without using up a signature. Returns the
    /// error that signing would give.
    pub fn check(&mut self) -> Result<()> {
        self.check_locally()?;
        let next = self
            .replicas
            .ask(protocol::STATUS, None, |body| str::from_utf8(body).ok()?.parse::<u64>().ok())?;
        let (next, own) = (next.map_err(|refusal| self.explain(refusal))?, self.chain.index());
        if next > own {
            Err(Error::MediatorStateLost)
        } else if next + u64::from(self.evidence.has_pending()) < own {
            Err(Error::UsedByOther { counter: self.length - own })
        } else if own <= RENEWAL_INDEX {
            Err(Error::ChainUsedUp)
        } else {
            Ok(())
        }
    }

    /// Signs, after finishing any signature that was cut short. Each is stored as evidence before
    /// it is returned.
    pub fn sign(&mut self, content: &Content) -> Result<SasSignature> {
        self.check_locally()?;
        if let Some(pending) = self.standing().pending {
            let signature = self.complete(&pending)?;
            if pending == *content {
                return self.unless_rejected(signature);
            }
        }
        if self.chain.index() < RENEWAL_INDEX + u64::from(content.purpose != Use::Renewal) {
            return Err(Error::ChainUsedUp);
        }
        // Reach the mediator before recording the request, so that an outage or a refusal does not
        // leave a pending signature behind.
        if !self.replicas.is_connected() {
            let status = self.replicas.ask(protocol::STATUS, None, |_| Some(()))?;
            status.map_err(|refusal| self.explain(refusal))?;
        }
        self.evidence.append(Record::Pending(self.chain.index(), *content))?;
        self.complete(content).and_then(|signature| self.unless_rejected(signature))
    }

    /// Withholds a signature that a verifier who knows of the same thefts would reject. Its index
    /// is spent all the same, so the next signature can go through another replica.
    fn unless_rejected(&self, signature: SasSignature) -> Result<SasSignature> {
        if self.trust.knows_of_thefts()
            && let Err(error) = self.trust.verify(&signature, &signature.content, Depth::Light)
        {
            return Err(Error::unusable(format!("the signature would be rejected: {error}")));
        }
        Ok(signature)
    }

    fn check_locally(&self) -> Result<()> {
        if self.trust.theft_of_user(&self.certificate).is_some() {
            return Err(Error::unusable("this key is listed as stolen"));
        }
        match self.evidence.last() {
            Some(Record::Alarm(half)) => {
                Err(Error::UsedByOther { counter: self.length - half.claimed_request().index })
            }
            _ => self.certificate.check_valid_at(Timestamp::now()),
        }
    }

    /// Sends the pending request, which may have been sent before, then completes the signature and
    /// stores it as evidence.
    fn complete(&mut self, content: &Content) -> Result<SasSignature> {
        let index = self.chain.index();
        let request =
            Request::new(self.certificate.id, content.digest(), index, self.chain.reveal());
        let answer = self.replicas.ask(protocol::SIGN, Some(&request.to_bytes()), |body| {
            let half = HalfSignature::from_bytes(body).ok()?;
            let (replica, period) = self.trust.check_half(&half, &self.certificate)?;
            let signed = half.claimed_request();
            // A half for other content retires this key, so a thief's word is not enough for that.
            if signed.digest != request.digest {
                self.trust.ca.check_period("it", replica.claimed_period()).ok()?;
                self.trust.check_replica(&replica, period).ok()?;
            }
            ((signed.index, signed.token) == (index, request.token)).then_some(half)
        })?;
        let half = answer.map_err(|refusal| self.explain(refusal))?;
        // Revealing the next link now would complete somebody else's signature.
        if half.claimed_request().digest != request.digest {
            self.evidence.append(Record::Alarm(Box::new(half)))?;
            return Err(Error::UsedByOther { counter: self.length - index });
        }
        self.chain.move_to(index - 1)?;
        let signature =
            SasSignature::new(*content, self.certificate.der.clone(), half, self.chain.reveal());
        match self.evidence.append(Record::Signed(Box::new(signature.clone()))) {
            Ok(()) => Ok(signature),
            Err(error) => self.chain.move_to(index).map_err(Error::from).and(Err(error)),
        }
    }

    fn explain(&self, refusal: Refusal) -> Error {
        match refusal {
            Refusal::Revoked => Error::Revoked,
            Refusal::Expired => Error::Expired {
                from: self.certificate.valid_from,
                until: self.certificate.valid_until,
            },
            Refusal::Gap | Refusal::StateLost | Refusal::EarlierUser => Error::MediatorStateLost,
            Refusal::NotShared => Error::unusable(
                "the replicas in this certificate do not share a database, or a replacement among \
                 them has not started yet. Their operator must run them all with the same --db",
            ),
            other => Error::unusable(format!("the mediator refused the request: {other}")),
        }
    }
}

impl Drop for Client {
    /// Saves the chain's cache. A failure is ignored, since it only slows down the next start.
    fn drop(&mut self) {
        if self.saved_index.is_none_or(|saved| saved > self.chain.index()) {
            NewFile::replace(&with_suffix(&self.name, ".chain"), 0o600, &self.chain.save()).ok();
        }
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client")
            .field("name", &self.name)
            .field("chain", &self.chain)
            .finish_non_exhaustive()
    }
}
