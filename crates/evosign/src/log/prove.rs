//! Makes the proof of one line. It reads the segments that have such a line, and one chunk of the log.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::format::chunk::Chunk;
use super::format::chunk::{self, Seed};
use super::format::entry::Entry;
use super::format::event::OpenFile;
use super::format::hints::Hints;
use super::format::place::{FileId, FileName};
use super::format::record::{Header, Record};
use super::format::segment::{self, Segment};
use super::logs::absolute;
use super::names::unrotated;
use super::proof::{LineProof, Part};
use super::source::{Reading, Source};
use super::verify::Holding;
use crate::merkle::Inclusion;
use crate::{Error, Fingerprint, Result, Signature};

/// A sealed chunk, of any file, that has a piece of the line with the wanted number.
struct Lead {
    key: Fingerprint,
    chunk: Chunk,
    /// `None` if it is pruned.
    seed: Option<Seed>,
    in_seal: Inclusion,
    header: Header,
    signature: Signature,
}

/// Proves line number `line`, from 1, of `log`, which may have been rotated or compressed. Needs no
/// key. The line's chunk must be intact, and lie where it was sealed.
pub fn prove(seals: impl AsRef<Path>, log: impl AsRef<Path>, line: u64) -> Result<LineProof> {
    let (log, segments) = (log.as_ref(), segment::list(seals.as_ref())?);
    crate::log::listed::open_regular(log).map_err(Error::io("open", log))?;
    let indexed: Vec<_> =
        segments.iter().filter(|segment| may_hold(segment, line)).cloned().collect();
    match prove_from(&indexed, log, line) {
        // The index is not signed and may be damaged, so try again with all segments.
        Err(Error::Unprovable { .. }) if indexed.len() < segments.len() => {
            prove_from(&segments, log, line)
        }
        proof => proof,
    }
}

/// Proves a line of a log that an audit has found. `None` if not all of the line is there.
pub(super) fn prove_in(seals: &Path, holding: &Holding, line: u64) -> Result<Option<LineProof>> {
    let mut files = HashMap::new();
    for segment in segment::list(seals)?.iter().filter(|segment| may_hold(segment, line)) {
        gather(segment, line, &mut files)?;
    }
    let Some((_, leads)) = files.remove(&holding.name.id()) else { return Ok(None) };
    let mut source = holding.text.open()?;
    let part =
        |lead: &Lead| lead.part(&mut source, holding.offset_in_text(lead.chunk.start.offset), line);
    let parts = leads.iter().map(part).collect::<Option<_>>();
    let first =
        leads.first().filter(|first| first.chunk.start.line < line || !first.chunk.start.mid_line);
    Ok(parts.zip(first).map(|(parts, first)| LineProof {
        key: first.key,
        file: holding.name.clone(),
        parts,
    }))
}

fn prove_from(segments: &[Segment], log: &Path, line: u64) -> Result<LineProof> {
    let mut files: HashMap<FileId, (Option<FileName>, Vec<Lead>)> = HashMap::new();
    for segment in segments {
        gather(segment, line, &mut files)?;
    }

    let path = absolute(log);
    let is_own =
        |name: &FileName| name.path == path || unrotated(&path).is_some_and(|log| log == name.path);
    let mut files: Vec<_> =
        files.into_values().filter_map(|(name, leads)| name.zip(Some(leads))).collect();
    files.retain(|(_, leads)| {
        leads
            .first()
            .is_some_and(|first| first.chunk.start.line < line || !first.chunk.start.mid_line)
    });
    files.sort_by_key(|(name, _)| Reverse((is_own(name), name.serial)));
    for (file, leads) in &files {
        for reading in [Reading::Unpacked, Reading::Raw] {
            let mut source = Source::open(log, reading).map_err(Error::io("open", log))?;
            if let Some(parts) = leads
                .iter()
                .map(|lead| lead.part(&mut source, lead.chunk.start.offset, line))
                .collect()
            {
                return Ok(LineProof { key: leads[0].key, file: file.clone(), parts });
            }
            if !source.is_compressed() {
                break;
            }
        }
    }
    let reason = match files.first() {
        None => "no seal covers it",
        Some((_, leads)) if leads.iter().any(|lead| lead.seed.is_none()) => {
            "its seal has been pruned, or its hints are damaged"
        }
        Some(_) => "the log does not match any seal of such a line",
    };
    Err(Error::Unprovable { line, reason })
}

/// Whether the segment's index lists `line` for some file. Also `true` if the index cannot be read.
fn may_hold(segment: &Segment, line: u64) -> bool {
    let index = crate::log::listed::open_regular(&segment.index())
        .and_then(std::io::read_to_string)
        .unwrap_or_default();
    let holds = |span: &str| {
        let (first, last) = span.split_once(' ')?;
        Some((first.parse().ok()?..=last.parse().ok()?).contains(&line))
    };
    let spans = index.strip_prefix(segment::INDEX_HEADER);
    spans.is_none_or(|spans| spans.lines().any(|span| holds(span) != Some(false)))
}

fn gather(
    segment: &Segment,
    line: u64,
    files: &mut HashMap<FileId, (Option<FileName>, Vec<Lead>)>,
) -> Result<()> {
    let contents = segment.read()?;
    let Some(key) = contents.fingerprint() else { return Ok(()) };
    let hints = Hints::read(segment, &contents.records)?;
    for record @ Record { header, entries, signature } in &contents.records {
        let mut offset = 0;
        for (index, entry) in entries.iter().enumerate() {
            match entry {
                Entry::File(name) | Entry::Open(OpenFile { name, .. }) => {
                    files.entry(name.id()).or_default().0 = Some(name.clone());
                }
                Entry::Chunk(chunk) if chunk.lines().contains(&line) => {
                    let details = hints.details(record.period());
                    files.entry(chunk.file).or_default().1.push(Lead {
                        key,
                        chunk: *chunk,
                        seed: details
                            .and_then(|(details, _)| details.get(offset..)?.first_chunk().copied()),
                        in_seal: Inclusion::of(entries.iter().map(Entry::leaf).collect(), index),
                        header: *header,
                        signature: signature.clone(),
                    });
                }
                _ => {}
            }
            offset += entry.chunk().map_or(0, Chunk::details_len);
        }
    }
    Ok(())
}

impl Lead {
    /// `offset` is where `source` has the chunk.
    fn part(&self, source: &mut Source, offset: u64, line: u64) -> Option<Part> {
        let (chunk, seed) = (self.chunk, self.seed.as_ref()?);
        let is_there = source.seek(offset);
        let bytes = source.peek(chunk.len);
        if !is_there || !chunk.matches(seed, bytes) {
            return None;
        }
        let pieces: Vec<_> = chunk::split(&bytes[..chunk.len]).collect();
        let index = (line - chunk.start.line) as usize;
        Some(Part {
            piece: pieces[index].to_vec(),
            salt: chunk::salts(seed, pieces.len())[index],
            in_chunk: Inclusion::of(chunk::leaves(seed, &pieces), index),
            chunk,
            in_seal: self.in_seal.clone(),
            header: self.header,
            signature: self.signature.clone(),
        })
    }
}
