//! `evosign git receipts`.
//!
//! A commit's id covers its signature, so a receipt that comes later has to go into a note.

use std::io::{Seek, Write};

use evosign::git::GitSignature;
use evosign::witness::Receipt;
use evosign_witness::client::Reporter;

use super::history::{Listed, NOTES, Range, read_notes};
use super::repository::{cannot_run, git, run};
use crate::failure::{Result, Status};
use crate::report::Report;
use crate::signer::KeyChoice;
use crate::witnessing::conflict;

#[derive(clap::Args)]
pub(crate) struct Receipts {
    #[command(flatten)]
    key: KeyChoice,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    range: Range,
}

impl Receipts {
    pub(super) fn run(self) -> Result<Status> {
        let path = self.key.into_file()?.key;
        let (reporter, notes) = (Reporter::of_key(&path), read_notes()?);
        let round = reporter.report()?;
        if let Some(reason) = &round.conflict {
            return Err(conflict(reason).concerning(&path));
        }
        let policy = reporter.policy()?;
        let owed = self.range.map(|Listed { id, commit, .. }| {
            let signature = GitSignature::parse(&commit.signature?).ok()??;
            if signature.signed.claimed_fingerprint() != round.tree.key() {
                return None;
            }
            let noted = notes.get(id).and_then(|text| Receipt::parse(text).ok());
            let has_receipt = (signature.receipt.iter().chain(&noted))
                .any(|receipt| signature.is_covered_by(receipt, &policy));
            (!has_receipt).then(|| (id.to_owned(), signature.signed))
        })?;
        let owed: Vec<_> = owed.into_iter().flatten().collect();
        let receipts = reporter.stored_receipts(&round, owed.iter().map(|(_, signed)| signed))?;

        let (mut report, mut written) = (Report::default(), 0);
        report.warn(round.failures.clone());
        for ((id, _), receipt) in owed.iter().zip(receipts) {
            let reason = match receipt {
                Ok(Some(receipt)) => {
                    add_note(id, &receipt)?;
                    written += 1;
                    continue;
                }
                Ok(None) => {
                    "its period has not ended, or no quorum has cosigned that yet".to_owned()
                }
                Err(error) => error.to_string(),
            };
            report.warn([format!("{id} gets no receipt: {reason}")]);
        }
        let lacking = owed.len() as u64 - written;
        report.number("written", written).number("lacking", lacking);
        if written > 0 {
            report.line("publish", "git push origin refs/notes/evosign");
        }
        report.print(self.json)?;
        Ok(if lacking == 0 { Status::Done } else { Status::Incomplete })
    }
}

fn add_note(commit: &str, receipt: &Receipt) -> Result<()> {
    let text = tempfile::tempfile().and_then(|mut file| {
        file.write_all(receipt.to_string().as_bytes())?;
        file.rewind().map(|()| file)
    });
    let mut command = git();
    command
        .args(["notes", NOTES, "add", "--force", "--file=-", commit])
        .stdin(text.map_err(cannot_run)?);
    run(&mut command).map(drop)
}
