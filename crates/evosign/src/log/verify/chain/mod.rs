//! Walks the seals once, a segment at a time, and enters those that verify in the ledger.
//!
//! Invariant: each seal counts only by its own signature. A later seal vouches for nothing, since
//! it may be the thief's. A theft only marks seals as untrusted: they are checked all the same.

mod anchors;
mod plan;
mod stand_ins;
mod witnesses;

use jiff::Timestamp;

use super::Audit;
use super::ledger::{Book, Books, Ledger, Seal};
use super::span::Run;
use super::verdict::FindingKind::{self, *};
use super::verdict::{Findings, Verdict, VerifiedSeals};
use crate::hash::Hash;
use crate::key::is_before_theft;
use crate::log::format::entry::Entry;
use crate::log::format::hints::Hints;
use crate::log::format::record::{Header, Record, seal_hash};
use crate::log::format::segment::{self, Contents, Segment};
use crate::log::signatures::map_verified;
use crate::log::theft::first_stolen;
use crate::log::witnessed::leaf_of_seal;
use crate::log::{Checkpoint, clock};
use crate::{Error, Result, Theft, TrustedKey, TrustedKeys};
use plan::Plan;
use witnesses::Witnesses;

struct Walk<'a> {
    audit: &'a Audit,
    verdict: Verdict,
    findings: Findings,
    books: Books<'a>,
    plan: Plan,
    /// The time at which retention is judged.
    now: Timestamp,
    /// The last seal that verified, or that was followed by its hash.
    last_linked: Option<(u64, Hash)>,
    /// The checkpoints that have not been compared with a seal yet, the latest first.
    checkpoints: Vec<Checkpoint>,
    /// The period that should come next, once a seal has been seen.
    next: Option<u64>,
    /// The last seal that verified.
    last: Option<(u64, Hash, Header)>,
    /// A seal is dated at the end of the archive or later.
    reaches_until: bool,
    /// When the earliest checkpoint that matched was received. A thief cannot choose that time.
    first_anchor: Option<Timestamp>,
    /// The alarms so far, those of seals that are gone included.
    alarms: u64,
    /// When the audit began. Whether a seal is overdue is judged as of then, because seals made
    /// during a long audit are not read.
    audit_began: Timestamp,
    witnesses: Option<Witnesses<'a>>,
}

/// The verdict on the chain, what its seals demand, and the run if the audit is of a slice.
pub(super) type Walked<'a> = (Verdict, Books<'a>, Option<Run>);

/// With `may_skip`, the signatures that an earlier audit has verified are not checked.
pub(super) fn check<'a>(
    audit: &'a Audit,
    keys: &TrustedKeys,
    may_skip: bool,
) -> Result<Walked<'a>> {
    let mut checkpoints = audit.checkpoints.clone();
    checkpoints.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.period));
    let ((verdict, findings), audit_began) = (Default::default(), clock::now());
    let witnesses = audit.testimonies.first().map(|testimony| Witnesses::new(testimony, audit));
    let now = audit.until.unwrap_or(audit_began);
    let [files, journals, slice] =
        [Book::Files, Book::Journals, Book::Slice].map(|book| Ledger::new(audit, book, now));
    let segments = segment::list(&audit.seals)?;
    let mut walk = Walk {
        audit,
        verdict,
        findings,
        books: Books { files, journals, slice },
        plan: Plan::of(audit, &segments, may_skip)?,
        now,
        last_linked: None,
        checkpoints,
        next: None,
        last: None,
        reaches_until: false,
        first_anchor: None,
        alarms: 0,
        audit_began,
        witnesses,
    };
    let mut chain_key: Option<&TrustedKey> = None;
    for segment in walk.plan.needed(&segments) {
        let contents = match segment.read() {
            Err(error @ Error::NewerFormat { .. }) if walk.next.is_none() => return Err(error),
            Err(error @ (Error::NewerFormat { .. } | Error::Limit { .. })) => {
                walk.findings.of_file(SealDamaged, &segment.seals(), None, error.to_string());
                continue;
            }
            contents => contents?,
        };
        audit.progress.add(contents.len as u64);
        let claimed = contents.fingerprint();
        if chain_key.is_none()
            && let Some(trusted) = claimed.and_then(|key| keys.find(key).ok())
        {
            walk.begin(trusted)?;
            chain_key = Some(trusted);
        }
        let name = segment.seals();
        match (claimed, chain_key) {
            (Some(claimed), Some(trusted)) if claimed == trusted.key().fingerprint() => {
                walk.segment(trusted, segment, contents)?
            }
            (Some(claimed), _) => walk.findings.of_file(
                OtherChain,
                &name,
                None,
                format!(
                    "these seals claim key {claimed}, which is not the trusted key of this chain"
                ),
            ),
            (None, trusted) => {
                walk.findings.of_file(SealDamaged, &name, None, "its header is damaged");
                walk.segment(trusted.unwrap_or(&keys.keys()[0]), segment, contents)?;
            }
        }
    }
    walk.finish()
}

