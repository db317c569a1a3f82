//! Which log took over a name from which.
//!
//! In rotation a name only ever passes from an older log to a newer one, so honest takeovers never
//! form a cycle (a *circle* below). Logs that are in a cycle have changed places, whether or not a
//! seal says so.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::sealed_log::Log;
use crate::log::names::unpacked;

#[derive(Default)]
pub(super) struct Order {
    /// The last log that came to each path, and in which seal.
    at_path: HashMap<PathBuf, (usize, u64)>,
    /// The last log that came to each path, with extensions such as `.gz` taken off the path.
    at_stem: HashMap<PathBuf, usize>,
    /// For each log, those that it took a name from.
    displaced: Vec<Vec<usize>>,
    /// For each log whose last path was taken over: the log that took it, and in which period.
    pub(super) successors: HashMap<usize, (usize, u64)>,
    /// The logs of version 1 that were first seen as a rotation, although their path does not say so.
    pub(super) begun_as_rotation: HashSet<usize>,
    /// For each log, the number of its strongly connected component in `displaced`. A takeover
    /// never leads to a lower number.
    circles: Vec<usize>,
}

impl Order {
    /// Records that `log` came to its current location in the seal of `period`. Call this only
    /// after all of that seal's moves have been applied to `logs`.
    pub(super) fn arrive(&mut self, log: usize, period: u64, logs: &[Log]) {
        let path = logs[log].location();
        self.displaced.resize_with(logs.len(), Vec::new);
        self.successors.remove(&log);
        let last = self.at_path.get(path).copied();
        // Version 1 seals a log's unseen rotations under the log's own path, after the log itself.
        if logs[log].is_of_version_1
            && logs[log].moves.len() == 1
            && last.is_some_and(|(_, since)| since == period)
        {
            self.begun_as_rotation.insert(log);
            return;
        }
        if let Some((last, _)) =
            last.filter(|(last, _)| *last != log && logs[*last].location() == path)
        {
            self.successors.insert(last, (log, period));
        }
        if let Some(&alike) = self
            .at_stem
            .get(&unpacked(path))
            .filter(|alike| **alike != log && logs[**alike].gone_at.is_some())
            && unpacked(logs[alike].location()) == unpacked(path)
        {
            self.successors.entry(alike).or_insert((log, period));
        }
        let is_there = |other: &Path| logs[self.at_stem[&unpacked(other)]].gone_at.is_none();
        self.displaced[log] =
            [&self.displaced[log][..], &self.holders_of(path, log, logs, is_there)].concat();
        self.at_path.insert(path.to_owned(), (log, period));
        self.at_stem.insert(unpacked(path), log);
    }

    pub(super) fn close(&mut self, logs: &[Log]) {
        self.displaced.resize_with(logs.len(), Vec::new);
        // Version 1 mistook a copy of a log for its successor. Drop such a takeover if the original
        // got more chunks after the copy was first sealed.
        for (log, older) in
            self.displaced.iter_mut().enumerate().filter(|(log, _)| logs[*log].is_of_version_1)
        {
            older.retain(|older| {
                *older > log
                    || logs[*older].home != logs[log].home
                    || logs[*older].last_period <= logs[log].born()
            });
        }
        self.circles = circles(&self.displaced);
    }

    /// The last log that the seals put at `path`.
    pub(super) fn last_at(&self, path: &Path) -> Option<usize> {
        self.at_path.get(path).map(|(last, _)| *last)
    }

    /// The logs that `log` would displace by standing at `path`. `is_there` says whether a file
    /// exists at a path: `app.log.1` and `app.log.1.gz` count as one name, unless both exist.
    pub(super) fn holders_of(
        &self,
        path: &Path,
        log: usize,
        logs: &[Log],
        is_there: impl Fn(&Path) -> bool,
    ) -> Vec<usize> {
        let (exact, stem) = (self.last_at(path), unpacked(path));
        if exact == Some(log) {
            return Vec::new();
        }
        let is_beside = |other: &usize| {
            let location = logs[*other].location();
            location != path && unpacked(location) == stem && is_there(location)
        };
        let alike = self
            .at_stem
            .get(&stem)
            .copied()
            .filter(|other| *other != log && Some(*other) != exact && !is_beside(other));
        exact.into_iter().chain(alike).collect()
    }

    /// Whether the seals show that `log` is newer than `other`.
    pub(super) fn is_newer(&self, log: usize, other: usize) -> bool {
        let (mut open, mut seen) = (vec![log], HashSet::new());
        while let Some(next) = open.pop() {
            if next == other {
                return true;
            } else if self.circles[next] <= self.circles[other] && seen.insert(next) {
                open.extend(&self.displaced[next]);
            }
        }
        false
    }

    /// The groups of logs that have changed places, given `more` takeovers besides the signed ones.
    pub(super) fn exchanges(&self, more: &[(usize, usize)]) -> Vec<Vec<usize>> {
        let mut displaced = self.displaced.clone();
        more.iter().for_each(|(log, other)| displaced[*log].push(*other));
        let circles = circles(&displaced);
        let mut logs: Vec<_> = (0..circles.len()).collect();
        logs.sort_by_key(|log| circles[*log]);
        let groups = logs.chunk_by(|a, b| circles[*a] == circles[*b]);
        groups.filter(|group| group.len() > 1).map(<[usize]>::to_vec).collect()
    }
}

/// Numbers the strongly connected components of a graph in topological order (Kosaraju).
fn circles(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut finished, mut is_seen) = (Vec::new(), vec![false; edges.len()]);
    for root in 0..edges.len() {
        if is_seen[root] {
            continue;
        }
        is_seen[root] = true;
        let mut path = vec![(root, edges[root].iter())];
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|next| !is_seen[**next]) {
                Some(&next) => {
                    is_seen[next] = true;
                    path.push((next, edges[next].iter()));
                }
                None => {
                    finished.push(*node);
                    path.pop();
                }
            }
        }
    }
    let mut reversed = vec![Vec::new(); edges.len()];
    for (node, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|target| reversed[*target].push(node));
    }
    let mut numbers = vec![usize::MAX; edges.len()];
    for (number, root) in finished.into_iter().rev().enumerate() {
        let mut open = vec![root];
        while let Some(node) = open.pop() {
            if numbers[node] == usize::MAX {
                numbers[node] = number;
                open.extend(&reversed[node]);
            }
        }
    }
    numbers
}
