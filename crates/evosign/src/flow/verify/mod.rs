//! The receiving end.
//!
//! Invariant: only a packet that verifies and is new changes what is remembered of blocks and
//! flows. The caches never make a packet pass that would fail without them.

mod blocks;
mod budget;
mod flows;
mod held;
mod options;
mod outline;
mod pieces;
mod report;
mod verdict;
mod window;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use evosign_sys::TwoLanes;

pub use options::VerifyOptions;
pub use report::{Counts, FlowId, FlowSummary, Outcome, Packet, Received, Rejection};
pub use verdict::{Gap, Reception, Verdict};

use super::wire::{Body, Claim, Leaf, hint_of};
use crate::hash::{Hash, Tag};
use crate::key::{Check, Purpose, is_before_theft};
use crate::{Fingerprint, Partial, Signature, Timestamp, TrustedKey, TrustedKeys, Verified};
use blocks::{Blocks, KnownBlock};
use budget::Budget;
use flows::{Flows, Novelty};
use held::Held;

/// Checks the packets of any number of flows, in any order, in bounded memory.
pub struct Verifier {
    keys: Vec<TrustedKey>,
    options: VerifyOptions,
    blocks: Blocks,
    flows: Flows,
    held: Held,
    counts: Counts,
    lanes: TwoLanes,
    budget: Budget,
    /// Keys that have since been replaced showed that packets of a stolen period were delivered.
    was_stolen_by_earlier_keys: bool,
    /// The same for a retired period.
    was_retired_by_earlier_keys: bool,
}

/// What a compact packet leaves out: the feed's name and the period's proof. It is learnt only from
/// a packet that carried both and verified.
struct Context {
    key: Fingerprint,
    name: Box<[u8]>,
    period: u64,
    proof: Arc<[u8]>,
}

/// What authenticating a packet has established.
struct Passed {
    context: Arc<Context>,
    /// `None` if every level has been checked.
    check: Option<Arc<Check>>,
    /// If the packet's block was not in the cache: that block, the hash of what it signs, and the time
    /// its check took.
    block: Option<(KnownBlock, Hash, Duration)>,
}

/// What became of a packet, and whether held packets should be tried again.
struct Handled {
    outcome: Outcome,
    /// The packet's flow had no [`Context`] for its period until now.
    has_new_context: bool,
}

impl Handled {
    fn without_new_context(outcome: Outcome) -> Self {
        Self { outcome, has_new_context: false }
    }
}

impl Verifier {
    /// Accepts the flows of any of `keys`, in the periods before their thefts.
    pub fn new(keys: impl IntoIterator<Item = TrustedKey>, options: VerifyOptions) -> Self {
        let (blocks, flows, held, counts, lanes, budget) = Default::default();
        Self {
            keys: each_once(keys),
            options,
            blocks,
            flows,
            held,
            counts,
            lanes,
            budget,
            was_stolen_by_earlier_keys: false,
            was_retired_by_earlier_keys: false,
        }
    }

    /// Replaces the trusted keys. Packets that were already delivered still count as duplicates.
    /// If their key is now stolen or missing, the [`verdict`](Self::verdict) says so. No later
    /// change of keys takes back a verdict of stolen.
    pub fn set_keys(&mut self, keys: impl IntoIterator<Item = TrustedKey>) {
        self.was_stolen_by_earlier_keys = self.has_delivered_stolen();
        self.was_retired_by_earlier_keys = self.has_delivered_retired();
        self.keys = each_once(keys);
        self.blocks = Blocks::default();
    }

    /// Changes [`VerifyOptions::level`]. A cached block is checked up to the new level when its
    /// next packet arrives.
    pub fn set_level(&mut self, level: u32) {
        self.options.level = level;
    }

