//! What a key file keeps once it is enrolled with witnesses, and the record that follows from that.
//!
//! Invariants: a period's leaf is saved in the same slot as the key that has left the period, and
//! reaches the tree on the disk only after the old slot is wiped. No trouble with the record keeps
//! a key from evolving.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, sync_folder_of};

use super::paths::with_suffix;
use super::rows::{self, ROW_LEN, Rows};
use super::tree_file::{self, TreeFile};
use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::merkle::sparse::{Frontier, MAX_SIZE, Node, leaf_of_signatures};
use crate::{Error, Fingerprint, Result};

const VERSION: u8 = 1;
const SIGNATURES: &str = "signatures";
/// A file in the record, which tells the reporter that the key has found itself to be a copy.
pub(crate) const COPY_MARK: &str = "copy";

pub(super) struct Enrolment {
    pub(super) folder: PathBuf,
    key: Fingerprint,
    /// The tree of the periods that the key has left.
    frontier: Frontier,
    /// A tree that was on the disk, and the nodes that lead from it to `frontier`.
    written: Frontier,
    unwritten: Vec<Node>,
    /// The current period has signed.
    has_signed: bool,
    /// A counter key's signatures, between making them and evolving.
    just_signed: Vec<Hash>,
}

impl Enrolment {
    /// For a key at `period`. Its earlier periods get constant leaves.
    pub(super) fn new(folder: PathBuf, key: Fingerprint, period: u64) -> Result<Self> {
        check_period(period)?;
        if let Some(tree) = TreeFile::open(&folder, false)? {
            tree.check_key(key)?;
            return Err(Error::copy_used(why_older_than_record(&folder, key).unwrap_or_default()));
        }
        let (frontier, written, unwritten, just_signed) = Default::default();
        let mut new =
            Self { folder, key, frontier, written, unwritten, has_signed: false, just_signed };
        new.advance(period);
        Ok(new)
    }

    pub(super) fn from_bytes(folder: PathBuf, key: Fingerprint, bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new("key file", bytes);
        reader.version(VERSION)?;
        let (frontier, written) = (Frontier::read(&mut reader)?, Frontier::read(&mut reader)?);
        let unwritten: Option<_> = reader.sized()?.chunks(ROW_LEN).map(rows::decode).collect();
        let unwritten = unwritten.ok_or_else(|| reader.malformed("its tree is damaged"))?;
        let has_signed = reader.flag()?;
        reader.finish()?;
        Ok(Self { folder, key, frontier, written, unwritten, has_signed, just_signed: Vec::new() })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        self.frontier.write(&mut bytes);
        self.written.write(&mut bytes);
        bytes.put_sized(&rows::encode(&self.unwritten));
        bytes.put_u8(self.has_signed.into());
        bytes
    }

    /// Notes the `signatures` of a counter key, which must evolve next.
    pub(super) fn note_only_signatures(&mut self, signatures: Vec<Hash>) -> Result<()> {
        // A lone signature is its own list, which spares the commonest case a sync.
        if signatures.len() > 1 {
            self.list(&signatures, self.frontier.size())?;
        }
        self.just_signed = signatures;
        Ok(())
    }

    /// Notes more `signatures` of a scheduled key. Returns whether they are the period's first, so
    /// that the key must be saved.
    pub(super) fn note_more_signatures(&mut self, signatures: &[Hash]) -> Result<bool> {
        if signatures.is_empty() {
            return Ok(false);
        }
        self.list(signatures, self.frontier.size() + 1)?;
        Ok(!std::mem::replace(&mut self.has_signed, true))
    }

    /// Gives every period before `period` its leaf. The key must be saved next.
    pub(super) fn advance(&mut self, period: u64) {
        let (current, size) = (self.frontier.size(), period.min(MAX_SIZE));
        if size == current {
            return;
        }
        let mut signatures = std::mem::take(&mut self.just_signed);
        let has_signed = std::mem::take(&mut self.has_signed);
        if has_signed {
            // If the list is lost, the leaf says so, and those signatures get no receipts.
            signatures = signatures_of(&self.folder, current).unwrap_or_default();
        }
        if has_signed || !signatures.is_empty() {
            self.frontier
                .push(leaf_of_signatures(self.key, current, signatures), &mut self.unwritten);
        }
        self.frontier.skip_to(size, &mut self.unwritten);
    }

