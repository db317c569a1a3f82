//! The CA as those who rely on it know it: its certificate, and whether its key was stolen.
//!
//! Invariant: a certificate or a CRL passes only if the thief of the CA's key could not have signed
//! it. Its dates do not decide that, since he can write any.

use evosign::x509::LIKE_A_DATE;

use super::{Certificate, Crl};
use crate::ends::Ends;
use crate::{Error, Result, Thefts};

#[derive(Clone, Debug)]
pub(crate) struct Anchor {
    pub(crate) certificate: Certificate,
    pub(super) ends: Ends,
}

impl Anchor {
    /// Takes the earliest theft and retirement that any of `lists` has for this CA.
    pub(crate) fn new(certificate: Certificate, lists: &[&Thefts]) -> Self {
        Self { ends: Ends::of(&certificate, lists), certificate }
    }

    /// Whether the key is known to be stolen or retired.
    pub(crate) fn has_ended(&self) -> bool {
        self.ends.stolen_at.or(self.ends.retired_at).is_some()
    }

    /// Whether the CA issued `certificate`, before any theft or retirement.
    pub(crate) fn vouches_for(&self, certificate: &Certificate) -> bool {
        certificate.is_issued_by(&self.certificate)
            && self.check_period("it", certificate.claimed_period()).is_ok()
    }

    /// Reads a CRL that the CA signed before any theft or retirement.
    pub(crate) fn verify_crl(&self, file: &[u8]) -> Result<Crl> {
        let crl = Crl::verify(file, &self.certificate)?;
        self.check_period("this CRL", crl.period).map_err(|error| {
            Error::unusable(format!("{error} (an evolving CA keeps its earlier CRLs in `crls`)"))
        })?;
        Ok(crl)
    }

    /// Rejects `what`, which the CA's key signed in `period`, if that is too late. A key that does
    /// not evolve has no period.
    pub(crate) fn check_period(&self, what: &str, period: Option<u64>) -> Result<()> {
        self.check_ends()?;
        match period {
            Some(period) => self.ends.check(format_args!("the CA signed {what}"), period),
            None if self.ends.stolen_at.is_none() => Ok(()),
            None => Err(Error::rejected(format!(
                "the CA's key was stolen and does not evolve, so the thief could have signed {what}"
            ))),
        }
    }

    /// Refuses a theft or a retirement that is probably a date. As a period it would reject nothing.
    pub(crate) fn check_ends(&self) -> Result<()> {
        let Some(key) = self.certificate.evolving_key() else { return Ok(()) };
        let mut ends = self.ends.stolen_at.into_iter().chain(self.ends.retired_at);
        match ends.find(|end| LIKE_A_DATE.contains(end) || *end > key.scheme().periods()) {
            None => Ok(()),
            Some(end) => Err(Error::unusable(format!(
                "{end} is given as a period of the CA's key, but looks like a date or is past its \
                 last period, and would reject nothing"
            ))),
        }
    }
}
