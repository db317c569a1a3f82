//! Changes a public key file, and keeps its comments.
//!
//! Invariant: no change takes a key out, or moves a theft or a retirement to a later period.

use std::fmt;
use std::ops::Range;

use super::public_key_file::{decode, keys_with_lines};
use super::{TrustedKey, TrustedKeys};
use crate::{Registry, Result};

/// The text of a public key file. Only the lines of a key that changes are written anew.
#[derive(Clone, Debug, Default)]
pub struct KeyList {
    lines: Vec<String>,
    /// Each entry's key, and which of `lines` it stands on.
    entries: Vec<(TrustedKey, Range<usize>)>,
}

impl KeyList {
    /// Reads a public key file, which may have no key yet.
    pub fn parse(file: &[u8], registry: &Registry) -> Result<Self> {
        let text = decode(file)?;
        let entries = keys_with_lines(&text, registry)?;
        Ok(Self { lines: text.lines().map(str::to_owned).collect(), entries })
    }

    /// The keys, as a verifier reads them.
    pub fn keys(&self) -> Result<TrustedKeys> {
        TrustedKeys::new(self.entries.iter().map(|(key, _)| key.clone()))
    }

    /// Adds `key` at the end. If it is listed already, merges the two as a verifier would. A `name`
    /// replaces any other. Returns the key as it now stands.
    pub fn record(&mut self, key: &TrustedKey, name: Option<&str>) -> Result<TrustedKey> {
        let is_same = |(listed, _): &&(TrustedKey, _)| listed.key() == key.key();
        let listed: Vec<_> = self.entries.iter().filter(is_same).cloned().collect();
        let mut merged = TrustedKey::new(key.key().clone());
        for line in listed.iter().map(|(line, _)| line).chain([key]) {
            merged.merge(line)?;
        }
        if let Some(name) = name {
            merged.set_name(name)?;
        }
        if listed.is_empty() {
            self.entries.push((merged.clone(), self.lines.len()..self.lines.len() + 1));
            self.lines.push(merged.to_string());
        }
        // From the last to the first, so that the numbers of the lines before stay right.
        for (position, (_, lines)) in listed.into_iter().enumerate().rev() {
            self.replace(lines, (position == 0).then_some(&merged));
        }
        Ok(merged)
    }

    /// Puts one line for `key`, or none, in place of the entry on `old`.
    fn replace(&mut self, old: Range<usize>, key: Option<&TrustedKey>) {
        let removed = old.len() - usize::from(key.is_some());
        self.lines.splice(old.clone(), key.map(TrustedKey::to_string));
        self.entries.retain_mut(|(listed, lines)| {
            if lines.start >= old.end {
                *lines = lines.start - removed..lines.end - removed;
            } else if *lines == old {
                let Some(key) = key else { return false };
                (*listed, *lines) = (key.clone(), old.start..old.start + 1);
            }
            true
        });
    }
}

impl fmt::Display for KeyList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
