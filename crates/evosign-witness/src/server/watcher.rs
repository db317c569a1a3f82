//! The thread that reads the fleet twice a second, finds the silent hosts, and has changes told.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use evosign::Timestamp;
use evosign_server::Health;
use evosign_server::db::{Connection, Place};

use super::fleet::{self, Host};
use super::notify::Notifier;
use crate::Result;

const READ_EVERY: Duration = Duration::from_millis(500);
/// After the witness itself was away, hosts have this long to report before they count as silent.
const GRACE: Duration = Duration::from_secs(30);

/// The fleet as it was read last, those in trouble first. The watcher ends when this is dropped.
#[derive(Default)]
pub(super) struct Fleet(Mutex<Arc<Vec<Host>>>);

pub(super) struct Watcher {
    place: Place,
    health: Arc<Health>,
    max_silence: Option<Duration>,
    notifier: Notifier,
    connection: Option<Box<dyn Connection>>,
    /// The last sign of life before the witness was away, and the end of the grace after that.
    /// `None` while it is away.
    absence: Option<(Timestamp, Timestamp)>,
}

impl Fleet {
    pub(super) fn hosts(&self) -> Arc<Vec<Host>> {
        Arc::clone(&self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Watcher {
    pub(super) fn start(
        place: Place,
        health: Arc<Health>,
        max_silence: Option<Duration>,
        notifier: Notifier,
    ) -> Result<Arc<Fleet>> {
        let mut watcher =
            Self { place, health, max_silence, notifier, connection: None, absence: None };
        let fleet = Arc::<Fleet>::default();
        watcher.look(&fleet)?;
        let shared = Arc::downgrade(&fleet);
        super::spawn(move || watcher.run(&shared))?;
        Ok(fleet)
    }

    fn run(mut self, fleet: &Weak<Fleet>) {
        loop {
            std::thread::sleep(READ_EVERY);
            let Some(fleet) = fleet.upgrade() else { return };
            // The engine logs a failing database. Meanwhile, the alerts stay as they are.
            if self.look(&fleet).is_err() {
                self.absence = None;
            }
        }
    }

    fn look(&mut self, fleet: &Fleet) -> Result<()> {
        let mut connection = self.connection.take().map_or_else(|| self.place.connect(), Ok)?;
        // The time comes first, so that a slow read makes no host silent.
        let now = Timestamp::now();
        let mut hosts = fleet::read(&mut *connection)?;
        self.connection = Some(connection);

        if !self.health.is_good() {
            self.absence = None;
        }
        let last_heard = || hosts.iter().map(|host| host.seen).max().unwrap_or(now);
        let (away_from, grace_end) =
            *self.absence.get_or_insert_with(|| (last_heard(), now + GRACE));
        let back_at = grace_end - GRACE;
        for host in &mut hosts {
            let Some(mut alert) = host.silence(self.max_silence).filter(|alert| alert.since < now)
            else {
                continue;
            };
            let is_excused = now < grace_end && host.seen < back_at && alert.since > away_from;
            if !is_excused {
                alert.message = host.describe_silence(alert.since);
                host.alerts.push(alert);
            }
        }
        hosts.sort_unstable_by(|one, other| {
            (one.rank(), &one.name, one.id).cmp(&(other.rank(), &other.name, other.id))
        });
        self.notifier.tell_changes(&hosts);
        *fleet.0.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(hosts);
        Ok(())
    }
}
