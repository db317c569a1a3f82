//! The part of a verdict that says what else a capture held, and so what was not checked.

use std::io::Read;
use std::net::SocketAddr;

use evosign::flow::capture::{Capture, Selection, Summary};
use serde_json::{Value, json};

use super::counted;
use crate::report::Report;

/// Of the destinations that were not checked, the report names only the busiest.
const MAX_OTHERS: usize = 8;

/// Destinations, each with the number of its datagrams.
type Traffic = Vec<(SocketAddr, u64)>;

pub(super) struct Captured {
    pub(super) summary: Summary,
    selection: Selection,
    checked: Traffic,
    /// The busiest first.
    others: Traffic,
}

impl Captured {
    pub(super) fn of(capture: &Capture<impl Read>, selection: Selection) -> Self {
        let traffic = |is_checked| -> Traffic {
            let these = capture.destinations().filter(|(_, it)| it.is_checked == is_checked);
            these.map(|(to, it)| (to, it.datagrams)).filter(|(_, count)| *count > 0).collect()
        };
        let (checked, mut others) = (traffic(true), traffic(false));
        others.sort_by_key(|(_, datagrams)| std::cmp::Reverse(*datagrams));
        Self { summary: capture.summary(), selection, checked, others }
    }

    /// How many things in the capture keep its verdict from being valid.
    pub(super) fn unchecked(&self) -> u64 {
        let Summary { truncated, broken, undecided, shared, .. } = self.summary;
        truncated + broken + undecided + u64::from(shared.is_some())
    }

    pub(super) fn describe(&self, report: &mut Report) {
        let Summary { frames, merged, truncated, broken, undecided, unlisted, shared, .. } =
            self.summary;
        let ignored = unlisted + self.others.iter().map(|(_, datagrams)| datagrams).sum::<u64>();
        let busiest = &self.others[..self.others.len().min(MAX_OTHERS)];
        let more = if self.others.len() > MAX_OTHERS { ", and more" } else { "" };

        report.number("frames", frames).line("checked", self.what_was_checked());
        if ignored > 0 {
            report.line("not checked", format!("{}{more}", words(busiest)));
        }
        if merged > 0 {
            report.line("merged", format!("{} of several packets", counted(merged, "datagram")));
        }
        report.field("ports", fields(&self.checked)).field("other_ports", fields(busiest));
        report.field("ignored", ignored).field("merged", merged).field("truncated", truncated);
        report.field("broken", broken).field("undecided", undecided);
        report.field("several_destinations", shared.is_some()).warn(self.warnings());
    }

    fn what_was_checked(&self) -> String {
        match self.selection {
            _ if !self.checked.is_empty() => words(&self.checked),
            _ if self.unchecked() > 0 => "nothing".to_owned(),
            Selection::All => "nothing: no packet of the feed was found".to_owned(),
            Selection::Port(port) => format!("nothing was sent to port {port}"),
            Selection::Only(to) => format!("nothing was sent to {to}"),
        }
    }

    fn warnings(&self) -> Vec<String> {
        let Summary { truncated, broken, undecided, shared, .. } = self.summary;
        let mut warnings = Vec::new();
        if truncated > 0 {
            let frames = counted(truncated, "frame");
            warnings.push(format!(
                "the capture has only the start of {frames}: capture with `tcpdump -s 0`"
            ));
        }
        if broken > 0 {
            warnings.push(format!(
                "the IP fragments of {} are incomplete or contradict each other: capture without \
                 a filter by port, which keeps only first fragments. A capture that begins or ends \
                 inside a datagram shows the same",
                counted(broken, "datagram")
            ));
        }
        if undecided > 0 {
            warnings.push(format!(
                "{} may be of the feed, and went unchecked: choose a destination with --to",
                counted(undecided, "datagram")
            ));
        }
        if let Some([one, other]) = shared {
            warnings.push(format!(
                "one flow went to both {one} and {other}: check each alone, as with --to {one}"
            ));
        }
        if let Selection::Port(port) = self.selection
            && let Some((to, _)) = self.others.iter().find(|(to, _)| to.port() == port)
        {
            warnings.push(format!(
                "no packet of the feed was read for {to}, so it is not checked: --to {to} checks it"
            ));
        }
        warnings
    }
}

fn words(traffic: &[(SocketAddr, u64)]) -> String {
    let each = traffic.iter().map(|(to, count)| format!("{} to {to}", counted(*count, "datagram")));
    each.collect::<Vec<_>>().join(", ")
}

fn fields(traffic: &[(SocketAddr, u64)]) -> Value {
    let one = |(to, datagrams): &(SocketAddr, u64)| json!({ "address": to.ip().to_string(), "port": to.port(), "datagrams": datagrams });
    traffic.iter().map(one).collect()
}
