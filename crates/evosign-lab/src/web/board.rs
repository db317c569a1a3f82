//! The lab's jobs, each under an id, so that a result reaches only whoever asks for that job.
//!
//! Invariant: one job works at a time, since two would spoil each other's timings. A cancelled job
//! counts as over at once, and the next one waits for its thread to end.

use std::collections::{HashSet, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use crate::{Error, Result, Watch};

/// How many jobs are remembered. An outcome can be fetched again until then, so that a lost answer
/// or a second tab loses nothing.
const KEPT: usize = 4;
/// Beyond those, each form's last result is remembered, for a page that is reloaded. The page has
/// fewer forms than this.
const MOST_FORMS: usize = 16;

#[derive(Default)]
pub(super) struct Board {
    /// The latest job is last.
    jobs: VecDeque<Entry>,
    /// The thread of the latest job.
    thread: Option<JoinHandle<()>>,
}

struct Entry {
    id: u64,
    origin: Value,
    watch: Watch,
    /// The job's last answer to a poll. The job or a cancellation sets it, whichever comes first.
    outcome: Arc<OnceLock<Value>>,
    was_fetched: bool,
}

impl Board {
    /// Starts `work` and answers with its id, or with an error and the job that is in the way.
    pub(super) fn start(
        &mut self,
        origin: Value,
        work: impl FnOnce(&Watch) -> Result<Value> + Send + 'static,
    ) -> Result<Value> {
        if let Some(other) = self.jobs.back().filter(|job| job.outcome.get().is_none()) {
            return Ok(
                json!({ "error": "another measurement is running", "job": other.identity() }),
            );
        }
        let id = self.jobs.back().map_or(1, |latest| latest.id + 1);
        let (watch, outcome) = (Watch::default(), Arc::new(OnceLock::new()));
        let (own_watch, own_outcome) = (watch.clone(), Arc::clone(&outcome));
        let previous = self.thread.take();
        let thread = thread::Builder::new().spawn(move || {
            if let Some(previous) = previous {
                previous.join().ok();
            }
            own_outcome.set(outcome_of(|| work(&own_watch))).ok();
        });
        self.thread = Some(thread.map_err(Error::about("cannot start"))?);
        self.jobs.push_back(Entry { id, origin, watch, outcome, was_fetched: false });
        self.forget_old_jobs();
        Ok(json!({ "id": id }))
    }

    /// Answers with a job's stage while it runs, and then with its outcome. To a `peek` it says
    /// only that the job has ended.
    pub(super) fn poll(&mut self, id: Option<u64>, peek: bool) -> Result<Value> {
        // With no job at all, clients that know no ids expect this answer.
        if id.is_none() && self.jobs.is_empty() {
            return Ok(json!({ "cancelled": true }));
        }
        let job = self
            .find(id)
            .ok_or_else(|| Error::new("the lab does not know this job: run it again"))?;
        let Some(outcome) = job.outcome.get() else {
            return Ok(json!({ "stage": job.watch.stage() }));
        };
        if peek {
            return Ok(json!({ "ended": true }));
        }
        job.was_fetched = true;
        Ok(outcome.clone())
    }

    /// Stops a job. One that has already ended keeps its result.
    pub(super) fn cancel(&mut self, id: Option<u64>) {
        if let Some(job) = self.find(id) {
            job.outcome.set(json!({ "cancelled": true })).ok();
            job.watch.cancel();
        }
    }

    /// Names the latest job, unless a page has already had its outcome.
    pub(super) fn unfinished(&self) -> Value {
        json!({ "job": self.jobs.back().filter(|job| !job.was_fetched).map(Entry::identity) })
    }

    /// Names the job that was started with `ticket` in its origin, for a page that never got its id.
    pub(super) fn by_ticket(&self, ticket: &str) -> Value {
        json!({ "job": self.jobs.iter().find(|job| job.origin["ticket"] == ticket).map(Entry::identity) })
    }

    fn forget_old_jobs(&mut self) {
        let mut forms = HashSet::new();
        for (age, job) in std::mem::take(&mut self.jobs).into_iter().rev().enumerate() {
            let has_result =
                job.outcome.get().is_some_and(|outcome| outcome.get("result").is_some());
            let form = job.origin["title"]
                .as_str()
                .filter(|_| has_result && job.origin["is_kept"] == true);
            let is_last_of_form =
                form.is_some_and(|form| forms.len() < MOST_FORMS && forms.insert(form.to_owned()));
            if age < KEPT || is_last_of_form {
                self.jobs.push_front(job);
            }
        }
    }

    fn find(&mut self, id: Option<u64>) -> Option<&mut Entry> {
        self.jobs.iter_mut().rev().find(|job| id.is_none_or(|id| id == job.id))
    }
}

impl Entry {
    fn identity(&self) -> Value {
        json!({ "id": self.id, "origin": self.origin })
    }
}

fn outcome_of(work: impl FnOnce() -> Result<Value>) -> Value {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(result)) => Value::from_iter([("result", result)]),
        Ok(Err(error)) => json!({ "error": error.to_string() }),
        Err(_) => json!({ "error": "the measurement broke down" }),
    }
}
