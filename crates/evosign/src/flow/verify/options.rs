//! What a verifier demands of packets, and what it may spend on them.

use std::time::Duration;

use crate::Timestamp;

/// The settings of a [`Verifier`](super::Verifier).
#[derive(Clone, Debug)]
pub struct VerifyOptions {
    pub(super) name: Option<String>,
    pub(super) max_age: Option<Duration>,
    pub(super) level: u32,
    pub(super) cache: bool,
    pub(super) budget: u32,
    pub(super) wants_all: bool,
    pub(super) joined_at: Option<Timestamp>,
}

impl VerifyOptions {
    /// The greatest age of a live packet, unless [`max_age`](Self::max_age) sets another.
    pub const USUAL_MAX_AGE: Duration = Duration::from_secs(60);

    /// For listening to the live feed of this name. Blocks may be up to
    /// [`USUAL_MAX_AGE`](Self::USUAL_MAX_AGE) old, and the [`budget`](Self::budget) is 10,000.
    /// The listener may join a flow late and leave it early.
    pub fn live(name: impl Into<String>) -> Self {
        Self::recorded()
            .name(name)
            .max_age(Some(Self::USUAL_MAX_AGE))
            .budget(10_000)
            .wants_all(false)
    }

    /// For a recording: any name, any age and no budget. Each flow is wanted from start to end.
    pub fn recorded() -> Self {
        Self {
            name: None,
            max_age: None,
            level: u32::MAX,
            cache: true,
            budget: u32::MAX,
            wants_all: true,
            joined_at: None,
        }
    }

    /// Accepts only the feed of this name.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Rejects blocks whose time is further than this from now, in either direction.
    #[must_use]
    pub fn max_age(self, max_age: Option<Duration>) -> Self {
        Self { max_age, ..self }
    }

    /// Whether a flow that lacks its start or its end makes the
    /// [`verdict`](super::Verifier::verdict) incomplete.
    #[must_use]
    pub fn wants_all(self, wants_all: bool) -> Self {
        Self { wants_all, ..self }
    }

    /// Says when the receiver began to listen. A flow that is heard within two seconds of then may
    /// have been in the middle of a block, so its earlier packets count as sent
    /// [before joining](super::Counts::before_joining). Otherwise those of that block are lost.
    #[must_use]
    pub fn joined_at(self, time: Timestamp) -> Self {
        Self { joined_at: Some(time), ..self }
    }

    /// Checks only so many [levels](crate::plugin::Levels) of each block's signature, and at least
    /// one. Packets then come as [`Received::Partial`](super::Received::Partial).
    #[must_use]
    pub fn level(self, level: u32) -> Self {
        Self { level, ..self }
    }

    /// Whether to cache verified blocks. Without the cache, every packet costs a signature check.
    #[must_use]
    pub fn cache(self, cache: bool) -> Self {
        Self { cache, ..self }
    }

    /// Limits the signature checks wasted on forged or replayed packets to `checks`, and to half a
    /// second, in each second. Past that, only packets of blocks that are already verified get
    /// through until the next second, and those of sources with
    /// [a reserve](super::Verifier::receive_from). `u32::MAX` means no limit.
    #[must_use]
    pub fn budget(self, checks: u32) -> Self {
        Self { budget: checks, ..self }
    }
}
