//! Finds each sealed file among the given ones: by content, and by path only as a last resort.
//!
//! A wrong guess here cannot make anything pass, since every pair is then compared in full.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::catalog::SealedFile;
use crate::log::logs::{Listed, Listing, is_same_log};
use crate::log::source::Source;
use crate::{Error, Result};

/// The most pieces looked for in one damaged file.
const MAX_SAMPLES: usize = 4096;

pub(super) struct Pairing<'a> {
    sealed: &'a [SealedFile],
    given: &'a [Listed],
    /// For each sealed file, the given file that has it.
    pub(super) found: Vec<Option<usize>>,
    /// For each given file, the sealed files that it holds from their first line to their last.
    pub(super) holds: Vec<Vec<usize>>,
    /// For each given file, the sealed path that it stands at.
    pub(super) stands_at: Vec<Option<&'a Path>>,
    /// The given files' lengths, decompressed, where that has come to be known.
    lens: Vec<Option<u64>>,
    taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    /// An `expired` file may be gone, so it is not looked for as hard.
    pub(super) fn new(
        sealed: &'a [SealedFile],
        listing: &'a Listing,
        expired: &[bool],
    ) -> Result<Self> {
        let given = &listing.files[..];
        let (found, taken) = (vec![None; sealed.len()], vec![false; given.len()]);
        let mut pairing = Self {
            sealed,
            given,
            found,
            taken,
            holds: Vec::new(),
            stands_at: Vec::new(),
            lens: Vec::new(),
        };
        // A compressed file can only be read forwards.
        let mut by_first: Vec<_> =
            (0..sealed.len()).filter(|at| sealed[*at].last.is_some()).collect();
        by_first.sort_by_key(|index| sealed[*index].first.as_ref().map(|(offset, _)| *offset));
        for file in given {
            let (holds, len) = probe(sealed, &by_first, file)?;
            let path = sealed_path(&file.path, sealed, &holds, listing);
            pairing.holds.push(holds);
            pairing.lens.push(len);
            pairing.stands_at.push(path);
        }
        // Longest first: a short file may be the start of several.
        let mut order: Vec<_> =
            (0..sealed.len()).filter(|index| sealed[*index].end.offset > 0).collect();
        order.sort_by_key(|index| Reverse(sealed[*index].end.offset));
        pairing.assign(&order, |this, sealed, given| {
            this.is_whole_in(sealed, given)
                && !this.taken[given]
                && this.is_named_alike(sealed, given)
        });

        order.retain(|index| pairing.found[*index].is_none());
        let hits = pairing.count_samples(&order)?;
        let hits = |sealed: usize, given: usize| hits.get(&(sealed, given)).copied().unwrap_or(0);
        let is_mostly_in = |index: usize, given| {
            hits(index, given) >= 2 && 2 * hits(index, given) >= sealed[index].samples.len()
        };
        // A damaged file at its own path is not excused by a good copy tucked away elsewhere. It
        // may be taken: the sealer takes a rewritten file for a new one.
        pairing.assign(&order, |this, sealed, given| {
            this.is_at(sealed, given)
                && (is_mostly_in(sealed, given) || this.is_whole_in(sealed, given))
        });
        pairing.assign(&order, |this, sealed, given| {
            this.is_whole_in(sealed, given) && !this.taken[given]
        });
        pairing.assign(&order, |this, sealed, given| {
            is_mostly_in(sealed, given) && !this.taken[given]
        });
        // A copy that was sealed as a file of its own holds the original too.
        pairing.assign(&order, |this, sealed, given| {
            this.is_whole_in(sealed, given)
                && (this.is_named_alike(sealed, given) || this.ends_alike(sealed, given))
        });
        pairing.assign(&order, |this, sealed, given| {
            !expired[sealed] && hits(sealed, given) > 0 && !this.taken[given]
        });

        // Newest first: that is the one that the path should have now.
        order.sort_by_key(|index| Reverse(*index));
        let is_pruned = |index: usize| sealed[index].first.is_none();
        pairing.assign(&order, |this, index, given| {
            is_pruned(index)
                && !this.taken[given]
                && this.ends_alike(index, given)
                && this.is_named_alike(index, given)
        });
        pairing.assign(&order, |this, index, given| {
            let may_be_gone = expired[index]
                && (!is_pruned(index) || this.lens[given] < Some(sealed[index].end.offset));
            !may_be_gone
                && !this.taken[given]
                && this.is_at(index, given)
                && this.is_newest_at_its_path(index)
        });
        Ok(pairing)
    }

    pub(super) fn is_taken(&self, given: usize) -> bool {
        self.taken[given]
    }

    /// Gives each sealed file that is still missing the best of the given files that `fit`.
    fn assign(&mut self, order: &[usize], fit: impl Fn(&Self, usize, usize) -> bool) {
        for &sealed in order {
            if self.found[sealed].is_none() {
                let fitting = (0..self.given.len()).filter(|given| fit(self, sealed, *given));
                let is_own =
                    |given| self.is_at(sealed, given) && self.is_newest_at_its_path(sealed);
                self.found[sealed] =
                    fitting.max_by_key(|given| (is_own(*given), self.ends_alike(sealed, *given)));
                self.found[sealed].inspect(|given| self.taken[*given] = true);
            }
        }
    }

    fn is_whole_in(&self, sealed: usize, given: usize) -> bool {
        self.holds[given].contains(&sealed)
    }

    fn is_at(&self, sealed: usize, given: usize) -> bool {
        self.stands_at[given] == Some(&self.sealed[sealed].path)
    }

    fn is_named_alike(&self, sealed: usize, given: usize) -> bool {
        is_same_log(&self.sealed[sealed].path, &self.given[given].path)
    }

    /// The next file with any lines that was sealed at the same path.
    fn successor(&self, sealed: usize) -> Option<usize> {
        let follows =
            |later: &SealedFile| later.end.offset > 0 && later.path == self.sealed[sealed].path;
        (sealed + 1..self.sealed.len()).find(|later| follows(&self.sealed[*later]))
    }

    fn ends_alike(&self, sealed: usize, given: usize) -> bool {
        self.lens[given] == Some(self.sealed[sealed].end.offset)
    }

    fn is_newest_at_its_path(&self, sealed: usize) -> bool {
        self.successor(sealed).is_none()
    }

    /// How many of each missing file's samples are anywhere in each file that could be it.
    fn count_samples(&mut self, missing: &[usize]) -> Result<HashMap<(usize, usize), usize>> {
        let mut hits = HashMap::new();
        for (given, file) in self.given.iter().enumerate().filter(|_| !missing.is_empty()) {
            // The newest files first, should there be too many to look for.
            let mut wanted: Vec<_> = missing
                .iter()
                .filter(|sealed| {
                    !self.taken[given]
                        || (self.is_at(**sealed, given) && self.may_be_resealed(**sealed, given))
                })
                .collect();
            wanted.sort_by_key(|sealed| Reverse(**sealed));
            let samples = wanted.iter().flat_map(|sealed| {
                self.sealed[**sealed].samples.iter().map(|piece| (**sealed, piece))
            });
            let mut samples: Vec<_> = samples.take(MAX_SAMPLES).collect();
            if samples.is_empty() && self.taken[given] {
                continue;
            }
            let mut source = open(file)?;
            while !samples.is_empty()
                && let line @ [_, ..] = source.line()
            {
                for (sealed, _) in samples.extract_if(.., |(_, piece)| piece.find(line).is_some()) {
                    *hits.entry((sealed, given)).or_default() += 1;
                }
                let len = line.len() as u64;
                source.skip(len);
            }
            source.skip(u64::MAX);
            self.lens[given] = Some(source.offset());
        }
        Ok(hits)
    }

    /// Only the file just before the one that a path has can be an earlier state of it.
    fn may_be_resealed(&self, sealed: usize, given: usize) -> bool {
        self.successor(sealed).is_some_and(|next| self.found[next] == Some(given))
    }
}

