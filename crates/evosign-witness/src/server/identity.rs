//! A witness's own files: `NAME.secret`, `NAME.token` and `NAME.policy`.

use std::io::Write;
use std::path::{Path, PathBuf};

use evosign::store::with_suffix;
use evosign::witness::parts::{NoteSigner, Role, SecretFile, Vkey};
use evosign_sys::NewFile;
use http::Uri;

use crate::{Error, Result};

pub(super) struct Identity {
    pub(super) signer: NoteSigner,
    pub(super) url: Uri,
    pub(super) token: SecretFile,
}

/// Makes the files of a new witness, which hosts reach at `url`. Returns its public key.
pub fn init(name: &Path, url: &str) -> Result<Vkey> {
    let url = url.trim().trim_end_matches('/');
    parse_url(url)?;
    let [secret_path, token_path, policy_path] = paths(name);
    if let Some(path) = paths(name).iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::other(format!(
            "{} already exists, and no command overwrites a key",
            path.display()
        )));
    }
    let secret = SecretFile::generate(Role::Cosigner, url)?;
    let key = secret.signer()?.key().clone();
    secret.create(&secret_path)?;
    SecretFile::generate(Role::Token, &key.to_string())?.create(&token_path)?;
    let write_policy = || {
        let policy = NewFile::create(&policy_path, 0o666)?;
        write!(policy.file(), "witness {name} {key} {url}\nquorum {name}\n", name = key.name())?;
        policy.publish()
    };
    write_policy().map_err(|error| {
        Error::other(format!("cannot create {}: {error}", policy_path.display()))
    })?;
    Ok(key)
}

impl Identity {
    pub(super) fn open(name: &Path) -> Result<Self> {
        let [secret_path, token_path, _] = paths(name);
        let secret = SecretFile::read(Role::Cosigner, &secret_path)?;
        let (signer, token) = (secret.signer()?, SecretFile::read(Role::Token, &token_path)?);
        if token.label() != signer.key().to_string() {
            return Err(Error::other(format!(
                "{} is the token of another witness",
                token_path.display()
            )));
        }
        Ok(Self { signer, url: parse_url(secret.label())?, token })
    }
}

fn paths(name: &Path) -> [PathBuf; 3] {
    [".secret", ".token", ".policy"].map(|suffix| with_suffix(name, suffix))
}

fn parse_url(text: &str) -> Result<Uri> {
    let is_plain = |url: &Uri| {
        (text.starts_with("https://") || text.starts_with("http://"))
            && url.host().is_some_and(|host| !host.is_empty())
            && !text.contains(['@', '?', '#', '+'])
            && url.path().chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c))
    };
    let url = text.parse().ok().filter(is_plain);
    url.ok_or_else(|| {
        Error::other(format!(
            "{text} is no URL for a witness: write https://HOST[:PORT][/PATH], or http://"
        ))
    })
}
