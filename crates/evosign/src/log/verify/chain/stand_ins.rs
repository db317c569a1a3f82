//! The chain's tree as a host has it that lacked some seals when it made their leaves.
//!
//! Invariant: the host's record is not trusted. Of its leaves, only a stand-in can take the place of a
//! seal's own, since a stand-in commits to no other seal.

use crate::Fingerprint;
use crate::hash::Hash;
use crate::merkle::sparse::{Frontier, Nodes, constant, leaf_of_signatures};
use crate::store::TreeFile;

/// This many leaves are compared with the record at once.
const BATCH: usize = 4096;

pub(super) struct Tree {
    key: Fingerprint,
    record: Option<TreeFile>,
    frontier: Frontier,
    /// The seals' own leaves that follow `frontier`.
    waiting: Vec<Hash>,
}

impl Tree {
    /// `start` is the tree before the first seal.
    pub(super) fn new(key: Fingerprint, record: Option<TreeFile>, start: Frontier) -> Self {
        Self { key, record, frontier: start, waiting: Vec::new() }
    }

    pub(super) fn push(&mut self, leaf: Hash) {
        self.waiting.push(leaf);
        if self.waiting.len() == BATCH {
            self.settle();
        }
    }

    /// The root with one more leaf, which is always the seal's own. That seal links to all earlier ones,
    /// so the root vouches for those with stand-ins too.
    pub(super) fn root_with(&mut self, last: Hash) -> Hash {
        self.settle();
        let mut frontier = self.frontier.clone();
        frontier.push(last, &mut Vec::new());
        frontier.root()
    }

    fn settle(&mut self) {
        let (leaves, mut own) = (std::mem::take(&mut self.waiting), self.frontier.clone());
        leaves.iter().for_each(|leaf| own.push(*leaf, &mut Vec::new()));
        let record = self.record.as_ref().filter(|record| own.size() <= record.size());
        let Some(record) = record.filter(|it| it.frontier_at(own.size()).is_ok_and(|it| it != own))
        else {
            self.frontier = own;
            return;
        };
        for leaf in leaves {
            let period = self.frontier.size();
            let stand_ins = [constant(0), leaf_of_signatures(self.key, period, Vec::new())];
            let stand_in = record.node(period + 1, 0).ok().filter(|it| stand_ins.contains(it));
            self.frontier.push(stand_in.unwrap_or(leaf), &mut Vec::new());
        }
    }
}
