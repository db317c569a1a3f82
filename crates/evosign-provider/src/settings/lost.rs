//! Notices a `thefts` setting that OpenSSL never passed on.
//!
//! OpenSSL says nothing when it cannot find its configuration, or cannot load a section's module,
//! or when nothing leads to the section. `-provider evosign` then starts an instance that knows of
//! no theft. This looks at the file itself, only to refuse: it takes no setting from there, and
//! follows no `.include`.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, mem};

/// Why an instance without settings must verify nothing, if there is a reason.
pub(super) fn reason_to_refuse() -> Option<String> {
    let named = env::var_os("OPENSSL_CONF").map(PathBuf::from);
    let is_named = named.is_some();
    let path = named.or_else(system_configuration)?;
    // Naming nothing, or /dev/null, is the usual way to ask for no configuration. A pipe cannot be
    // read a second time.
    if path.as_os_str().is_empty() || path.metadata().is_ok_and(|about| !about.is_file()) {
        return None;
    }
    let name = path.display();
    match fs::read(&path) {
        Ok(text) => names_thefts(&String::from_utf8_lossy(&text)).then(|| {
            format!(
                "{name} names a thefts file, but OpenSSL did not pass that on: check that \
                 `openssl_conf` leads to the section, and that the provider loads without \
                 -provider-path"
            )
        }),
        Err(error) => is_named.then(|| format!("cannot read OPENSSL_CONF, {name}: {error}")),
    }
}

/// Whether a line sets anything like `thefts`, to anything but `none`.
fn names_thefts(configuration: &str) -> bool {
    let uncommented = configuration.lines().filter_map(|line| line.split('#').next());
    uncommented.filter_map(|line| line.split_once('=')).any(|(name, value)| {
        name.trim().to_ascii_lowercase().starts_with("theft") && value.trim() != "none"
    })
}

/// The file that OpenSSL reads by default. `None` if the program keeps its libcrypto to itself.
fn system_configuration() -> Option<PathBuf> {
    type Info = unsafe extern "C" fn(c_int) -> *const c_char;
    const CONFIG_DIR: c_int = 1001;
    // SAFETY: that is the type of OPENSSL_info(3), which returns a constant C string or NULL.
    let folder = unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"OPENSSL_info".as_ptr());
        let folder = mem::transmute::<*mut c_void, Option<Info>>(symbol)?(CONFIG_DIR);
        (!folder.is_null()).then(|| CStr::from_ptr(folder))?
    };
    Some(Path::new(OsStr::from_bytes(folder.to_bytes())).join("openssl.cnf"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_setting_that_names_a_file_counts() {
        for (line, counts) in [
            ("thefts = /ca.pub", true),
            ("\tTheft_File=/ca.pub # ours\r", true),
            ("thefts = none # so far", false),
            ("# thefts = /ca.pub", false),
            ("[thefts]", false),
            ("dir = /srv/thefts", false),
        ] {
            assert_eq!(names_thefts(&format!("a = b\n{line}\n")), counts, "{line}");
        }
    }
}
