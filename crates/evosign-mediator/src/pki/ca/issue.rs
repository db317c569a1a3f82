//! Issuing a certificate.
//!
//! Invariant: a hash chain, or a replica's key, is certified only once. With a second certificate
//! for the same chain, a mediator could forge signatures from the links revealed under the first.

use std::time::Duration;

use evosign::Timestamp;
use evosign::sas::SasSignature;
use sha2::{Digest, Sha256};
use time::OffsetDateTime;

use super::{Ca, Listed, SKEW, YEAR};
use crate::pki::history::{History, MAX_PREDECESSORS, Predecessor};
use crate::pki::request::Request;
use crate::pki::{Anchor, key_fingerprint, read_request};
use crate::{Certificate, Error, Result, Signed, Subject, Thefts, Url};

/// What the CA's operator knows about a request.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IssueOptions {
    /// Whether it should be a replica's request, and not a user's.
    pub is_mediator: bool,
    /// How long the certificate lasts. By default, one year for a user and five for a replica.
    pub valid_for: Option<Duration>,
    /// The identity fingerprint that the requester was shown, in hexadecimal. A request with
    /// another one is refused.
    pub fingerprint: Option<String>,
    /// A signature on the request by the user's old key.
    pub renewal: Option<SasSignature>,
    /// The replicas that a renewal may name, besides those of the certificate that it renews.
    pub allowed_urls: Vec<Url>,
    /// Stolen keys, which neither sign a renewal nor get a certificate.
    pub thefts: Thefts,
}

/// The result of [`Ca::issue`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Issued {
    /// The certificate.
    pub certificate: Certificate,
    /// Whether the request was granted before. If so, `certificate` is the one issued then.
    pub is_repeat: bool,
    /// For a renewal, the old chain's signature on the request.
    pub renews: Option<Signed>,
    /// For a replica's new certificate, the earlier ones with the same URL, newest first.
    pub replaces: Vec<Listed>,
}

impl Ca {
    /// Like [`issue_with`](Self::issue_with), for three of its options.
    pub fn issue(
        &self,
        request: &[u8],
        is_mediator: bool,
        valid_for: Option<Duration>,
        renewal: Option<&SasSignature>,
    ) -> Result<Issued> {
        let renewal = renewal.cloned();
        self.issue_with(
            request,
            &IssueOptions { is_mediator, valid_for, renewal, ..Default::default() },
        )
    }

    /// Issues a certificate for a user's request or a replica's.
    ///
    /// The caller must make sure that the request comes from whom it names, by giving its
    /// [`fingerprint`](IssueOptions::fingerprint). That holds for a renewal too, which a thief of
    /// the old key can sign.
    pub fn issue_with(&self, request: &[u8], options: &IssueOptions) -> Result<Issued> {
        let itself = Anchor::new(self.certificate.clone(), &[&options.thefts]);
        itself.check_ends()?;
        if itself.check_period("it", self.key().period()).is_err() {
            return Err(Error::unusable(
                "it cannot be granted, since the CA's own key is listed as stolen or retired: move to a new CA",
            ));
        }
        let request = read_request(request)?;
        check_request(&request, options)?;
        let renewal = options.renewal.as_ref();
        let renews = renewal.map(|it| self.check_renewal(it, &request, options)).transpose()?;

        let serial = serial_of(&request);
        if self.records.is_revoked(&serial)? {
            return Err(Error::Revoked);
        }
        if let Some(certificate) = self.records.find(&serial)? {
            check_repeat(&request, &certificate)?;
            return Ok(Issued { certificate, is_repeat: true, renews, replaces: Vec::new() });
        }

        self.key().check_can_certify(&self.records)?;
        let (history, replaces) = self.enter_in_history(&request.subject)?;
        let (mut params, now) = (request.subject.params()?, OffsetDateTime::now_utc());
        let usual = if options.is_mediator { 5 * YEAR } else { YEAR };
        params.not_before = now - SKEW;
        params.not_after = now + options.valid_for.unwrap_or(usual).min(30 * YEAR);
        params.serial_number = Some(serial.into());
        params.use_authority_key_identifier_extension = true;
        params.custom_extensions.extend(history.to_extensions()?);
        let signed = params.signed_by(&request, &self.issuer).map_err(Error::unusable)?;
        let certificate = Certificate::from_der(&self.key().finish(signed.der())?)?;
        self.records.add(&certificate, renewal)?;
        Ok(Issued { certificate, is_repeat: false, renews, replaces })
    }

