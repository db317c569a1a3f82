//! Accounts for every sealed file and every given one.

use std::ops::RangeInclusive;
use std::path::Path;

use jiff::Timestamp;

use super::Audit;
use super::catalog::{Catalog, SealedFile};
use super::compare::compare;
use super::pairing::{self, Pairing};
use super::verdict::FindingKind::{self, *};
use super::verdict::{Findings, ProvenFile, Verdict};
use crate::log::logs::{Listed, Listing, is_same_log, unrotated};
use crate::log::source::Source;
use crate::{Error, Result};

struct Accounts<'a> {
    audit: &'a Audit,
    catalog: &'a Catalog,
    proven: Vec<ProvenFile>,
    findings: Findings,
}

pub(super) fn check(
    audit: &Audit,
    catalog: &Catalog,
    listing: &Listing,
    chain: &Verdict,
) -> Result<(Vec<ProvenFile>, Findings)> {
    let (sealed, given) = (&catalog.files[..], &listing.files[..]);
    let expiry = |(index, file): (usize, &SealedFile)| {
        audit.has_expired(
            &file.path,
            if catalog.is_undated(index) { Timestamp::MAX } else { file.newest },
        )
    };
    let expiries: Vec<_> = sealed.iter().enumerate().map(expiry).collect();
    let expired: Vec<_> = expiries.iter().map(|expiry| *expiry == Some(true)).collect();
    let pairing = Pairing::new(sealed, listing, &expired)?;
    let mut accounts =
        Accounts { audit, catalog, proven: Vec::new(), findings: Findings::default() };
    accounts.unreadable(listing, chain)?;

    for (index, file) in sealed.iter().enumerate().filter(|(_, file)| file.end.offset > 0) {
        if let Some(found) = pairing.found[index] {
            // Of several that one file holds, only the longest can say what is not sealed.
            let holders = (0..sealed.len()).filter(|other| pairing.found[*other] == Some(found));
            let is_longest = holders.max_by_key(|other| sealed[*other].end.offset) == Some(index);
            accounts.compare(file, &given[found], is_longest)?;
        } else {
            let is_given = audit.logs.covers(listing, &file.path)
                || pairing.stands_at.contains(&Some(&file.path));
            accounts.absent(file, expiries[index], is_given);
        }
    }

    let has_been_rotated = |log: &Path| {
        let newest = sealed.iter().rposition(|sealed| sealed.path == log);
        newest.is_some_and(|newest| {
            pairing.found[newest].is_none_or(|found| given[found].path != log)
        })
    };
    for (index, file) in given.iter().enumerate().filter(|(index, _)| !pairing.is_taken(*index)) {
        if let Some(original) =
            pairing.holds[index].iter().max_by_key(|index| sealed[**index].end.offset)
        {
            accounts.compare(&sealed[*original], file, true)?;
            continue;
        }
        let last_seal = chain.times.as_ref().map_or(i128::MAX, |times| times.end().as_nanosecond());
        let is_rotated_since = i128::from(file.stamp.modified_nanos) >= last_seal
            && unrotated(&file.path).is_some_and(|log| has_been_rotated(&log));
        accounts.unpaired(file, pairing.stands_at[index].is_some() || is_rotated_since)?;
    }
    Ok((accounts.proven, accounts.findings))
}

