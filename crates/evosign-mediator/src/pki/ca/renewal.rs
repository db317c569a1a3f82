//! Checking a renewal: a request that the user's old key has signed.
//!
//! A thief of the old key can sign one. So can a thief of a replica's key, in any user's name, from
//! the links that her signatures have revealed. Both certificates must therefore still be good.

use std::collections::HashSet;

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, SasSignature, Use};
use evosign::{Progress, Timestamp};

use super::{Ca, IssueOptions};
use crate::pki::request::Request;
use crate::{Depth, Error, Result, Signed, Trust};

impl Ca {
    pub(super) fn check_renewal(
        &self,
        signature: &SasSignature,
        request: &Request,
        options: &IssueOptions,
    ) -> Result<Signed> {
        let hash = Digest::of_reader(&request.der[..], HashAlgorithm::Sha256, &Progress::new());
        let content = Content::new(Use::Renewal, hash.map_err(Error::unusable)?);
        let trust = Trust::new(self.certificate.clone())?.with_stolen_keys(options.thefts.clone());
        let signed = trust.verify(signature, &content, Depth::Full)?;

        if options.fingerprint.is_none() && options.thefts.count() > 0 {
            self.check_ancestors(&trust, &signed)?;
        }
        for (signer, name) in [(&signed.user, "certificate"), (&*signed.mediator, "replica")] {
            if self.records.is_revoked(&signer.serial)? {
                return Err(Error::rejected(format!(
                    "the {name} that signed this renewal is revoked; the user must renew again, or enrol anew"
                )));
            }
            // Nobody revokes an expired key, and the thief of one may have backdated the renewal.
            if signer.valid_until < Timestamp::now() && options.fingerprint.is_none() {
                return Err(Error::rejected(format!(
                    "the {name} that signed this renewal has expired, so the request needs its \
                     identity fingerprint confirmed, with --fingerprint"
                )));
            }
        }
        let (old, new) = (&signed.user.subject, &request.subject);
        if old.to_string() != new.to_string() {
            return Err(Error::rejected(format!("{old} cannot renew for {new}")));
        }
        let is_confirmed = |url| old.urls().contains(url) || options.allowed_urls.contains(url);
        if let Some(url) = new.urls().iter().find(|url| !is_confirmed(url)) {
            return Err(Error::unusable(format!(
                "this renewal names a new replica, {url}. If all the replicas that it names share \
                 one database, confirm that with --allow-url {url}"
            )));
        }
        Ok(signed)
    }

    /// Refuses a renewal by a certificate that a thief got by renewing, however many times.
    fn check_ancestors(&self, trust: &Trust, signed: &Signed) -> Result<()> {
        let (mut serial, mut seen) = (signed.user.serial.clone(), HashSet::new());
        while let Some(earlier) = self.records.renewal(&serial)?
            && seen.insert(serial)
        {
            let checked = trust.verify(&earlier, &earlier.content, Depth::Light).map_err(|error| {
                Error::rejected(format!(
                    "the certificate that signed this renewal comes from one that is rejected: {error}"
                ))
            });
            serial = checked?.user.serial;
        }
        Ok(())
    }
}
