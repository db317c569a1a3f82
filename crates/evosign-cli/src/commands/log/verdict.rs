//! Prints the verdict of `evosign log verify`: a summary for people, or all of it as JSON.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use evosign::Timestamp;
use evosign::log::{Finding, FindingKind, ProvenFile, Status, Verdict};
use serde_json::{Value, json};

use crate::report::Report;

/// Without `--verbose`, a person is shown this many files, and this many findings of a kind.
const LISTED: usize = 20;

/// Adds `verdict` to `report`. `name` is the signing key's name in the public key file.
pub(super) fn describe(
    verdict: &Verdict,
    name: Option<&str>,
    is_verbose: bool,
    is_slice: bool,
    report: &mut Report,
) {
    let most = if is_verbose { usize::MAX } else { LISTED };
    report.title(headline(verdict, is_slice)).field("status", verdict.status().to_string());
    if let Some(name) = name {
        report.line("key", name);
    }
    if let Some(fingerprint) = verdict.fingerprint {
        report.text("fingerprint", fingerprint);
    }
    if let Some(host) = &verdict.host {
        report.line("host", host);
    }
    let is_alarm = |finding: &&Finding| finding.kind == FindingKind::Alarm;
    let is_note = |finding: &&Finding| finding.status == Status::Valid && !is_alarm(finding);
    list_findings(verdict.findings.iter().filter(|finding| !is_note(finding)), most, report);
    count(verdict, report);
    for earlier in &verdict.earlier {
        let key = earlier
            .fingerprint
            .map_or_else(|| "an untrusted key".to_owned(), |key| key.to_string());
        report.line(
            "earlier",
            format!("seals {} of {key}", earlier.periods.as_ref().map_or_else(String::new, span)),
        );
    }
    let earlier = verdict.earlier.iter().map(|chain| {
        let mut report = Report::default();
        report.field("fingerprint", chain.fingerprint.map(|key| key.to_string()));
        describe_seals(chain, &mut report);
        report.fields()
    });
    report.field("earlier_chains", earlier.collect::<Vec<_>>());
    describe_seals(verdict, report);
    if verdict.files.len() <= most {
        verdict.files.iter().for_each(|file| list_file(file, report));
    } else {
        report.line("proven", "add --verbose to list the files");
    }
    list_findings(verdict.findings.iter().filter(is_note), most, report);

    report.field("name", name).field("host", verdict.host.as_deref());
    report.field("alarms", verdict.findings.iter().filter(is_alarm).count());
    report.field("ephemeral_deleted", verdict.ephemeral_deleted);
    report.field("files", verdict.files.iter().map(file_json).collect::<Vec<_>>());
    report.field("findings", verdict.findings.iter().map(finding_json).collect::<Vec<_>>());
}

/// Adds only the findings.
pub(super) fn describe_findings(verdict: &Verdict, report: &mut Report) {
    list_findings(verdict.findings.iter(), LISTED, report);
    report.field("findings", verdict.findings.iter().map(finding_json).collect::<Vec<_>>());
}

fn headline(verdict: &Verdict, is_slice: bool) -> String {
    let has_fault = verdict.findings.iter().any(|finding| finding.kind.status() == Status::Invalid);
    let headline = match verdict.status() {
        Status::Valid if is_slice => {
            "valid: all the sealed lines that were asked for are there and unchanged"
        }
        Status::Valid => "valid: everything sealed that must be kept is there and unchanged",
        Status::Incomplete => {
            "INCOMPLETE: nothing is wrong in what is there, but not all could be checked"
        }
        Status::Invalid if has_fault => {
            "INVALID: sealed lines or seals are changed, misplaced or missing"
        }
        Status::Invalid => "INVALID: there is a finding of a kind that --fail-on names",
    };
    let has_alarm = verdict.findings.iter().any(|finding| finding.kind == FindingKind::Alarm);
    format!("{headline}{}", if has_alarm { "; the sealer has raised an ALARM" } else { "" })
}

fn list_findings<'a>(
    findings: impl Iterator<Item = &'a Finding> + Clone,
    most: usize,
    report: &mut Report,
) {
    let mut left = HashMap::<_, usize>::new();
    findings.clone().for_each(|finding| *left.entry(finding.kind).or_default() += 1);
    let totals = left.clone();
    for finding @ Finding { kind, status, .. } in findings {
        let label = match status {
            Status::Invalid => "FAULT",
            Status::Incomplete => "GAP",
            Status::Valid if *kind == FindingKind::Alarm => "ALARM",
            Status::Valid => "note",
        };
        let left = left.entry(*kind).or_default();
        let (listed, unlisted) = (totals[kind] - *left, *left);
        *left -= 1;
        if listed == most {
            report.line(label, format!("{kind}: and {unlisted} more; add --verbose to list them"));
        } else if listed < most {
            report.line(label, finding.to_string());
        }
    }
}

