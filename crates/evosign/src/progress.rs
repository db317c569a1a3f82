//! A counter that long work advances and another thread may watch, and through which that
//! thread may cancel the making of keys.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::{Error, Result};

/// Counts work done: base keys generated, or bytes hashed. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    done: Arc<AtomicU64>,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// A counter at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// The work done so far.
    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }

    /// `reader`, with the bytes that it gives counted here.
    #[doc(hidden)]
    pub fn count_reads<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Counted(reader, self.clone())
    }

    /// Makes every generation or update of a key that counts here fail soon, now and from now on.
    /// A key whose update was cancelled is unusable, as after any failed update.
    #[doc(hidden)]
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    #[doc(hidden)]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, amount: u64) {
        self.done.fetch_add(amount, Ordering::Relaxed);
    }

    /// A counter of its own for a part of the work, which is cancelled together with the whole.
    pub(crate) fn for_part(&self) -> Self {
        Self { done: Arc::default(), cancelled: Arc::clone(&self.cancelled) }
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// For code below this crate, which watches the flag itself.
    pub(crate) fn cancelled_flag(&self) -> &AtomicBool {
        &self.cancelled
    }
}

struct Counted<R>(R, Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.add(len as u64);
        Ok(len)
    }
}
