//! Walks the seals once, a segment at a time, and enters those that verify in the ledger.
//!
//! Invariant: each seal counts only by its own signature. A later seal vouches for nothing, since
//! it may be the thief's. A theft only marks seals as untrusted: they are checked all the same.

mod anchors;
mod witnesses;

use jiff::Timestamp;

use super::Audit;
use super::ledger::{Ledger, Seal};
use super::verdict::FindingKind::{self, *};
use super::verdict::{Findings, Verdict};
use crate::hash::Hash;
use crate::key::{Purpose, is_before_theft};
use crate::log::format::entry::Entry;
use crate::log::format::hints::Hints;
use crate::log::format::record::{Header, Record, seal_hash};
use crate::log::format::segment::{self, Contents, Segment};
use crate::log::witnessed::leaf_of_seal;
use crate::log::{Checkpoint, clock};
use crate::scheme::construction::Vouched;
use crate::{Error, Result, Theft, TrustedKey, TrustedKeys, cores};
use witnesses::Witnesses;

/// Seals that one core checks in a row, remembering the certificate that they share.
const RUN: usize = 64;

struct Walk<'a> {
    audit: &'a Audit,
    verdict: Verdict,
    findings: Findings,
    ledger: Ledger<'a>,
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

pub(super) fn check<'a>(audit: &'a Audit, keys: &TrustedKeys) -> Result<(Verdict, Ledger<'a>)> {
    let mut checkpoints = audit.checkpoints.clone();
    checkpoints.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.period));
    let ((verdict, findings), audit_began) = (Default::default(), clock::now());
    let theft = match audit.theft {
        Some(Theft::Time(time)) => Some(time),
        _ => None,
    };
    let witnesses =
        audit.testimony.as_ref().map(|it| Witnesses::new(it, &audit.seals, audit.until, theft));
    let mut walk = Walk {
        audit,
        verdict,
        findings,
        ledger: Ledger::new(audit, audit.until.unwrap_or(audit_began)),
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
    for segment in segment::list(&audit.seals)? {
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
                walk.segment(trusted, &segment, contents)?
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
                walk.segment(trusted.unwrap_or(&keys.keys()[0]), &segment, contents)?;
            }
        }
    }
    walk.finish()
}

impl<'a> Walk<'a> {
    fn begin(&mut self, trusted: &TrustedKey) -> Result<()> {
        let mut trusted = trusted.clone();
        match self.audit.theft {
            Some(Theft::Time(time)) => {
                trusted.record_theft(Theft::Period(self.first_period_after(time, &trusted)))?
            }
            Some(theft) => trusted.record_theft(theft)?,
            None => {}
        }
        self.verdict.stolen_at = trusted.stolen_at();
        self.verdict.fingerprint = Some(trusted.key().fingerprint());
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
        let key = trusted.key();
        let runs: Vec<_> = contents.records.chunks(RUN).collect();
        let hashes = cores::map(&runs, |run| {
            let mut vouched = Vouched::default();
            let verified = |record: &Record| {
                let content = record.content();
                let checked =
                    key.check_in_sequence(Purpose::Log, &content, &record.signature, &mut vouched);
                checked.ok().map(|()| seal_hash(key.fingerprint(), record.period(), &content))
            };
            run.iter().map(verified).collect::<Vec<_>>()
        });
        let hints = Hints::read(segment, &contents.records)?;
        // Report damaged hints only if the seals are intact, since the hints are checked against
        // them.
        let is_whole = contents.damage.is_empty() && hashes.iter().flatten().all(Option::is_some);
        if hints.is_damaged && is_whole {
            self.findings.of_file(
                SealDamaged,
                &segment.hints(),
                None,
                "the seeds and hints in it are damaged",
            );
        }
        for (record, hash) in contents.records.iter().zip(hashes.into_iter().flatten()) {
            let Some(hash) = hash else {
                self.flag(
                    SealDamaged,
                    format_args!("the seal that claims period {} does not verify", record.period()),
                );
                self.next = self.next.map(|next| next + u64::from(next == record.period()));
                continue;
            };
            let follows_gap = self.last.map_or(0, |(last, ..)| last + 1) != record.period();
            if self.link(record, hash) {
                let is_trusted = is_before_theft(record.period(), self.verdict.stolen_at);
                let seal = Seal {
                    record,
                    details: hints.details(record.period()),
                    is_trusted,
                    follows_gap,
                };
                self.ledger.add(&seal, &mut self.findings)?;
                self.note_alarms(record);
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
        if let Some((_, previous, before)) = self.last.filter(|(last, ..)| last + 1 == period) {
            if header.previous != previous {
                self.flag(
                    OtherChain,
                    format_args!(
                        "seal {period} follows another seal {} than the one here",
                        period - 1
                    ),
                );
            } else if header.time < before.time {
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
        self.check_checkpoints(record, hash);

        let first = self.verdict.periods.as_ref().zip(self.verdict.times.as_ref());
        let (first_period, first_time) = first
            .map_or((period, header.time), |(periods, times)| (*periods.start(), *times.start()));
        (self.verdict.periods, self.verdict.times) =
            (Some(first_period..=period), Some(first_time..=header.time));
        self.reaches_until |= self
            .audit
            .until
            .is_some_and(|until| header.time >= until && !clock::is_in_future(header.time));
        (self.next, self.last, self.verdict.due) =
            (Some(period + 1), Some((period, hash, header)), Some(header.due));
        true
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

    fn finish(mut self) -> Result<(Verdict, Ledger<'a>)> {
        while let Some(checkpoint) = self.checkpoints.pop() {
            self.mismatch(checkpoint, "the chain ends before it");
        }
        match (self.verdict.periods.clone(), self.last) {
            (Some(periods), Some((last, _, header))) => {
                self.check_start(*periods.start());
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
                self.check_end(header);
            }
            _ => self.flag(Unanchored, format_args!("there is no seal that verifies")),
        }
        if let Some(witnesses) = self.witnesses.take() {
            witnesses.finish(&mut self.verdict, &mut self.findings);
        }
        self.verdict.findings = self.findings.into_list();
        self.verdict.host = self.ledger.policy.as_ref().map(|policy| policy.host.clone());
        self.ledger.close();
        Ok((self.verdict, self.ledger))
    }

    fn flag(&mut self, kind: FindingKind, message: std::fmt::Arguments) {
        self.findings.of_chain(kind, message.to_string());
    }
}

fn seals(first: u64, last: u64) -> String {
    if first == last { format!("seal {first} is") } else { format!("seals {first} to {last} are") }
}
