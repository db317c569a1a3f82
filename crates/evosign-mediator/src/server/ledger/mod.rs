//! The ledger: the mediator's database of half-signatures and revocations, and its transactions.
//!
//! Invariant: at most one half-signature exists for a certificate and an index. The primary key of
//! `halves` enforces that, and only requests whose row went in are signed. After any error the
//! ledger must be dropped, which rolls its transaction back.

mod join;

use std::collections::HashSet;

use evosign::sas::{Batch, Request, hash_times};
use evosign_server::db::Value::{Bytes, Number};
use evosign_server::db::{Connection, Lock, Value};

pub(super) use join::Home;

use super::replica::Replica;
use crate::pki::Crl;
use crate::protocol::Refusal;
use crate::{Certificate, Error, Result, Subject};
use join::{Admission, join};

pub(super) type Answer = Result<Vec<u8>, Refusal>;

pub(super) struct Ledger {
    connection: Box<dyn Connection>,
    replica: Value,
    serial: Value,
    /// A random number that identifies the database. Backups of the database have the same one.
    pub(super) name: i64,
    /// The serial numbers that this connection has already revoked from CRLs, so that a long CRL
    /// costs only its new entries.
    listed: HashSet<Vec<u8>>,
    admission: Admission,
}

/// The result of [`Ledger::sign`], once its transaction has committed.
pub(super) struct Committed {
    /// One answer for each request, in the order of the requests.
    pub(super) answers: Vec<Answer>,
    pub(super) signed: usize,
    /// The batch's number, or `None` if no answer holds a half-signature, whether new or repeated.
    pub(super) batch: Option<i64>,
}

enum Claim {
    Won,
    /// The index is signed already: earlier, or just now for another replica or request.
    Taken,
    Refused(Refusal),
}

impl Ledger {
    /// Connects, and creates the tables if they are missing. Refuses a database from which
    /// `replica` could sign an index twice.
    pub(super) fn open(home: &Home, ca: &Certificate, replica: &Replica) -> Result<Self> {
        let (connection, name, admission) = join(home, ca, replica)?;
        let Certificate { id, serial, .. } = &replica.certificate;
        let (replica, serial) = (id[..].into(), serial[..].into());
        Ok(Self { connection, replica, serial, name, listed: HashSet::new(), admission })
    }

    /// Fails if this replica must not sign: it is revoked, or the database is halted or has
    /// forgotten `last_batch`, the last batch that the replica released.
    pub(super) fn check(&mut self, last_batch: i64) -> Result<()> {
        self.begin(Lock::Shared, last_batch)?;
        self.commit()
    }

    /// Whether any replica has signed from this database.
    pub(super) fn is_in_use(&mut self) -> Result<bool> {
        Ok(self.connection.row("SELECT number FROM batches LIMIT 1", &[])?.is_some())
    }

