//! Which witnesses are trusted, and how many of them must agree: C2SP's tlog-policy.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;

use super::note::Note;
use super::vkey::{Algorithm, Vkey};
use crate::store::read_small;
use crate::{Error, Result, magic, text};

const WHAT: &str = "policy";
const KEYWORDS: [&str; 4] = ["log", "witness", "group", "quorum"];
const MAX_WITNESSES: usize = 100;
const MAX_MEMBERS: usize = 1000;

/// The witnesses that a verifier trusts, and the quorum of them that it demands.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The note keys that it lists for evosign's origins.
    logs: Vec<Vkey>,
    witnesses: Vec<Witness>,
    /// The witnesses and the groups. A group comes after its members.
    members: Vec<Member>,
    /// A place in `members`.
    quorum: usize,
}

/// One witness of a policy.
#[derive(Clone, Debug)]
pub struct Witness {
    /// What the policy calls it.
    pub name: String,
    /// The key of its cosignatures.
    pub key: Vkey,
    /// Where it is reached, without a final slash.
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
enum Member {
    /// A place in `witnesses`.
    Witness(usize),
    Group {
        threshold: usize,
        members: Vec<usize>,
    },
}

#[derive(Default)]
struct Parser<'a> {
    logs: Vec<Vkey>,
    witnesses: Vec<Witness>,
    members: Vec<Member>,
    quorum: Option<usize>,
    places: HashMap<&'a str, usize>,
    in_a_group: HashSet<usize>,
}

impl Policy {
    /// Reads a policy in any common encoding, with any line ends. Refuses `quorum none`.
    pub fn parse(file: &[u8]) -> Result<Self> {
        if let Some(description) = magic::describe(file) {
            return Err(Error::malformed(WHAT, format!("it is {description}")));
        }
        let (text, mut parser) = (text::decode(file), Parser::default());
        for (number, words) in statements(&text) {
            let at_line = |reason| Error::malformed(WHAT, format!("line {number}: {reason}"));
            parser.add(&words).map_err(at_line)?;
            Error::check_limit("witnesses in a policy", parser.witnesses.len(), MAX_WITNESSES)?;
            Error::check_limit("groups in a policy", parser.members.len(), MAX_MEMBERS)?;
        }
        let Parser { logs, witnesses, members, quorum, .. } = parser;
        let quorum = quorum.ok_or_else(|| Error::malformed(WHAT, "it has no `quorum` line"))?;
        Ok(Self { logs, witnesses, members, quorum })
    }

    /// Reads the policy at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_small(path.as_ref())?)
    }

    #[doc(hidden)]
    pub fn witnesses(&self) -> &[Witness] {
        &self.witnesses
    }

    /// The least value by which a quorum is complete, given each witness's own value, in the order
    /// of [`witnesses`](Self::witnesses). For times, that is when the quorum was complete.
    #[doc(hidden)]
    pub fn complete_by<T: Ord + Copy>(&self, values: &[Option<T>]) -> Option<T> {
        let mut of_members: Vec<Option<T>> = Vec::new();
        for member in &self.members {
            of_members.push(match member {
                Member::Witness(place) => values[*place],
                Member::Group { threshold, members } => {
                    let mut known: Vec<_> =
                        members.iter().filter_map(|place| of_members[*place]).collect();
                    known.sort();
                    known.get(threshold - 1).copied()
                }
            });
        }
        of_members[self.quorum]
    }

    /// When the quorum on `note` was complete, if it is. Cosignatures of unknown keys are ignored,
    /// and a bad one of a known key is an error.
    #[doc(hidden)]
    pub fn time_of_quorum(&self, note: &Note) -> Result<Option<Timestamp>> {
        let times = self.witnesses.iter().map(|witness| note.cosigned_at(&witness.key));
        let time = self.complete_by(&times.collect::<Result<Vec<_>>>()?);
        Ok(if self.accepts_signer_of(note)? { time } else { None })
    }

    /// If the policy lists note keys for the origin, one of them must have signed. Otherwise the
    /// witnesses are trusted to know the note key.
    pub(super) fn accepts_signer_of(&self, note: &Note) -> Result<bool> {
        let own = self.logs.iter().filter(|key| key.name() == note.origin());
        let signed = own.map(|key| note.is_signed_by(key)).collect::<Result<Vec<_>>>()?;
        Ok(signed.is_empty() || signed.contains(&true))
    }
}

