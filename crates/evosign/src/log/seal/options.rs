//! When to seal, and what to promise.

use std::sync::LazyLock;
use std::time::Duration;

use crate::Result;
use crate::hash::Tag;
use crate::log::Checkpoint;
use crate::log::logs::Scope;
use crate::log::pattern::Pattern;
use crate::log::policy::{MachineId, Policy};

pub(super) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

static MACHINE: LazyLock<Option<MachineId>> = LazyLock::new(|| {
    let id = std::fs::read("/etc/machine-id").ok().filter(|id| id.trim_ascii().len() == 32)?;
    Tag::LOG_MACHINE.hash(&[id.trim_ascii()]).first_chunk().copied()
});

/// When to seal, and what to promise.
#[derive(Clone, Debug)]
pub struct SealOptions {
    pub(super) interval: Duration,
    pub(super) heartbeat: Duration,
    pub(super) next_within: Option<Duration>,
    pub(super) continues: Option<Checkpoint>,
    pub(super) allow_weak: bool,
    host: Option<String>,
    pub(super) keep: Vec<(Pattern, Duration)>,
    pub(super) ephemeral: Vec<Pattern>,
}

impl SealOptions {
    /// New lines each second, a heartbeat every five minutes, and no retention.
    pub fn new() -> Self {
        Self {
            interval: Duration::from_secs(1),
            heartbeat: Duration::from_secs(300),
            next_within: None,
            continues: None,
            allow_weak: true,
            host: None,
            keep: Vec::new(),
            ephemeral: Vec::new(),
        }
    }

    /// How often a running sealer looks for new lines.
    #[must_use]
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// How long a running sealer goes without a seal when nothing is new.
    #[must_use]
    pub fn heartbeat(self, heartbeat: Duration) -> Self {
        Self { heartbeat, ..self }
    }

    /// How soon the last seal of a run promises the next. After that, audits report the chain as
    /// overdue. The default is a day, or the heartbeat for a running sealer that is told to stop.
    #[must_use]
    pub fn next_within(self, next_within: Duration) -> Self {
        Self { next_within: Some(next_within), ..self }
    }

    /// Starts the chain as the successor of another key's, after a break-in. The lines that are
    /// already there are marked as sealed late.
    #[must_use]
    pub fn continues(self, checkpoint: Checkpoint) -> Self {
        Self { continues: Some(checkpoint.undated()), ..self }
    }

    /// Whether the key may have weak parameters. **The default is `true`**, unlike in the command:
    /// pass `false` to have such a key refused with [`Error::Weak`](crate::Error::Weak).
    #[must_use]
    pub fn allow_weak(self, allow_weak: bool) -> Self {
        Self { allow_weak, ..self }
    }

    /// The name of the host in the seals. The default is the system's.
    #[must_use]
    pub fn host(self, name: impl Into<String>) -> Self {
        Self { host: Some(name.into()), ..self }
    }

    /// Signs that files first sealed at a path that matches `pattern` are kept for `duration` after
    /// they were last written. Of several patterns that match, the first counts.
    pub fn keep(mut self, pattern: &str, duration: Duration) -> Result<Self> {
        self.keep.push((Pattern::new(pattern)?, duration));
        Ok(self)
    }

    /// Signs that files first sealed at a path that matches `pattern` may be deleted whole at any
    /// time, by anyone. This goes before [`keep`](Self::keep).
    pub fn ephemeral(mut self, pattern: &str) -> Result<Self> {
        self.ephemeral.push(Pattern::new(pattern)?);
        Ok(self)
    }

    pub(super) fn policy(&self, scope: Scope) -> Policy {
        let system = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        let host = self.host.clone().unwrap_or_else(system);
        Policy {
            host,
            machine: *MACHINE,
            scope,
            keep: self.keep.clone(),
            ephemeral: self.ephemeral.clone(),
        }
    }

    /// The time that a running sealer allows itself to make a seal that is due.
    pub(super) fn slack(&self) -> Duration {
        (self.heartbeat / 10).clamp(Duration::from_secs(3), Duration::from_secs(60))
    }

    pub(super) fn running_promise(&self) -> Duration {
        self.heartbeat.saturating_add(self.slack())
    }

    /// The longest that a sealer hashes before it checks whether a look, a seal or a stop is due.
    pub(super) fn slice(&self) -> Duration {
        (self.interval / 4).clamp(Duration::from_millis(20), Duration::from_millis(250))
    }
}

impl Default for SealOptions {
    fn default() -> Self {
        Self::new()
    }
}
