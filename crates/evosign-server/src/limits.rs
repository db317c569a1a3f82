//! Limits for each caller: requests a second, and open connections.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Whom a limit applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// A client that has proved who it is, by its id.
    Known([u8; 32]),
    /// Any other client.
    Address(IpAddr),
}

/// Counts each caller's requests in the current second.
#[derive(Debug)]
pub struct RateLimit(Mutex<(Instant, HashMap<Caller, u32>)>);

impl Default for RateLimit {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl RateLimit {
    /// Counts a request, and returns whether `caller` is still within `rate` requests a second.
    pub fn admits(&self, caller: Caller, rate: u32) -> bool {
        let (start, counts) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if start.elapsed() >= Duration::from_secs(1) {
            *start = Instant::now();
            counts.clear();
        }
        let count = counts.entry(caller).or_default();
        *count = count.saturating_add(1);
        *count <= rate
    }
}

/// How many connections each caller has open.
#[derive(Clone, Default)]
pub(crate) struct Connections(Arc<Mutex<HashMap<Caller, usize>>>);

/// Counts one open connection against its caller's limit, until it is dropped.
pub(crate) struct Place {
    all: Connections,
    caller: Caller,
}

impl Connections {
    /// Returns `None` if `caller` has `most` connections already.
    pub(crate) fn add(&self, caller: Caller, most: usize) -> Option<Place> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = counts.entry(caller).or_default();
        if *count >= most {
            return None;
        }
        *count += 1;
        Some(Place { all: self.clone(), caller })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut counts = self.all.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count @ 2..) = counts.remove(&self.caller) {
            counts.insert(self.caller, count - 1);
        }
    }
}
