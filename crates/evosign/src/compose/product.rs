//! The product of two schemes, and MMM, which is a product whose epochs double in length
//! (Malkin, Micciancio, Miner). In each epoch the top key certifies a fresh bottom key.
//!
//! Invariant: the top key's period is erased as soon as it has certified, so no epoch can be
//! certified twice. Bottom seeds come from a tree, so a jump does not walk the epochs.

use std::sync::Arc;

use evosign_sys::Secret;

use super::seed_tree::{Node, SeedTree};
use super::segments::{Frame, Place, Segmented, inconsistent};
use super::tree::{Draft, Tree};
use super::{certificate, checked_height};
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::scheme::construction::{Construction, Leaf, Links, Shape, State};
use crate::scheme::seed::{Seed, Side, Suite};
use crate::scheme::work::Work;

#[derive(Clone)]
pub(crate) struct Product {
    top: Arc<dyn Construction>,
    bottoms: Bottoms,
    shape: Shape,
}

#[derive(Clone)]
enum Bottoms {
    Same(Arc<dyn Construction>),
    /// Entry `i` is an iterated sum of height `i`.
    Doubling(Arc<[Tree]>),
}

impl Product {
    pub(crate) fn new(top: Arc<dyn Construction>, bottom: Arc<dyn Construction>) -> Result<Self> {
        let largest = bottom.shape();
        let periods = u128::from(top.shape().periods) * u128::from(largest.periods);
        Self::with(top, Bottoms::Same(bottom), periods, largest)
    }

    /// `epochs` is at least 1.
    pub(crate) fn mmm(epochs: u64, leaf: Arc<dyn Construction>) -> Result<Self> {
        checked_height(epochs, u64::BITS)?;
        let trees = (0..epochs).map(|height| Tree::iterated_sum(height, Arc::clone(&leaf)));
        let trees: Arc<[Tree]> = trees.collect::<Result<_>>()?;
        let periods = trees.iter().map(|tree| u128::from(tree.shape().periods)).sum();
        let largest = trees[trees.len() - 1].shape();
        let top = Arc::new(Tree::of_certifiers(epochs, leaf)?);
        Self::with(top, Bottoms::Doubling(trees), periods, largest)
    }

    fn with(
        top: Arc<dyn Construction>,
        bottoms: Bottoms,
        periods: u128,
        largest_bottom: Shape,
    ) -> Result<Self> {
        let Shape { root_cost, signature_bytes, checks, .. } = top.shape();
        let shape = Shape::new(
            periods,
            root_cost,
            signature_bytes + largest_bottom.signature_bytes,
            checks + largest_bottom.checks,
        )?;
        Ok(Self { top, bottoms, shape })
    }

    fn epochs(&self) -> u64 {
        self.top.shape().periods
    }

    fn seed_tree_height(&self) -> u32 {
        u64::BITS - (self.epochs() - 1).leading_zeros()
    }

    fn bottom(&self, epoch: u64) -> &dyn Construction {
        match &self.bottoms {
            Bottoms::Same(bottom) => &**bottom,
            Bottoms::Doubling(trees) => &trees[epoch as usize],
        }
    }

    fn bottom_after(&self, epoch: u64) -> Option<&dyn Construction> {
        (epoch + 1 < self.epochs()).then(|| self.bottom(epoch + 1))
    }

    fn locate(&self, period: u64) -> Place {
        let first = self.bottom(0).shape().periods;
        match self.bottoms {
            Bottoms::Same(_) => Place::uniform(period, first),
            Bottoms::Doubling(_) => {
                let epoch = (period / first + 1).ilog2();
                let span = first << epoch;
                Place { index: epoch.into(), offset: period - (span - first), span }
            }
        }
    }

    fn statement(&self, epoch: u64, bottom_root: &Hash) -> Vec<u8> {
        let tag = match self.bottoms {
            Bottoms::Same(_) => Tag::PRODUCT_CERTIFICATE,
            Bottoms::Doubling(_) => Tag::MMM_CERTIFICATE,
        };
        tag.prefix(&[&epoch.to_be_bytes(), bottom_root])
    }
}

impl Construction for Product {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn root(&self, seed: &Seed, work: &Work) -> Result<Hash> {
        self.top.root(&seed.child(Suite::Native, Side::Left), work)
    }

