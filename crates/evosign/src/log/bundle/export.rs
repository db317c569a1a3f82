//! Makes a bundle. It reads each log once, and then the seals that its lines need.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use super::span::family_of;
use super::{Bundle, BundleCheck, Link, Span};
use crate::log::assembly::Assembly;
use crate::log::format::chunk::{self, Chunk, Salt, Seed};
use crate::log::format::entry::Entry;
use crate::log::format::place::{FileId, FileName};
use crate::log::format::record::Record;
use crate::log::format::segment;
use crate::log::proof::Part;
use crate::log::prove::prove_in;
use crate::log::verify::{ATTEMPTS, Examined, FindingKind, Holding};
use crate::log::witnessed::SealReader;
use crate::log::{Audit, Finding, LineProof, Logs, ProvenLine, Status};
use crate::merkle::sparse::Nodes;
use crate::merkle::{self, Inclusion};
use crate::witness::parts::{Note, Record as WitnessRecord};
use crate::{Error, Registry, Result, TrustedKeys};

/// After each seal that it needs, a bundle links this many, to reach a reader's checkpoint.
const LINKS_AFTER: u64 = 4096;
const MAX_LINKS: usize = 200_000;
/// The most bytes of lines and of their proofs.
const MAX_BYTES: usize = 512 << 20;
/// About what the proof of a selected line adds to it.
const PROOF_BYTES: usize = 1500;

/// Which lines go into a [`Bundle`]. It needs no key.
#[derive(Clone, Debug)]
pub struct Export {
    audit: Audit,
}

/// What has been read from the logs.
#[derive(Default)]
struct Gathered {
    /// Whole chunks, by their file and their offset.
    chunks: HashMap<(FileId, u64), (Seed, Vec<u8>)>,
    /// Selected lines, whose parts still lack their seals.
    selected: Vec<(FileName, Vec<Piece>)>,
    proofs: Vec<LineProof>,
    bytes: usize,
}

#[derive(Clone)]
struct Piece {
    period: u64,
    chunk: Chunk,
    bytes: Vec<u8>,
    salt: Salt,
    in_chunk: Inclusion,
}

type Filter<'a> = Option<&'a dyn Fn(&ProvenLine) -> bool>;

impl Export {
    /// Takes lines from `logs`, which the folder `seals` has sealed.
    pub fn new(seals: impl AsRef<Path>, logs: Logs) -> Self {
        Self { audit: Audit::new(seals, logs).probing() }
    }

    /// As for [`Audit::only`].
    pub fn only(self, pattern: &str) -> Result<Self> {
        Ok(Self { audit: self.audit.only(pattern)? })
    }

    /// As for [`Audit::span`].
    pub fn span(self, from: Option<Timestamp>, to: Option<Timestamp>) -> Result<Self> {
        // Seals are dated in whole milliseconds, and a bundle states its span so.
        let round = |time: Timestamp| {
            time.round(TimestampRound::new().smallest(Unit::Millisecond).mode(RoundMode::Ceil))
                .unwrap_or(time)
        };
        Ok(Self { audit: self.audit.span(from.map(round), to.map(round))? })
    }

    /// As for [`Audit::joined`].
    #[must_use]
    pub fn joined(self) -> Self {
        Self { audit: self.audit.joined() }
    }

    /// Every line of the span, with the seals that show that none is left out. Fails unless all are
    /// there.
    pub fn all(&self) -> Result<Bundle> {
        self.bundle(None)
    }

    /// The lines of the span that are in the given files and that `is_wanted`.
    pub fn selection(&self, is_wanted: impl Fn(&ProvenLine) -> bool) -> Result<Bundle> {
        self.bundle(Some(&is_wanted))
    }

