//! `evosign mediator`: sets up and runs one replica of a mediator.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use evosign::{KeyOptions, Progress, Scheme, SigningKey};
use evosign_mediator::Url;
use evosign_mediator::server::{self, Database, Options};

use super::sas::{CaArg, name_of};
use crate::failure::{Failure, Result};
use crate::new_key::NewKeyArgs;
use crate::open_key::{AllowWeak, KeyArgs, Protection};
use crate::running::{Signals, parse_positive};
use crate::{input, meter, say};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Mediator {
    /// Make the keys of one replica (server) of a mediator, and the request NAME.csr for the CA
    Init(Init),
    /// Run a replica, answering users' signing requests until SIGTERM or SIGINT
    Serve(Serve),
}

#[derive(clap::Args)]
pub(crate) struct Init {
    #[command(flatten)]
    new: NewKeyArgs,

    /// Where users reach this replica, as https://HOST:PORT
    #[arg(long, value_name = "URL")]
    url: Url,

    /// The scheme of the key that signs the mediator's half of each signature. With a plain scheme
    /// such as rsa-3072, the key does not evolve
    #[arg(long, value_name = "EXPR", default_value_t)]
    scheme: Scheme,

    #[command(flatten)]
    weak: AllowWeak,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The replica's name, as given to `mediator init -o`. Its certificate must be in NAME.crt
    #[arg(value_name = "NAME")]
    name: PathBuf,

    #[command(flatten)]
    ca: CaArg,

    /// The CA's revocation list. Copy a newer list over this file, and it takes effect within a
    /// second
    #[arg(long, value_name = "ca.crl")]
    crl: PathBuf,

    /// The address and port to listen on [default: taken from the replica's URL]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,

    /// A SQLite file, or a PostgreSQL database that replicas share: a URL, or keywords such as
    /// 'host=HOST dbname=NAME'. PGHOST, PGSSLMODE and their kin fill in the rest [default: NAME.db]
    #[arg(long, value_name = "FILE|postgres://...")]
    db: Option<String>,

    /// Start a replacement replica although the database of the one that it replaces is lost. It
    /// then refuses every user who was certified before it
    #[arg(long)]
    start_afresh: bool,

    /// The certificate id of an earlier replica of this URL that was certified but never served.
    /// The database need not know that one. May be repeated
    #[arg(long, value_name = "ID", value_parser = |id: &str| <[u8; 32] as hex::FromHex>::from_hex(id))]
    never_served: Vec<[u8; 32]>,

    /// Erase each period of the replica's key this long after its first signature [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    evolve_every: Option<Duration>,

    /// Accept at most N requests a second from each user's certificate [default: 2000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,

    #[command(flatten)]
    protection: Protection,

    #[command(flatten)]
    weak: AllowWeak,
}

impl Mediator {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Init(command) => command.run(),
            Self::Serve(command) => command.run(),
        }
    }
}

impl Init {
    fn run(self) -> Result<()> {
        if self.scheme.is_cardano() {
            return Err(Failure::new("a Cardano key signs only raw bytes"));
        }
        let (new, name, progress) = (self.new.prepare()?, self.new.name(), Progress::new());
        let options = KeyOptions::new().progress(progress.clone()).allow_weak(self.weak.allow_weak);
        let mut report = None;
        let fingerprint = server::init(&name, &self.url, new.passphrase(), || {
            let generate = || SigningKey::generate_with(&self.scheme, &options);
            let file =
                new.store(meter::base_keys(&progress, Some(self.scheme.keygen_cost()), generate)?)?;
            report = Some(new.report(file.key()));
            Ok::<_, Failure>(file.key().verifying_key().clone())
        })?;
        let request = input::with_suffix(&name, ".csr");
        report
            .unwrap_or_default()
            .text("url", &self.url)
            .text("request_file", request.display())
            .identity(fingerprint)
            .print(self.json)
    }
}

impl Serve {
    fn run(self) -> Result<()> {
        input::check_stdin_once(self.ca.paths())?;
        let database = self.db.as_deref().map(Database::parse).transpose();
        let database = database.map_err(Failure::about_sas("--db".as_ref()))?;
        let (name, trust) = (name_of(&self.name), self.ca.trust()?);
        let key = KeyArgs { key: input::with_suffix(&name, ".key"), protection: self.protection };
        let info = key.inspect()?;
        self.weak.check(&key, &info)?;
        let passphrase = key.passphrase(&info)?;
        let file = key.open_at_once(passphrase.as_ref())?;
        let signals = Signals::catch()?;

        let mut options = Options::default();
        options.database = database;
        options.start_afresh = self.start_afresh;
        options.never_served = self.never_served;
        options.listen = self.listen;
        options.evolve_every = self.evolve_every.unwrap_or(options.evolve_every);
        options.rate = self.rate.unwrap_or(options.rate);
        let passphrase = passphrase.as_ref().filter(|_| info.has_passphrase);
        let mediator =
            server::Mediator::open(&name, file, passphrase, (trust, self.crl), options, |news| {
                say::note(news)
            })?;
        say::note(format_args!(
            "this is {}, key {}",
            mediator.certificate().subject,
            info.key.fingerprint()
        ));
        say::note(format_args!("listening on {}", mediator.address()?));
        Ok(mediator.run(&signals.stop)?)
    }
}
