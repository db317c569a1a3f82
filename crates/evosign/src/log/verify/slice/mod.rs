//! Judges parts of logs: the lines of a span of time, journal files, and lines after `--until`.
//!
//! Unlike `accounts`, this asks only whether certain sealed lines are there, and does not account
//! for the other lines of the given files.

mod files;
mod joined;
mod joining;
mod journals;
mod later;
mod part;

use super::Audit;
use super::balance::Balance;
use super::ledger::{Book, Books, Ledger};
use super::span::Run;
use super::verdict::FindingKind::*;
use super::verdict::Verdict;
use crate::Result;
use crate::log::journal;
use crate::log::logs::Listing;
use crate::log::policy::Standing;
use crate::log::skip::Reason;
use files::{Candidates, Reach};
use journals::Journals;
use part::Part;

/// Demands all that `ledger` has of the seals in `run`. No retention excuses anything.
pub(super) fn check_run(
    audit: &Audit,
    ledger: &Ledger,
    run: &Run,
    listing: &Listing,
) -> Result<Balance> {
    let mut balance = Balance::default();
    for own in listing.left_out.iter().filter(|own| own.reason == Reason::Unreadable) {
        let kind = if own.is_absent() { Skipped } else { Unreadable };
        balance.findings.of_file(kind, &own.shown, None, own.words());
    }
    let mut parts = Part::all(audit, ledger, Book::Slice);
    if audit.is_joined {
        joined::check(audit, run, &parts, listing, &mut balance)?;
        return Ok(balance);
    }
    // Longer logs choose first, since a short log may match the start of a longer one's file.
    parts.sort_by_key(|part| std::cmp::Reverse(part.end.offset));
    let (mut candidates, journals) =
        (Candidates::new(ledger, listing), Journals::list(listing, &mut balance));
    let mut absent = Vec::new();
    for part in &parts {
        if !ledger.known.contains_key(&part.sealed().name().id()) {
            part.note_absence(SealDamaged, "are of a file that no seal names", &mut balance);
        } else if part.first_checkable()?.is_none() {
            let is_kept = part.chunks().any(|sealed| sealed.is_ok_and(|sealed| sealed.is_kept));
            part.note_absence(
                if is_kept { Lost } else { Pruned },
                "have had their seals pruned",
                &mut balance,
            );
        } else if journal::id_in(part.home())
            .map(|id| journals.enter(part, &id, &mut balance))
            .transpose()?
            != Some(true)
        {
            absent.push(part);
        }
    }
    let is_demanded = |part: &Part, candidates: &Candidates| {
        let is_given = match journal::id_in(part.home()) {
            Some(_) => journals.are_given(),
            None => candidates.could_have(part),
        };
        is_given || !audit.only.is_empty()
    };
    for reach in Reach::IN_ORDER {
        for part in std::mem::take(&mut absent) {
            // Another log may have the same lines by chance, so only look there to explain a fault.
            let is_fault = is_demanded(part, &candidates) && !part.is_ephemeral();
            let is_sought =
                journal::id_in(part.home()).is_none() && (reach != Reach::OtherLogs || is_fault);
            if !(is_sought && candidates.find(part, reach, &mut balance)?) {
                absent.push(part);
            }
        }
    }
    for part in absent {
        let (kind, why) = match ledger.standing(part.log) {
            _ if balance.findings.has(Unreadable) => (Unreadable, "may be in what cannot be read"),
            Standing::Ephemeral => {
                (NotGiven, "are in no given file. They were sealed as ephemeral")
            }
            _ if candidates.has_given_up(part) => {
                (NotGiven, "are not at their path, and there are too many other files to search")
            }
            _ if is_demanded(part, &candidates) => (Missing, "are in no given file"),
            _ => (NotGiven, "were not given. To leave them out, use --only"),
        };
        part.note_absence(kind, why, &mut balance);
    }
    candidates.enter_all(&mut balance);
    Ok(balance)
}

/// Completes the `balance` of a whole chain's files.
pub(super) fn check_journals_and_later_lines(
    audit: &Audit,
    books: &Books,
    listing: &Listing,
    chain: &Verdict,
    balance: &mut Balance,
) -> Result<()> {
    let journals = Journals::list_if_sealed(listing, books, balance);
    journals.check(audit, books, listing, chain, balance)?;
    later::check(
        &Part::all(audit, &books.slice, Book::Slice),
        &books.slice,
        listing,
        &journals,
        balance,
    )
}
