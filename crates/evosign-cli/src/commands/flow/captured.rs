//! The part of a verdict that says what else a capture held, and so what was not checked.

use evosign::flow::capture::{Port, Summary};
use serde_json::{Value, json};

use crate::report::Report;

/// Of the ports that were not checked, the report names only the busiest.
const MAX_OTHER_PORTS: usize = 8;

pub(super) struct Captured {
    pub(super) summary: Summary,
    pub(super) ports: Vec<(u16, Port)>,
}

impl Captured {
    pub(super) fn describe(&self, report: &mut Report) {
        let Summary { frames, merged, truncated, .. } = self.summary;
        let (checked, mut others): (Vec<_>, Vec<_>) =
            self.ports.iter().copied().partition(|(_, port)| port.is_checked);
        let ignored: u64 = others.iter().map(|(_, port)| port.datagrams).sum();
        others.sort_by_key(|(_, port)| std::cmp::Reverse(port.datagrams));
        let more = if others.len() > MAX_OTHER_PORTS { ", and more" } else { "" };
        others.truncate(MAX_OTHER_PORTS);

        report.number("frames", frames);
        report.line(
            "checked",
            if checked.is_empty() { "no port".to_owned() } else { words(&checked) },
        );
        if ignored > 0 {
            report.line("not checked", format!("{}{more}", words(&others)));
        }
        if merged > 0 {
            report.line(
                "merged",
                format!("{merged} datagrams were split, as offload had merged them"),
            );
        }
        report.field("ports", fields(&checked)).field("other_ports", fields(&others));
        report.field("ignored", ignored).field("merged", merged).field("truncated", truncated);
        report.warn((truncated > 0).then(|| {
            format!(
                "the capture has only the start of {truncated} frames: capture with `tcpdump -s 0`"
            )
        }));
    }
}

fn words(ports: &[(u16, Port)]) -> String {
    let each =
        ports.iter().map(|(number, port)| format!("{} datagrams to port {number}", port.datagrams));
    each.collect::<Vec<_>>().join(", ")
}

fn fields(ports: &[(u16, Port)]) -> Value {
    ports
        .iter()
        .map(|(number, port)| json!({ "port": number, "datagrams": port.datagrams }))
        .collect()
}
