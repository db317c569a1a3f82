//! The system's random generator.

use evosign_sys::Secret;

use crate::{Error, Result};

/// `len` random bytes, in locked memory.
pub fn random_secret(len: usize) -> Result<Secret> {
    let mut secret = Secret::zeroed(len);
    fill_random(secret.expose_mut())?;
    Ok(secret)
}

pub(crate) fn fill_random(bytes: &mut [u8]) -> Result<()> {
    // AWS-LC's generator would first spend tens of milliseconds gathering entropy of its own.
    getrandom::fill(bytes).map_err(|error| Error::base(error.to_string()))
}
