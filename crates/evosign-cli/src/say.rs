//! Messages on stderr. Each is escaped here, once, whatever names it quotes.

use std::fmt::Display;
use std::io::Write;

pub(crate) fn note(message: impl Display) {
    line("", message);
}

/// Many notes in one write.
pub(crate) fn notes(messages: impl IntoIterator<Item = String>) {
    escaped(&messages.into_iter().map(|message| labelled("", message)).collect::<String>());
}

pub(crate) fn warning(message: impl Display) {
    line("warning: ", message);
}

pub(crate) fn error(message: impl Display) {
    line("error: ", message);
}

pub(crate) fn hint(message: impl Display) {
    line("hint: ", message);
}

fn line(level: &str, message: impl Display) {
    escaped(&labelled(level, message));
}

fn labelled(level: &str, message: impl Display) -> String {
    format!("evosign: {level}{}\n", evosign::text::escape(message.to_string()))
}

/// Whole lines that have been escaped already.
pub(crate) fn escaped(lines: &str) {
    // With stderr gone there is nobody left to tell, and the exit status still speaks.
    std::io::stderr().write_all(lines.as_bytes()).ok();
}
