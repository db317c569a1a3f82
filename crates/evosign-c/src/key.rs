//! Secret keys, in memory or in a key file.

use std::ffi::{c_char, c_void};

use evosign::TrustedKey;
use evosign::file::KeyPair;
use evosign::text::escape;

use crate::buffer::evosign_buffer;
use crate::options::{EVOSIGN_ALLOW_WEAK, evosign_options};
use crate::pointers::{bytes, exclusive, file_path, free, new_handle, optional_text, shared};
use crate::public::evosign_public;
use crate::status::{evosign_status, guarded};

/// A secret key.
///
/// One in memory stays in its period until it is evolved. One in a key file follows the rules of
/// the `evosign` command: a counter key evolves and is saved before each signature is returned,
/// and a scheduled key first catches up with the clock. While a scheduled key is open, nothing else
/// can evolve it: call evosign_key_evolve() in every period.
pub struct evosign_key(pub(crate) KeyPair);

/// Makes a key in memory, at period 0. `scheme` is an expression such as "mmm(32, ml-dsa-65)", or
/// NULL for the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_generate(
    options: *const evosign_options,
    scheme: *const c_char,
    out: *mut *mut evosign_key,
) -> evosign_status {
    new_handle(out, || {
        let scheme = optional_text(scheme, "scheme")?;
        let key = evosign_options::or_default(options, |options| options.generate(scheme))?;
        Ok(evosign_key(KeyPair::in_memory(key)))
    })
}

/// Makes a key in the file `path`, such as "my.key", and its public key in "my.pub". Neither may
/// exist. The key stays open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_create(
    options: *const evosign_options,
    scheme: *const c_char,
    path: *const c_char,
    out: *mut *mut evosign_key,
) -> evosign_status {
    new_handle(out, || {
        let (scheme, path) = (optional_text(scheme, "scheme")?, file_path(path)?);
        evosign_options::or_default(options, |options| {
            let access = options.access();
            KeyPair::check_free(path, &access)?;
            Ok(evosign_key(KeyPair::create(path, options.generate(scheme)?, &access)?))
        })
    })
}

/// Opens a key file, and keeps it locked until the key is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_open(
    options: *const evosign_options,
    path: *const c_char,
    out: *mut *mut evosign_key,
) -> evosign_status {
    new_handle(out, || {
        evosign_options::or_default(options, |options| {
            let allow_weak = options.has(EVOSIGN_ALLOW_WEAK);
            let key = KeyPair::open(file_path(path)?, &options.access(), allow_weak)?;
            Ok(evosign_key(key))
        })
    })
}

/// The key's current period. For a used-up key this equals evosign_key_periods(). 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_period(key: *const evosign_key) -> u64 {
    key.as_ref().map_or(0, |key| key.0.key().period())
}

/// How many periods the key has in all. 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_periods(key: *const evosign_key) -> u64 {
    key.as_ref().map_or(0, |key| key.0.key().verifying_key().scheme().periods())
}

/// Gives a warning to show to the key's owner, or an empty buffer if there is none. It warns when
/// the journal shows that periods are being used again, as happens with a key restored from a copy.
/// Call it after evosign_key_open().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_warning(
    key: *const evosign_key,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        Ok(evosign_buffer::new(escape(shared(key, "key")?.0.warning()?.unwrap_or_default())))
    })
}

/// The key's public key, which is the same in every period.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_public(
    key: *const evosign_key,
    out: *mut *mut evosign_public,
) -> evosign_status {
    new_handle(out, || {
        let public = shared(key, "key")?.0.key().verifying_key().clone();
        Ok(evosign_public(TrustedKey::new(public).into()))
    })
}

/// Erases the current period and moves to the next. A scheduled key in a key file moves to the
/// period that the clock is in, if it is not there yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_evolve(key: *mut evosign_key) -> evosign_status {
    guarded(|| Ok(exclusive(key, "key")?.0.evolve()?))
}

/// Erases every period before `period`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_evolve_to(
    key: *mut evosign_key,
    period: u64,
) -> evosign_status {
    guarded(|| Ok(exclusive(key, "key")?.0.evolve_to(period)?))
}

/// Signs a message in one call. The signature is binary, and only evosign_verify() checks it. It is
/// not recorded in the key's journal. For an .evosig file, use evosign_sign_init().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_sign(
    key: *mut evosign_key,
    message: *const c_void,
    len: usize,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        let message = bytes(message, len, "message")?;
        let signature = exclusive(key, "key")?.0.sign_with(|key| key.sign(message));
        Ok(evosign_buffer::new(signature?.to_bytes()))
    })
}

/// Wipes the key from memory, and unlocks its file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_key_free(key: *mut evosign_key) {
    free(key);
}
