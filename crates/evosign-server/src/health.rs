//! Whether a server can do its work, known without asking the thread that does it.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A worker that has not reported for this long is taken to be stuck, as on a frozen database.
const STALE_AFTER: Duration = Duration::from_secs(2);

/// When the worker last found that it can serve. A new one is unhealthy.
#[derive(Debug, Default)]
pub struct Health(Mutex<Option<Instant>>);

impl Health {
    /// Records whether the worker can serve. It must call this several times a second.
    pub fn report(&self, can_serve: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = can_serve.then(Instant::now);
    }

    /// Whether the worker's last report was good, and is recent.
    pub fn is_good(&self) -> bool {
        let reported = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        reported.is_some_and(|at| at.elapsed() < STALE_AFTER)
    }
}
