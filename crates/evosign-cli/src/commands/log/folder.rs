//! `evosign log status` and `prune`, which need only the folder of seals.

use std::time::Duration;

use evosign::Timestamp;
use evosign::log::{self, Checkpoint};
use evosign::text::{parse_duration, parse_time};
use serde_json::json;

use super::SealsArg;
use crate::failure::{Result, Status};
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct ShowStatus {
    #[command(flatten)]
    folder: SealsArg,

    /// Also exit 3 if the newest seal is older than this
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_age: Option<Duration>,

    /// Exit 1 if any seal holds an alarm
    #[arg(long, value_name = "KIND", value_parser = ["alarm"])]
    fail_on: Option<String>,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Prune {
    #[command(flatten)]
    folder: SealsArg,

    /// Prune the seals dated before this time, in UTC unless an offset is given
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    before: Timestamp,

    /// Delete whole files of old seals, which frees far more. An audit then needs --keep '*=D', and a
    /// checkpoint or a witness's cosignature that is older than D
    #[arg(long)]
    drop: bool,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl ShowStatus {
    pub(crate) fn run(self) -> Result<Status> {
        let (now, last) = (Timestamp::now(), log::last_seal(&self.folder.seals)?);
        let age = last.map(|last| {
            now.duration_since(last.checkpoint.time()).try_into().unwrap_or(Duration::ZERO)
        });
        let status = match last {
            None => "empty",
            Some(last) if last.is_in_future(now) => "future",
            Some(last) if last.is_overdue(now) => "overdue",
            Some(_) if self.max_age.is_some_and(|most| age > Some(most)) => "stale",
            Some(_) => "ok",
        };
        let mut report = Report::default();
        report.text("status", status);
        if let Some((last, age)) = last.zip(age) {
            report
                .checkpoint(&last.checkpoint)
                .text("due", last.due)
                .number("age_seconds", age.as_secs());
        }
        let count = last.map_or(0, |last| last.alarms);
        let alarms = if count > 0 { log::latest_alarms(&self.folder.seals)? } else { Vec::new() };
        let mut latest = Vec::new();
        report.number("alarms", count);
        for alarm in &alarms {
            report.line("ALARM", format!("seal {} of {:.0}: {alarm}", alarm.period, alarm.time));
            latest.push(json!({
                "kind": alarm.kind.to_string(),
                "file": alarm.file.as_ref().map(|file| file.to_string_lossy()),
                "message": alarm.message,
                "period": alarm.period,
                "time": alarm.time.to_string(),
            }));
        }
        report.field("latest_alarms", latest).print(self.json)?;
        Ok(match status {
            _ if count > 0 && self.fail_on.is_some() => Status::Rejected,
            "ok" => Status::Done,
            _ => Status::Incomplete,
        })
    }
}

impl Prune {
    pub(crate) fn run(self) -> Result<()> {
        let (seals, before, mut report) = (&self.folder.seals, self.before, Report::default());
        let dropped = if self.drop { log::drop_oldest(seals, before)? } else { 0 };
        let pruned = log::prune(seals, before)?;
        report
            .title(format_args!("seals pruned before {before}: {pruned}"))
            .field("pruned", pruned);
        if self.drop {
            report.number("dropped", dropped);
            report.warn((dropped == 0).then(|| {
                "no file of seals is wholly that old; a new one starts after about 1 MiB".to_owned()
            }));
        }
        report.print(self.json)
    }
}

impl Report {
    pub(crate) fn checkpoint(&mut self, checkpoint: &Checkpoint) -> &mut Self {
        self.text("fingerprint", checkpoint.fingerprint()).number("period", checkpoint.period());
        self.text("time", checkpoint.time())
    }
}
