//! Finds the thefts files that OpenSSL's configuration names.
//!
//! Invariant: a setting that is seen is applied, or nothing verifies. So it is read at each
//! verification, never when the provider starts: OpenSSL skips a provider that fails to start and
//! may then load it again without its section, and `-config` adds settings to one that is running.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::failure::{Reason, Result};
use crate::ffi::Core;
use crate::fork;

/// A provider can ask for a setting by name, but cannot list its section. Any of these shows that
/// there is a section, in which `thefts` is then missing or mistyped.
const SIGNS_OF_A_SECTION: [&CStr; 9] = [
    c"activate",
    c"module",
    c"identity",
    c"soft_load",
    c"theft",
    c"Thefts",
    c"THEFTS",
    c"thefts_file",
    c"theft_file",
];

/// OpenSSL may load this module twice, once with a section and once without, and then verify with
/// either instance. So the settings of every instance in the process hold for all.
static INSTANCES: Mutex<Vec<Core>> = Mutex::new(Vec::new());

pub(crate) fn add_instance(core: Core) -> Result<()> {
    let _no_fork = fork::postpone()?;
    instances().push(core);
    Ok(())
}

pub(crate) fn remove_instance(core: &Core) {
    let _no_fork = fork::postpone();
    instances().retain(|other| !other.is_same(core));
}

/// The files whose thefts apply now.
pub(crate) fn thefts_files() -> Result<Vec<PathBuf>> {
    let _no_fork = fork::postpone()?;
    instances().iter().filter_map(|core| thefts_file(core).transpose()).collect()
}

fn thefts_file(core: &Core) -> Result<Option<PathBuf>> {
    let Some(value) = core.setting(c"thefts")? else {
        return check_no_section(core).map(|()| None);
    };
    let path = Path::new(OsStr::from_bytes(value.as_bytes()));
    if path == Path::new("none") {
        return Ok(None);
    }
    // In another folder, a relative path could lead to a copy from before the theft.
    if !path.is_absolute() {
        let cause = format!("`thefts = {}` must be an absolute path, or `none`", path.display());
        return Err(Reason::TheftsUnknown.because(cause));
    }
    Ok(Some(path.to_owned()))
}

fn check_no_section(core: &Core) -> Result<()> {
    for name in SIGNS_OF_A_SECTION {
        if core.setting(name)?.is_some() {
            return Err(Reason::TheftsUnknown.because(
                "the provider's section in OpenSSL's configuration needs `thefts = /PATH`, which \
                 names a public key file, or `thefts = none`",
            ));
        }
    }
    Ok(())
}

fn instances() -> MutexGuard<'static, Vec<Core>> {
    INSTANCES.lock().unwrap_or_else(PoisonError::into_inner)
}
