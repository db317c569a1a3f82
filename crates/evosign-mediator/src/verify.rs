//! Verifying and arbitrating, which need only the CA's certificate.

use std::sync::{Arc, Mutex, PoisonError};

use evosign::sas::{Content, HalfSignature, SasSignature, hash_times};
use evosign::x509::Document;
use evosign::{Timestamp, TrustedKey, is_before_theft};

use crate::ends::Ends;
use crate::pki::Anchor;
use crate::walked::Walked;
use crate::{Certificate, Error, Rejection, Result, Subject, Thefts};

const CACHED_REPLICAS: usize = 16;
const ED25519_KEY_LEN: usize = 32;

/// What a verifier trusts: a CA's certificate, and what it knows of stolen keys.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The CA, with what the two lists below say of it.
    pub(crate) ca: Anchor,
    mediator_keys: Thefts,
    thefts: Thefts,
    walked: Arc<Walked>,
    /// A cache of replicas' certificates that the CA is known to have issued. Reusing their keys
    /// also saves verifying the same period's proof again.
    replicas: Arc<Mutex<Vec<Arc<Certificate>>>>,
}

/// How much of a signature is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// Checks the mediator's half, and that the user's half fits it. This trusts the mediator
    /// entirely, except that a theft of the CA's key is applied to the user's certificate too.
    Light,
    /// Also checks the user's certificate, and that the revealed link belongs to her hash chain.
    Full,
}

/// What a valid signature says.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a valid signature may still be a thief's: look at its counter"]
pub struct Signed {
    /// The user's certificate.
    pub user: Certificate,
    /// The certificate of the replica that signed the mediator's half.
    pub mediator: Arc<Certificate>,
    /// The period in which the replica's key signed.
    pub mediator_period: u64,
    /// What was signed.
    pub content: Content,
    /// The signature's position in the hash chain. It counts down as the counter counts up.
    pub index: u64,
    /// The signature's number: 1 for the first under this certificate, 2 for the next, and so on.
    pub counter: u64,
    /// The time of signing, by the mediator's clock.
    pub time: Timestamp,
}

/// The outcome of a dispute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ruling {
    /// No signature is valid.
    NobodyBound,
    /// Each valid signature binds its user.
    UserBound,
    /// The mediator signed one index for two digests, and neither binds the user.
    MediatorCheated,
}

impl Trust {
    /// Trusts what `ca` has issued.
    pub fn new(ca: Certificate) -> Result<Self> {
        match ca.subject {
            Subject::Ca
                if ca.evolving_key().is_none() && ca.public_key.len() != ED25519_KEY_LEN =>
            {
                Err(Error::unusable("its key is neither Ed25519 nor an evolving one"))
            }
            Subject::Ca => Ok(Self {
                ca: Anchor::new(ca, &[]),
                mediator_keys: Thefts::default(),
                thefts: Thefts::default(),
                walked: Arc::default(),
                replicas: Arc::default(),
            }),
            other => Err(Error::unusable(format!("it is the certificate of {other}, not of a CA"))),
        }
    }

    /// Records thefts of mediators' keys. A signature is rejected if the mediator's half was made
    /// with one of `keys` in or after its `stolen_at` or `retired_at` period.
    #[must_use]
    pub fn with_thefts(self, keys: impl IntoIterator<Item = TrustedKey>) -> Self {
        let mut mediator_keys = Thefts::default();
        for key in keys {
            mediator_keys.record_key(&key);
        }
        Self { mediator_keys, ..self }.with_ca_updated()
    }

    /// Records the thefts of a thefts file, of users' keys, mediators' and the CA's. They count beside
    /// those recorded before, and those of [`with_thefts`](Self::with_thefts).
    #[must_use]
    pub fn with_stolen_keys(mut self, thefts: Thefts) -> Self {
        self.thefts.add_all(thefts);
        self.with_ca_updated()
    }

