//! Reads a folder of seals for its reporter, and keeps the tree up to date with it.
//!
//! Invariant: a seal enters the tree only if it verifies and is durable, so neither damage nor a
//! power cut can make the host's tree differ from what a witness has seen.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::excerpt::{self, leaf_of_seal};
use crate::hash::Hash;
use crate::log::format::record::Record as Seal;
use crate::log::format::segment::{self, Contents, Segment};
use crate::log::signatures::map_verified;
use crate::log::stamp::Stamp;
use crate::log::status::last_seal;
use crate::merkle::sparse::{Frontier, MAX_SIZE, Node, Nodes, leaf_of_signatures};
use crate::store::{TreeFile, open_regular};
use crate::witness::parts::Record;
use crate::{Error, Fingerprint, Registry, Result, VerifyingKey};

/// Of a gap in the chain, this many periods are marked as lost, and the rest count as skipped.
const MAX_LOST: u64 = 1 << 16;
/// No further excerpt is added to a report of this many bytes.
const FULL_REPORT: usize = 256 << 10;

/// One chain of seals, and its record.
pub struct SealReader {
    seals: PathBuf,
    record: Record,
    key: Fingerprint,
    /// The segment that was read last, and its file's stamp then.
    cached: Option<(PathBuf, Stamp, Arc<Contents>)>,
}

impl SealReader {
    /// Opens the folder `seals`, which must have a seal or a record.
    pub fn open(seals: &Path) -> Result<Self> {
        let record = Record::of_seals(seals)?;
        let key = match TreeFile::open(record.folder(), false)? {
            Some(tree) => tree.key(),
            None => last_seal(seals)?.ok_or_else(no_seal)?.checkpoint.fingerprint(),
        };
        Ok(Self { seals: seals.to_owned(), record, key, cached: None })
    }

    /// Where the record is.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The id of the chain's key.
    pub fn fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// The chain's key, as its seals have it.
    pub fn key(&mut self) -> Result<VerifyingKey> {
        for segment in segment::list(&self.seals)?.iter().rev() {
            if let Some(key) = key_in(&self.read_own(segment)?.unwrap_or_default())? {
                return Ok(key);
            }
        }
        Err(no_seal())
    }

    /// Adds the new seals to the tree, and returns whether one of them has an alarm. Fails with
    /// [`Error::CopyUsed`] if the folder has gone back, or has another seal than the tree.
    pub fn catch_up(&mut self) -> Result<bool> {
        let _lock = self.record.lock()?;
        let mut tree = match TreeFile::open(self.record.folder(), true)? {
            Some(tree) => tree,
            None => self.start_tree()?,
        };
        tree.check_key(self.key)?;
        let (known, mut in_folder, mut has_alarm, mut is_torn) = (tree.size(), 0, false, false);
        // The tree's last two seals are read again. The last may be torn, until the sealer mends it.
        let first = known.saturating_sub(2);
        for segment in self.segments_from(first)? {
            let Some(contents) = self.read_own(&segment)? else { continue };
            in_folder = in_folder.max(contents.records.last().map_or(0, |last| last.period() + 1));
            is_torn = contents.torn || !contents.damage.is_empty();
            let (mut frontier, mut nodes) = (tree.frontier().clone(), Vec::new());
            for (seal, leaf) in self.verified(&contents, first)? {
                let period = seal.period();
                if period >= frontier.size() {
                    self.fill_gap(&mut frontier, period, &mut nodes)?;
                    frontier.push(leaf, &mut nodes);
                    has_alarm |= seal.alarms().next().is_some();
                } else if period < known && tree.node(period + 1, 0)? != leaf {
                    return Err(Error::copy_used(format!(
                        "seal {period} in the folder is not the one that was there before"
                    )));
                }
            }
            tree.extend(&nodes, &frontier)?;
        }
        if in_folder + 1 == known && is_torn {
            return Err(Error::Unsupported("the newest seal is torn: `evosign log seal` mends it"));
        } else if in_folder < known {
            return Err(Error::copy_used(format!(
                "the folder had {known} seals, and has only {in_folder} now"
            )));
        }
        Ok(has_alarm)
    }

    /// Frees the tree's nodes before the seal `first`, unless a witness still needs a proof from there.
    pub(in crate::log) fn forget_before(&self, first: u64) -> Result<()> {
        let (Some(policy), _lock) = (self.record.policy()?, self.record.lock()?) else {
            return Ok(());
        };
        let cosigned = self.record.checkpoints(self.key)?;
        let sizes = policy
            .witnesses()
            .iter()
            .filter_map(|witness| cosigned.largest(&policy, witness, None));
        let first = sizes.map(|sighting| sighting.size).fold(first, u64::min);
        self.record.tree()?.forget_before(self.record.folder(), first)
    }