impl Accounts<'_> {
    /// A named file that is not there is an error, unless seals show that it should be.
    fn unreadable(&mut self, listing: &Listing, chain: &Verdict) -> Result<()> {
        for skipped in &listing.skipped {
            let path = &skipped.path;
            let is_sealed =
                self.catalog.files.iter().any(|sealed| sealed.path.file_name() == path.file_name());
            let is_named = self.audit.logs.paths.contains(path);
            if is_named
                && (path.exists() || !(is_sealed || chain.status() == super::Status::Invalid))
            {
                return Err(Error::io("read", path)(std::io::Error::other(skipped.reason.clone())));
            }
            self.findings.of_file(Skipped, path, None, &skipped.reason);
        }
        Ok(())
    }

    fn compare(&mut self, sealed: &SealedFile, given: &Listed, reports_rest: bool) -> Result<()> {
        let (file, last_line) = (&given.shown, sealed.end.last_line());
        let mut source = pairing::open(given)?;
        let mut outcome = compare(
            &mut source,
            self.catalog.chunks(sealed),
            sealed.end.offset,
            &self.audit.progress,
        )?;
        let rest = count_lines(&mut source);
        match source.error.take() {
            Some(error) if !source.is_compressed() => return Err(Error::io("read", file)(error)),
            Some(error) => self.findings.of_file(
                Altered,
                file,
                None,
                format!("it does not decompress to its end: {error}"),
            ),
            None => {}
        }
        if !is_same_log(&sealed.path, &given.path) {
            self.findings.of_file(
                Moved,
                file,
                None,
                format!("it was sealed as {}", sealed.path.display()),
            );
        }
        outcome.damage.report(file, &mut self.findings);
        if let Some((lines, time)) = outcome.pruned {
            let (kind, why) = match self.audit.has_expired(&sealed.path, time) {
                Some(true) => (Expired, "as their retention allows"),
                Some(false) => (Lost, "before their retention ran out"),
                None => (Pruned, "and no retention is stated"),
            };
            self.findings.of_file(
                kind,
                file,
                Some(lines),
                format!("their seals are pruned, {why}"),
            );
        }
        for lines in outcome.late.0 {
            self.findings.of_file(
                SealedLate,
                file,
                Some(lines),
                "already there when this chain began, and proven only from then on",
            );
        }
        if rest > 0 {
            if sealed.end.mid_line {
                outcome.unproven.add(last_line..=last_line);
            }
            let lines = sealed.end.line..=sealed.end.line + rest - 1;
            reports_rest.then(|| {
                self.findings.of_file(
                    NewerLines,
                    file,
                    Some(lines),
                    "after this file's last seal, and not proven",
                )
            });
        }
        self.proven.push(ProvenFile {
            file: file.clone(),
            sealed_as: sealed.path.clone(),
            sealed_lines: last_line,
            proven: outcome.unproven.complement(last_line),
            times: outcome.times,
        });
        Ok(())
    }

    fn absent(&mut self, sealed: &SealedFile, has_expired: Option<bool>, is_given: bool) {
        let (kind, why) = match (has_expired, is_given) {
            (Some(true), _) => (Expired, "is gone, as its retention allows"),
            (Some(false), _) => {
                (Lost, "is in no given file, although its retention has not run out")
            }
            (None, true) => (Missing, "is gone from this path and is in no other given file"),
            (None, false) => (NotGiven, "was not given"),
        };
        let until = if sealed.newest > Timestamp::MIN {
            format!(" until {}", sealed.newest)
        } else {
            String::new()
        };
        self.note(
            kind,
            &sealed.path,
            sealed.first_line..=sealed.end.last_line(),
            format!("a file written here{until} {why}"),
        );
    }

    fn unpaired(&mut self, given: &Listed, is_successor: bool) -> Result<()> {
        let mut source = pairing::open(given)?;
        let lines = count_lines(&mut source);
        if !source.is_compressed()
            && let Some(error) = source.error.take()
        {
            return Err(Error::io("read", &given.shown)(error));
        }
        let is_being_packed = source.error.is_some() && given.path.with_extension("").exists();
        match (is_being_packed, is_successor) {
            (true, _) => {
                self.findings.of_file(Skipped, &given.shown, None, "it is still being compressed")
            }
            _ if lines == 0 && source.error.is_none() => {}
            (_, true) => self.note(
                NewerLines,
                &given.shown,
                1..=lines,
                "this file is newer than the last seal, and not proven".to_owned(),
            ),
            (_, false) => self.note(
                Unsealed,
                &given.shown,
                1..=lines,
                "no trusted seal covers this file".to_owned(),
            ),
        }
        Ok(())
    }

    fn note(
        &mut self,
        kind: FindingKind,
        file: &Path,
        lines: RangeInclusive<u64>,
        message: String,
    ) {
        self.findings.of_file(kind, file, Some(lines).filter(|lines| !lines.is_empty()), message);
    }
}

fn count_lines(source: &mut Source) -> u64 {
    let (mut lines, mut mid_line) = (0, false);
    while let bytes @ [.., last] = source.peek(256 << 10) {
        (lines, mid_line) =
            (lines + memchr::memchr_iter(b'\n', bytes).count() as u64, *last != b'\n');
        let len = bytes.len() as u64;
        source.skip(len);
    }
    lines + u64::from(mid_line)
}
