//! What the commands that keep running share: signals, and intervals on the command line.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use evosign::text::parse_duration;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::failure::{Failure, Result};

/// Flags that are set when a signal arrives. The signal then no longer ends the process.
pub(crate) struct Signals {
    /// SIGTERM or SIGINT.
    pub(crate) stop: Arc<AtomicBool>,
    /// SIGHUP, which rotation scripts and service managers send to all sorts of programs.
    pub(crate) hang_up: Arc<AtomicBool>,
}

impl Signals {
    pub(crate) fn catch() -> Result<Self> {
        let signals = Self { stop: Arc::default(), hang_up: Arc::default() };
        for (signal, flag) in
            [(SIGTERM, &signals.stop), (SIGINT, &signals.stop), (SIGHUP, &signals.hang_up)]
        {
            signal_hook::flag::register(signal, Arc::clone(flag))
                .map_err(Failure::io("handle", Path::new("signals")))?;
        }
        // Catch SIGXFSZ, so that a write past the file size limit fails instead of killing us.
        signal_hook::flag::register(SIGXFSZ, Arc::default())
            .map_err(Failure::io("handle", Path::new("signals")))?;
        Ok(signals)
    }
}

pub(crate) fn parse_positive(text: &str) -> std::result::Result<Duration, String> {
    let duration = parse_duration(text).map_err(|error| error.to_string())?;
    if duration.is_zero() { Err("it cannot be zero".to_owned()) } else { Ok(duration) }
}
