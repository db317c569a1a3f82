//! A bundle of evidence: lines of logs with all that proves them, and nothing of any other line.

mod check;
mod export;
mod span;
mod vouching;

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;

pub use check::{BundleCheck, CheckedBundle, Coverage};
pub use export::Export;

use super::LineProof;
use super::format::chunk::Seed;
use super::format::place::{FileName, read_path, write_path};
use super::format::record::{FRAME_LEN, Header, Record};
use crate::armor::Armor;
use crate::codec::{Reader, Writer};
use crate::error::signature_names;
use crate::hash::Hash;
use crate::merkle::Inclusion;
use crate::witness::parts::Note;
use crate::{Error, Fingerprint, Result};

const VERSION: u8 = 1;
const WHAT: &str = signature_names::BUNDLE;
/// The most bytes of proofs in a span's seals, once their shared ends are written out.
const MAX_PROOF_BYTES: usize = 2 << 30;

/// Beyond the first so many, a span's entries must take this many bytes on average. That keeps the
/// memory that they need in proportion to the file.
const FREE_ENTRIES: usize = 1 << 20;
const BYTES_PER_ENTRY: usize = 16;

/// Lines of logs for someone else to check, made by [`Export`]. It proves nothing until a
/// [`BundleCheck`] has passed it. [`Display`](fmt::Display) gives the file's text.
#[derive(Clone)]
pub struct Bundle {
    key: Fingerprint,
    /// `None` in a selection.
    span: Option<Span>,
    /// A selection's lines, or those that reach over the bounds of the span.
    lines: Vec<LineProof>,
    links: Vec<Link>,
    /// Cosigned checkpoints, and for some seals a path into one of them.
    notes: Vec<Note>,
    in_notes: Vec<(usize, Inclusion)>,
}

/// Every line of some logs in a run of seals.
#[derive(Clone)]
struct Span {
    from: Option<Timestamp>,
    to: Option<Timestamp>,
    /// The sealed paths of the logs.
    paths: Vec<PathBuf>,
    /// The name of every file that the run has a chunk of.
    names: Vec<FileName>,
    /// The run, with its bounding seals.
    seals: Vec<Record>,
    /// The seed and the bytes of each chunk of those logs, in the order of the run.
    chunks: Vec<(Seed, Vec<u8>)>,
}

/// As much of a seal as gives its hash. Links lead from the lines' seals to later checkpoints.
#[derive(Clone, Copy)]
struct Link {
    period: u64,
    header: Header,
    entries: u64,
    root: Hash,
}

impl Bundle {
    /// Reads a bundle in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::decode(file).map_err(Error::in_signature(WHAT))
    }

    /// The key to look for among the [`TrustedKeys`](crate::TrustedKeys).
    pub fn claimed_fingerprint(&self) -> Fingerprint {
        self.key
    }

    fn empty(key: Fingerprint) -> Self {
        let (span, lines, links, notes, in_notes) = Default::default();
        Self { key, span, lines, links, notes, in_notes }
    }

    fn decode(file: &[u8]) -> Result<Self> {
        let bytes = Armor::BUNDLE.read(WHAT, file)?;
        let mut reader = Reader::new(WHAT, &bytes);
        reader.version(VERSION)?;
        let key = Fingerprint(reader.array()?);
        let span = reader.optional(Span::read)?;
        let lines = list(&mut reader, |reader| LineProof::read(key, reader))?;
        let links = list(&mut reader, |reader| {
            Ok(Link {
                period: reader.varint()?,
                header: Header::read(reader)?,
                entries: reader.varint()?,
                root: reader.array()?,
            })
        })?;
        let notes = list(&mut reader, |reader| {
            Note::parse(
                str::from_utf8(reader.short()?)
                    .map_err(|_| reader.malformed("a checkpoint is not UTF-8"))?,
            )
        })?;
        let in_notes = list(&mut reader, |reader| {
            let note = usize::try_from(reader.varint()?).ok().filter(|note| *note < notes.len());
            Ok((
                note.ok_or_else(|| reader.malformed("a path leads to no checkpoint"))?,
                Inclusion::read(reader)?,
            ))
        })?;
        reader.finish()?;
        Ok(Self { key, span, lines, links, notes, in_notes })
    }
}

