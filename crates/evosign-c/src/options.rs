//! The settings for making, opening and reading keys.

use std::ffi::{c_char, c_void};
use std::path::PathBuf;
use std::time::Duration;

use evosign::store::{Access, Passphrase};
use evosign::{KeyOptions, Registry, Schedule, SigningKey, Timestamp};

use crate::pointers::{bytes, exclusive, file_path, free, new_handle};
use crate::status::{Failure, Result, evosign_status, guarded};

/// Make and use keys with weak parameters, such as a modulus under 2048 bits.
pub const EVOSIGN_ALLOW_WEAK: u32 = 1;
/// Let a scheduled key move by more than 35 days and more than two periods at once.
pub const EVOSIGN_CONFIRM_JUMP: u32 = 2;
/// Wait while another handle has the key file open, in place of failing with EVOSIGN_BUSY.
pub const EVOSIGN_WAIT: u32 = 4;

/// Settings for keys. Wherever they are taken as `const`, NULL means the defaults. They may be
/// freed before the keys that were made with them.
#[derive(Default)]
pub struct evosign_options {
    passphrase: Option<Passphrase>,
    wrap_file: Option<PathBuf>,
    schedule: Option<Schedule>,
    flags: u32,
    pub(crate) registry: Registry,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_new(out: *mut *mut evosign_options) -> evosign_status {
    new_handle(out, || Ok(evosign_options::default()))
}

/// Sets the passphrase of key files, which is copied into locked memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_set_passphrase(
    options: *mut evosign_options,
    passphrase: *const c_void,
    len: usize,
) -> evosign_status {
    guarded(|| {
        let passphrase = Passphrase::new(bytes(passphrase, len, "passphrase")?)?;
        exclusive(options, "options")?.passphrase = Some(passphrase);
        Ok(())
    })
}

/// Names the separate file that holds a key file's wrapping key. Leave it out of backups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_set_wrap_file(
    options: *mut evosign_options,
    path: *const c_char,
) -> evosign_status {
    guarded(|| {
        exclusive(options, "options")?.wrap_file = Some(file_path(path)?.to_owned());
        Ok(())
    })
}

/// Makes new keys scheduled ones: period 0 begins at the Unix time `start`, and each lasts
/// `seconds`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_set_schedule(
    options: *mut evosign_options,
    start: i64,
    seconds: u64,
) -> evosign_status {
    guarded(|| {
        let start = Timestamp::from_second(start)
            .map_err(|_| Failure::misuse("`start` is not a time in seconds"))?;
        let schedule = Schedule::new(start, Duration::from_secs(seconds))?;
        exclusive(options, "options")?.schedule = Some(schedule);
        Ok(())
    })
}

/// Sets any of EVOSIGN_ALLOW_WEAK, EVOSIGN_CONFIRM_JUMP and EVOSIGN_WAIT, and clears the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_set_flags(
    options: *mut evosign_options,
    flags: u32,
) -> evosign_status {
    guarded(|| {
        if flags & !(EVOSIGN_ALLOW_WEAK | EVOSIGN_CONFIRM_JUMP | EVOSIGN_WAIT) != 0 {
            return Err(Failure::misuse("`flags` has a bit that this version does not know"));
        }
        exclusive(options, "options")?.flags = flags;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_free(options: *mut evosign_options) {
    free(options);
}

impl evosign_options {
    pub(crate) unsafe fn or_default<T>(options: *const Self, work: impl FnOnce(&Self) -> T) -> T {
        match options.as_ref() {
            Some(options) => work(options),
            None => work(&Self::default()),
        }
    }

    pub(crate) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub(crate) fn access(&self) -> Access {
        let mut access = Access::new()
            .registry(self.registry.clone())
            .wait(self.has(EVOSIGN_WAIT))
            .confirm_jump(self.has(EVOSIGN_CONFIRM_JUMP));
        if let Some(passphrase) = &self.passphrase {
            access = access.passphrase(passphrase.duplicate());
        }
        if let Some(wrap_file) = &self.wrap_file {
            access = access.wrap_file(wrap_file);
        }
        access
    }

    pub(crate) fn generate(&self, expression: Option<&str>) -> Result<SigningKey> {
        let scheme = self.registry.choose(expression, self.schedule.as_ref())?;
        let mut options = KeyOptions::new().allow_weak(self.has(EVOSIGN_ALLOW_WEAK));
        if let Some(schedule) = self.schedule {
            options = options.schedule(schedule);
        }
        Ok(SigningKey::generate_with(&scheme, &options)?)
    }
}
