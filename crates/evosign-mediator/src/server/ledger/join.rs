//! Whether a replica may serve from a database, and whom.
//!
//! Invariant: a user is served only from a database that holds every half-signature made for her.
//! Otherwise an index could be signed twice, and she could disown a signature.

use std::collections::HashSet;

use evosign_server::db::Value::{Bytes, Number};
use evosign_server::db::{Connection, Lock, Place, Value};

use crate::pki::{History, Predecessor};
use crate::protocol::Refusal;
use crate::server::replica::Replica;
use crate::{Certificate, Error, Result, Url};

/// A database has version 1 until `lost` has a row. Version 2 keeps out the programs that would
/// overlook that table.
const NEWEST_VERSION: i64 = 2;

/// `served` lists the URLs of the replicas that use this database. A row of `lost` says that the
/// users of a URL who were certified before this epoch may have signed in another database.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS mediator (
        id BIGINT PRIMARY KEY, version BIGINT NOT NULL, ca BYTEA NOT NULL, crl BIGINT NOT NULL, halted BIGINT NOT NULL,
        name BIGINT NOT NULL);
    CREATE TABLE IF NOT EXISTS replicas (id BYTEA PRIMARY KEY, last_batch BIGINT NOT NULL);
    CREATE TABLE IF NOT EXISTS revoked (serial BYTEA PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS batches (
        replica BYTEA NOT NULL, number BIGINT NOT NULL, shared BYTEA NOT NULL, PRIMARY KEY (replica, number));
    CREATE TABLE IF NOT EXISTS halves (
        certificate BYTEA NOT NULL, chain_index BIGINT NOT NULL, token BYTEA NOT NULL, replica BYTEA NOT NULL,
        batch BIGINT NOT NULL, own BYTEA, PRIMARY KEY (certificate, chain_index));
    CREATE TABLE IF NOT EXISTS served (url BYTEA PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS lost (url BYTEA NOT NULL, until_epoch BIGINT NOT NULL);";

/// A replica's database, as its operator chose it.
pub(in crate::server) struct Home {
    pub(in crate::server) database: Place,
    /// Whether the operator named none, so that this is `NAME.db`.
    pub(in crate::server) is_default: bool,
    pub(in crate::server) start_afresh: bool,
    /// The ids of the predecessors that, by the operator's word, never served.
    pub(in crate::server) never_served: Vec<[u8; 32]>,
}

/// Decides which users the replica serves from its database.
pub(super) struct Admission {
    own_url: String,
    /// Users of earlier epochs were certified before the replica's URL last started afresh.
    first_epoch: i64,
    /// The URLs that have been found in `served` so far. It is kept only where a second database is
    /// likely: on the default one, and on one that was started afresh.
    served: Option<HashSet<Url>>,
}

/// Connects, and enters the replica in the database. Also returns the number that identifies the
/// database. A database that is refused stays as it was.
pub(super) fn join(
    home: &Home,
    ca: &Certificate,
    replica: &Replica,
) -> Result<(Box<dyn Connection>, i64, Admission)> {
    let is_replacement = !replica.certificate.history.predecessors.is_empty();
    if home.start_afresh && !is_replacement {
        return Err(Error::unusable(
            "this replica cannot start afresh: its certificate names no earlier replica",
        ));
    }
    if home.database.is_missing_file() {
        if replica.database.is_some() {
            return Err(Error::OtherDatabase);
        } else if let Some(newest) =
            who_may_have_served(replica, home).next().filter(|_| !home.start_afresh)
        {
            return Err(unknown_predecessor(replica, newest));
        }
    }

    let mut connection = home.database.connect()?;
    let sql = &mut *connection;
    sql.begin(Lock::Exclusive)?;
    let name = create_or_check(sql, ca)?;
    if replica.database.is_some_and(|own| own != name) {
        return Err(Error::OtherDatabase);
    }
    if is_replacement && !knows(sql, &replica.certificate.id)? {
        succeed(sql, replica, home)?;
    }
    // This always writes, so that the replica serves only once a commit has proved durable.
    sql.row(
        "INSERT INTO replicas VALUES ($1, 0) ON CONFLICT (id) DO UPDATE SET last_batch = replicas.last_batch",
        &[replica.certificate.id[..].into()],
    )?;
    let url = [value_of(&replica.url)];
    sql.row("INSERT INTO served VALUES ($1) ON CONFLICT DO NOTHING", &url)?;
    let last_afresh =
        "SELECT until_epoch FROM lost WHERE url = $1 ORDER BY until_epoch DESC LIMIT 1";
    let first_epoch = match sql.row(last_afresh, &url)?.as_deref() {
        Some(&[Number(epoch)]) => epoch,
        _ => 0,
    };
    let has_lost_users = sql.row("SELECT url FROM lost LIMIT 1", &[])?.is_some();
    sql.commit()?;
    let served = (home.is_default || has_lost_users).then(HashSet::new);
    Ok((connection, name, Admission { own_url: replica.url.to_string(), first_epoch, served }))
}

impl Admission {
    /// Why a user with this `history` who names `urls` is not served, if she is not.
    /// `has_signed_here` says whether this database holds a half-signature for her.
    pub(super) fn refusal(
        &mut self,
        sql: &mut dyn Connection,
        urls: &[Url],
        history: &History,
        has_signed_here: bool,
    ) -> Result<Option<Refusal>> {
        let epoch = history.epoch;
        if epoch < self.first_epoch {
            return Ok(Some(Refusal::EarlierUser));
        }
        for url in urls {
            if let Some(served) = self.served.as_mut().filter(|served| !served.contains(url)) {
                if sql.row("SELECT url FROM served WHERE url = $1", &[value_of(url)])?.is_none() {
                    return Ok(Some(Refusal::NotShared));
                }
                served.insert(url.clone());
            }
            let lost = "SELECT url FROM lost WHERE url = $1 AND $2 < until_epoch LIMIT 1";
            if !has_signed_here && sql.row(lost, &[value_of(url), epoch.into()])?.is_some() {
                return Ok(Some(Refusal::EarlierUser));
            }
        }
        // A replica that was replaced, and comes back on its own database, must not serve her.
        for (replacement, url) in history.replacements.iter().filter(|_| !has_signed_here) {
            if *url == self.own_url && !knows(sql, replacement)? {
                return Ok(Some(Refusal::NotShared));
            }
        }
        Ok(None)
    }
}

/// Creates whatever tables are missing, and returns the number that identifies the database.
fn create_or_check(sql: &mut dyn Connection, ca: &Certificate) -> Result<i64> {
    let random = evosign::random_secret(7)?;
    let name = random.expose().iter().fold(1, |name, byte| name << 8 | i64::from(*byte));
    sql.script(SCHEMA)?;
    sql.row(
        "INSERT INTO mediator VALUES (1, 1, $1, -1, 0, $2) ON CONFLICT DO NOTHING",
        &[ca.id[..].into(), name.into()],
    )?;
    match sql.row("SELECT version, ca, name FROM mediator", &[])?.as_deref() {
        Some([Number(1..=NEWEST_VERSION), Bytes(id), Number(name)]) if *id == ca.id => Ok(*name),
        _ => Err(Error::unusable("the database is that of another CA, or of a newer evosign")),
    }
}

/// Lets a replacement in for the first time, and notes whose records the database may lack.
fn succeed(sql: &mut dyn Connection, replica: &Replica, home: &Home) -> Result<()> {
    let mut candidates = Vec::new();
    for predecessor in who_may_have_served(replica, home) {
        candidates.push((predecessor, last_batch_of(sql, &predecessor.id)?));
    }
    // A default database in which none has signed may be left over from one start without `--db`.
    let is_real = !home.is_default || candidates.iter().any(|(_, batch)| *batch > Some(0));
    let known_at = candidates.iter().position(|(_, batch)| is_real && batch.is_some());
    // The predecessors that came after the newest known one may have served from elsewhere.
    let unknown = candidates.first().filter(|_| known_at != Some(0));
    match (unknown, home.start_afresh) {
        (None, false) => {}
        (Some((newest, _)), false) => return Err(unknown_predecessor(replica, newest)),
        (None, true) if candidates.is_empty() => {
            return Err(Error::unusable(
                "no earlier replica has served, by --never-served, so leave out --start-afresh",
            ));
        }
        (None, true) => {
            return Err(Error::unusable(
                "this database has the records of the replica that this one replaces, so there is \
                 no need to start afresh, which would refuse all its users. But if it is a \
                 restored backup, do not use it: start afresh on a new database",
            ));
        }
        // Even the users of a known predecessor are refused, since this may be an old backup.
        (Some(_), true) => {
            let row = [value_of(&replica.url), replica.certificate.history.epoch.into()];
            sql.row("INSERT INTO lost VALUES ($1, $2)", &row)?;
            sql.row("UPDATE mediator SET version = $1", &[NEWEST_VERSION.into()])?;
        }
    }
    // Users whose certificates name such a predecessor are served from here.
    let predecessors = &replica.certificate.history.predecessors;
    for idle in predecessors.iter().filter(|it| home.never_served.contains(&it.id)) {
        if last_batch_of(sql, &idle.id)? > Some(0) {
            return Err(Error::unusable(format!(
                "replica {} has served from this database: leave it out of --never-served",
                hex::encode(idle.id)
            )));
        }
        sql.row(
            "INSERT INTO replicas VALUES ($1, 0) ON CONFLICT DO NOTHING",
            &[idle.id[..].into()],
        )?;
    }
    Ok(())
}

/// The replica's predecessors, newest first, without those that the operator says never served.
fn who_may_have_served<'a>(
    replica: &'a Replica,
    home: &'a Home,
) -> impl Iterator<Item = &'a Predecessor> {
    replica.certificate.history.predecessors.iter().filter(|it| !home.never_served.contains(&it.id))
}

fn knows(sql: &mut dyn Connection, replica: &[u8; 32]) -> Result<bool> {
    Ok(last_batch_of(sql, replica)?.is_some())
}

fn last_batch_of(sql: &mut dyn Connection, replica: &[u8; 32]) -> Result<Option<i64>> {
    let row = sql.row("SELECT last_batch FROM replicas WHERE id = $1", &[replica[..].into()])?;
    Ok(match row.as_deref() {
        Some(&[Number(batch)]) => Some(batch),
        _ => None,
    })
}

fn unknown_predecessor(replica: &Replica, predecessor: &Predecessor) -> Error {
    Error::UnknownPredecessor { url: replica.url.to_string(), id: hex::encode(predecessor.id) }
}

fn value_of(url: &Url) -> Value {
    Bytes(url.to_string().into_bytes())
}
