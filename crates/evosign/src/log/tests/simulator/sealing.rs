//! How a host is sealed and audited: once at a time or by a running sealer, with crashes.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::Dice;
use super::host::{Host, KEEP};
use super::oracle::Protected;
use super::version_1::OldSealer;
use crate::log::format::segment;
use crate::log::{Audit, Checkpoint, Logs, SealOptions, Sealer, Verdict, clock, last_seal};
use crate::store::{Access, KeyFile};
use crate::{KeyOptions, Registry, TrustedKeys, hazmat};

const FOR_EVER: Duration = Duration::from_secs(1 << 30);

type Twist = fn(Logs, SealOptions) -> (Logs, SealOptions);

pub(super) struct Sealing {
    pub(super) keys: TrustedKeys,
    /// The sealer is given the live files, and not their folder.
    pub(super) names_its_logs: bool,
    pub(super) has_ephemeral_logs: bool,
    retention: Retention,
    follows: bool,
    running: Option<Sealer>,
    pub(super) old: Option<OldSealer>,
    checkpoint: Option<Checkpoint>,
    /// The thief has signed a seal by hand, so the key's state no longer fits the folder.
    pub(super) is_over: bool,
    /// What the thief changes for his own runs.
    pub(super) twist: Option<Twist>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Retention {
    None,
    Signed,
    Auditors,
}

impl Sealing {
    pub(super) fn new(root: &Path, dice: &mut Dice) -> Self {
        let scheme = "mmm(10, ed25519)".parse().unwrap();
        let key = hazmat::key_from_seed(&scheme, &[1; 32], &KeyOptions::new()).unwrap();
        let keys = TrustedKeys::parse(key.verifying_key().to_string().as_bytes(), &Registry::new())
            .unwrap();
        KeyFile::create(root.join("key"), key, &Access::new()).unwrap();
        let old = dice.one_in(4).then(OldSealer::default);
        let retentions = [Retention::None, Retention::Auditors, Retention::Signed];
        let retention = dice.pick(&retentions[..3 - usize::from(old.is_some())]);
        Self {
            keys,
            names_its_logs: dice.one_in(3),
            has_ephemeral_logs: old.is_none() && retention != Retention::Auditors && dice.one_in(3),
            retention,
            follows: dice.one_in(2),
            running: None,
            old,
            checkpoint: None,
            is_over: false,
            twist: None,
        }
    }

    pub(super) fn has_retention(&self) -> bool {
        self.retention != Retention::None
    }

    pub(super) fn is_retention_unsigned(&self) -> bool {
        self.retention == Retention::Auditors
    }

    pub(super) fn kill(&mut self) {
        self.running = None;
    }
}

impl Host {
    pub(super) fn is_on_version_1(&self) -> bool {
        self.sealing.old.is_some()
    }

    pub(super) fn seal(&mut self) {
        if self.is_on_version_1() && self.dice.one_in(5) {
            self.story.push("  upgrade".to_owned());
            self.sealing.old = None;
        }
        self.seal_once();
        if self.dice.one_in(10) && !self.is_on_version_1() {
            self.crash();
        }
    }

    /// Seals everything, and takes the auditor's checkpoint.
    pub(super) fn seal_for_sure(&mut self) {
        self.seal_once();
        let last = last_seal(self.root.join("seals")).unwrap().unwrap();
        self.sealing.checkpoint = Some(last.checkpoint.received_at(self.now()));
    }

    pub(super) fn protected(&self) -> Vec<Protected> {
        let mut protected = Vec::new();
        for (writer, own) in self.writers.iter().enumerate().filter(|(_, own)| !own.is_ephemeral) {
            for file in own.files.iter().filter(|file| file.sealed_len() > 0) {
                // A file that is written anew with the very same bytes has nothing new to seal, so
                // it may pass for its predecessor, and keep that one's deadline.
                let len = file.sealed_len();
                let seals = own.files.iter().flat_map(|twin| {
                    twin.seals.iter().filter(|(end, _)| twin.bytes[..*end] == file.bytes[..len])
                });
                let written = seals.map(|(_, written)| *written).min().unwrap();
                let kept_until = if self.sealing.has_retention() {
                    written + KEEP - Duration::from_secs(10)
                } else {
                    Timestamp::MAX
                };
                let is_placed = !self.is_on_version_1() || file.path.as_ref() == Some(&own.live);
                protected.push(Protected {
                    writer,
                    bytes: file.bytes[..len].to_vec(),
                    kept_until,
                    may_be_packed: own.packs_from.is_some() && own.files.len() > 1,
                    path: file.path.clone().filter(|_| is_placed),
                });
            }
        }
        protected
    }

