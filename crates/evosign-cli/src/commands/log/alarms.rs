//! Reports the alarms that a sealer has signed: on stderr, and by running `--on-alarm`.

use std::ffi::OsString;
use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::log::{Alarm, AlarmKind, Sealed};
use evosign::text::escape;
use evosign_server::shell;

use crate::say;

/// The time limit of the `--on-alarm` command. It is then killed, so that the next alarm is run.
pub(super) const COMMAND_TIME: Duration = shell::TIME_LIMIT;
const MAX_WAITING: usize = 1000;
const NAP: Duration = Duration::from_millis(5);

/// The queue and thread that run the `--on-alarm` command, if there is one. Sealing never waits for
/// that command.
#[derive(Default)]
pub(super) struct Alarms(Option<(SyncSender<Facts>, JoinHandle<()>)>);

const VARIABLES: [&str; 6] = ["KIND", "FILE", "MESSAGE", "PERIOD", "TIME", "KEY"];

/// The values of the [`VARIABLES`].
type Facts = [String; 6];

impl Alarms {
    pub(super) fn new(command: Option<OsString>) -> io::Result<Self> {
        let Some(command) = command else { return Ok(Self::default()) };
        let (sender, receiver) = mpsc::sync_channel(MAX_WAITING);
        let thread = std::thread::Builder::new().spawn(move || {
            for facts in receiver {
                let names = VARIABLES.map(|name| format!("EVOSIGN_ALARM_{name}"));
                if let Err(error) = shell::run(&command, names.into_iter().zip(facts)) {
                    say::warning(format_args!("the command of --on-alarm failed: {error}"));
                }
            }
        })?;
        Ok(Self(Some((sender, thread))))
    }

    pub(super) fn tell(&self, sealed: &Sealed) {
        let key = sealed.checkpoint.map(|seal| seal.fingerprint().to_string()).unwrap_or_default();
        let mut missed = 0;
        for alarm in &sealed.alarms {
            say::warning(format_args!("ALARM in seal {}: {alarm}", alarm.period));
            if let Some((sender, _)) = &self.0 {
                missed += usize::from(sender.try_send(facts(alarm, &key)).is_err());
            }
        }
        if missed > 0 {
            say::warning(format_args!(
                "--on-alarm is not run for {missed} alarms: {MAX_WAITING} are waiting already"
            ));
        }
    }

    /// Runs `--on-alarm` when the folder of seals no longer matches the key. No seal can be made
    /// then, so this alarm is not signed.
    pub(super) fn tell_unsigned(&self, message: &str) {
        if let Some((sender, _)) = &self.0 {
            let (kind, now) = (AlarmKind::Damage.to_string(), Timestamp::now().to_string());
            sender
                .try_send([kind, String::new(), escape(message), String::new(), now, String::new()])
                .ok();
        }
    }

    /// Waits up to `patience` for the commands that are still to run.
    pub(super) fn finish(self, patience: Duration) {
        let Some((sender, thread)) = self.0 else { return };
        drop(sender);
        let began = Instant::now();
        while !thread.is_finished() {
            if began.elapsed() > patience {
                return say::warning("the command of --on-alarm has not finished for every alarm");
            }
            std::thread::sleep(NAP);
        }
    }
}

/// The environment for one alarm. An attacker may choose file names, so they are escaped, and never
/// become part of the shell command.
fn facts(alarm: &Alarm, key: &str) -> Facts {
    let file = alarm.file.as_ref().map(|file| escape(file.as_os_str().as_encoded_bytes()));
    let (kind, message) = (alarm.kind.to_string(), escape(alarm.to_string()));
    [
        kind,
        file.unwrap_or_default(),
        message,
        alarm.period.to_string(),
        alarm.time.to_string(),
        key.to_owned(),
    ]
}
