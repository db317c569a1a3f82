//! The copies, inside the signed part, of the headers that a reader relies on.
//!
//! Each has a copy of its decoded text. An address header also has a copy of its structure, and is
//! then compared by that alone. Mail without structured copies is compared by its text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mailparse::{MailHeader, MailHeaderMap};

use super::addresses::{has_broken_word, structure};
use super::header::encoded_words;
use crate::{Error, Result};

const COPIED: [&str; 6] = ["From", "To", "Cc", "Reply-To", "Subject", "Date"];
const WITH_ADDRESSES: [&str; 4] = ["From", "To", "Cc", "Reply-To"];
const TEXT_PREFIX: &str = "X-Evosign-";
const STRUCTURE_PREFIX: &str = "X-Evosign-Parsed-";

/// Returns the lines that copy `headers`.
pub(super) fn make(headers: &[MailHeader]) -> Result<String> {
    let mut copies = String::new();
    for name in COPIED {
        let twice = || Error::unusable(format!("the message has more than one {name} header"));
        let text = strict_text_of(headers, name).ok_or_else(twice)?;
        if !text.is_empty() {
            copies += &format!("{TEXT_PREFIX}{name}: {}\r\n", encoded_words(&text));
        }
        let parsed = structure_of(headers, name).unwrap_or_default();
        if WITH_ADDRESSES.contains(&name) && !parsed.is_empty() {
            let lines: Vec<_> = parsed.chunks(36).map(|bytes| STANDARD.encode(bytes)).collect();
            copies += &format!("{STRUCTURE_PREFIX}{name}: {}\r\n", lines.join("\r\n "));
        }
    }
    Ok(copies)
}

/// The names of the `headers` that differ from their `copies`.
pub(super) fn changed(headers: &[MailHeader], copies: &[MailHeader]) -> Vec<&'static str> {
    let has_structure = copies.get_first_header(&format!("{STRUCTURE_PREFIX}From")).is_some();
    let read = if has_structure { strict_text_of } else { text_of };
    let is_changed = |name: &&str| match text_of(copies, &format!("{STRUCTURE_PREFIX}{name}")) {
        Some(copy) if !copy.is_empty() => {
            structure_of(headers, name).map(|it| STANDARD.encode(it)) != Some(copy.replace(' ', ""))
        }
        _ => signed_text(copies, name) != read(headers, name),
    };
    COPIED.into_iter().filter(is_changed).collect()
}

/// The text of the header `name` as it was signed.
pub(super) fn signed_text(copies: &[MailHeader], name: &str) -> Option<String> {
    text_of(copies, &format!("{TEXT_PREFIX}{name}"))
}

/// The decoded value of the header `name`, with each run of blanks as one space. It is empty if the
/// header is missing, and `None` if there are several.
fn text_of(headers: &[MailHeader], name: &str) -> Option<String> {
    let values = headers.get_all_values(name);
    (values.len() < 2).then(|| values.concat().split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Like [`text_of`], but leaves a value with a broken encoded word undecoded.
fn strict_text_of(headers: &[MailHeader], name: &str) -> Option<String> {
    match headers.get_all_headers(name)[..] {
        [header] if has_broken_word(header.get_value_raw()) => {
            // What is not UTF-8 is Latin-1, so that no two bytes read alike.
            let raw = header.get_value_raw();
            let raw = str::from_utf8(raw)
                .map_or_else(|_| raw.iter().copied().map(char::from).collect(), str::to_owned);
            Some(raw.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        _ => text_of(headers, name),
    }
}

/// `None` unless there is exactly one header `name`.
fn structure_of(headers: &[MailHeader], name: &str) -> Option<Vec<u8>> {
    let [header] = headers.get_all_headers(name)[..] else { return None };
    Some(structure(header))
}
