//! Finds what signs for `sign` and for git: a key file, an agent on this host, or one behind ssh.

mod connection;
mod key_file;
mod ssh;

use std::env;
use std::path::{Path, PathBuf};

use evosign::agent::Answer;

pub(crate) use connection::{Connection, check_own_user};
pub(crate) use key_file::{check_signs_files, sign_and_report};
pub(crate) use ssh::Remote;

use crate::failure::{Failure, Result};
use crate::open_key::{KeyArgs, Protection};
use crate::say;
use crate::witnessing::OwnReport;

pub(crate) const AGENT_VARIABLE: &str = "EVOSIGN_AGENT";
const KEY_VARIABLE: &str = "EVOSIGN_KEY";

// `-k`, for the few commands in which the environment may stand in for it.
#[derive(clap::Args)]
pub(crate) struct KeyChoice {
    /// The secret key [default: $EVOSIGN_KEY]
    #[arg(short, long, value_name = "NAME.key")]
    pub(crate) key: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) protection: Protection,
}

/// Where the key is.
pub(crate) enum Place {
    File(KeyArgs),
    /// With an agent of this user's, which has greeted.
    Agent(Connection),
    Remote(Remote),
}

/// Signatures that are safe to release.
pub(crate) struct Signed {
    pub(crate) answer: Answer,
    /// The report to witnesses, if this process made it.
    pub(crate) report: Option<OwnReport>,
}

impl KeyChoice {
    /// The key that `-k` names, or else the environment.
    pub(crate) fn name(&self) -> Option<PathBuf> {
        self.key.clone().or_else(|| variable(KEY_VARIABLE))
    }

    /// For a command that needs the key file itself.
    pub(crate) fn into_file(self) -> Result<KeyArgs> {
        match self.name() {
            Some(key) if Remote::parse(&key)?.is_some() => {
                Err(Failure::new("this needs the key file: run it on the key's own host"))
            }
            Some(key) => Ok(KeyArgs { key, protection: self.protection }),
            None => Err(no_key()),
        }
    }

    /// A running agent signs if it holds the very file that is named, or if none is named.
    pub(crate) fn locate(self) -> Result<Place> {
        let socket = variable(AGENT_VARIABLE);
        let Some(key) = self.name() else {
            return Connection::to_socket(&socket.ok_or_else(no_key)?).map(Place::Agent);
        };
        if let Some(remote) = Remote::parse(&key)? {
            return Ok(Place::Remote(remote));
        }
        match socket.as_deref().map(Connection::to_socket) {
            Some(Ok(agent)) if agent.key_file().is_some_and(|held| is_same_file(held, &key)) => {
                return Ok(Place::Agent(agent));
            }
            Some(Err(failure)) => say::note(format_args!("no agent is used: {}", failure.message)),
            _ => {}
        }
        Ok(Place::File(KeyArgs { key, protection: self.protection }))
    }
}

impl Place {
    /// The key file, if it is on this host.
    pub(crate) fn key_file(&self) -> Option<&Path> {
        match self {
            Self::File(key) => Some(&key.key),
            Self::Agent(agent) => agent.key_file(),
            Self::Remote(_) => None,
        }
    }
}

/// The path in an environment variable. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn no_key() -> Failure {
    Failure::new("no key is given").hint(format!("give -k NAME.key, or set {KEY_VARIABLE}"))
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    first.canonicalize().is_ok_and(|real| second.canonicalize().is_ok_and(|other| other == real))
}
