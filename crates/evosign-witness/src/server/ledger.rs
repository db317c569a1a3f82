//! The witness's database: the logs, their latest checkpoints and their history.
//!
//! Invariant: a checkpoint is cosigned only if it extends the stored one, and is stored in the same
//! transaction. Transactions take turns, on all replicas, so no two cosigned trees are inconsistent.
//! After an error the ledger must be dropped, which rolls its transaction back.

use evosign::Timestamp;
use evosign::witness::parts::{
    NoteSigner, THINNING, Vkey, is_consistent, is_evosign_origin, tier_of,
};
use evosign_server::db::Value::{Bytes, Number};
use evosign_server::db::{Connection, Lock, Place, Value};

use super::alert::Kind;
use crate::protocol::{Submission, log_id};
use crate::{Error, Result};

pub(super) type LogId = [u8; 32];

const VERSION: i64 = 1;
const MAX_MESSAGE_CHARS: usize = 2000;

/// `cosigned` is in seconds, and the other times in milliseconds, with 0 for none. `note` is empty
/// until the first checkpoint, and has the first cosignature of its size.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS witness (
        id BIGINT PRIMARY KEY, version BIGINT NOT NULL, public_key BYTEA NOT NULL, commits BIGINT NOT NULL);
    CREATE TABLE IF NOT EXISTS witness_logs (
        id BYTEA PRIMARY KEY, origin BYTEA NOT NULL, name BYTEA NOT NULL, enrolled BIGINT NOT NULL,
        retired BIGINT NOT NULL, seen BIGINT NOT NULL, reported BIGINT NOT NULL, next_seal BIGINT NOT NULL,
        sealed BIGINT NOT NULL, due BIGINT NOT NULL, size BIGINT NOT NULL, cosigned BIGINT NOT NULL,
        root BYTEA NOT NULL, note BYTEA NOT NULL, note_key BYTEA NOT NULL);
    CREATE TABLE IF NOT EXISTS witness_history (
        log BYTEA NOT NULL, tier BIGINT NOT NULL, cosigned BIGINT NOT NULL, size BIGINT NOT NULL,
        note BYTEA NOT NULL, PRIMARY KEY (log, tier, cosigned, size));
    CREATE TABLE IF NOT EXISTS witness_alerts (
        log BYTEA NOT NULL, kind BYTEA NOT NULL, since BIGINT NOT NULL, times BIGINT NOT NULL,
        message BYTEA NOT NULL, PRIMARY KEY (log, kind));";

pub(super) struct Ledger {
    pub(super) sql: Box<dyn Connection>,
    /// Whether the transaction under way has written anything.
    has_written: bool,
}

/// The answer to a submission.
pub(super) enum Added {
    /// With the line of the cosignature.
    Cosigned(String),
    HasSize(u64),
    Inconsistent,
}

/// A cosigned checkpoint of the history.
pub(super) struct Past {
    pub(super) size: u64,
    pub(super) note: Vec<u8>,
}

impl Ledger {
    /// Connects, and creates the tables if they are missing. Refuses another witness's database.
    pub(super) fn open(place: &Place, witness: &Vkey) -> Result<Self> {
        let (mut sql, key) = (place.connect()?, text(&witness.to_string()));
        sql.begin(Lock::Exclusive)?;
        sql.script(SCHEMA)?;
        sql.row(
            "INSERT INTO witness VALUES (1, $1, $2, 0) ON CONFLICT DO NOTHING",
            &[VERSION.into(), key.clone()],
        )?;
        if sql.row("SELECT version, public_key FROM witness", &[])?
            != Some(vec![VERSION.into(), key])
        {
            return Err(Error::other(
                "the database is that of another witness, or of a newer evosign",
            ));
        }
        sql.commit()?;
        Ok(Self { sql, has_written: false })
    }

