//! Revoking certificates, and publishing the list of them.

use std::collections::{HashMap, HashSet};

use evosign::Timestamp;
use evosign_sys::NewFile;
use rcgen::{CertificateRevocationListParams, KeyIdMethod, RevokedCertParams, SerialNumber};
use time::OffsetDateTime;

use super::{Ca, Listed, SKEW, YEAR};
use crate::pki::{Crl, Suicide, pem};
use crate::{Certificate, Error, Result, Subject, files};

/// The result of [`Ca::revoke_with`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Revoked {
    /// The certificate that was named.
    pub certificate: Certificate,
    /// The live certificates that a thief of its key may hold too. For a user, these are all others
    /// with her address. For a replica, they are the renewals signed through it, and their renewals.
    pub related: Vec<Certificate>,
    /// Why a record of the CA could not be read, if so. `related` may then be incomplete.
    pub damage: Option<Error>,
}

impl Ca {
    /// Revokes a certificate, and rewrites the CRL. `file` is the content of the certificate's file
    /// or of its `NAME.suicide`. After a theft, use [`revoke_with`](Self::revoke_with).
    pub fn revoke(&self, file: &[u8]) -> Result<Certificate> {
        let certificate = self.named_by(file)?;
        self.revoke_all([&certificate])?;
        Ok(certificate)
    }

    /// Like [`revoke`](Self::revoke), and also finds the [`related`](Revoked::related)
    /// certificates. If `renewals` is set, it revokes them too.
    pub fn revoke_with(&self, file: &[u8], renewals: bool) -> Result<Revoked> {
        // Revoke first, so that a damaged record of another certificate cannot prevent it.
        let certificate = self.revoke(file)?;
        let (all, outcome) = self.records.list_readable()?;
        let related = related_to(&certificate, all);
        if renewals && !related.is_empty() {
            self.revoke_all(&related)?;
        }
        match outcome.err() {
            Some(damage) if renewals => Err(not_all_revoked(damage)),
            damage => Ok(Revoked { certificate, related, damage }),
        }
    }

    /// The certificate whose id or serial is `number`. A damaged record of another is no obstacle.
    pub fn find(&self, number: &[u8]) -> Result<Certificate> {
        let (all, outcome) = self.records.list_readable()?;
        let mut all = all.into_iter().map(|listed| listed.certificate);
        let unknown = || Error::unusable("this CA has issued no such certificate");
        all.find(|it| it.id[..] == *number || it.serial == number)
            .ok_or_else(|| outcome.err().unwrap_or_else(unknown))
    }

    /// Revokes every certificate with this address, rewrites the CRL, and returns them.
    pub fn revoke_address(&self, email: &str) -> Result<Vec<Certificate>> {
        let (all, outcome) = self.records.list_readable()?;
        let all = all.into_iter().map(|listed| listed.certificate);
        let own: Vec<_> =
            all.filter(|certificate| certificate.subject.has_address(email)).collect();
        if own.is_empty() {
            outcome?;
            return Err(Error::unusable(format!("this CA has issued no certificate to {email}")));
        }
        self.revoke_all(&own)?;
        outcome.map(|()| own).map_err(not_all_revoked)
    }