impl<'a> Walk<'a> {
    fn begin(&mut self, trusted: &TrustedKey) -> Result<()> {
        let (audit, key) = (self.audit, trusted.key().fingerprint());
        let testimony = audit.testimonies.first().filter(|it| it.key == key);
        let cosigned_before = |time| testimony.and_then(|it| it.all.period_at(&it.policy, time));
        self.verdict.stolen_at =
            first_stolen(trusted, audit.theft, &audit.checkpoints, cosigned_before)?;
        self.verdict.retired_at = trusted.retired_at();
        self.verdict.fingerprint = Some(key);
        Ok(())
    }

    fn segment(
        &mut self,
        trusted: &TrustedKey,
        segment: &Segment,
        contents: Contents,
    ) -> Result<()> {
        if self.verdict.fingerprint.is_none() {
            self.begin(trusted)?;
        }
        for offset in &contents.damage {
            self.findings.of_file(
                SealDamaged,
                &segment.seals(),
                None,
                format!("the bytes from offset {offset} are no seal"),
            );
        }
        if contents.torn {
            let message = "it ends in the middle of a seal: a write under way, a crash, or damage";
            self.findings.of_file(SealCut, &segment.seals(), None, message);
        }
        let (key, plan) = (trusted.key(), &self.plan);
        let hashes = map_verified(
            &contents.records,
            key,
            |period| plan.needs_signature(key.fingerprint(), period),
            |record, content| seal_hash(key.fingerprint(), record.period(), content),
        );
        let is_judged = contents.records.is_empty()
            || contents.records.iter().any(|record| plan.judged.contains(&record.period()));
        let hints =
            if is_judged { Hints::read(segment, &contents.records)? } else { Hints::default() };
        // Report damaged hints only if the seals are intact, since the hints are checked against
        // them.
        let is_whole = contents.damage.is_empty() && hashes.iter().all(Option::is_some);
        if hints.is_damaged && is_whole {
            self.findings.of_file(
                SealDamaged,
                &segment.hints(),
                None,
                "the seeds and hints in it are damaged",
            );
        }
        for (record, hash) in contents.records.iter().zip(hashes) {
            if !self.plan.linked.contains(&record.period()) {
                continue;
            }
            let Some(hash) = hash else {
                self.flag(
                    SealDamaged,
                    format_args!("the seal that claims period {} does not verify", record.period()),
                );
                self.next = self.next.map(|next| next + u64::from(next == record.period()));
                continue;
            };
            let follows_gap = self.last_linked.map_or(0, |(last, _)| last + 1) != record.period();
            if self.link(record, hash) {
                if self.plan.sliced.start < u64::MAX && record.period() < self.plan.sliced.end {
                    self.books.slice.learn(record);
                }
                if self.plan.judged.contains(&record.period()) {
                    self.judge_dates(record, hash);
                    self.enter(record, &hints, follows_gap)?;
                }
                if let Some(witnesses) = &mut self.witnesses {
                    let leaf =
                        leaf_of_seal(key.fingerprint(), &record.content(), &record.signature);
                    witnesses.add(record.period(), leaf);
                }
            }
        }
        Ok(())
    }

    /// Checks a verified seal against the one before it and against the checkpoints. Returns
    /// `false` if it is out of order: it must then stay out of the ledger.
    fn link(&mut self, record: &Record, hash: Hash) -> bool {
        let (period, header) = (record.period(), record.header);
        match self.next {
            Some(next) if period < next => {
                self.flag(
                    SealsReordered,
                    format_args!("seal {period} stands after seal {}", next - 1),
                );
                return false;
            }
            Some(next) if period > next => {
                self.flag(SealsMissing, format_args!("{} missing", seals(next, period - 1)))
            }
            _ => {}
        }
        if self
            .last_linked
            .is_some_and(|(last, previous)| last + 1 == period && header.previous != previous)
        {
            self.flag(
                OtherChain,
                format_args!("seal {period} follows another seal {} than the one here", period - 1),
            );
        }
        self.check_checkpoints(record, hash);
        (self.next, self.last_linked) = (Some(period + 1), Some((period, hash)));
        true
    }

    /// Puts a verified seal into the ledgers that it is for. A seal that only bounds a span is for none.
    fn enter(&mut self, record: &Record, hints: &Hints, follows_gap: bool) -> Result<()> {
        let period = record.period();
        let (details, is_trusted) = (hints.details(period), self.verdict.trusts(period));
        let mut seal = Seal { record, details, is_trusted, follows_gap };
        if self.plan.sliced.contains(&period) {
            seal.follows_gap |= period > 0 && period == self.plan.sliced.start;
            self.books.slice.add(&seal, &mut self.findings)?;
        } else if self.plan.run.is_none() {
            self.books.files.add(&seal, &mut self.findings)?;
            self.books.journals.add(&seal, &mut self.findings)?;
        } else {
            return Ok(());
        }
        self.note_alarms(record);
        Ok(())
    }