    /// Runs `work` in a transaction, and returns its result once that is durable.
    pub(super) fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.sql.begin(Lock::Exclusive)?;
        self.has_written = false;
        let result = work(self)?;
        self.sql.commit()?;
        Ok(result)
    }

    pub(super) fn note_key(&mut self, log: &LogId) -> Result<Option<Vkey>> {
        match self
            .sql
            .row("SELECT note_key FROM witness_logs WHERE id = $1", &[log[..].into()])?
            .as_deref()
        {
            Some([Bytes(key)]) => Ok(Some(String::from_utf8_lossy(key).parse()?)),
            _ => Ok(None),
        }
    }

    /// Admits a log. The first admission pins its note key: returns `false` for any other.
    pub(super) fn admit(
        &mut self,
        origin: &str,
        note_key: &Vkey,
        name: &str,
        renames: bool,
    ) -> Result<bool> {
        let log = log_id(origin);
        match self.note_key(&log)? {
            Some(pinned) if pinned != *note_key => return Ok(false),
            Some(_) if renames => self.write("UPDATE witness_logs SET name = $2 WHERE id = $1", &[log[..].into(), text(name)])?,
            Some(_) => self.prove_durable()?,
            None => self.write(
                "INSERT INTO witness_logs VALUES ($1, $2, $3, $4, 0, $4, 0, 0, 0, 0, 0, 0, $5, $5, $6)",
                &[log[..].into(), text(origin), text(name), now().into(), text(""), text(&note_key.to_string())],
            )?,
        }
        Ok(true)
    }

    /// Cosigns a checkpoint whose log has signed it, if it extends the stored one.
    pub(super) fn add_checkpoint(
        &mut self,
        submission: Submission,
        signer: &NoteSigner,
    ) -> Result<Added> {
        let Submission { old, proof, mut note } = submission;
        let log = log_id(note.origin());
        let row = self.sql.row(
            "SELECT size, root, cosigned FROM witness_logs WHERE id = $1",
            &[log[..].into()],
        )?;
        let Some(&[Number(size), Bytes(ref root), Number(cosigned)]) = row.as_deref() else {
            return Err(damaged());
        };
        let (size, root) = (size as u64, root[..].try_into().unwrap_or_default());
        // This is evidence, whoever sends it. A wrong proof is none, since anyone can make one.
        if size > 0 && size == note.size() && root != note.root() {
            self.raise(
                &log,
                Kind::Conflict,
                &format!("its note key has signed two different trees of {size} periods"),
            )?;
        }
        if old != size {
            return Ok(Added::HasSize(size));
        } else if !is_consistent((size, root), (note.size(), note.root()), &proof) {
            return Ok(Added::Inconsistent);
        }

        let time = Timestamp::now();
        let line = signer.sign_note(&mut note, time)?;
        if cosigned > 0 && note.size() == size {
            self.prove_durable()?;
            return Ok(Added::Cosigned(line));
        } else if cosigned > 0 {
            self.move_to_history(&log, cosigned, time.as_second())?;
        }
        let row = [
            log[..].into(),
            (note.size() as i64).into(),
            note.root()[..].into(),
            time.as_second().into(),
            text(&note.to_string()),
        ];
        self.write(
            "UPDATE witness_logs SET size = $2, root = $3, cosigned = $4, note = $5 WHERE id = $1",
            &row,
        )?;
        // Other projects' logs send no reports, so growing is their only sign of life.
        if !is_evosign_origin(note.origin()) {
            self.write(
                "UPDATE witness_logs SET seen = $2, retired = 0 WHERE id = $1",
                &[log[..].into(), now().into()],
            )?;
        }
        Ok(Added::Cosigned(line))
    }

    /// Up to `limit` checkpoints that were cosigned before the second `before`, the newest first.
    pub(super) fn history(&mut self, log: &LogId, before: i64, limit: u32) -> Result<Vec<Past>> {
        self.prove_durable()?;
        let latest =
            "SELECT size, note FROM witness_logs WHERE id = $1 AND cosigned BETWEEN 1 AND $2";
        let last_second = before.saturating_sub(1);
        let mut rows = self.sql.rows(latest, &[log[..].into(), last_second.into()])?;
        for tier in 0..=THINNING.len() as i64 {
            let sql = "SELECT size, note FROM witness_history WHERE log = $1 AND tier = $2 AND cosigned <= $3
                       ORDER BY cosigned DESC, size DESC LIMIT $4";
            rows.extend(self.sql.rows(
                sql,
                &[log[..].into(), tier.into(), last_second.into(), i64::from(limit).into()],
            )?);
        }
        let past = |row: Vec<Value>| match <[Value; 2]>::try_from(row) {
            Ok([Number(size), Bytes(note)]) => Ok(Past { size: size as u64, note }),
            _ => Err(damaged()),
        };
        let mut history = rows.into_iter().map(past).collect::<Result<Vec<_>>>()?;
        history.sort_by_key(|past| std::cmp::Reverse(past.size));
        history.truncate(limit as usize);
        Ok(history)
    }

    /// Raises an alert that stays until the operator clears it. Only each further alarm is news.
    pub(super) fn raise(&mut self, log: &LogId, kind: Kind, message: &str) -> Result<()> {
        let message: String = message.chars().take(MAX_MESSAGE_CHARS).collect();
        let sql = match kind {
            Kind::Alarm => "INSERT INTO witness_alerts VALUES ($1, $2, $3, 1, $4)
                            ON CONFLICT (log, kind) DO UPDATE SET times = witness_alerts.times + 1, message = $4",
            _ => "INSERT INTO witness_alerts VALUES ($1, $2, $3, 1, $4) ON CONFLICT DO NOTHING",
        };
        self.write(sql, &[log[..].into(), text(kind.name()), now().into(), text(&message)])
    }

    pub(super) fn write(&mut self, sql: &'static str, parameters: &[Value]) -> Result<()> {
        self.has_written = true;
        Ok(self.sql.row(sql, parameters).map(drop)?)
    }

    /// What was read may come from a commit that its standby never got. A write of our own, once
    /// committed, shows that the standby has that too.
    fn prove_durable(&mut self) -> Result<()> {
        if self.has_written {
            Ok(())
        } else {
            self.write("UPDATE witness SET commits = commits + 1", &[])
        }
    }

    /// Keeps the latest checkpoint, of the second `cosigned`, and thins the log's history.
    fn move_to_history(&mut self, log: &LogId, cosigned: i64, second: i64) -> Result<()> {
        let tier = tier_of(cosigned, second);
        let sql = "INSERT INTO witness_history SELECT id, $2, cosigned, size, note FROM witness_logs WHERE id = $1";
        self.write(sql, &[log[..].into(), (tier as i64).into()])?;
        for (lower, kept_for) in (0..).zip(THINNING).take(tier) {
            let sql = "DELETE FROM witness_history WHERE log = $1 AND tier = $2 AND cosigned < $3";
            self.write(sql, &[log[..].into(), Number(lower), (second - kept_for).into()])?;
        }
        Ok(())
    }
}

