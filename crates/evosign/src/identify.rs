//! Tells every kind of file apart, for `evosign inspect` and before a file is overwritten.

use crate::magic::{self, Kind};
use crate::rsa_files;

impl Kind {
    /// Recognises a file by its first mebibyte. That does not show that it is valid.
    pub fn of(file: &[u8]) -> Option<Self> {
        Self::by_marks(file).or_else(|| rsa_files::kind_of(magic::start_of(file)))
    }
}
