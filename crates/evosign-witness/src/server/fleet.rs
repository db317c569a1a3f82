//! All the hosts as the database has them, with their alerts. Each replica reads this for itself.

use std::collections::HashMap;
use std::time::Duration;

use evosign::Timestamp;
use evosign_server::db::Connection;
use evosign_server::db::Value::{self, Bytes, Number};

use super::alert::{Alert, Kind};
use super::ledger::{LogId, damaged};
use crate::Result;

/// Every state that a host can be in: its gravest alert, or one of the last two.
pub(super) const STATES: [&str; 6] =
    ["conflict", "rolled-back", "alarm", "silent", "ok", "retired"];

pub(super) struct Host {
    pub(super) id: LogId,
    pub(super) origin: String,
    pub(super) name: String,
    pub(super) enrolled: Timestamp,
    pub(super) is_retired: bool,
    /// Its last sign of life, or its enrolment.
    pub(super) seen: Timestamp,
    pub(super) size: u64,
    pub(super) seal: Option<Seal>,
    /// The gravest first.
    pub(super) alerts: Vec<Alert>,
}

/// The newest seal of a host.
pub(super) struct Seal {
    pub(super) period: u64,
    pub(super) time: Timestamp,
    pub(super) due: Timestamp,
}

/// Reads every host, with the alerts that are stored. Silence is not among those.
pub(super) fn read(sql: &mut dyn Connection) -> Result<Vec<Host>> {
    let mut alerts: HashMap<Vec<u8>, Vec<Alert>> = HashMap::new();
    for row in sql.rows("SELECT log, kind, since, times, message FROM witness_alerts", &[])? {
        let Ok([Bytes(log), Bytes(kind), Number(since), Number(times), Bytes(message)]) =
            <[Value; 5]>::try_from(row)
        else {
            return Err(damaged());
        };
        let kind = Kind::ALL
            .into_iter()
            .find(|known| known.name().as_bytes() == kind)
            .ok_or_else(damaged)?;
        alerts.entry(log).or_default().push(Alert {
            kind,
            since: time(since),
            times: times as u64,
            message: text(message),
        });
    }
    let rows = sql.rows("SELECT id, origin, name, enrolled, retired, seen, size, next_seal, sealed, due FROM witness_logs", &[])?;
    let host = |row| {
        let Ok(
            [
                Bytes(id),
                Bytes(origin),
                Bytes(name),
                Number(enrolled),
                Number(retired),
                Number(seen),
                Number(size),
                Number(next_seal),
                Number(sealed),
                Number(due),
            ],
        ) = <[Value; 10]>::try_from(row)
        else {
            return Err(damaged());
        };
        let mut alerts = alerts.remove(&id).unwrap_or_default();
        alerts.sort_by_key(|alert| alert.kind);
        Ok(Host {
            id: id.try_into().map_err(|_| damaged())?,
            origin: text(origin),
            name: text(name),
            enrolled: time(enrolled),
            is_retired: retired != 0,
            seen: time(seen),
            size: size as u64,
            seal: (next_seal > 0).then(|| Seal {
                period: next_seal as u64 - 1,
                time: time(sealed),
                due: time(due),
            }),
            alerts,
        })
    };
    rows.into_iter().map(host).collect()
}

impl Host {
    /// The host's place in [`STATES`].
    pub(super) fn rank(&self) -> usize {
        self.alerts
            .first()
            .map_or(Kind::ALL.len() + usize::from(self.is_retired), |alert| alert.kind as usize)
    }

    /// The alert that the host gets from some time on, unless it is heard of.
    pub(super) fn silence(&self, max_silence: Option<Duration>) -> Option<Alert> {
        let unheard = max_silence.and_then(|most| self.seen.checked_add(most).ok());
        let due = self.seal.as_ref().map(|seal| seal.due);
        let since = unheard.into_iter().chain(due).min().filter(|_| !self.is_retired)?;
        Some(Alert { kind: Kind::Silent, since, times: 1, message: String::new() })
    }

    /// Why the host is silent from `since` on.
    pub(super) fn describe_silence(&self, since: Timestamp) -> String {
        match &self.seal {
            Some(seal) if seal.due == since => {
                format!("seal {} was due at {since:.0}", seal.period + 1)
            }
            _ => format!("it has not reported since {:.0}", self.seen),
        }
    }
}

fn time(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX)
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_default()
}
