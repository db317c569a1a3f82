//! Makes fork() wait while another thread is in the middle of our work.
//!
//! Invariant: no child is born while a key file is open. It would keep the file's lock for as long
//! as it lives, and the secret of a period that its parent goes on to erase.

use std::cell::Cell;
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::failure::{Reason, Result};

/// Work shares this lock, and fork() takes it alone.
static WORK: RwLock<()> = RwLock::new(());

thread_local! {
    static FORKING: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
}

/// Puts off every fork() until the guard is dropped. A thread must not take two guards at once.
pub(crate) fn postpone() -> Result<RwLockReadGuard<'static, ()>> {
    static STATUS: OnceLock<i32> = OnceLock::new();
    // SAFETY: the handlers never unwind, and the module is linked so that it is never unloaded.
    let register = || unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
    if *STATUS.get_or_init(register) != 0 {
        return Err(Reason::Internal.because("pthread_atfork failed"));
    }
    Ok(WORK.read().unwrap_or_else(PoisonError::into_inner))
}

// Exit handlers may fork after the thread's storage is gone, hence `try_with`.
extern "C" fn before() {
    let guard = WORK.write().unwrap_or_else(PoisonError::into_inner);
    FORKING.try_with(|forking| forking.set(Some(guard))).ok();
}

extern "C" fn after() {
    FORKING.try_with(|forking| forking.set(None)).ok();
}
