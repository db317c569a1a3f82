//! What the last segment says about the whole chain, since each segment restates it.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::entry::Entry;
use super::event::SignedPolicy;
use super::place::FileId;
use super::record::Record;
use crate::log::alarm::Alarm;
use crate::log::skip::Reason;

/// Of a chain's alarms, this many of the latest are remembered.
const LATEST_ALARMS: usize = 10;

/// The state of the chain as a segment's entries give it. No signature is checked.
#[derive(Default)]
pub(in crate::log) struct Recap {
    pub(in crate::log) policy: Option<SignedPolicy>,
    pub(in crate::log) skipped: BTreeMap<PathBuf, Reason>,
    pub(in crate::log) alarm_count: u64,
    /// The oldest first.
    pub(in crate::log) latest_alarms: Vec<Alarm>,
    /// The open files that the segment has stated.
    pub(in crate::log) stated: HashSet<FileId>,
    /// The sealer did not say that it had stopped.
    pub(in crate::log) is_running: bool,
}

impl Recap {
    pub(in crate::log) fn of(records: &[Record]) -> Self {
        let mut recap = Self::default();
        records.iter().for_each(|record| recap.add(record));
        recap
    }

    pub(in crate::log) fn add(&mut self, record: &Record) {
        for entry in &record.entries {
            match entry {
                Entry::Policy(policy) => self.policy = Some(SignedPolicy::clone(policy)),
                Entry::Open(file) => {
                    self.stated.insert(file.name.id());
                }
                Entry::Skipped(path, Some(reason)) => {
                    self.skipped.insert(path.clone(), *reason);
                }
                Entry::Skipped(path, None) => {
                    self.skipped.remove(path);
                }
                Entry::Started => self.is_running = true,
                Entry::Stopped => self.is_running = false,
                Entry::EarlierAlarms(count, last) => {
                    (self.alarm_count, self.latest_alarms) = (*count, vec![last.clone()]);
                }
                Entry::Alarm(concern) => {
                    self.alarm_count = self.alarm_count.saturating_add(1);
                    self.latest_alarms
                        .push(concern.clone().signed_in(record.period(), record.header.time));
                    self.latest_alarms
                        .drain(..self.latest_alarms.len().saturating_sub(LATEST_ALARMS));
                }
                _ => {}
            }
        }
    }

    /// What a new segment begins with, besides the policy and the open files.
    pub(in crate::log) fn restated(&self) -> impl Iterator<Item = Entry> {
        let skipped =
            self.skipped.iter().map(|(path, reason)| Entry::Skipped(path.clone(), Some(*reason)));
        let alarms = self
            .latest_alarms
            .last()
            .map(|last| Entry::EarlierAlarms(self.alarm_count, last.clone()));
        alarms.into_iter().chain(skipped)
    }
}
