//! The host's commands: `evosign witness enroll` and `report`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use evosign::log::SealReader;
use evosign::store::beside_key;
use evosign::witness::Policy;
use evosign::witness::parts::{Record, Role, SecretFile, Vkey};
use evosign_witness::client::{Enrolling, Reporter, Round, Settled, enrol};

use crate::failure::{Failure, Result, Status};
use crate::open_key::{KeyArgs, Protection};
use crate::running::{Signals, parse_positive};
use crate::witnessing::{conflict, say_gone, say_settled};
use crate::{input, report, say};

/// How often `--follow` looks for an alarm or a signal between two reports.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Subject {
    /// A key that signs files
    #[arg(short, long, value_name = "NAME.key")]
    key: Option<PathBuf>,

    /// The folder of a chain of seals
    #[arg(long, value_name = "DIR")]
    seals: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Enroll {
    #[command(flatten)]
    subject: Subject,

    /// The witnesses to report to, such as a witness's NAME.policy
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,

    /// A witness's NAME.token. Repeat it for each of evosign's own witnesses in the policy
    #[arg(long, value_name = "FILE")]
    token_file: Vec<PathBuf>,

    /// What the fleet page and alerts call this host [default: its host name]
    #[arg(long, value_name = "HOST")]
    name: Option<String>,

    #[command(flatten)]
    protection: Protection,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Report {
    #[command(flatten)]
    subject: Subject,

    /// Go on reporting until SIGTERM or SIGINT
    #[arg(long, conflicts_with_all = ["json", "signatures"])]
    follow: bool,

    /// With --follow, how often. An alarm, or a seal that is due, is reported within a second anyway
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_positive, requires = "follow")]
    every: Duration,

    /// Not used, since reporting does not open the key.
    #[command(flatten)]
    _protection: Protection,

    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// Further signatures to write receipts for, such as those that were moved or went to a pipe
    #[arg(value_name = "SIG", conflicts_with = "seals")]
    signatures: Vec<PathBuf>,
}

impl Subject {
    fn reporter(&self) -> Result<Reporter> {
        match (&self.key, &self.seals) {
            (Some(key), _) => Ok(Reporter::of_key(key)),
            (_, seals) => {
                Ok(Reporter::of_seals(seals.as_deref().expect("clap demands one of the two"))?)
            }
        }
    }
}

impl Enroll {
    pub(super) fn run(mut self) -> Result<Status> {
        input::check_stdin_once(
            self.token_file.iter().chain([&self.policy]).chain(&self.protection.passphrase_file),
        )?;
        let policy = input::read_small(&self.policy)?;
        Policy::parse(&policy).map_err(Failure::about(&self.policy))?;
        let read_token = |path: &PathBuf| {
            SecretFile::parse(Role::Token, &input::read_small(path)?).map_err(Failure::about(path))
        };
        let tokens = self.token_file.iter().map(read_token).collect::<Result<Vec<_>>>()?;
        let protection = std::mem::take(&mut self.protection);
        let host_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let (name, renames) = (self.name.as_deref().unwrap_or(&host_name), self.name.is_some());

        let (note_key, record): (Vkey, Record) = match (&self.subject.key, &self.subject.seals) {
            (Some(path), _) => {
                let mut file = open_file_key(KeyArgs { key: path.clone(), protection })?;
                let (record, key) =
                    (Record::of_key(path), file.key().verifying_key().fingerprint());
                let enrolling = Enrolling {
                    record: &record,
                    key,
                    is_enrolled: file.is_enrolled(),
                    policy: &policy,
                    tokens: &tokens,
                    name,
                    renames,
                };
                (enrol(&enrolling, || file.enrol(path))?, record)
            }
            (_, seals) => {
                let mut reader =
                    SealReader::open(seals.as_deref().expect("clap demands one of the two"))?;
                let (record, key) = (reader.record().clone(), reader.fingerprint());
                let enrolling = Enrolling {
                    record: &record,
                    key,
                    is_enrolled: false,
                    policy: &policy,
                    tokens: &tokens,
                    name,
                    renames,
                };
                (enrol(&enrolling, || reader.catch_up().map(drop))?, record)
            }
        };

        let round = self.subject.reporter()?.report()?;
        let mut report = report::Report::default();
        let title = match (&round.conflict, round.witnessed) {
            (Some(_), _) => "CONFLICT",
            (_, None) => "enrolled on this host, but NOT WITNESSED yet",
            _ => "enrolled",
        };
        report.title(title).round(&round).text("note_key", note_key);
        report.text("note_key_file", record.note_key_file().display()).print(self.json)?;
        if let Some(reason) = &round.conflict {
            return Err(conflict(reason).with_status(Status::Rejected));
        } else if !round.failures.is_empty() {
            say::hint(
                "give --token-file for evosign's own witness. Send any other's operator the origin and the note key; then run `evosign witness report`",
            );
        }
        Ok(Status::Done)
    }
}

