//! The engine: the one thread that owns the replica's key and its database connection. It signs the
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
use evosign::sas::Request;
use tokio::sync::oneshot;

use super::db::Database;
use super::ledger::{Answer, Ledger};
use super::metrics::Metrics;
use super::replica::Replica;
use crate::pki::Crl;
use crate::protocol::Refusal;
use crate::{Certificate, Error, Result, files};

const MAX_WAITING: usize = 4096;
const MAX_BATCH: usize = 256;
/// How often the engine reloads a changed CRL, checks the database and erases an expired period.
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

pub(super) struct Engine {
    pub(super) replica: Replica,
    pub(super) metrics: Arc<Metrics>,
    jobs: Receiver<Job>,
    database: Database,
    ledger: Option<Ledger>,
    ca: Certificate,
    crl: PathBuf,
    /// The inode, size and change time of the CRL file when it was last read. `Some(None)` means
    /// that the file was missing, and `None` that it must be read again.
    crl_seen: Option<Option<[i64; 4]>>,
    /// While the engine cannot serve: the refusal that requests get, and the error that was logged.
    trouble: Option<(Refusal, String)>,
    report: Box<dyn Fn(&str) + Send>,
}

impl Engine {
    /// Sets up the engine and the queue for its jobs. A bad CRL or database is an error here,
    /// whereas a running engine only logs it.
    pub(super) fn open(
        replica: Replica,
        database: Database,
        ca: Certificate,
        crl: PathBuf,
        report: Box<dyn Fn(&str) + Send>,
    ) -> Result<(Self, SyncSender<Job>)> {
        Crl::verify(&files::read(&crl)?, &ca).map_err(Error::about(&crl))?;
        let ((sender, jobs), metrics) =
            (mpsc::sync_channel(MAX_WAITING), Arc::<Metrics>::default());
        let mut engine = Self {
            replica,
            metrics,
            jobs,
            database,
            ledger: None,
            ca,
            crl,
            crl_seen: None,
            trouble: None,
            report,
        };
        engine.chores()?;
        engine.metrics.set_healthy(true);
        Ok((engine, sender))
    }

    /// Serves jobs until every sender has been dropped.
    pub(super) fn run(mut self) {
        let mut last_chores = Instant::now();
        loop {
            let first =
                match self.jobs.recv_timeout(CHORES_EVERY.saturating_sub(last_chores.elapsed())) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    first => first.ok(),
                };
            if last_chores.elapsed() >= CHORES_EVERY {
                let done = self.chores();
                if done.is_ok() && self.trouble.take().is_some() {
                    self.metrics.set_healthy(true);
                    (self.report)("serving again");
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
                Task::Revoke => self.unless_in_trouble(|engine| {
                    let ledger = engine.ledger()?;
                    let (batch, database) = (ledger.revoke(last_batch, &user)?, ledger.name);
                    engine.replica.record(batch, database).map(|()| Ok(Vec::new()))
                }),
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

    fn sign(&mut self, requests: &[(&Certificate, Request)]) -> Result<Vec<Answer>> {
        if let Some(period) = self.replica.prepare()? {
            (self.report)(&format!("signing in period {period} from {:.0}", Timestamp::now()));
        }
        // Every certificate was valid when its request arrived, but one may have expired since. A
        // half-signature dated after the expiry would not verify, so date the batch no later.
        let earliest_expiry = requests.iter().map(|(user, _)| user.valid_until).min();
        let time = Timestamp::now().min(earliest_expiry.unwrap_or(Timestamp::MAX));
        self.replica.certificate.check_valid_at(time)?;
        self.ledger()?;
        let (Some(ledger), replica) = (&mut self.ledger, &mut self.replica) else {
            unreachable!("it is open")
        };
        let committed = ledger.sign(replica.last_batch, requests, |number, winners| {
            replica.sign(number, time, winners)
        })?;
        if let Some(batch) = committed.batch {
            replica.record(batch, ledger.name)?;
        }
        self.metrics.count_batch(committed.signed);
        Ok(committed.answers)
    }

    fn chores(&mut self) -> Result<()> {
        if let Some(period) = self.replica.erase_if_over()? {
            (self.report)(&format!("erased period {period} at {:.0}", Timestamp::now()));
        }
        let last_batch = self.replica.last_batch;
        self.take_crl()?;
        self.ledger()?.check(last_batch)?;
        self.replica.certificate.check_valid_at(Timestamp::now())
    }

    fn take_crl(&mut self) -> Result<()> {
        let state = self.crl.metadata().ok();
        let state = state.map(|it| [it.ino() as i64, it.len() as i64, it.ctime(), it.ctime_nsec()]);
        if self.crl_seen == Some(state) {
            return Ok(());
        }
        let file = files::read(&self.crl);
        let verdict = match file.and_then(|file| Crl::verify(&file, &self.ca)) {
            Ok(crl) if self.ledger()?.apply(&crl)? => {
                format!("took CRL {} with {} entries from", crl.number, crl.serials.len())
            }
            Ok(_) => "a newer CRL has been taken, so this one is ignored:".to_owned(),
            Err(reason) => format!("the last CRL stays in force, since {reason}:"),
        };
        (self.report)(&format!("{verdict} {}", self.crl.display()));
        self.crl_seen = Some(state);
        Ok(())
    }

    fn ledger(&mut self) -> Result<&mut Ledger> {
        Ok(match &mut self.ledger {
            Some(ledger) => ledger,
            none => {
                let Replica { certificate, database, .. } = &self.replica;
                none.insert(Ledger::open(&self.database, &self.ca, certificate, *database)?)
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
        let refusal = if matches!(error, Error::DatabaseBehind | Error::OtherDatabase) {
            Refusal::StateLost
        } else {
            Refusal::Unavailable
        };
        let trouble = Some((refusal, error.to_string()));
        if self.trouble != trouble {
            (self.report)(&format!("not serving: {error}"));
        }
        // Reconnect next time. After a database error, apply the CRL again too, since the database
        // that comes back may not have it.
        (self.trouble, self.ledger) = (trouble, None);
        if matches!(error, Error::Database { .. }) {
            self.crl_seen = None;
        }
        self.metrics.set_healthy(false);
        refusal
    }
}
