//! `evosign ca list`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use evosign::Timestamp;
use evosign::text::{escape, parse_duration};
use evosign_mediator::{Ca, Certificate, Listed};

use crate::failure::Result;
use crate::output;
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct List {
    /// The CA's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// List only the live certificates that expire within this time, such as 30d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    expiring: Option<Duration>,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) fn run(self) -> Result<()> {
        let mut all = Ca::list(&self.folder)?;
        let live = all.iter().filter(|listed| listed.is_live());
        let renewed: HashSet<_> = live.filter_map(|listed| listed.renews).collect();
        if let Some(within) = self.expiring {
            let horizon = Timestamp::now().checked_add(within).unwrap_or(Timestamp::MAX);
            all.retain(|listed| listed.is_live() && listed.certificate.valid_until <= horizon);
        }
        let is_renewed = |listed: &Listed| renewed.contains(&listed.certificate.id);

        if self.json {
            let listed: Vec<_> = all.iter().map(|it| fields(it, is_renewed(it))).collect();
            return Report::default().field("certificates", listed).print(true);
        }
        let mut table =
            format!("{:7}  {:20}  {:64}  for\n", "status", "valid until", "certificate id");
        for listed in &all {
            let Certificate { id, subject, valid_until, .. } = &listed.certificate;
            let (status, id, subject) =
                (status(listed), hex::encode(id), escape(subject.to_string()));
            let remark = if is_renewed(listed) { " (renewed)" } else { "" };
            table += &format!("{status:7}  {valid_until}  {id}  {subject}{remark}\n");
        }
        output::print(table)
    }
}

fn status(listed: &Listed) -> &'static str {
    match listed.revoked_at {
        Some(_) => "revoked",
        None if listed.is_live() => "live",
        None => "expired",
    }
}

fn fields(listed: &Listed, is_renewed: bool) -> serde_json::Value {
    Report::default()
        .certificate(&listed.certificate)
        .field("status", status(listed))
        .field("revoked_at", listed.revoked_at.map(|time| time.to_string()))
        .field("renews", listed.renews.map(hex::encode))
        .field("renewed", is_renewed)
        .fields()
}
