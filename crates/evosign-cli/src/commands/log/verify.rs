//! `evosign log verify`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use evosign::log::{self, Audit, Finding, FindingKind, ProvenFile, Verdict};
use evosign::text::{parse_duration, parse_time};
use evosign::{Progress, Theft, Timestamp};
use serde_json::{Value, json};

use super::{LogsArgs, SealsArg, read_checkpoints};
use crate::failure::{Result, Status};
use crate::report::Report;
use crate::{describe, input, meter, say};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: PathBuf,

    #[command(flatten)]
    folder: SealsArg,

    /// A file of checkpoints that the chain must contain
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,

    /// Files that match are kept this long after their last line, and may then be gone
    #[arg(long, value_name = "PATTERN=DURATION", value_parser = parse_retention)]
    keep: Vec<(String, Duration)>,

    /// For an archive: judge it as of this time. It needs a seal dated then or later
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,

    /// Trust no seal from this period on, or after the first that was due by this time
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    logs: LogsArgs,
}

impl Verify {
    pub(crate) fn run(self) -> Result<Status> {
        let mut report = Report::default();
        let verdict = match self.audit(&mut report) {
            Ok(verdict) => verdict,
            Err(failure) if self.json => {
                report.field("status", "error").field("error", failure.message.as_str());
                return report.field("findings", json!([])).print(true).and(Err(failure));
            }
            Err(failure) => return Err(failure),
        };
        let (status, title) = match verdict.status() {
            log::Status::Valid => (Status::Done, "valid: everything sealed is there and unchanged"),
            log::Status::Incomplete => (
                Status::Incomplete,
                "INCOMPLETE: nothing is wrong in what is there, but not all could be checked",
            ),
            log::Status::Invalid => {
                (Status::Rejected, "INVALID: sealed lines or seals are changed or missing")
            }
        };
        report.title(title).field("status", verdict.status().to_string());
        describe_chain(&verdict, &mut report);
        let files: Vec<_> =
            verdict.files.iter().map(|file| describe_file(file, &mut report)).collect();
        let findings: Vec<_> =
            verdict.findings.iter().map(|finding| describe_finding(finding, &mut report)).collect();
        let printed = report.field("files", files).field("findings", findings).print(self.json);
        if verdict
            .findings
            .iter()
            .any(|finding| matches!(finding.kind, FindingKind::Missing | FindingKind::NotGiven))
        {
            say::hint(
                "give the rotated files too, or their folder; for files that retention has deleted, state it with --keep",
            );
        }
        Ok(printed.map_or_else(|failure| failure.print(), |()| Status::Done).max(status))
    }

    fn audit(&self, report: &mut Report) -> Result<Verdict> {
        input::check_stdin_once(self.checkpoint.iter().chain([&self.public_key]))?;
        let (keys, progress) = (input::read_trusted_keys(&self.public_key)?, Progress::new());
        let mut audit =
            Audit::new(&self.folder.seals, self.logs.logs()?).progress(progress.clone());
        for path in &self.checkpoint {
            audit = read_checkpoints(path)?.into_iter().fold(audit, Audit::checkpoint);
        }
        audit = self
            .keep
            .iter()
            .try_fold(audit, |audit, (pattern, duration)| audit.keep(pattern, *duration))?;
        audit = self.until.into_iter().fold(audit, Audit::until);
        audit = self.stolen_at.into_iter().fold(audit, Audit::stolen_at);
        let verdict = meter::bytes(&progress, None, || audit.verify(&keys))?;
        let signer = verdict.fingerprint.and_then(|fingerprint| keys.find(fingerprint).ok());
        report.warn(signer.and_then(|signer| describe::weakness(signer.key())));
        Ok(verdict)
    }
}

