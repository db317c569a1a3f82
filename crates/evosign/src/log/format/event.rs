//! The entries in which a sealer says what happened. All of them are claims: see `verify/ledger.rs`
//! for what they may and may not be used for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::place::{FileName, Position, read_path, write_path};
use crate::Result;
use crate::codec::{Reader, Writer};
use crate::log::alarm::{Alarm, AlarmKind, Concern};
use crate::log::logs::Scope;
use crate::log::pattern::Pattern;
use crate::log::policy::{MAX_PATTERNS, MachineId, Policy};
use crate::log::source::Reading;

const ALARM_KINDS: [AlarmKind; 4] =
    [AlarmKind::Changed, AlarmKind::Gone, AlarmKind::WeakerPolicy, AlarmKind::Damage];

/// A file that is being sealed: stated when it is first seen, and again in each segment.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::log) struct OpenFile {
    pub(in crate::log) name: FileName,
    /// Where it is now.
    pub(in crate::log) location: PathBuf,
    /// How it was read when it was first sealed.
    pub(in crate::log) reading: Reading,
    /// Where its chunks so far end.
    pub(in crate::log) end: Position,
}

/// What became of a file's sealed lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::log) enum Event {
    Renamed(PathBuf),
    /// The lines are now only in this copy.
    Copied(PathBuf),
    Compressed(PathBuf),
    /// The file is shorter than its sealed lines, and they were found nowhere else.
    Truncated,
    /// The file has other content, and its sealed lines were found nowhere else.
    Rewritten,
    Deleted,
}

/// A [`Policy`] as it is signed. Compiling its patterns takes time, so that is a step of its own.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::log) struct SignedPolicy {
    pub(in crate::log) host: String,
    machine: Option<MachineId>,
    named: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    journals: BTreeSet<PathBuf>,
    include: Vec<String>,
    exclude: Vec<String>,
    /// Each pattern with its retention in milliseconds.
    keep: Vec<(String, u64)>,
    ephemeral: Vec<String>,
}

impl OpenFile {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.name.write(out);
        let moved = Some(&*self.location).filter(|location| *location != self.name.path);
        out.put_optional(moved, write_path);
        out.put_u8((self.reading == Reading::Unpacked).into());
        self.end.write(out);
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let name = FileName::read(reader)?;
        let location = reader.optional(read_path)?;
        if location.as_ref() == Some(&name.path) {
            return Err(reader.malformed("a file is said to have moved to its own path"));
        }
        let location = location.unwrap_or_else(|| name.path.clone());
        let reading = if reader.flag()? { Reading::Unpacked } else { Reading::Raw };
        Ok(Self { name, location, reading, end: Position::read(reader)? })
    }
}

impl Event {
    /// Where the lines are now, unless they are gone.
    pub(in crate::log) fn destination(&self) -> Option<&PathBuf> {
        match self {
            Self::Renamed(path) | Self::Copied(path) | Self::Compressed(path) => Some(path),
            Self::Truncated | Self::Rewritten | Self::Deleted => None,
        }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put_u8(match self {
            Self::Renamed(_) => 1,
            Self::Copied(_) => 2,
            Self::Compressed(_) => 3,
            Self::Truncated => 4,
            Self::Rewritten => 5,
            Self::Deleted => 6,
        });
        if let Some(path) = self.destination() {
            write_path(path, out);
        }
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        match reader.u8()? {
            1 => read_path(reader).map(Self::Renamed),
            2 => read_path(reader).map(Self::Copied),
            3 => read_path(reader).map(Self::Compressed),
            4 => Ok(Self::Truncated),
            5 => Ok(Self::Rewritten),
            6 => Ok(Self::Deleted),
            _ => Err(reader.malformed("an event is of an unknown kind")),
        }
    }
}