    /// Returns what a new certificate for `subject` says of earlier ones, and those that it
    /// replaces. Replacing a replica starts a new epoch.
    fn enter_in_history(&self, subject: &Subject) -> Result<(History, Vec<Listed>)> {
        let mut history = History { epoch: self.records.epoch()?, ..History::default() };
        if !matches!(subject, Subject::Mediator { .. }) {
            if history.epoch > 0 {
                history.replacements =
                    newest_replacements(subject.urls(), &self.records.list_readable()?.0);
            }
            return Ok((history, Vec::new()));
        }
        let all = self.records.list()?;
        let newest_epoch = all.last().map_or(0, |listed| listed.certificate.history.epoch);
        let has_same_url = |Listed { certificate: it, .. }: &Listed| {
            matches!(it.subject, Subject::Mediator { .. }) && it.subject.urls() == subject.urls()
        };
        let replaces: Vec<_> = all.into_iter().rev().filter(has_same_url).collect();
        if !replaces.is_empty() {
            history.epoch = history.epoch.max(newest_epoch) + 1;
            self.records.set_epoch(history.epoch)?;
        }
        for Listed { certificate, .. } in replaces.iter().take(MAX_PREDECESSORS) {
            let predecessor = Predecessor { id: certificate.id, epoch: certificate.history.epoch };
            history.predecessors.push(predecessor);
        }
        Ok((history, replaces))
    }
}

/// For each of `urls` whose replica has been replaced, the id of the newest, unless that is revoked. `all` is oldest first.
fn newest_replacements(urls: &[Url], all: &[Listed]) -> Vec<([u8; 32], String)> {
    let newest = |url: &Url| {
        let mut newest_first = all
            .iter()
            .rev()
            .filter(|listed| listed.revoked_at.is_none())
            .map(|listed| &listed.certificate);
        let found = newest_first
            .find(|it| !it.history.predecessors.is_empty() && it.subject.urls().contains(url));
        found.map(|certificate| (certificate.id, url.to_string()))
    };
    urls.iter().filter_map(newest).collect()
}

fn check_request(request: &Request, options: &IssueOptions) -> Result<()> {
    let fingerprint = key_fingerprint(&request.key);
    let found = hex::encode(fingerprint);
    let refusal = match (&request.subject, options.is_mediator) {
        _ if options
            .fingerprint
            .as_ref()
            .is_some_and(|it| !it.trim().eq_ignore_ascii_case(&found)) =>
        {
            &format!("its identity fingerprint is {found}, not the one given")
        }
        (Subject::User { .. }, true) => "it is a user's request, not a mediator's",
        (Subject::Mediator { .. }, false) => "it is a mediator's request, which takes --mediator",
        (subject, _) if options.thefts.stolen_at(subject, &[fingerprint]).is_some() => {
            "its key is listed as stolen"
        }
        _ => return Ok(()),
    };
    Err(Error::unusable(refusal))
}

/// Checks that `certificate`, which has the serial number of `request`, still answers it.
fn check_repeat(request: &Request, certificate: &Certificate) -> Result<()> {
    let Certificate { subject, public_key, valid_until, .. } = certificate;
    if *public_key != request.key || subject.to_string() != request.subject.to_string() {
        Err(Error::unusable(format!("its chain or key is certified already, for {subject}")))
    } else if *valid_until < Timestamp::now() {
        Err(Error::unusable(format!(
            "its certificate expired at {valid_until}, and no chain or key is certified twice: \
             have a new request made"
        )))
    } else {
        Ok(())
    }
}

/// Derives a 20-byte serial number. It is positive and has no leading zero byte, so DER encodes it
/// unchanged. A user's comes from the chain's root and not from the key, so that the same hash
/// chain cannot be certified again under another key.
fn serial_of(request: &Request) -> Vec<u8> {
    let unique = match &request.subject {
        Subject::User { root, .. } => &root[..],
        _ => &request.key,
    };
    let hash = Sha256::new_with_prefix("evosign/1/sas-serial\0").chain_update(unique).finalize();
    let mut serial = hash[..20].to_vec();
    serial[0] = serial[0] & 0x3f | 0x40;
    serial
}
