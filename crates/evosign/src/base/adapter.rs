//! Presents a [`BaseScheme`] as a [`Construction`] whose proof is its public key.
//!
//! Every call that gives a base scheme a secret goes through here, and is followed by zeroing
//! the stack that it used.

use std::sync::Arc;

use evosign_sys::{Secret, scrubbed};

use super::ed25519::Ed25519;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::plugin::{BaseKey, BaseScheme};
use crate::scheme::Wrap;
use crate::scheme::construction::{Construction, Leaf, Links, Shape, State};
use crate::scheme::seed::Seed;
use crate::scheme::work::Work;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Base {
    scheme: Arc<dyn BaseScheme>,
    shape: Shape,
    /// Cardano uses an Ed25519 public key as a tree node, unhashed.
    key_is_root: bool,
}

pub(crate) struct BaseState {
    base: Base,
    key: Box<dyn BaseKey>,
    period: u64,
    /// `period` has been erased by [`State::retire`]. A base key can erase a period only by
    /// evolving, so `key` is already at `period + 1`.
    retired: bool,
}

impl Base {
    pub(crate) fn new(scheme: Arc<dyn BaseScheme>) -> Result<Self> {
        if scheme.periods() == 0 {
            return Err(Error::base("a base scheme needs at least one period"));
        }
        let bytes = scheme.public_key_len().saturating_add(scheme.signature_len());
        let shape = Shape::new(scheme.periods().into(), 1, bytes, 1)?;
        Ok(Self { scheme, shape, key_is_root: false })
    }

    pub(crate) fn cardano_leaf(wrap: Wrap) -> Result<Self> {
        Ok(Self { key_is_root: true, ..Self::new(wrap(Arc::new(Ed25519)))? })
    }

    fn root_of(&self, public_key: &[u8]) -> Hash {
        match public_key.try_into() {
            Ok(root) if self.key_is_root => root,
            _ => Tag::BASE_ROOT.hash(&[public_key]),
        }
    }

    fn make_key(
        &self,
        make: impl FnOnce() -> Result<Box<dyn BaseKey>>,
    ) -> Result<Box<dyn BaseKey>> {
        let key = scrubbed(self.scheme.stack_usage(), make)?;
        if key.public_key().len() != self.scheme.public_key_len() {
            return Err(Error::base("a base scheme made a public key of the wrong length"));
        }
        Ok(key)
    }

    fn generate_key(&self, seed: &Seed, work: &Work) -> Result<Box<dyn BaseKey>> {
        let key =
            self.make_key(|| self.scheme.generate_unless_cancelled(seed.expose(), work.progress))?;
        work.progress.add(1);
        Ok(key)
    }
}

impl Construction for Base {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn root(&self, seed: &Seed, work: &Work) -> Result<Hash> {
        Ok(self.root_of(self.generate_key(seed, work)?.public_key()))
    }

    fn generate(&self, seed: Seed, period: u64, work: &Work) -> Result<Box<dyn State>> {
        let key = self.generate_key(&seed, work)?;
        let mut state = BaseState { base: self.clone(), key, period: 0, retired: false };
        state.advance(period, work)?;
        Ok(Box::new(state))
    }

    fn generate_cost(&self, _period: u64) -> u64 {
        1
    }

    fn restore(&self, period: u64, saved: &mut Reader) -> Result<Box<dyn State>> {
        let retired = saved.flag()?;
        let key_period = period + u64::from(retired);
        if key_period >= self.shape.periods {
            return Err(saved.malformed("a base key is past its last period"));
        }
        let secret = saved.sized()?;
        let key = self.make_key(|| self.scheme.restore(secret, key_period))?;
        Ok(Box::new(BaseState { base: self.clone(), key, period, retired }))
    }

    fn resolve<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        _links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)> {
        let public_key = proof.take(self.scheme.public_key_len())?;
        Ok((self.root_of(public_key), Leaf { scheme: &*self.scheme, public_key, period }))
    }
}

impl BaseState {
    pub(crate) fn expose_secret(&self) -> &[u8] {
        self.key.expose_secret()
    }

    fn evolve_key(&mut self, to: u64) -> Result<()> {
        if to == self.period + u64::from(self.retired) {
            return Ok(());
        }
        scrubbed(self.base.scheme.stack_usage(), || self.key.evolve_to(to))
    }
}

impl State for BaseState {
    fn root(&self) -> Hash {
        self.base.root_of(self.key.public_key())
    }

    fn write_proof(&self, out: &mut Vec<u8>) {
        out.put(self.key.public_key());
    }

    fn sign(&self, message: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let scheme = &self.base.scheme;
        let start = out.len();
        out.resize(start + scheme.signature_len(), 0);
        scrubbed(scheme.signing_stack_usage(), || self.key.sign(message, &mut out[start..]))
    }

    fn advance(&mut self, to: u64, _work: &Work) -> Result<()> {
        self.evolve_key(to)?;
        (self.period, self.retired) = (to, false);
        Ok(())
    }

    fn advance_cost(&self, _to: u64) -> u64 {
        0
    }

    fn retire(&mut self) -> Result<()> {
        self.evolve_key(self.period + 1)?;
        self.retired = true;
        Ok(())
    }

    fn save(&self, out: &mut Secret) {
        out.put_u8(self.retired.into());
        out.put_sized(self.key.expose_secret());
    }
}
