//! The operator's commands: `evosign witness init`, `serve`, `admit` and `clear`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::witness::parts::Vkey;
use evosign_witness::server::{self, Operator, Options};

use crate::failure::Result;
use crate::report::Report;
use crate::running::{Signals, parse_positive};
use crate::{input, say};

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The start of the names of its files
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,

    /// Where hosts and verifiers reach the witness, such as https://witness.example.org
    #[arg(long, value_name = "URL")]
    url: String,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct WitnessArgs {
    /// The witness's name, as given to `witness init -o`
    #[arg(value_name = "NAME")]
    witness: PathBuf,

    /// A SQLite file, or a PostgreSQL database that replicas share: a URL, or keywords such as
    /// 'host=HOST dbname=NAME' [default: NAME.db]
    #[arg(long, value_name = "FILE|postgres://...")]
    db: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    own: WitnessArgs,

    /// The address and port for hosts and verifiers [default: taken from the witness's URL]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,

    /// The address and port of the fleet page and the metrics, which ask for no password
    /// [default: 127.0.0.1:9471, or any free port]
    #[arg(long, value_name = "ADDR")]
    admin: Option<SocketAddr>,

    /// Serve HTTPS with this certificate chain, in PEM. Without it, the witness serves plain HTTP
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The key of that certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Post alerts to this Alertmanager, or to any webhook that takes its JSON
    #[arg(long, value_name = "URL")]
    alert_url: Option<String>,

    /// Run this shell command for each alert, with the facts in EVOSIGN_ALERT_* variables
    #[arg(long, value_name = "COMMAND")]
    on_alert: Option<OsString>,

    /// A host is also silent once it has not reported for this long
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    max_silence: Option<Duration>,

    /// Accept at most N requests a second about one log from one address
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
}

#[derive(clap::Args)]
pub(crate) struct Admit {
    #[command(flatten)]
    own: WitnessArgs,

    /// The log's public note key, as NAME+ID+KEY
    #[arg(value_name = "NOTE-KEY")]
    note_key: Vkey,

    /// The first line of the log's checkpoints [default: the note key's name]
    #[arg(long, value_name = "TEXT")]
    origin: Option<String>,

    /// What the fleet page and alerts call it [default: its origin]
    #[arg(long, value_name = "HOST")]
    name: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Clear {
    #[command(flatten)]
    own: WitnessArgs,

    /// The host's name, its origin, its key's fingerprint, or the id that the fleet page shows
    #[arg(value_name = "HOST")]
    host: String,

    /// Also stop expecting reports from it, until it sends another
    #[arg(long)]
    retire: bool,
}

impl Init {
    pub(super) fn run(self) -> Result<()> {
        let name = name_of(&self.output);
        evosign::store::check_secret_name(&name)?;
        let key = server::init(&name, &self.url)?;
        let mut report = Report::default();
        report.text("witness_key", key);
        for (label, suffix) in
            [("policy_file", ".policy"), ("token_file", ".token"), ("secret_file", ".secret")]
        {
            report.text(label, input::with_suffix(&name, suffix).display());
        }
        report.print(self.json)
    }
}

impl Serve {
    pub(super) fn run(self) -> Result<()> {
        let Self { own, listen, admin, tls_cert, tls_key, alert_url, on_alert, max_silence, rate } =
            self;
        let options = Options {
            db: own.db,
            listen,
            admin,
            tls: tls_cert.zip(tls_key),
            alert_url,
            on_alert,
            max_silence,
            rate,
        };
        let signals = Signals::catch()?;
        let witness =
            server::Witness::open(&name_of(&own.witness), options, |news| say::note(news))?;
        Ok(witness.run(&signals.stop)?)
    }
}

impl Admit {
    pub(super) fn run(self) -> Result<()> {
        let origin = self.origin.as_deref().unwrap_or(self.note_key.name());
        self.own.open(true)?.admit(origin, &self.note_key, self.name.as_deref())?;
        say::note(format_args!("admitted {origin}"));
        Ok(())
    }
}

impl Clear {
    pub(super) fn run(self) -> Result<()> {
        let (name, alerts) = self.own.open(false)?.clear(&self.host, self.retire)?;
        let retired = if self.retire { "; it is retired" } else { "" };
        say::note(format_args!("alerts of {name} cleared: {alerts}{retired}"));
        Ok(())
    }
}

impl WitnessArgs {
    fn open(&self, may_create: bool) -> Result<Operator> {
        Ok(Operator::open(&name_of(&self.witness), self.db.as_deref(), may_create)?)
    }
}

/// Returns NAME, given either NAME or one of its files.
fn name_of(path: &Path) -> PathBuf {
    input::without_extension(path, &["secret", "policy", "token"])
}