    /// Checks a verified seal's dates against those of the one before.
    fn judge_dates(&mut self, record: &Record, hash: Hash) {
        let (period, header) = (record.period(), record.header);
        if let Some((.., before)) =
            self.last.filter(|(.., before)| self.audit.is_too_long(before.time, header.time))
        {
            self.flag(
                Gap,
                format_args!(
                    "no seal from {} to {}, which is longer than allowed",
                    before.time, header.time
                ),
            );
        }
        let follows = |(last, previous, _): &(u64, Hash, Header)| {
            last + 1 == period && header.previous == *previous
        };
        if let Some((.., before)) = self.last.filter(follows) {
            if header.time < before.time {
                self.flag(
                    ClockStepped,
                    format_args!(
                        "the clock went back from {} to {} at seal {period}",
                        before.time, header.time
                    ),
                );
            } else if header.time > before.due {
                let (from, to) = (before.time, header.time);
                self.flag(
                    SealerOff,
                    format_args!(
                        "no seal from {from} to {to}: the sealer was off, or the clock stepped"
                    ),
                );
            }
        }

        let first = self.verdict.periods.as_ref().zip(self.verdict.times.as_ref());
        let (first_period, first_time) = first
            .map_or((period, header.time), |(periods, times)| (*periods.start(), *times.start()));
        (self.verdict.periods, self.verdict.times) =
            (Some(first_period..=period), Some(first_time..=header.time));
        self.reaches_until |= self
            .audit
            .until
            .is_some_and(|until| header.time >= until && !clock::is_in_future(header.time));
        (self.last, self.verdict.due) = (Some((period, hash, header)), Some(header.due));
    }

    fn note_alarms(&mut self, record: &Record) {
        let (period, time) = (record.period(), record.header.time);
        for entry in &record.entries {
            let (alarm, remark) = match entry {
                Entry::Alarm(concern) => (concern.clone().signed_in(period, time), String::new()),
                Entry::EarlierAlarms(count, last) if *count > self.alarms => {
                    let unseen = count - std::mem::replace(&mut self.alarms, count - 1);
                    (last.clone(), format!("; the last of {unseen} alarms in seals that are gone"))
                }
                Entry::Restored => {
                    self.flag(
                        SealCut,
                        format_args!(
                            "seal {} was put back from the key file, after a crash or damage",
                            period.saturating_sub(1)
                        ),
                    );
                    continue;
                }
                _ => continue,
            };
            self.alarms = self.alarms.saturating_add(1);
            let message = format!(
                "{} ({}, in seal {} of {:.0}{remark})",
                alarm.message, alarm.kind, alarm.period, alarm.time
            );
            match &alarm.file {
                Some(file) => self.findings.of_file(Alarm, file, None, message),
                None => self.findings.of_chain(Alarm, message),
            }
        }
    }

    fn finish(mut self) -> Result<Walked<'a>> {
        while let Some(checkpoint) = self.checkpoints.pop() {
            self.mismatch(checkpoint, "the chain ends before it");
        }
        match (self.verdict.periods.clone(), self.last) {
            (Some(periods), Some((last, seal, header))) => {
                if self.plan.run.is_some() {
                    self.check_opening(*periods.start());
                } else {
                    self.check_start(*periods.start());
                    let checkpoint = |key| Checkpoint {
                        key,
                        period: last,
                        seal,
                        time: header.time,
                        received: Some(self.audit_began),
                    };
                    self.verdict.verified = self.verdict.fingerprint.map(|key| VerifiedSeals {
                        first: *periods.start(),
                        last: checkpoint(key),
                    });
                }
                if let Some(stolen_at) = self.verdict.stolen_at
                    && !is_before_theft(last, Some(stolen_at))
                {
                    let why = match self.audit.theft {
                        Some(Theft::Time(_)) => {
                            "not shown to precede the theft by a checkpoint that was received or cosigned before it"
                        }
                        _ => "from after the theft",
                    };
                    self.flag(
                        PastTheft,
                        format_args!("{} {why}: no proof", seals(stolen_at, last)),
                    );
                }
                if let Some(retired_at) = self.verdict.retired_at.filter(|period| last >= *period) {
                    let seals = seals(retired_at, last);
                    self.flag(
                        PastRetirement,
                        format_args!("{seals} from after the key's retirement: no proof"),
                    );
                }
                self.check_end(last, header);
            }
            _ => self.flag(Unanchored, format_args!("there is no seal that verifies")),
        }
        if let Some(witnesses) = self.witnesses.take() {
            witnesses.finish(&mut self.verdict, &mut self.findings);
        }
        self.verdict.findings = self.findings.into_list();
        let policy = self.books.slice.policy.as_ref().or(self.books.files.policy.as_ref());
        self.verdict.host = policy.map(|policy| policy.host.clone());
        self.books.files.close();
        Ok((self.verdict, self.books, self.plan.run))
    }

    fn flag(&mut self, kind: FindingKind, message: std::fmt::Arguments) {
        self.findings.of_chain(kind, message.to_string());
    }
}

fn seals(first: u64, last: u64) -> String {
    if first == last { format!("seal {first} is") } else { format!("seals {first} to {last} are") }
}
