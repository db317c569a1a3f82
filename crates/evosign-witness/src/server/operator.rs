//! What only the operator may do. It goes straight to the database, so no route can do it.

use std::path::Path;

use evosign::witness::parts::Vkey;

use super::fleet::{self, Host};
use super::identity::Identity;
use super::ledger::Ledger;
use super::place_of;
use crate::{Error, Result};

/// A witness's database, open for its operator. A running witness sees each change within a second.
pub struct Operator(Ledger);

impl Operator {
    /// Opens the database of the witness `name`. Only with `may_create` is a missing file made.
    pub fn open(name: &Path, database: Option<&str>, may_create: bool) -> Result<Self> {
        let (identity, place) = (Identity::open(name)?, place_of(name, database)?);
        if place.is_missing_file() && !may_create {
            return Err(Error::other(format!(
                "{} does not exist: give the witness's --db",
                place.describe()?
            )));
        }
        Ledger::open(&place, identity.signer.key()).map(Self)
    }

    /// Admits any log that signs its checkpoints with `note_key`.
    pub fn admit(&mut self, origin: &str, note_key: &Vkey, name: Option<&str>) -> Result<()> {
        let admit = |ledger: &mut Ledger| {
            ledger.admit(origin, note_key, name.unwrap_or(origin), name.is_some())
        };
        if self.0.transaction(admit)? {
            return Ok(());
        }
        Err(Error::other(format!("{origin} is admitted already, with another note key")))
    }

    /// Clears the conflict, the rollback and the alarms of a host. Returns its name, and how many
    /// alerts it had. With `retire`, it is also no longer silent, until it reports again.
    pub fn clear(&mut self, host: &str, retire: bool) -> Result<(String, usize)> {
        self.0.transaction(|ledger| {
            let Host { id, name, alerts, .. } = find(fleet::read(&mut *ledger.sql)?, host)?;
            ledger.write("DELETE FROM witness_alerts WHERE log = $1", &[id[..].into()])?;
            if retire {
                ledger
                    .write("UPDATE witness_logs SET retired = 1 WHERE id = $1", &[id[..].into()])?;
            }
            Ok((name, alerts.len()))
        })
    }
}

/// The one host with this origin, fingerprint or id, or else with this name. A host chooses its own
/// name, so a name must not stand in for another's origin.
fn find(hosts: Vec<Host>, wanted: &str) -> Result<Host> {
    let is_exact = |host: &Host| {
        host.origin == wanted
            || host.origin.strip_prefix("evosign/key/") == Some(wanted)
            || hex::encode(host.id) == wanted
    };
    let (exact, others): (Vec<_>, Vec<_>) = hosts.into_iter().partition(is_exact);
    let mut found = if exact.is_empty() {
        others.into_iter().filter(|host| host.name == wanted).collect()
    } else {
        exact
    };
    match found.len() {
        0 => Err(Error::other(format!("the witness has no host with the name or origin {wanted}"))),
        1 => Ok(found.remove(0)),
        _ => {
            let origins: Vec<_> = found.iter().take(10).map(|host| &*host.origin).collect();
            Err(Error::other(format!(
                "several hosts are called {wanted}; give one's origin: {}",
                origins.join(", ")
            )))
        }
    }
}
