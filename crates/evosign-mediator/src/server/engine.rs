//! The engine: the one thread that owns the replica's database connection. It signs the
//! requests that are waiting as one batch, and never delays a request to fill a batch.
//!
//! Invariant: a half-signature is released only after its batch is durable in the database, and the
//! batch's number is durable in `NAME.batch`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::sas::{Batch, Request};
use evosign_server::{Health, Log};
use tokio::sync::oneshot;

use super::key::SharedKey;
use super::ledger::{Answer, Home, Ledger};
use super::metrics::Metrics;
use super::replica::Replica;
use crate::pki::{Anchor, Crl};
use crate::protocol::Refusal;
use crate::{Certificate, Error, Result, files};

const MAX_WAITING: usize = 4096;
const MAX_BATCH: usize = 256;
/// How often the engine reloads a changed CRL and checks the database.
const CHORES_EVERY: Duration = Duration::from_millis(200);

/// A request that has passed every check that needs no database.
pub(super) struct Job {
    pub(super) user: Arc<Certificate>,
    pub(super) task: Task,
    pub(super) reply: oneshot::Sender<Answer>,
}

#[derive(Clone, Copy)]
pub(super) enum Task {
    Sign(Request),
    Status,
    Revoke,
}

/// What the engine and the routes tell the operator.
pub(super) struct Status {
    pub(super) health: Arc<Health>,
    pub(super) metrics: Metrics,
    pub(super) log: Log,
}

pub(super) struct Engine {
    pub(super) replica: Replica,
    pub(super) key: SharedKey,
    pub(super) status: Arc<Status>,
    jobs: Receiver<Job>,
    home: Home,
    ledger: Option<Ledger>,
    ca: Anchor,
    crl: PathBuf,
    /// The inode, size and change time of the CRL file when it was last read. `Some(None)` means
    /// that the file was missing, and `None` that it must be read again.
    crl_seen: Option<Option<[i64; 4]>>,
    /// While the engine cannot serve: the refusal that requests get, and the error that was logged.
    trouble: Option<(Refusal, String)>,
}

impl Status {
    pub(super) fn new(log: Log) -> Self {
        Self { health: Arc::default(), metrics: Metrics::default(), log }
    }
}

impl Engine {
    /// Sets up the engine and the queue for its jobs. A bad CRL or database is an error here,
    /// whereas a running engine only logs it.
    pub(super) fn open(
        replica: Replica,
        key: SharedKey,
        home: Home,
        (ca, crl): (Anchor, PathBuf),
        status: Arc<Status>,
    ) -> Result<(Self, SyncSender<Job>)> {
        ca.verify_crl(&files::read(&crl)?).map_err(Error::about(&crl))?;
        let (sender, jobs) = mpsc::sync_channel(MAX_WAITING);
        let (ledger, crl_seen, trouble) = (None, None, None);
        let mut engine =
            Self { replica, key, status, jobs, home, ledger, ca, crl, crl_seen, trouble };
        engine.chores()?;
        engine.status.health.report(true);
        Ok((engine, sender))
    }