    pub(super) fn audit(&mut self) -> Verdict {
        self.sealing.kill();
        let mut logs = self.root.join("logs");
        if self.dice.one_in(5) {
            self.story.push("  audit a copy".to_owned());
            for path in self.names.keys().filter(|path| path.exists()) {
                let copy = self.root.join("copy/of").join(path.strip_prefix(&logs).unwrap());
                self.put(&copy, &fs::read(path).unwrap(), self.now());
            }
            logs = self.root.join("copy");
            fs::create_dir_all(&logs).unwrap();
        }
        let mut audit = Audit::new(self.root.join("seals"), Logs::new([logs]))
            .checkpoint(self.sealing.checkpoint.unwrap());
        if self.sealing.retention == Retention::Auditors {
            audit = audit.keep("*", KEEP).unwrap();
        }
        audit.verify(&self.sealing.keys).unwrap()
    }

    pub(super) fn seal_once(&mut self) {
        if self.sealing.is_over {
            return;
        }
        self.moment();
        self.story.push("  SEAL".to_owned());
        if let Some(mut old) = self.sealing.old.take() {
            old.seal(self);
            self.sealing.old = Some(old);
        } else if self.sealing.follows {
            let mut sealer = self.sealing.running.take().unwrap_or_else(|| self.open_sealer());
            // A step of the clock makes the tick look at once. Then it has rest, or more to do.
            loop {
                clock::sleep(Duration::from_millis(1500));
                sealer.tick().unwrap();
                if sealer.pause() > Duration::from_secs(60) {
                    break;
                }
            }
            self.sealing.running = Some(sealer).filter(|_| !self.dice.one_in(10));
        } else {
            self.open_sealer().seal().unwrap();
        }
        for file in self.writers.iter_mut().flat_map(|writer| &mut writer.files) {
            let is_left_alone = self.sealing.checkpoint.is_some() || file.path.is_none();
            if !is_left_alone && file.bytes.len() > file.sealed_len() {
                file.seals.push((file.bytes.len(), file.last_line_written));
            }
        }
    }

    fn open_sealer(&mut self) -> Sealer {
        let live = self.writers.iter().map(|writer| writer.live.clone());
        let logs = if self.sealing.names_its_logs {
            Logs::new(live)
        } else {
            Logs::new([self.root.join("logs")])
        };
        let mut options = SealOptions::new();
        if self.sealing.retention == Retention::Signed {
            options = options.keep("*", KEEP).unwrap();
        }
        if self.sealing.has_ephemeral_logs {
            options = options.ephemeral("app.log").unwrap();
        }
        let (logs, options) = match self.sealing.twist {
            Some(twist) => twist(logs, options),
            None => (logs, options),
        };
        let options = options.interval(FOR_EVER).heartbeat(FOR_EVER).next_within(FOR_EVER);
        Sealer::open(self.root.join("key"), Access::new(), self.root.join("seals"), logs, options)
            .unwrap()
    }

    /// The power failed after the key was saved, and before all of the seal was in the folder.
    fn crash(&mut self) {
        self.sealing.kill();
        let Some(segment) = segment::list(&self.root.join("seals")).unwrap_or_default().pop()
        else {
            return;
        };
        let contents = segment.read().unwrap();
        let key = KeyFile::inspect(self.root.join("key"), &Registry::new()).unwrap();
        if contents.records.last().is_some_and(|last| {
            !self.sealing.is_over
                && last.period() + 1 == key.period
                && Some(last.period()) > self.sealing.checkpoint.map(|own| own.period)
        }) {
            self.story.push("  crash".to_owned());
            let len =
                contents.last.start + self.dice.below(2) * self.dice.below(contents.last.len());
            File::options().write(true).open(segment.seals()).unwrap().set_len(len as u64).unwrap();
        }
    }
}

impl fmt::Display for Sealing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { names_its_logs, has_ephemeral_logs, retention, follows, old, .. } = self;
        write!(
            f,
            "  named {names_its_logs}, ephemeral {has_ephemeral_logs}, retention {retention:?}, follows {follows}, version 1 {}",
            old.is_some()
        )
    }
}