fn count(verdict: &Verdict, report: &mut Report) {
    let sum = |lines: fn(&ProvenFile) -> u64| {
        verdict.files.iter().map(lines).fold(0, u64::saturating_add)
    };
    let (proven, sealed, files) =
        (sum(proven_lines), sum(|file| file.sealed_lines), verdict.files.len());
    let plural = if files == 1 { "" } else { "s" };
    report.line("lines", format!("{proven} proven of {sealed} sealed, in {files} file{plural}"));
}

pub(super) fn describe_seals(verdict: &Verdict, report: &mut Report) {
    if let (Some(periods), Some(times)) = (&verdict.periods, &verdict.times) {
        let next =
            verdict.due.map_or_else(String::new, |due| format!("; the next due by {due:.0}"));
        report.line("seals", format!("{}, dated {}{next}", span(periods), dates(times)));
        report.field("first_period", *periods.start()).field("last_period", *periods.end());
        report
            .field("first_time", times.start().to_string())
            .field("last_time", times.end().to_string());
        report.field("due", verdict.due.map(|due| due.to_string()));
    }
    let anchored = match verdict.anchored {
        Some(period) => format!("by a checkpoint, up to seal {period}"),
        None if verdict.due.is_none() => "by no checkpoint".to_owned(),
        None => "by no checkpoint: removing the newest seals shows only once the next is overdue"
            .to_owned(),
    };
    report.field("anchored", verdict.anchored.is_some()).field("anchored_period", verdict.anchored);
    if let Some((period, time)) = verdict.witnessed {
        report.line("witnessed", format!("by a quorum, up to seal {period}, at {time}"));
        report.field("witnessed_period", period).field("witnessed_at", time.to_string());
    }
    if verdict.anchored.is_some() || verdict.witnessed.is_none() {
        report.line("anchored", anchored);
    }
    report.field("stolen_at", verdict.stolen_at).field("retired_at", verdict.retired_at);
    if let Some(period) = verdict.retired_at {
        report.line("retired_at", format!("period {period}: only earlier seals are trusted"));
    }
    if let Some(period) = verdict.stolen_at {
        report.line("stolen_at", format!("period {period}: only earlier seals are trusted"));
        if verdict.due.is_some()
            && verdict.periods.as_ref().is_some_and(|periods| period > periods.end() + 1)
        {
            report.warn([format!("the chain ends well before period {period}: check the theft, or seals have been removed")]);
        }
    }
}

fn list_file(file: &ProvenFile, report: &mut Report) {
    let spans: Vec<_> = file.proven.iter().map(span).collect();
    let proven = match &file.times {
        Some(times) if !spans.is_empty() => {
            let (spans, count, dates) = (spans.join(", "), file.sealed_lines, dates(times));
            // In a span, the lines' numbers start anywhere.
            if file.proven.last().is_some_and(|last| *last.end() > count) {
                format!("lines {spans}, sealed {dates}")
            } else {
                format!("{spans} of {count} lines, sealed {dates}")
            }
        }
        _ => format!("none of {} lines", file.sealed_lines),
    };
    report.line("proven", format!("{}: {proven}", file.file.display()));
}

fn file_json(file: &ProvenFile) -> Value {
    json!({
        "file": file.file.to_string_lossy(),
        "sealed_as": file.sealed_as.to_string_lossy(),
        "sealed_lines": file.sealed_lines,
        "proven_lines": proven_lines(file),
        "proven": file.proven.iter().map(|lines| [lines.start(), lines.end()]).collect::<Vec<_>>(),
        "first_time": file.times.as_ref().map(|times| times.start().to_string()),
        "last_time": file.times.as_ref().map(|times| times.end().to_string()),
    })
}

fn finding_json(Finding { kind, file, lines, message, status, .. }: &Finding) -> Value {
    json!({
        "kind": kind.to_string(),
        "status": status.to_string(),
        "file": file.as_ref().map(|file| file.to_string_lossy()),
        "first_line": lines.as_ref().map(RangeInclusive::start),
        "last_line": lines.as_ref().map(RangeInclusive::end),
        "message": message,
    })
}

fn proven_lines(file: &ProvenFile) -> u64 {
    file.proven.iter().map(|lines| lines.end() - lines.start() + 1).sum()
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