    fn bundle(&self, filter: Filter) -> Result<Bundle> {
        let seals = self.audit.seals();
        let key = SealReader::open(seals)?.key()?;
        let keys = TrustedKeys::parse(key.to_string().as_bytes(), &Registry::new())?;
        let mut examined = Examined::of(&self.audit, &keys, ATTEMPTS)?;
        self.check_examined(&mut examined, filter.is_some())?;
        let mut gathered = Gathered::default();
        for holding in &examined.holdings {
            gathered.read(seals, &examined, holding, filter)?;
        }

        let mut bundle = Bundle::empty(key.fingerprint());
        let whole = examined.verdict.periods.clone().filter(|_| filter.is_none());
        let mut used: BTreeSet<_> = whole.clone().into_iter().flatten().collect();
        used.extend(
            gathered.selected.iter().flat_map(|(_, pieces)| pieces).map(|piece| piece.period),
        );
        used.extend(
            gathered.proofs.iter().flat_map(|proof| &proof.parts).map(|part| part.signature.period),
        );
        let mut records = read_seals(seals, &used, &mut bundle.links)?;
        bundle.lines = gathered.line_proofs(&bundle, &records)?;
        if let Some(whole) = whole {
            used.retain(|period| !whole.contains(period) || period == whole.end());
            let records = whole.filter_map(|period| records.remove(&period)).collect();
            bundle.span = Some(self.span_of(records, &examined, gathered.chunks));
        }
        add_cosignatures(seals, &used, &mut bundle)?;

        // The files may have changed meanwhile, and nobody should be handed a bundle that fails.
        let verdict = BundleCheck::new().verify(&bundle, &keys)?.verdict;
        match verdict.findings.iter().find(|finding| {
            finding.status != Status::Valid && finding.kind != FindingKind::CutShort
        }) {
            Some(finding) if finding.kind == FindingKind::NothingProven => {
                Err(refusal("no sealed line of the given files is wanted"))
            }
            Some(finding) => Err(refusal(finding)),
            None => Ok(bundle),
        }
    }

    fn check_examined(&self, examined: &mut Examined, is_selection: bool) -> Result<()> {
        use FindingKind::*;
        let found = || examined.holdings.iter().map(|holding| &*holding.name.path);
        let (families, unmatched) =
            (found().map(family_of).collect::<HashSet<_>>(), self.audit.unmatched(found()));
        let is_obstacle = |finding: &&Finding| match finding.kind {
            // Any other such log is left out of the bundle, and out of what it claims.
            NotGiven => {
                let is_claimed =
                    finding.file.as_ref().is_some_and(|file| families.contains(&family_of(file)));
                (is_claimed || self.audit.has_only()) && !is_selection
            }
            Future => false,
            Overdue => self.audit.end_of_span().is_some() && !is_selection,
            Missing | Pruned | Lost | Unbounded | CutShort | Unsealed => !is_selection,
            kind => kind.status() != Status::Valid,
        };
        examined.refusal.take().map_or(Ok(()), Err)?;
        match (examined.verdict.findings.iter().find(is_obstacle), unmatched) {
            (Some(finding), _) if matches!(finding.kind, NotGiven | Missing | Pruned) => {
                Err(refusal(format!("{finding}. Give all the files, or choose a shorter span")))
            }
            (Some(finding), _) => Err(refusal(finding)),
            (None, Some(pattern)) => {
                Err(refusal(format!("no given log that matches {pattern} has a line in the span")))
            }
            (None, None) => Ok(()),
        }
    }

    fn span_of(
        &self,
        seals: Vec<Record>,
        examined: &Examined,
        mut chunks: HashMap<(FileId, u64), (Seed, Vec<u8>)>,
    ) -> Span {
        let paths: BTreeSet<_> =
            examined.holdings.iter().map(|holding| holding.name.path.clone()).collect();
        let (from, to) = (self.audit.from, self.audit.end_of_span());
        let mut span = Span {
            from,
            to,
            paths: paths.into_iter().collect(),
            names: Vec::new(),
            seals,
            chunks: Vec::new(),
        };
        let in_run: Vec<_> = span
            .run()
            .iter()
            .flat_map(Record::chunks)
            .map(|chunk| (chunk.file, chunk.start.offset))
            .collect();
        let files: BTreeSet<_> = in_run.iter().map(|(file, _)| file).collect();
        span.names = files.into_iter().filter_map(|file| examined.name_of(file)).collect();
        span.chunks = in_run.iter().filter_map(|place| chunks.remove(place)).collect();
        span
    }
}

