//! Reads public key files: one key a line, each with an optional name, `stolen-at=` and
//! `retired-at=`.
//!
//! Invariant: either mark is applied or refused, never overlooked, wherever it stands and however
//! the file was wrapped or encoded.

use std::ops::Range;

use super::name::{RETIRED_AT, STOLEN_AT, parse_name};
use super::trusted_key::WHAT;
use super::verifying::{checked_bytes, damaged};
use super::{Theft, TrustedKey, TrustedKeys, VerifyingKey};
use crate::magic::{self, Kind};
use crate::{Error, Registry, Result, text};

/// More characters than the text form of any key has, even with the longest expression.
const MAX_KEY_CHARS: usize = 3000;

/// The text of one key, which may be wrapped over several lines.
struct Entry {
    /// Its lines, counted from 0.
    lines: Range<usize>,
    /// What follows the prefix.
    text: String,
}

impl TrustedKeys {
    /// Reads a public key file in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8], registry: &Registry) -> Result<Self> {
        let keys = keys_with_lines(&decode(file)?, registry)?;
        Self::new(keys.into_iter().map(|(key, _)| key))
    }
}

/// The text of a public key file. Refuses a file of another kind.
pub(super) fn decode(file: &[u8]) -> Result<String> {
    if Kind::by_marks(file) != Some(Kind::PublicKey)
        && let Some(description) = magic::describe(file)
    {
        return Err(Error::malformed(WHAT, format!("it is {description}")));
    }
    let text = text::decode_thefts(file).ok_or_else(|| Error::malformed(WHAT, text::MIXED))?;
    Ok(text.to_string())
}

/// Each entry's key, and the lines that it stands on, counted from 0.
pub(super) fn keys_with_lines(
    text: &str,
    registry: &Registry,
) -> Result<Vec<(TrustedKey, Range<usize>)>> {
    let parse = |entry: Entry| match parse_entry(&entry.text, registry) {
        Ok(key) => Ok((key, entry.lines)),
        Err(error @ (Error::NewerFormat { .. } | Error::UnknownScheme { .. })) => Err(error),
        Err(error) => Err(at_line(entry.lines.start, &error.to_string())),
    };
    entries(text)?.into_iter().map(parse).collect()
}

fn parse_entry(entry: &str, registry: &Registry) -> Result<TrustedKey> {
    let (bytes, rest) = take_key(entry).ok_or_else(damaged)?;
    let mut trusted = TrustedKey::new(VerifyingKey::from_bytes(&bytes, registry)?);
    let (name, values) = split_at_marks(rest);
    let name = name.trim();
    trusted.name = parse_name(name.strip_prefix("name=").unwrap_or(name))?;
    for (mark, value) in values {
        match mark {
            STOLEN_AT => trusted.record_theft(parse_theft(value)?)?,
            _ => trusted.record_retirement(parse_retirement(value)?)?,
        }
    }
    Ok(trusted)
}

/// A line that starts no key continues the key just above it.
fn entries(text: &str) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut is_open = false;
    for (index, line) in
        text.lines().map(str::trim_start).enumerate().filter(|(_, line)| !line.is_empty())
    {
        // Only whole lines are comments: one at the end would swallow an appended `stolen-at=`.
        if let Some(comment) = line.strip_prefix('#') {
            let is_key = comment.trim_start().starts_with(VerifyingKey::PREFIX);
            if let Some((mark, _)) = split_at_marks(comment).1.first().filter(|_| !is_key) {
                let what = if *mark == STOLEN_AT { "theft" } else { "retirement" };
                let reason = format!("a {what} in a comment would not count: put it after its key");
                return Err(at_line(index, &reason));
            }
            is_open = false;
        } else if let Some(rest) = line.strip_prefix(VerifyingKey::PREFIX) {
            entries.push(Entry { lines: index..index + 1, text: rest.to_owned() });
            is_open = true;
        } else if let Some(entry) = entries.last_mut().filter(|_| is_open) {
            entry.text.extend(["\n", line]);
            entry.lines.end = index + 1;
        } else {
            let reason = format!("it does not start with `{}`", VerifyingKey::PREFIX);
            return Err(at_line(index, &reason));
        }
    }
    Ok(entries)
}

/// Joins words until they make a key whose checksum holds. Returns it and what follows it.
fn take_key(entry: &str) -> Option<(Vec<u8>, &str)> {
    let mut encoded = String::new();
    let mut rest = entry.trim_start();
    while !rest.is_empty() && encoded.len() < MAX_KEY_CHARS {
        let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        encoded.push_str(word);
        rest = after.trim_start();
        if let Some(bytes) = checked_bytes(&encoded) {
            return Some((bytes, rest));
        }
    }
    None
}

/// Splits at each `stolen-at=` and `retired-at=`, in either case and even with blanks or line breaks
/// inside it. Returns what stands before the first, and each mark with its value.
fn split_at_marks(text: &str) -> (&str, Vec<(&'static str, &str)>) {
    let len_of = |mark: &str, text: &str| {
        let mut letters = text.char_indices().filter(|(_, c)| !c.is_whitespace());
        mark.chars().try_fold(0, |_, wanted| {
            letters.next().filter(|(_, c)| c.eq_ignore_ascii_case(&wanted)).map(|(at, _)| at + 1)
        })
    };
    let (mut values, mut end) = (Vec::new(), text.len());
    for (at, letter) in text.rmatch_indices(['s', 'S', 'r', 'R']) {
        let mark = if letter.eq_ignore_ascii_case("s") { STOLEN_AT } else { RETIRED_AT };
        if let Some(len) = len_of(mark, &text[at..end]) {
            values.push((mark, &text[at + len..end]));
            end = at;
        }
    }
    values.reverse();
    (&text[..end], values)
}

/// Reads the value of `stolen-at=`.
fn parse_theft(text: &str) -> Result<Theft> {
    // A wrap may have cut the value in two, or replaced the blank between a date and a time.
    let (joined, spaced) = (unwrapped(text, ""), unwrapped(text, " "));
    Theft::parse_stored(&joined).or_else(|_| Theft::parse_stored(&spaced)).map_err(|_| {
        let advice = "write a period, or a time such as 2027-01-31T14:00Z";
        let reason = if joined.trim().eq_ignore_ascii_case("now") {
            format!(
                "`now` would move on each time the file is read, and so let the thief's \
                 signatures through; {advice}"
            )
        } else {
            format!("{:?}; {advice}; a name goes before it", text.trim())
        };
        Error::malformed("theft", reason)
    })
}

/// Reads the value of `retired-at=`.
fn parse_retirement(text: &str) -> Result<u64> {
    match Theft::parse_stored(&unwrapped(text, "")) {
        Ok(Theft::Period(period)) => Ok(period),
        _ => {
            let reason = format!("{:?}; write a period; a name goes before it", text.trim());
            Err(Error::malformed("retirement", reason))
        }
    }
}

/// A value without its quotes, and with `joint` in place of each line break.
fn unwrapped(value: &str, joint: &str) -> String {
    value.replace('\n', joint).trim().trim_matches(['"', '\'']).to_owned()
}

fn at_line(index: usize, reason: &str) -> Error {
    Error::malformed(WHAT, format!("line {}: {reason}", index + 1))
}
