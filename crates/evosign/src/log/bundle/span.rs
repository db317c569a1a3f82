//! Checks the span of a bundle: its seals, and that it has every chunk of its logs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Link, Span};
use crate::log::assembly::Assembly;
use crate::log::clock::is_in_future;
use crate::log::format::chunk::Chunk;
use crate::log::format::place::{FileId, FileName};
use crate::log::format::record::Record;
use crate::log::names::unrotated;
use crate::log::signatures::map_verified;
use crate::log::verify::{FindingKind::*, Findings};
use crate::log::{Checkpoint, LineProof, ProvenLine, journal};
use crate::{Result, VerifyingKey};

/// The lines of a bundle, by their file's serial and id, and their number.
pub(super) type Lines = BTreeMap<(u64, FileId, u64), ProvenLine>;

/// What a span has besides its whole lines.
#[derive(Default)]
pub(super) struct Rest<'a> {
    /// The lines that reach over a bound, each with its file and the span's chunks that have a piece of it.
    pub(super) cut: BTreeMap<(FileId, u64), (&'a FileName, Vec<&'a Chunk>)>,
    /// The other logs that have lines in the run.
    pub(super) left_out: BTreeSet<&'a Path>,
}

/// Checks that the span's seals are signed, have no gap, and reach over both of its bounds.
pub(super) fn check_seals(
    span: &Span,
    links: &[Link],
    key: &VerifyingKey,
    findings: &mut Findings,
) {
    let verified = map_verified(&span.seals, key, |_| true, |_, _| ());
    for (seal, _) in span.seals.iter().zip(verified).filter(|(_, verified)| verified.is_none()) {
        let period = seal.period();
        findings
            .of_chain(SealDamaged, format!("the seal that claims period {period} does not verify"));
    }
    for pair in span.seals.windows(2).filter(|pair| pair[0].period() + 1 != pair[1].period()) {
        findings.of_chain(
            SealsMissing,
            format!("seal {} follows seal {}", pair[1].period(), pair[0].period()),
        );
    }
    if !span.has_opening() && span.seals[0].period() > 0 {
        findings.of_chain(
            Unbounded,
            "it has no seal from before the span, so lines may be missing at its start".to_owned(),
        );
    }
    // A seal that a wrong clock has dated years ahead bounds nothing.
    let is_stray = span.seals.last().is_some_and(|last| is_in_future(last.header.time));
    if span.to.is_some() && (!span.has_closing() || is_stray) {
        findings.of_chain(
            Unbounded,
            "it has no seal from after the span, so lines may be missing at its end".to_owned(),
        );
    }
    let is_inside = |link: &&Link| {
        let time = link.header.time;
        link.period > span.seals[0].period()
            && span.from.is_none_or(|from| from <= time)
            && span.to.is_some_and(|to| time < to)
    };
    if let Some(Link { period, .. }) = links.iter().find(is_inside) {
        findings.of_chain(Unbounded, format!("the later seal {period} is dated inside the span"));
    }
    for alarm in span.run().iter().flat_map(Record::alarms) {
        findings.of_chain(Alarm, format!("{alarm} (in seal {})", alarm.period));
    }
}

/// Checks that no checkpoint shows a seal of the span before the one that opens it.
pub(super) fn check_opening<'a>(
    span: &Span,
    mut checkpoints: impl Iterator<Item = &'a Checkpoint>,
    findings: &mut Findings,
) {
    let is_inside = |it: &&Checkpoint| {
        let is_stray = is_in_future(it.time) && span.to.is_some_and(|to| to <= it.time);
        !is_stray
            && it.period < span.seals[0].period()
            && span.from.is_some_and(|from| from <= it.time)
    };
    if let Some(Checkpoint { period, .. }) = checkpoints.find(is_inside) {
        findings.of_chain(
            Unbounded,
            format!(
                "a checkpoint shows that the earlier seal {period} is not from before the span"
            ),
        );
    }
}

