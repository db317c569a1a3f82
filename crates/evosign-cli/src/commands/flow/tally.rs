//! Prints the library's verdict on a flow, with its counts.

use evosign::flow::{Counts, FlowSummary, Reception, Rejection, Verdict, Verifier};
use evosign::{Partial, TrustedKey};
use serde_json::{Map, Value};

use super::captured::Captured;
use crate::describe;
use crate::failure::{Result, Status};
use crate::report::Report;

/// What the command knows besides the verifier's own counts.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) keys: Vec<TrustedKey>,
    pub(super) has_output: bool,
    pub(super) leaves_stdout: bool,
    pub(super) is_cut_short: bool,
    pub(super) are_keys_unread: bool,
    /// Packets that verified, but came too late for their place in the output.
    pub(super) late: u64,
    pub(super) incomplete_datagrams: u64,
    pub(super) unsent: u64,
    pub(super) overflows: u64,
    pub(super) captured: Option<Captured>,
    pub(super) warnings: Vec<String>,
    /// The weakest partial check under `--level`: the levels checked, the levels in all, and the
    /// base-2 logarithm of the work that a forgery takes.
    weakest: Option<(u32, u32, u32)>,
}

/// With `--json`, even a failure to start is reported as JSON.
pub(super) fn or_error_report(outcome: Result<Status>, json: bool) -> Result<Status> {
    if json && let Err(failure) = &outcome {
        let mut report = Report::default();
        report.field("status", "error").field("error", failure.message.as_str());
        // Ignore an error in printing: the caller reports `failure`, which matters more.
        report.print(true).ok();
    }
    outcome
}

impl Tally {
    pub(super) fn new(keys: Vec<TrustedKey>) -> Self {
        Self { keys, ..Self::default() }
    }

    pub(super) fn note_partial<T>(&mut self, partial: &Partial<T>) {
        let check = (partial.level(), partial.levels(), partial.forgery_bits().unwrap_or(0));
        self.weakest = self.weakest.filter(|weakest| weakest.2 <= check.2).or(Some(check));
    }

    pub(super) fn print(&self, verifier: &Verifier, json: bool) -> Status {
        let (counts, mut report) = (verifier.counts(), Report::default());
        let (status, name, title) = words_for(verifier.verdict(&self.reception()));
        report.title(title).field("status", name).field("error", ());
        if self.leaves_stdout {
            report.leave_stdout();
        }
        self.describe_counts(&counts, &mut report);
        describe_sources(verifier, &mut report);
        if let Some(captured) = &self.captured {
            captured.describe(&mut report);
        }
        report.warn(self.warnings.clone());
        let mut flows: Vec<_> = verifier.flows().collect();
        flows.sort_by_key(|flow| *flow.times.start());
        let flows: Vec<_> =
            flows.into_iter().map(|flow| self.describe_flow(flow, &mut report)).collect();
        let signers = self.keys.iter().filter(|trusted| {
            verifier.flows().any(|flow| flow.id.key == trusted.key().fingerprint())
        });
        report.warn(signers.filter_map(|trusted| describe::weakness(trusted.key())));
        report.warn(
            (self.has_output && counts.flows > 1)
                .then(|| format!("the output holds {} flows, one after the other", counts.flows)),
        );
        let printed = report.field("flows", flows).print(json);
        printed.map_or_else(|failure| failure.print(), |()| Status::Done).max(status)
    }

    pub(super) fn reception(&self) -> Reception {
        let mut reception = Reception::default();
        reception.is_cut_short = self.is_cut_short;
        reception.late = self.late;
        reception.are_keys_unread = self.are_keys_unread;
        reception.not_forwarded = self.incomplete_datagrams + self.unsent;
        reception.unchecked = self.captured.as_ref().map_or(0, |it| it.summary.truncated);
        reception
    }

    fn describe_counts(&self, counts: &Counts, report: &mut Report) {
        report.number("verified", counts.verified).number("lost", counts.lost);
        report.number("duplicate", counts.duplicate).number("rejected", counts.rejected);
        let mut rejections = Map::new();
        for (reason, count) in counts.rejections() {
            rejections.insert(reason.to_string(), count.into());
            if count > 0 {
                report.line("because", format!("{count}: {}", explain(reason)));
            }
        }
        report.field("rejections", rejections).field("announcements", counts.announcements);
        for (name, count, meaning) in [
            ("before_joining", counts.before_joining, "sent before the first that arrived"),
            ("held", counts.held, "still waiting for the proof of their period"),
            ("dropped", counts.dropped, "not checked, for want of budget or room"),
            ("late", self.late, "verified, but too late for their place in the output"),
            (
                "incomplete_datagrams",
                self.incomplete_datagrams,
                "not forwarded, since a piece is missing",
            ),
            ("unsent", self.unsent, "that could not be forwarded"),
            ("overflows", self.overflows, "times that the receive buffer was full"),
            ("partly_verified", counts.partly_verified, "of those verified"),
        ] {
            if count > 0 {
                report.line(name, format!("{count} {meaning}"));
            }
            report.field(name, count);
        }
        if let Some((level, levels, bits)) = self.weakest {
            report.line(
                "level",
                format!("{level} of {levels}: a forgery that passes takes only 2^{bits} hashes"),
            );
        }
        report
            .field("level", self.weakest.map(|check| check.0))
            .field("levels", self.weakest.map(|check| check.1));
        report.field("forgery_bits", self.weakest.map(|check| check.2));
    }

