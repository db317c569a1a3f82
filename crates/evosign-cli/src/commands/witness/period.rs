//! `evosign witness period`.

use std::path::PathBuf;

use evosign::text::parse_time;
use evosign::witness::parts::{Cosigned, Record};
use evosign::{Fingerprint, Timestamp};
use evosign_witness::client::date_theft;

use crate::failure::{Result, Status};
use crate::input;
use crate::report::Report;
use crate::witnessing::{ASSUMPTION, NOTHING_BEFORE, check_has_come, read_policy};

const MAX_CHECKPOINTS_MIB: u64 = 1024;

#[derive(clap::Args)]
pub(crate) struct Period {
    /// The stolen key's public key. A file with several gets an answer for each
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: PathBuf,

    /// The witnesses to trust, and their quorum
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,

    /// The earliest time at which the thief could have had the key, in UTC unless an offset is given
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Timestamp,

    /// Also read the checkpoints that are stored with these seals. Those in NAME.witness, beside the
    /// public key, are read anyway
    #[arg(long, value_name = "DIR")]
    seals: Option<PathBuf>,

    /// Also read a copy of a host's file `checkpoints`, or a receipt. May be repeated
    #[arg(long, value_name = "FILE")]
    checkpoints: Vec<PathBuf>,

    /// Ask no witness, and use only what is stored
    #[arg(long)]
    offline: bool,

    /// Report as JSON, one line for each key
    #[arg(long)]
    json: bool,
}

impl Period {
    pub(super) fn run(self) -> Result<Status> {
        input::check_stdin_once(
            [&self.public_key, &self.policy].into_iter().chain(&self.checkpoints),
        )?;
        let (keys, policy) =
            (input::read_trusted_keys(&self.public_key)?, read_policy(&self.policy)?);
        check_has_come("--at", self.at)?;
        let files =
            self.checkpoints.iter().map(|path| input::read_within(path, MAX_CHECKPOINTS_MIB));
        let (files, mut status) = (files.collect::<Result<Vec<_>>>()?, Status::Done);
        for trusted in keys.keys() {
            let (key, mut report) = (trusted.key().fingerprint(), Report::default());
            let mut stored = self.stored(key)?;
            for (path, file) in self.checkpoints.iter().zip(&files) {
                if stored.add_file(file) == 0 {
                    report.warn([format!("{} has no checkpoint of this key", path.display())]);
                }
            }
            let dated = date_theft(key, &policy, stored, self.at, self.offline);
            let period = dated.period.unwrap_or(0).min(trusted.key().scheme().periods());
            if !dated.failures.is_empty() {
                report
                    .warn(dated.failures)
                    .warn(["this period is safe, but a later one may be too".to_owned()]);
                status = Status::Incomplete;
            }
            report.text("fingerprint", key).text("at", self.at).number("period", period);
            report.line("publish", format!("stolen-at={period}")).text("assumes", ASSUMPTION);
            report
                .warn(dated.period.is_none().then(|| NOTHING_BEFORE.to_owned()))
                .print(self.json)?;
        }
        Ok(status)
    }

    fn stored(&self, key: Fingerprint) -> Result<Cosigned> {
        let beside = Record::of_key(&input::without_extension(&self.public_key, &["pub"]));
        let mut stored = Cosigned::new(key);
        // That folder may be closed to a mere verifier, who did not ask for it.
        beside.add_checkpoints_to(&mut stored).ok();
        if let Some(seals) = &self.seals {
            Record::of_seals(seals)?.add_checkpoints_to(&mut stored)?;
        }
        Ok(stored)
    }
}
