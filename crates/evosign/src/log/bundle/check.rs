//! Checks a bundle with nothing but what the reader already trusts.
//!
//! Invariant: what a bundle says of its own span is not signed. So the result states the span that
//! was proven, and a reader must compare that with what was asked for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Bundle;
use super::span::{self, Lines, Rest};
use super::vouching::Seals;
use crate::log::theft::first_stolen;
use crate::log::verify::{FindingKind::*, Findings};
use crate::log::{Checkpoint, ProvenLine, Status, Verdict};
use crate::witness::Policy;
use crate::witness::parts::Cosigned;
use crate::{Result, Theft, TrustedKey, TrustedKeys, VerifyingKey, cores};

/// What the reader of a [`Bundle`] knows from elsewhere.
#[derive(Clone, Debug, Default)]
pub struct BundleCheck {
    checkpoints: Vec<Checkpoint>,
    policy: Option<Policy>,
    theft: Option<Theft>,
}

/// The outcome of a [`BundleCheck`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckedBundle {
    /// The key, the seals and the findings. Check its [`status`](Verdict::status).
    pub verdict: Verdict,
    /// What the lines are all of. `None` for a selection, which may leave out any line.
    pub coverage: Option<Coverage>,
    /// The lines that were sealed before any theft, a log at a time. Empty if the bundle is damaged.
    pub lines: Vec<ProvenLine>,
}

/// The logs and the span of which a bundle claims to have every line. A valid verdict confirms that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// The logs, by the paths at which they were sealed.
    pub paths: Vec<PathBuf>,
    /// The other logs that have lines in the span.
    pub left_out: Vec<PathBuf>,
    /// The time that the span's seals are dated from. `None` for the start of the chain.
    pub from: Option<Timestamp>,
    /// The time that they are dated before. `None` if the span simply ends with its last seal.
    pub to: Option<Timestamp>,
}

impl BundleCheck {
    /// Knows of no checkpoint, witness or theft.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a checkpoint, which the bundle's seals must lead up to if it is later than they are.
    #[must_use]
    pub fn checkpoint(mut self, checkpoint: Checkpoint) -> Self {
        self.checkpoints.push(checkpoint);
        self
    }

    /// Demands that a quorum of these witnesses has cosigned the seals.
    #[must_use]
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// States when the key was stolen. A time is placed by the checkpoints that were received, or
    /// cosigned, before it.
    #[must_use]
    pub fn stolen_at(self, theft: Theft) -> Self {
        Self { theft: Some(theft), ..self }
    }

    /// Runs the check. Tampering is a finding in the verdict. It is an error if the bundle is of none
    /// of `keys`.
    pub fn verify(&self, bundle: &Bundle, keys: &TrustedKeys) -> Result<CheckedBundle> {
        let trusted = keys.find(bundle.key)?;
        let (mut findings, mut lines) = (Findings::default(), Lines::new());
        let mut verdict = Verdict {
            fingerprint: Some(bundle.key),
            stolen_at: self.first_stolen(bundle, trusted)?,
            retired_at: trusted.retired_at(),
            ..Verdict::default()
        };
        let mut rest = Rest::default();
        if let Some(span) = &bundle.span {
            span::check_seals(span, &bundle.links, trusted.key(), &mut findings);
            span::check_opening(
                span,
                self.checkpoints.iter().filter(|it| it.key == bundle.key),
                &mut findings,
            );
            rest = span::read(span, &mut lines, &mut findings)?;
        }
        read_proofs(bundle, trusted.key(), &mut rest, &mut lines, &mut findings);
        for (&(id, number), (name, _)) in &rest.cut {
            if !lines.contains_key(&(name.serial, id, number)) {
                let message = "the line begins before the span, and is left out";
                findings.of_file(CutShort, &name.path, Some(number..=number), message);
            }
        }
        for line in lines.values().filter(|line| !line.text.ends_with(b"\n")) {
            findings.of_file(
                CutShort,
                &line.path,
                Some(line.number..=line.number),
                "the proof has no end of the line, so it may go on",
            );
        }
        self.check_vouchers(bundle, &mut verdict, &mut findings);

        let (mut lines, count): (Vec<_>, _) =
            (lines.into_values().collect(), findings.fault_count());
        let has_untrusted_line = lines.iter().any(|line| !verdict.trusts(line.period));
        lines.retain(|line| count == 0 && verdict.trusts(line.period));
        if findings.is_clean() && lines.is_empty() {
            findings.of_chain(NothingProven, "it has no line".to_owned());
        }
        verdict.findings = findings.into_list();
        for finding in verdict.findings.iter_mut().filter(|finding| {
            matches!(finding.kind, PastTheft | PastRetirement) && has_untrusted_line
        }) {
            finding.status = Status::Invalid;
        }
        verdict.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
        let coverage = bundle.span.as_ref().map(|span| Coverage {
            paths: span.paths.clone(),
            left_out: rest.left_out.iter().map(PathBuf::from).collect(),
            from: span.from,
            to: span.to,
        });
        Ok(CheckedBundle { verdict, coverage, lines })
    }

