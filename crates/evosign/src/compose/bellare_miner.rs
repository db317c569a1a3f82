//! The Bellare-Miner tree: every node has a key, which certifies those of its two children.
//!
//! Invariant: an inner key is erased once it has certified. What remains is the current leaf and
//! the right siblings along its path.

use std::sync::Arc;

use evosign_sys::Secret;

use super::seed_tree::Node;
use super::segments::{Frame, Place, Segmented, inconsistent};
use super::{certificate, checked_height};
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::scheme::construction::{Construction, Leaf, Links, Shape, State};
use crate::scheme::seed::{Seed, Side, Suite};
use crate::scheme::work::Work;

#[derive(Clone)]
pub(crate) struct BellareMiner {
    height: u32,
    child: Arc<dyn Construction>,
    shape: Shape,
}

/// The secrets of one node.
struct NodeKey {
    key: Box<dyn State>,
    /// Splits into the seeds of the two children.
    below: Seed,
}

/// One step of the path from the root to the current leaf.
#[derive(Default)]
struct Link {
    certificate: Vec<u8>,
    /// The right sibling and its certificate, where the path turns left.
    waiting: Option<(NodeKey, Vec<u8>)>,
}

impl BellareMiner {
    pub(crate) fn new(height: u64, child: Arc<dyn Construction>) -> Result<Self> {
        let height = checked_height(height, u64::BITS - 1)?;
        let Shape { periods, root_cost, signature_bytes, checks } = child.shape();
        let keys = height as usize + 1;
        let periods = u128::from(periods) << height;
        let shape = Shape::new(periods, root_cost, keys * signature_bytes, keys * checks)?;
        Ok(Self { height, child, shape })
    }

    fn locate(&self, period: u64) -> Place {
        Place::uniform(period, self.child.shape().periods)
    }

    fn open(&self, seed: &Seed, period: u64, work: &Work) -> Result<NodeKey> {
        let (key_seed, below) = seed.split(Suite::Native);
        Ok(NodeKey { key: self.child.generate(key_seed, period, work)?, below })
    }

    /// The base keys made on the way down from a node at `level`, whose own key exists.
    fn descent_cost(&self, level: u32, place: Place) -> u64 {
        let certifier = self.child.generate_cost(0);
        (0..level).fold(0, |cost: u64, level| {
            let waiting = if Side::of(place.index, level) == Side::Left { certifier } else { 0 };
            let own = if level == 0 { self.child.generate_cost(place.offset) } else { certifier };
            cost.saturating_add(own).saturating_add(waiting)
        })
    }
}

/// A leaf starts at the period asked for; a key that only certifies uses its first.
fn first_period(level: u32, place: Place) -> u64 {
    if level == 0 { place.offset } else { 0 }
}

fn statement(node: Node, root: &Hash) -> Vec<u8> {
    let position = [u64::from(node.level).to_be_bytes(), node.index.to_be_bytes()];
    Tag::BMTREE_CERTIFICATE.prefix(&[position.as_flattened(), root])
}

impl Construction for BellareMiner {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn root(&self, seed: &Seed, work: &Work) -> Result<Hash> {
        self.child.root(&seed.child(Suite::Native, Side::Left), work)
    }

    fn generate(&self, seed: Seed, period: u64, work: &Work) -> Result<Box<dyn State>> {
        let place = self.locate(period);
        let top = self.open(&seed, first_period(self.height, place), work)?;
        let path = (0..self.height).map(|_| Link::default()).collect();
        let mut frame = PathFrame { tree: self.clone(), root: top.key.root(), leaf: 0, path };
        let leaf = frame.descend(top, self.height, place, work)?;
        Ok(Segmented::boxed(frame, period, leaf))
    }

    fn generate_cost(&self, period: u64) -> u64 {
        let place = self.locate(period);
        let top = self.child.generate_cost(first_period(self.height, place));
        top.saturating_add(self.descent_cost(self.height, place))
    }

