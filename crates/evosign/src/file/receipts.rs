//! Makes the receipts of signatures, from a key's record.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::FileSignature;
use super::destination::{Destination, Found};
use crate::hash::Hash;
use crate::magic::Kind;
use crate::merkle::Inclusion;
use crate::merkle::sparse::{Nodes, leaf_of_signatures};
use crate::store::{TreeFile, read_small, signatures_of};
use crate::witness::parts::{Cosigned, Note, Record};
use crate::witness::{Policy, Receipt};
use crate::{Error, Result};

/// Makes receipts. It is quickest if the signatures of a period come together.
pub struct Receipts<'a> {
    record: &'a Record,
    tree: &'a TreeFile,
    policy: &'a Policy,
    cosigned: &'a Cosigned,
    last: Option<Period>,
}

/// What the receipts of one period share.
struct Period {
    in_tree: Inclusion,
    note: Note,
    leaf: Hash,
    /// The listed signatures, if they are what `leaf` commits to.
    paths: HashMap<Hash, Inclusion>,
}

impl<'a> Receipts<'a> {
    /// Each receipt gets the earliest checkpoint in `cosigned` that will do.
    pub fn new(
        record: &'a Record,
        tree: &'a TreeFile,
        policy: &'a Policy,
        cosigned: &'a Cosigned,
    ) -> Self {
        Self { record, tree, policy, cosigned, last: None }
    }

    /// Returns `None` if no quorum has cosigned the signature's period yet. Fails with
    /// [`Error::NotWitnessed`] if the signature can never get a receipt.
    pub fn of(&mut self, signature: &FileSignature) -> Result<Option<Receipt>> {
        let (key, number) = (self.tree.key(), signature.claimed_period());
        if signature.claimed_fingerprint() != key {
            return Err(Error::NotWitnessed { reason: "it is the signature of another key" });
        }
        if self.last.as_ref().is_none_or(|last| last.in_tree.index != number) {
            self.last = self.period(number)?;
        }
        let Some(period) = &self.last else { return Ok(None) };
        let leaf = signature.leaf();
        let in_period = match period.paths.get(&leaf) {
            Some(path) => path.clone(),
            None if leaf_of_signatures(key, number, vec![leaf]) == period.leaf => {
                Inclusion::of(vec![leaf], 0)
            }
            None => {
                let reason = "the record lacks it: it is older than the enrolment, or a copy of the key made it";
                return Err(Error::NotWitnessed { reason });
            }
        };
        Ok(Some(Receipt { in_period, in_tree: period.in_tree.clone(), note: period.note.clone() }))
    }

    /// Whether there is a receipt of `signature` at `path` that satisfies the policy.
    pub fn has_valid_one(&self, path: &Path, signature: &FileSignature) -> bool {
        let (key, period, leaf) = (self.tree.key(), signature.claimed_period(), signature.leaf());
        Receipt::read(path)
            .is_ok_and(|receipt| receipt.check(self.policy, key, period, leaf).is_ok())
    }

    /// Fails if there is a receipt of `signature` at `path` that is not from a quorum of the policy.
    pub fn check_none_of_others(&self, path: &Path, signature: &FileSignature) -> Result<()> {
        let (key, period, leaf) = (self.tree.key(), signature.claimed_period(), signature.leaf());
        let is_of_others = |receipt: Receipt| {
            receipt.includes(key, period, leaf)
                && matches!(self.policy.time_of_quorum(&receipt.note), Ok(None))
        };
        if Receipt::read(path).is_ok_and(is_of_others) {
            let reason =
                "it has one from other witnesses, which may be older: move that away first";
            return Err(Error::NotWitnessed { reason });
        }
        Ok(())
    }

    fn period(&self, number: u64) -> Result<Option<Period>> {
        let tree = self.tree;
        let is_ours = |note: &Note| tree.had_root(note.size(), note.root());
        let Some(note) = self.cosigned.first_covering(self.policy, number, is_ours) else {
            return Ok(None);
        };
        let (leaf, listed) =
            (tree.node(number + 1, 0)?, signatures_of(self.record.folder(), number)?);
        let mut paths = HashMap::new();
        if leaf_of_signatures(tree.key(), number, listed.clone()) == leaf {
            paths.extend(listed.iter().copied().zip(Inclusion::of_all(listed.clone()).1));
        }
        Ok(Some(Period { in_tree: tree.inclusion(number, note.size())?, note, leaf, paths }))
    }
}

/// Checks that a receipt can be written to `path`. It replaces only an older receipt.
pub fn receipt_destination(path: &Path) -> Result<Destination> {
    let holds_receipt =
        || read_small(path).is_ok_and(|old| Kind::by_marks(&old) == Some(Kind::Receipt));
    match Destination::find(path).map_err(Error::io("create", path))? {
        Found::Nothing(destination) => Ok(destination),
        Found::File(destination) if holds_receipt() => Ok(destination),
        _ => Err(Error::io("create", path)(io::Error::new(
            ErrorKind::AlreadyExists,
            "something else has that name",
        ))),
    }
}