    /// Records that the CA's key was stolen in `period`: its certificates and CRLs from that period
    /// on are rejected. If the key does not evolve, all of them are.
    #[must_use]
    pub fn with_ca_stolen_at(mut self, period: u64) -> Self {
        self.thefts.record(self.ca.certificate.id, period);
        self.with_ca_updated()
    }

    /// Fails if the CA's theft looks like a date and not a period. Nothing then verifies, so this
    /// only lets a program say so sooner.
    #[doc(hidden)]
    pub fn check_ca_theft(&self) -> Result<()> {
        self.ca.check_ends()
    }

    /// Checks that `signature` signs `content`, and was made before any theft that is recorded. The
    /// certificates need only have been valid at the time of signing.
    pub fn verify(
        &self,
        signature: &SasSignature,
        content: &Content,
        depth: Depth,
    ) -> Result<Signed> {
        self.verify_halves(signature, content, depth).and_then(|it| self.check_users_theft(it))
    }

    /// Verifies each of `signatures` in full, for the content that it names, and rules on them.
    pub fn arbitrate(&self, signatures: &[SasSignature]) -> (Ruling, Vec<Result<Signed>>) {
        let verify = |it: &SasSignature| self.verify_halves(it, &it.content, Depth::Full);
        let checked: Vec<_> = signatures.iter().map(verify).collect();
        let conflict = |one: &Signed, other: &Signed| {
            (one.user.id, one.index) == (other.user.id, other.index) && one.content != other.content
        };
        // The theft of a user's key is no excuse for signing an index twice.
        let sound = || checked.iter().flatten();
        if sound().any(|one| sound().any(|other| conflict(one, other))) {
            return (Ruling::MediatorCheated, checked);
        }
        let checked: Vec<_> = checked.into_iter().map(|it| self.check_users_theft(it?)).collect();
        let is_any_valid = checked.iter().any(Result::is_ok);
        (if is_any_valid { Ruling::UserBound } else { Ruling::NobodyBound }, checked)
    }

    /// The first counter of `user` that a thief can sign for.
    pub(crate) fn theft_of_user(&self, user: &Certificate) -> Option<u64> {
        self.thefts.of(user)
    }

    /// Whether any key is known to be stolen or retired.
    pub(crate) fn knows_of_thefts(&self) -> bool {
        !(self.thefts.is_empty() && self.mediator_keys.is_empty())
    }

    fn with_ca_updated(self) -> Self {
        Self { ca: Anchor::new(self.ca.certificate, &[&self.thefts, &self.mediator_keys]), ..self }
    }

    fn check_users_theft(&self, signed: Signed) -> Result<Signed> {
        match self.theft_of_user(&signed.user) {
            Some(counter) => signed.before(counter),
            None => Ok(signed),
        }
    }

    /// All of [`verify`](Self::verify), except for the theft of the user's key.
    fn verify_halves(
        &self,
        signature: &SasSignature,
        content: &Content,
        depth: Depth,
    ) -> Result<Signed> {
        let forged = || forged_unless_newer(signature);
        let (request, user) =
            (signature.half.claimed_request(), Certificate::from_der(&signature.certificate));
        let user = user.map_err(|_| forged())?;
        let Subject::User { root, length, .. } = user.subject else { return Err(forged()) };
        if user.issuer != self.ca.certificate.issuer {
            return Err(Error::rejected("the signature names another CA than the one given"));
        }
        if signature.content.purpose != content.purpose {
            let (found, wanted) = (signature.content.purpose, content.purpose);
            return Err(Error::rejected(format!(
                "it is the signature of a {found}, not of a {wanted}"
            )));
        }
        let counter = length
            .checked_sub(request.index)
            .filter(|counter| (1..length).contains(counter))
            .ok_or_else(forged)?;

        let half = self.check_half(&signature.half, &user);
        let mut holds = (signature.content == *content) & (request.digest == content.digest());
        holds &= hash_times(&signature.release, 1) == request.token;
        // Even an honest mediator takes a thief's certificate, until it hears of the CA's theft.
        if depth == Depth::Full || self.ca.has_ended() {
            holds &= user.is_issued_by(&self.ca.certificate);
        }
        if depth == Depth::Full {
            holds &= self.walked.leads_to(&root, &request.token, counter);
        }
        let (mediator, mediator_period) = half.filter(|_| holds).ok_or_else(forged)?;

        self.ca.check_period("the user's certificate", user.claimed_period())?;
        self.ca.check_period("the replica's certificate", mediator.claimed_period())?;

        self.check_replica(&mediator, mediator_period)?;
        let (content, index, time) = (*content, request.index, signature.half.claimed_time());
        Ok(Signed { user, mediator, mediator_period, content, index, counter, time })
    }

