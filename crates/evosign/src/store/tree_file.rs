//! The witnesses' tree on the disk. It holds no secret.
//!
//! Its rows are the nodes in the order in which they were completed, without those inside a run of
//! constant leaves. So whatever a crash leaves of an append is still a true, smaller tree.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use super::rows::Rows;
use crate::hash::Hash;
use crate::merkle::sparse::{Frontier, MAX_SIZE, Node, Nodes, constant, is_consistent};
use crate::{Error, Fingerprint, Result};

/// A key's tree, as large as it was when it was opened.
#[derive(Debug)]
pub struct TreeFile {
    rows: Rows,
    frontier: Frontier,
}

impl TreeFile {
    /// Reads the tree in the record `folder`, and syncs it, so that no power cut can take back a
    /// size that a witness has seen. Returns `None` if there is none.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let tree = Self::open(folder, false)?;
        if let Some(tree) = &tree {
            tree.rows.sync()?;
        }
        Ok(tree)
    }

    /// The key whose periods the leaves belong to.
    pub fn key(&self) -> Fingerprint {
        self.rows.key
    }

    /// How many periods the key has left.
    pub fn size(&self) -> u64 {
        self.frontier.size()
    }

    /// The root.
    pub fn root(&self) -> Hash {
        self.frontier.root()
    }

    /// The proof that this tree extends its own first `old` leaves. It is checked before it is
    /// returned, since a witness takes a wrong one for a conflict.
    pub fn proof_from(&self, old: u64) -> Result<Vec<Hash>> {
        let proof = self.consistency(old, self.size())?;
        let old = (old, self.frontier_at(old)?.root());
        if !is_consistent(old, (self.size(), self.root()), &proof) {
            return Err(self.rows.damaged());
        }
        Ok(proof)
    }

    /// Starts a tree that knows of the leaves of `frontier` only what that does.
    pub(crate) fn create(folder: &Path, key: Fingerprint, frontier: &Frontier) -> Result<Self> {
        let rows = Rows::create(&path_in(folder), key, frontier.size(), &frontier.nodes())?;
        Ok(Self { rows, frontier: frontier.clone() })
    }

    pub(crate) fn open(folder: &Path, for_writing: bool) -> Result<Option<Self>> {
        let Some(mut rows) = Rows::open(&path_in(folder), for_writing)? else { return Ok(None) };
        let is_top =
            |node: Node| node.end <= MAX_SIZE && u32::from(node.level) == node.end.trailing_zeros();
        rows.drop_last_while(|row| !row.is_some_and(is_top))?;
        let last = rows.between(rows.len.saturating_sub(1), rows.len)?.pop();
        let size = last.map_or(0, |node| node.end);
        if size < rows.first {
            return Err(rows.damaged());
        }
        let mut tree = Self { rows, frontier: Frontier::default() };
        tree.frontier = tree.frontier_at(size)?;
        Ok(Some(tree))
    }

    /// Writes the tree in `folder` anew, with only the largest subtrees of its first `size` leaves.
    pub(crate) fn forget_before(self, folder: &Path, size: u64) -> Result<()> {
        if size <= self.rows.first || size > self.size() {
            return Ok(());
        }
        let mut nodes = self.frontier_at(size)?.nodes();
        nodes.extend(self.rows.between(self.rows.place_of(size + 1, 0)?, self.rows.len)?);
        let (path, owner) =
            (path_in(folder), folder.metadata().map_err(Error::io("open", folder))?);
        Rows::create(&path, self.key(), size, &nodes)?;
        // If root does this, the file must still belong to the reporter.
        chown(&path, Some(owner.uid()), Some(owner.gid())).ok();
        Ok(())
    }

    /// Whether this tree had that `root` when it had `size` leaves.
    pub(crate) fn had_root(&self, size: u64, root: Hash) -> bool {
        size <= self.size() && self.frontier_at(size).is_ok_and(|then| then.root() == root)
    }

    pub(crate) fn check_key(&self, key: Fingerprint) -> Result<()> {
        self.rows.check_key(key)
    }

    pub(crate) fn frontier(&self) -> &Frontier {
        &self.frontier
    }

    /// Appends, durably, those of `nodes` that the file lacks. They must lead up to `frontier`.
    pub(crate) fn extend(&mut self, nodes: &[Node], frontier: &Frontier) -> Result<()> {
        let new = &nodes[nodes.partition_point(|node| node.end <= self.size())..];
        if !new.is_empty() {
            self.rows.append(new)?;
            self.frontier = frontier.clone();
        }
        Ok(())
    }
}

impl Nodes for TreeFile {
    fn node(&self, end: u64, level: u8) -> Result<Hash> {
        let place = self.rows.place_of(end, level)?;
        match self.rows.between(place, place + 1)?[..] {
            [node] if (node.end, node.level) == (end, level) => Ok(node.hash),
            [_] if end > self.rows.first => Ok(constant(level)),
            _ => Err(Error::malformed(
                "record for witnesses",
                format!(
                    "it lacks the periods before {}: put the older file `tree` back, and report before the key is used again",
                    self.rows.first
                ),
            )),
        }
    }
}

pub(super) fn path_in(folder: &Path) -> PathBuf {
    folder.join("tree")
}