    fn first_stolen(&self, bundle: &Bundle, trusted: &TrustedKey) -> Result<Option<u64>> {
        first_stolen(trusted, self.theft, &self.checkpoints, |time| {
            let mut cosigned = Cosigned::new(bundle.key);
            bundle.notes.iter().for_each(|note| cosigned.add(note.clone()));
            cosigned.period_at(self.policy.as_ref()?, time)
        })
    }

    /// Holds the seals that the proof rests on against the theft, the checkpoints and the witnesses.
    fn check_vouchers(&self, bundle: &Bundle, verdict: &mut Verdict, findings: &mut Findings) {
        let whole = bundle
            .span
            .iter()
            .flat_map(|span| &span.seals)
            .map(|seal| (seal.period(), seal.header.time));
        let parts = bundle
            .lines
            .iter()
            .flat_map(|line| &line.parts)
            .map(|part| (part.signature.period, part.header.time));
        let (used, seals) =
            (whole.clone().chain(parts).collect::<BTreeSet<_>>(), Seals::of(bundle, findings));
        let Some((first, last)) = used.first().copied().zip(used.last().copied()) else { return };
        // A line's own proof may reach beyond a span, and must not seem to make that longer.
        let (from, to) = whole.clone().min().zip(whole.max()).unwrap_or((first, last));
        (verdict.periods, verdict.times) = (Some(from.0..=to.0), Some(from.1..=to.1));
        if let Some(stolen_at) = verdict.stolen_at.filter(|stolen_at| last.0 >= *stolen_at) {
            findings.of_chain(
                PastTheft,
                format!(
                    "the seals from {stolen_at} on are not known to precede the theft: no proof"
                ),
            );
        }
        if let Some(retired_at) = verdict.retired_at.filter(|retired_at| last.0 >= *retired_at) {
            let message =
                format!("the seals from {retired_at} on follow the key's retirement: no proof");
            findings.of_chain(PastRetirement, message);
        }

        let anchored = seals.anchored_by(&self.checkpoints, bundle.key, findings);
        let newest =
            self.checkpoints.iter().filter(|it| it.key == bundle.key).map(|it| it.period).max();
        let unanchored =
            used.iter().map(|(period, _)| *period).find(|period| !anchored.contains_key(period));
        verdict.anchored = used
            .iter()
            .map(|(period, _)| *period)
            .take_while(|period| Some(*period) != unanchored)
            .last();
        // With a stated theft, a seal's own period shows that it is the owner's.
        if let Some(period) =
            unanchored.filter(|period| Some(*period) <= newest && verdict.stolen_at.is_none())
        {
            findings.of_chain(
                Unanchored,
                format!("it does not lead from seal {period} to any of the later checkpoints"),
            );
        }

        let Some(policy) = &self.policy else { return };
        let witnessed = seals.witnessed_by(bundle, policy, findings);
        match used.iter().find(|(period, _)| !witnessed.contains_key(period)) {
            Some((period, _)) => findings.of_chain(
                Unwitnessed,
                format!(
                    "it has no quorum's cosignatures for seal {period}; check the policy, or use \
                     `log export` once the newest seal is reported"
                ),
            ),
            None => {
                verdict.witnessed = used
                    .iter()
                    .map(|(period, _)| witnessed[period])
                    .max()
                    .map(|time| (last.0, time))
            }
        }
    }
}

/// Adds the lines that have proofs of their own. Beside a span, a proof can only complete a cut line.
fn read_proofs(
    bundle: &Bundle,
    key: &VerifyingKey,
    rest: &mut Rest,
    lines: &mut Lines,
    findings: &mut Findings,
) {
    for (proof, verified) in
        bundle.lines.iter().zip(cores::map(&bundle.lines, |proof| proof.verify(key)))
    {
        let Ok(line) = verified.map(|verified| verified.content().clone()) else {
            findings.of_file(Altered, &proof.file.path, None, "a line is not what was sealed");
            continue;
        };
        let (number, is_span) = (line.number, bundle.span.is_some());
        let is_wanted = !is_span || rest.take_completed_by(proof, number);
        let is_new = lines.insert((proof.file.serial, proof.file.id(), number), line).is_none();
        if !is_wanted || !(is_span || is_new) {
            let message = "it has a proof of a line that does not belong to it";
            findings.of_file(Inserted, &proof.file.path, Some(number..=number), message);
        }
    }
}
