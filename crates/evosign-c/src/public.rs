//! The public keys that a verifier trusts.

use std::ffi::{c_char, c_void};

use evosign::{Signature, Theft, TrustedKey, TrustedKeys};

use crate::buffer::evosign_buffer;
use crate::options::evosign_options;
use crate::pointers::{bytes, exclusive, file_path, free, new_handle, shared, write_if_wanted};
use crate::status::{Failure, Result, evosign_status, guarded};

/// One or more trusted public keys, with what is known of their theft. Reuse the handle: it caches
/// the periods that it has verified, which makes later signatures cheaper to check.
pub struct evosign_public(pub(crate) TrustedKeys);

/// Reads the text of a public key file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_parse(
    options: *const evosign_options,
    text: *const c_void,
    len: usize,
    out: *mut *mut evosign_public,
) -> evosign_status {
    new_handle(out, || parse(options, bytes(text, len, "text")?))
}

/// Reads a public key file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_read(
    options: *const evosign_options,
    path: *const c_char,
    out: *mut *mut evosign_public,
) -> evosign_status {
    new_handle(out, || {
        let path = file_path(path)?;
        let read = |options: &evosign_options| TrustedKeys::read(path, &options.registry);
        Ok(evosign_public(evosign_options::or_default(options, read)?))
    })
}

/// The text of a public key file: a line for each key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_text(
    keys: *const evosign_public,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        let lines = shared(keys, "keys")?.0.keys().iter().map(|key| format!("{key}\n"));
        Ok(evosign_buffer::new(lines.collect::<String>()))
    })
}

/// The fingerprint in hexadecimal. There must be exactly one key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_fingerprint(
    keys: *const evosign_public,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        Ok(evosign_buffer::new(shared(keys, "keys")?.only()?.key().fingerprint().to_string()))
    })
}

/// Gives a warning to show if a key has weak parameters, or else an empty buffer. Signatures of
/// weak keys still verify.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_warning(
    keys: *const evosign_public,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        let mut keys = shared(keys, "keys")?.0.keys().iter();
        Ok(evosign_buffer::new(
            keys.find_map(|key| key.key().scheme().weakness()).unwrap_or_default(),
        ))
    })
}

/// Records that the key was stolen in `period`: signatures of that period and later ones are
/// rejected. There must be exactly one key; for several, put `stolen-at=` in their file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_set_stolen_at(
    keys: *mut evosign_public,
    period: u64,
) -> evosign_status {
    guarded(|| {
        let keys = exclusive(keys, "keys")?;
        let mut key = keys.only()?.clone();
        key.record_theft(Theft::Period(period))?;
        keys.0 = key.into();
        Ok(())
    })
}

/// Checks a signature from evosign_sign(). Only on success, stores the signature's period in
/// `period`, unless that is NULL.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn evosign_verify(
    keys: *const evosign_public,
    message: *const c_void,
    len: usize,
    signature: *const c_void,
    signature_len: usize,
    period: *mut u64,
) -> evosign_status {
    guarded(|| {
        let (keys, message) = (shared(keys, "keys")?, bytes(message, len, "message")?);
        let signature =
            Signature::from_bytes_or_reject(bytes(signature, signature_len, "signature")?)?;
        write_if_wanted(period, keys.0.verify(message, &signature)?.period());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_public_free(keys: *mut evosign_public) {
    free(keys);
}

impl evosign_public {
    fn only(&self) -> Result<&TrustedKey> {
        match self.0.keys() {
            [only] => Ok(only),
            many => Err(Failure::misuse(format!("`keys` has {} keys, not one", many.len()))),
        }
    }
}

unsafe fn parse(options: *const evosign_options, text: &[u8]) -> Result<evosign_public> {
    let parse = |options: &evosign_options| TrustedKeys::parse(text, &options.registry);
    Ok(evosign_public(evosign_options::or_default(options, parse)?))
}
