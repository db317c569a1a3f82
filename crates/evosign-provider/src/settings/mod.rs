//! Finds the thefts files that OpenSSL's configuration names.
//!
//! Invariant: a setting that is seen is applied, or nothing verifies. So it is read at each
//! verification, never when the provider starts: OpenSSL skips a provider that fails to start and
//! may then load it again without its section, and `-config` adds settings to one that is running.

mod lost;

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::failure::{Reason, Result};
use crate::ffi::Core;
use crate::fork;

/// A provider can ask for a setting by name, but cannot list its section. Any of these shows that
/// there is a section, in which `thefts` is then missing or mistyped.
const SIGNS_OF_A_SECTION: [&CStr; 5] =
    [c"activate", c"module", c"identity", c"soft_load", c"theft"];

/// OpenSSL may load this module twice, once with a section and once without, and then verify with
/// either instance. So the settings of every instance in the process hold for all.
static INSTANCES: Mutex<Vec<Instance>> = Mutex::new(Vec::new());

struct Instance {
    core: Core,
    /// This is found when it starts, in the folder and the environment in which OpenSSL looked for
    /// its configuration.
    seen: lost::Seen,
}

pub(crate) fn add_instance(core: Core) -> Result<()> {
    let seen = lost::Seen::now();
    let _no_fork = fork::postpone()?;
    instances().push(Instance { core, seen });
    Ok(())
}

pub(crate) fn remove_instance(core: &Core) {
    let _no_fork = fork::postpone();
    instances().retain(|instance| !instance.core.is_same(core));
}

/// The files whose thefts apply now.
pub(crate) fn thefts_files() -> Result<Vec<PathBuf>> {
    let _no_fork = fork::postpone()?;
    let (instances, mut values) = (instances(), Vec::new());
    for Instance { core, .. } in instances.iter() {
        match core.setting(c"thefts")? {
            Some(value) => values.push(value),
            None => check_no_section(core)?,
        }
    }
    let files = values.iter().filter(|value| value.as_bytes() != b"none").map(|it| path_in(it));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.sort();
    files.dedup();
    let refusal = |it: &Instance| it.seen.reason_to_refuse(!values.is_empty(), &files);
    match instances.iter().find_map(refusal) {
        Some(cause) => Err(Reason::TheftsUnknown.because(cause)),
        None => Ok(files),
    }
}

fn path_in(value: &CStr) -> Result<PathBuf> {
    let path = Path::new(OsStr::from_bytes(value.to_bytes()));
    // In another folder, a relative path could lead to a copy from before the theft.
    if !path.is_absolute() {
        let cause = format!("`thefts = {}` must be an absolute path, or `none`", path.display());
        return Err(Reason::TheftsUnknown.because(cause));
    }
    Ok(path.to_owned())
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

fn instances() -> MutexGuard<'static, Vec<Instance>> {
    INSTANCES.lock().unwrap_or_else(PoisonError::into_inner)
}
