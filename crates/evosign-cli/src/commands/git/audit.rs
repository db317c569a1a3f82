//! `evosign git audit`.
//!
//! Invariant: it exits 0 only if the range has a commit, none is cut off, and each one is good.

use std::path::PathBuf;

use evosign::TrustedKey;
use evosign::git::{Judged, Standing, Witnessing};
use serde_json::{Map, Value, json};

use super::history::{Listed, Range, read_notes};
use super::work_tree::check_untracked;
use crate::failure::{Failure, Result, Status};
use crate::report::Report;
use crate::witnessing::read_policy;
use crate::{describe, input};

#[derive(clap::Args)]
pub(crate) struct Audit {
    /// The file of trusted public keys. It must not be one that the repository tracks
    #[arg(short, long, value_name = "TEAM.pub")]
    public_key: PathBuf,

    /// Demand that each commit has a receipt from the quorum of witnesses that this policy names
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    range: Range,
}

/// What is kept of one commit.
struct Row<'k> {
    id: String,
    subject: String,
    address: Option<String>,
    judged: Judged<'k>,
    is_cut_off: bool,
}

impl Audit {
    pub(super) fn run(self) -> Status {
        let mut report = Report::default();
        let failure = self.check(report.field("status", "error")).err();
        report.field("error", failure.as_ref().map(|failure| failure.message.as_str()));
        let printed = report.print(self.json).map_or_else(|it| it.print(), |()| Status::Done);
        failure.map_or(Status::Done, |failure| failure.print()).max(printed)
    }

    fn check(&self, report: &mut Report) -> Result<()> {
        let inputs = [&self.public_key].into_iter().chain(&self.policy);
        input::check_stdin_once(inputs.clone())?;
        let keys = input::read_trusted_keys(&self.public_key)?;
        inputs.into_iter().try_for_each(|path| check_untracked(path))?;
        let policy = self.policy.as_deref().map(read_policy).transpose()?;
        let notes = policy.as_ref().map(|_| read_notes()).transpose()?.unwrap_or_default();

        let rows = self.range.map(|Listed { id, commit, is_cut_off }| {
            let (payload, note) = (&commit.payload, notes.get(id).map(Vec::as_slice));
            let witnessing = policy.as_ref().map(|policy| Witnessing { policy, note });
            Row {
                id: id.to_owned(),
                subject: payload.title(),
                address: payload.address().map(|it| String::from_utf8_lossy(it).into_owned()),
                judged: Judged::of(payload, commit.signature.as_deref(), &keys, witnessing),
                is_cut_off,
            }
        })?;
        self.describe(&rows, keys.keys(), report);
        conclude(&rows, report)
    }

    fn describe(&self, rows: &[Row], keys: &[TrustedKey], report: &mut Report) {
        let mut counts = Map::new();
        for standing in Standing::ALL {
            let alike: Vec<_> = rows.iter().filter(|row| row.judged.standing == standing).collect();
            counts.insert(standing.name().to_owned(), alike.len().into());
            if !alike.is_empty() {
                report.line(standing.name(), alike.len().to_string());
            }
            for row in alike.iter().filter(|_| standing != Standing::Good && !self.json) {
                report.line(" ", row.words());
            }
        }
        for key in keys {
            let is_own = |row: &&Row| row.judged.signer.is_some_and(|it| it.key() == key.key());
            let good = rows
                .iter()
                .filter(is_own)
                .filter(|row| row.judged.standing == Standing::Good)
                .count();
            if good > 0 {
                let name = key.name().map(|name| format!("{name}, ")).unwrap_or_default();
                report.line("good_by", format!("{name}{}: {good}", key.key().fingerprint()));
                report.warn(describe::weakness(key.key()));
            }
        }
        if self.json {
            report
                .field("counts", counts)
                .field("commits", Vec::from_iter(rows.iter().map(Row::fields)));
        }
    }
}

fn conclude(rows: &[Row], report: &mut Report) -> Result<()> {
    let failed = rows.iter().filter(|row| row.judged.standing != Standing::Good).count();
    let shallow = rows.iter().find(|row| row.is_cut_off).map(|row| {
        Failure::new(format!("the clone is shallow: the commits before {} are not here", row.id))
            .hint("run `git fetch --unshallow`, or give a range that ends above that commit")
    });
    let of = format!("{} commit{}", rows.len(), if rows.len() == 1 { "" } else { "s" });
    report.field("shallow", shallow.is_some());
    if failed > 0 {
        report.title(format_args!("REJECTED: {failed} of {of} failed")).field("status", "invalid");
        report.warn(shallow.map(|failure| failure.message));
        return Err(Failure::new(format!("{failed} of {of} failed")).with_status(Status::Rejected));
    }
    if let Some(failure) = shallow {
        report.title("NOT CHECKED: part of the history is missing");
        return Err(failure);
    }
    report.title(format_args!("good: {of}")).field("status", "valid");
    Ok(())
}

impl Row<'_> {
    fn words(&self) -> String {
        let reason =
            self.judged.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        let address = self.address.as_deref().unwrap_or("?");
        format!("{} <{address}> \"{}\"{reason}", &self.id[..12], self.subject)
    }

    fn fields(&self) -> Value {
        let Judged { standing, error, claimed, signer, period, witnessed } = &self.judged;
        json!({
            "commit": self.id,
            "status": standing.name(),
            "subject": self.subject,
            "address": self.address,
            "fingerprint": claimed.map(|key| key.to_string()),
            "key_name": signer.and_then(TrustedKey::name),
            "period": period,
            "witnessed_at": witnessed.map(|time| time.to_string()),
            "error": error.as_ref().map(ToString::to_string),
        })
    }
}
