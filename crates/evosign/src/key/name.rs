//! The name of a key in a public key file, and the addresses in it.

use super::VerifyingKey;
use crate::{Error, Result, text};

pub(super) const STOLEN_AT: &str = "stolen-at=";
pub(super) const RETIRED_AT: &str = "retired-at=";

/// Refuses what is more likely a mistyped theft or a mangled key than a name.
pub(super) fn parse_name(text: &str) -> Result<Option<String>> {
    let name = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let joined = text::without_blanks(text);
    // Every key's base64 starts like this.
    if joined.contains("AQAA") || joined.contains(VerifyingKey::PREFIX) {
        let reason =
            format!("every key needs a line of its own that starts `{}`", VerifyingKey::PREFIX);
        return Err(Error::malformed("name", reason));
    }
    if name.contains('=') || is_like_a_theft(&without_addresses(&name).to_lowercase()) {
        let reason = format!(
            "{name:?} looks like a theft or a retirement; write `{STOLEN_AT}PERIOD` or `{RETIRED_AT}PERIOD`"
        );
        return Err(Error::malformed("name", reason));
    }
    Ok((!name.is_empty()).then_some(name))
}

/// What stands in angle brackets, without blanks and with ASCII letters in lower case.
pub(super) fn addresses_in(name: &str) -> Vec<String> {
    let addresses = pieces(name).map(|(_, address)| text::without_blanks(address));
    addresses.filter(|it| !it.is_empty()).map(|it| it.to_ascii_lowercase()).collect()
}

fn without_addresses(name: &str) -> String {
    pieces(name).map(|(outside, _)| outside).collect::<Vec<_>>().join(" ")
}

/// Cuts a name into pairs: some text, and the address that follows it, which may be empty.
fn pieces(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.split('>').map(|piece| piece.split_once('<').unwrap_or((piece, "")))
}

/// `text` is in lower case. A surname such as Stoltenberg or Stoll is no theft.
fn is_like_a_theft(text: &str) -> bool {
    const MARKS: [&str; 4] = ["stolen-at", "stolen_at", "retired-at", "retired_at"];
    const MISTYPED: [&str; 4] = ["stol", "stoel", "sotl", "stlo"];
    let (joined, mut rest) = (text::without_blanks(text), text);
    while let Some(start) = rest.find(char::is_alphabetic) {
        let word;
        (word, rest) = first_word(&rest[start..]);
        let next = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let has_value =
            next.starts_with(|c: char| c.is_ascii_digit()) || first_word(next).0 == "at";
        let is_mistyped =
            word.chars().count() <= 8 && MISTYPED.iter().any(|start| word.starts_with(start));
        let has_stolen = word.ends_with("stolen") || word.ends_with("stolenat");
        if has_stolen || (is_mistyped && has_value) {
            return true;
        }
    }
    MARKS.iter().any(|mark| joined.contains(mark))
}

/// The letters that `text` starts with, and the rest.
fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()))
}
