//! A clock that a test can set, to play months in a moment.

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;

thread_local! {
    /// While set, this is the time on this thread, and only sleeping moves it.
    pub(super) static SIMULATED: Cell<Option<Timestamp>> = const { Cell::new(None) };
}

pub(in crate::log) fn now() -> Timestamp {
    SIMULATED.get().unwrap_or_else(Timestamp::now)
}

pub(in crate::log) fn sleep(pause: Duration) {
    match SIMULATED.get() {
        Some(time) => SIMULATED.set(Some(time + pause)),
        None => std::thread::sleep(pause),
    }
}
