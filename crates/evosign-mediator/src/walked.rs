//! Remembers links of the hash chains that have been walked, so that verifying many signatures of
//! one user walks her chain once.
//!
//! Invariant: only links that hash to their chain's root are remembered.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evosign::sas::{Token, hash_times};

/// One link in this many is remembered.
const STRIDE: usize = 256;
/// With more links than this, which take 32 MiB, all are forgotten.
const MAX_LINKS: usize = 1 << 20;

#[derive(Debug, Default)]
pub(crate) struct Walked(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    /// For each root, the links at the counters `STRIDE`, `2 * STRIDE` and so on.
    chains: HashMap<Token, Vec<Token>>,
    links: usize,
}

impl Walked {
    /// Whether `link` leads to `root` in `counter` hashes.
    pub(crate) fn leads_to(&self, root: &Token, link: &Token, counter: u64) -> bool {
        let strides = counter as usize / STRIDE;
        let (known_strides, goal) = {
            let known = self.lock();
            let links = known.chains.get(root).map_or(&[][..], Vec::as_slice);
            let links = &links[..strides.min(links.len())];
            (links.len(), *links.last().unwrap_or(root))
        };

        let (mut link, mut passed) = (hash_times(link, counter % STRIDE as u64), Vec::new());
        for _ in known_strides..strides {
            passed.push(link);
            link = hash_times(&link, STRIDE as u64);
        }
        if link == goal && !passed.is_empty() {
            self.lock().extend(root, known_strides, passed);
        }
        link == goal
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    /// `passed` has the links beyond the first `after`, the farthest from the root first.
    fn extend(&mut self, root: &Token, after: usize, passed: Vec<Token>) {
        if self.links + passed.len() > MAX_LINKS {
            *self = Self::default();
        }
        let links = self.chains.entry(*root).or_default();
        // Another thread may have changed the list meanwhile.
        if links.len() == after {
            self.links += passed.len();
            links.extend(passed.into_iter().rev());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_walk_in_any_order_and_keeps_only_true_links() {
        const LENGTH: u64 = 2000;
        let link = |counter| hash_times(&[7; 32], LENGTH - counter);
        let (walked, root) = (Walked::default(), link(0));
        for counter in [1, 700, 255, 256, 257, 512, 1999, 1024, 1023] {
            assert!(!walked.leads_to(&root, &link(counter), counter + 256));
            assert!(!walked.leads_to(&root, &link(counter), counter - 1));
            assert!(!walked.leads_to(&link(1), &link(counter), counter));
            assert!(walked.leads_to(&root, &link(counter), counter));
        }
        let expected: Vec<_> = (1..=7).map(|strides| link(256 * strides)).collect();
        assert_eq!(walked.lock().chains, HashMap::from([(root, expected)]));
    }
}