impl From<LineProof> for Bundle {
    /// A selection of that one line.
    fn from(proof: LineProof) -> Self {
        let empty = Self::empty(proof.key);
        Self { lines: vec![proof], ..empty }
    }
}

impl Span {
    fn read(reader: &mut Reader) -> Result<Self> {
        let (from, to) = (reader.optional(Reader::millis)?, reader.optional(Reader::millis)?);
        let (paths, names) = (list(reader, read_path)?, list(reader, FileName::read)?);
        let (mut seals, mut proof_bytes) = (Vec::<Record>::new(), 0);
        let (mut entries, mut most_entries) = (0, FREE_ENTRIES);
        for _ in 0..reader.varint_in(1..=u64::MAX)? {
            let body = reader.short()?;
            let seal = Record::read(body, seals.last())?;
            entries += seal.entries.len();
            most_entries += body.len() / BYTES_PER_ENTRY;
            Error::check_limit("entries in a bundle of this size", entries, most_entries)?;
            proof_bytes += seal.signature.proof.len();
            Error::check_limit("bytes of proofs in a bundle", proof_bytes, MAX_PROOF_BYTES)?;
            seals.push(seal);
        }
        let chunks = list(reader, |reader| Ok((reader.array()?, reader.short()?.to_vec())))?;
        Ok(Self { from, to, paths, names, seals, chunks })
    }

    fn write(&self, out: &mut Vec<u8>) {
        for bound in [self.from, self.to] {
            out.put_optional(bound, |time, out| out.put_millis(time));
        }
        put_list(&self.paths, out, |path, out| write_path(path, out));
        put_list(&self.names, out, |name, out| name.write(out));
        let mut before = None;
        put_list(&self.seals, out, |seal, out| {
            out.put_short(&seal.to_bytes(before.replace(seal))[FRAME_LEN..])
        });
        put_list(&self.chunks, out, |(seed, bytes), out| {
            out.put(seed);
            out.put_short(bytes);
        });
    }

    /// The seals between the bounding ones.
    fn run(&self) -> &[Record] {
        let start = usize::from(self.has_opening());
        &self.seals[start..(self.seals.len() - usize::from(self.has_closing())).max(start)]
    }

    fn has_opening(&self) -> bool {
        self.from.is_some_and(|from| self.seals[0].header.time < from)
    }

    fn has_closing(&self) -> bool {
        self.to.zip(self.seals.last()).is_some_and(|(to, last)| last.header.time >= to)
    }
}

impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = vec![VERSION];
        out.put(self.key.as_bytes());
        out.put_optional(self.span.as_ref(), Span::write);
        put_list(&self.lines, &mut out, LineProof::write);
        put_list(&self.links, &mut out, |link, out| {
            out.put_varint(link.period);
            out.put(&link.header.content(link.entries, &link.root));
        });
        put_list(&self.notes, &mut out, |note, out| out.put_short(note.to_string().as_bytes()));
        put_list(&self.in_notes, &mut out, |(note, path), out| {
            out.put_varint(*note as u64);
            path.write(out);
        });
        Armor::BUNDLE.write(&out, f)
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bundle").field("key", &self.key).finish_non_exhaustive()
    }
}

fn list<T>(reader: &mut Reader, mut read: impl FnMut(&mut Reader) -> Result<T>) -> Result<Vec<T>> {
    (0..reader.varint()?).map(|_| read(reader)).collect()
}

fn put_list<'a, T>(items: &'a [T], out: &mut Vec<u8>, mut write: impl FnMut(&'a T, &mut Vec<u8>)) {
    out.put_varint(items.len() as u64);
    items.iter().for_each(|item| write(item, out));
}
