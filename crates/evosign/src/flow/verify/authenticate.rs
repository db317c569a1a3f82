//! Whether a packet is signed by a trusted key, whatever has been seen of its flow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::blocks::KnownBlock;
use super::{Arrival, Context, Outcome, Rejection, Verifier, is_stale};
use crate::flow::wire::{Claim, hint_of};
use crate::hash::{Hash, Tag};
use crate::key::{Check, Purpose, is_before_theft};
use crate::{Signature, Timestamp, TrustedKey};

/// What authenticating a packet has established.
pub(super) struct Passed {
    pub(super) context: Arc<Context>,
    /// `None` if every level has been checked.
    pub(super) check: Option<Arc<Check>>,
    pub(super) by: Evidence,
}

/// How a packet's block is known to be signed.
pub(super) enum Evidence {
    /// It is in the cache, at this place.
    Cache(usize),
    /// Its signature has just been checked.
    Signature {
        block: KnownBlock,
        /// The hash of what it signs.
        statement: Hash,
        took: Duration,
    },
}

impl Verifier {
    pub(super) fn authenticate(
        &mut self,
        claim: &Claim,
        Arrival { source, .. }: Arrival,
        now: Timestamp,
    ) -> Result<Passed, Outcome> {
        self.screen(claim, now).map_err(Outcome::Rejected)?;
        let level = self.options.level;
        if let Some(place) = self.blocks.find(claim) {
            let block = self.blocks.at(place);
            if !(block.raise(level) && block.admit(&claim.body)) {
                return Err(Outcome::Rejected(Rejection::BadSignature));
            }
            let (context, check) = (Arc::clone(&block.context), block.check.clone());
            return Ok(Passed { context, check, by: Evidence::Cache(place) });
        }

        if claim.context.is_none() && self.flows.context_of(claim).is_none() {
            return Err(Outcome::Held);
        }
        if !self.budget.allows(source, now) {
            return Err(Outcome::Dropped);
        }
        let start = Instant::now();
        self.check_signature(claim, start).ok_or_else(|| {
            self.budget.waste(source, start.elapsed());
            Outcome::Rejected(Rejection::BadSignature)
        })
    }

    fn check_signature(&self, claim: &Claim, start: Instant) -> Option<Passed> {
        let (name, proof): (Box<[u8]>, _) = match claim.context {
            Some((name, proof)) => (name.into(), proof.into()),
            None => {
                let context = self.flows.context_of(claim)?;
                (context.name.clone(), Arc::clone(&context.proof))
            }
        };
        let (root, level) = (claim.root(), self.options.level);
        let statement = claim.block.statement(&name, &root);
        let signature = Signature { period: claim.period, proof, leaf: claim.signature.to_vec() };
        let signed_by = |trusted: &TrustedKey| {
            let check =
                trusted.key().check_to_level(Purpose::Flow, &statement, &signature, level).ok()?;
            Some((trusted.key().fingerprint(), check))
        };
        let (key, check) = self
            .candidates(claim)
            .filter(|key| key.check_period(claim.period).is_ok())
            .find_map(signed_by)?;
        let context = Arc::new(Context { key, name, period: claim.period, proof: signature.proof });
        let check = Some(check).filter(|check| !check.is_complete());
        let by = Evidence::Signature {
            block: KnownBlock::new(claim, root, Arc::clone(&context), check.clone()),
            statement: Tag::CONTENT.hash(&[&statement]),
            took: start.elapsed(),
        };
        Some(Passed { context, check, by })
    }

    /// Whether `packet` is one whole packet of a trusted key, stolen or not. Nothing is recorded.
    pub(in crate::flow) fn is_signed(&self, packet: &[u8]) -> bool {
        let Ok(claim) = Claim::parse(packet) else { return false };
        let known = self.flows.context_of(&claim).map(|context| (&*context.name, &*context.proof));
        let Some((name, proof)) = claim.context.or(known) else { return false };
        let statement = claim.block.statement(name, &claim.root());
        let signature =
            Signature { period: claim.period, proof: proof.into(), leaf: claim.signature.to_vec() };
        self.candidates(&claim)
            .any(|trusted| trusted.key().check(Purpose::Flow, &statement, &signature).is_ok())
    }

    /// Rejects a packet by what it claims (key, period, feed name and time), before any signature
    /// check. That is safe: if the claim is false, the packet would fail anyway.
    fn screen(&self, claim: &Claim, now: Timestamp) -> Result<(), Rejection> {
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
        } else if is_stale(&claim.block, now, self.options.max_age) {
            Err(Rejection::Stale)
        } else {
            Ok(())
        }
    }

    fn candidates(&self, claim: &Claim) -> impl Iterator<Item = &TrustedKey> {
        let hint = claim.hint;
        self.keys.iter().filter(move |trusted| hint_of(trusted.key().fingerprint()) == hint)
    }
}
