//! A value that Python's threads share, and that can be closed.

use std::process;
use std::sync::{LockResult, RwLock, TryLockError, TryLockResult};

use evosign::Error;
use pyo3::Python;

use crate::errors::{Failure, Result};

pub(crate) struct Guarded<T> {
    value: RwLock<Option<T>>,
    /// The error message for any use after `close`.
    closed: &'static str,
    process: u32,
}

impl<T: Send + Sync> Guarded<T> {
    pub(crate) fn new(value: T, closed: &'static str) -> Self {
        Self { value: RwLock::new(Some(value)), closed, process: process::id() }
    }

    /// Runs `work` under the read lock, with the GIL released.
    pub(crate) fn read<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&T) -> Result<R> + Send,
    ) -> Result<R> {
        py.detach(|| self.read_detached(work))
    }

    /// Runs `work` under the write lock, with the GIL released.
    pub(crate) fn change<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut T) -> Result<R> + Send,
    ) -> Result<R> {
        py.detach(|| self.change_detached(work))
    }

    /// Like `read`, for a caller that has released the GIL already.
    pub(crate) fn read_detached<R>(&self, work: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let value = self.lock(|| self.value.try_read(), || self.value.read())?;
        work(value.as_ref().ok_or_else(|| Failure::misuse(self.closed))?)
    }

    pub(crate) fn change_detached<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut value = self.lock(|| self.value.try_write(), || self.value.write())?;
        work(value.as_mut().ok_or_else(|| Failure::misuse(self.closed))?)
    }

    /// Takes the value out and passes it to `last`. Returns `None` if it was closed already.
    pub(crate) fn close<R: Send>(&self, py: Python, last: impl FnOnce(T) -> R + Send) -> Option<R> {
        py.detach(|| {
            self.value.clear_poison();
            self.lock(|| self.value.try_write(), || self.value.write()).ok()?.take().map(last)
        })
    }

    /// Takes the lock. A forked child gives up after about two seconds, since the lock may be held
    /// by a thread that exists only in the parent.
    fn lock<G>(
        &self,
        attempt: impl Fn() -> TryLockResult<G>,
        wait: impl FnOnce() -> LockResult<G>,
    ) -> Result<G> {
        for _ in 0..10_000 {
            match attempt() {
                Ok(guard) => return Ok(guard),
                Err(TryLockError::WouldBlock) if self.process != process::id() => {
                    std::thread::sleep(std::time::Duration::from_micros(200));
                }
                Err(_) => return wait().map_err(|_| Error::Interrupted.into()),
            }
        }
        Err(Failure::Named("Error", "another thread was using it when this process forked".into()))
    }
}