    /// Brings the tree on the disk up to the saved key. Fails with [`Error::CopyUsed`] if that tree
    /// is ahead of the key, or has another history.
    pub(super) fn write_tree(&mut self) -> Result<()> {
        let found = match TreeFile::open(&self.folder, true) {
            Err(Error::Malformed { .. }) => None,
            found => found?,
        };
        if let Some(tree) = &found {
            tree.check_key(self.key)?;
        }
        let mut tree = match found.filter(|tree| tree.size() >= self.written.size()) {
            Some(tree) => tree,
            None => self.start_tree_anew()?,
        };
        let written = self.written.nodes();
        let is_ours = |node: &Node| written.contains(node) || self.unwritten.contains(node);
        if tree.frontier().nodes().iter().all(is_ours) {
            tree.extend(&self.unwritten, &self.frontier)?;
        }
        let mark = self.folder.join(COPY_MARK);
        if *tree.frontier() != self.frontier {
            let (period, folder, size) = (self.frontier.size(), self.folder.display(), tree.size());
            let reason = format!(
                "this one is at period {period}, and {folder} has another history, up to period {size}"
            );
            NewFile::replace(&mark, 0o644, reason.as_bytes()).ok();
            return Err(Error::copy_used(reason));
        } else if mark.exists() {
            std::fs::remove_file(&mark).map_err(Error::io("delete", &mark))?;
        }
        (self.written, self.unwritten) = (self.frontier.clone(), Vec::new());
        Ok(())
    }

    /// Replaces a tree that is missing, damaged or behind. It is kept as `tree.old`, or `tree.old.old`
    /// and so on.
    fn start_tree_anew(&self) -> Result<TreeFile> {
        create_folder(&self.folder)?;
        let path = tree_file::path_in(&self.folder);
        if path.exists() {
            let mut old = path.clone();
            while old.exists() {
                old = with_suffix(&old, ".old");
            }
            std::fs::rename(&path, old).map_err(Error::io("rename", &path))?;
        }
        TreeFile::create(&self.folder, self.key, &self.written)
    }

    /// Lists `signatures` under the current period, in place of any from period `stale_from` on.
    fn list(&self, signatures: &[Hash], stale_from: u64) -> Result<()> {
        let path = self.folder.join(SIGNATURES);
        let mut rows = match Rows::open(&path, true)? {
            Some(rows) => rows,
            None => {
                create_folder(&self.folder)?;
                Rows::create(&path, self.key, 0, &[])?
            }
        };
        rows.check_key(self.key)?;
        rows.drop_last_while(|row| row.is_none_or(|row| row.end >= stale_from))?;
        let row = |hash: &Hash| Node { end: self.frontier.size(), level: 0, hash: *hash };
        rows.append(&signatures.iter().map(row).collect::<Vec<_>>())
    }
}

/// Why a `key` that is not enrolled is an old copy, if the record in `folder` shows that.
pub(super) fn why_older_than_record(folder: &Path, key: Fingerprint) -> Option<String> {
    let tree = TreeFile::open(folder, false).ok()??;
    (tree.key() == key)
        .then(|| format!("this one is from before its enrolment, as {} shows", folder.display()))
}

/// Refuses a period whose leaf no witness would take.
pub(super) fn check_period(period: u64) -> Result<()> {
    if period < MAX_SIZE {
        return Ok(());
    }
    Err(Error::Limit { what: "periods of an enrolled key", limit: MAX_SIZE })
}

/// The signatures that the record in `folder` lists for `period`, as leaves. A counter key's lone
/// signature is not listed.
pub(crate) fn signatures_of(folder: &Path, period: u64) -> Result<Vec<Hash>> {
    let Some(rows) = Rows::open(&folder.join(SIGNATURES), false)? else { return Ok(Vec::new()) };
    let listed = rows.between(rows.place_of(period, 0)?, rows.place_of(period, 1)?)?;
    Ok(listed.into_iter().map(|row| row.hash).collect())
}

/// Makes the folder of a record, unless it is there.
pub(crate) fn create_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let created = DirBuilder::new().recursive(true).mode(0o750).create(folder);
    created.and_then(|()| sync_folder_of(folder)).map_err(Error::io("create", folder))
}
