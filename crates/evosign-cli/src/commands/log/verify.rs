//! `evosign log verify`.

use std::path::PathBuf;
use std::time::Duration;

use evosign::log::{self, Audit, AuditState, FindingKind, Verdict};
use evosign::text::{parse_duration, parse_time};
use evosign::witness::parts::Record;
use evosign::{Theft, Timestamp, TrustedKeys};
use evosign_sys::NewFile;
use evosign_witness::client::gather_testimony;
use serde_json::json;

use super::{LogsArgs, SliceArgs, checkpoint, parse_retention, verdict};
use crate::failure::{Failure, Result, Status};
use crate::report::Report;
use crate::witnessing::{ASSUMPTION, NOTHING_BEFORE, check_has_come, read_policy};
use crate::{describe, input, meter, say};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: PathBuf,

    /// The folder of seals. For a host that was reinstalled, give each of its chains, the oldest first
    #[arg(long, value_name = "DIR", required = true)]
    seals: Vec<PathBuf>,

    #[command(flatten)]
    slice: SliceArgs,

    /// The auditor's own record of the seals that are verified, so that only newer signatures are
    /// checked. It acts as a checkpoint, and each audit that passes updates it
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,

    /// A file of checkpoints, kept on another host. Each must match a seal, which shows up seals
    /// that were removed or replaced
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,

    /// Accept that matching logs are deleted this long after their last line. Overrides the
    /// retention recorded in the seals. Example: 'auth.log=20d'
    #[arg(long, value_name = "PATTERN=DURATION", value_parser = parse_retention)]
    keep: Vec<(String, Duration)>,

    /// For an archived copy: verify as of this time, not now. A seal dated then or later is needed.
    /// Lines that were sealed later are checked if they are there
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "to")]
    until: Option<Timestamp>,

    /// The key was stolen: trust no seal from this period on. Given a time, trust seals only up to
    /// the last checkpoint that was received, or cosigned by the witnesses, before it
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// Ask the witnesses of this policy how far the chain reaches. Exit 1 if it falls short, and 3
    /// unless a quorum answers
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// With --policy, ask no witness, and use only the checkpoints that are stored with the seals
    #[arg(long, requires = "policy")]
    offline: bool,

    /// Exit 3 if sealing ever paused for longer than this
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_gap: Option<Duration>,

    /// Exit 3 unless at least one line is proven in a log that matches this glob
    #[arg(long, value_name = "PATTERN")]
    require: Vec<String>,

    /// Exit 1 on findings of these kinds too, such as `alarm`, `moved` or `newer-lines`
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    fail_on: Vec<FindingKind>,

    /// List every file and every finding, even if there are more than 20
    #[arg(short, long)]
    verbose: bool,

    /// Report as JSON
    #[arg(long)]
    pub(super) json: bool,

    #[command(flatten)]
    logs: LogsArgs,
}

impl Verify {
    pub(crate) fn run(self) -> Result<Status> {
        self.run_with(false, |audit, keys| {
            let progress = evosign::Progress::new();
            Ok(meter::bytes(&progress, None, || audit.progress(progress.clone()).verify(keys))?)
        })
    }

    /// Has `run` carry out the audit, and prints its verdict. If `run` `prints_lines`, the verdict goes
    /// to stderr or, as JSON, into a last line.
    pub(super) fn run_with(
        &self,
        prints_lines: bool,
        run: impl FnOnce(Audit, &TrustedKeys) -> Result<Verdict>,
    ) -> Result<Status> {
        let mut report = Report::default();
        if prints_lines && !self.json {
            report.leave_stdout();
        }
        let outcome = self.audit().and_then(|(audit, keys)| {
            let verdict = run(audit, &keys)?;
            self.save_state(&verdict).map(|()| (verdict, keys))
        });
        let (verdict, keys) = match outcome {
            Ok(outcome) => outcome,
            Err(failure) if self.json => {
                report.field("status", "error").field("error", failure.message.as_str());
                return report.field("findings", json!([])).print(true).and(Err(failure));
            }
            Err(failure) => return Err(failure),
        };
        let signer = verdict.fingerprint.and_then(|fingerprint| keys.find(fingerprint).ok());
        report.warn(signer.and_then(|signer| describe::weakness(signer.key())));
        verdict::describe(
            &verdict,
            signer.and_then(|signer| signer.name()),
            self.verbose,
            !self.slice.only.is_empty() || self.is_span(),
            &mut report,
        );
        self.describe_witnesses(&verdict, &mut report);
        let printed = report.print(self.json);
        self.hint(&verdict);
        Ok(printed
            .map_or_else(|failure| failure.print(), |()| Status::Done)
            .max(status_of(&verdict)))
    }