    fn generate(&self, seed: Seed, period: u64, work: &Work) -> Result<Box<dyn State>> {
        let place = self.locate(period);
        let (top_seed, bottom_seeds) = seed.split(Suite::Native);
        let mut seeds = SeedTree::new(Suite::Native, bottom_seeds, self.seed_tree_height());
        let bottom_seed = seeds.take(place.index)?;
        let (top, bottom) = work.join(
            self.shape.root_cost.min(self.bottom(place.index).shape().root_cost),
            || self.top.generate(top_seed, place.index, work),
            || self.bottom(place.index).generate(bottom_seed, place.offset, work),
        )?;
        let mut frame = ProductFrame {
            product: self.clone(),
            root: top.root(),
            epoch: place.index,
            certificate: Vec::new(),
            top: None,
            seeds,
            next: Draft::default(),
        };
        frame.certify(top, &bottom.root())?;
        Ok(Segmented::boxed(frame, period, bottom))
    }

    fn generate_cost(&self, period: u64) -> u64 {
        let place = self.locate(period);
        let bottom = self.bottom(place.index).generate_cost(place.offset);
        self.top.generate_cost(place.index).saturating_add(bottom)
    }

    fn restore(&self, period: u64, saved: &mut Reader) -> Result<Box<dyn State>> {
        let epoch = self.locate(period).index;
        let root = saved.array()?;
        let certificate = saved.sized()?.to_vec();
        let seeds = SeedTree::restore(Suite::Native, self.seed_tree_height(), epoch, saved)?;
        let (top, next) = match self.bottom_after(epoch) {
            Some(next) => (Some(self.top.restore(epoch, saved)?), Draft::restore(next, saved)?),
            None => (None, Draft::default()),
        };
        let product = self.clone();
        let frame = ProductFrame { product, root, epoch, certificate, top, seeds, next };
        Segmented::restore(frame, period, self.bottom(epoch), saved)
    }

    fn resolve<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)> {
        let Place { index: epoch, offset, .. } = self.locate(period);
        let (bottom_root, leaf) = self.bottom(epoch).resolve(offset, proof, links)?;
        let statement = self.statement(epoch, &bottom_root);
        Ok((certificate::read(&*self.top, epoch, statement, proof, links)?, leaf))
    }
}

struct ProductFrame {
    product: Product,
    root: Hash,
    epoch: u64,
    certificate: Vec<u8>,
    /// The top key, with its period `epoch` already erased. `None` in the last epoch, when it has
    /// nothing left to certify.
    top: Option<Box<dyn State>>,
    seeds: SeedTree,
    /// The public nodes made so far of the next epoch's key.
    next: Draft,
}

impl ProductFrame {
    fn certify(&mut self, mut top: Box<dyn State>, bottom_root: &Hash) -> Result<()> {
        let statement = self.product.statement(self.epoch, bottom_root);
        self.certificate = certificate::issue(&*top, &statement)?;
        if self.product.bottom_after(self.epoch).is_some() {
            top.retire()?;
            self.top = Some(top);
        }
        Ok(())
    }
}

impl Frame for ProductFrame {
    fn locate(&self, period: u64) -> Place {
        self.product.locate(period)
    }

    fn root(&self) -> Hash {
        self.root
    }

    fn write_proof(&self, out: &mut Vec<u8>) {
        out.put(&self.certificate);
    }

    fn enter(&mut self, place: Place, work: &Work) -> Result<Box<dyn State>> {
        let next = std::mem::take(&mut self.next);
        let draft = if place.index == self.epoch + 1 { next } else { Draft::default() };
        self.epoch = place.index;
        let seed = self.seeds.take(place.index)?;
        let bottom = draft.generate(self.product.bottom(place.index), seed, place.offset, work)?;

        let mut top = self.top.take().ok_or_else(inconsistent)?;
        top.advance(place.index, work)?;
        self.certify(top, &bottom.root())?;
        Ok(bottom)
    }

    fn enter_cost(&self, place: Place) -> u64 {
        let draft = if place.index == self.epoch + 1 { &self.next } else { &Draft::default() };
        let bottom = draft.generate_cost(self.product.bottom(place.index), place.offset);
        self.top.as_ref().map_or(0, |top| top.advance_cost(place.index)).saturating_add(bottom)
    }

    fn work_ahead(&mut self, place: Place, work: &Work) -> Result<()> {
        let next = self.product.bottom_after(self.epoch);
        let Some(tree) = next.and_then(Tree::of) else { return Ok(()) };
        let seed = self.seeds.derive(Node { level: 0, index: self.epoch + 1 })?;
        self.next.extend(tree, &seed, place.remaining(), work)
    }

    fn save(&self, out: &mut Secret) {
        out.put(&self.root);
        out.put_sized(&self.certificate);
        self.seeds.save(out);
        if let Some(top) = &self.top {
            top.save(out);
            self.next.save(out);
        }
    }
}
