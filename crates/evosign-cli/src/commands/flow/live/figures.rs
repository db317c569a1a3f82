//! What a running relay counts, as a line of JSON and in Prometheus's text format.

use std::time::Instant;

use evosign::Timestamp;
use evosign_server::metrics::family;
use serde_json::{Map, Value};

/// The figures of a relay at one moment.
#[derive(Clone)]
pub(super) struct Figures {
    /// `send` or `recv`.
    relay: &'static str,
    all: Vec<Figure>,
}

#[derive(Clone)]
struct Figure {
    /// The field in JSON. The name of the metric is made from it.
    name: &'static str,
    help: &'static str,
    reading: Reading,
}

#[derive(Clone)]
pub(super) enum Reading {
    /// A count that only grows.
    Total(u64),
    /// Such a count for each value of a label. The values must be few, and need no escaping.
    Totals(&'static str, Vec<(String, u64)>),
    /// A number that may also fall.
    Level(u64),
    /// The seconds since then, at the time of asking.
    Since(Instant),
    /// For JSON alone: as a label it would have no bound.
    Text(Option<String>),
}

impl Figures {
    pub(super) fn new(relay: &'static str) -> Self {
        Self { relay, all: Vec::new() }
    }

    pub(super) fn add(&mut self, name: &'static str, reading: Reading, help: &'static str) {
        self.all.push(Figure { name, help, reading });
    }

    pub(super) fn json_line(&self) -> String {
        let mut fields = Map::new();
        fields.insert("time".to_owned(), format!("{:.3}", Timestamp::now()).into());
        for Figure { name, reading, .. } in &self.all {
            let value = match reading {
                Reading::Total(number) | Reading::Level(number) => Value::from(*number),
                Reading::Totals(_, totals) => totals.iter().cloned().collect(),
                Reading::Since(then) => seconds_since(*then).into(),
                Reading::Text(text) => text.clone().into(),
            };
            fields.insert((*name).to_owned(), value);
        }
        format!("{}\n", Value::from(fields))
    }

    pub(super) fn metrics(&self) -> String {
        let text_of = |Figure { name, help, reading }: &Figure| {
            let gauge = format!("flow_{}_{name}", self.relay);
            let counter = format!("{gauge}_total");
            match reading {
                Reading::Total(count) => {
                    family(&counter, "counter", help, [(String::new(), count)])
                }
                Reading::Totals(label, totals) => {
                    let samples = totals.iter().map(|(of, n)| (format!("{{{label}=\"{of}\"}}"), n));
                    family(&counter, "counter", help, samples)
                }
                Reading::Level(level) => family(&gauge, "gauge", help, [(String::new(), level)]),
                Reading::Since(then) => {
                    family(&gauge, "gauge", help, [(String::new(), seconds_since(*then))])
                }
                Reading::Text(_) => String::new(),
            }
        };
        self.all.iter().map(text_of).collect()
    }
}

/// To the millisecond.
fn seconds_since(then: Instant) -> f64 {
    then.elapsed().as_millis() as f64 / 1000.0
}
