//! The thefts file: a line for each stolen key, a user's, a replica's or the CA's.
//!
//! Invariant: a `stolen-at=` is applied or refused, never overlooked or given to another key.

use std::collections::HashMap;

use evosign::text::{MIXED, decode_thefts};
use evosign::x509::LIKE_A_DATE;
use evosign::{Registry, Theft, TrustedKey, TrustedKeys, VerifyingKey};

use crate::{Certificate, Error, Result, Subject};

const STOLEN_AT: &str = "stolen-at=";
const RETIRED_AT: &str = "retired-at=";
const ID_DIGITS: usize = 64;
/// A run of this many hexadecimal digits is taken for an id, or a piece of one, and not for a name.
const LEAST_DIGITS: usize = 16;

/// What is known of stolen keys. [`Trust::with_stolen_keys`](crate::Trust::with_stolen_keys)
/// applies it.
#[derive(Clone, Debug, Default)]
pub struct Thefts {
    /// By a key's fingerprint, an identity fingerprint or a certificate id: the first period of a
    /// replica or a CA, or the first counter of a user, that the thief can sign for.
    stolen_at: HashMap<[u8; 32], u64>,
    /// By a key's fingerprint: the first period in which a replica or a CA no longer signs.
    retired_at: HashMap<[u8; 32], u64>,
    /// Whether a line starts with an id, so that the file is more than a public key file.
    pub(crate) has_ids: bool,
    warnings: Vec<String>,
}

/// What the lines that follow may continue.
#[derive(PartialEq)]
enum Open {
    Nothing,
    PublicKey,
    Id,
}

impl Thefts {
    /// Reads a thefts file. Each line is that of a public key file, for a replica or a CA, or
    /// `ID [NAME] stolen-at=N`. `ID` is a certificate id, an identity fingerprint or the fingerprint
    /// of an evolving key, and `N` is a user's counter or that key's period.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let text = decode_thefts(file).ok_or_else(|| Error::unusable(MIXED))?;
        let (public_keys, ids) = separate(&text)?;
        let mut thefts = Self { has_ids: !ids.is_empty(), ..Self::default() };
        for (line, number) in public_keys.lines().zip(1..) {
            let name = line.split_once(STOLEN_AT).map_or("", |(before, _)| before);
            if !name.is_empty() && !line.starts_with(VerifyingKey::PREFIX) {
                thefts.warnings.push(format!(
                    "line {number} is read as the rest of the public key above it; a user's line starts with her id"
                ));
            }
        }
        for (number, entry) in ids {
            let (id, stolen_at) = parse_entry(&entry).map_err(|reason| at_line(number, reason))?;
            if stolen_at >= LIKE_A_DATE.start {
                thefts.warnings.push(format!(
                    "line {number}: {stolen_at} is read as a counter or a period, not as a date"
                ));
            }
            thefts.record(id, stolen_at);
        }
        if public_keys.contains(VerifyingKey::PREFIX) {
            for key in TrustedKeys::parse(public_keys.as_bytes(), &Registry::new())?.keys() {
                thefts.record_key(key);
                let fingerprint = key.key().fingerprint();
                if let Some(Theft::Period(period)) = key.theft()
                    && LIKE_A_DATE.contains(&period)
                {
                    thefts.warnings.push(format!(
                        "the key {fingerprint}: {period} is read as a period, not as a date"
                    ));
                }
                if key.stolen_at().or(key.retired_at()).is_none() {
                    thefts.warnings.push(format!(
                        "the key {fingerprint} has no {STOLEN_AT}, so it does not count as stolen"
                    ));
                }
            }
        }
        if thefts.is_empty() && thefts.warnings.is_empty() {
            thefts.warnings.push("it names no theft".to_owned());
        }
        Ok(thefts)
    }

    /// What is odd about the file, for its reader to see.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The earliest theft that is known for the keys of `certificate`: a user's counter, or a
    /// replica's or a CA's period.
    pub fn of(&self, certificate: &Certificate) -> Option<u64> {
        // A mediator asks at each request, and mostly knows of no theft.
        if self.stolen_at.is_empty() {
            return None;
        }
        let mut ids = vec![certificate.id, certificate.key_fingerprint()];
        ids.extend(certificate.evolving_key().map(|key| *key.fingerprint().as_bytes()));
        self.stolen_at(&certificate.subject, &ids)
    }

    /// The earliest theft of any of `ids`, or of the key with which `subject` signs as a replica.
    pub(crate) fn stolen_at(&self, subject: &Subject, ids: &[[u8; 32]]) -> Option<u64> {
        let signing_key = match subject {
            Subject::Mediator { key, .. } => Some(*key.fingerprint().as_bytes()),
            _ => None,
        };
        ids.iter().chain(&signing_key).filter_map(|id| self.stolen_at.get(id)).min().copied()
    }

    /// The first period in which the replica or the CA with this `certificate` no longer signs.
    pub(crate) fn retirement_of(&self, certificate: &Certificate) -> Option<u64> {
        let key = match &certificate.subject {
            Subject::Mediator { key, .. } => key,
            _ => certificate.evolving_key()?,
        };
        self.retired_at.get(key.fingerprint().as_bytes()).copied()
    }

    pub(crate) fn add_all(&mut self, other: Self) {
        for (id, stolen_at) in other.stolen_at {
            self.record(id, stolen_at);
        }
        for (id, retired_at) in other.retired_at {
            keep_earliest(&mut self.retired_at, id, retired_at);
        }
    }

    /// Records the theft and the retirement of a replica's or a CA's key.
    pub(crate) fn record_key(&mut self, key: &TrustedKey) {
        let id = *key.key().fingerprint().as_bytes();
        if let Some(period) = key.stolen_at() {
            self.record(id, period);
        }
        if let Some(period) = key.retired_at() {
            keep_earliest(&mut self.retired_at, id, period);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stolen_at.is_empty() && self.retired_at.is_empty()
    }

    pub(crate) fn count(&self) -> usize {
        self.stolen_at.len()
    }

    pub(crate) fn record(&mut self, id: [u8; 32], stolen_at: u64) {
        keep_earliest(&mut self.stolen_at, id, stolen_at);
    }
}

