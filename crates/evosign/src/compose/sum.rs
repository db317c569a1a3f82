//! The sum of two schemes (Malkin, Micciancio, Miner): all periods of one, then all of the other.
//!
//! Invariant: only the seed of the right key is kept, and only until that key is made.

use std::sync::Arc;

use evosign_sys::Secret;

use super::segments::{Frame, Place, Segmented, inconsistent};
use super::tree::Draft;
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::scheme::construction::{Construction, Leaf, Links, Shape, State};
use crate::scheme::seed::{Seed, Side, Suite};
use crate::scheme::work::Work;

#[derive(Clone)]
pub(crate) struct Sum {
    halves: [Arc<dyn Construction>; 2],
    shape: Shape,
}

impl Sum {
    pub(crate) fn new(left: Arc<dyn Construction>, right: Arc<dyn Construction>) -> Result<Self> {
        let (a, b) = (left.shape(), right.shape());
        let shape = Shape::new(
            u128::from(a.periods) + u128::from(b.periods),
            a.root_cost.saturating_add(b.root_cost),
            a.signature_bytes.max(b.signature_bytes) + size_of::<Hash>(),
            a.checks.max(b.checks),
        )?;
        Ok(Self { halves: [left, right], shape })
    }

    fn locate(&self, period: u64) -> Place {
        let [left, right] = self.halves.each_ref().map(|half| half.shape().periods);
        match period.checked_sub(left) {
            None => Place { index: 0, offset: period, span: left },
            Some(offset) => Place { index: 1, offset, span: right },
        }
    }

    fn half(&self, index: u64) -> &dyn Construction {
        &*self.halves[index as usize]
    }

    fn cheaper_half(&self) -> u64 {
        self.half(0).shape().root_cost.min(self.half(1).shape().root_cost)
    }
}

impl Construction for Sum {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn root(&self, seed: &Seed, work: &Work) -> Result<Hash> {
        let (left, right) = seed.split(Suite::Native);
        let roots = work.join(
            self.cheaper_half(),
            || self.half(0).root(&left, work),
            || self.half(1).root(&right, work),
        )?;
        Ok(Suite::Native.parent(&roots.into()))
    }

    fn generate(&self, seed: Seed, period: u64, work: &Work) -> Result<Box<dyn State>> {
        let place = self.locate(period);
        let side = Side::of(place.index, 0);
        let (left, right) = seed.split(Suite::Native);
        let [own_seed, other_seed] = side.arrange(left, right);
        let other = self.half(1 - place.index);
        let (child, (other_root, draft)) = work.join(
            self.cheaper_half(),
            || self.half(place.index).generate(own_seed, place.offset, work),
            || Draft::whole(other, &other_seed, work),
        )?;
        let roots = side.arrange(child.root(), other_root);
        let right = (side == Side::Left).then_some((other_seed, draft));
        Ok(Segmented::boxed(SumFrame { sum: self.clone(), roots, right }, period, child))
    }

    fn generate_cost(&self, period: u64) -> u64 {
        let place = self.locate(period);
        let own = self.half(place.index).generate_cost(place.offset);
        own.saturating_add(self.half(1 - place.index).shape().root_cost)
    }

    fn restore(&self, period: u64, saved: &mut Reader) -> Result<Box<dyn State>> {
        let index = self.locate(period).index;
        let roots = [saved.array()?, saved.array()?];
        let right = match index {
            0 => Some((Seed::read(saved)?, Draft::restore(self.half(1), saved)?)),
            _ => None,
        };
        let frame = SumFrame { sum: self.clone(), roots, right };
        Segmented::restore(frame, period, self.half(index), saved)
    }

    fn resolve<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)> {
        let place = self.locate(period);
        let (own, leaf) = self.half(place.index).resolve(place.offset, proof, links)?;
        let roots = Side::of(place.index, 0).arrange(own, proof.array()?);
        Ok((Suite::Native.parent(&roots), leaf))
    }
}

struct SumFrame {
    sum: Sum,
    roots: [Hash; 2],
    /// The right key's seed and public nodes, while the left key is in use.
    right: Option<(Seed, Draft)>,
}

impl Frame for SumFrame {
    fn locate(&self, period: u64) -> Place {
        self.sum.locate(period)
    }

    fn root(&self) -> Hash {
        Suite::Native.parent(&self.roots)
    }

    fn write_proof(&self, out: &mut Vec<u8>) {
        out.put(&self.roots[usize::from(self.right.is_some())]);
    }

    fn enter(&mut self, place: Place, work: &Work) -> Result<Box<dyn State>> {
        let (seed, draft) = self.right.take().ok_or_else(inconsistent)?;
        let child = draft.generate(self.sum.half(1), seed, place.offset, work)?;
        if child.root() == self.roots[1] { Ok(child) } else { Err(inconsistent()) }
    }

    fn enter_cost(&self, place: Place) -> u64 {
        let draft = self.right.as_ref().map(|(_, draft)| draft);
        draft.map_or(0, |draft| draft.generate_cost(self.sum.half(1), place.offset))
    }

    fn save(&self, out: &mut Secret) {
        out.put(self.roots.as_flattened());
        if let Some((seed, draft)) = &self.right {
            out.put(seed.expose());
            draft.save(out);
        }
    }
}
