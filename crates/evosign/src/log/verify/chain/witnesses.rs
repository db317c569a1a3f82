//! Checks the chain against what witnesses have cosigned.
//!
//! Invariant: a witness vouches for seals only by a cosigned root that is recomputed from them. A
//! size without a root can only show that seals are missing.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;

use super::stand_ins;
use crate::hash::Hash;
use crate::log::verify::Audit;
use crate::log::verify::verdict::FindingKind::{Unwitnessed, WitnessMismatch};
use crate::log::verify::verdict::{Findings, Verdict};
use crate::merkle::sparse::{Frontier, Nodes};
use crate::store::TreeFile;
use crate::witness::parts::{Answer, Record, Testimony};
use crate::witness::{Sighting, is_wholly_before};

pub(super) struct Witnesses<'a> {
    testimony: &'a Testimony,
    seals: &'a Path,
    until: Option<Timestamp>,
    /// For each witness of the policy, the cosignatures that matter.
    sightings: Vec<Vec<Sighting>>,
    /// The tree of the seals so far. `None` before the first, and after a gap.
    frontier: Option<Frontier>,
    with_stand_ins: Option<stand_ins::Tree>,
    /// One more than the period of the last seal.
    reach: u64,
    /// For each size in `sightings`, the roots that end in the chain's own seal.
    roots: BTreeMap<u64, Vec<Hash>>,
}

impl<'a> Witnesses<'a> {
    pub(super) fn new(testimony: &'a Testimony, audit: &'a Audit) -> Self {
        let (seals, until, times) = (&*audit.seals, audit.until, audit.times_to_ask_about());
        let Testimony { policy, stored, all, .. } = testimony;
        let of_witness = |witness| {
            let at_times = times.iter().map(|time| all.largest(policy, witness, Some(*time)));
            let newest = [stored, all].map(|cosigned| cosigned.largest(policy, witness, None));
            at_times.chain(newest).flatten().filter(|sighting| sighting.size > 0).collect()
        };
        let sightings: Vec<Vec<Sighting>> = policy.witnesses().iter().map(of_witness).collect();
        let roots =
            sightings.iter().flatten().map(|sighting| (sighting.size, Vec::new())).collect();
        Self {
            testimony,
            seals,
            until,
            sightings,
            frontier: None,
            with_stand_ins: None,
            reach: 0,
            roots,
        }
    }

    /// Adds the seal of `period`, which has verified and comes after all the others.
    pub(super) fn add(&mut self, period: u64, leaf: Hash) {
        if self.reach == 0 {
            let record = self.record();
            self.frontier = start_at(period, record.as_ref());
            self.with_stand_ins = self
                .frontier
                .clone()
                .map(|start| stand_ins::Tree::new(self.testimony.key, record, start));
        }
        self.reach = period + 1;
        self.frontier.take_if(|frontier| frontier.size() != period);
        let (Some(frontier), Some(with_stand_ins)) = (&mut self.frontier, &mut self.with_stand_ins)
        else {
            return;
        };
        frontier.push(leaf, &mut Vec::new());
        if let Some(roots) = self.roots.get_mut(&self.reach) {
            *roots = vec![frontier.root(), with_stand_ins.root_with(leaf)];
        }
        with_stand_ins.push(leaf);
    }

    /// The earliest time by which a quorum had cosigned seals of this chain.
    pub(super) fn first_vouched(&self) -> Option<Timestamp> {
        let earliest = |sightings: &Vec<Sighting>| {
            sightings.iter().filter(|it| self.has_root_of(it) == Some(true)).map(|it| it.time).min()
        };
        self.testimony.policy.complete_by(&self.sightings.iter().map(earliest).collect::<Vec<_>>())
    }

