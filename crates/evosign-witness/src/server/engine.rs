//! The one thread that writes to the database. It does all the jobs that are waiting in one
//! transaction, and never delays a job to fill one.
//!
//! Invariant: a job's result is released only after its transaction is durable.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use evosign::witness::parts::Vkey;
use evosign_server::db::Place;
use evosign_server::{Health, Log};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::ledger::Ledger;
use crate::Result;

const MAX_WAITING: usize = 4096;
const MAX_BATCH: usize = 256;
/// How often an idle engine checks the database, and a waiting request checks the engine.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Does its work, and returns what to call after the commit.
type Job = Box<dyn FnOnce(&mut Ledger) -> Result<Box<dyn FnOnce()>> + Send>;

/// The way to the engine. The engine ends when the last handle is dropped.
#[derive(Clone)]
pub(super) struct Engine {
    jobs: SyncSender<Job>,
    pub(super) health: Arc<Health>,
}

struct Worker {
    place: Place,
    witness: Vkey,
    ledger: Option<Ledger>,
    health: Arc<Health>,
    log: Log,
    /// The error that was logged last, while the database is failing.
    trouble: Option<String>,
}

impl Engine {
    /// A database that cannot be used is an error here, whereas a running engine only logs it.
    pub(super) fn start(place: Place, witness: Vkey, log: Log) -> Result<Self> {
        let (ledger, health) = (Some(Ledger::open(&place, &witness)?), Arc::<Health>::default());
        health.report(true);
        let (jobs, waiting) = mpsc::sync_channel(MAX_WAITING);
        let worker =
            Worker { place, witness, ledger, health: Arc::clone(&health), log, trouble: None };
        super::spawn(move || worker.run(&waiting))?;
        Ok(Self { jobs, health })
    }

    /// Runs `work` in a transaction. Returns `None` if that may not be durable, or the engine is
    /// overloaded or stuck.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let (reply, mut answer) = oneshot::channel();
        let job: Job = Box::new(|ledger| {
            let result = work(ledger)?;
            Ok(Box::new(|| _ = reply.send(result)))
        });
        self.jobs.try_send(job).ok()?;
        loop {
            match timeout(LOOK_EVERY, &mut answer).await {
                Ok(answer) => return answer.ok(),
                Err(_) if !self.health.is_good() => return None,
                Err(_) => {}
            }
        }
    }
}

impl Worker {
    fn run(mut self, waiting: &Receiver<Job>) {
        loop {
            let first = match waiting.recv_timeout(LOOK_EVERY) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let jobs = first.into_iter().chain(waiting.try_iter()).take(MAX_BATCH).collect();
            let trouble = self.serve(jobs).err().map(|error| error.to_string());
            self.health.report(trouble.is_none());
            if trouble != self.trouble {
                self.log.line(
                    trouble.as_ref().map_or("serving again".to_owned(), |error| {
                        format!("not serving: {error}")
                    }),
                );
            }
            self.trouble = trouble;
        }
    }

    /// After an error the ledger is gone, and the next call connects again.
    fn serve(&mut self, jobs: Vec<Job>) -> Result<()> {
        let mut ledger =
            self.ledger.take().map_or_else(|| Ledger::open(&self.place, &self.witness), Ok)?;
        let releases = ledger.transaction(|ledger| {
            jobs.into_iter().map(|job| job(ledger)).collect::<Result<Vec<_>>>()
        })?;
        releases.into_iter().for_each(|release| release());
        self.ledger = Some(ledger);
        Ok(())
    }
}