    /// The excerpts of the seals from period `first` on that have an alarm, and of the newest seal
    /// in `tree`. If that is much, only the first few are returned.
    pub fn excerpts(&mut self, first: u64, tree: &TreeFile) -> Result<Vec<Vec<u8>>> {
        let (mut excerpts, mut len) = (Vec::new(), 0);
        for segment in self.segments_from(first)? {
            let Some(contents) = self.read_own(&segment)? else { continue };
            for seal in
                contents.records.iter().filter(|seal| (first..tree.size()).contains(&seal.period()))
            {
                let period = seal.period();
                let is_wanted = period + 1 == tree.size() || seal.alarms().next().is_some();
                if is_wanted
                    && tree.node(period + 1, 0)?
                        == leaf_of_seal(self.key, &seal.content(), &seal.signature)
                {
                    let excerpt = excerpt::of(seal, &tree.inclusion(period, tree.size())?);
                    len += excerpt.len();
                    excerpts.push(excerpt);
                }
                if len >= FULL_REPORT {
                    return Ok(excerpts);
                }
            }
        }
        Ok(excerpts)
    }

    /// A lost tree can be made again only from all the seals. Any other would look like a copy's.
    fn start_tree(&self) -> Result<TreeFile> {
        let lacks_start = segment::list(&self.seals)?.first().is_some_and(|it| it.first_period > 0);
        if lacks_start && self.record.policy()?.is_some() {
            return Err(Error::Unsupported(
                "the witnesses' tree is missing, and so are the oldest seals: put the file `witness/tree` back",
            ));
        }
        TreeFile::create(self.record.folder(), self.key, &Frontier::default())
    }

    /// Gives leaves to the periods before `period` whose seals were gone before they were read. A
    /// chain whose start is gone at its enrolment has constant ones there.
    fn fill_gap(&self, frontier: &mut Frontier, period: u64, nodes: &mut Vec<Node>) -> Result<()> {
        let cosigned =
            || self.record.last_checkpoint(self.key).ok().flatten().map_or(0, |note| note.size());
        if period > frontier.size() && cosigned() > frontier.size() {
            // A stand-in for a leaf that witnesses have seen would look like a copy's.
            return Err(Error::Unsupported(
                "the witnesses' tree is missing or behind, and a seal that it needs is damaged or gone: put that seal or the file `witness/tree` back",
            ));
        }
        if frontier.size() > 0 {
            for lost in frontier.size()..period.min(frontier.size() + MAX_LOST) {
                frontier.push(leaf_of_signatures(self.key, lost, Vec::new()), nodes);
            }
        }
        frontier.skip_to(period, nodes);
        Ok(())
    }

    /// The seals from period `first` on that verify, with their leaves.
    fn verified<'a>(&self, contents: &'a Contents, first: u64) -> Result<Vec<(&'a Seal, Hash)>> {
        let Some(key) = key_in(contents)? else { return Ok(Vec::new()) };
        let wanted =
            contents.records.iter().filter(|seal| (first..MAX_SIZE).contains(&seal.period()));
        let wanted: Vec<_> = wanted.collect();
        let leaf =
            |seal: &Seal, content: &[u8]| leaf_of_seal(key.fingerprint(), content, &seal.signature);
        let leaves = map_verified(&wanted, &key, |_| true, leaf);
        Ok(wanted.into_iter().zip(leaves).filter_map(|(seal, leaf)| Some((seal, leaf?))).collect())
    }

    /// The segment that would hold `period`, and all later ones.
    fn segments_from(&self, period: u64) -> Result<Vec<Segment>> {
        let mut segments = segment::list(&self.seals)?;
        Ok(segments.split_off(segment::place_of(period, &segments)))
    }

    /// Reads a segment, and syncs it. Returns `None` if it is not of this chain's key.
    fn read_own(&mut self, segment: &Segment) -> Result<Option<Arc<Contents>>> {
        let path = segment.seals();
        let file = open_regular(&path).map_err(Error::io("open", &path))?;
        let stamp = Stamp::of(&file.metadata().map_err(Error::io("read", &path))?);
        let contents =
            match self.cached.take().filter(|cached| (&cached.0, cached.1) == (&path, stamp)) {
                Some((.., contents)) => contents,
                None => {
                    let contents = segment.read()?;
                    file.sync_data().map_err(Error::io("sync", &path))?;
                    Arc::new(contents)
                }
            };
        self.cached = Some((path, stamp, Arc::clone(&contents)));
        Ok(Some(contents).filter(|contents| contents.fingerprint() == Some(self.key)))
    }
}

fn key_in(contents: &Contents) -> Result<Option<VerifyingKey>> {
    contents.key.as_deref().map(|key| VerifyingKey::from_bytes(key, &Registry::new())).transpose()
}

fn no_seal() -> Error {
    Error::Unsupported("the folder has no seal yet: run `evosign log seal` first")
}
