//! `verify --check`: the files of a manifest whose signature has verified.
//!
//! Invariant: it passes only if at least one file was read, and every line is accounted for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use evosign::Progress;
use evosign::file::{Checked, Folder, Manifest};
use evosign_sys::folder_of;
use serde_json::json;

use crate::failure::{Failure, Result, Status};
use crate::meter;
use crate::program::lasting_path;
use crate::report::Report;

/// How many files the final error names.
const NAMED: usize = 5;

#[derive(clap::Args)]
pub(super) struct Rules {
    /// With --check, pass over listed files that are not there. At least one must be
    #[arg(long, requires = "check", conflicts_with = "files")]
    ignore_missing: bool,

    /// With --check, reject the folder if it has a file that is not listed
    #[arg(long, requires = "check", conflicts_with = "files")]
    strict: bool,
}

/// What was found of one file.
struct Finding {
    name: PathBuf,
    /// Its `status` in JSON.
    kind: &'static str,
    status: Status,
    /// What is wrong with it, after its name.
    reason: Option<String>,
}

impl Rules {
    /// Checks the manifest at `path`, whose `bytes` have verified, and adds each file to `report`.
    /// `own` gives the command's other inputs, which `--strict` does not expect to be listed.
    pub(super) fn check<I: Iterator<Item = PathBuf>>(
        &self,
        path: &Path,
        bytes: &[u8],
        own: impl FnOnce() -> I,
        quiet: bool,
        report: &mut Report,
    ) -> Result<()> {
        let manifest = Manifest::parse(bytes).map_err(Failure::about(path))?;
        let (folder, progress) = (Folder::open(folder_of(path))?, Progress::new());
        let checked = meter::bytes(&progress, None, || manifest.check(&folder, &progress));
        let mut findings: Vec<_> =
            checked.into_iter().map(|(listed, it)| self.finding(listed.name(), it)).collect();
        if self.strict {
            let own: HashSet<_> =
                own().chain([path.to_owned()]).flat_map(|it| lasting_path(&it)).collect();
            let real = folder_of(path).canonicalize().map_err(Failure::io("open", path))?;
            let mut unlisted = manifest.unlisted(&folder)?;
            unlisted.retain(|name| !own.contains(&real.join(name)));
            findings.extend(unlisted.into_iter().map(|name| {
                let reason = Some("is not listed".to_owned());
                Finding { name, kind: "unlisted", status: Status::Rejected, reason }
            }));
        }
        describe(&findings, quiet, report);
        conclude(&findings).map_err(|failure| failure.concerning(path))
    }

    fn finding(&self, name: &Path, checked: Checked) -> Finding {
        let (kind, status, reason) = match checked {
            Checked::Intact => ("intact", Status::Done, String::new()),
            Checked::Missing if self.ignore_missing => ("missing", Status::Done, String::new()),
            Checked::Missing => ("missing", Status::Unable, "is missing".to_owned()),
            Checked::Changed => ("changed", Status::Rejected, "was changed".to_owned()),
            Checked::NotRegular => {
                let reason = "is not a regular file, or lies behind a symbolic link";
                ("not-regular", Status::Rejected, reason.to_owned())
            }
            Checked::Outside => {
                ("outside", Status::Rejected, "is no name inside the manifest's folder".to_owned())
            }
            Checked::Unreadable(error) => {
                ("unreadable", Status::Unable, format!("cannot be read: {error}"))
            }
        };
        Finding {
            name: name.to_owned(),
            kind,
            status,
            reason: Some(reason).filter(|it| !it.is_empty()),
        }
    }
}

fn describe(findings: &[Finding], quiet: bool, report: &mut Report) {
    for Finding { name, kind, reason, .. } in findings {
        let name = name.as_os_str().as_encoded_bytes();
        match reason {
            Some(reason) => _ = report.line("FAILED", [name, b" ", reason.as_bytes()].concat()),
            None if *kind == "intact" && !quiet => _ = report.line("intact", name),
            None => {}
        }
    }
    let passed_over =
        findings.iter().filter(|it| it.kind == "missing" && it.reason.is_none()).count();
    if passed_over > 0 {
        report.line("passed_over", format!("{passed_over} not there"));
    }
    let entry = |it: &Finding| json!({"file": it.name.to_string_lossy(), "status": it.kind});
    report.field("files", findings.iter().map(entry).collect::<Vec<_>>());
}

fn conclude(findings: &[Finding]) -> Result<()> {
    let mut failed: Vec<_> = findings.iter().filter(|it| it.status != Status::Done).collect();
    failed.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    let Some(worst) = failed.first() else {
        if findings.iter().any(|finding| finding.kind == "intact") {
            return Ok(());
        }
        return Err(Failure::new("its signature is valid, but no file was checked"));
    };
    let words = |it: &&Finding| {
        format!("{} {}", it.name.display(), it.reason.as_deref().unwrap_or_default())
    };
    let mut named: Vec<_> = failed.iter().take(NAMED).map(words).collect();
    if failed.len() > NAMED {
        named.push(format!("and {} more files fail", failed.len() - NAMED));
    }
    let failure = Failure::new(format!("its signature is valid, but {}", named.join("; ")));
    Err(match worst.kind {
        "missing" => failure.hint("if you have only some of the files, add --ignore-missing"),
        _ => failure.with_status(worst.status),
    })
}