impl Gathered {
    fn read(
        &mut self,
        seals: &Path,
        examined: &Examined,
        holding: &Holding,
        filter: Filter,
    ) -> Result<()> {
        let (mut assembly, mut open_pieces, mut cut_lines) =
            (Assembly::new(&holding.name), Vec::new(), BTreeSet::new());
        let mut is_first = true;
        holding.read_chunks(examined.ledger(holding), |sealed, bytes| {
            let (chunk, period) = (&sealed.chunk, sealed.period);
            let (bytes, seed) = match (bytes, &sealed.details) {
                (Some(bytes), Some(details)) => (bytes, chunk::seed_of(details)),
                (_, Some(_)) if holding.is_proven(*chunk.lines().end()) => {
                    let (file, lines) = (holding.text.shown.display(), chunk.lines());
                    return Err(refusal(format!(
                        "{file}: lines {} to {} are not as they were sealed",
                        lines.start(),
                        lines.end()
                    )));
                }
                _ => return Ok(()),
            };
            if std::mem::take(&mut is_first) && chunk.start.mid_line {
                cut_lines.insert(chunk.start.line);
            }
            let mut wanted = Vec::new();
            assembly.add(chunk, (period, sealed.time), bytes, |line| {
                wanted
                    .extend(filter.is_some_and(|is_wanted| is_wanted(line)).then_some(line.number));
                Ok(())
            })?;
            if filter.is_none() {
                self.bytes += bytes.len();
                self.chunks.insert((chunk.file, chunk.start.offset), (*seed, bytes.to_vec()));
            } else if !wanted.is_empty() || chunk.open_len > 0 {
                self.select(
                    &holding.name,
                    &wanted,
                    pieces_of(chunk, period, seed, bytes),
                    &mut open_pieces,
                );
            } else {
                open_pieces.clear();
            }
            Error::check_limit("bytes in a bundle", self.bytes, MAX_BYTES)
        })?;

        // A line that reaches over a bound of the span gets a proof of its own.
        cut_lines.extend(assembly.unfinished().map(|line| line.number));
        for number in cut_lines {
            let Some(proof) = prove_in(seals, holding, number)? else { continue };
            let line = proof.claimed_line();
            if line.text.ends_with(b"\n") && filter.is_none_or(|is_wanted| is_wanted(&line)) {
                self.proofs.push(proof);
            }
        }
        Ok(())
    }

    /// Keeps the `wanted` lines of a chunk. `open` has the earlier pieces of its first line, and is
    /// left with those of its last, if that has no end.
    fn select(
        &mut self,
        name: &FileName,
        wanted: &[u64],
        pieces: Vec<Piece>,
        open: &mut Vec<Piece>,
    ) {
        for piece in pieces {
            let (number, is_whole) =
                (piece.chunk.start.line + piece.in_chunk.index, piece.bytes.ends_with(b"\n"));
            open.push(piece);
            if is_whole && wanted.binary_search(&number).is_ok() {
                self.bytes +=
                    open.iter().map(|piece| piece.bytes.len() + PROOF_BYTES).sum::<usize>();
                self.selected.push((name.clone(), std::mem::take(open)));
            } else if is_whole {
                open.clear();
            }
        }
    }