fn keep_earliest(periods: &mut HashMap<[u8; 32], u64>, id: [u8; 32], period: u64) {
    let known = periods.entry(id).or_insert(period);
    *known = period.min(*known);
}

/// Returns the lines of the public keys, with a comment in place of each other line, and the entries
/// that start with an id, with their line numbers. An entry may be wrapped over several lines.
fn separate(text: &str) -> Result<(String, Vec<(usize, String)>)> {
    let (mut public_keys, mut ids) = (String::new(), Vec::<(usize, String)>::new());
    let mut open = Open::Nothing;
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let last_id = ids.last_mut().filter(|_| open == Open::Id).map(|(_, entry)| entry);
        let is_unfinished = last_id.as_ref().is_some_and(|entry| !entry.contains('='));
        if let Some(comment) = line.strip_prefix('#').map(str::trim_start) {
            let is_entry = comment.starts_with(VerifyingKey::PREFIX) || starts_with_id(comment);
            for (mark, what) in [(STOLEN_AT, "theft"), (RETIRED_AT, "retirement")] {
                if squeezed(comment).contains(mark) && !is_entry {
                    return Err(at_line(number, format!("a {what} in a comment would not count")));
                }
            }
            open = Open::Nothing;
        } else if line.starts_with(VerifyingKey::PREFIX) {
            open = Open::PublicKey;
        } else if starts_with_id(line) && !is_unfinished {
            ids.push((number, line.to_owned()));
            open = Open::Id;
        } else if let Some(entry) = last_id {
            entry.extend([" ", line]);
        } else if !line.is_empty() && (open == Open::Nothing || may_name_a_user(line)) {
            let reason = format!(
                "it starts with no public key and no id. For a user, write her certificate id or \
                 identity fingerprint, as `evosign ca list --json` prints them, and then {STOLEN_AT}COUNTER"
            );
            return Err(at_line(number, reason));
        }
        public_keys.extend([if open == Open::PublicKey { line } else { "#" }, "\n"]);
    }
    Ok((public_keys, ids))
}

