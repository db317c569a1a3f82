//! Asks the kernel what has changed, so that an idle sealer need not list thousands of files at
//! each interval.
//!
//! The kernel does not tell of writes through a mapping or from another machine. So the files are
//! still looked at as often as that is cheap, and at every interval where there are few.

use std::time::{Duration, Instant};

use super::look::Outlook;

/// Without a notification, the pause between looks is this many times as long as listing the files
/// took.
const THRIFT: u32 = 300;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Watch {
    /// `None` while polling is cheap enough, or if the system has no notifications.
    kernel: Option<kernel::Notifications>,
    /// Until then, only a notification is a cause to look.
    quiet_until: Option<Instant>,
}

impl Watch {
    /// Whether any file may have changed since the last look.
    pub(super) fn has_news(&mut self, interval: Duration) -> bool {
        let is_notified = self.kernel.as_mut().is_none_or(kernel::Notifications::drain);
        is_notified || self.quiet_until.is_none_or(|end| Instant::now() + interval / 2 >= end)
    }

    /// Watches the folders of the look that has just been taken.
    pub(super) fn cover(&mut self, outlook: &Outlook, interval: Duration) {
        let pause = (outlook.listing_time * THRIFT).min(LONGEST_PAUSE);
        if self.kernel.is_none() && pause > interval {
            self.kernel = kernel::Notifications::new();
        }
        let is_covered = self.kernel.as_mut().is_some_and(|kernel| kernel.cover(outlook));
        self.quiet_until = is_covered.then(|| Instant::now() + pause);
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::Outlook;
    use crate::log::logs::Scope;
    use crate::log::skip::has_rewritten_name;

    /// The most events read in one call, so that a busy writer cannot stall the sealer. The kernel
    /// queues 16,384 by default.
    const MAX_EVENTS: usize = 20_000;

    /// An inotify queue. It is read once a tick and without a thread, so that the kernel merges a
    /// busy log's writes into one event.
    pub(super) struct Notifications {
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        scope: Scope,
    }

    impl Notifications {
        pub(super) fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: HashMap::new(), scope: Scope::default() })
        }

        /// Watches the folders of `outlook` and no others. Returns `true` only if all were already
        /// watched during that look, so that no change can have been missed.
        pub(super) fn cover(&mut self, outlook: &Outlook) -> bool {
            let changes = WatchFlags::MODIFY
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE
                | WatchFlags::MOVE_SELF
                | WatchFlags::DELETE_SELF;
            let (old, mut is_covered) = (std::mem::take(&mut self.folders), true);
            for folder in &outlook.folders {
                match inotify::add_watch(&self.queue, folder, changes) {
                    Ok(number) => {
                        is_covered &= old.contains_key(&number);
                        self.folders.insert(number, folder.clone());
                    }
                    Err(_) => is_covered = false,
                }
            }
            for number in old.keys().filter(|number| !self.folders.contains_key(number)) {
                inotify::remove_watch(&self.queue, *number).ok();
            }
            self.scope = outlook.scope.clone();
            is_covered
        }

        /// Empties the queue, and says whether anything in it concerns a log.
        pub(super) fn drain(&mut self) -> bool {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let (mut events, mut has_news) =
                (inotify::Reader::new(&self.queue, &mut buffer), false);
            for _ in 0..MAX_EVENTS {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(error) => return has_news || error != Errno::AGAIN,
                };
                has_news = has_news
                    || match (self.folders.get(&event.wd()), event.file_name()) {
                        (Some(folder), Some(name)) if event.events() == ReadFlags::MODIFY => {
                            let path = folder.join(OsStr::from_bytes(name.to_bytes()));
                            let is_rewritten =
                                has_rewritten_name(&path) && !self.scope.named.contains(&path);
                            !is_rewritten && !self.scope.rules_out(&path)
                        }
                        _ => true,
                    };
            }
            true
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    /// This system has no notifications, so the sealer looks at every interval.
    pub(super) enum Notifications {}

    impl Notifications {
        pub(super) fn new() -> Option<Self> {
            None
        }

        pub(super) fn cover(&mut self, _outlook: &super::Outlook) -> bool {
            match *self {}
        }

        pub(super) fn drain(&mut self) -> bool {
            match *self {}
        }
    }
}
