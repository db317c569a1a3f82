//! The audit of one chain, from its seals to its files.

use std::time::Duration;

use super::balance::Balance;
use super::holding::Holding;
use super::ledger::{Book, Books, Ledger};
use super::verdict::{Status, Verdict};
use super::{Audit, accounts, chain, slice};
use crate::log::assembly::Assembly;
use crate::log::format::place::{FileId, FileName};
use crate::log::logs::Listing;
use crate::log::{ProvenLine, clock};
use crate::{Error, Result, TrustedKeys};

/// A verdict, and what it takes to read the lines that it proves.
pub(in crate::log) struct Examined<'a> {
    pub(in crate::log) verdict: Verdict,
    pub(in crate::log) holdings: Vec<Holding>,
    /// Why the audit is not complete. A fault that was found anyway matters more.
    pub(in crate::log) refusal: Option<Error>,
    books: Books<'a>,
}

impl<'a> Examined<'a> {
    pub(in crate::log) fn of(
        audit: &'a Audit,
        keys: &TrustedKeys,
        most_looks: usize,
    ) -> Result<Self> {
        // The seals are read first, so that a log that grows meanwhile has all that they cover.
        let mut walked = chain::check(audit, keys, true)?;
        if audit.earlier.is_some() && walked.0.status() == Status::Invalid {
            // The chain may not be the one whose signatures were verified.
            walked = chain::check(audit, keys, false)?;
        }
        let (mut verdict, books, run) = walked;
        let look = |listing: &Listing| match &run {
            Some(run) => slice::check_run(audit, &books.slice, run, listing),
            None => {
                let mut balance = accounts::check(audit, &books.files, listing, &verdict)?;
                slice::check_journals_and_later_lines(
                    audit,
                    &books,
                    listing,
                    &verdict,
                    &mut balance,
                )?;
                Ok(balance)
            }
        };
        let (mut listing, mut looks) = (audit.logs.list(&audit.seals), 1);
        let mut balance = look(&listing)?;
        while looks < most_looks && !balance.findings.is_clean() {
            clock::sleep(Duration::from_millis(50));
            let earlier = std::mem::replace(&mut listing, audit.logs.list(&audit.seals));
            if has_only_grown(&earlier, &listing) && !balance.has_raced {
                break;
            }
            (balance, looks) = (look(&listing)?, looks + 1);
        }

        let Balance { files, findings, ephemeral_deleted, refusal, mut holdings, .. } = balance;
        (verdict.files, verdict.ephemeral_deleted) = (files, ephemeral_deleted);
        verdict.findings.extend(findings.into_list());
        // A rotation under way leaves a log in two files.
        holdings.sort_by_key(|holding| (holding.name.serial, holding.book));
        holdings.dedup_by_key(|holding| (holding.book, holding.log));
        Ok(Self { verdict, holdings, refusal, books })
    }

    pub(in crate::log) fn ledger(&self, holding: &Holding) -> &Ledger<'a> {
        match holding.book {
            Book::Files => &self.books.files,
            Book::Journals => &self.books.journals,
            Book::Slice => &self.books.slice,
        }
    }

    /// The name of any file that a seal of the slice has a chunk of.
    pub(in crate::log) fn name_of(&self, file: &FileId) -> Option<FileName> {
        self.books.slice.known.get(file).map(|file| file.name.clone())
    }

    /// Calls `visit` with each proven line, a log at a time.
    pub(super) fn read_lines(
        &self,
        visit: &mut impl FnMut(&ProvenLine) -> Result<()>,
    ) -> Result<()> {
        for of_one_log in self.holdings.chunk_by(|a, b| a.name == b.name) {
            let mut assembly = Assembly::new(&of_one_log[0].name);
            let mut if_proven = |line: &ProvenLine| {
                let is_proven = of_one_log.iter().any(|holding| holding.is_proven(line.number));
                if is_proven { visit(line) } else { Ok(()) }
            };
            for holding in of_one_log {
                holding.read_chunks(self.ledger(holding), |sealed, bytes| match bytes {
                    Some(bytes) if sealed.is_trusted => assembly.add(
                        &sealed.chunk,
                        (sealed.period, sealed.time),
                        bytes,
                        &mut if_proven,
                    ),
                    None if self.verdict.status() != Status::Invalid
                        && holding.is_proven(*sealed.chunk.lines().start()) =>
                    {
                        Err(Error::io("read", &holding.text.shown)(std::io::Error::other(
                            "it has changed since it was verified",
                        )))
                    }
                    _ => Ok(()),
                })?;
            }
            assembly.unfinished().map_or(Ok(()), if_proven)?;
        }
        Ok(())
    }
}

/// Whether nothing has happened between two listings but that logs were written to.
fn has_only_grown(before: &Listing, after: &Listing) -> bool {
    before.files.len() == after.files.len()
        && before.files.iter().zip(&after.files).all(|(before, after)| {
            let is_live = || crate::log::names::unrotated(&after.path).is_none();
            let has_grown =
                before.stamp.is_same_file(&after.stamp) && before.stamp.len <= after.stamp.len;
            before.path == after.path && (before.stamp == after.stamp || (has_grown && is_live()))
        })
}
