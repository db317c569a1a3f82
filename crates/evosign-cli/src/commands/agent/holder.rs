//! What an agent holds of its key, and how it answers one client.
//!
//! Invariant: it holds no period's secret between requests, only the means to open the key file. It
//! locks and loads that anew each time, so it can be killed at any moment, and shares the key safely
//! with other commands.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use evosign::agent::{Answer, Greeting, Order};
use evosign::file::{KeyPair, Request, end_of_links};
use evosign::store::Access;
use evosign::{Error, Timestamp, VerifyingKey};

use crate::failure::{Failure, Result, Status};
use crate::open_key::{KeyArgs, Protection};
use crate::program::lasting_path;
use crate::signer::{Signed, check_signs_files, sign_and_report};
use crate::witnessing::OwnReport;

/// The [`Failure::kind`] of a key that this agent will never open again.
pub(super) const LOST: &str = "lost";

pub(super) struct Holder {
    path: PathBuf,
    /// The passphrase file and the wrap file, which clients must neither publish nor overwrite.
    secrets: Vec<PathBuf>,
    key: VerifyingKey,
    access: Access,
    allow_weak: bool,
    /// What went wrong in the background, for the next client to show.
    problem: Mutex<Option<String>>,
}

/// How a conversation ended.
#[derive(PartialEq)]
pub(super) enum Ending {
    Answered,
    Refused,
    /// The client has asked the agent to end.
    Stop,
}

impl Holder {
    /// Asks for the passphrase if need be, and makes sure that the key opens.
    pub(super) fn open(given: &KeyArgs, allow_weak: bool, confirm_jump: bool) -> Result<Self> {
        let info = given.inspect()?;
        check_signs_files(&given.key, &info, allow_weak)?;
        let (path, mut protection) = (end_of_links(&given.key), Protection::default());
        protection.wrap_file =
            given.protection.wrap_file.as_deref().map(lasting_path).transpose()?;
        let access = protection.access(given.passphrase(&info)?).derived_for(&path);
        let access = access.map_err(Failure::about(&given.key))?.confirm_jump(confirm_jump);
        let files = given.protection.paths().filter(|path| path.is_file());
        let secrets = files.map(|path| end_of_links(path)).collect();
        let holder =
            Self { path, secrets, key: info.key, access, allow_weak, problem: Mutex::default() };
        let mut pair = holder.lock()?;
        if holder.is_behind(pair.key().period()) {
            pair.evolve().map_err(Failure::about(&given.key))?;
        }
        Ok(Self { access: holder.access.confirm_jump(false), ..holder })
    }

    pub(super) fn key(&self) -> &VerifyingKey {
        &self.key
    }

    /// Whether the key is scheduled, and would be behind the clock at `period`.
    pub(super) fn is_behind(&self, period: u64) -> bool {
        let due = self.key.schedule().map_or(0, |schedule| schedule.period_at(Timestamp::now()));
        period < due.min(self.key.scheme().periods())
    }

    /// Moves a scheduled key to the clock's period. Returns that, and whether it has witnesses to tell.
    pub(super) fn catch_up(&self) -> Result<(u64, bool)> {
        let mut pair = self.lock()?;
        let evolved = if self.is_behind(pair.key().period()) { pair.evolve() } else { Ok(()) };
        let (period, is_enrolled) = (pair.key().period(), pair.is_enrolled());
        drop(pair);
        evolved.map_err(Failure::about(&self.path)).map_err(OwnReport::tell_if_copy(&self.path))?;
        Ok((period, is_enrolled))
    }

    /// Reports to the witnesses, and writes the receipts that are owed.
    pub(super) fn report(&self) -> Result<()> {
        // The next request reports again, and its client hears of any witness that still fails.
        OwnReport::send(&self.path, &mut Vec::new()).map(|report| report.settle())
    }

    pub(super) fn note_problem(&self, failure: &Failure) {
        *self.problem.lock().unwrap_or_else(PoisonError::into_inner) = Some(failure.with_hint());
    }

    /// Converses with a client of our own user's.
    pub(super) fn serve_local(
        &self,
        input: &mut impl Read,
        output: &mut impl Write,
    ) -> Result<Ending> {
        self.converse(input, output, None)
    }

    /// Converses with the remote `client`.
    pub(super) fn serve_remote(
        &self,
        input: &mut impl Read,
        output: &mut impl Write,
        client: &str,
    ) -> Result<Status> {
        let ending = self.converse(input, output, Some(client))?;
        Ok(if ending == Ending::Answered { Status::Done } else { Status::Unable })
    }

    fn converse(
        &self,
        input: &mut impl Read,
        output: &mut impl Write,
        remote: Option<&str>,
    ) -> Result<Ending> {
        let paths = [&self.path].into_iter().chain(&self.secrets).filter(|_| remote.is_none());
        Greeting { key: self.key.clone(), paths: paths.cloned().collect() }.send(output)?;
        let signed = match Order::receive(input) {
            Ok(Order::Stop) => return Ok(Ending::Stop),
            Ok(Order::Sign(request)) => self.sign(&request, remote),
            // A client may hang up once it has seen the greeting.
            Err(Error::Io { .. }) => return Ok(Ending::Refused),
            Err(error) => Err(error.into()),
        };
        match signed {
            Ok(Signed { answer, report }) => {
                answer.send(output)?;
                if let Some(report) = report {
                    report.settle();
                }
                Ok(Ending::Answered)
            }
            Err(failure) => {
                Ok(Answer::refuse(&failure.with_hint(), output).map(|()| Ending::Refused)?)
            }
        }
    }

    fn sign(&self, request: &Request, client: Option<&str>) -> Result<Signed> {
        let pair = self.lock()?;
        if pair.is_enrolled() {
            OwnReport::check_can_report(&self.path, &self.key)?;
        }
        let mut signed = sign_and_report(pair, &self.path, request, client)?;
        let problem = self.problem.lock().unwrap_or_else(PoisonError::into_inner).take();
        signed.answer.warnings.extend(problem.map(|it| format!("earlier, the agent failed: {it}")));
        Ok(signed)
    }

    /// Waits for the key file's lock, and loads it.
    fn lock(&self) -> Result<KeyPair> {
        let lost = |why: &str| {
            let mut failure = Failure::new(why).concerning(&self.path).hint("start a new agent");
            failure.kind = Some(LOST);
            failure
        };
        match KeyPair::open(&self.path, &self.access, self.allow_weak) {
            Ok(pair) if *pair.key().verifying_key() == self.key => Ok(pair),
            Ok(_) => Err(lost("it holds another key now")),
            Err(Error::WrongPassphrase | Error::PassphraseNeeded) => {
                Err(lost("its passphrase was changed"))
            }
            Err(error) => Err(Failure::about(&self.path)(error)),
        }
    }
}