    /// Serves jobs until every sender has been dropped.
    pub(super) fn run(mut self) {
        let mut last_chores = Instant::now();
        loop {
            self.status.health.report(self.trouble.is_none());
            let first =
                match self.jobs.recv_timeout(CHORES_EVERY.saturating_sub(last_chores.elapsed())) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    first => first.ok(),
                };
            if last_chores.elapsed() >= CHORES_EVERY {
                let done = self.chores();
                if done.is_ok() && self.trouble.take().is_some() {
                    self.status.log.line("serving again");
                }
                if let Err(error) = done {
                    self.fail(&error);
                }
                last_chores = Instant::now();
            }
            let jobs =
                first.into_iter().chain(self.jobs.try_iter()).filter(|job| !job.reply.is_closed());
            let jobs = jobs.take(MAX_BATCH).collect();
            self.serve(jobs);
        }
    }

    fn serve(&mut self, jobs: Vec<Job>) {
        let mut signing = Vec::new();
        for Job { user, task, reply } in jobs {
            let last_batch = self.replica.last_batch;
            let answer = match task {
                Task::Sign(request) => {
                    signing.push((user, request, reply));
                    continue;
                }
                Task::Status => {
                    self.unless_in_trouble(|engine| engine.ledger()?.status(last_batch, &user))
                }
                Task::Revoke => self.unless_in_trouble(|engine| engine.self_revoke(&user)),
            };
            reply.send(answer.and_then(|answer| answer)).ok();
        }
        if signing.is_empty() {
            return;
        }
        signing.sort_by_key(|(user, request, _)| (user.id, std::cmp::Reverse(request.index)));
        let requests: Vec<_> =
            signing.iter().map(|(user, request, _)| (&**user, *request)).collect();
        let answers = self.unless_in_trouble(|engine| engine.sign(&requests));
        let answers = answers.unwrap_or_else(|refusal| vec![Err(refusal); signing.len()]);
        for ((_, _, reply), answer) in signing.into_iter().zip(answers) {
            reply.send(answer).ok();
        }
    }

    fn self_revoke(&mut self, user: &Certificate) -> Result<Answer> {
        let last_batch = self.replica.last_batch;
        let ledger = self.ledger()?;
        let (batch, database) = (ledger.revoke(last_batch, user)?, ledger.name);
        if let Some(batch) = batch {
            self.replica.record(batch, database)?;
        }
        let (owner, id) = (&user.subject, hex::encode(user.id));
        self.status.log.line(format!("revoked certificate {id} of {owner}, by its suicide secret"));
        // Without a batch, her own database has not heard of it.
        Ok(batch.map(|_| Vec::new()).ok_or(Refusal::NotShared))
    }

    fn sign(&mut self, requests: &[(&Certificate, Request)]) -> Result<Vec<Answer>> {
        self.ledger()?;
        let Self { ledger: Some(ledger), replica, key, .. } = self else {
            unreachable!("it is open")
        };
        // Every certificate was valid when its request arrived, but one may have expired since. A
        // half-signature dated after the expiry would not verify, so date the batch no later.
        let earliest_expiry = requests.iter().map(|(user, _)| user.valid_until).min();
        let committed = ledger.sign(replica.last_batch, requests, |number, winners| {
            key.sign(|key| {
                let time = Timestamp::now().min(earliest_expiry.unwrap_or(Timestamp::MAX));
                replica.certificate.check_valid_at(time)?;
                Ok(Batch::sign(key, &replica.certificate.der, number as u64, time, winners)?)
            })
        })?;
        if let Some(batch) = committed.batch {
            replica.record(batch, ledger.name)?;
        }
        self.status.metrics.count_batch(committed.signed);
        Ok(committed.answers)
    }

    fn chores(&mut self) -> Result<()> {
        self.key.erase_if_over()?;
        let last_batch = self.replica.last_batch;
        self.take_crl()?;
        self.ledger()?.check(last_batch)?;
        // Even a replica that has never signed must keep to the database in which others have.
        if !self.replica.is_pinned && self.ledger()?.is_in_use()? {
            let database = self.ledger()?.name;
            self.replica.record(last_batch, database)?;
        }
        self.replica.certificate.check_valid_at(Timestamp::now())
    }

    fn take_crl(&mut self) -> Result<()> {
        let state = self.crl.metadata().ok();
        let state = state.map(|it| [it.ino() as i64, it.len() as i64, it.ctime(), it.ctime_nsec()]);
        if self.crl_seen == Some(state) {
            return Ok(());
        }
        let file = files::read(&self.crl);
        let verdict = match file.and_then(|file| self.ca.verify_crl(&file)) {
            Ok(crl) => self.apply(&crl)?,
            Err(reason) => format!("the last CRL stays in force, since {reason}:"),
        };
        self.status.log.line(format!("{verdict} {}", self.crl.display()));
        self.crl_seen = Some(state);
        Ok(())
    }

    /// Applies `crl`, logs each certificate that is newly revoked, and says what became of it.
    fn apply(&mut self, crl: &Crl) -> Result<String> {
        let is_ca_stolen = self.ca.has_ended();
        let Some(newly_revoked) = self.ledger()?.apply(crl, is_ca_stolen)? else {
            return Ok("a newer CRL has been taken, so this one is ignored:".to_owned());
        };
        for serial in newly_revoked.into_iter().map(hex::encode) {
            self.status
                .log
                .line(format!("revoked the certificate with serial {serial}, by the CRL"));
        }
        Ok(format!("took CRL {} with {} entries from", crl.number, crl.serials.len()))
    }

    fn ledger(&mut self) -> Result<&mut Ledger> {
        Ok(match &mut self.ledger {
            Some(ledger) => ledger,
            none => {
                let ledger = Ledger::open(&self.home, &self.ca.certificate, &self.replica)?;
                // A running replica must come back to the same database, even if it never signed.
                self.replica.database = Some(ledger.name);
                none.insert(ledger)
            }
        })
    }

    /// Runs `work`, unless an earlier failure still stands. Only a successful round of chores
    /// clears a failure, so the current CRL is always applied before serving resumes.
    fn unless_in_trouble<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T, Refusal> {
        match &self.trouble {
            Some((refusal, _)) => Err(*refusal),
            None => work(self).map_err(|error| self.fail(&error)),
        }
    }

    fn fail(&mut self, error: &Error) -> Refusal {
        let refusal = match error {
            Error::DatabaseBehind | Error::OtherDatabase | Error::UnknownPredecessor { .. } => {
                Refusal::StateLost
            }
            _ => Refusal::Unavailable,
        };
        let trouble = Some((refusal, error.to_string()));
        if self.trouble != trouble {
            self.status.log.line(format!("not serving: {error}"));
        }
        // Reconnect next time. After a database error, apply the CRL again too, since the database
        // that comes back may not have it.
        (self.trouble, self.ledger) = (trouble, None);
        if matches!(error, Error::Database { .. }) {
            self.crl_seen = None;
        }
        self.status.health.report(false);
        refusal
    }
}
