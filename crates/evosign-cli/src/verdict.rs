//! The verdict on one signature, for every command that verifies.

use std::path::{Path, PathBuf};

use evosign::file::Witnessed;
use evosign::text::parse_time;
use evosign::{Error, Theft, Timestamp, Trusted, TrustedKey};

use crate::describe;
use crate::failure::{Failure, Result, Status, UNSIGNED};
use crate::report::Report;
use crate::witnessing::ASSUMPTION;

/// Returns `trusted` with the theft from `--stolen-at` added to any that its file records.
pub(crate) fn with_theft(trusted: &TrustedKey, theft: Option<Theft>) -> Result<TrustedKey> {
    let mut trusted = trusted.clone();
    if let Some(theft) = theft {
        trusted.record_theft(theft).map_err(Failure::about(Path::new("--stolen-at")))?;
    }
    Ok(trusted)
}

/// What is known about one file, filled in as the checks pass.
#[derive(Clone)]
pub(crate) struct Verdict<'a> {
    file: &'a Path,
    pub(crate) report: Report,
    pub(crate) stolen: bool,
    retired: bool,
}

impl<'a> Verdict<'a> {
    pub(crate) fn new(file: &'a Path) -> Self {
        let mut report = Report::default();
        report.field("file", file.to_string_lossy()).field("status", "error");
        Self { file, report, stolen: false, retired: false }
    }

    /// Reports a failure that keeps all of `files` from being checked. With `json`, each file still
    /// gets its own object.
    pub(crate) fn none(files: &[PathBuf], failure: &Failure, json: bool) -> Status {
        for file in files.iter().filter(|_| json) {
            // Ignore an error in printing: `failure`, reported below, matters more.
            Verdict::new(file).report.field("error", failure.message.as_str()).print(json).ok();
        }
        failure.print()
    }

    /// Names the key that the signature is checked against.
    pub(crate) fn key(&mut self, trusted: &TrustedKey) {
        self.report.text("fingerprint", trusted.key().fingerprint()).trust(trusted);
        self.report
            .field("scheme", trusted.key().scheme().as_str())
            .warn(describe::weakness(trusted.key()))
            .warn(doubt_about_theft(trusted));
    }