/// Milliseconds since 1970.
pub(super) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub(super) fn damaged() -> Error {
    Error::other("a row of the database is damaged")
}

fn text(text: &str) -> Value {
    text.as_bytes().into()
}

#[cfg(test)]
mod tests {
    use evosign::witness::parts::{Role, SecretFile};

    use super::*;

    #[test]
    fn history_is_thinned_to_the_last_of_each_minute_hour_and_day() {
        let folder = tempfile::tempdir().unwrap();
        let key =
            SecretFile::generate(Role::NoteKey, "log").unwrap().signer().unwrap().key().clone();
        let mut ledger = Ledger::open(&Place::Sqlite(folder.path().join("db")), &key).unwrap();
        ledger.admit("log", &key, "", false).unwrap();
        let (log, day, end) = (log_id("log"), 86_400, 200 * 86_400);
        let seconds = [
            day,
            day + 4000,
            end - 3 * day,
            end - 3 * day + 70,
            end - 7200,
            end - 7190,
            end - 20,
            end - 10,
            end,
        ];
        for (size, pair) in (0..).zip(seconds.windows(2)) {
            ledger
                .write(
                    "UPDATE witness_logs SET size = $1, cosigned = $2",
                    &[Number(size), pair[0].into()],
                )
                .unwrap();
            ledger.move_to_history(&log, pair[0], pair[1]).unwrap();
        }
        ledger.write("UPDATE witness_logs SET size = 8, cosigned = $1", &[end.into()]).unwrap();
        let mut sizes = |before| {
            ledger
                .history(&log, before, 99)
                .unwrap()
                .iter()
                .map(|past| past.size)
                .collect::<Vec<_>>()
        };
        assert_eq!(sizes(end + 1), [8, 7, 6, 5, 3, 1]);
        assert_eq!(sizes(end - 10), [6, 5, 3, 1]);
    }
}