pub(super) fn open(file: &Listed) -> Result<Source> {
    Source::open(&file.path).map_err(Error::io("read", &file.shown))
}

/// The sealed files whose first piece and last chunk stand in their places, and the file's length.
fn probe(
    sealed: &[SealedFile],
    by_first: &[usize],
    file: &Listed,
) -> Result<(Vec<usize>, Option<u64>)> {
    let mut source = open(file)?;
    let starts_alike = |index: &usize| {
        let first = sealed[*index].first.as_ref();
        first.is_some_and(|(offset, piece)| {
            source.seek(*offset) && piece.find(source.line()).is_some()
        })
    };
    let mut holds: Vec<_> = by_first.iter().copied().filter(starts_alike).collect();

    holds.sort_by_key(|index| sealed[*index].last.as_ref().map(|(chunk, _)| chunk.start.offset));
    let mut source = open(file)?;
    holds.retain(|index| {
        sealed[*index].last.as_ref().is_some_and(|(chunk, seed)| {
            source.seek(chunk.start.offset) && chunk.matches(seed, source.peek(chunk.len))
        })
    });
    Ok((holds, source.remaining().map(|remaining| source.offset() + remaining)))
}

/// The sealed path that `path` is: the same one or, for logs that were moved, the one that ends
/// most like it and is not itself given.
fn sealed_path<'a>(
    path: &Path,
    sealed: &'a [SealedFile],
    holds: &[usize],
    listing: &Listing,
) -> Option<&'a Path> {
    let shared = |other: &Path| {
        other.iter().rev().zip(path.iter().rev()).take_while(|(a, b)| a == b).count()
    };
    let is_given = |other: &Path| {
        listing.files.binary_search_by(|file| file.path.as_path().cmp(other)).is_ok()
    };
    let name = path.file_name().unwrap_or_default();
    let paths = sealed.iter().map(|file| file.path.as_path()).enumerate();
    let alike = paths.filter(|(_, other)| {
        // Comparing bytes first spares parsing nearly every path.
        other.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes())
            && other.file_name() == Some(name)
            && (*other == path || !is_given(other))
    });
    alike
        .max_by_key(|(index, other)| (*other == path, holds.contains(index), shared(other)))
        .map(|(_, other)| other)
}