    /// Writes `ca.crl` anew, with a higher number and good for a year.
    pub fn publish_crl(&self) -> Result<()> {
        self.key().check_can_sign(&self.records)?;
        let (path, now) = (self.records.folder.join("ca.crl"), OffsetDateTime::now_utc());
        let mut revocations: Vec<_> = self.records.revocations()?.into_iter().collect();
        revocations.sort();
        let entry = |(serial, time): (Vec<u8>, Timestamp)| RevokedCertParams {
            serial_number: serial.into(),
            revocation_time: OffsetDateTime::from_unix_timestamp(time.as_second())
                .map_or(now, |time| time.min(now)),
            reason_code: None,
            invalidity_date: None,
        };
        let revoked_certs: Vec<_> = revocations.into_iter().map(entry).collect();
        // A list cannot be older than a revocation in it.
        let times = revoked_certs.iter().map(|entry| entry.revocation_time);
        let this_update = times.fold(now - SKEW, OffsetDateTime::max);

        // The clock keeps the number rising even if an old CRL was put back.
        let old = files::read(&path).and_then(|file| Crl::verify(&file, &self.certificate));
        let after_old = old.map_or(0, |old| old.number.saturating_add(1));
        let number = after_old.max(Timestamp::now().as_millisecond());
        let params = CertificateRevocationListParams {
            this_update,
            next_update: now + YEAR,
            crl_number: SerialNumber::from(number as u64),
            issuing_distribution_point: None,
            revoked_certs,
            key_identifier_method: KeyIdMethod::Sha256,
        };
        let draft = params.signed_by(&self.issuer).map_err(Error::unusable)?;
        let crl = pem("X509 CRL", &self.key().finish(draft.der())?);
        if let Some(period) = Crl::unverified(crl.as_bytes())?.period {
            self.records.keep_crl(period, &crl)?;
        }
        NewFile::replace(&path, 0o666, crl.as_bytes()).map_err(Error::io("write", &path))
    }

    fn revoke_all<'a>(
        &self,
        certificates: impl IntoIterator<Item = &'a Certificate>,
    ) -> Result<()> {
        // A revocation that no CRL can carry must not be listed as one.
        self.key().check_can_sign(&self.records)?;
        for certificate in certificates {
            self.records.revoke(&certificate.serial)?;
        }
        self.publish_crl()
    }

    /// The certificate in `file`, or the one that the suicide secret in it revokes.
    fn named_by(&self, file: &[u8]) -> Result<Certificate> {
        let certificate = match Suicide::parse(file) {
            Some(suicide) => {
                let (all, outcome) = self.records.list_readable()?;
                let mut all = all.into_iter().map(|listed| listed.certificate);
                let unknown = || Error::unusable("it revokes none of this CA's certificates");
                all.find(|certificate| suicide.revokes(&certificate.subject))
                    .ok_or_else(|| outcome.err().unwrap_or_else(unknown))?
            }
            None => Certificate::parse(file)?,
        };
        if matches!(certificate.subject, Subject::Ca)
            || !certificate.is_issued_by(&self.certificate)
        {
            return Err(Error::unusable("it is not a certificate that this CA has issued"));
        }
        Ok(certificate)
    }
}

fn not_all_revoked(damage: Error) -> Error {
    Error::unusable(format!(
        "the CRL now has all that could be found, but a damaged record may hide more: {damage}"
    ))
}

fn related_to(revoked: &Certificate, all: Vec<Listed>) -> Vec<Certificate> {
    let descendants = descendants_of(revoked, &all);
    let is_related = |Listed { certificate, .. }: &Listed| match &revoked.subject {
        Subject::User { email, .. } => certificate.subject.has_address(email),
        _ => descendants.contains(&certificate.id),
    };
    let related = all.into_iter().filter(|listed| listed.is_live() && is_related(listed));
    related.map(|listed| listed.certificate).collect()
}

/// The ids of the renewals that `signer` helped to sign, of their renewals, and so on.
fn descendants_of(signer: &Certificate, all: &[Listed]) -> HashSet<[u8; 32]> {
    let mut signed_by = HashMap::<_, Vec<_>>::new();
    for listed in all {
        for id in listed.renews.into_iter().chain(listed.renewed_through) {
            signed_by.entry(id).or_default().push(listed.certificate.id);
        }
    }
    let (mut found, mut waiting) = (HashSet::new(), vec![signer.id]);
    while let Some(id) = waiting.pop() {
        let renewals = signed_by.remove(&id).unwrap_or_default();
        found.extend(renewals.iter().copied());
        waiting.extend(renewals);
    }
    found
}
