//! One period of a key, held by a signer that keeps running: a flow's sender, or a mediator.
//!
//! Invariant: a held period never evolves by itself. Each period comes from the key file, and a
//! counter key's file has already moved past it, so no crash can make two signers share a period.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::{Error, Result, Signature, SigningKey};

/// The secret of one period, which signs until it is renewed or dropped. Either erases it.
///
/// [`KeyFile::hold_period`](super::KeyFile::hold_period) gives one. It cannot be evolved, and
/// refuses to sign in a forked child.
///
/// ```
/// use std::time::Duration;
///
/// use evosign::store::{Access, KeyFile};
/// use evosign::{Scheme, SigningKey};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("my.key");
/// let key = SigningKey::generate(&Scheme::default())?;
/// let mut file = KeyFile::create(path, key, &Access::new())?;
/// let mut held = file.hold_period()?;
/// for message in ["one", "two"] {
///     if held.is_over(Duration::from_secs(60)) {
///         held.renew(file.hold_period()?)?;
///     }
///     assert_eq!(held.sign(message.as_bytes())?.claimed_period(), 0);
/// }
/// # Ok::<(), evosign::Error>(())
/// ```
#[derive(Debug)]
pub struct HeldPeriod {
    key: SigningKey,
    since: Instant,
}

impl HeldPeriod {
    /// The key in this period, for whatever signs with a [`SigningKey`].
    pub fn key(&self) -> &SigningKey {
        &self.key
    }

    /// Signs `message` in this period.
    pub fn sign(&self, message: &[u8]) -> Result<Signature> {
        self.key.sign(message)
    }

    /// Whether it is time to [renew](Self::renew). A scheduled key's period is over when its
    /// schedule says so, and a counter key's once it has been held for `length`. A counter key's
    /// last period is never over, since none can follow it.
    pub fn is_over(&self, length: Duration) -> bool {
        match self.key.verifying_key().schedule() {
            Some(_) => self.ends_at().is_some_and(|end| end <= Timestamp::now()),
            None => !self.is_last() && self.since.elapsed() >= length,
        }
    }

    /// When the period ends, if the key has a schedule.
    pub fn ends_at(&self) -> Option<Timestamp> {
        self.key.verifying_key().schedule()?.start_of(self.key.period() + 1)
    }

    /// Whether the key has no period after this one.
    pub fn is_last(&self) -> bool {
        self.key.period() + 1 == self.key.verifying_key().scheme().periods()
    }

    /// Erases this period and goes on in `next`, which must be of the same key and not earlier.
    pub fn renew(&mut self, next: Self) -> Result<()> {
        if next.key.verifying_key() != self.key.verifying_key() {
            return Err(Error::Unsupported("a held period is renewed only from its own key"));
        }
        let (period, requested) = (self.key.period(), next.key.period());
        if requested < period {
            return Err(Error::PeriodErased { period, requested });
        }
        *self = next;
        Ok(())
    }

    /// Copies the current period of `key`.
    pub(crate) fn of(key: &SigningKey) -> Result<Self> {
        Ok(Self { key: key.duplicate()?.pinned(), since: Instant::now() })
    }

    /// Returns the key, which still cannot be evolved.
    pub(crate) fn into_key(self) -> SigningKey {
        self.key
    }
}
