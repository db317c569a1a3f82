//! One verdict for several chains of one host, as after a reinstall.
//!
//! Invariant: each chain is audited alone. A later one excuses no lost line: it only shows that the
//! earlier one has ended, and explains the files that are its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Audit;
use super::verdict::FindingKind::*;
use super::verdict::{Finding, Verdict};
use crate::log::format::entry::Entry;
use crate::log::format::segment;
use crate::log::status::key_to_ask_about;
use crate::log::{Checkpoint, clock};
use crate::{Error, Result, TrustedKeys};

impl Audit {
    /// An audit for each chain, with the checkpoints and the state that are that chain's.
    pub(super) fn of_each_chain(&self, keys: &TrustedKeys) -> Result<Vec<Self>> {
        let folders: Vec<_> = [&self.seals].into_iter().chain(&self.later_seals).collect();
        let own_keys: Vec<_> =
            folders.iter().map(|folder| key_to_ask_about(folder, keys)).collect();
        let mut checkpoints = self.checkpoints.clone();
        checkpoints.extend(self.state.0.iter().map(|verified| verified.last));
        for pair in folders.windows(2) {
            if pair[0]
                .canonicalize()
                .is_ok_and(|one| pair[1].canonicalize().is_ok_and(|other| one == other))
            {
                return Err(Error::Unsupported("the same folder of seals is given twice"));
            }
            // Unverified, this can only add a finding.
            checkpoints.extend(
                continued_by(pair[1]).into_iter().filter(|old| own_keys.contains(&old.key)),
            );
        }
        let audit = |(place, (folder, key)): (usize, (&&PathBuf, &crate::Fingerprint))| {
            // A checkpoint of none of the chains is held against the first.
            let is_own =
                |it: &&Checkpoint| it.key == *key || (place == 0 && !own_keys.contains(&it.key));
            Self {
                seals: (*folder).clone(),
                later_seals: Vec::new(),
                has_successor: place + 1 < folders.len(),
                checkpoints: checkpoints.iter().filter(is_own).copied().collect(),
                earlier: self.state.0.iter().find(|verified| verified.last.key == *key).copied(),
                testimonies: self.testimonies.get(place).cloned().into_iter().collect(),
                ..self.clone()
            }
        };
        Ok(folders.iter().zip(&own_keys).enumerate().map(audit).collect())
    }

    /// Joins the verdicts of `audits`. The result has the last chain's facts, and all the findings.
    pub(super) fn join(&self, audits: &[Self], mut verdicts: Vec<Verdict>) -> Verdict {
        if verdicts.len() > 1 {
            let held: HashSet<_> =
                verdicts.iter().flat_map(|it| &it.files).map(|it| it.file.clone()).collect();
            for (place, audit) in audits.iter().enumerate() {
                let (own, later) = verdicts[place..].split_first_mut().expect("each audit has one");
                let own_files: HashSet<_> = own.files.iter().map(|it| &it.file).collect();
                let is_of_another = |it: &Finding| {
                    let is_anothers =
                        |file: &PathBuf| held.contains(file) && !own_files.contains(file);
                    it.kind == Unsealed && it.file.as_ref().is_some_and(is_anothers)
                };
                own.findings.retain(|finding| !is_of_another(finding));
                if later.iter().any(|other| other.fingerprint == own.fingerprint) {
                    let message = "a later folder has seals of the same key".to_owned();
                    own.findings.push(Finding::of_chain(OtherChain, message));
                }
                if let Some(next) = later.first() {
                    self.hand_over(own, next);
                }
                for finding in &mut own.findings {
                    finding.message += &format!(" (in {})", audit.seals.display());
                }
            }
        }
        let mut last = verdicts.pop().expect("there is a chain");
        for earlier in verdicts.iter_mut().rev() {
            last.files.splice(..0, earlier.files.drain(..));
            last.findings.splice(..0, earlier.findings.drain(..));
            last.ephemeral_deleted += earlier.ephemeral_deleted;
        }
        Verdict { earlier: verdicts, ..last }
    }

    /// A chain is not overdue if the `next` one began after its end.
    fn hand_over(&self, own: &mut Verdict, next: &Verdict) {
        let (Some(times), Some(next_times)) = (&own.times, &next.times) else { return };
        let (end, start, is_closed) = (*times.end(), *next_times.start(), own.due.is_none());
        if is_closed {
            return;
        } else if end > start {
            let message = format!("the next chain began at {start}, before this one ended");
            let kind = if self.is_too_long(end, clock::now()) { Gap } else { ClockStepped };
            return own.findings.push(Finding::of_chain(kind, message));
        } else if self.from.is_none_or(|from| from < start) {
            let last = own.fingerprint.zip(own.periods.as_ref().map(|periods| *periods.end()));
            if (self.from.is_some() || self.end_of_span().is_some())
                && next.continues.map(|it| (it.key, it.period)) != last
            {
                let message = format!(
                    "the next chain does not continue this one, so seals after {end} may be gone"
                );
                return own.findings.push(Finding::of_chain(Unbounded, message));
            }
            let kind = if self.is_too_long(end, start) { Gap } else { SealerOff };
            let message = format!("no seal from {end} until the next chain began, at {start}");
            own.findings.push(Finding::of_chain(kind, message));
        }
        own.findings.retain(|finding| finding.kind != Overdue);
    }
}

/// The checkpoints that the chain in `seals` claims to continue, in any of its first records.
fn continued_by(seals: &Path) -> Vec<Checkpoint> {
    let first = segment::list(seals).ok().and_then(|segments| segments.first()?.read().ok());
    let entries =
        first.iter().flat_map(|contents| &contents.records).flat_map(|seal| &seal.entries);
    entries
        .filter_map(|entry| if let Entry::Continues(old) = entry { Some(*old) } else { None })
        .collect()
}