    /// Checks one packet, and calls `deliver` with it if it passes and is new. If it brings a
    /// period's proof, held packets that waited for that proof are checked and delivered too.
    pub fn receive(
        &mut self,
        packet: &[u8],
        now: Timestamp,
        mut deliver: impl FnMut(Received<'_>),
    ) -> Outcome {
        self.receive_parsed(packet, Claim::parse(packet).ok().as_ref(), now, &mut deliver)
    }

    /// [`receive`](Self::receive) for each of `packets`, and quicker: it hashes two at a time.
    pub fn receive_all<'a>(
        &mut self,
        packets: impl IntoIterator<Item = &'a [u8]>,
        now: Timestamp,
        mut deliver: impl FnMut(Received<'_>),
    ) {
        let mut packets = packets.into_iter().fuse();
        while let Some(first) = packets.next() {
            let Some(second) = packets.next() else {
                self.receive(first, now, deliver);
                return;
            };
            let mut claims = [Claim::parse(first).ok(), Claim::parse(second).ok()];
            if let [
                Some(Claim { body: Body::Leaf(first), .. }),
                Some(Claim { body: Body::Leaf(second), .. }),
            ] = &mut claims
            {
                Leaf::hash_both([first, second], &mut self.lanes);
            }
            self.receive_parsed(first, claims[0].as_ref(), now, &mut deliver);
            self.receive_parsed(second, claims[1].as_ref(), now, &mut deliver);
        }
    }

    /// What has become of the packets so far.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts { held: self.held.len() as u64, ..self.counts };
        self.flows.add_to(&mut counts);
        counts
    }

    /// The 256 flows that were last heard from, the most recent first.
    pub fn flows(&self) -> impl Iterator<Item = &FlowSummary> {
        self.flows.summaries()
    }

