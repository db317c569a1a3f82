//! A checkpoint is a few lines of text that name one seal. Kept off the host, it lets an audit
//! detect that the chain was later cut or replaced up to that seal.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::magic::{self, CHECKPOINT, significant_in_checkpoint as significant};
use crate::{Error, Fingerprint, Result, text};

const WHAT: &str = "checkpoint";

/// A seal's key, period, hash and time. It is not signed, so keep it where a thief on the host
/// cannot change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub(super) key: Fingerprint,
    pub(super) period: u64,
    pub(super) seal: Hash,
    pub(super) time: Timestamp,
    pub(super) received: Option<Timestamp>,
}

/// Reads the text of a file of checkpoints that has lost its comments, blanks and line breaks.
struct Fields<'a> {
    rest: &'a str,
    /// The length of `rest` before the last field was read, from which an error's line is found.
    before: usize,
}

impl Checkpoint {
    /// Reads one or more checkpoints, in any common encoding and with any wrapping. A `#` starts a
    /// comment. An error names the line.
    pub fn parse_all(file: &[u8]) -> Result<Vec<Self>> {
        let text = text::decode(file);
        let compact: String = text.lines().flat_map(significant).collect();
        if !compact.contains(CHECKPOINT) {
            return Err(Error::malformed(WHAT, magic::mismatch(file)));
        }
        let (mut fields, mut all) = (Fields { rest: &compact, before: compact.len() }, Vec::new());
        while !fields.rest.is_empty() {
            match fields.checkpoint() {
                Ok(checkpoint) => all.push(checkpoint),
                Err(Error::Malformed { reason, .. }) => {
                    let line = line_of(&text, compact.len() - fields.before.max(1));
                    return Err(Error::malformed(WHAT, format!("line {line}: {reason}")));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    /// The key of the chain.
    pub fn fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// The period of the seal.
    pub fn period(&self) -> u64 {
        self.period
    }

    /// The time that the seal claims. A thief can claim any.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// When the checkpoint arrived off the host, if that was recorded. The seal existed by then.
    pub fn received(&self) -> Option<Timestamp> {
        self.received
    }

    /// Records when the checkpoint arrived off the host, replacing any such date that it came with.
    /// Pass the receiving machine's own time.
    #[must_use]
    pub fn received_at(self, time: Timestamp) -> Self {
        Self { received: Some(time), ..self }
    }

    /// Whether it has the `time` of its seal's header, which counts in milliseconds.
    pub(super) fn is_dated(&self, time: Timestamp) -> bool {
        self.time.as_millisecond() == time.as_millisecond()
    }

    /// The checkpoint without its time of receipt, which a seal does not store.
    pub(super) fn undated(self) -> Self {
        Self { received: None, ..self }
    }

    pub(super) fn write(&self, out: &mut impl Writer) {
        out.put(self.key.as_bytes());
        out.put_u64(self.period);
        out.put(&self.seal);
        out.put_millis(self.time);
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let (key, period) = (Fingerprint(reader.array()?), reader.u64()?);
        Ok(Self { key, period, seal: reader.array()?, time: reader.millis()?, received: None })
    }
}

impl<'a> Fields<'a> {
    fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.before = self.rest.len();
        if !self.rest.starts_with(CHECKPOINT) {
            return Err(Error::malformed(
                WHAT,
                "it is no part of a checkpoint; a comment starts with #",
            ));
        }
        Reader::new(WHAT, &[self.number(CHECKPOINT)?]).version(1)?;
        Ok(Checkpoint {
            key: Fingerprint(self.hash("key")?),
            period: self.number("period")?,
            time: self.time("time")?,
            seal: self.hash("seal")?,
            received: if self.rest.starts_with("received") {
                Some(self.time("received")?)
            } else {
                None
            },
        })
    }

    fn number<T: FromStr>(&mut self, label: &str) -> Result<T> {
        let len = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count();
        self.field(label, len, |digits| digits.parse().ok())
    }

    fn hash(&mut self, label: &str) -> Result<Hash> {
        self.field(label, |_| 64, |digits| hex::FromHex::from_hex(digits).ok())
    }

    fn time(&mut self, label: &str) -> Result<Timestamp> {
        let len = |rest: &str| {
            let len = rest.bytes().take_while(|byte| b"0123456789-+:.t".contains(byte)).count();
            len + usize::from(rest[len..].starts_with('z'))
        };
        self.field(label, len, |time| time.parse().ok())
    }

    /// Takes `label` and the value behind it, whose length `len` tells.
    fn field<T>(
        &mut self,
        label: &str,
        len: impl Fn(&str) -> usize,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Result<T> {
        self.before = self.rest.len();
        let field = self.rest.strip_prefix(label).and_then(|rest| rest.split_at_checked(len(rest)));
        let Some((value, rest)) = field.and_then(|(value, rest)| Some((parse(value)?, rest)))
        else {
            let name = if label == CHECKPOINT { "version" } else { label };
            return Err(Error::malformed(WHAT, format!("its {name} is missing or mistyped")));
        };
        self.rest = rest;
        Ok(value)
    }
}

/// The number of the line that has the significant byte at `offset`.
fn line_of(text: &str, offset: usize) -> usize {
    let mut seen = 0;
    let has_it = |line: &str| {
        seen += significant(line).map(char::len_utf8).sum::<usize>();
        seen > offset
    };
    text.lines().position(has_it).map_or(1, |index| index + 1)
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, period, seal, time, received } = self;
        let seal = hex::encode(seal);
        writeln!(
            f,
            "evosign log checkpoint 1\nkey {key}\nperiod {period}\ntime {time}\nseal {seal}"
        )?;
        received.map_or(Ok(()), |time| writeln!(f, "received {time}"))
    }
}
