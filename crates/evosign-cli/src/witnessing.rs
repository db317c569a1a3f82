//! What the everyday commands do about witnesses: `sign` and `evolve` report by themselves.

use std::path::Path;

use evosign::Timestamp;
use evosign::file::{FileSignature, Item, publish_all, receipt_destination};
use evosign::store::KeyInfo;
use evosign::witness::{Policy, Receipt};
use evosign_witness::client::{Reporter, Round, Settled};

use crate::failure::{COPY_HINT, COPY_USED, Failure, Result};
use crate::output::Output;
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
        if !info.is_enrolled {
            return Ok(());
        }
        Reporter::of_key(key).check_ready(info.key.fingerprint()).map_err(|error| {
            Failure::new(format!("it is enrolled, but cannot report: {error}"))
                .concerning(key)
                .hint("NAME.note-key and NAME.witness must move along with NAME.key")
        })
    }

    /// Reports `key`, which must no longer be open, so that no other command waits for the network.
    /// Only a conflict is an error.
    pub(crate) fn send(key: &Path) -> Result<Self> {
        let reporter = Reporter::of_key(key);
        let round = reporter
            .report()
            .inspect_err(|error| say::warning(format_args!("no witness is told: {error}")))
            .ok();
        if let Some(Round { conflict: Some(reason), .. }) = &round {
            return Err(conflict(reason).concerning(key));
        }
        round.iter().flat_map(|round| &round.failures).for_each(say::warning);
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

    /// Writes the receipts of `signatures`, which have just gone to `outputs`, or leaves them for a
    /// later report. The signatures stand either way, so a failure here is only a warning.
    pub(crate) fn write_receipts(&self, outputs: &[Output], signatures: &[FileSignature]) {
        let Some(period) = signatures.first().map(FileSignature::claimed_period) else { return };
        let files: Vec<_> = outputs.iter().filter_map(Output::real_path).collect();
        if files.len() < outputs.len() {
            return say::note(
                "for its receipt, save the signature and run `evosign witness report -k KEY SIG`",
            );
        }
        let written =
            match self.round.as_ref().map(|round| self.reporter.receipts(round, signatures)) {
                Some(Ok(Some(receipts))) => publish(&files, &receipts).map(|()| true),
                Some(Err(error)) => Err(error.into()),
                _ => Ok(false),
            };
        match written {
            Ok(true) => return,
            Ok(false) if self.round.as_ref().is_some_and(|round| round.tree.size() <= period) => {
                say::note("once this period has ended, `evosign evolve` writes the receipts");
            }
            Ok(false) => say::warning(
                "no quorum has cosigned: run `evosign witness report` later, for the receipts",
            ),
            Err(failure) => {
                say::warning(format_args!("no receipt is written: {}", failure.message))
            }
        }
        if let Err(error) = self.reporter.owe(period, &files) {
            say::warning(error);
        }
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

fn publish(signatures: &[&Path], receipts: &[Receipt]) -> Result<()> {
    let destinations = signatures
        .iter()
        .map(|path| receipt_destination(path))
        .collect::<evosign::Result<Vec<_>>>()?;
    let items: Vec<Item> =
        destinations.iter().zip(receipts).map(|(to, receipt)| (to, receipt as _)).collect();
    publish_all(&items).map_err(|unfinished| unfinished.error.into())
}
