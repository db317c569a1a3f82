//! `evosign log seal` and `evosign log append`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use evosign::Error;
use evosign::log::{self, Logs, SealOptions, Sealed, Sealer};
use evosign::store::Access;

use super::alarms::{Alarms, COMMAND_TIME};
use super::{LogsArgs, SealsArg, checkpoint, parse_retention};
use crate::failure::{Failure, Result, next_step};
use crate::open_key::{AllowWeak, KeyArgs};
use crate::running::{Signals, parse_positive};
use crate::service::Manager;
use crate::{input, meter, new_key, say};

#[derive(clap::Args)]
pub(crate) struct Seal {
    #[command(flatten)]
    chain: ChainArgs,

    /// Keep sealing until SIGTERM or SIGINT
    #[arg(long)]
    follow: bool,

    #[command(flatten)]
    logs: LogsArgs,
}

#[derive(clap::Args)]
pub(crate) struct Append {
    #[command(flatten)]
    chain: ChainArgs,

    /// The log file to append to. It is created if it is missing
    #[arg(value_name = "LOG")]
    log: PathBuf,
}

#[derive(clap::Args)]
struct ChainArgs {
    #[command(flatten)]
    key: KeyArgs,

    /// Make a default key first, if neither NAME.key nor NAME.pub exists
    #[arg(long)]
    create: bool,

    #[command(flatten)]
    folder: SealsArg,

    /// While running, how often to seal new lines
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_positive)]
    interval: Duration,

    /// While running, how often to seal when nothing is new
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_positive)]
    heartbeat: Duration,

    /// On exit, promise the next seal within this time; verifiers report it as overdue after that
    /// [default: 1d; after a signal, the heartbeat]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    next_within: Option<Duration>,

    /// After a break-in, with a new key: record that its seals continue the old key's, from the
    /// last checkpoint in this file
    #[arg(long, value_name = "CHECKPOINT")]
    continues: Option<PathBuf>,

    /// The name of this host in the seals [default: the system's]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,

    /// Record in the seals that matching logs are kept this long after their last line, so that
    /// verifiers accept their deletion after that. Example: 'auth.log=20d'
    #[arg(long, value_name = "PATTERN=DURATION", value_parser = parse_retention)]
    keep: Vec<(String, Duration)>,

    /// Record in the seals that matching logs may be deleted at any time. Verifiers then accept
    /// their deletion, even by an intruder
    #[arg(long, value_name = "PATTERN")]
    ephemeral: Vec<String>,

    /// Run this shell command for each alarm, with the facts in EVOSIGN_ALARM_* variables
    #[arg(long, value_name = "COMMAND")]
    on_alarm: Option<OsString>,

    #[command(flatten)]
    weak: AllowWeak,
}

impl Seal {
    pub(crate) fn run(self) -> Result<()> {
        let logs = self.logs.logs()?;
        let (access, options) =
            self.chain.prepare(|| if self.follow { Ok(()) } else { Ok(logs.check()?) })?;
        let stop = if self.follow { Some(Signals::catch()?.stop) } else { None };
        let mut sealer = self.chain.open(access, logs, options)?;
        let mut monitor = Monitor::new(&self.chain)?;
        monitor.has_journal = !self.logs.journal.is_empty();
        let mut service = Manager::find().map(Service::new);
        let sealed = match &stop {
            Some(stop) => sealer.follow(stop, |outcome| {
                monitor.hear(outcome);
                if let Some(service) = &mut service {
                    service.hear(outcome, stop);
                }
            }),
            None => meter::bytes(&sealer.progress().clone(), None, || sealer.seal()),
        };
        drop(sealer);
        monitor.finish(sealed.map_err(Failure::about(&self.chain.key.key)), stop.is_some())?;
        if service.is_some_and(|service| service.has_given_up) {
            return Err(Failure::new("nothing can be sealed")
                .hint("check the logs that are named, and the messages above"));
        }
        Ok(())
    }
}