    /// Revokes the certificates in `crl`, and returns the serial numbers that were not revoked
    /// before. Returns `None`, and changes nothing, if a newer CRL has been applied already. Nothing
    /// is ever unrevoked.
    ///
    /// With `is_ca_stolen`, the newer CRL may be a thief's that leaves somebody out, so the entries
    /// of an older one count too.
    pub(super) fn apply<'a>(
        &mut self,
        crl: &'a Crl,
        is_ca_stolen: bool,
    ) -> Result<Option<Vec<&'a [u8]>>> {
        self.connection.begin(Lock::Exclusive)?;
        let applied = match self.connection.row("SELECT crl FROM mediator", &[])?.as_deref() {
            Some(&[Number(applied)]) => applied,
            _ => return Err(Error::OtherDatabase),
        };
        let mut newly_revoked = Vec::new();
        if crl.number > applied {
            self.connection.row("UPDATE mediator SET crl = $1", &[crl.number.into()])?;
        }
        if crl.number > applied || is_ca_stolen {
            for serial in &crl.serials {
                if !self.listed.contains(serial) && self.insert_revoked(serial)? {
                    newly_revoked.push(&serial[..]);
                }
            }
        }
        self.commit()?;
        if crl.number < applied && !is_ca_stolen {
            return Ok(None);
        }
        self.listed.extend(crl.serials.iter().cloned());
        Ok(Some(newly_revoked))
    }

    /// Revokes `user`, and returns a new batch number for the caller to record. A revocation counts
    /// as a batch so that a restored backup that undoes it is noticed.
    ///
    /// Returns `None` if she is not served from this database anyway. The replica may be here by
    /// mistake, and a batch would bind it to this database.
    pub(super) fn revoke(&mut self, last_batch: i64, user: &Certificate) -> Result<Option<i64>> {
        let number = self.begin(Lock::Exclusive, last_batch)? + 1;
        let is_astray = self.is_astray(user)?;
        self.insert_revoked(&user.serial)?;
        if !is_astray {
            self.set_last_batch(number)?;
        }
        self.commit().map(|()| (!is_astray).then_some(number))
    }

    /// Answers with the index that `user` should ask for next, as decimal text.
    pub(super) fn status(&mut self, last_batch: i64, user: &Certificate) -> Result<Answer> {
        self.begin(Lock::Shared, last_batch)?;
        let answer = self.place_of(user)?.map(|(latest, _)| (latest - 1).to_string().into_bytes());
        self.commit().map(|()| answer)
    }

    /// Answers a batch of requests in one transaction: checks revocations, claims each index, calls
    /// `sign` on the requests that won their claim, and stores the half-signatures.
    ///
    /// The caller must sort `requests`, so that two replicas cannot deadlock on each other's rows.
    pub(super) fn sign(
        &mut self,
        last_batch: i64,
        requests: &[(&Certificate, Request)],
        sign: impl FnOnce(i64, &[Request]) -> Result<Batch>,
    ) -> Result<Committed> {
        let number = self.begin(Lock::Shared, last_batch)? + 1;
        let claims = requests
            .iter()
            .map(|(user, request)| self.claim(user, request, number))
            .collect::<Result<Vec<_>>>()?;
        let winners = requests.iter().zip(&claims).filter(|(_, claim)| matches!(claim, Claim::Won));
        let winners: Vec<_> = winners.map(|((_, request), _)| *request).collect();
        let mut new_halves = match winners.is_empty() {
            true => Vec::new(),
            false => self.store(number, &winners, sign(number, &winners)?)?,
        }
        .into_iter();
        let answers = requests.iter().zip(claims).map(|((_, request), claim)| match claim {
            Claim::Won => Ok(new_halves.next().ok_or(Refusal::Unavailable)),
            Claim::Taken => self.stored(request),
            Claim::Refused(refusal) => Ok(Err(refusal)),
        });
        let answers = answers.collect::<Result<Vec<_>>>()?;
        let batch = answers.iter().any(Result::is_ok).then_some(number);
        if let Some(number) = batch {
            self.set_last_batch(number)?;
        }
        self.commit().map(|()| Committed { answers, signed: winners.len(), batch })
    }

    /// Starts a transaction, and returns the replica's last batch number according to the database.
    /// Fails if the replica is revoked, or the database is halted or behind `last_batch`.
    fn begin(&mut self, lock: Lock, last_batch: i64) -> Result<i64> {
        self.connection.begin(lock)?;
        let sql = "SELECT last_batch, halted FROM replicas, mediator WHERE replicas.id = $1";
        let stored = match self.connection.row(sql, std::slice::from_ref(&self.replica))?.as_deref()
        {
            Some(&[Number(stored), Number(0)]) if stored >= last_batch => stored,
            _ => {
                // Halt all replicas: one that was idle since the backup cannot notice the loss.
                let halted = self.connection.script("UPDATE mediator SET halted = 1");
                halted.and_then(|()| self.connection.commit()).ok();
                return Err(Error::DatabaseBehind);
            }
        };
        if self.is_revoked(self.serial.clone())? { Err(Error::Revoked) } else { Ok(stored) }
    }

    fn claim(&mut self, user: &Certificate, request: &Request, batch: i64) -> Result<Claim> {
        let (latest, token) = match self.place_of(user)? {
            Ok(place) => place,
            Err(refusal) => return Ok(Claim::Refused(refusal)),
        };
        let index = request.index as i64;
        if index >= latest {
            return Ok(Claim::Taken);
        } else if index < latest - 1 {
            return Ok(Claim::Refused(Refusal::Gap));
        } else if hash_times(&request.token, 1) != *token {
            return Ok(Claim::Refused(Refusal::BadToken));
        }
        let sql = "INSERT INTO halves VALUES ($1, $2, $3, $4, $5, NULL) ON CONFLICT DO NOTHING RETURNING batch";
        let row = [
            user.id[..].into(),
            index.into(),
            request.token[..].into(),
            self.replica.clone(),
            batch.into(),
        ];
        Ok(if self.connection.row(sql, &row)?.is_some() { Claim::Won } else { Claim::Taken })
    }

    /// Returns the lowest index signed for `user` and its token, or why she is not served. Before
    /// her first signature, returns the length and the root of her hash chain.
    fn place_of(&mut self, user: &Certificate) -> Result<Result<(i64, Vec<u8>), Refusal>> {
        let Subject::User { root, length, mediators, .. } = &user.subject else {
            return Ok(Err(Refusal::OtherMediator));
        };
        if self.is_revoked(user.serial[..].into())? {
            return Ok(Err(Refusal::Revoked));
        }
        let sql = "SELECT chain_index, token FROM halves WHERE certificate = $1 ORDER BY chain_index LIMIT 1";
        let latest = match self.connection.row(sql, &[user.id[..].into()])?.as_deref() {
            Some([Number(index), Bytes(token)]) => Some((*index, token.clone())),
            None => None,
            _ => return Err(Error::Database { reason: "a row of `halves` is damaged".to_owned() }),
        };
        let sql = &mut *self.connection;
        Ok(match self.admission.refusal(sql, mediators, &user.history, latest.is_some())? {
            Some(refusal) => Err(refusal),
            None => Ok(latest.unwrap_or((*length as i64, root.to_vec()))),
        })
    }

    /// Whether `user` also names a replica that does not share this database.
    fn is_astray(&mut self, user: &Certificate) -> Result<bool> {
        let refusal = self.admission.refusal(
            &mut *self.connection,
            user.subject.urls(),
            &user.history,
            true,
        )?;
        Ok(matches!(refusal, Some(Refusal::NotShared)))
    }

    /// Stores a signed batch, and returns the complete half-signature of each of `winners`.
    fn store(&mut self, number: i64, winners: &[Request], batch: Batch) -> Result<Vec<Vec<u8>>> {
        self.connection.row(
            "INSERT INTO batches VALUES ($1, $2, $3)",
            &[self.replica.clone(), number.into(), batch.shared[..].into()],
        )?;
        let halves = winners.iter().zip(&batch.own).map(|(request, own)| {
            let sql = "UPDATE halves SET own = $1 WHERE certificate = $2 AND chain_index = $3";
            self.connection.row(
                sql,
                &[own[..].into(), request.certificate[..].into(), (request.index as i64).into()],
            )?;
            Ok([&own[..], &batch.shared].concat())
        });
        halves.collect()
    }

    fn stored(&mut self, request: &Request) -> Result<Answer> {
        let sql = "SELECT own, shared FROM halves JOIN batches ON (batches.replica, number) = (halves.replica, batch)
                   WHERE certificate = $1 AND chain_index = $2 AND token = $3";
        let key = [
            request.certificate[..].into(),
            (request.index as i64).into(),
            request.token[..].into(),
        ];
        Ok(match self.connection.row(sql, &key)?.as_deref() {
            Some([Bytes(own), Bytes(shared)]) => Ok([&own[..], shared].concat()),
            _ => Err(Refusal::BadToken),
        })
    }

    fn is_revoked(&mut self, serial: Value) -> Result<bool> {
        Ok(self
            .connection
            .row("SELECT serial FROM revoked WHERE serial = $1", &[serial])?
            .is_some())
    }

    /// Returns whether the certificate was not revoked before.
    fn insert_revoked(&mut self, serial: &[u8]) -> Result<bool> {
        let sql = "INSERT INTO revoked VALUES ($1) ON CONFLICT DO NOTHING RETURNING serial";
        Ok(self.connection.row(sql, &[serial.into()])?.is_some())
    }

    fn set_last_batch(&mut self, number: i64) -> Result<()> {
        let sql = "UPDATE replicas SET last_batch = $1 WHERE id = $2";
        self.connection.row(sql, &[number.into(), self.replica.clone()])?;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.connection.commit()?)
    }
}
