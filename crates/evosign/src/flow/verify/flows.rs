//! What has been seen of each flow, so that nothing is delivered twice.
//!
//! Invariant: forgetting never lets a replay in. When a flow is forgotten, its key's *horizon*
//! moves to the flow's latest time, and flows that are heard of later must be newer than that.

use std::collections::HashMap;
use std::sync::Arc;

use super::outline::{Fit, Outline};
use super::pieces::Pieces;
use super::presence::{Hearing, Presence};
use super::window::Window;
use super::{Context, Counts, FlowId, FlowSummary};
use crate::flow::wire::{Block, Body, Claim, Leaf, hint_of};
use crate::hash::Hash;
use crate::{Fingerprint, Timestamp};

const MAX_FLOWS: usize = 256;
/// Only so many of the most recent flows keep a long outline.
const BUSY_FLOWS: usize = 8;
const MAX_FLOORS: usize = 1 << 16;
const MAX_CONTEXTS: usize = 32;

#[derive(Default)]
pub(super) struct Flows {
    recent_first: Vec<Flow>,
    horizons: HashMap<Fingerprint, Timestamp>,
    /// The latest period of each key among the forgotten flows.
    forgotten_periods: HashMap<Fingerprint, u64>,
    forgotten: Counts,
    /// For each forgotten flow, the first place that it may still fill, so that none can begin again
    /// under a later time.
    floors: HashMap<FlowId, u64>,
}

struct Flow {
    summary: FlowSummary,
    horizon: Option<Timestamp>,
    /// The places before this one were forgotten with an earlier part of the flow.
    floor: u64,
    seen: Window,
    presence: Presence,
    outline: Outline,
    pieces: Pieces,
    /// In the order in which they were learnt.
    contexts: Vec<Arc<Context>>,
}

pub(super) enum Novelty {
    New {
        has_new_context: bool,
        /// Its block is in the outline, so further packets of it need not be compared again.
        may_cache: bool,
    },
    Seen,
    TooOld,
    /// Its block contradicts another.
    Conflicting,
    /// Its block is too old to be compared with the others.
    Forgotten,
}

impl Flows {
    pub(super) fn context_of(&self, claim: &Claim) -> Option<&Context> {
        let is_meant = |flow: &&Flow| {
            let FlowId { key, number } = flow.summary.id;
            (hint_of(key), number) == (claim.hint, claim.block.flow)
        };
        let contexts = self.recent_first.iter().filter(is_meant).flat_map(|flow| &flow.contexts);
        contexts.map(|context| &**context).find(|context| context.period == claim.period)
    }

    /// Records a packet that has verified under `context`. `statement` is the hash of what its block
    /// signs, unless that block has been admitted before.
    pub(super) fn note(
        &mut self,
        claim: &Claim,
        context: &Arc<Context>,
        statement: Option<Hash>,
        hearing: Hearing,
    ) -> Novelty {
        let id = FlowId { key: context.key, number: claim.block.flow };
        let Some(at) = self.recent_first.iter().position(|flow| flow.summary.id == id) else {
            let mut flow = Flow::new(id, claim, context);
            flow.horizon = self.horizons.get(&id.key).copied();
            flow.floor = self.floors.get(&id).copied().unwrap_or_default();
            let novelty = flow.note(claim, context, statement, hearing);
            if matches!(novelty, Novelty::New { .. }) {
                self.recent_first.insert(0, flow);
                self.forget_excess();
            }
            return novelty;
        };
        let novelty = self.recent_first[at].note(claim, context, statement, hearing);
        if at > 0 && matches!(novelty, Novelty::New { .. }) {
            self.recent_first[..=at].rotate_right(1);
            self.forget_excess();
        }
        novelty
    }

    /// [`note`](Self::note) for another packet of the block that was last noted as new, which passed
    /// all the checks on blocks then. Returns whether the packet is new. If not, nothing has changed.
    #[inline]
    pub(super) fn note_another(&mut self, block: &Block, leaf: &Leaf, now: Timestamp) -> bool {
        let (flow, place) = (&mut self.recent_first[0], block.first + u64::from(leaf.index));
        if flow.seen.insert(place) != Some(true) {
            return false;
        }
        flow.pieces.note(place, leaf.piece);
        flow.presence.note_packet(place, now);
        flow.summary.sequences.start = flow.presence.start();
        flow.summary.verified += 1;
        true
    }

    /// How many packets are yet to come of blocks that were still arriving at `since` or later.
    pub(super) fn awaited(&self, since: Timestamp) -> u64 {
        let of_flow = |flow: &Flow| flow.presence.awaited(&flow.summary.sequences, since);
        self.recent_first.iter().map(of_flow).sum()
    }

    /// Takes the [`awaited`](Self::awaited) packets out of their flows, which then have no end.
    pub(super) fn leave(&mut self, since: Timestamp) {
        for Flow { summary, presence, .. } in &mut self.recent_first {
            let awaited = presence.awaited(&summary.sequences, since);
            summary.sequences.end -= awaited;
            summary.has_ended &= awaited == 0;
        }
    }

    pub(super) fn summaries(&self) -> impl Iterator<Item = &FlowSummary> {
        self.recent_first.iter().map(|flow| &flow.summary)
    }

