//! How this command was started, for `git setup` and `agent`, which have it run again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, path};

use crate::failure::{Failure, Result};

/// A command line, which starts with the program's name.
pub(crate) struct Invocation(pub(crate) Vec<OsString>);

impl Invocation {
    /// The program's absolute path. A link that it was run through is kept, since that outlasts an
    /// upgrade. In the Python package the running executable is Python, and the name has a `/`.
    pub(crate) fn program(&self) -> Result<PathBuf> {
        let name = Path::new(self.0.first().map_or("evosign".as_ref(), OsString::as_os_str));
        let failed = Failure::io("find the program", name);
        if name.as_os_str().as_encoded_bytes().contains(&b'/') {
            return name.metadata().and_then(|_| path::absolute(name)).map_err(failed);
        }
        let (running, search_path) =
            (env::current_exe().map_err(failed)?, env::var_os("PATH").unwrap_or_default());
        let is_running = |path: &PathBuf| {
            path.is_absolute() && path.canonicalize().is_ok_and(|it| it == running)
        };
        let found = env::split_paths(&search_path).map(|folder| folder.join(name)).find(is_running);
        Ok(found.unwrap_or(running))
    }

    pub(crate) fn arguments(&self) -> &[OsString] {
        self.0.get(1..).unwrap_or_default()
    }
}

/// `path` as it can be stored, for use from another folder. Its last name may be a link, and stays one.
pub(crate) fn lasting_path(path: &Path) -> Result<PathBuf> {
    let folder = evosign_sys::folder_of(path).canonicalize().map_err(Failure::io("open", path))?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}
