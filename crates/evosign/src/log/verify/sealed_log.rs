//! What the seals say of one log.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use crate::log::format::place::{FileName, Position};
use crate::log::policy::{Deadline, Policy};
use crate::log::source::Reading;

/// One sealed file, followed from its first line through every rename. A new file at the same path
/// is another `Log`.
pub(super) struct Log {
    /// Where it was first sealed.
    pub(super) home: Arc<Path>,
    pub(super) serial: u64,
    pub(super) reading: Reading,
    /// The log was first named in a seal of format version 1, which records no renames or
    /// deletions.
    pub(super) is_of_version_1: bool,
    /// Each path that the seals give the log, oldest first, with the period of the seal that gives
    /// it. Never empty.
    pub(super) moves: Vec<(u64, Arc<Path>)>,
    /// The period of the seal that says the log is gone, if one does.
    pub(super) gone_at: Option<u64>,
    /// The period of the last seal that has a chunk of the log.
    pub(super) last_period: u64,
    /// Where the first chunk in the ledger starts, if there is one.
    pub(super) start: Option<Position>,
    pub(super) end: Position,
    /// Whether any chunk has its seed and hints.
    pub(super) is_checkable: bool,
    /// When it was last written, by the latest of its seals' claims.
    pub(super) written: Timestamp,
    pub(super) deadline: Deadline,
    /// The time since which the sealer's policy has left the log out, if it does now.
    pub(super) left_out_since: Option<Timestamp>,
}

impl Log {
    pub(super) fn name(&self) -> FileName {
        FileName { serial: self.serial, path: self.home.to_path_buf() }
    }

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
