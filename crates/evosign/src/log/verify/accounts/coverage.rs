//! Reports logs that the sealer dropped or skipped, and files that the audit could not read.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::SignedDuration;

use super::Accounts;
use crate::Error;
use crate::log::names::log_name;
use crate::log::policy::{Policy, Standing};
use crate::log::skip::Reason;
use crate::log::verify::verdict::FindingKind::*;
use crate::log::verify::verdict::{Status, Verdict};

/// Version 1 signs no policy. There a log counts as dropped if it has unsealed lines although it
/// was last written more than this long before the last seal.
const PASSED_OVER: SignedDuration = SignedDuration::from_mins(1);

impl Accounts<'_> {
    pub(super) fn check_coverage(&mut self, logs: &[usize], chain: &Verdict) {
        self.check_dropped_files();
        self.check_skipped_files(logs);
        self.check_unreadable_files(chain);
    }

    /// Reports each log that is still written at its path, while the last seals were made without
    /// it.
    fn check_dropped_files(&mut self) {
        for file in 0..self.evidence.files.len() {
            let owner = self.matching.owners[file];
            let fit = owner.and_then(|log| self.evidence.holds(log, file).ok().flatten());
            let is_left_out =
                |policy: &Policy| policy.scope.rules_out(&self.evidence.files[file].place);
            let has_more = match fit {
                Some(fit) => fit.rest.lines > 0,
                None => {
                    self.ledger.policy.as_deref().is_some_and(is_left_out)
                        && self.evidence.content(file).is_some_and(|all| all.lines > 0)
                }
            };
            let given = &self.evidence.files[file];
            let is_dropped = match (
                &self.ledger.policy,
                owner.map(|log| (&self.ledger.logs[log], &self.matching.families[log][1])),
            ) {
                (Some(policy), Some((log, live))) => {
                    // A log with the date in its name is never at a live path.
                    let is_written_to = log.location() == live
                        || (log.moves.len() == 1 && policy.scope.rules_out(log.location()));
                    let was_hidden = log.gone_at.is_some()
                        && given.place == log.location()
                        && owner.is_some_and(|log| !self.ledger.standing(log).may_be_gone());
                    (!log.is_followed_by(policy) && (has_more || is_written_to))
                        || (was_hidden && has_more)
                }
                (Some(policy), None) => {
                    let is_left_out = !policy.scope.follows(&given.place)
                        && (given.is_live() || (has_more && policy.scope.rules_out(&given.place)));
                    is_left_out && self.is_known_family(file)
                }
                (None, Some((log, _))) => {
                    let is_old =
                        self.last_seal.duration_since(given.listed.stamp.modified()) > PASSED_OVER;
                    let is_newest =
                        owner.is_some_and(|log| !self.ledger.order.successors.contains_key(&log));
                    has_more && is_old && is_newest && given.is_live() && given.place == *log.home
                }
                (None, None) => false,
            };
            if is_dropped {
                let message = "it has dropped out of sealing while the chain went on: what it has gained since is unprotected";
                self.balance.findings.of_file(Dropped, given.shown(), None, message);
            }
        }
    }

    /// Reports the files that the sealer signed as skipped, and those that this audit's own listing
    /// left out.
    fn check_skipped_files(&mut self, logs: &[usize]) {
        let is_current =
            |log: &&usize| self.counts(**log) || self.ledger.standing(**log) == Standing::Ephemeral;
        let homes = logs.iter().filter(is_current).map(|log| &*self.ledger.logs[*log].home);
        // A link may also take the place of a whole folder.
        let homes: HashSet<&Path> = homes
            .chain(self.ledger.seen_empty.keys().map(PathBuf::as_path))
            .flat_map(Path::ancestors)
            .collect();
        let is_a_log = |place: &Path, reason: Reason| {
            let was_a_log =
                matches!(reason, Reason::Link | Reason::NotRegular) && homes.contains(place);
            reason.leaves_out_a_log() || was_a_log
        };
        let mut skipped = BTreeMap::new();
        for own in self.listing.left_out.iter().filter(|own| {
            own.reason != Reason::Unreadable
                && self.audit.selects(&self.prefix.as_sealed(&own.path))
        }) {
            // In a copy a link still leads to the original. The seals say whether that was sealed.
            let leads_back = own.reason == Reason::LinkToLog
                && self.prefix.is_copy()
                && self.ledger.skipped.contains_key(&self.prefix.as_sealed(&own.path));
            let reason = if leads_back { Reason::Link } else { own.reason };
            skipped.insert(self.prefix.as_sealed(&own.path), (own.shown.clone(), reason));
        }
        for (path, reason) in self
            .ledger
            .skipped
            .iter()
            .filter(|(path, reason)| is_a_log(path, **reason) && !self.is_excluded(path))
        {
            skipped.insert(path.clone(), (path.clone(), *reason));
        }
        for (place, (shown, reason)) in &skipped {
            match is_a_log(place, *reason) {
                true => self.balance.findings.of_file(
                    Dropped,
                    shown,
                    None,
                    format!("it is not sealed, because {}", reason.words()),
                ),
                false => self.balance.findings.of_file(Skipped, shown, None, reason.words()),
            }
        }
        for (path, reason) in self.ledger.once_skipped.iter().filter(|(path, _)| {
            !skipped.contains_key(*path) && self.ledger.order.last_at(path).is_none()
        }) {
            self.balance.findings.of_file(
                Skipped,
                path,
                None,
                format!("for a time it was not sealed, because {}", reason.words()),
            );
        }
    }

    /// Reports the files that could not be read. One that the auditor named makes the audit fail
    /// with an error, unless it is absent and the seals know it or are invalid themselves.
    fn check_unreadable_files(&mut self, chain: &Verdict) {
        let unlisted = self.listing.left_out.iter().filter(|own| own.reason == Reason::Unreadable);
        let files = self.evidence.files.iter().filter_map(|file| {
            Some((&file.listed.path, file.shown(), file.trouble.clone()?, false))
        });
        for (path, shown, why, is_absent) in
            unlisted.map(|own| (&own.path, &*own.shown, own.words(), own.is_absent())).chain(files)
        {
            let is_sealed = self.namesakes.contains_key(&log_name(path))
                || self.ledger.seen_empty.contains_key(path);
            let is_a_mistake = if is_absent {
                !is_sealed && chain.status() != Status::Invalid
            } else {
                path.exists()
            };
            if is_a_mistake && self.listing.scope.named.contains(path) {
                self.balance
                    .refusal
                    .get_or_insert(Error::io("read", shown)(std::io::Error::other(why.clone())));
            }
            self.balance.findings.of_file(
                if is_absent { Skipped } else { Unreadable },
                shown,
                None,
                why,
            );
        }
    }
}