    fn restore(&self, period: u64, saved: &mut Reader) -> Result<Box<dyn State>> {
        let leaf = self.locate(period).index;
        let root = saved.array()?;
        let mut path = Vec::new();
        for level in 0..self.height {
            let mut link = Link { certificate: saved.sized()?.to_vec(), waiting: None };
            if Side::of(leaf, level) == Side::Left {
                let node =
                    NodeKey { key: self.child.restore(0, saved)?, below: Seed::read(saved)? };
                link.waiting = Some((node, saved.sized()?.to_vec()));
            }
            path.push(link);
        }
        let frame = PathFrame { tree: self.clone(), root, leaf, path };
        Segmented::restore(frame, period, &*self.child, saved)
    }

    fn resolve<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)> {
        let place = self.locate(period);
        let (mut root, leaf) = self.child.resolve(place.offset, proof, links)?;
        for level in 0..self.height {
            let statement = statement(Node::above(place.index, level), &root);
            root = certificate::read(&*self.child, 0, statement, proof, links)?;
        }
        Ok((root, leaf))
    }
}

struct PathFrame {
    tree: BellareMiner,
    root: Hash,
    leaf: u64,
    /// By level, from the leaf up.
    path: Vec<Link>,
}

impl PathFrame {
    /// Makes and certifies the keys on the path from `parent`, which is at `from_level`, down to
    /// `place`, and their right siblings. Returns the leaf's key.
    fn descend(
        &mut self,
        mut parent: NodeKey,
        from_level: u32,
        place: Place,
        work: &Work,
    ) -> Result<Box<dyn State>> {
        for level in (0..from_level).rev() {
            let make = |node: Node, period| {
                let seed = parent.below.child(Suite::Native, Side::of(node.index, 0));
                let child = self.tree.open(&seed, period, work)?;
                let statement = statement(node, &child.key.root());
                certificate::issue(&*parent.key, &statement).map(|issued| (child, issued))
            };
            let node = Node::above(place.index, level);
            let (own, certificate) = make(node, first_period(level, place))?;
            let waiting = if node.is_right() { None } else { Some(make(node.sibling(), 0)?) };
            self.path[level as usize] = Link { certificate, waiting };
            parent = own;
        }
        self.leaf = place.index;
        Ok(parent.key)
    }

    /// The level at which the path to the later leaf `place` leaves the current path. The right
    /// sibling that waits at that level is an ancestor of that leaf, or the leaf itself.
    fn fork(&self, place: Place) -> u32 {
        (self.leaf ^ place.index).ilog2()
    }
}

impl Frame for PathFrame {
    fn locate(&self, period: u64) -> Place {
        self.tree.locate(period)
    }

    fn root(&self) -> Hash {
        self.root
    }

    fn write_proof(&self, out: &mut Vec<u8>) {
        self.path.iter().for_each(|link| out.put(&link.certificate));
    }

    fn enter(&mut self, place: Place, work: &Work) -> Result<Box<dyn State>> {
        let level = self.fork(place);
        let link = &mut self.path[level as usize];
        let (mut node, certificate) = link.waiting.take().ok_or_else(inconsistent)?;
        link.certificate = certificate;
        if first_period(level, place) > 0 {
            node.key.advance(place.offset, work)?;
        }
        self.descend(node, level, place, work)
    }

    fn enter_cost(&self, place: Place) -> u64 {
        match (self.fork(place), &self.path[0].waiting) {
            (0, Some((leaf, _))) if place.offset > 0 => leaf.key.advance_cost(place.offset),
            (level, _) => self.tree.descent_cost(level, place),
        }
    }

    fn save(&self, out: &mut Secret) {
        out.put(&self.root);
        for link in &self.path {
            out.put_sized(&link.certificate);
            if let Some((node, certificate)) = &link.waiting {
                node.key.save(out);
                out.put(node.below.expose());
                out.put_sized(certificate);
            }
        }
    }
}
