//! A value that Python's threads share, and that can be closed.

use std::sync::RwLock;

use pyo3::Python;

use crate::errors::{Failure, Result};

pub(crate) struct Guarded<T> {
    value: RwLock<Option<T>>,
    /// What to say once it is closed.
    closed: &'static str,
}

impl<T: Send + Sync> Guarded<T> {
    pub(crate) fn new(value: T, closed: &'static str) -> Self {
        Self { value: RwLock::new(Some(value)), closed }
    }

    /// Runs `work` without the GIL, beside other readers.
    pub(crate) fn read<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&T) -> Result<R> + Send,
    ) -> Result<R> {
        py.detach(|| {
            let value = self.value.read().map_err(|_| spoilt())?;
            work(value.as_ref().ok_or_else(|| Failure::misuse(self.closed))?)
        })
    }

    /// Runs `work` without the GIL, alone.
    pub(crate) fn change<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut T) -> Result<R> + Send,
    ) -> Result<R> {
        py.detach(|| self.change_detached(work))
    }

    /// For a thread that has let go of the GIL already.
    pub(crate) fn change_detached<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut value = self.value.write().map_err(|_| spoilt())?;
        work(value.as_mut().ok_or_else(|| Failure::misuse(self.closed))?)
    }

    /// Closes it, and gives `last` the value unless it was closed before.
    pub(crate) fn close<R: Send>(&self, py: Python, last: impl FnOnce(T) -> R + Send) -> Option<R> {
        py.detach(|| self.value.write().unwrap_or_else(|lock| lock.into_inner()).take().map(last))
    }
}

fn spoilt() -> Failure {
    evosign::Error::Interrupted.into()
}