    /// The key and the latest period of everything that was delivered, forgotten flows included. A
    /// key may come more than once.
    pub(super) fn latest_periods(&self) -> impl Iterator<Item = (Fingerprint, u64)> {
        let remembered = self.summaries().map(|summary| (summary.id.key, *summary.periods.end()));
        remembered.chain(self.forgotten_periods.iter().map(|(key, period)| (*key, *period)))
    }

    pub(super) fn add_to(&self, counts: &mut Counts) {
        let Counts { lost, before_joining, flows, unfinished_flows, .. } = self.forgotten;
        (counts.lost, counts.before_joining) = (lost, before_joining);
        (counts.flows, counts.unfinished_flows) = (flows, unfinished_flows);
        counts.lacks_a_piece = self.forgotten.lacks_a_piece;
        self.recent_first.iter().for_each(|flow| add(flow, counts));
    }

    fn forget_excess(&mut self) {
        if let Some(overtaken) = self.recent_first.get_mut(BUSY_FLOWS) {
            overtaken.outline.shrink();
        }
        for flow in self.recent_first.drain(MAX_FLOWS.min(self.recent_first.len())..) {
            let summary = &flow.summary;
            let horizon = self.horizons.entry(summary.id.key).or_insert(Timestamp::MIN);
            *horizon = *summary.times.end().max(horizon);
            let latest = self.forgotten_periods.entry(summary.id.key).or_default();
            *latest = *summary.periods.end().max(latest);
            add(&flow, &mut self.forgotten);
            if self.floors.len() < MAX_FLOORS || self.floors.contains_key(&summary.id) {
                let floor = if summary.has_ended { u64::MAX } else { summary.sequences.end };
                self.floors.insert(summary.id, floor);
            } else if summary.has_ended {
                // Nothing would show it if this flow went on.
                self.forgotten.unfinished_flows += 1;
            }
        }
    }
}

impl Flow {
    fn new(id: FlowId, claim: &Claim, context: &Context) -> Self {
        let summary = FlowSummary {
            id,
            name: context.name.to_vec(),
            periods: claim.period..=claim.period,
            times: claim.block.time..=claim.block.time,
            sequences: claim.block.first..claim.block.first,
            verified: 0,
            has_ended: false,
        };
        let (seen, outline, pieces, contexts) = Default::default();
        let presence = Presence::new(&claim.block);
        Self { summary, horizon: None, floor: 0, seen, presence, outline, pieces, contexts }
    }

    fn note(
        &mut self,
        claim: &Claim,
        context: &Arc<Context>,
        statement: Option<Hash>,
        hearing: Hearing,
    ) -> Novelty {
        let (block, summary) = (&claim.block, &self.summary);
        let end = block.end();
        if self.horizon.is_some_and(|horizon| block.time <= horizon) {
            return Novelty::TooOld;
        }
        if block.first < self.floor {
            return Novelty::Forgotten;
        }
        let fit = match statement {
            Some(_) if *context.name != *summary.name => Fit::Conflicts,
            Some(statement) => self.outline.admit(block, statement),
            None => Fit::Fits,
        };
        if fit == Fit::Conflicts {
            return Novelty::Conflicting;
        }
        let is_new = match &claim.body {
            Body::Root(_) => end > summary.sequences.end || block.is_last && !summary.has_ended,
            Body::Leaf(_) if fit == Fit::Unknown && self.seen.reaches(block.first) => {
                return Novelty::Forgotten;
            }
            Body::Leaf(_) if fit == Fit::Unknown => return Novelty::TooOld,
            Body::Leaf(leaf) => match self.seen.insert(block.first + u64::from(leaf.index)) {
                Some(true) => {
                    self.pieces.note(block.first + u64::from(leaf.index), leaf.piece);
                    true
                }
                Some(false) => return Novelty::Seen,
                None => return Novelty::TooOld,
            },
        };
        let has_new_context = self.learn(context);
        if !is_new && !has_new_context {
            return Novelty::Seen;
        }
        let FlowSummary { periods, times, sequences, verified, has_ended, .. } = &mut self.summary;
        *periods = claim.period.min(*periods.start())..=claim.period.max(*periods.end());
        *times = block.time.min(*times.start())..=block.time.max(*times.end());
        self.presence.note(claim, hearing);
        *sequences = self.presence.start()..end.max(sequences.end);
        *verified += u64::from(matches!(claim.body, Body::Leaf(_)));
        *has_ended |= block.is_last;
        Novelty::New { has_new_context, may_cache: fit == Fit::Fits }
    }

    /// Stores `context` and returns `true`, unless the flow has one for that period already. When
    /// the list is full the oldest entry goes, but never that of the latest period, so replays of
    /// old periods cannot evict it.
    fn learn(&mut self, context: &Arc<Context>) -> bool {
        if self.contexts.iter().rev().any(|known| known.period == context.period) {
            return false;
        }
        if self.contexts.len() == MAX_CONTEXTS {
            self.contexts
                .remove(usize::from(self.contexts[0].period == *self.summary.periods.end()));
        }
        self.contexts.push(Arc::clone(context));
        true
    }
}

fn add(Flow { summary, pieces, .. }: &Flow, counts: &mut Counts) {
    counts.lacks_a_piece |= pieces.lack_one(summary.has_ended);
    counts.lost = counts.lost.saturating_add(summary.lost());
    counts.before_joining = counts.before_joining.saturating_add(summary.sequences.start);
    counts.flows += 1;
    counts.unfinished_flows += u64::from(!summary.has_ended);
}
