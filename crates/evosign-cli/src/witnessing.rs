//! What the everyday commands do about witnesses: `sign` and `evolve` report by themselves.

use std::path::Path;

use evosign::file::FileSignature;
use evosign::store::KeyInfo;
use evosign::witness::{Policy, Receipt};
use evosign::{Timestamp, VerifyingKey};
use evosign_witness::client::{Reporter, Round, Settled};

use crate::failure::{COPY_HINT, COPY_USED, Failure, Result};
use crate::{input, say};

/// What a theft that witnesses have dated rests on.
pub(crate) const ASSUMPTION: &str =
    "that the witnesses' clocks are honest, and that no key left the host earlier";
pub(crate) const NOTHING_BEFORE: &str =
    "no cosignatures of a quorum are known from before the theft, so its period is 0";

/// A theft may be stated this many seconds ahead of our clock, which may be slow.
const CLOCK_ALLOWANCE: i64 = 5 * 60;

/// The report that follows a change to an enrolled key.
pub(crate) struct OwnReport {
    reporter: Reporter,
    /// `None` if no witness could be asked.
    round: Option<Round>,
}

impl OwnReport {
    /// Refuses an enrolled `key` that could tell no witness, as a key file that was copied alone.
    pub(crate) fn check_ready(key: &Path, info: &KeyInfo) -> Result<()> {
        if info.is_enrolled { Self::check_can_report(key, &info.key) } else { Ok(()) }
    }

    /// The same, for a `key` that is known to be enrolled.
    pub(crate) fn check_can_report(key: &Path, public: &VerifyingKey) -> Result<()> {
        Reporter::of_key(key).check_ready(public.fingerprint()).map_err(|error| {
            Failure::new(format!("it is enrolled, but cannot report: {error}"))
                .concerning(key)
                .hint("NAME.note-key and NAME.witness must move along with NAME.key")
        })
    }

    /// Reports `key`, which must no longer be open, so that no other command waits for the network.
    /// Only a conflict is an error, and any other trouble is added to `warnings`.
    pub(crate) fn send(key: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        let reporter = Reporter::of_key(key);
        let round = reporter
            .report()
            .inspect_err(|error| warnings.push(format!("no witness is told: {error}")))
            .ok();
        if let Some(Round { conflict: Some(reason), .. }) = &round {
            return Err(conflict(reason).concerning(key));
        }
        warnings.extend(round.iter().flat_map(|round| round.failures.clone()));
        Ok(Self { reporter, round })
    }

    /// For `map_err` on using `key`, once it is closed. If its own record shows it to be an old copy, the witnesses
    /// hear of that too.
    pub(crate) fn tell_if_copy(key: &Path) -> impl Fn(Failure) -> Failure {
        move |failure| {
            if failure.kind == Some(COPY_USED) {
                Reporter::of_key(key).report_copy(&failure.message).ok();
            }
            failure
        }
    }

    /// The receipts of `signatures`, or none if they must wait for a later report. The signatures stand
    /// either way, so a failure only adds to `warnings`.
    pub(crate) fn receipts(
        &self,
        signatures: &[FileSignature],
        warnings: &mut Vec<String>,
    ) -> Vec<Receipt> {
        let period = signatures.first().map_or(0, FileSignature::claimed_period);
        match self.round.as_ref().map(|round| self.reporter.receipts(round, signatures)) {
            Some(Ok(Some(receipts))) => return receipts,
            Some(Err(error)) => warnings.push(format!("no receipt is written: {error}")),
            // A scheduled key's period has yet to end, which is no trouble.
            _ if self.round.as_ref().is_some_and(|round| round.tree.size() <= period) => {}
            _ => warnings.push(
                "no quorum has cosigned: run `evosign witness report` later, for the receipts"
                    .to_owned(),
            ),
        }
        Vec::new()
    }

    /// Writes the receipts that earlier signatures are owed.
    pub(crate) fn settle(&self) {
        match self.round.as_ref().map(|round| self.reporter.settle(round, &[])) {
            Some(Ok(settled)) => say_settled(&settled),
            Some(Err(error)) => say::warning(error),
            None => {}
        }
    }
}

pub(crate) fn conflict(reason: &str) -> Failure {
    Failure::new(format!("another copy of the key has been used: {reason}")).hint(COPY_HINT)
}

pub(crate) fn say_settled(settled: &Settled) {
    say::notes(settled.written.iter().map(|path| format!("wrote the receipt {}", path.display())));
    settled.problems.iter().for_each(say::warning);
    say_gone(settled);
}

pub(crate) fn say_gone(settled: &Settled) {
    say::notes(settled.gone.iter().map(|path| {
        let path = path.display();
        format!(
            "{path} was moved or replaced: for its receipt, name it to `evosign witness report`"
        )
    }));
}

/// Refuses the `time` of a theft, given by `flag`, if witnesses could still cosign before it.
pub(crate) fn check_has_come(flag: &str, time: Timestamp) -> Result<()> {
    if time.as_second() <= Timestamp::now().as_second() + CLOCK_ALLOWANCE {
        return Ok(());
    }
    let message =
        format!("{flag} {time} has not come yet, so it would let the thief's signatures through");
    Err(Failure::new(message).hint("times without an offset are in UTC"))
}

pub(crate) fn read_policy(path: &Path) -> Result<Policy> {
    Policy::parse(&input::read_small(path)?).map_err(Failure::about(path))
}
