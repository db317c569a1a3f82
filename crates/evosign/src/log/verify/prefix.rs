//! Maps paths between a copy of the logs and the place where they were sealed. The two may differ
//! by one leading folder path, the *prefix*.
//!
//! The prefix is found from names alone. If content were used, two folders that changed places
//! could pass for a move.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::ledger::Ledger;
use crate::log::logs::Listing;
use crate::log::names::log_name;

/// The folder of the copy, and the sealed folder that it stands for. `None` if the logs are in place.
pub(super) struct Prefix(Option<(PathBuf, PathBuf)>);

impl Prefix {
    pub(super) fn find(ledger: &Ledger, listing: &Listing) -> Self {
        let locations = ledger.logs.iter().map(|log| log.location());
        Self::among(locations.chain(ledger.seen_empty.keys().map(PathBuf::as_path)), listing)
    }

    /// `sealed` are the paths at which the seals put the logs.
    pub(super) fn among<'a>(
        sealed: impl Iterator<Item = &'a Path> + Clone,
        listing: &Listing,
    ) -> Self {
        let paths = || sealed.clone();
        if paths().any(|path| listing.scope.follows(path)) {
            return Self(None);
        }
        let of_its_log = |path: &Path| path.with_file_name(log_name(path));
        let sealed: Vec<_> = paths().map(of_its_log).collect();
        // Maps each trailing part of a sealed path to the folder in front of it, or to `None` if
        // that folder differs between logs.
        let mut fronts: HashMap<&Path, Option<&Path>> = HashMap::new();
        for (front, end) in sealed.iter().flat_map(|path| splits(path)) {
            fronts
                .entry(end)
                .and_modify(|known| *known = known.filter(|known| *known == front))
                .or_insert(Some(front));
        }

        let (mut votes, mut files_below) =
            (BTreeMap::<_, usize>::new(), HashMap::<_, usize>::new());
        let given: Vec<_> = listing.files.iter().map(|file| of_its_log(&file.path)).collect();
        for path in &given {
            splits(path).for_each(|(front, _)| *files_below.entry(front).or_default() += 1);
            let longest =
                splits(path).map_while(|(front, end)| Some((front, *fronts.get(end)?))).last();
            if let Some((given, Some(sealed))) = longest {
                *votes.entry((given, sealed)).or_default() += 1;
            }
        }
        let best = votes.into_iter().max_by_key(|((given, _), votes)| (files_below[given], *votes));
        Self(best.map(|((given, sealed), _)| (given.to_owned(), sealed.to_owned())))
    }

    pub(super) fn is_copy(&self) -> bool {
        self.0.is_some()
    }

    /// The sealed path that a given one stands for.
    pub(super) fn as_sealed(&self, path: &Path) -> PathBuf {
        exchange(path, self.0.as_ref().map(|(given, sealed)| (given, sealed)))
    }

    /// Where a sealed path is among the given ones.
    pub(super) fn as_given(&self, path: &Path) -> PathBuf {
        exchange(path, self.0.as_ref().map(|(given, sealed)| (sealed, given)))
    }
}

fn exchange(path: &Path, prefixes: Option<(&PathBuf, &PathBuf)>) -> PathBuf {
    let moved = prefixes.and_then(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
    moved.unwrap_or_else(|| path.to_owned())
}

/// Each way to cut a path into a folder and the rest, the shortest rest first.
fn splits(path: &Path) -> impl Iterator<Item = (&Path, &Path)> {
    path.ancestors().skip(1).filter_map(|front| Some((front, path.strip_prefix(front).ok()?)))
}