    fn describe_flow(&self, flow: &FlowSummary, whole: &mut Report) -> Value {
        let mut report = Report::default();
        report.text("flow", flow.id).text("fingerprint", flow.id.key);
        if !flow.name.is_empty() {
            report.line("name", &flow.name);
        }
        let trusted = self.keys.iter().find(|trusted| trusted.key().fingerprint() == flow.id.key);
        let period = |period: &u64| {
            trusted.map_or(period.to_string(), |trusted| describe::period(trusted.key(), *period))
        };
        if let Some(trusted) = trusted {
            report.trust(trusted);
        }
        let (periods, times) = (&flow.periods, &flow.times);
        report.line("periods", format!("{} to {}", period(periods.start()), period(periods.end())));
        report.line("times", format!("{} to {} (the sender's claim)", times.start(), times.end()));
        let end = if flow.has_ended { "it has ended" } else { "its end was not seen" };
        report.line(
            "packets",
            format!(
                "{} verified and {} lost, from number {}; {end}",
                flow.verified,
                flow.lost(),
                flow.sequences.start
            ),
        );
        report.field("name", String::from_utf8_lossy(&flow.name)).field("ended", flow.has_ended);
        report.field("first_period", *periods.start()).field("last_period", *periods.end());
        report
            .field("first_time", times.start().to_string())
            .field("last_time", times.end().to_string());
        report
            .field("first_packet", flow.sequences.start)
            .field("verified", flow.verified)
            .field("lost", flow.lost());
        let fields = report.fields();
        whole.append_lines(report);
        fields
    }
}

/// Names the hosts that rejected packets came from, if the verifier was told.
fn describe_sources(verifier: &Verifier, report: &mut Report) {
    let sources = sources_of_rejections(verifier);
    if !sources.is_empty() {
        let each: Vec<_> = sources.iter().map(|(host, count)| format!("{host}: {count}")).collect();
        report.line("rejected from", each.join(", "));
    }
    report.field("rejected_from", sources.into_iter().collect::<Value>());
}

/// How many rejected packets came from each host. All past a bound are called `other`.
pub(super) fn sources_of_rejections(verifier: &Verifier) -> Vec<(String, u64)> {
    let sources = verifier.rejected_sources();
    let hosts = sources.by_host.iter().map(|(host, count)| (host.to_string(), *count));
    let others = (sources.of_other_hosts > 0).then(|| ("other".to_owned(), sources.of_other_hosts));
    hosts.chain(others).collect()
}

/// The exit status, the status in JSON, and the first line for people.
fn words_for(verdict: Verdict) -> (Status, &'static str, String) {
    let invalid = |why: &str| (Status::Rejected, "invalid", format!("INVALID: {why}"));
    match verdict {
        Verdict::Valid => {
            let title = "valid: every packet verified, and none between them is missing";
            (Status::Done, "valid", title.to_owned())
        }
        Verdict::Incomplete(gaps) => {
            let gaps: Vec<_> = gaps.iter().map(ToString::to_string).collect();
            (Status::Incomplete, "incomplete", format!("INCOMPLETE: {}", gaps.join("; ")))
        }
        Verdict::Stolen => {
            invalid("packets of a stolen period were passed on before the theft was known")
        }
        Verdict::Retired => {
            invalid("packets of a retired period were passed on before the retirement was known")
        }
        _ => invalid("packets were rejected; only those that verified were passed on"),
    }
}

pub(super) fn explain(reason: Rejection) -> &'static str {
    match reason {
        Rejection::Malformed => "they are not packets of a flow, or are cut short",
        Rejection::OtherKey => "they claim a key that is not in the public key file",
        Rejection::Stolen => "they claim a period in which the key was stolen, or a later one",
        Rejection::Retired => "they claim a period in which the key was already retired",
        Rejection::Conflicting => {
            "they are signed, but contradict other packets of their flow: the key may be stolen"
        }
        Rejection::OtherName => "their feed has another name: give the sender's --name",
        Rejection::Stale => {
            "their time is further from this clock than --max-age; for a recording that is played, give --max-age off"
        }
        Rejection::Replayed => "they are too far behind to be told from a replay",
        _ => "their signature is not valid",
    }
}
