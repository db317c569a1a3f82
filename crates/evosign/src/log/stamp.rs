//! What the file system says of a file, to notice that it has changed without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use jiff::{SignedDuration, Timestamp};

/// Changes whenever a file is written to or replaced.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    /// The device and the inode's number.
    pub(super) inode: [u64; 2],
    /// When the inode was made, or 0 if that is unknown. Inode numbers are soon used again.
    pub(super) born_nanos: u64,
    pub(super) len: u64,
    pub(super) modified_nanos: i64,
    /// When anything about it last changed, its name included, or 0 if that is unknown.
    pub(super) changed_nanos: u64,
}

impl Stamp {
    pub(super) fn of(about: &Metadata) -> Self {
        let born = about.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        let modified_nanos =
            about.mtime().saturating_mul(1_000_000_000).saturating_add(about.mtime_nsec());
        Self {
            inode: [about.dev(), about.ino()],
            born_nanos: born.map_or(0, |born| born.as_nanos() as u64),
            len: about.len(),
            modified_nanos,
            changed_nanos: (about.ctime() as u64)
                .wrapping_mul(1_000_000_000)
                .wrapping_add(about.ctime_nsec() as u64),
        }
    }

    /// Whether both are of one file, which may have been written to in between.
    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        let born = [self.born_nanos, other.born_nanos];
        self.inode == other.inode && (born[0] == born[1] || born.contains(&0))
    }

    /// Whether both are of one file, which was not written to in between.
    pub(super) fn is_unchanged(&self, other: &Self) -> bool {
        self.is_same_file(other)
            && (self.len, self.modified_nanos) == (other.len, other.modified_nanos)
    }

    pub(super) fn modified(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_nanos(self.modified_nanos)
    }

    /// How long ago the file was last written. Negative if it is dated in the future.
    pub(super) fn idle(&self) -> SignedDuration {
        super::clock::now().duration_since(self.modified())
    }
}