/// Adds the span's lines to `lines`.
pub(super) fn read<'a>(
    span: &'a Span,
    lines: &mut Lines,
    findings: &mut Findings,
) -> Result<Rest<'a>> {
    let names: HashMap<_, _> = span.names.iter().map(|name| (name.id(), name)).collect();
    let (paths, mut revealed) = (HashSet::<&PathBuf>::from_iter(&span.paths), span.chunks.iter());
    let (mut logs, mut rest) = (HashMap::<FileId, (Vec<&Chunk>, Assembly)>::new(), Rest::default());
    for (seal, chunk) in
        span.run().iter().flat_map(|seal| seal.chunks().map(move |chunk| (seal, chunk)))
    {
        let Some(name) = names.get(&chunk.file) else {
            let message =
                format!("seal {} has lines of a log that the bundle does not name", seal.period());
            findings.of_chain(NotGiven, message);
            continue;
        };
        if !paths.contains(&name.path) {
            rest.left_out.insert(&name.path);
            continue;
        }
        let (chunks, assembly) =
            logs.entry(chunk.file).or_insert_with(|| (Vec::new(), Assembly::new(name)));
        if chunks.last().is_some_and(|before| before.end() != chunk.start) {
            let message = format!(
                "seal {} does not take up this file where the seal before left it",
                seal.period()
            );
            findings.of_file(SealsReordered, &name.path, None, message);
        }
        chunks.push(chunk);
        match revealed.next() {
            Some((seed, bytes)) if bytes.len() == chunk.len && chunk.matches(seed, bytes) => {
                assembly.add(chunk, (seal.period(), seal.header.time), bytes, |line| {
                    lines.insert((name.serial, chunk.file, line.number), line.clone());
                    Ok(())
                })?;
            }
            Some(_) => {
                findings.of_file(Altered, &name.path, Some(chunk.lines()), "not what was sealed")
            }
            None => findings.of_file(
                Removed,
                &name.path,
                Some(chunk.lines()),
                "sealed, but not in the bundle",
            ),
        }
    }
    if revealed.next().is_some() {
        findings.of_chain(Inserted, "it has lines that none of its seals covers".to_owned());
    }
    for (id, (chunks, assembly)) in &logs {
        let (name, ends) = (names[id], [chunks[0].start, chunks[chunks.len() - 1].end()]);
        lines.extend(
            assembly.unfinished().map(|line| ((name.serial, *id, line.number), line.clone())),
        );
        for line in ends.into_iter().filter(|end| end.mid_line).map(|end| end.line) {
            let own = chunks.iter().copied().filter(|chunk| chunk.lines().contains(&line));
            rest.cut.insert((*id, line), (name, own.collect()));
        }
    }
    let bounding = span.seals.first().filter(|_| span.has_opening()).into_iter();
    let bounding = bounding.chain(span.seals.last().filter(|_| span.has_closing()));
    for chunk in bounding.flat_map(Record::chunks) {
        for line in BTreeSet::from([*chunk.lines().start(), *chunk.lines().end()]) {
            if let Some((_, chunks)) = rest.cut.get_mut(&(chunk.file, line)) {
                chunks.insert(
                    chunks.partition_point(|own| own.start.offset < chunk.start.offset),
                    chunk,
                );
            }
        }
    }
    let claimed: HashSet<_> = span.paths.iter().map(|path| family_of(path)).collect();
    for path in rest.left_out.iter().filter(|path| claimed.contains(&family_of(path))) {
        findings.of_file(
            NotGiven,
            path,
            None,
            "it is a file of one of these logs, and is left out",
        );
    }
    Ok(rest)
}

impl Rest<'_> {
    /// Whether `proof` is the first of a line that reaches over a bound, and has all the span's pieces of it.
    pub(super) fn take_completed_by(&mut self, proof: &LineProof, line: u64) -> bool {
        self.cut.remove(&(proof.file.id(), line)).is_some_and(|(_, chunks)| {
            let from_first =
                proof.parts.iter().map(|part| &part.chunk).skip_while(|chunk| *chunk != chunks[0]);
            from_first.take(chunks.len()).eq(chunks.iter().copied())
        })
    }
}

/// The same for a log and all its rotations.
pub(super) fn family_of(path: &Path) -> PathBuf {
    journal::family_of(path).or_else(|| unrotated(path)).unwrap_or_else(|| path.to_owned())
}
