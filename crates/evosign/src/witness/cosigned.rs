//! The cosigned checkpoints of one key, from wherever they came, and what they prove.
//!
//! Invariant: a checkpoint counts only by a cosignature that verifies. So whoever can edit the
//! collection can only make it prove less.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::note::{Note, origin_of};
use super::policy::{Policy, Witness};
use crate::hash::Hash;
use crate::{Fingerprint, text};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// For how many seconds a checkpoint of each [tier](tier_of) is kept. The top tier is kept for good.
pub const THINNING: [i64; 3] = [HOUR, 2 * DAY, 90 * DAY];

/// Checkpoints of one key, by size. None is verified until it is used.
#[derive(Clone, Debug)]
pub struct Cosigned {
    origin: String,
    notes: BTreeMap<u64, Vec<Note>>,
}

/// What one witness has cosigned, and when.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub(crate) size: u64,
    pub(crate) root: Hash,
    pub(crate) time: Timestamp,
}

/// The tier of a checkpoint of the second `time`, which was followed by one of the second `next`: 3
/// if it was the last of its day, 2 of its hour, 1 of its minute, and otherwise 0.
pub fn tier_of(time: i64, next: i64) -> usize {
    let is_last_of = |span: &i64| time.div_euclid(*span) != next.div_euclid(*span);
    [MINUTE, HOUR, DAY].into_iter().filter(is_last_of).count()
}

impl Cosigned {
    /// None yet.
    pub fn new(key: Fingerprint) -> Self {
        Self { origin: origin_of(key), notes: BTreeMap::new() }
    }

    /// Adds the key's checkpoints in `file`, which has them one after another, and returns how many
    /// there were. Whatever is damaged or of another key is passed over.
    pub fn add_file(&mut self, file: &[u8]) -> usize {
        let notes = notes_in(&self.origin, file);
        let count = notes.len();
        notes.into_iter().for_each(|note| self.add(note));
        count
    }

    /// Adds a checkpoint, unless it is of another key.
    pub fn add(&mut self, note: Note) {
        if note.origin() == self.origin {
            self.notes.entry(note.size()).or_default().push(note);
        }
    }

    /// The checkpoints of this `size`, unverified.
    pub fn of_size(&self, size: u64) -> &[Note] {
        self.notes.get(&size).map_or(&[], Vec::as_slice)
    }

    /// The largest checkpoint that one of the policy's witnesses has cosigned.
    pub fn newest(&self, policy: &Policy) -> Option<&Note> {
        let is_cosigned = |note: &&Note| {
            policy.witnesses().iter().any(|witness| sighting(note, policy, witness).is_some())
        };
        self.notes.values().flatten().rev().find(is_cosigned)
    }

    /// The first period that a thief who came at `theft` can sign for: the largest size that each
    /// witness of a quorum cosigned in a second wholly before then. `None` if there is none.
    pub fn period_at(&self, policy: &Policy, theft: Timestamp) -> Option<u64> {
        let size = |witness| Some(Reverse(self.largest(policy, witness, Some(theft))?.size));
        let sizes: Vec<_> = policy.witnesses().iter().map(size).collect();
        policy.complete_by(&sizes).map(|Reverse(size)| size)
    }

    /// The largest tree that `witness` has cosigned, in a second wholly `before` a time if one is
    /// given. Of several cosignatures on that tree, it is the earliest.
    pub(crate) fn largest(
        &self,
        policy: &Policy,
        witness: &Witness,
        before: Option<Timestamp>,
    ) -> Option<Sighting> {
        let is_in_time = |note: &&Note| {
            note.claimed_time(&witness.key)
                .is_some_and(|time| before.is_none_or(|end| is_wholly_before(time, end)))
        };
        self.notes.values().rev().find_map(|notes| {
            let sightings =
                notes.iter().filter(is_in_time).filter_map(|note| sighting(note, policy, witness));
            sightings.min_by_key(|sighting| sighting.time)
        })
    }

    /// The smallest checkpoint that covers `period`, that `is_ours`, and that a quorum has cosigned.
    pub(crate) fn first_covering(
        &self,
        policy: &Policy,
        period: u64,
        is_ours: impl Fn(&Note) -> bool,
    ) -> Option<Note> {
        self.notes.range(period.saturating_add(1)..).find_map(|(_, notes)| {
            let mut own =
                notes.iter().filter(|note| is_ours(note) && policy.time_of_quorum(note).is_ok());
            let mut merged = own.next()?.clone();
            own.for_each(|note| merged.merge(note));
            policy.time_of_quorum(&merged).ok()?.map(|_| merged)
        })
    }
}

/// Whether the whole second that starts at `second` had passed by `end`.
pub(crate) fn is_wholly_before(second: Timestamp, end: Timestamp) -> bool {
    second.as_second() < end.as_second()
}

/// The checkpoints with this `origin` in `file`, in order.
pub(super) fn notes_in(origin: &str, file: &[u8]) -> Vec<Note> {
    let text = text::decode(file);
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let (tidy, first_line) = (lines.join("\n"), format!("{origin}\n"));
    let parse = |rest: &str| Note::parse(&format!("{first_line}{}\n", rest.trim_end())).ok();
    tidy.split(&first_line).skip(1).filter_map(parse).collect()
}

fn sighting(note: &Note, policy: &Policy, witness: &Witness) -> Option<Sighting> {
    let time = note.cosigned_at(&witness.key).ok()??;
    let sighting = Sighting { size: note.size(), root: note.root(), time };
    policy.accepts_signer_of(note).ok()?.then_some(sighting)
}
