//! Checking seals, and the proofs of single lines.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use evosign::log::{self, Audit, Checkpoint, LineProof};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{retentions, select};
use crate::convert::{Bytes, Several, Span, StolenAt, Text, Time};
use crate::errors::{Result, warn};
use crate::public::Keys;
use crate::record::record;

record!("evosign.log", Verdict {
    status: String,
    fingerprint: Option<String>,
    periods: Option<(u64, u64)>,
    due: Option<Time>,
    stolen_at: Option<u64>,
    assumes_sealer_ran: bool,
    files: Vec<ProvenFile>,
    findings: Vec<Finding>,
    host: Option<String>,
    ephemeral_deleted: u64,
}
    fn __bool__(&self) -> bool {
        self.status == log::Status::Valid.to_string()
    }
);

record!("evosign.log", ProvenFile {
    file: PathBuf,
    sealed_as: PathBuf,
    sealed_lines: u64,
    proven: Vec<(u64, u64)>,
});

record!("evosign.log", Finding {
    kind: String,
    status: String,
    file: Option<PathBuf>,
    lines: Option<(u64, u64)>,
    message: String,
});

record!(
    "evosign.log",
    ProvenLine {
        text: Bytes,
        number: u64,
        path: PathBuf,
        period: u64,
        claimed_time: Time,
        sealed_late: bool,
    }
);

/// Checks logs against their seals. The verdict is true only if it is valid.
#[pyfunction]
#[pyo3(signature = (
    keys, seals, logs, *, checkpoints=Several::default(), keep=None, until=None, stolen_at=None,
    include=Several::default(), exclude=Several::default(), max_gap=None,
    require=Several::default(), fail_on=Several::default(),
))]
#[expect(clippy::too_many_arguments, reason = "they are keywords")]
pub(super) fn verify(
    py: Python,
    keys: Keys,
    seals: PathBuf,
    logs: Several<PathBuf>,
    checkpoints: Several<Text>,
    keep: Option<Bound<PyDict>>,
    until: Option<Time>,
    stolen_at: Option<StolenAt>,
    include: Several<String>,
    exclude: Several<String>,
    max_gap: Option<Span>,
    require: Several<String>,
    fail_on: Several<String>,
) -> Result<Verdict> {
    let mut audit = Audit::new(seals, select(logs.0, include, exclude)?);
    for text in checkpoints.0 {
        audit = Checkpoint::parse_all(&text.0)?.into_iter().fold(audit, Audit::checkpoint);
    }
    for (pattern, duration) in retentions(keep)? {
        audit = audit.keep(&pattern, duration)?;
    }
    for pattern in require.0 {
        audit = audit.require(&pattern)?;
    }
    for kind in fail_on.0 {
        audit = audit.fail_on(kind.parse()?);
    }
    if let Some(time) = until {
        audit = audit.until(time.0);
    }
    if let Some(theft) = stolen_at {
        audit = audit.stolen_at(theft.0);
    }
    if let Some(gap) = max_gap {
        audit = audit.max_gap(gap.0);
    }
    let verdict = py.detach(|| audit.verify(&keys.0))?;
    let signer = verdict.fingerprint.and_then(|fingerprint| keys.0.find(fingerprint).ok());
    warn(py, signer.and_then(|signer| signer.key().scheme().weakness()))?;
    Ok(verdict.into())
}

/// Makes a proof that line number `line` (from 1) of `log` was sealed. It reveals no other line.
#[pyfunction]
pub(super) fn prove(py: Python, seals: PathBuf, log: PathBuf, line: u64) -> Result<String> {
    Ok(py.detach(|| log::prove(seals, log, line))?.to_string())
}

/// Checks a proof from `prove`, and returns its line. Raises unless one of `keys` sealed the line
/// before any theft.
#[pyfunction]
pub(super) fn verify_proof(py: Python, proof: Text, keys: Keys) -> Result<ProvenLine> {
    let proof = LineProof::parse(&proof.0)?;
    let verified = py.detach(|| keys.0.verify_line(&proof))?;
    warn(py, verified.signer().key().scheme().weakness())?;
    let line = verified.content();
    Ok(ProvenLine {
        text: Bytes(line.text.clone()),
        number: line.number,
        path: line.path.clone(),
        period: verified.period(),
        claimed_time: Time(line.claimed_time),
        sealed_late: line.sealed_late,
    })
}

impl From<log::Verdict> for Verdict {
    fn from(verdict: log::Verdict) -> Self {
        let file = |file: log::ProvenFile| ProvenFile {
            file: file.file,
            sealed_as: file.sealed_as,
            sealed_lines: file.sealed_lines,
            proven: file.proven.into_iter().map(RangeInclusive::into_inner).collect(),
        };
        let finding = |finding: log::Finding| Finding {
            kind: finding.kind.to_string(),
            status: finding.status.to_string(),
            file: finding.file,
            lines: finding.lines.map(RangeInclusive::into_inner),
            message: finding.message,
        };
        Self {
            status: verdict.status().to_string(),
            fingerprint: verdict.fingerprint.map(|fingerprint| fingerprint.to_string()),
            periods: verdict.periods.map(RangeInclusive::into_inner),
            due: verdict.due.map(Time),
            stolen_at: verdict.stolen_at,
            assumes_sealer_ran: verdict.assumes_sealer_ran,
            files: verdict.files.into_iter().map(file).collect(),
            findings: verdict.findings.into_iter().map(finding).collect(),
            host: verdict.host,
            ephemeral_deleted: verdict.ephemeral_deleted,
        }
    }
}
