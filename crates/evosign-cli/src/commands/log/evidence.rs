//! The verdict of `evosign log check` on a bundle of evidence.

use std::borrow::Cow;
use std::path::Path;

use evosign::log::{CheckedBundle, Coverage, Status};

use super::{lines, verdict};
use crate::report::Report;

/// How many of the logs that are left out are named.
const NAMED: usize = 10;

/// The verdict in one sentence.
pub(super) fn headline(checked: &CheckedBundle) -> &'static str {
    match (checked.verdict.status(), &checked.coverage) {
        (Status::Valid, Some(_)) => {
            "valid and complete: these are all the lines that were sealed of these logs in this span"
        }
        (Status::Valid, None) => {
            "valid selection: these lines were sealed, and others may have been left out"
        }
        (Status::Incomplete, _) => {
            "INCOMPLETE: nothing is wrong in what is there, but not all could be checked"
        }
        (Status::Invalid, _) => {
            "REJECTED: this evidence was changed, or is not known to precede the theft of its key"
        }
    }
}

/// The span in words.
pub(super) fn span_of(coverage: &Coverage, checked: &CheckedBundle) -> String {
    let from = coverage.from.map_or_else(|| "the first seal".to_owned(), |time| time.to_string());
    match (coverage.to, &checked.verdict.times) {
        (Some(to), _) => format!("from {from}, and before {to}"),
        (None, Some(times)) => format!("from {from} up to the seal of {}", times.end()),
        (None, None) => format!("from {from}"),
    }
}

/// `name` is the key's name in the public key file.
pub(super) fn describe(
    file: &Path,
    checked: &CheckedBundle,
    name: Option<&str>,
    is_json: bool,
) -> Report {
    let (CheckedBundle { verdict, coverage, .. }, mut report) = (checked, Report::default());
    report.title(headline(checked)).field("file", file.to_string_lossy());
    report.field("status", verdict.status().to_string()).field("key_name", name);
    report.field("kind", if coverage.is_some() { "span" } else { "selection" });
    if let Some(name) = name {
        report.line("key", name);
    }
    if let Some(fingerprint) = verdict.fingerprint {
        report.text("fingerprint", fingerprint);
    }
    verdict::describe_findings(verdict, &mut report);
    if let Some(coverage) = coverage {
        let paths: Vec<_> = coverage.paths.iter().map(|path| path.to_string_lossy()).collect();
        paths.iter().for_each(|path| _ = report.line("log", &**path));
        let left_out: Vec<_> =
            coverage.left_out.iter().map(|path| path.to_string_lossy()).collect();
        if !left_out.is_empty() {
            report.line("left out", some_of(&left_out));
        }
        report.field("left_out", left_out);
        report.line("span", span_of(coverage, checked)).field("logs", paths);
        report.field("from", coverage.from.map(|time| time.to_string()));
        report.field("to", coverage.to.map(|time| time.to_string()));
    }
    verdict::describe_seals(verdict, &mut report);
    report.line("lines", format!("{} proven", checked.lines.len()));
    if is_json {
        report.field("lines", checked.lines.iter().map(lines::as_json).collect::<Vec<_>>());
    }
    report
}

/// The first few of `paths`, and how many follow.
pub(super) fn some_of(paths: &[Cow<str>]) -> String {
    match paths.split_at_checked(NAMED) {
        Some((first, rest @ [_, ..])) => format!("{}, and {} more", first.join(", "), rest.len()),
        _ => paths.join(", "),
    }
}
