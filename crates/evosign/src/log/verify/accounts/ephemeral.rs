//! Tells an ephemeral log that was deleted from one that an edited copy has replaced.

use super::Accounts;
use super::absent::Absences;
use crate::Result;
use crate::log::verify::verdict::FindingKind::Replaced;

impl Accounts<'_> {
    /// Reports an absent ephemeral log if a new file took its place while nothing else in its
    /// family rotated. Such a log may be deleted, but this is also what editing it with `sed -i`
    /// leaves.
    pub(super) fn check_not_replaced(&mut self, log: usize, absences: &Absences) -> Result<()> {
        let (own, live) = (&self.ledger.logs[log], &self.matching.families[log][1]);
        let is_stranger = |other: usize| self.matching.families[other][0] != *live;
        let (file, newcomer, until) = match self.ledger.order.successors.get(&log) {
            Some(&(next, period))
                if self.ledger.logs[next].born() == period || is_stranger(next) =>
            {
                (self.matching.holders[next], Some(next), period)
            }
            Some(_) => return Ok(()),
            None => {
                let file = self.matching.at_place.get(own.location()).copied();
                let is_new = |file: &usize| {
                    self.matching.owners[*file].is_none_or(is_stranger)
                        && self.evidence.files[*file].trouble.is_none()
                };
                (file.filter(is_new).filter(|_| !self.has_rotated_since(log)), None, u64::MAX)
            }
        };
        let moves = absences.rotations.get(live).map_or(&[][..], Vec::as_slice);
        // A rotation's name that was seen vacant is filled by the next rotation, with other lines.
        let was_vacant = own.location() != live
            && newcomer.is_some_and(|next| !is_stranger(next))
            && own.gone_at.is_some_and(|gone| gone < until);
        let since = own.gone_at.unwrap_or(until).min(until);
        let mut meanwhile = moves[moves.partition_point(|(period, _)| *period < since)..]
            .iter()
            .take_while(|(period, _)| *period <= until);
        if let Some(file) =
            file.filter(|_| meanwhile.all(|(_, other)| *other == log || Some(*other) == newcomer))
            && (newcomer.is_some() || !self.holds_the_live_log(file)?)
            && (!was_vacant || self.evidence.likeness(log, file)?.distinct_lines > 2)
        {
            let message = format!(
                "an ephemeral file that was sealed up to line {} is gone, and this one took its place without a rotation: it may be an edited copy",
                own.end.last_line()
            );
            self.balance.findings.of_file(
                Replaced,
                self.evidence.files[file].shown(),
                None,
                message,
            );
        }
        Ok(())
    }

    /// Whether the rotation `file` also holds the log that is paired with its family's live file.
    /// If a new live file begins as the old one did, this may be the only sign of a rotation.
    fn holds_the_live_log(&mut self, file: usize) -> Result<bool> {
        let live = self
            .matching
            .at_place
            .get(&self.evidence.files[file].family)
            .filter(|live| **live != file);
        match live.and_then(|live| self.matching.owners[*live]) {
            Some(log) => Ok(self.evidence.holds_by_chance(log, file)?.is_some()),
            None => Ok(false),
        }
    }

    /// Whether any rotation of the log has come or moved since the last seal.
    pub(super) fn has_rotated_since(&self, log: usize) -> bool {
        self.matching.kin(log).any(|file| {
            let given = &self.evidence.files[file];
            let is_as_signed = |owner: usize| self.ledger.logs[owner].location() == given.place;
            given.place != self.ledger.logs[log].location()
                && !given.is_live()
                && self.matching.owners[file]
                    .map_or(given.listed.stamp.len > 0 && self.is_recent(file), |owner| {
                        !is_as_signed(owner)
                    })
        })
    }
}
