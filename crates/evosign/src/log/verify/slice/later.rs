//! Checks the lines that were sealed after `--until`, as far as an archive has them.
//!
//! Invariant: a file may end anywhere in those lines, but what it has must be what was sealed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use super::super::balance::Balance;
use super::super::compare::Patience;
use super::super::holding::Text;
use super::super::ledger::Ledger;
use super::super::verdict::FindingKind::*;
use super::files::{Candidates, has_text_in_wrapper, readings};
use super::journals::Journals;
use super::part::Part;
use crate::Result;
use crate::log::journal;
use crate::log::logs::Listing;
use crate::log::source::Source;

/// What a text has of a part.
#[derive(PartialEq)]
enum Fit {
    Entered,
    Differs,
}

/// A later log that a given file may be the start of.
struct Guess<'a> {
    part: Part<'a>,
    text: Text,
    /// The file has that log's place or id.
    is_its_own: bool,
}

pub(super) fn check(
    parts: &[Part],
    ledger: &Ledger,
    listing: &Listing,
    journals: &Journals,
    balance: &mut Balance,
) -> Result<()> {
    if parts.is_empty() {
        return Ok(());
    }
    let mut begun = HashMap::<_, Vec<_>>::new();
    for (place, holding) in balance.holdings.iter().enumerate() {
        begun.entry(holding.name.id()).or_default().push(place);
    }
    let held: HashSet<PathBuf> = balance.files.iter().map(|file| file.file.clone()).collect();
    let (candidates, earlier) = (Candidates::new(ledger, listing), balance.files.len());
    let mut new_files = BTreeMap::<PathBuf, Vec<Guess>>::new();
    for part in parts {
        for place in begun.get(&part.sealed().name().id()).into_iter().flatten() {
            let holding = &balance.holdings[*place];
            let (text, offset) = (holding.text.clone(), holding.offset_in_text(part.start.offset));
            let mut sequel = *part;
            sequel.has_head = !holding.shifts.is_empty() && balance.findings.fault_count() == 0;
            if enter_start(&sequel, &text, offset, true, balance)? == Fit::Differs {
                enter_damaged(part, &text, offset, balance)?;
            }
        }
        for guess in guesses(part, &candidates, journals)
            .into_iter()
            .filter(|it| !held.contains(&it.text.shown))
        {
            new_files.entry(guess.text.shown.clone()).or_default().push(guess);
        }
    }
    // A log stands for one file at most, and for the one at its own place before any other.
    let (mut new_files, mut entered) = (Vec::from_iter(new_files.into_values()), HashSet::new());
    new_files.sort_by_key(|guesses| !guesses.iter().any(|guess| guess.is_its_own));
    for guesses in new_files {
        enter_new_file(guesses, &mut entered, balance)?;
    }
    merge_files(earlier, balance);
    Ok(())
}

/// The files that may have the part, if its log began after the archive's time.
fn guesses<'a>(part: &Part<'a>, candidates: &Candidates, journals: &Journals) -> Vec<Guess<'a>> {
    let guess = |text, is_its_own| Guess { part: *part, text, is_its_own };
    if part.start.offset > 0 {
        return Vec::new();
    } else if let Some(id) = journal::id_in(part.home()) {
        return journals
            .by_id
            .get(&id)
            .into_iter()
            .flatten()
            .map(|file| guess(Text::of_journal(file), true))
            .collect();
    }
    let of_file = |file| {
        let is_its_own = candidates.is_at_location(part, file);
        readings(part, file).into_iter().map(move |text| guess(text, is_its_own))
    };
    candidates.near(part).into_iter().flat_map(of_file).collect()
}

