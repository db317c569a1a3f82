//! `evosign log verify`.

use std::path::PathBuf;
use std::time::Duration;

use evosign::log::{self, Audit, FindingKind, Verdict};
use evosign::text::{parse_duration, parse_time};
use evosign::witness::Policy;
use evosign::witness::parts::{Record, Testimony};
use evosign::{Progress, Theft, Timestamp, TrustedKeys};
use evosign_witness::client::gather_testimony;
use serde_json::json;

use super::{LogsArgs, SealsArg, checkpoint, parse_retention, verdict};
use crate::failure::{Result, Status};
use crate::report::Report;
use crate::witnessing::{ASSUMPTION, NOTHING_BEFORE, check_has_come, read_policy};
use crate::{describe, input, meter, say};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: PathBuf,

    #[command(flatten)]
    folder: SealsArg,

    /// A file of checkpoints, kept on another host. Each must match a seal, which shows up seals
    /// that were removed or replaced
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,

    /// Accept that matching logs are deleted this long after their last line. Overrides the
    /// retention recorded in the seals. Example: 'auth.log=20d'
    #[arg(long, value_name = "PATTERN=DURATION", value_parser = parse_retention)]
    keep: Vec<(String, Duration)>,

    /// For an archived copy: verify as of this time, not now. A seal dated then or later is needed
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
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
    json: bool,

    #[command(flatten)]
    logs: LogsArgs,
}

impl Verify {
    pub(crate) fn run(self) -> Result<Status> {
        let mut report = Report::default();
        let (verdict, keys) = match self.audit() {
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
            &mut report,
        );
        self.describe_witnesses(&verdict, &mut report);
        let printed = report.print(self.json);
        self.hint(&verdict);
        let status = match verdict.status() {
            log::Status::Valid => Status::Done,
            log::Status::Incomplete => Status::Incomplete,
            log::Status::Invalid => Status::Rejected,
        };
        Ok(printed.map_or_else(|failure| failure.print(), |()| Status::Done).max(status))
    }

    fn audit(&self) -> Result<(Verdict, TrustedKeys)> {
        input::check_stdin_once(
            self.checkpoint.iter().chain(&self.policy).chain([&self.public_key]),
        )?;
        let (keys, progress) = (input::read_trusted_keys(&self.public_key)?, Progress::new());
        let mut audit =
            Audit::new(&self.folder.seals, self.logs.logs()?).progress(progress.clone());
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
            audit = audit.witnessed(self.testimony(read_policy(path)?, &keys)?);
        }
        Ok((meter::bytes(&progress, None, || audit.verify(&keys))?, keys))
    }

    fn testimony(&self, policy: Policy, keys: &TrustedKeys) -> Result<Testimony> {
        self.theft_time().map_or(Ok(()), |time| check_has_come("--stolen-at", time))?;
        let key = log::key_to_ask_about(&self.folder.seals, keys);
        let record = Record::of_seals(&self.folder.seals)?;
        let times: Vec<_> = self.until.into_iter().chain(self.theft_time()).collect();
        Ok(gather_testimony(key, policy, &record, &times, self.offline)?)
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
        if has(FindingKind::Missing) || has(FindingKind::NotGiven) {
            say::hint(
                "give the rotated files too, or their folder; for files that retention has deleted, state it with --keep",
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
