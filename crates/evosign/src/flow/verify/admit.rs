//! What becomes of a packet that is known to be signed: it is delivered if it is new to its flow.

use super::authenticate::{Evidence, Passed};
use super::flows::Novelty;
use super::presence::Hearing;
use super::{Arrival, Outcome, Received, Rejection, Verifier};
use crate::flow::wire::{Body, Claim};
use crate::{Partial, Timestamp, Verified};

/// What became of a packet, and whether held packets should be tried again.
pub(super) struct Handled {
    pub(super) outcome: Outcome,
    /// The packet's flow had no context for its period until now.
    pub(super) has_new_context: bool,
}

impl Handled {
    pub(super) fn without_new_context(outcome: Outcome) -> Self {
        Self { outcome, has_new_context: false }
    }
}

impl Verifier {
    /// Records an authenticated packet in its flow, and delivers it unless it was seen before.
    pub(super) fn admit(
        &mut self,
        (wire, claim): (&[u8], &Claim),
        Passed { context, check, by }: Passed,
        arrival: Arrival,
        now: Timestamp,
        deliver: &mut impl FnMut(Received<'_>),
    ) -> Handled {
        let statement = match &by {
            Evidence::Cache(_) => None,
            Evidence::Signature { statement, .. } => Some(*statement),
        };
        let hearing = Hearing { time: arrival.time, joined_at: self.options.joined_at };
        let novelty = self.flows.note(claim, &context, statement, hearing);
        let Novelty::New { has_new_context, may_cache } = novelty else {
            if let Evidence::Signature { took, .. } = by {
                self.budget.waste(arrival.source, took);
            }
            return Handled::without_new_context(outcome_of_old(&novelty, claim));
        };

        self.shortcut.close();
        if let Some(source) = arrival.source {
            self.budget.reserve_for(source);
        }
        let cached_at = match by {
            Evidence::Cache(place) => Some(place),
            Evidence::Signature { block, .. } if may_cache && self.options.cache => {
                self.blocks.insert(block)
            }
            Evidence::Signature { .. } => None,
        };
        let Body::Leaf(leaf) = &claim.body else {
            deliver(Received::Announcement(wire));
            return Handled { outcome: Outcome::Announced, has_new_context };
        };
        let packet = context.packet(&claim.block, leaf, wire);
        match check {
            Some(check) => {
                self.counts.partly_verified += 1;
                deliver(Received::Partial(Partial::new(packet, check)));
            }
            None => {
                if let Some(cached_at) = cached_at {
                    self.shortcut.open(claim, cached_at, now);
                }
                deliver(Received::Verified(Verified::new(packet, claim.period)));
            }
        }
        Handled { outcome: Outcome::Accepted, has_new_context }
    }
}

/// The outcome for a signed packet that brings nothing new.
fn outcome_of_old(novelty: &Novelty, claim: &Claim) -> Outcome {
    match (novelty, &claim.body) {
        (Novelty::Forgotten, _) => Outcome::Dropped,
        (Novelty::Conflicting, _) => Outcome::Rejected(Rejection::Conflicting),
        (Novelty::TooOld, _) => Outcome::Rejected(Rejection::Replayed),
        (_, Body::Root(_)) => Outcome::Announced,
        (_, Body::Leaf(_)) => Outcome::Duplicate,
    }
}