/// Opens a key, and refuses one that cannot be enrolled.
fn open_file_key(key: KeyArgs) -> Result<evosign::store::KeyFile> {
    let path: &Path = &key.key;
    if key.inspect()?.has_chain {
        return Err(Failure::new("it seals a log")
            .concerning(path)
            .hint("enrol its folder of seals, with --seals"));
    } else if beside_key(path, ".batch").exists() {
        return Err(
            Failure::new("a mediator's key cannot be enrolled with witnesses").concerning(path)
        );
    }
    let file = key.open(false)?;
    file.check_enrollable().map_err(Failure::about(path))?;
    Ok(file)
}

impl Report {
    pub(super) fn run(self) -> Result<Status> {
        let reporter = self.subject.reporter()?;
        if self.follow {
            return self.follow(&reporter).map(|()| Status::Done);
        }
        let round = reporter.report()?;
        let settled = match round.conflict {
            None => reporter.settle(&round, &self.signatures)?,
            Some(_) => Settled::default(),
        };
        say_gone(&settled);
        let Settled { written, problems, waiting, .. } = settled;
        if waiting > 0 {
            say::note(format_args!(
                "signatures whose period has not ended: {waiting}. Then `evosign evolve` writes their receipts"
            ));
        }
        let (name, title, status) = match (&round.conflict, round.witnessed) {
            (Some(_), _) => ("conflict", "CONFLICT", Status::Rejected),
            (_, None) => {
                ("incomplete", "NOT WITNESSED: no quorum has cosigned", Status::Incomplete)
            }
            _ if !round.is_delivered => (
                "incomplete",
                "witnessed, but a witness took only the checkpoint",
                Status::Incomplete,
            ),
            _ if !problems.is_empty() => {
                ("incomplete", "witnessed, but receipts are missing", Status::Incomplete)
            }
            _ => ("witnessed", "witnessed", Status::Done),
        };
        let mut report = report::Report::default();
        report
            .title(title)
            .field("status", name)
            .round(&round)
            .field("conflict", round.conflict.clone());
        let receipts: Vec<_> = written.iter().map(|path| path.display().to_string()).collect();
        receipts.iter().for_each(|path| _ = report.line("receipt", path));
        report.field("receipts", receipts).warn(problems).print(self.json)?;
        round.conflict.map_or(Ok(status), |reason| Err(conflict(&reason).with_status(status)))
    }

    /// A lasting problem is told only once, since the messages may go to a log that is being sealed.
    fn follow(&self, reporter: &Reporter) -> Result<()> {
        reporter.policy()?;
        let (stop, mut told) = (Signals::catch()?.stop, None);
        loop {
            // The last report comes after the signal, so that it has the sealer's last seal.
            let (is_last, began) = (stop.load(Ordering::Relaxed), Instant::now());
            let problems = report_once(reporter).unwrap_or_else(|failure| vec![failure.message]);
            // A problem may name sizes, which change with every seal.
            let gist = problems.concat().replace(|it: char| it.is_ascii_digit(), "");
            if told.as_ref() != Some(&gist) {
                problems.iter().for_each(say::warning);
                if problems.is_empty() {
                    say::note("every witness is up to date");
                }
                told = Some(gist);
            }
            if is_last {
                return Ok(());
            }
            let mut looked = Instant::now();
            while began.elapsed() < self.every && !stop.load(Ordering::Relaxed) {
                if looked.elapsed() >= LOOK_EVERY {
                    if reporter.is_urgent(self.every.saturating_sub(began.elapsed()) + LOOK_EVERY) {
                        break;
                    }
                    looked = Instant::now();
                }
                std::thread::sleep(NAP.min(self.every));
            }
        }
    }
}

/// Returns what went wrong.
fn report_once(reporter: &Reporter) -> Result<Vec<String>> {
    let mut round = reporter.report()?;
    if let Some(reason) = &round.conflict {
        return Ok(vec![conflict(reason).message]);
    }
    let mut settled = reporter.settle(&round, &[])?;
    round.failures.append(&mut settled.problems);
    say_settled(&settled);
    Ok(round.failures)
}

impl report::Report {
    fn round(&mut self, round: &Round) -> &mut Self {
        self.text("fingerprint", round.tree.key())
            .text("origin", round.origin())
            .number("period", round.tree.size());
        if let Some(time) = round.witnessed {
            self.line("witnessed_at", time.to_string());
        }
        self.field("witnessed_at", round.witnessed.map(|time| time.to_string()))
            .warn(round.failures.clone())
    }
}