    /// Adds the result of verifying a signature by `signer` to the report, and passes it on. The
    /// period is reported even if the signature is rejected because of a theft or a retirement.
    pub(crate) fn record<'k, T>(
        &mut self,
        signer: &TrustedKey,
        judged: evosign::Result<Trusted<'k, T>>,
    ) -> Result<Trusted<'k, T>> {
        match &judged {
            Ok(trusted) => self.period(signer, trusted.period()),
            Err(Error::SignedAfterTheft { period, .. }) => {
                self.period(signer, *period);
                self.stolen = true;
            }
            Err(Error::SignedAfterRetirement { period, .. }) => {
                self.period(signer, *period);
                self.retired = true;
            }
            Err(_) => {}
        }
        judged.map_err(Failure::about(self.file))
    }

    /// Adds the result of checking a receipt to the report, and applies the time of a `theft`.
    pub(crate) fn record_witnessed(
        &mut self,
        signer: &TrustedKey,
        judged: evosign::Result<Witnessed>,
        theft: Option<Timestamp>,
    ) -> Result<()> {
        if let Ok(witnessed) = &judged {
            self.report.text("witnessed_at", witnessed.time());
        }
        let judged =
            judged.and_then(|witnessed| theft.map_or(Ok(witnessed), |time| witnessed.before(time)));
        self.stolen = matches!(judged, Err(Error::WitnessedAfterTheft { .. }));
        if theft.is_some() && (self.stolen || judged.is_ok()) {
            let period = judged.as_ref().map_or(0, Witnessed::key_period);
            self.report
                .field("stolen_at", signer.stolen_at().unwrap_or(period).min(period))
                .text("assumes", ASSUMPTION);
            let late = "by this receipt alone the theft's period is 0; `evosign witness period` may find a later one";
            self.report.warn(self.stolen.then(|| late.to_owned()));
        }
        judged.map(drop).map_err(Failure::about(self.file))
    }

    fn period(&mut self, signer: &TrustedKey, period: u64) {
        let key = signer.key();
        self.report.period(key, period);
        if key.schedule().is_some_and(|schedule| schedule.period_at(Timestamp::now()) < period) {
            let file = self.file.display();
            self.report
                .warn([format!("{file} is signed in a period that has not begun by this clock")]);
        }
    }

    pub(crate) fn print(self, failure: Option<&Failure>, json: bool) -> Status {
        // A reader that hangs up early must not turn a rejection into a mere failure to print.
        let printed = self.into_report(failure).print(json);
        let printed = printed.map_or_else(|failure| failure.print(), |()| Status::Done);
        failure.map_or(Status::Done, Failure::print).max(printed)
    }

    pub(crate) fn into_report(mut self, failure: Option<&Failure>) -> Report {
        let status = failure.map_or(Status::Done, |failure| failure.status);
        let (name, title) = match status {
            Status::Done => ("valid", "valid signature"),
            Status::Rejected if self.stolen => ("stolen", "REJECTED: the key was stolen by then"),
            Status::Rejected if self.retired => {
                ("retired", "REJECTED: the key was retired by then")
            }
            Status::Rejected if failure.is_some_and(|it| it.kind == Some(UNSIGNED)) => {
                ("invalid", "NOT SIGNED")
            }
            Status::Rejected => ("invalid", "REJECTED"),
            Status::Incomplete => ("incomplete", "VALID IN PART"),
            Status::Unable => ("error", "NOT CHECKED"),
        };
        self.report.title(format_args!("{}: {title}", self.file.display())).field("status", name);
        self.report.field("error", failure.map(|failure| failure.message.as_str()));
        self.report
    }
}

/// Warns if a theft or a retirement was probably not stated as it was meant.
pub(crate) fn doubt_about_theft(trusted: &TrustedKey) -> Option<String> {
    (doubt_about_period(trusted).or_else(|| doubt_about_retirement(trusted)))
        .or_else(|| doubt_about_name(trusted))
}

fn doubt_about_retirement(trusted: &TrustedKey) -> Option<String> {
    let period = trusted.retired_at().filter(|period| is_like_a_date(*period))?;
    Some(format!("the retirement at {period} is read as a period, not as a date"))
}

/// A name such as `Ada retired at 7` retires nothing. It cannot be refused, since older files may have it.
fn doubt_about_name(trusted: &TrustedKey) -> Option<String> {
    let name = trusted.name().filter(|_| trusted.retired_at().is_none())?.to_lowercase();
    let (_, rest) = name.split_once("retire")?;
    // Pass over the rest of `retired at`, however it is spaced or punctuated.
    let value = rest.trim_start_matches(|c: char| "dat".contains(c) || !c.is_alphanumeric());
    let advice = "the key's name retires nothing; for that, write `retired-at=PERIOD` after it";
    value.starts_with(|c: char| c.is_ascii_digit()).then(|| advice.to_owned())
}

/// Plain digits, such as 20270131, are always read as a period, and one so far ahead would reject nothing.
pub(crate) fn doubt_about_period(trusted: &TrustedKey) -> Option<String> {
    let Theft::Period(period) = trusted.theft()? else { return None };
    let is_far_ahead = trusted
        .key()
        .schedule()
        .is_some_and(|schedule| period > schedule.period_at(Timestamp::now()) + 1);
    (is_like_a_date(period) || is_far_ahead)
        .then(|| format!("the theft at {period} is read as a period, not as a date"))
}

pub(crate) fn is_like_a_date(period: u64) -> bool {
    (20_000_000..21_000_000).contains(&period) && parse_time(&period.to_string()).is_ok()
}
