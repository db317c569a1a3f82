//! Judges the given files that hold no sealed log. Such a file passes only if it is empty, a copy
//! of a sealed log, newer than the last seal, or no log at all.

use std::collections::HashSet;

use super::Accounts;
use crate::Result;
use crate::log::names::{has_packed_name, unpacked, unrotated};
use crate::log::skip::{
    Reason, has_rewritten_content, has_shredded_name, is_database, is_witness_secret,
};
use crate::log::source::{Flaw, is_stub};
use crate::log::verify::evidence::Rest;
use crate::log::verify::verdict::FindingKind::*;

/// A copy that is under way is compared with this many of its family's newest files.
const ORIGINALS: usize = 8;

impl Accounts<'_> {
    pub(super) fn enter_unclaimed_files(&mut self) -> Result<()> {
        let (mut others, mut copied) = (Vec::new(), HashSet::new());
        for file in 0..self.evidence.files.len() {
            if self.matching.owners[file].is_some() || self.remains.contains(&file) {
                continue;
            }
            let Some(content) = self.evidence.content(file) else { continue };
            let is_begun = has_packed_name(&self.evidence.files[file].place)
                && is_stub(self.evidence.start(file));
            if (content.lines == 0 && content.flaw.is_none()) || is_begun {
                continue;
            } else if !self.is_expected(file) && self.enter_copy(file, &content)? {
                copied.insert(self.evidence.files[file].family.clone());
            } else {
                others.push((file, content));
            }
        }
        for (file, content) in others {
            let has_copy = copied.contains(&self.evidence.files[file].family);
            self.enter_unsealed(file, &content, has_copy);
        }
        Ok(())
    }

    /// Whether the seals know of a log that is written at this very path.
    fn is_expected(&self, file: usize) -> bool {
        let given = &self.evidence.files[file];
        let has_had_a_log = || {
            unrotated(&given.place).is_none() && self.ledger.order.last_at(&given.place).is_some()
        };
        self.ledger.skipped.get(&given.place) == Some(&Reason::Empty)
            || has_had_a_log()
            || (given.is_live() && self.is_known_family(file))
    }

    pub(super) fn is_known_family(&self, file: usize) -> bool {
        let live = &self.evidence.files[file].family;
        !self.natives_of(live).is_empty()
            || self.ledger.seen_empty.contains_key(live)
            || self.ledger.policy.as_ref().is_some_and(|policy| policy.scope.named.contains(live))
    }

    /// If `file` is a copy of a sealed log, as a rotation leaves for a moment, records that and
    /// returns `true`.
    fn enter_copy(&mut self, file: usize, content: &Rest) -> Result<bool> {
        let family = self.evidence.files[file].family.clone();
        let kin: Vec<_> = self
            .matching
            .family(&family)
            .iter()
            .filter_map(|other| Some((self.matching.owners[*other]?, *other)))
            .collect();
        let mut held = Vec::new();
        for (log, holder) in &kin {
            if self.ledger.logs[*log].is_checkable
                && !self.matching.is_out_of_order(*log, &self.evidence.files[file].place)
                && self.matching.may_try_far()
                && let Some(fit) = self.evidence.holds_by_chance(*log, file)?
            {
                held.push((*log, *holder, fit));
            }
        }
        // If the copy has lines beyond the sealed ones, the original must have them too, or the
        // copy must be newer than the last seal.
        if let Some((log, holder, fit)) =
            held.into_iter().max_by_key(|(log, ..)| self.ledger.logs[*log].end.offset)
            && (fit.rest.lines == 0
                || self.is_recent(file)
                || self.evidence.is_start_of(file, holder))
            && content.flaw != Some(Flaw::Unfinished)
        {
            self.note_move(log, file);
            self.enter_fit(log, file, &fit);
            return Ok(true);
        }

        let stem = unpacked(&self.evidence.files[file].place);
        let originals = kin.iter().enumerate().filter(|(age, (_, other))| {
            *age < ORIGINALS || unpacked(&self.evidence.files[*other].place) == stem
        });
        let originals = originals
            .filter(|(_, (log, _))| {
                !content.has_wordy_name || self.evidence.may_have_wordy_name(*log)
            })
            .filter(|(_, (log, _))| {
                !self.matching.is_out_of_order(*log, &self.evidence.files[file].place)
            });
        for other in originals.map(|(_, (_, other))| *other).collect::<Vec<_>>() {
            if matches!(content.flaw, None | Some(Flaw::Unfinished))
                && self.evidence.is_start_of(file, other)
            {
                let message = format!(
                    "it is a copy of the start of {}, as a rotation under way leaves it",
                    self.evidence.files[other].shown().display()
                );
                self.balance.findings.of_file(
                    Skipped,
                    self.evidence.files[file].shown(),
                    None,
                    message,
                );
                return Ok(true);
            }
        }
        if kin.is_empty() { self.enter_copy_under_another_name(file) } else { Ok(false) }
    }

    fn enter_copy_under_another_name(&mut self, file: usize) -> Result<bool> {
        for log in 0..self.ledger.logs.len() {
            let Some(holder) =
                self.matching.holders[log].filter(|_| self.ledger.logs[log].is_checkable)
            else {
                continue;
            };
            if !self.matching.may_try_far() {
                break;
            } else if let Some(fit) = self.evidence.holds_by_chance(log, file)?
                && (fit.rest.lines == 0 || self.evidence.is_start_of(file, holder))
                && self.rightful_owner(log, file).is_none()
            {
                self.note_move(log, file);
                self.enter_fit(log, file, &fit);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn enter_unsealed(&mut self, file: usize, content: &Rest, has_copy: bool) {
        let (is_known, listed) =
            (self.is_known_family(file), self.evidence.files[file].listed.clone());
        let is_new_rotation =
            is_known && self.is_recent(file) && (has_copy || self.has_lost_its_live_file(file));
        let start = self.evidence.start(file).to_vec();
        // A database starts as an empty file, which the sealer may have signed as an empty log, and
        // its backups are named like rotations. So a known family may still be no log.
        let live = &self.evidence.files[file].family;
        let is_named_as_one = live.extension().is_some_and(|own| {
            let own = own.to_string_lossy();
            own.starts_with("sqlite") || own.trim_end_matches(|c: char| c.is_ascii_digit()) == "db"
        });
        let may_be_no_log = !is_known
            || (is_database(&listed, &start)
                && is_named_as_one
                && self.ledger.order.last_at(live).is_none());
        let signed_skip = self.ledger.skipped.get(&self.evidence.files[file].place);
        let lines = Some(1..=content.lines).filter(|_| content.lines > 0);
        let (kind, lines, message) = if may_be_no_log
            && (!self.listing.scope.named.contains(&listed.path)
                || is_witness_secret(&listed, &start))
            && has_rewritten_content(&listed, &start)
        {
            (Skipped, None, Reason::NotAppendOnly.words())
        } else if !self.is_expected(file)
            && (is_known || has_shredded_name(&listed.path))
            && self.evidence.is_shredded(file)
        {
            (Skipped, None, Reason::Shredded.words())
        } else if matches!(signed_skip, Some(Reason::NotAppendOnly | Reason::Shredded)) {
            (Dropped, lines, "the sealer took it for no log and left it out, but it has lines")
        } else if self.is_expected(file) || is_new_rotation {
            (NewerLines, lines, "this file is newer than the last seal, and not proven")
        } else {
            (Unsealed, lines, "no seal covers this file")
        };
        self.balance.findings.of_file(kind, self.evidence.files[file].shown(), lines, message);
    }

    /// Whether no sealed log is at the live path of this file's family any more.
    fn has_lost_its_live_file(&self, file: usize) -> bool {
        self.matching
            .at_place
            .get(&self.evidence.files[file].family)
            .is_none_or(|live| self.matching.owners[*live].is_none())
    }
}