fn describe_chain(verdict: &Verdict, report: &mut Report) {
    if let Some(fingerprint) = verdict.fingerprint {
        report.text("fingerprint", fingerprint);
    }
    if let (Some(periods), Some(times), Some(due)) = (&verdict.periods, &verdict.times, verdict.due)
    {
        report.line(
            "seals",
            format!("{}, dated {}; the next due by {due:.0}", span(periods), dates(times)),
        );
        report.field("first_period", *periods.start()).field("last_period", *periods.end());
        report
            .field("first_time", times.start().to_string())
            .field("last_time", times.end().to_string());
        report.field("due", due.to_string());
    }
    report.field("anchored", verdict.anchored.is_some()).field("anchored_period", verdict.anchored).line(
        "anchored",
        match verdict.anchored {
            Some(period) => format!("by a checkpoint, up to seal {period}"),
            None => "by no checkpoint: removing the newest seals shows only once the next is overdue".to_owned(),
        },
    );
    if let Some(period) = verdict.stolen_at {
        report.line("stolen_at", format!("period {period}: only earlier seals are trusted"));
    }
    let past_the_end =
        |period: &u64| verdict.periods.as_ref().is_some_and(|periods| *period > periods.end() + 1);
    report.field("stolen_at", verdict.stolen_at).warn(verdict.stolen_at.filter(past_the_end).map(|period| {
        format!("the chain ends well before period {period}: check the theft, or seals have been removed")
    }));
    if verdict.assumes_sealer_ran {
        report.text("assumes", "that the sealer was running at the time of the theft");
    }
}

fn describe_file(file: &ProvenFile, report: &mut Report) -> Value {
    let spans: Vec<_> = file.proven.iter().map(span).collect();
    let proven = match &file.times {
        Some(times) if !spans.is_empty() => {
            format!("{} of {} lines, sealed {}", spans.join(", "), file.sealed_lines, dates(times))
        }
        _ => format!("none of {} lines", file.sealed_lines),
    };
    report.line("proven", format!("{}: {proven}", file.file.display()));
    json!({
        "file": file.file.to_string_lossy(),
        "sealed_as": file.sealed_as.to_string_lossy(),
        "sealed_lines": file.sealed_lines,
        "proven_lines": file.proven.iter().map(|lines| lines.end() - lines.start() + 1).sum::<u64>(),
        "proven": file.proven.iter().map(|lines| [lines.start(), lines.end()]).collect::<Vec<_>>(),
        "first_time": file.times.as_ref().map(|times| times.start().to_string()),
        "last_time": file.times.as_ref().map(|times| times.end().to_string()),
    })
}

fn describe_finding(
    Finding { kind, file, lines, message, .. }: &Finding,
    report: &mut Report,
) -> Value {
    let label = match kind.status() {
        log::Status::Invalid => "FAULT",
        log::Status::Incomplete => "GAP",
        log::Status::Valid => "note",
    };
    let place = match (file, lines) {
        (Some(file), Some(lines)) if lines.start() == lines.end() => {
            format!("{}, line {}: ", file.display(), span(lines))
        }
        (Some(file), Some(lines)) => format!("{}, lines {}: ", file.display(), span(lines)),
        (Some(file), None) => format!("{}: ", file.display()),
        (None, _) => String::new(),
    };
    report.line(label, format!("{kind}: {place}{message}"));
    json!({
        "kind": kind.to_string(),
        "status": kind.status().to_string(),
        "file": file.as_ref().map(|file| file.to_string_lossy()),
        "first_line": lines.as_ref().map(RangeInclusive::start),
        "last_line": lines.as_ref().map(RangeInclusive::end),
        "message": message,
    })
}

fn span(numbers: &RangeInclusive<u64>) -> String {
    if numbers.start() == numbers.end() {
        numbers.start().to_string()
    } else {
        format!("{} to {}", numbers.start(), numbers.end())
    }
}

fn dates(times: &RangeInclusive<Timestamp>) -> String {
    let [first, last] = [times.start(), times.end()].map(|time| format!("{time:.0}"));
    if first == last { first } else { format!("{first} to {last}") }
}

fn parse_retention(text: &str) -> std::result::Result<(String, Duration), String> {
    let (pattern, duration) = text.rsplit_once('=').ok_or("write it as 'syslog=35d' or '*=1y'")?;
    Ok((pattern.trim().to_owned(), parse_duration(duration).map_err(|error| error.to_string())?))
}
