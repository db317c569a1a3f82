//! The proof that witnesses have seen a signature: C2SP's tlog-proof.

use std::fmt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::note::{Line, Note, decimal, hash_of_base64, origin_of};
use super::policy::Policy;
use crate::codec::Reader;
use crate::error::signature_names;
use crate::hash::Hash;
use crate::merkle::Inclusion;
use crate::merkle::sparse::period_leaf;
use crate::store::read_small;
use crate::{Error, Fingerprint, Result, magic, text};

const WHAT: &str = signature_names::RECEIPT;
const VERSION: u8 = 1;
const HASH_CHARS: usize = 44;
const ORIGIN_CHARS: usize = magic::ORIGIN.len() + 64;

/// A `FILE.evosig.tlog-proof`. It proves nothing until
/// [`verify_witnessed_file`](crate::TrustedKeys::verify_witnessed_file) has checked it.
/// [`Display`](fmt::Display) gives the file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// From the signature to the root of its period's signatures.
    pub(crate) in_period: Inclusion,
    /// From the period's leaf to the root in `note`.
    pub(crate) in_tree: Inclusion,
    pub(crate) note: Note,
}

impl Receipt {
    /// Reads a receipt in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::decode(file).map_err(Error::in_signature(WHAT))
    }

    /// Reads the receipt at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_small(path.as_ref())?)
    }

    /// The period of the signature that it claims to be for.
    pub fn claimed_period(&self) -> u64 {
        self.in_tree.index
    }

    /// Checks that a quorum has cosigned a tree in which `key` has, in `period`, the signature with
    /// this `leaf`. Returns the tree's size, and when the quorum was complete.
    pub(crate) fn check(
        &self,
        policy: &Policy,
        key: Fingerprint,
        period: u64,
        leaf: Hash,
    ) -> Result<(u64, Timestamp)> {
        let is_included = self.includes(key, period, leaf);
        let reason = match (is_included, policy.time_of_quorum(&self.note)) {
            (true, Ok(Some(time))) => return Ok((self.note.size(), time)),
            (true, Ok(None)) => "its receipt lacks a quorum of the policy's witnesses",
            _ => "its receipt was changed, or is that of another signature",
        };
        Err(Error::NotWitnessed { reason })
    }

    /// Whether it leads from the signature with this `leaf` to its checkpoint, whoever has cosigned that.
    pub(crate) fn includes(&self, key: Fingerprint, period: u64, leaf: Hash) -> bool {
        // The leaf is computed with the tag of a period that signed, so it is never the constant one.
        let of_period = period_leaf(key, period, self.in_period.leaves, &self.in_period.root(leaf));
        (self.in_tree.index == period)
            & (self.in_tree.root(of_period) == self.note.root())
            & (self.note.origin() == origin_of(key))
    }

    fn decode(file: &[u8]) -> Result<Self> {
        // Windows-1252 has the dash of a signature line at 0x97.
        let text = text::decode(file).replace('\u{97}', "—");
        let mut sections = text.split('—');
        let front = sections.next().unwrap_or_default();
        let Some(front) = front.trim_start().strip_prefix(magic::RECEIPT) else {
            return Err(Error::malformed(WHAT, magic::mismatch(file)));
        };
        let damaged = || Error::malformed(WHAT, "it is damaged or cut short");
        let fields = Fields::of(front).ok_or_else(damaged)?;
        Reader::new(WHAT, &[fields.version]).version(VERSION)?;
        let mut extra = Reader::new(WHAT, &fields.extra);
        extra.version(VERSION)?;
        let in_period = Inclusion::read(&mut extra)?;
        extra.finish()?;

        let lines =
            sections.map(|line| Some(signature_line(line, &fields.checkpoint[0])?.to_string()));
        let lines: String = lines.collect::<Option<_>>().ok_or_else(damaged)?;
        let note = Note::parse(&format!("{}\n\n{lines}", fields.checkpoint.join("\n")))?;
        let in_tree = Inclusion::new(fields.index, note.size(), fields.path).ok_or_else(damaged)?;
        Ok(Self { in_period, in_tree, note })
    }
}

/// What stands before the signatures.
struct Fields {
    version: u8,
    extra: Vec<u8>,
    index: u64,
    path: Vec<Hash>,
    /// The origin, the size and the root.
    checkpoint: [String; 3],
}

impl Fields {
    /// Hashes and our origins have fixed lengths, so it does not matter where lines were wrapped.
    fn of(front: &str) -> Option<Self> {
        let words: Vec<_> = front.split_whitespace().collect();
        let [version, "extra", rest @ ..] = &words[..] else { return None };
        let (extra, rest) = rest.split_at(rest.iter().rposition(|word| *word == "index")?);
        let [_, index, rest @ ..] = rest else { return None };
        let rest = rest.concat();
        let (path, checkpoint) = rest.split_at(rest.rfind(magic::ORIGIN)?);
        let (origin, checkpoint) = checkpoint.split_at_checked(ORIGIN_CHARS)?;
        let (size, root) =
            checkpoint.split_at_checked(checkpoint.len().checked_sub(HASH_CHARS)?)?;
        let hash = |base64| hash_of_base64(str::from_utf8(base64).ok()?);
        Some(Self {
            version: decimal(version)?.try_into().ok()?,
            extra: STANDARD.decode(extra.concat()).ok()?,
            index: decimal(index)?,
            path: path.as_bytes().chunks(HASH_CHARS).map(hash).collect::<Option<_>>()?,
            checkpoint: [origin, size, root].map(str::to_owned),
        })
    }
}

/// Reads what follows a signature's dash, which may have been wrapped.
fn signature_line(text: &str, origin: &str) -> Option<Line> {
    let (compact, first_word) = (text::without_blanks(text), text.split_whitespace().next()?);
    let is_cut_origin = origin.starts_with(first_word) && compact.starts_with(origin);
    let name = if is_cut_origin { origin } else { first_word };
    Line::parse(name, &compact[name.len()..])
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut extra = vec![VERSION];
        self.in_period.write(&mut extra);
        writeln!(f, "{}{VERSION}", magic::RECEIPT)?;
        writeln!(f, "extra {}\nindex {}", STANDARD.encode(extra), self.in_tree.index)?;
        for hash in self.in_tree.siblings() {
            writeln!(f, "{}", STANDARD.encode(hash))?;
        }
        write!(f, "\n{}", self.note)
    }
}