    fn receive_parsed(
        &mut self,
        packet: &[u8],
        claim: Option<&Claim>,
        now: Timestamp,
        deliver: &mut impl FnMut(Received<'_>),
    ) -> Outcome {
        let Handled { outcome, has_new_context } =
            match claim.map(|claim| (claim, self.authenticate(claim, now))) {
                None => Handled::without_new_context(Outcome::Rejected(Rejection::Malformed)),
                Some((claim, Ok(passed))) => self.admit(packet, claim, passed, deliver),
                Some((claim, Err(Outcome::Held))) => {
                    self.counts.dropped += self.held.push(held::label_of(claim), packet);
                    Handled::without_new_context(Outcome::Held)
                }
                Some((_, Err(outcome))) => Handled::without_new_context(outcome),
            };
        self.counts.note(outcome);
        // Retry the packets that waited for this proof. Held packets are compact and bring no proof
        // themselves, so this recurses only once.
        if let Some(claim) = claim.filter(|claim| has_new_context && claim.context.is_some()) {
            for held in self.held.take(held::label_of(claim)) {
                self.receive_parsed(&held, Claim::parse(&held).ok().as_ref(), now, deliver);
            }
        }
        outcome
    }

    fn authenticate(&mut self, claim: &Claim, now: Timestamp) -> Result<Passed, Outcome> {
        self.screen(claim, now).map_err(Outcome::Rejected)?;
        let level = self.options.level;
        if let Some(block) = self.blocks.find(claim) {
            let admitted = block.raise(level) && block.admit(&claim.body);
            let passed = Passed {
                context: Arc::clone(&block.context),
                check: block.check.clone(),
                block: None,
            };
            return if admitted {
                Ok(passed)
            } else {
                Err(Outcome::Rejected(Rejection::BadSignature))
            };
        }

        let (name, proof) = match claim.context {
            Some((name, proof)) => (name.into(), proof.into()),
            None => {
                let context = self.flows.context_of(claim).ok_or(Outcome::Held)?;
                (context.name.clone(), Arc::clone(&context.proof))
            }
        };
        if self.budget.is_spent(self.options.budget, now) {
            return Err(Outcome::Dropped);
        }

        let start = Instant::now();
        let root = match &claim.body {
            Body::Root(root) => *root,
            Body::Leaf(leaf) => {
                claim.block.shape().root_above(leaf.index, leaf.hash(), leaf.siblings)
            }
        };
        let statement = claim.block.statement(&name, &root);
        let signature = Signature { period: claim.period, proof, leaf: claim.signature.to_vec() };
        let signed_by = |trusted: &TrustedKey| {
            let check =
                trusted.key().check_to_level(Purpose::Flow, &statement, &signature, level).ok()?;
            Some((trusted.key().fingerprint(), check))
        };
        let signer = self
            .candidates(claim)
            .filter(|key| key.check_period(claim.period).is_ok())
            .find_map(signed_by);
        let Some((key, check)) = signer else {
            self.budget.waste(start.elapsed());
            return Err(Outcome::Rejected(Rejection::BadSignature));
        };
        let context = Arc::new(Context { key, name, period: claim.period, proof: signature.proof });
        let check = Some(check).filter(|check| !check.is_complete());
        let block = KnownBlock::new(claim, root, Arc::clone(&context), check.clone());
        Ok(Passed {
            context,
            check,
            block: Some((block, Tag::CONTENT.hash(&[&statement]), start.elapsed())),
        })
    }

    /// Rejects a packet by what it claims (key, period, feed name and time), before any signature
    /// check. That is safe: if the claim is false, the packet would fail anyway.
    fn screen(&self, claim: &Claim, now: Timestamp) -> Result<(), Rejection> {
        let age = now.duration_since(claim.block.time).unsigned_abs();
        let names = claim.context.map(|(name, _)| name).zip(self.options.name.as_deref());
        if self.candidates(claim).next().is_none() {
            Err(Rejection::OtherKey)
        } else if !self.candidates(claim).any(|key| is_before_theft(claim.period, key.stolen_at()))
        {
            Err(Rejection::Stolen)
        } else if self.candidates(claim).all(|key| key.check_period(claim.period).is_err()) {
            Err(Rejection::Retired)
        } else if names.is_some_and(|(claimed, wanted)| claimed != wanted.as_bytes()) {
            Err(Rejection::OtherName)
        } else if self.options.max_age.is_some_and(|max_age| age > max_age) {
            Err(Rejection::Stale)
        } else {
            Ok(())
        }
    }

    fn candidates(&self, claim: &Claim) -> impl Iterator<Item = &TrustedKey> {
        let hint = claim.hint;
        self.keys.iter().filter(move |trusted| hint_of(trusted.key().fingerprint()) == hint)
    }

    /// Records an authenticated packet in its flow, and delivers it unless it was seen before.
    fn admit(
        &mut self,
        wire: &[u8],
        claim: &Claim,
        Passed { context, check, block }: Passed,
        deliver: &mut impl FnMut(Received<'_>),
    ) -> Handled {
        let novelty =
            self.flows.note(claim, &context, block.as_ref().map(|(_, statement, _)| *statement));
        match (&novelty, block) {
            (Novelty::New { may_cache: true, .. }, Some((block, ..))) if self.options.cache => {
                self.blocks.insert(block)
            }
            (Novelty::New { .. }, _) => {}
            (_, Some((.., time))) => self.budget.waste(time),
            _ => {}
        }
        let has_new_context = match novelty {
            Novelty::New { has_new_context, .. } => has_new_context,
            Novelty::Seen if matches!(claim.body, Body::Root(_)) => {
                return Handled::without_new_context(Outcome::Announced);
            }
            Novelty::Seen => return Handled::without_new_context(Outcome::Duplicate),
            Novelty::Forgotten => return Handled::without_new_context(Outcome::Dropped),
            Novelty::Conflicting => {
                return Handled::without_new_context(Outcome::Rejected(Rejection::Conflicting));
            }
            Novelty::TooOld => {
                return Handled::without_new_context(Outcome::Rejected(Rejection::Replayed));
            }
        };
        let Body::Leaf(leaf) = &claim.body else {
            deliver(Received::Announcement(wire));
            return Handled { outcome: Outcome::Announced, has_new_context };
        };
        let packet = Packet {
            payload: leaf.payload,
            flow: FlowId { key: context.key, number: claim.block.flow },
            name: &context.name,
            sequence: claim.block.first + u64::from(leaf.index),
            time: claim.block.time,
            piece: leaf.piece[0],
            last_piece: leaf.piece[1],
            wire,
        };
        self.counts.partly_verified += u64::from(check.is_some());
        deliver(match check {
            Some(check) => Received::Partial(Partial::new(packet, check)),
            None => Received::Verified(Verified::new(packet, claim.period)),
        });
        Handled { outcome: Outcome::Accepted, has_new_context }
    }
}

/// Removes duplicates from `keys`. A key that is listed twice keeps its earlier theft and retirement.
fn each_once(keys: impl IntoIterator<Item = TrustedKey>) -> Vec<TrustedKey> {
    // The only error is that there is no key.
    TrustedKeys::new(keys).map_or_else(|_| Vec::new(), |keys| keys.keys().to_vec())
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("counts", &self.counts()).finish_non_exhaustive()
    }
}