    pub(super) fn finish(self, verdict: &mut Verdict, findings: &mut Findings) {
        let Testimony { key, policy, answers, .. } = self.testimony;
        if verdict.fingerprint.is_some_and(|own| own != *key) {
            return findings.of_chain(
                Unwitnessed,
                format!("the witnesses were asked about another key, {key}"),
            );
        }
        let (mut matched, mut fresh, mut excuses) = (Vec::new(), Vec::new(), Vec::new());
        for (place, witness) in policy.witnesses().iter().enumerate() {
            let (sightings, answer) =
                (&self.sightings[place], answers.as_ref().map(|all| &all[place]));
            if let Some(fault) = self.fault(sightings, answer) {
                findings.of_chain(WitnessMismatch, format!("the witness {} {fault}", witness.name));
            }
            let own = sightings.iter().filter(|sighting| self.has_root_of(sighting) == Some(true));
            matched
                .push(own.max_by_key(|sighting| (sighting.size, Reverse(sighting.time))).copied());
            let excuse =
                answer.and_then(|answer| self.why_not_fresh(answer, sightings, matched[place]));
            fresh.push(excuse.is_none().then_some(()));
            excuses.extend(excuse.map(|excuse| format!("{}: {excuse}", witness.name)));
        }
        if policy.complete_by(&fresh).is_none() {
            let message = format!(
                "no quorum of witnesses confirms the end of the chain, so seals may have been removed ({})",
                excuses.join("; ")
            );
            findings.of_chain(Unwitnessed, message);
        }

        let sizes: Vec<_> =
            matched.iter().map(|sighting| sighting.map(|it| Reverse(it.size))).collect();
        let Some(Reverse(size)) = policy.complete_by(&sizes) else {
            return findings.of_chain(
                Unwitnessed,
                "no quorum of witnesses has cosigned any of these seals".to_owned(),
            );
        };
        let time =
            |sighting: &Option<Sighting>| sighting.filter(|it| it.size >= size).map(|it| it.time);
        let time = policy.complete_by(&matched.iter().map(time).collect::<Vec<_>>());
        verdict.witnessed = time.map(|time| (size - 1, time));
    }

    fn record(&self) -> Option<TreeFile> {
        TreeFile::open(Record::of_seals(self.seals).ok()?.folder(), false).ok()?
    }

    /// How a witness contradicts the chain, if it does.
    fn fault(&self, sightings: &[Sighting], answer: Option<&Answer>) -> Option<String> {
        let reach = self.reach;
        let other_root =
            sightings.iter().find(|sighting| self.has_root_of(sighting) == Some(false));
        if let Some(Sighting { size, time, .. }) = other_root {
            return Some(format!(
                "cosigned {size} seals at {time}, and they are not these: a copy of the key has sealed"
            ));
        }
        if let Some(Answer::OtherRoot(size)) = answer {
            return Some(format!(
                "has other seals than the stored checkpoint of {size}: a copy of the key has sealed"
            ));
        }
        let mut beyond = sightings.iter().filter(|sighting| sighting.size > reach);
        if let Some(until) = self.until {
            let size = beyond.find(|sighting| is_wholly_before(sighting.time, until))?.size;
            return Some(format!(
                "had cosigned {size} seals before {until}, the time of --until, and this chain has only {reach}"
            ));
        }
        let answered = match answer {
            Some(Answer::Size { size, .. }) if *size > reach => Some(*size),
            _ => None,
        };
        let size = beyond.map(|sighting| sighting.size).max().max(answered)?;
        Some(format!(
            "has seen {size} seals, and this chain has only {reach}: the newest were removed. If this \
             is an older copy, give --until, which compares with what was cosigned before then"
        ))
    }

    /// Why `answer` does not show that the chain is whole at its end, if it does not.
    fn why_not_fresh(
        &self,
        answer: &Answer,
        sightings: &[Sighting],
        matched: Option<Sighting>,
    ) -> Option<String> {
        let (size, has_history) = match answer {
            Answer::Missing(reason) => return Some(reason.clone()),
            Answer::OtherRoot(_) => return None,
            Answer::Size { size, has_history } => (*size, *has_history),
        };
        if sightings.iter().any(|sighting| sighting.size > size) {
            return Some("it has forgotten what it cosigned".to_owned());
        }
        // A chain that was rolled back and sealed on has the size too, so only a root shows it whole.
        if matched.map_or(0, |sighting| sighting.size) >= size {
            return None;
        }
        let Some(until) = self.until else {
            // A size beyond the chain is a fault already.
            return (size <= self.reach).then(|| {
                format!("it has seen {size} seals, but no cosignature shows that they are these")
            });
        };
        // Without a history, only a later cosignature on this chain shows all that came before.
        let is_shown = matched.is_some_and(|sighting| !is_wholly_before(sighting.time, until));
        (!has_history && !is_shown).then(|| {
            format!("it keeps no history, and no stored cosignature of it is as late as {until}")
        })
    }

    /// Whether the chain has the root that was cosigned. `None` if it cannot be computed.
    fn has_root_of(&self, sighting: &Sighting) -> Option<bool> {
        let roots = &self.roots[&sighting.size];
        (!roots.is_empty()).then(|| roots.contains(&sighting.root))
    }
}

/// The tree before `period`, from the host's record. That need not be trusted: with wrong hashes, no
/// cosigned root comes out.
fn start_at(period: u64, record: Option<&TreeFile>) -> Option<Frontier> {
    if period == 0 {
        return Some(Frontier::default());
    }
    record.filter(|tree| period <= tree.size())?.frontier_at(period).ok()
}