    fn line_proofs(
        &mut self,
        bundle: &Bundle,
        records: &BTreeMap<u64, Record>,
    ) -> Result<Vec<LineProof>> {
        let mut paths = HashMap::new();
        let mut part = |Piece { period, chunk, bytes, salt, in_chunk }| {
            let record = records.get(&period)?;
            let in_seal = paths.entry(period).or_insert_with(|| {
                let all = Inclusion::of_all(record.entries.iter().map(Entry::leaf).collect()).1;
                let of_chunk = |(entry, path): (&Entry, _)| {
                    entry.chunk().map(|chunk| ((chunk.file, chunk.start.offset), path))
                };
                record.entries.iter().zip(all).filter_map(of_chunk).collect::<HashMap<_, _>>()
            });
            let in_seal = in_seal.get(&(chunk.file, chunk.start.offset))?.clone();
            Some(Part {
                piece: bytes,
                salt,
                in_chunk,
                chunk,
                in_seal,
                header: record.header,
                signature: record.signature.clone(),
            })
        };
        for (file, pieces) in std::mem::take(&mut self.selected) {
            let parts = pieces.into_iter().map(&mut part).collect::<Option<_>>();
            let parts = parts.ok_or_else(|| refusal("the seals have changed meanwhile"))?;
            self.proofs.push(LineProof { key: bundle.key, file, parts });
        }
        Ok(std::mem::take(&mut self.proofs))
    }
}

fn pieces_of(chunk: &Chunk, period: u64, seed: &Seed, bytes: &[u8]) -> Vec<Piece> {
    let pieces: Vec<_> = chunk::split(bytes).collect();
    let (salts, paths) =
        (chunk::salts(seed, pieces.len()), Inclusion::of_all(chunk::leaves(seed, &pieces)).1);
    let piece = |((bytes, salt), in_chunk): ((&[u8], Salt), _)| Piece {
        period,
        chunk: *chunk,
        bytes: bytes.to_vec(),
        salt,
        in_chunk,
    };
    pieces.into_iter().zip(salts).zip(paths).map(piece).collect()
}

/// Returns the `used` seals, and adds those that follow them to `links`.
fn read_seals(
    seals: &Path,
    used: &BTreeSet<u64>,
    links: &mut Vec<Link>,
) -> Result<BTreeMap<u64, Record>> {
    let (segments, mut records) = (segment::list(seals)?, BTreeMap::new());
    for (place, segment) in segments.iter().enumerate() {
        let end = segments.get(place + 1).map_or(u64::MAX, |next| next.first_period);
        if used.range(segment.first_period.saturating_sub(LINKS_AFTER)..end).next().is_none() {
            continue;
        }
        for record in segment.read()?.records {
            let period = record.period();
            if used.contains(&period) {
                records.insert(period, record);
            } else if links.len() < MAX_LINKS
                && used.range(period.saturating_sub(LINKS_AFTER)..period).next().is_some()
            {
                let root = merkle::root(record.entries.iter().map(Entry::leaf).collect());
                links.push(Link {
                    period,
                    header: record.header,
                    entries: record.entries.len() as u64,
                    root,
                });
            }
        }
    }
    Ok(records)
}

/// Adds, for each of `periods`, the earliest stored checkpoint that the host's quorum has cosigned.
fn add_cosignatures(seals: &Path, periods: &BTreeSet<u64>, bundle: &mut Bundle) -> Result<()> {
    let record = WitnessRecord::of_seals(seals)?;
    let Some(policy) = record.policy()? else { return Ok(()) };
    let (tree, cosigned) = (record.tree()?, record.checkpoints(bundle.key)?);
    let is_ours = |note: &Note| tree.had_root(note.size(), note.root());
    for period in periods {
        if bundle.notes.last().is_none_or(|note| note.size() <= *period) {
            let Some(note) = cosigned.first_covering(&policy, *period, is_ours) else { break };
            bundle.notes.push(note);
        }
        let place = bundle.notes.len() - 1;
        bundle.in_notes.push((place, tree.inclusion(*period, bundle.notes[place].size())?));
    }
    Ok(())
}

fn refusal(reason: impl ToString) -> Error {
    Error::Unexportable { reason: reason.to_string() }
}
