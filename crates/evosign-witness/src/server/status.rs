//! What the witness makes of a host's own report.
//!
//! Invariant: a report counts only once, and only near the time that it names. A seal counts only if
//! the key has signed it and it is in the tree that the witness has cosigned.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::log::SealFacts;
use evosign::witness::parts::{hash_of_base64, origin_of};
use evosign::{Registry, VerifyingKey};
use evosign_server::db::Value::{Bytes, Number};

use super::alert::Kind;
use super::ledger::{Ledger, LogId, damaged, now};
use crate::Result;
use crate::protocol::{Known, Seals, Trouble};

/// How far a message's time may be from the witness's, in milliseconds.
const FRESH_WITHIN: u64 = 60_000;

/// Seals that are the key's, and are in the tree of this size and root.
pub(super) struct CheckedSeals {
    size: u64,
    root: [u8; 32],
    from: u64,
    facts: Vec<SealFacts>,
}

pub(super) fn is_fresh(time: i64) -> bool {
    time.abs_diff(now()) <= FRESH_WITHIN
}

/// Does the checks that need no database. Returns `None` if one fails.
pub(super) fn check_seals(seals: &Seals, origin: &str) -> Option<CheckedSeals> {
    let key = VerifyingKey::from_bytes(&STANDARD.decode(&seals.key).ok()?, &Registry::new()).ok();
    let (key, root) =
        (key.filter(|key| origin_of(key.fingerprint()) == origin)?, hash_of_base64(&seals.root)?);
    let check =
        |excerpt| SealFacts::check(&STANDARD.decode(excerpt).ok()?, &key, seals.size, &root).ok();
    let facts = seals.excerpts.iter().map(check).collect::<Option<_>>()?;
    Some(CheckedSeals { size: seals.size, root, from: seals.from, facts })
}

impl Ledger {
    /// Takes an authenticated report of this `time`. If that is not fresh, the inner error is the
    /// time to use instead.
    pub(super) fn take_status(
        &mut self,
        log: &LogId,
        time: i64,
        trouble: Option<Trouble>,
        seals: Option<CheckedSeals>,
    ) -> Result<Result<Known, i64>> {
        let sql =
            "SELECT reported, next_seal, sealed, due, size, root FROM witness_logs WHERE id = $1";
        let row = self.sql.row(sql, &[log[..].into()])?;
        let Some(
            &[
                Number(reported),
                Number(mut next_seal),
                Number(mut sealed),
                Number(mut due),
                Number(size),
                Bytes(ref root),
            ],
        ) = row.as_deref()
        else {
            return Err(damaged());
        };
        // If the witness's clock was set back, the last time is far ahead, and must not block all.
        let last = if reported > now() && !is_fresh(reported) { 0 } else { reported };
        if time <= last || !is_fresh(time) {
            return Ok(Err(now().max(last + 1)));
        }

        if let Some(Trouble { is_rolled_back, message }) = trouble {
            self.raise(
                log,
                if is_rolled_back { Kind::RolledBack } else { Kind::Conflict },
                &message,
            )?;
        }
        // Otherwise the answer tells the host where to go on.
        let fits = |seals: &CheckedSeals| {
            seals.size == size as u64 && seals.root == root[..] && seals.from <= next_seal as u64
        };
        for seal in seals.filter(fits).map_or(Vec::new(), |seals| seals.facts) {
            if seal.period < next_seal as u64 {
                continue;
            }
            for alarm in &seal.alarms {
                self.raise(
                    log,
                    Kind::Alarm,
                    &format!("{alarm} ({}, in seal {})", alarm.kind, seal.period),
                )?;
            }
            (next_seal, sealed, due) = (
                seal.period as i64 + 1,
                seal.time.as_millisecond(),
                seal.due.as_millisecond().max(1),
            );
        }
        self.write(
            "UPDATE witness_logs SET retired = 0, seen = $2, reported = $3, next_seal = $4, sealed = $5, due = $6 WHERE id = $1",
            &[log[..].into(), now().into(), time.into(), next_seal.into(), sealed.into(), due.into()],
        )?;
        Ok(Ok(Known { next_seal: next_seal as u64, due: (due > 0).then_some(due) }))
    }
}
