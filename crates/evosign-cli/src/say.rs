//! Messages on stderr. Each is escaped here, once, whatever names it quotes.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;

/// Where messages go besides stderr.
static TERMINAL: OnceLock<File> = OnceLock::new();

/// From now on, shows messages on the controlling terminal too. That is for signing under git, which
/// hides our stderr.
pub(crate) fn use_terminal_too() {
    if let Ok(terminal) = File::options().write(true).open("/dev/tty") {
        TERMINAL.get_or_init(|| terminal);
    }
}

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
    if let Some(mut terminal) = TERMINAL.get() {
        terminal.write_all(lines.as_bytes()).ok();
    }
    to_stderr(lines);
}

/// The same, for lines that only a program reads.
pub(crate) fn to_stderr(lines: &str) {
    // If stderr is closed there is nowhere to report that, and the exit status is still right.
    std::io::stderr().write_all(lines.as_bytes()).ok();
}