/// A sealer under systemd. It is ready once it has sealed, and ends if it cannot, so that its unit
/// shows as failed.
struct Service {
    manager: Manager,
    /// When it last had logs and could seal them.
    sealed: Option<Instant>,
    has_given_up: bool,
}

impl Service {
    const PATIENCE: Duration = Duration::from_secs(5 * 60);

    fn new(manager: Manager) -> Self {
        Self { manager, sealed: None, has_given_up: false }
    }

    fn hear(&mut self, outcome: std::result::Result<&Sealed, &Error>, stop: &AtomicBool) {
        if outcome.is_ok_and(|sealed| sealed.has_logs) {
            if self.sealed.replace(Instant::now()).is_none() {
                self.manager.say_ready();
            }
        } else if self.sealed.is_none_or(|sealed| sealed.elapsed() > Self::PATIENCE) {
            self.has_given_up = true;
            stop.store(true, Ordering::Relaxed);
        }
    }
}

impl Append {
    pub(crate) fn run(self) -> Result<()> {
        let stdin = PathBuf::from("-");
        input::check_stdin_once(
            self.chain.key.paths().chain(&self.chain.continues).chain([&self.log, &stdin]),
        )?;
        let input = input::open(&stdin)?;
        let own = evosign::store::companions_of(&self.chain.key.key);
        crate::output::check_appendable(&self.log, self.chain.key.paths().chain(&own))?;
        let (access, options) = self.chain.prepare(|| Ok(()))?;
        let stop = Signals::catch()?.stop;
        let mut sealer = self.chain.open(access, Logs::new([&self.log]), options)?;
        let mut monitor = Monitor::new(&self.chain)?;
        let sealed = sealer.append(input, &stop, |outcome| monitor.hear(outcome));
        drop(sealer);
        monitor.finish(
            sealed.map_err(Failure::about(&self.chain.key.key)),
            stop.load(Ordering::Relaxed),
        )
    }
}

impl ChainArgs {
    fn options(&self) -> Result<SealOptions> {
        let mut options = SealOptions::new()
            .interval(self.interval)
            .heartbeat(self.heartbeat)
            .allow_weak(self.weak.allow_weak);
        if let Some(duration) = self.next_within {
            options = options.next_within(duration);
        }
        if let Some(path) = &self.continues
            && let Some(last) = checkpoint::read_all(path)?.pop()
        {
            options = options.continues(last);
        }
        if let Some(host) = &self.host {
            options = options.host(host);
        }
        for (pattern, duration) in &self.keep {
            options = options.keep(pattern, *duration)?;
        }
        for pattern in &self.ephemeral {
            options = options.ephemeral(pattern)?;
        }
        Ok(options)
    }

    /// Gathers what opening the sealer takes. Catch signals only afterwards: this may wait for a
    /// passphrase, and a caught signal would not end the wait.
    ///
    /// With `--create`, `check` runs before a key is made, so that a mistake in the arguments leaves
    /// no key behind.
    fn prepare(&self, check: impl FnOnce() -> Result<()>) -> Result<(Access, SealOptions)> {
        input::check_stdin_once(self.key.paths().chain(&self.continues))?;
        let options = self.options()?;
        let (key, seals) = (&self.key.key, &self.folder.seals);
        if self.create && new_key::is_absent(key)? {
            check()?;
            if seals.exists() && log::last_seal(seals)?.is_some() {
                let failure =
                    Failure::new("it holds another key's seals, so --create makes no new key");
                return Err(failure.concerning(seals).hint("give each key a folder of its own"));
            }
            new_key::create_default(&self.key)?;
        }
        let info = self.key.inspect().map_err(|failure| match key.exists() {
            true => failure,
            false => failure.hint("add --create to make a new key"),
        })?;
        Ok((self.key.access(&info)?, options))
    }