impl<'a> Parser<'a> {
    fn add(&mut self, words: &[&'a str]) -> Result<(), String> {
        let parse_key = |text: &str| text.parse::<Vkey>().map_err(|error| error.to_string());
        match *words {
            ["log", key] | ["log", key, _] => {
                // Other projects' logs may have keys of other kinds.
                if key.starts_with(magic::ORIGIN) {
                    self.logs.push(parse_key(key)?);
                }
                Ok(())
            }
            ["witness", name, key] => self.add_witness(name, parse_key(key)?, None),
            ["witness", name, key, url] => self.add_witness(name, parse_key(key)?, Some(url)),
            ["group", name, threshold, ref members @ ..] => self.add_group(name, threshold, members),
            ["quorum", "none"] => Err("with `quorum none`, no witness would count".to_owned()),
            ["quorum", _] if self.quorum.is_some() => Err("it is a second quorum".to_owned()),
            ["quorum", name] => {
                self.quorum = Some(self.place_of(name)?);
                Ok(())
            }
            _ => Err("it is none of `witness NAME KEY [URL]`, `group NAME all|any|N MEMBER...`, `quorum NAME` and `log KEY`".to_owned()),
        }
    }

    fn add_witness(&mut self, name: &'a str, key: Vkey, url: Option<&str>) -> Result<(), String> {
        if key.algorithm == Algorithm::Ed25519 {
            return Err("that is a log's key, and makes no cosignatures".to_owned());
        }
        if self.witnesses.iter().any(|other| other.key.public_key == key.public_key) {
            return Err("an earlier witness has the same key".to_owned());
        }
        self.define(name, Member::Witness(self.witnesses.len()))?;
        let url = url.map(|url| url.trim_end_matches('/').to_owned());
        self.witnesses.push(Witness { name: name.to_owned(), key, url });
        Ok(())
    }

    fn add_group(&mut self, name: &'a str, threshold: &str, names: &[&str]) -> Result<(), String> {
        let threshold = match threshold {
            "all" => Some(names.len()),
            "any" => Some(1),
            number => number.parse().ok(),
        };
        let threshold = threshold
            .filter(|threshold| (1..=names.len()).contains(threshold))
            .ok_or("a group takes `all`, `any` or a number up to that of its members")?;
        let mut members = Vec::new();
        for member in names {
            let place = self.place_of(member)?;
            if !self.in_a_group.insert(place) {
                return Err(format!("{member} is listed as a member twice"));
            }
            members.push(place);
        }
        self.define(name, Member::Group { threshold, members })
    }

    fn define(&mut self, name: &'a str, member: Member) -> Result<(), String> {
        if name == "none" || self.places.insert(name, self.members.len()).is_some() {
            return Err(format!("the name {name} is taken"));
        }
        self.members.push(member);
        Ok(())
    }

    fn place_of(&self, name: &str) -> Result<usize, String> {
        self.places.get(name).copied().ok_or_else(|| format!("no earlier line defines {name}"))
    }
}

/// The line number and the words of each statement. A line that starts with no keyword continues
/// the one before, as it does after an editor has wrapped it.
fn statements(text: &str) -> Vec<(usize, Vec<&str>)> {
    let mut statements: Vec<(usize, Vec<&str>)> = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let words: Vec<_> = line.split_whitespace().collect();
        match (words.first(), statements.last_mut()) {
            (None, _) => {}
            (Some(first), _) if first.starts_with('#') => {}
            (Some(first), Some((_, earlier))) if !KEYWORDS.contains(first) => earlier.extend(words),
            _ => statements.push((number, words)),
        }
    }
    statements
}
