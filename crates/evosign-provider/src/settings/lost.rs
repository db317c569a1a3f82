//! Notices a `thefts` setting that OpenSSL never passed on.
//!
//! OpenSSL says nothing when it cannot find its configuration, or cannot load a section's module,
//! or when nothing leads to the section. `-provider evosign` then starts an instance that knows of
//! no theft. And of two lines with one name, it passes on only the last. This looks at the file itself, only to refuse: it takes no setting from there, and
//! follows no `.include`.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, mem};

/// What the configuration's file showed when an instance started.
pub(super) enum Seen {
    /// Its path, and its settings that are anything like `thefts`.
    File(PathBuf, Vec<Setting>),
    /// Why the file that `OPENSSL_CONF` names could not be read.
    Unreadable(String),
    Nothing,
}

/// One line of the configuration, whose value is not `none`.
pub(super) struct Setting {
    /// It has another name than `thefts`, and some line takes its value from that.
    is_variable: bool,
    value: String,
}

impl Seen {
    pub(super) fn now() -> Self {
        let named = env::var_os("OPENSSL_CONF").map(PathBuf::from);
        let is_named = named.is_some();
        let Some(path) = named.or_else(system_configuration) else { return Self::Nothing };
        // Naming nothing, or /dev/null, is the usual way to ask for no configuration. A pipe cannot
        // be read a second time.
        let is_special = path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir());
        if path.as_os_str().is_empty() || is_special {
            return Self::Nothing;
        }
        match fs::read(&path) {
            Ok(text) => Self::File(path, settings_in(&String::from_utf8_lossy(&text))),
            Err(error) if is_named => {
                Self::Unreadable(format!("cannot read OPENSSL_CONF, {}: {error}", path.display()))
            }
            Err(_) => Self::Nothing,
        }
    }

    /// Why nothing may verify, given whether any setting has arrived, and the files that they name.
    pub(super) fn reason_to_refuse(&self, has_setting: bool, files: &[PathBuf]) -> Option<String> {
        match self {
            Self::File(path, settings) if is_any_lost(settings, has_setting, files) => {
                Some(format!(
                    "{} names a thefts file, but OpenSSL did not pass that on: check that it has only \
                 one `thefts` line, that `openssl_conf` leads to its section, and that the \
                 provider loads without -provider-path",
                    path.display()
                ))
            }
            Self::Unreadable(cause) if !has_setting => Some(cause.clone()),
            _ => None,
        }
    }
}

fn is_any_lost(settings: &[Setting], has_setting: bool, files: &[PathBuf]) -> bool {
    if !has_setting {
        return !settings.is_empty();
    }
    let meant = settings.iter().filter(|setting| !setting.is_variable);
    let values: BTreeSet<_> = meant.map(|setting| setting.value.as_str()).collect();
    let is_literal = |value: &str| !value.contains(['$', '\\', '"', '\'']);
    let has_arrived = |value: &str| files.iter().any(|file| file == Path::new(value));
    values.len() > files.len() || values.iter().any(|it| is_literal(it) && !has_arrived(it))
}

fn settings_in(configuration: &str) -> Vec<Setting> {
    let is_variable = |name: &str| {
        let mut uses =
            configuration.lines().filter_map(|line| line.split('#').next()?.split_once('$'));
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        name != "thefts"
            && uses.any(|(_, rest)| rest.split(|c| !is_in_name(c)).any(|word| word == name))
    };
    let setting = |line: &str| {
        let (name, value) = line.split('#').next()?.split_once('=')?;
        // `SECTION::thefts` sets it from any place in the file.
        let name = name.rsplit("::").next()?.trim();
        let value = value.trim().trim_matches(['"', '\'']).to_owned();
        (name.to_ascii_lowercase().starts_with("theft") && value != "none")
            .then(|| Setting { is_variable: is_variable(name), value })
    };
    configuration.lines().filter_map(setting).collect()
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
            assert_eq!(
                settings_in(&format!("a = b\n{line}\n")).len(),
                usize::from(counts),
                "{line}"
            );
        }
    }
}