    fn open(&self, access: Access, logs: Logs, options: SealOptions) -> Result<Sealer> {
        let (key, seals) = (&self.key.key, &self.folder.seals);
        Sealer::open(key, access, seals, logs, options).map_err(|error| match error {
            Error::Busy => {
                Failure::about(key)(error).hint("one sealer at a time: it takes any number of logs")
            }
            Error::OtherChain { .. } => Failure::about(seals)(error),
            _ => Failure::about(key)(error),
        })
    }
}

/// Reports a running sealer's alarms, failures and skipped files. A lasting problem is reported
/// only once, since the messages may go to a log that is being sealed, and so cause more seals.
struct Monitor {
    alarms: Alarms,
    skipped: HashSet<PathBuf>,
    failure: Option<String>,
    /// The journal is sealed, so its files are not really skipped where they lie among the logs.
    has_journal: bool,
}

impl Monitor {
    fn new(chain: &ChainArgs) -> Result<Self> {
        let alarms = Alarms::new(chain.on_alarm.clone())
            .map_err(Failure::io("prepare", Path::new("--on-alarm")))?;
        Ok(Self { alarms, skipped: HashSet::new(), failure: None, has_journal: false })
    }

    fn hear(&mut self, outcome: std::result::Result<&Sealed, &Error>) {
        let failure = outcome.err().map(Error::to_string);
        match (&failure, &self.failure) {
            (Some(now), before) if Some(now) != before.as_ref() => {
                say::warning(format_args!("not sealed, and trying again: {now}"));
                if let Err(
                    error @ (Error::KeyAheadOfSeals { .. }
                    | Error::KeyBehindSeals { .. }
                    | Error::ForkedSeals { .. }
                    | Error::OtherChain { .. }),
                ) = outcome
                {
                    next_step(error).into_iter().for_each(say::hint);
                    self.alarms.tell_unsigned(now);
                }
            }
            (None, Some(_)) => say::note("sealing again"),
            _ => {}
        }
        self.failure = failure;
        if let Ok(sealed @ Sealed { skipped, failed, .. }) = outcome {
            self.alarms.tell(sealed);
            if sealed.is_on_another_machine {
                say::warning(
                    "this key last sealed on a machine with another id. If it came with an image, it has copies: take it out of the image, and give each host a new key",
                );
            }
            let is_journal = |file: &&log::Skipped| {
                self.has_journal
                    && file
                        .path
                        .extension()
                        .is_some_and(|own| own.as_encoded_bytes().starts_with(b"journal"))
            };
            let left_out = || skipped.iter().filter(|file| !is_journal(file)).chain(failed);
            for file in left_out().filter(|file| !self.skipped.contains(&file.path)) {
                say::note(format_args!("skipped {}: {}", file.path.display(), file.reason));
            }
            self.skipped = left_out().map(|file| file.path.clone()).collect();
        }
    }

    /// Reports the last seal, and waits for `--on-alarm` commands: only briefly after a signal.
    fn finish(mut self, sealed: Result<Sealed>, is_signalled: bool) -> Result<()> {
        if let Ok(sealed) = &sealed {
            self.hear(Ok(sealed));
        }
        self.alarms.finish(if is_signalled {
            Duration::from_millis(300)
        } else {
            2 * COMMAND_TIME
        });
        let sealed = sealed?;
        if self.has_journal && !sealed.has_logs {
            say::warning("no journal file was found");
        }
        if let Some((seal, due)) = sealed.checkpoint.zip(sealed.due) {
            let (period, lines, files) = (seal.period(), sealed.lines, sealed.files);
            say::note(format_args!(
                "made seal {period} (new lines: {lines}, in files: {files}); the next is due by {due:.0}"
            ));
        }
        let unfinished = |file: &log::Skipped| {
            Failure::new("it is not sealed to its end").concerning(&file.path)
        };
        sealed.failed.first().map(unfinished).map_or(Ok(()), Err)
    }
}
