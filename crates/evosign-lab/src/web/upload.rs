//! A file, as the page sends it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Deserialize)]
pub(super) struct Upload {
    pub(super) name: String,
    base64: String,
}

impl Upload {
    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        STANDARD.decode(&self.base64).map_err(Error::about(&self.name))
    }

    /// Parses the file with `read`, and names it in an error.
    pub(super) fn read<T>(&self, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        read(&self.bytes()?).map_err(Error::about(&self.name))
    }
}
