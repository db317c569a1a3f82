//! The verdict on a bundle as one web page, for a reader who is no engineer.
//!
//! Invariant: whatever comes from a bundle or a file's name goes through `text`. The page also
//! forbids scripts and loads nothing.

use std::fmt::Write;
use std::path::Path;

use evosign::Timestamp;
use evosign::log::{CheckedBundle, ProvenLine, Status};
use evosign::text::escape;

use super::{evidence, lines};

const STYLE: &str = include_str!("report_page.css");

/// `name` is the key's name in the public key file.
pub(super) fn render(file: &Path, checked: &CheckedBundle, name: Option<&str>) -> String {
    let (status, file) = (checked.verdict.status(), text(file.display()));
    let (title, meaning) = in_plain_words(checked);
    let facts: String = facts(checked, name)
        .iter()
        .map(|(label, fact)| format!("<dt>{label}</dt><dd>{}</dd>\n", text(fact)))
        .collect();
    let findings: String = checked
        .verdict
        .findings
        .iter()
        .map(|finding| format!("<li>{}</li>\n", text(finding)))
        .collect();
    let findings = if findings.is_empty() {
        findings
    } else {
        format!("<h2>What the check found</h2>\n<ul>\n{findings}</ul>\n")
    };
    let tables: String =
        checked.lines.chunk_by(|a, b| a.path == b.path && a.number < b.number).map(table).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Report on {file}</title>
<style>{STYLE}</style>
<p class="quiet">evosign's report on {file}, checked at {now:.0}</p>
<section class="{status}"><h1>{title}</h1><p>{meaning}</p></section>
{findings}<h2>What this rests on</h2>
<p>As a computer writes its logs, it <em>seals</em> the new lines with a key, and then destroys its means of making that seal again. So someone who breaks in later cannot change those lines unnoticed.</p>
<dl>
{facts}</dl>
<h2>What it does not show</h2>
<ul>
<li>That a line tells the truth. It shows only what the computer wrote down.</li>
<li>That the times are right. They come from that computer's own clock, apart from a witness's.</li>
<li>Anything about lines that were sealed after the key was stolen, if it was.</li>
<li>That this page is unchanged. It is an ordinary file: for certainty, have the evidence checked again, with a key from a source that you trust.</li>
</ul>
{tables}</html>
"#,
        now = Timestamp::now()
    )
}

fn in_plain_words(checked: &CheckedBundle) -> (&'static str, &'static str) {
    match (checked.verdict.status(), &checked.coverage) {
        (Status::Valid, Some(_)) => (
            "These lines are unchanged, and complete",
            "They are all the lines that were sealed of the logs named below, in the span of time named below. None was changed, added or left out since.",
        ),
        (Status::Valid, None) => (
            "These lines are unchanged. They are a selection",
            "Each line was sealed as it stands here. Whoever made this evidence chose them, and may have left others out.",
        ),
        (Status::Incomplete, _) => (
            "This evidence could be checked only in part",
            "No change was found, but something is missing or could not be confirmed. Read the findings before you rely on it.",
        ),
        (Status::Invalid, _) => (
            "Do not rely on this evidence",
            "It was changed or damaged, or it has lines that a thief of the key could have written.",
        ),
    }
}

fn facts(checked: &CheckedBundle, name: Option<&str>) -> Vec<(&'static str, String)> {
    let verdict = &checked.verdict;
    let mut facts = Vec::from_iter(name.map(|name| ("Key", name.to_owned())));
    facts.extend(verdict.fingerprint.map(|key| ("Its fingerprint", key.to_string())));
    if let Some(coverage) = &checked.coverage {
        facts.extend(coverage.paths.iter().map(|path| ("Log", path.display().to_string())));
        let left_out: Vec<_> =
            coverage.left_out.iter().map(|path| path.to_string_lossy()).collect();
        if !left_out.is_empty() {
            facts.push(("Other logs, left out", evidence::some_of(&left_out)));
        }
        facts.push(("Span, in UTC", evidence::span_of(coverage, checked)));
    }
    facts.push(("Lines proven", checked.lines.len().to_string()));
    let witnessed =
        verdict.witnessed.map(|(_, time)| format!("Witnesses had seen these seals by {time}"));
    facts.push((
        "Witnesses",
        witnessed.unwrap_or_else(|| {
            "None was asked for, or none confirms all of these seals".to_owned()
        }),
    ));
    facts.extend(verdict.anchored.map(|period| {
        (
            "Checkpoints",
            format!("A record that was kept elsewhere confirms the seals up to number {period}"),
        )
    }));
    let theft =
        verdict.stolen_at.map(|period| format!("Only seals before number {period} are trusted"));
    facts.push(("Theft of the key", theft.unwrap_or_else(|| "None was stated".to_owned())));
    facts.extend(verdict.retired_at.map(|period| {
        ("Retirement of the key", format!("Only seals before number {period} are trusted"))
    }));
    facts
}

/// The lines of one file.
fn table(lines: &[ProvenLine]) -> String {
    let mut table = format!(
        "<h2>{}</h2>\n<table>\n<thead><tr><th>Line<th>Sealed, in UTC<th>Text</thead>\n",
        markup_free(&lines::log_of(&lines[0]))
    );
    for line in lines {
        let (time, late) =
            (line.claimed_time.strftime("%F %T"), if line.sealed_late { ", late" } else { "" });
        let row = writeln!(
            table,
            "<tr><td>{}<td>{time}{late}<td>{}",
            line.number,
            markup_free(&lines::readable(line))
        );
        row.expect("a string takes any text");
    }
    table + "</table>\n"
}

fn text(text: impl ToString) -> String {
    markup_free(&escape(text.to_string()))
}

/// For the content of an element. Nothing from outside goes into an attribute.
fn markup_free(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Whether a file that begins with `start` is such a page.
pub(super) fn is_one(start: &[u8]) -> bool {
    start.starts_with(b"<!doctype html>")
        && String::from_utf8_lossy(start).contains("<title>Report on ")
}
