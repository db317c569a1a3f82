//! `flow verify --list`: a line for each packet, with what became of it.

use std::fmt::Write;

use evosign::flow::capture::Captured;
use evosign::flow::{Outcome, Packet};
use serde_json::{Map, Value};

use crate::failure::Result;
use crate::{output, say};

const PRINT_AT_BYTES: usize = 64 << 10;

pub(super) struct Listing {
    is_json: bool,
    leaves_stdout: bool,
    text: String,
}

/// Where a packet stands in the input.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// Its number in the recordings, from 1.
    Recording(u64),
    Capture(&'a Captured<'a>),
    /// It is listed as `held` further up.
    Held,
}

impl Listing {
    pub(super) fn new(is_json: bool, leaves_stdout: bool) -> Self {
        Self { is_json, leaves_stdout, text: String::new() }
    }

    /// `packet` is what was delivered, if anything.
    pub(super) fn add(&mut self, origin: Origin, outcome: Outcome, packet: Option<&Packet>) {
        let mut fields: Vec<(&str, Value)> = match origin {
            Origin::Recording(number) => vec![("packet", number.into())],
            Origin::Capture(captured) => vec![
                ("frame", captured.frame.into()),
                ("time", captured.time.map(|time| format!("{time:.6}")).into()),
                ("from", captured.from.to_string().into()),
                ("to", captured.to.to_string().into()),
            ],
            Origin::Held => vec![("released", true.into())],
        };
        fields.push(("outcome", word_for(outcome).into()));
        if let Outcome::Rejected(reason) = outcome {
            fields.push(("reason", reason.to_string().into()));
        }
        if let Some(packet) = packet {
            fields.push(("flow", packet.flow.to_string().into()));
            fields.push(("sequence", packet.sequence.into()));
            fields.push(("bytes", packet.payload.len().into()));
        }
        let line = if self.is_json { json_line(fields) } else { plain_line(fields) };
        writeln!(self.text, "{line}").expect("a string always has room");
    }

    /// Prints the lines so far, if they are many.
    pub(super) fn print_some(&mut self) -> Result<()> {
        if self.text.len() < PRINT_AT_BYTES { Ok(()) } else { self.print_all() }
    }

    pub(super) fn print_all(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        if self.leaves_stdout {
            say::to_stderr(&text);
            return Ok(());
        }
        output::print(text)
    }
}

fn word_for(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Accepted => "verified",
        Outcome::Announced => "announcement",
        Outcome::Duplicate => "duplicate",
        Outcome::Held => "held",
        Outcome::Dropped => "dropped",
        _ => "rejected",
    }
}

fn json_line(fields: Vec<(&str, Value)>) -> String {
    let fields: Map<_, _> =
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Value::from(fields).to_string()
}

/// As in `frame 7 2026-01-01T00:00:00.000000Z from A to B rejected stolen`.
fn plain_line(fields: Vec<(&str, Value)>) -> String {
    let words = fields.into_iter().filter_map(|(name, value)| match (name, value) {
        (_, Value::Null) => None,
        (_, Value::Bool(_)) => Some(name.to_owned()),
        ("time" | "outcome" | "reason", Value::String(text)) => Some(text),
        (_, Value::String(text)) => Some(format!("{name} {text}")),
        (_, number) => Some(format!("{name} {number}")),
    });
    words.collect::<Vec<_>>().join(" ")
}
