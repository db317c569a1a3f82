//! One `syncfs` in place of an `fdatasync` for each of many files, where that promises as much.
//!
//! It does not everywhere. `syncfs` may never reach the server of a FUSE or network file system,
//! and before Linux 5.8 it reports no failed write.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

/// Shows that all that had been written to one file system is on the disk.
pub(super) struct SharedSync {
    device: u64,
}

impl SharedSync {
    /// Syncs the file system that holds `file`. Returns `None` where that cannot be done or relied
    /// on, and the caller must then sync each file.
    ///
    /// `file` must have been opened before the other files were written, since only later failures
    /// are reported through it.
    pub(super) fn through(file: &File) -> io::Result<Option<Self>> {
        if !system::sync_file_system(file)? {
            return Ok(None);
        }
        // Some kernels drop a failure to commit the file system's journal. This reports it.
        file.sync_data()?;
        Ok(Some(Self { device: file.metadata()?.dev() }))
    }

    /// Whether `file` is on the file system that was synced.
    pub(super) fn covers(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|about| about.dev() == self.device)
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io;

    use rustix::io::Errno;

    /// What `statfs` calls ext4 and its forerunners, XFS, Btrfs, F2FS and tmpfs.
    const LOCAL_FILE_SYSTEMS: [u32; 5] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994];

    /// Returns `false` if it has synced nothing.
    pub(super) fn sync_file_system(file: &File) -> io::Result<bool> {
        let is_local = rustix::fs::fstatfs(file)
            .is_ok_and(|about| LOCAL_FILE_SYSTEMS.contains(&(about.f_type as u32)));
        if !is_local || !reports_errors(&rustix::system::uname().release().to_string_lossy()) {
            return Ok(false);
        }
        match rustix::fs::syncfs(file) {
            Ok(()) => Ok(true),
            // These are the ways in which a sandbox forbids the call.
            Err(Errno::NOSYS | Errno::PERM | Errno::ACCESS | Errno::INVAL | Errno::NOTSUP) => {
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Whether the kernel of this `release`, such as `6.1.0-18-amd64`, is 5.8 or later.
    fn reports_errors(release: &str) -> bool {
        let mut numbers = release.split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
        numbers.next().zip(numbers.next()).is_some_and(|version| version >= (5, 8))
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn only_a_known_file_system_under_a_recent_kernel_shares_a_sync() {
            assert_eq!(["5.8.0", "5.10-rc1", "6.1.0-18-amd64"].map(reports_errors), [true; 3]);
            assert_eq!(["5.7.19", "4.18.0-553.el8", ""].map(reports_errors), [false; 3]);
            assert!(!sync_file_system(&File::open("/proc/version").unwrap()).unwrap());
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) fn sync_file_system(_file: &std::fs::File) -> std::io::Result<bool> {
        Ok(false)
    }
}