/// Records one file as the start of a later log that is not yet `entered` or, if it is the start of no
/// log at all, as an edited one. Otherwise the findings that it has already stay.
fn enter_new_file(
    mut guesses: Vec<Guess>,
    entered: &mut HashSet<usize>,
    balance: &mut Balance,
) -> Result<()> {
    guesses.sort_by_key(|guess| Reverse((guess.is_its_own, guess.part.end.offset)));
    for Guess { part, text, is_its_own } in &guesses {
        // A log that was rotated or deleted has no further lines, so a longer file is another's.
        let is_live = part.sealed().gone_at.is_none() && part.sealed().location() == part.home();
        let may_be_it =
            !entered.contains(&part.log) && (*is_its_own || is_live || !is_longer(text, part)?);
        if may_be_it && enter_start(part, text, 0, false, balance)? == Fit::Entered {
            entered.insert(part.log);
            return Ok(());
        }
    }
    let mut suspects = Vec::new();
    for guess @ Guess { part, text, .. } in &guesses {
        let (outcome, mut source) = part.compare(text, 0, Patience::UntilMismatch)?;
        let fits = outcome.is_whole || part.is_cut_by_the_end(&outcome, &mut source)?;
        if !fits || source.offset() == 0 {
            suspects.push(guess);
            continue;
        }
        let is_copy = !outcome.is_whole || source.peek(1).is_empty();
        if judge_wrapper(part, text, &mut source, balance) || is_copy {
            return Ok(());
        }
    }
    for Guess { part, text, is_its_own } in suspects {
        if (*is_its_own || part.is_like(text)?) && text.open()?.line().ends_with(b"\n") {
            return enter_damaged(part, text, 0, balance);
        }
    }
    Ok(())
}

/// Returns `true` if it has reported text in the wrapper.
fn judge_wrapper(part: &Part, text: &Text, source: &mut Source, balance: &mut Balance) -> bool {
    let is_disguised = has_text_in_wrapper(part, source);
    if is_disguised {
        balance.disguised(&text.shown);
    }
    is_disguised
}

fn is_longer(text: &Text, part: &Part) -> Result<bool> {
    let mut source = text.open()?;
    Ok(source.seek(part.end.offset) && !source.peek(1).is_empty())
}

/// Records what `text` has of the part from `offset` on, if that is all of it or its start. Only with
/// `may_have_none` is the start of a first line, or nothing, enough.
fn enter_start(
    part: &Part,
    text: &Text,
    offset: u64,
    may_have_none: bool,
    balance: &mut Balance,
) -> Result<Fit> {
    let prepared = match text.prepared() {
        Ok(prepared) => prepared,
        Err(error) => {
            balance.unreadable(&text.shown, error);
            return Ok(Fit::Entered);
        }
    };
    let (mut outcome, mut source) = part.compare(&prepared, offset, Patience::UntilMismatch)?;
    let has_more = !source.peek(1).is_empty();
    let fits = outcome.is_whole || part.is_cut_by_the_end(&outcome, &mut source)?;
    if !fits || (source.offset() == offset && !may_have_none) {
        return Ok(Fit::Differs);
    }
    forget_unproven(text, balance);
    if !may_have_none {
        judge_wrapper(part, text, &mut source, balance);
    }
    if has_more {
        let message = format!("what it has from line {} on is not proven", outcome.reached.line);
        balance.findings.of_file(NewerLines, &text.shown, None, message);
    }
    let mut there = *part;
    (there.end, outcome.is_whole) = (outcome.reached, true);
    if there.end != there.start {
        there.enter(text, outcome, has_more, balance);
    }
    Ok(Fit::Entered)
}

fn enter_damaged(part: &Part, text: &Text, offset: u64, balance: &mut Balance) -> Result<()> {
    let (outcome, _) = part.compare(text, offset, Patience::ToTheEnd)?;
    forget_unproven(text, balance);
    part.enter(text, outcome, true, balance);
    Ok(())
}

/// Takes back what was said of the text's later lines, before their seals were looked at.
fn forget_unproven(text: &Text, balance: &mut Balance) {
    balance.findings.retract(|finding| {
        matches!(finding.kind, NewerLines | Unsealed) && finding.file.as_ref() == Some(&text.shown)
    });
}

/// Adds the files from place `earlier` on to the entries that they already have.
fn merge_files(earlier: usize, balance: &mut Balance) {
    let later = balance.files.split_off(earlier);
    let places: HashMap<_, _> =
        balance.files.iter().map(|file| file.file.clone()).zip(0..).collect();
    for file in later {
        let Some(own) = places.get(&file.file).map(|place: &usize| &mut balance.files[*place])
        else {
            balance.files.push(file);
            continue;
        };
        own.sealed_lines += file.sealed_lines;
        own.times = match (own.times.take(), file.times) {
            (Some(first), Some(last)) => Some(*first.start()..=*last.end()),
            (first, last) => first.or(last),
        };
        for span in file.proven {
            match own.proven.last_mut() {
                Some(last) if *span.start() <= last.end() + 1 => {
                    *last = *last.start()..=*span.end()
                }
                _ => own.proven.push(span),
            }
        }
    }
}
