//! The globs of `--include`, `--exclude`, `--keep` and their like.

use std::path::Path;

use globset::{Glob, GlobSet};

use super::names::{loosely_unrotated, unrotated};
use crate::{Error, Result};

/// A pattern may come from a seal, and so from a thief. This bounds the work of compiling it.
const MAX_LEN: usize = 1024;

/// A glob that matches a file's name or, if it has a slash, any tail of its path.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    text: String,
    glob: GlobSet,
}

impl Pattern {
    pub(super) fn new(pattern: &str) -> Result<Self> {
        Error::check_limit("bytes in a pattern", pattern.len(), MAX_LEN)?;
        let text = pattern.trim_start_matches("./").trim_end_matches('/');
        match Glob::new(text).and_then(|glob| GlobSet::new([glob])) {
            Ok(glob) => Ok(Self { text: text.to_owned(), glob }),
            Err(error) => Err(Error::malformed("pattern", error.to_string())),
        }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Whether `path`, or the log that it is a rotation of, matches.
    pub(super) fn matches_log(&self, path: &Path) -> bool {
        self.matches(path) || unrotated(path).is_some_and(|log| self.matches(&log))
    }

    /// Like `matches_log`, but also takes `app-2.log` for a rotation of `app.log`. Use it only to
    /// include files, never to exclude them, since that may be a log of its own.
    pub(super) fn matches_loosely(&self, path: &Path) -> bool {
        self.matches_log(path) || loosely_unrotated(path).is_some_and(|log| self.matches(&log))
    }

    fn matches(&self, path: &Path) -> bool {
        // A pattern without a slash is about the name, or `*log*` would match all of /var/log.
        if !self.text.contains('/') {
            return path.file_name().is_some_and(|name| self.glob.is_match(name));
        }
        let mut rest = path.components();
        let mut tails =
            std::iter::from_fn(|| Some(rest.as_path()).filter(|_| rest.next().is_some()));
        tails.any(|tail| self.glob.is_match(tail))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