    fn audit(&self) -> Result<(Audit, TrustedKeys)> {
        input::check_stdin_once(
            self.checkpoint.iter().chain(&self.policy).chain([&self.public_key]),
        )?;
        let keys = input::read_trusted_keys(&self.public_key)?;
        let audit =
            Audit::new(&self.seals[0], self.logs.logs()?).span(self.slice.from, self.slice.to)?;
        let mut audit = self.seals[1..].iter().fold(audit, Audit::followed_by);
        for pattern in &self.slice.only {
            audit = audit.only(pattern)?;
        }
        if self.slice.joined {
            audit = audit.joined();
        }
        if let Some(path) = self.state.as_ref().filter(|path| path.try_exists().unwrap_or(true)) {
            audit = audit
                .state(AuditState::parse(&input::read_small(path)?).map_err(Failure::about(path))?);
        }
        for path in &self.checkpoint {
            audit = checkpoint::read_all(path)?.into_iter().fold(audit, Audit::checkpoint);
        }
        for (pattern, duration) in &self.keep {
            audit = audit.keep(pattern, *duration)?;
        }
        for pattern in &self.require {
            audit = audit.require(pattern)?;
        }
        for kind in &self.fail_on {
            audit = audit.fail_on(*kind);
        }
        if let Some(time) = self.until {
            audit = audit.until(time);
        }
        if let Some(theft) = self.stolen_at {
            audit = audit.stolen_at(theft);
        }
        if let Some(gap) = self.max_gap {
            audit = audit.max_gap(gap);
        }
        if let Some(path) = &self.policy {
            self.theft_time().map_or(Ok(()), |time| check_has_come("--stolen-at", time))?;
            let (policy, times) = (read_policy(path)?, audit.times_to_ask_about());
            for seals in &self.seals {
                let (key, record) = (log::key_to_ask_about(seals, &keys), Record::of_seals(seals)?);
                audit = audit.witnessed(gather_testimony(
                    key,
                    policy.clone(),
                    &record,
                    &times,
                    self.offline,
                )?);
            }
        }
        Ok((audit, keys))
    }

    fn save_state(&self, verdict: &Verdict) -> Result<()> {
        let Some((path, state)) = self.state.as_ref().zip(AuditState::after(verdict)) else {
            return Ok(());
        };
        NewFile::replace(path, 0o666, state.to_string().as_bytes())
            .map_err(Failure::io("write", path))
    }

    fn is_span(&self) -> bool {
        self.slice.from.is_some() || self.slice.to.is_some() || self.slice.joined
    }

    fn theft_time(&self) -> Option<Timestamp> {
        match self.stolen_at {
            Some(Theft::Time(time)) => Some(time),
            _ => None,
        }
    }

    /// Adds what the verdict rests on, if witnesses were used.
    fn describe_witnesses(&self, verdict: &Verdict, report: &mut Report) {
        if self.policy.is_none() {
            return;
        }
        if self.theft_time().is_some() {
            report.text("assumes", ASSUMPTION);
            report.warn((verdict.stolen_at == Some(0)).then(|| NOTHING_BEFORE.to_owned()));
        }
        if self.offline {
            report
                .line("offline", "no witness was asked, so the newest seals may have been removed");
        }
    }

    fn hint(&self, verdict: &Verdict) {
        let has = |kind| verdict.findings.iter().any(|finding| finding.kind == kind);
        if !self.is_span() && (has(FindingKind::Missing) || has(FindingKind::NotGiven)) {
            say::hint(
                "give the rotated files too, or their folder; for files that retention has deleted, state it with --keep",
            );
        }
        if !self.is_span()
            && verdict.periods.as_ref().is_some_and(|periods| *periods.start() > 0)
            && verdict.status() != log::Status::Valid
        {
            say::hint(
                "after `log prune --drop`, give --keep '*=D' and a checkpoint that was received more than D ago",
            );
        }
        if has(FindingKind::Dropped) {
            say::hint(
                "seal every log in each run; one that is meant to be left out takes --exclude here too",
            );
        }
        if self.theft_time().is_some() && self.policy.is_none() && verdict.stolen_at == Some(0) {
            say::hint(
                "a time needs --policy, or checkpoints from `evosign log checkpoint --receive`. Otherwise state the period after the last checkpoint that you know is older than the theft",
            );
        }
    }
}

pub(super) fn status_of(verdict: &Verdict) -> Status {
    match verdict.status() {
        log::Status::Valid => Status::Done,
        log::Status::Incomplete => Status::Incomplete,
        log::Status::Invalid => Status::Rejected,
    }
}
