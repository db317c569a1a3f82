//! What a sealer signs when it sees something that a person should look at.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;

/// An alarm in a seal. A thief with the key can sign one too, or keep the sealer from doing so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alarm {
    /// What the sealer saw.
    pub kind: AlarmKind,
    /// The file concerned, if there is one.
    pub file: Option<PathBuf>,
    /// The facts in words. Pass it through [`escape`](crate::text::escape) to show it.
    pub message: String,
    /// The period of the seal that has the alarm.
    pub period: u64,
    /// The time that this seal claims.
    pub time: Timestamp,
}

/// The kinds of [`Alarm`]. Displayed as a short name such as `weaker-policy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AlarmKind {
    /// Sealed lines were changed.
    Changed,
    /// A file is gone before its signed retention ran out.
    Gone,
    /// The sealer was given a policy that protects less than the one before.
    WeakerPolicy,
    /// The folder of seals was damaged.
    Damage,
}

/// An alarm without its period and time, which come from the seal that it is signed in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Concern {
    pub(super) kind: AlarmKind,
    pub(super) file: Option<PathBuf>,
    pub(super) message: String,
}

impl Concern {
    pub(super) fn signed_in(self, period: u64, time: Timestamp) -> Alarm {
        Alarm { kind: self.kind, file: self.file, message: self.message, period, time }
    }
}

impl Alarm {
    pub(super) fn concern(&self) -> Concern {
        Concern { kind: self.kind, file: self.file.clone(), message: self.message.clone() }
    }
}

impl fmt::Display for Alarm {
    /// The file, if there is one, and the message.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}: ", file.display())?;
        }
        f.write_str(&self.message)
    }
}

impl fmt::Display for AlarmKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Changed => "changed",
            Self::Gone => "gone",
            Self::WeakerPolicy => "weaker-policy",
            Self::Damage => "damage",
        })
    }
}
