//! A regular file that may be a log.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::stamp::Stamp;
pub(super) use crate::store::open_regular;

#[derive(Clone)]
pub(super) struct Listed {
    /// Absolute, with the links among its folders resolved.
    pub(super) path: PathBuf,
    /// As the user would write it.
    pub(super) shown: PathBuf,
    pub(super) stamp: Stamp,
    /// Where it really is, if it is a rotation behind a link. See `links`.
    pub(super) real: Option<PathBuf>,
}

impl Listed {
    pub(super) fn at(path: &Path) -> io::Result<Self> {
        let about = Some(path.metadata()?).filter(fs::Metadata::is_file);
        let about = about.ok_or_else(|| io::Error::other("it is not a regular file"))?;
        Ok(Self {
            path: path.to_owned(),
            shown: path.to_owned(),
            stamp: Stamp::of(&about),
            real: None,
        })
    }

    pub(super) fn on_disk(&self) -> &Path {
        self.real.as_ref().unwrap_or(&self.path)
    }

    /// Takes over the names of `other`, which is the same file as it was listed later.
    pub(super) fn rename_as(&mut self, other: &Self) {
        (self.path, self.real) = (other.path.clone(), other.real.clone());
    }
}
