//! Verifying a file's signature together with its receipt.
//!
//! Invariant: a [`Witnessed`] exists only for a trusted signature that a quorum has cosigned.

use jiff::Timestamp;

use super::{Digest, FileSignature, Statement};
use crate::witness::{Policy, Receipt, is_wholly_before};
use crate::{Error, Result, Trusted, TrustedKeys};

/// A trusted statement, and when witnesses saw its signature.
#[derive(Clone, Copy, Debug)]
#[must_use = "the statement and the witnesses' time are in here"]
pub struct Witnessed<'k, 's> {
    trusted: Trusted<'k, &'s Statement>,
    size: u64,
    time: Timestamp,
}

impl TrustedKeys {
    /// Like [`verify_file`](Self::verify_file), and also demands that `receipt` has a quorum of
    /// `policy`. If the public key file gives a theft as a time, the quorum must precede it too.
    pub fn verify_witnessed_file<'s>(
        &self,
        signature: &'s FileSignature,
        digest: &Digest,
        receipt: &Receipt,
        policy: &Policy,
    ) -> Result<Witnessed<'_, 's>> {
        let trusted = self.verify_file(signature, digest)?;
        let key = trusted.signer().key().fingerprint();
        let (size, time) = receipt.check(policy, key, trusted.period(), signature.leaf())?;
        let witnessed = Witnessed { trusted, size, time };
        match trusted.signer().theft_time() {
            Some(theft) => witnessed.before(theft),
            None => Ok(witnessed),
        }
    }
}

impl<'k, 's> Witnessed<'k, 's> {
    /// The statement, with its key and its period.
    pub fn trusted(&self) -> Trusted<'k, &'s Statement> {
        self.trusted
    }

    /// The second in which the quorum was complete. The signature existed by its end.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// By then the key had erased every period before this one.
    pub fn key_period(&self) -> u64 {
        self.size
    }

    /// Passes only if the quorum was complete in a second wholly before `theft`. That assumes honest
    /// clocks at the witnesses, and that no key left the host earlier.
    pub fn before(self, theft: Timestamp) -> Result<Self> {
        if is_wholly_before(self.time, theft) {
            return Ok(self);
        }
        Err(Error::WitnessedAfterTheft {
            period: self.trusted.period(),
            witnessed: self.time,
            theft,
        })
    }
}