/// Reads `ID [NAME] stolen-at=N`. A wrap may have put blanks anywhere.
fn parse_entry(entry: &str) -> Result<([u8; 32], u64), String> {
    let (mut digits, mut words) = (String::new(), entry.split_whitespace());
    while digits.len() < ID_DIGITS
        && let Some(word) = words.next()
    {
        digits.push_str(word);
    }
    let id = hex::FromHex::from_hex(&digits)
        .map_err(|_| format!("an id has {ID_DIGITS} hexadecimal digits, and then a blank"))?;
    let rest = words.collect::<Vec<_>>().join(" ");
    let squeezed = squeezed(&rest);
    let Some((name, number)) = squeezed.split_once(STOLEN_AT) else {
        return Err(format!("it has no {STOLEN_AT}"));
    };
    if has_long_hex(name) || name.contains('=') {
        return Err(format!("each id needs a line and a {STOLEN_AT} of its own"));
    }
    // Here a blank counts, since "1 2" must not become 12.
    let written = rest.rsplit('=').next().unwrap_or_default().trim();
    match written.trim_matches(['"', '\'']).parse() {
        Ok(stolen_at) if written == number => Ok((id, stolen_at)),
        _ => Err(format!(
            "{STOLEN_AT} takes a user's counter or a replica's period, and ends the line"
        )),
    }
}

fn starts_with_id(line: &str) -> bool {
    line.get(..LEAST_DIGITS).is_some_and(has_long_hex)
}

/// Whether a line below a public key is more likely a user's, mistyped, than the rest of the key's.
fn may_name_a_user(line: &str) -> bool {
    line.contains('@') || has_long_hex(&line.replace(':', ""))
}

/// A run of `A` does not count: in a public key's base64 it stands for zeros.
fn has_long_hex(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_hexdigit());
    runs.any(|run| run.len() >= LEAST_DIGITS && !run.contains("AAAAAA"))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

fn at_line(number: usize, reason: impl std::fmt::Display) -> Error {
    Error::unusable(format!("line {number}: {reason}"))
}

#[cfg(test)]
mod tests {
    use evosign::SigningKey;

    use super::*;

    fn key() -> VerifyingKey {
        SigningKey::generate(&"isum(4, ed25519)".parse().unwrap()).unwrap().verifying_key().clone()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let (key, id) = (key(), "ab".repeat(32));
        let clean = format!(
            "# Thefts\n{id} alice@example.org stolen-at=7\n{key} stolen-at=3\n{} STOLEN-AT = 9\n",
            id.to_uppercase()
        );
        let expected = HashMap::from([([0xab; 32], 7), (*key.fingerprint().as_bytes(), 3)]);
        let wrapped = |width| {
            let lines = clean.lines().flat_map(|line| line.as_bytes().chunks(width));
            lines.collect::<Vec<_>>().join(&b"\r\n"[..])
        };
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [clean.clone().into_bytes(), utf16, wrapped(40), wrapped(64), wrapped(76)] {
            assert_eq!(Thefts::parse(&file).unwrap().stolen_at, expected);
        }
    }

    #[test]
    fn a_theft_that_would_not_count_is_refused() {
        let (key, id) = (key(), "ab".repeat(32));
        for text in [
            id.clone(),
            format!("{id} stolen=3"),
            format!("{id} stolen-at=2027-01-31"),
            format!("{id} stolen-at=1 2"),
            format!("{id} stolen-at=3 stolen-at=1"),
            format!("{id}\n{id} stolen-at=3"),
            format!("{id}a stolen-at=3"),
            format!("{} stolen-at=3", &id[1..]),
            format!("{id} stolen-at=3\nbob stolen-at=1"),
            format!("{id} stolen-at=3\n# bob: stolen-at=1"),
            "alice@example.org stolen-at=3".to_owned(),
            format!("{key}\nalice@example.org stolen-at=3"),
            format!("{key}\nalice {id} stolen-at=3"),
            format!("{key}\n{} stolen-at=3", ["ab"; 32].join(":")),
            format!("{id} stolen-at=3\nb\0o\0b\0"),
        ] {
            assert!(Thefts::parse(text.as_bytes()).is_err(), "{text}");
        }
        for text in [String::new(), key.to_string()] {
            assert_eq!(Thefts::parse(text.as_bytes()).unwrap().warnings().len(), 1);
        }
    }
}