impl SignedPolicy {
    pub(in crate::log) fn of(policy: &Policy) -> Self {
        let texts =
            |patterns: &[Pattern]| patterns.iter().map(|own| own.text().to_owned()).collect();
        let rule = |(pattern, duration): &(Pattern, Duration)| {
            (pattern.text().to_owned(), duration.as_millis().try_into().unwrap_or(u64::MAX))
        };
        Self {
            host: policy.host.clone(),
            machine: policy.machine,
            journals: policy.scope.journals.clone(),
            named: policy.scope.named.clone(),
            folders: policy.scope.folders.clone(),
            include: texts(&policy.scope.include),
            exclude: texts(&policy.scope.exclude),
            keep: policy.keep.iter().map(rule).collect(),
            ephemeral: texts(&policy.ephemeral),
        }
    }

    pub(in crate::log) fn compile(&self) -> Result<Policy> {
        let patterns =
            |texts: &[String]| texts.iter().map(|text| Pattern::new(text)).collect::<Result<_>>();
        let rule = |(text, millis): &(String, u64)| {
            Ok((Pattern::new(text)?, Duration::from_millis(*millis)))
        };
        Ok(Policy {
            host: self.host.clone(),
            machine: self.machine,
            scope: Scope {
                journals: self.journals.clone(),
                named: self.named.clone(),
                folders: self.folders.clone(),
                include: patterns(&self.include)?,
                exclude: patterns(&self.exclude)?,
            },
            keep: self.keep.iter().map(rule).collect::<Result<_>>()?,
            ephemeral: patterns(&self.ephemeral)?,
        })
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put_short(self.host.as_bytes());
        out.put_optional(self.machine, |machine, out| out.put(&machine));
        for paths in [&self.named, &self.folders, &self.journals] {
            out.put_varint(paths.len() as u64);
            paths.iter().for_each(|path| write_path(path, out));
        }
        for patterns in [&self.include, &self.exclude, &self.ephemeral] {
            out.put_varint(patterns.len() as u64);
            patterns.iter().for_each(|pattern| out.put_short(pattern.as_bytes()));
        }
        out.put_varint(self.keep.len() as u64);
        for (pattern, millis) in &self.keep {
            out.put_short(pattern.as_bytes());
            out.put_varint(*millis);
        }
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let paths = |reader: &mut Reader| {
            let paths =
                (0..reader.varint()?).map(|_| read_path(reader)).collect::<Result<Vec<_>>>()?;
            if paths.is_sorted_by(|a, b| a < b) {
                Ok(BTreeSet::from_iter(paths))
            } else {
                Err(reader.malformed("the paths of a policy are out of order"))
            }
        };
        let count = |reader: &mut Reader| reader.varint_in(0..=MAX_PATTERNS as u64);
        let patterns = |reader: &mut Reader| {
            (0..count(reader)?).map(|_| read_text(reader)).collect::<Result<_>>()
        };
        Ok(Self {
            host: read_text(reader)?,
            machine: reader.optional(Reader::array)?,
            named: paths(reader)?,
            folders: paths(reader)?,
            journals: paths(reader)?,
            include: patterns(reader)?,
            exclude: patterns(reader)?,
            ephemeral: patterns(reader)?,
            keep: (0..count(reader)?)
                .map(|_| Ok((read_text(reader)?, reader.varint()?)))
                .collect::<Result<_>>()?,
        })
    }
}

impl Concern {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put_u8(
            ALARM_KINDS.iter().position(|kind| *kind == self.kind).expect("all are listed") as u8
                + 1,
        );
        out.put_optional(self.file.as_deref(), write_path);
        out.put_short(self.message.as_bytes());
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let kind = ALARM_KINDS.get(usize::from(reader.u8()?).wrapping_sub(1));
        let kind = *kind.ok_or_else(|| reader.malformed("an alarm is of an unknown kind"))?;
        Ok(Self { kind, file: reader.optional(read_path)?, message: read_text(reader)? })
    }
}

impl Alarm {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.put_varint(self.period);
        out.put_millis(self.time);
        self.concern().write(out);
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let (period, time) = (reader.varint()?, reader.millis()?);
        Ok(Concern::read(reader)?.signed_in(period, time))
    }
}

fn read_text(reader: &mut Reader) -> Result<String> {
    let text = str::from_utf8(reader.short()?).map(str::to_owned);
    text.map_err(|_| reader.malformed("a text field is not UTF-8"))
}
