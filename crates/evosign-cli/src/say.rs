//! Messages on stderr. Each is escaped here, once, whatever names it quotes.

use std::fmt::Display;
use std::io::Write;

pub(crate) fn note(message: impl Display) {
    line("", message);
}

/// Prints several notes with a single write.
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

/// Prints whole lines as they are. The caller must have escaped them.
pub(crate) fn escaped(lines: &str) {
    // If stderr is closed there is nowhere to report that, and the exit status is still right.
    std::io::stderr().write_all(lines.as_bytes()).ok();
}
