//! The key that signs a replica's half-signatures.
//!
//! Invariant: the lock on the key is never held while waiting for the database, so that a period is
//! erased on time whatever the database does.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use evosign::store::{HeldPeriod, KeyFile};
use evosign::{SigningKey, Timestamp};
use evosign_server::Log;

use crate::{Error, Result};

/// A handle to the key, which the engine and the thread that erases periods share.
#[derive(Clone)]
pub(super) struct SharedKey {
    /// `None` once the replica has stopped.
    open: Arc<Mutex<Option<OpenKey>>>,
    evolve_every: Duration,
    /// The first period that verifiers are told to reject.
    retired_at: Option<u64>,
    log: Log,
}

struct OpenKey {
    file: KeyFile,
    /// The period that is signing now. It is taken out of the key file when a batch first needs it.
    period: Option<HeldPeriod>,
}

impl SharedKey {
    pub(super) fn new(
        file: KeyFile,
        evolve_every: Duration,
        retired_at: Option<u64>,
        log: Log,
    ) -> Self {
        let open = Arc::new(Mutex::new(Some(OpenKey { file, period: None })));
        Self { open, evolve_every, retired_at, log }
    }

    /// Calls `sign` with the key in its current period.
    pub(super) fn sign<T>(&self, sign: impl FnOnce(&SigningKey) -> Result<T>) -> Result<T> {
        let mut open = self.lock();
        let OpenKey { file, period } =
            open.as_mut().ok_or_else(|| Error::unusable("the replica has stopped"))?;
        let current = period.as_ref().map_or(file.due_period(), |held| held.key().period());
        if let Some(retired_at) = self.retired_at.filter(|retired_at| current >= *retired_at) {
            return Err(Error::unusable(format!(
                "this replica's key is retired from period {retired_at} on"
            )));
        }
        // A key of one period, such as plain RSA, does not evolve.
        if period.is_none() && file.key().verifying_key().scheme().periods() > 1 {
            let number = period.insert(file.hold_period()?).key().period();
            self.log.line(format!("signing in period {number} from {:.0}", Timestamp::now()));
        }
        sign(period.as_ref().map_or(file.key(), HeldPeriod::key))
    }

    /// Erases the period in use once it has lasted `evolve_every`.
    pub(super) fn erase_if_over(&self) -> Result<()> {
        let Some(OpenKey { file, period }) = &mut *self.lock() else { return Ok(()) };
        if let Some(over) = period.take_if(|held| held.is_over(self.evolve_every)) {
            self.erase(over);
        }
        // A scheduled key's file must follow the clock even when nothing is signed.
        if file.due_period() > file.key().period() && !file.key().is_used_up() {
            file.catch_up()?;
        }
        Ok(())
    }

    /// Erases the period in use and closes the key file, for every handle.
    pub(super) fn close(&self) {
        if let Some(OpenKey { period: Some(period), .. }) = self.lock().take() {
            self.erase(period);
        }
    }

    fn erase(&self, period: HeldPeriod) {
        let number = period.key().period();
        drop(period);
        self.log.line(format!("erased period {number} at {:.0}", Timestamp::now()));
    }

    fn lock(&self) -> MutexGuard<'_, Option<OpenKey>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