    /// The periods of the theft and of the retirement of a replica's key, where they are known.
    pub(crate) fn ends_of_replica(&self, replica: &Certificate) -> Ends {
        Ends::of(replica, &[&self.thefts, &self.mediator_keys])
    }

    /// Rejects a period of a replica's key that is from its theft or retirement on.
    pub(crate) fn check_replica(&self, replica: &Certificate, period: u64) -> Result<()> {
        self.ends_of_replica(replica).check("the mediator signed", period)
    }

    /// Verifies the mediator's half, and returns the replica's certificate and period. Returns
    /// `None` unless a replica named in `user` signed it for `user`, while both certificates were
    /// valid. It applies no theft.
    pub(crate) fn check_half(
        &self,
        half: &HalfSignature,
        user: &Certificate,
    ) -> Option<(Arc<Certificate>, u64)> {
        let replica = self.replica(half.claimed_certificate())?;
        let (Subject::Mediator { url, key }, Subject::User { mediators, .. }) =
            (&replica.subject, &user.subject)
        else {
            return None;
        };
        let were_valid = [&*replica, user]
            .iter()
            .all(|certificate| certificate.check_valid_at(half.claimed_time()).is_ok());
        let is_hers = mediators.contains(url) & (half.claimed_request().certificate == user.id);
        let period = half.verify(key).ok().filter(|_| were_valid & is_hers)?.period();
        Some((replica, period))
    }

    fn replica(&self, der: &[u8]) -> Option<Arc<Certificate>> {
        let mut known = self.replicas.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(replica) = known.iter().find(|replica| replica.der == der) {
            return Some(Arc::clone(replica));
        }
        let replica = Arc::new(
            Certificate::from_der(der)
                .ok()
                .filter(|replica| replica.is_issued_by(&self.ca.certificate))?,
        );
        known.truncate(CACHED_REPLICAS - 1);
        known.insert(0, Arc::clone(&replica));
        Some(replica)
    }
}

/// The error for a signature that does not verify. If the CA's signature on one of its certificates
/// has a newer format, it has not been checked, so it is not called forged.
fn forged_unless_newer(signature: &SasSignature) -> Error {
    let certificates = [&signature.certificate[..], signature.half.claimed_certificate()];
    let mut errors = certificates.into_iter().filter_map(|der| Document::parse(der).err());
    let newer = errors.find(|error| matches!(error, evosign::Error::NewerFormat { .. }));
    newer.unwrap_or(evosign::Error::BadSignature).into()
}

impl Signed {
    /// Rejects the signature if the user's thief could have made it. `stolen_at` is the counter of
    /// the first signature that the thief could make.
    pub fn before(self, stolen_at: u64) -> Result<Self> {
        let Self { user, counter, .. } = &self;
        if is_before_theft(*counter, Some(stolen_at)) {
            return Ok(self);
        }
        let reason = format!(
            "it is signature {counter} of {}, and the key was stolen by signature {stolen_at}",
            user.subject
        );
        Err(Error::Rejected { reason, kind: Rejection::UserStolen })
    }

    /// Rejects the signature unless the user with the address `email` made it.
    pub fn by(self, email: &str) -> Result<Self> {
        if self.user.subject.has_address(email) {
            return Ok(self);
        }
        Err(Error::rejected(format!("it is signed by {}, not by {email}", self.user.subject)))
    }
}
