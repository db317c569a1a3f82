//! Public key files: one key a line, each with an optional name and `stolen-at=`.
//!
//! Invariant: a `stolen-at=` is applied or refused, never overlooked, wherever it stands and
//! however the file was wrapped or encoded.

use std::collections::HashMap;
use std::fmt;

use super::verifying::{checked_bytes, damaged};
use super::{Theft, Verified, VerifyingKey};
use crate::magic::{self, Kind};
use crate::{Error, Fingerprint, Registry, Result, text};

const WHAT: &str = "public key file";
const STOLEN_AT: &str = "stolen-at=";
/// More characters than the text form of any key has, even with the longest expression.
const MAX_KEY_CHARS: usize = 3000;

/// The keys that a verifier trusts, and what it knows of their theft.
#[derive(Clone, Debug)]
pub struct TrustedKeys(Vec<TrustedKey>);

/// One line of a public key file.
#[derive(Clone, Debug)]
pub struct TrustedKey {
    key: VerifyingKey,
    name: Option<String>,
    /// The theft as it was stated, and the first period that the thief can sign for.
    theft: Option<(Theft, u64)>,
}

impl TrustedKeys {
    /// Reads a public key file in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8], registry: &Registry) -> Result<Self> {
        if Kind::by_marks(file) != Some(Kind::PublicKey)
            && let Some(description) = magic::describe(file)
        {
            return Err(Error::malformed(WHAT, format!("it is {description}")));
        }
        let parse = |(line, entry): (usize, String)| {
            TrustedKey::parse(&entry, registry).map_err(|error| match error {
                Error::NewerFormat { .. } | Error::UnknownScheme { .. } => error,
                _ => at_line(line, &error.to_string()),
            })
        };
        Self::new(entries(file)?.into_iter().map(parse).collect::<Result<Vec<_>>>()?)
    }

    /// Gathers one or more keys. A key that is given twice keeps its earliest theft.
    pub fn new(given: impl IntoIterator<Item = TrustedKey>) -> Result<Self> {
        let mut keys: Vec<TrustedKey> = Vec::new();
        let mut positions = HashMap::new();
        for parsed in given {
            let position = *positions.entry(parsed.key.fingerprint()).or_insert(keys.len());
            match (keys.get_mut(position), parsed.theft) {
                (None, _) => keys.push(parsed),
                (Some(twin), Some((theft, _))) => twin.record_theft(theft)?,
                (Some(_), None) => {}
            }
        }
        if keys.is_empty() {
            return Err(Error::malformed(WHAT, "it holds no key"));
        }
        Ok(Self(keys))
    }

    /// The keys in the order of the file: at least one, each once.
    pub fn keys(&self) -> &[TrustedKey] {
        &self.0
    }

    /// The key that a signature claims, or [`Error::OtherKey`].
    pub fn find(&self, claimed: Fingerprint) -> Result<&TrustedKey> {
        let fingerprints = || self.0.iter().map(|trusted| trusted.key.fingerprint());
        let position = fingerprints().position(|fingerprint| fingerprint == claimed);
        let other_key = || Error::OtherKey { claimed, trusted: fingerprints().collect() };
        position.map(|position| &self.0[position]).ok_or_else(other_key)
    }
}

impl From<TrustedKey> for TrustedKeys {
    fn from(key: TrustedKey) -> Self {
        Self(vec![key])
    }
}

impl TrustedKey {
    /// A key with no name, not known to be stolen.
    pub fn new(key: VerifyingKey) -> Self {
        Self { key, name: None, theft: None }
    }

    /// Names the key. Refuses a name that would not read back from a file as it is.
    pub fn set_name(&mut self, name: &str) -> Result<()> {
        if name.contains('#') || parse_name(name)?.as_deref() != Some(name) {
            return Err(Error::malformed("name", "it is blank, oddly spaced or has a `#`"));
        }
        self.name = Some(name.to_owned());
        Ok(())
    }

    /// Notes a theft. Of several, the earliest counts.
    pub fn record_theft(&mut self, theft: Theft) -> Result<()> {
        let period = theft.period(&self.key)?;
        if self.stolen_at().is_none_or(|known| period < known) {
            self.theft = Some((theft, period));
        }
        Ok(())
    }

    /// The public key.
    pub fn key(&self) -> &VerifyingKey {
        &self.key
    }

    /// The name that the file gives the key. It is the verifier's own label: nobody signed it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The theft as it was stated.
    pub fn theft(&self) -> Option<Theft> {
        self.theft.map(|(theft, _)| theft)
    }

    /// The first period that a thief can sign for.
    pub fn stolen_at(&self) -> Option<u64> {
        self.theft.map(|(_, period)| period)
    }

