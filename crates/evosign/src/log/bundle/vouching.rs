//! Which of a bundle's seals a checkpoint or a quorum of witnesses vouches for.
//!
//! Invariant: each vouches for one seal, and for those that lead up to it hash by hash.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Bundle;
use crate::hash::Hash;
use crate::log::Checkpoint;
use crate::log::format::record::{Header, seal_hash};
use crate::log::verify::{FindingKind::*, Findings};
use crate::log::witnessed::leaf_of_seal;
use crate::witness::Policy;
use crate::witness::parts::origin_of;
use crate::{Fingerprint, Signature};

/// The seals of a bundle by period, whether whole, in a line's proof or as a link.
pub(super) struct Seals(BTreeMap<u64, Known>);

struct Known {
    hash: Hash,
    header: Header,
    /// Its leaf in the witnesses' tree. A link has none.
    leaf: Option<Hash>,
}

impl Seals {
    /// Reports seals that do not belong to one chain.
    pub(super) fn of(bundle: &Bundle, findings: &mut Findings) -> Self {
        let whole = bundle.span.iter().flat_map(|span| &span.seals);
        let whole =
            whole.map(|seal| (seal.period(), seal.header, seal.content(), Some(&seal.signature)));
        let parts = bundle.lines.iter().flat_map(|line| &line.parts);
        let parts = parts.map(|part| {
            (part.signature.period, part.header, part.content(), Some(&part.signature))
        });
        let links = bundle.links.iter().map(|link| {
            (
                link.period,
                link.header,
                link.header.content(link.entries, &link.root),
                None::<&Signature>,
            )
        });

        let mut all = BTreeMap::new();
        for (period, header, content, signature) in whole.chain(parts).chain(links) {
            let hash = seal_hash(bundle.key, period, &content);
            let leaf = || signature.map(|signature| leaf_of_seal(bundle.key, &content, signature));
            if all.entry(period).or_insert_with(|| Known { hash, header, leaf: leaf() }).hash
                != hash
            {
                findings
                    .of_chain(OtherChain, format!("it has two different seals of period {period}"));
            }
        }
        for (period, seal) in &all {
            let before = period.checked_sub(1).and_then(|before| all.get(&before));
            if before.is_some_and(|before| before.hash != seal.header.previous) {
                findings.of_chain(
                    OtherChain,
                    format!("seal {period} follows another seal than the one here"),
                );
            }
        }
        Self(all)
    }

    /// The periods that `checkpoints` vouch for. Reports those that contradict the seals.
    pub(super) fn anchored_by(
        &self,
        checkpoints: &[Checkpoint],
        key: Fingerprint,
        findings: &mut Findings,
    ) -> BTreeMap<u64, ()> {
        let mut matched = BTreeMap::new();
        let has_own = checkpoints.iter().any(|checkpoint| checkpoint.key == key);
        for checkpoint in checkpoints.iter().filter(|checkpoint| checkpoint.key == key || !has_own)
        {
            let next = checkpoint.period.checked_add(1).and_then(|next| self.0.get(&next));
            let seal = self.0.get(&checkpoint.period);
            let hash = seal.map(|seal| seal.hash).or(next.map(|next| next.header.previous));
            let is_misdated = seal.is_some_and(|seal| !checkpoint.is_dated(seal.header.time));
            if !has_own || is_misdated || hash.is_some_and(|hash| hash != checkpoint.seal) {
                let Checkpoint { period, key, .. } = checkpoint;
                findings.of_chain(
                    CheckpointMismatch,
                    format!("the checkpoint of seal {period}, of key {key}, is not of this chain"),
                );
            } else if hash.is_some() {
                matched.insert(checkpoint.period, ());
            }
        }
        self.spread_back(matched)
    }

    /// For each period that a quorum of `policy` vouches for, the earliest time by which it did.
    pub(super) fn witnessed_by(
        &self,
        bundle: &Bundle,
        policy: &Policy,
        findings: &mut Findings,
    ) -> BTreeMap<u64, Timestamp> {
        let times: Vec<_> = bundle.notes.iter().map(|note| policy.time_of_quorum(note)).collect();
        let mut witnessed = BTreeMap::new();
        for (place, path) in &bundle.in_notes {
            let (note, leaf) =
                (&bundle.notes[*place], self.0.get(&path.index).and_then(|seal| seal.leaf));
            let is_included = note.origin() == origin_of(bundle.key)
                && path.leaves == note.size()
                && leaf.is_some_and(|leaf| path.root(leaf) == note.root());
            match &times[*place] {
                Ok(time) if is_included => witnessed.extend(time.map(|time| (path.index, time))),
                _ => findings.of_chain(
                    WitnessMismatch,
                    format!(
                        "seal {} is not the one that was cosigned, or a cosignature was changed",
                        path.index
                    ),
                ),
            }
        }
        self.spread_back(witnessed)
    }

    /// Gives each seal the least value of its own and of the seals that follow it without a gap.
    fn spread_back<T: Ord + Copy>(&self, mut values: BTreeMap<u64, T>) -> BTreeMap<u64, T> {
        for period in self.0.keys().rev() {
            let next = period.checked_add(1).filter(|next| self.0.contains_key(next));
            let known = [Some(*period), next]
                .into_iter()
                .flatten()
                .filter_map(|period| values.get(&period).copied());
            if let Some(least) = known.min() {
                values.insert(*period, least);
            }
        }
        values
    }
}
