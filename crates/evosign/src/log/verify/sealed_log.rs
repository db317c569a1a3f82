//! What the seals say of one log.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use crate::log::format::place::Position;
use crate::log::policy::{Deadline, Policy};
use crate::log::source::Reading;

/// One file's life, from its first line through every rename.
pub(super) struct Log {
    /// Where it was first sealed.
    pub(super) home: Arc<Path>,
    pub(super) reading: Reading,
    /// It began in a seal of version 1, which has no events.
    pub(super) is_of_version_1: bool,
    /// Each path that it is said to have had, with the seal that says so. Never empty.
    pub(super) moves: Vec<(u64, Arc<Path>)>,
    /// The seal that says that it is gone.
    pub(super) gone_at: Option<u64>,
    /// The last seal that has a chunk of it.
    pub(super) last_period: u64,
    pub(super) end: Position,
    /// Whether any chunk has its seed and hints.
    pub(super) is_checkable: bool,
    /// When it was last written, by the latest of its seals' claims.
    pub(super) written: Timestamp,
    pub(super) deadline: Deadline,
    /// Since when the policy has left it out.
    pub(super) left_out_since: Option<Timestamp>,
}

impl Log {
    /// Where the seals last put it.
    pub(super) fn location(&self) -> &Path {
        self.moves.last().map_or(&self.home, |(_, path)| path)
    }

    pub(super) fn born(&self) -> u64 {
        self.moves[0].0
    }

    pub(super) fn is_followed_by(&self, policy: &Policy) -> bool {
        policy.scope.follows(self.location()) || policy.scope.follows(&self.home)
    }
}