    /// Returns `verified`, which must come from this key, unless it was signed in or after the
    /// period of the key's theft. Prefer [`TrustedKeys::verify`], which verifies and applies the
    /// theft in one call.
    pub fn check_theft<T>(&self, verified: Verified<T>) -> Result<Verified<T>> {
        match self.stolen_at() {
            Some(period) => verified.signed_before(period),
            None => Ok(verified),
        }
    }

    /// `entry` is what follows the prefix, up to the next key.
    fn parse(entry: &str, registry: &Registry) -> Result<Self> {
        let (bytes, rest) = take_key(entry).ok_or_else(damaged)?;
        let mut trusted = Self::new(VerifyingKey::from_bytes(&bytes, registry)?);
        let mut pieces = split_at_thefts(rest).into_iter();
        let name = pieces.next().unwrap_or_default().trim();
        trusted.name = parse_name(name.strip_prefix("name=").unwrap_or(name))?;
        for piece in pieces {
            trusted.record_theft(parse_theft(piece)?)?;
        }
        Ok(trusted)
    }
}

impl fmt::Display for TrustedKey {
    /// The key's line, without a line end.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.key)?;
        if let Some(name) = &self.name {
            write!(f, " {name}")?;
        }
        self.theft().map_or(Ok(()), |theft| write!(f, " {STOLEN_AT}{theft}"))
    }
}

/// Each key's line number and text. A line that starts no key continues the key just above it.
fn entries(file: &[u8]) -> Result<Vec<(usize, String)>> {
    let text = text::decode_thefts(file).ok_or_else(|| Error::malformed(WHAT, text::MIXED))?;
    let mut entries: Vec<(usize, String)> = Vec::new();
    let mut is_open = false;
    for (line, number) in
        text.lines().map(str::trim_start).zip(1..).filter(|(line, _)| !line.is_empty())
    {
        // Only whole lines are comments: one at the end would swallow an appended `stolen-at=`.
        if let Some(comment) = line.strip_prefix('#') {
            let is_retired_key = comment.trim_start().starts_with(VerifyingKey::PREFIX);
            if split_at_thefts(comment).len() > 1 && !is_retired_key {
                return Err(at_line(
                    number,
                    "a theft in a comment would not count: put it after its key",
                ));
            }
            is_open = false;
        } else if let Some(rest) = line.strip_prefix(VerifyingKey::PREFIX) {
            entries.push((number, rest.to_owned()));
            is_open = true;
        } else if let Some((_, entry)) = entries.last_mut().filter(|_| is_open) {
            entry.extend(["\n", line]);
        } else {
            return Err(at_line(
                number,
                &format!("it does not start with `{}`", VerifyingKey::PREFIX),
            ));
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

/// Splits at each `stolen-at=`, in either case and even with blanks or line breaks inside it.
fn split_at_thefts(text: &str) -> Vec<&str> {
    let marker_len = |text: &str| {
        let mut letters = text.char_indices().filter(|(_, c)| !c.is_whitespace());
        STOLEN_AT.chars().try_fold(0, |_, wanted| {
            letters.next().filter(|(_, c)| c.eq_ignore_ascii_case(&wanted)).map(|(at, _)| at + 1)
        })
    };
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in text.match_indices(['s', 'S']) {
        if let Some(len) = marker_len(&text[at..]) {
            pieces.push(&text[start..at]);
            start = at + len;
        }
    }
    pieces.push(&text[start..]);
    pieces
}

/// Reads the value of `stolen-at=`, which runs to the end of the entry.
fn parse_theft(text: &str) -> Result<Theft> {
    let unquoted = |text: String| text.trim().trim_matches(['"', '\'']).to_owned();
    // A wrap may have cut the value in two, or replaced the blank between a date and a time.
    let (joined, spaced) = (unquoted(text.replace('\n', "")), unquoted(text.replace('\n', " ")));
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

/// Refuses what is more likely a mistyped theft or a mangled key than a name.
fn parse_name(text: &str) -> Result<Option<String>> {
    let name = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let joined = text::without_blanks(text);
    // Every key's base64 starts like this.
    if joined.contains("AQAA") || joined.contains(VerifyingKey::PREFIX) {
        let reason =
            format!("every key needs a line of its own that starts `{}`", VerifyingKey::PREFIX);
        return Err(Error::malformed("name", reason));
    }
    let lower = name.to_lowercase();
    let is_like_stolen =
        |word: &str| ["stol", "stoel", "sotl", "stlo"].iter().any(|start| word.starts_with(start));
    if name.contains('=')
        || joined.to_lowercase().contains("stolen")
        || lower.split(|c: char| !c.is_alphabetic()).any(is_like_stolen)
    {
        let reason = format!("{name:?} looks like a theft; write `{STOLEN_AT}PERIOD`");
        return Err(Error::malformed("name", reason));
    }
    Ok((!name.is_empty()).then_some(name))
}

fn at_line(line: usize, reason: &str) -> Error {
    Error::malformed(WHAT, format!("line {line}: {reason}"))
}
