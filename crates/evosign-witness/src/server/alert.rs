//! The four alerts.

use evosign::Timestamp;

/// What is wrong with a host, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Conflict,
    RolledBack,
    Alarm,
    Silent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Alert {
    pub(super) kind: Kind,
    pub(super) since: Timestamp,
    /// How many alarms there have been since then. Otherwise 1.
    pub(super) times: u64,
    /// The facts in words, as the host or the witness gave them.
    pub(super) message: String,
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Conflict, Self::RolledBack, Self::Alarm, Self::Silent];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::RolledBack => "rolled-back",
            Self::Alarm => "alarm",
            Self::Silent => "silent",
        }
    }
}
