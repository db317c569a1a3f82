//! The key that `kes status -p` names, and whether a pool can make blocks with it.

use std::path::Path;
use std::time::Duration;

use evosign::cardano::{self, CertificateStatus, OperationalCertificate};
use evosign::file::Kind;
use evosign::{KeyOptions, TrustedKey, hazmat};

use super::status::RENEW;
use super::{check_certified, only_cardano_key};
use crate::failure::{Failure, Result, STOLEN};
use crate::input;

pub(super) struct GivenKey {
    kes_key: [u8; 32],
    /// The scheme and any theft, which a `kes.vkey` does not have.
    details: Option<TrustedKey>,
    /// The period that a `kes.skey` has evolved to.
    period: u64,
}

impl GivenKey {
    /// Reads a `kes.vkey`, a `kes.skey` or an evosign public key file.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let (file, about) = (input::read_small(path)?, Failure::about(path));
        let (details, period) = match Kind::of(&file) {
            Some(Kind::PublicKey) => (only_cardano_key(path, &file)?, 0),
            Some(Kind::KesSigningKey) => {
                let key = hazmat::cardano::read_signing_key(&file, &KeyOptions::new());
                key.map(|key| (TrustedKey::new(key.verifying_key().clone()), key.period()))
                    .map_err(&about)?
            }
            _ => {
                let kes_key = cardano::read_verification_key(&file).map_err(about)?;
                return Ok(Self { kes_key, details: None, period: 0 });
            }
        };
        let kes_key = cardano::verification_key(details.key()).map_err(about)?;
        Ok(Self { kes_key, details: Some(details), period })
    }

    /// Fails unless `certificate` is for this key, and the key is fit to sign in the chain's period.
    pub(super) fn check(
        &self,
        certificate: &OperationalCertificate,
        status: &CertificateStatus,
    ) -> Result<()> {
        let wrong = |failure: Failure, hint| failure.with_kind("wrong-key").hint(hint);
        check_certified(certificate, self.kes_key).map_err(|failure| {
            wrong(failure, "the key and the certificate must come from the same renewal")
        })?;
        let Some(details) = &self.details else { return Ok(()) };
        let (scheme, due) =
            (details.key().scheme(), status.period.saturating_sub(certificate.start_period));
        if scheme.as_str() != "cardano" {
            let message = format!("its key is a {scheme} key, but the chains take only `cardano`");
            return Err(wrong(Failure::new(message), RENEW));
        }
        if self.period > due {
            let period = self.period;
            let message =
                format!("the key has evolved to its period {period}, and the chain needs {due}");
            return Err(wrong(Failure::new(message), RENEW));
        }
        if details.stolen_at().is_some() || details.retired_at().is_some_and(|at| at <= due) {
            let failure = Failure::new("its key is marked as stolen or retired");
            return Err(failure.with_kind(STOLEN).hint(RENEW));
        }
        Ok(())
    }

    /// The chain's period from which the key is retired, if that is before the certificate's end,
    /// and less than `soon` away.
    pub(super) fn early_retirement(
        &self,
        certificate: &OperationalCertificate,
        status: &CertificateStatus,
        soon: Duration,
    ) -> Option<u64> {
        let period = certificate.start_period.saturating_add(self.details.as_ref()?.retired_at()?);
        let unused = status.end_period.checked_sub(period).filter(|unused| *unused > 0)?;
        let Some((start, end)) = status.start.zip(status.end) else { return Some(period) };
        // A key has 64 periods at most, so both counts are small.
        let all = status.end_period - certificate.start_period;
        let time_unused = end.duration_since(start).unsigned_abs() / all as u32 * unused as u32;
        (status.time_left.saturating_sub(time_unused) <= soon).then_some(period)
    }
}
