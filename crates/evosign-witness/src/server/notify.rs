//! Tells of alerts: in the log, by the operator's command, and by a webhook that Alertmanager takes.
//!
//! Each way has its own thread, so none holds up another. An alert is told at least once, by each
//! replica, and again after a restart.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::text::escape;
use evosign_server::{Log, shell};
use serde_json::{Value, json};

use super::alert::{Alert, Kind};
use super::fleet::Host;
use super::ledger::LogId;
use crate::web::Site;
use crate::{Error, Result};

/// Alertmanager forgets an alert that is not repeated within five minutes.
const REPEAT_EVERY: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const ALERTS_IN_A_POST: usize = 500;

type Key = (LogId, Kind);

/// An alert that began or, with `ended`, is over. Its texts are escaped.
#[derive(Clone)]
struct News {
    key: Key,
    host: String,
    origin: String,
    alert: Alert,
    ended: Option<Timestamp>,
}

pub(super) struct Notifier {
    log: Log,
    firing: HashMap<Key, News>,
    /// One queue is for silence, which can come for thousands at once, and one for all else.
    commands: Option<[Sender<News>; 2]>,
    webhook: Option<Sender<Vec<News>>>,
}

impl Notifier {
    pub(super) fn start(log: Log, command: Option<OsString>, url: Option<&str>) -> Result<Self> {
        let start_runner = |command: &OsString| {
            let ((sender, queue), command, log) = (mpsc::channel(), command.clone(), log.clone());
            super::spawn(move || run_commands(&command, queue, &log)).map(|()| sender)
        };
        let commands = match &command {
            Some(command) => Some([start_runner(command)?, start_runner(command)?]),
            None => None,
        };
        let start_poster = |url: &str| {
            let ((sender, queue), url, log) = (mpsc::channel(), webhook_url(url)?, log.clone());
            super::spawn(move || post_alerts(&Site::new(&url), &queue, &log)).map(|()| sender)
        };
        let webhook = url.map(start_poster).transpose()?;
        Ok(Self { log, firing: HashMap::new(), commands, webhook })
    }

    pub(super) fn tell_changes(&mut self, hosts: &[Host]) {
        let (mut before, mut changes) = (std::mem::take(&mut self.firing), Vec::new());
        for (host, alert) in
            hosts.iter().flat_map(|host| host.alerts.iter().map(move |alert| (host, alert)))
        {
            let key = (host.id, alert.kind);
            // A silent host's deadline may move while it stays silent.
            let is_same = |told: &News| {
                alert.kind == Kind::Silent
                    || (told.alert.since, told.alert.times) == (alert.since, alert.times)
            };
            let news = before.remove(&key).filter(is_same).unwrap_or_else(|| {
                let alert = Alert { message: escape(&alert.message), ..alert.clone() };
                let news = News {
                    key,
                    host: escape(&host.name),
                    origin: escape(&host.origin),
                    alert,
                    ended: None,
                };
                changes.push(news.clone());
                news
            });
            self.firing.insert(key, news);
        }
        changes.extend(
            before.into_values().map(|news| News { ended: Some(Timestamp::now()), ..news }),
        );

        for news @ News { host, origin, alert, .. } in &changes {
            if news.ended.is_some() {
                self.log.line(format!("no longer {}: {host} ({origin})", alert.kind.name()));
                continue;
            }
            self.log.line(format!(
                "ALERT {}: {host} ({origin}): {}",
                alert.kind.name(),
                alert.message
            ));
            if let Some(queues) = &self.commands {
                queues[usize::from(alert.kind == Kind::Silent)].send(news.clone()).ok();
            }
        }
        if let Some(webhook) = self.webhook.as_ref().filter(|_| !changes.is_empty()) {
            webhook.send(changes).ok();
        }
    }
}

/// A host chooses its name and its messages, so they never become part of the command.
fn run_commands(command: &OsString, queue: Receiver<News>, log: &Log) {
    for News { host, origin, alert, .. } in queue {
        let facts = [
            ("KIND", alert.kind.name().to_owned()),
            ("HOST", host),
            ("ORIGIN", origin),
            ("MESSAGE", alert.message),
            ("TIME", format!("{:.0}", alert.since)),
        ];
        if let Err(error) =
            shell::run(command, facts.map(|(name, value)| (format!("EVOSIGN_ALERT_{name}"), value)))
        {
            log.line(format!("the command of --on-alert failed: {error}"));
        }
    }
}

/// Posts each change until it is taken, and all that is firing once a minute.
fn post_alerts(site: &Site, queue: &Receiver<Vec<News>>, log: &Log) {
    let (mut firing, mut unsent) = (HashMap::new(), HashMap::new());
    let (mut repeated_at, mut trouble) = (Instant::now(), None);
    loop {
        let first = match queue.recv_timeout(RETRY_AFTER) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.ok(),
        };
        for news in first.into_iter().chain(queue.try_iter()).flatten() {
            match news.ended {
                Some(_) => firing.remove(&news.key),
                None => firing.insert(news.key, news.clone()),
            };
            unsent.insert(news.key, news);
        }
        if repeated_at.elapsed() >= REPEAT_EVERY {
            unsent.extend(firing.clone());
            repeated_at = Instant::now();
        }
        let failure = post(site, &mut unsent).err();
        if let Some(reason) = failure.as_ref().filter(|_| failure != trouble) {
            log.line(format!("the webhook of --alert-url failed, and is tried again: {reason}"));
        }
        trouble = failure;
    }
}

/// Takes out of `unsent` what has been posted, the gravest first.
fn post(site: &Site, unsent: &mut HashMap<Key, News>) -> Result<(), String> {
    let mut keys: Vec<_> = unsent.keys().copied().collect();
    keys.sort_by_key(|(_, kind)| *kind);
    for keys in keys.chunks(ALERTS_IN_A_POST) {
        let alerts: Value = keys.iter().map(|key| unsent[key].to_json()).collect();
        let reply = site.post("", "application/json", &alerts.to_string())?;
        if !(200..300).contains(&reply.status) {
            return Err(reply.complaint());
        }
        keys.iter().for_each(|key| _ = unsent.remove(key));
    }
    Ok(())
}

impl News {
    /// An alert of Alertmanager's API, version 2.
    fn to_json(&self) -> Value {
        let Self { host, origin, alert, .. } = self;
        let mut json = json!({
            "labels": {
                "alertname": "EvosignWitness",
                "kind": alert.kind.name(),
                "severity": if alert.kind == Kind::Silent { "warning" } else { "critical" },
                "host": host,
                "origin": origin,
            },
            "annotations": { "summary": format!("{host}: {}", alert.kind.name()), "description": alert.message },
            "startsAt": alert.since.to_string(),
        });
        if let Some(ended) = self.ended {
            json["endsAt"] = ended.max(alert.since).to_string().into();
        }
        json
    }
}

/// A URL without a path means Alertmanager's own route.
fn webhook_url(text: &str) -> Result<String> {
    let url = text
        .parse::<http::Uri>()
        .ok()
        .filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    match url.ok_or_else(|| {
        Error::other("--alert-url takes a URL that starts with https:// or http://")
    })? {
        url if url.path() == "/" && url.query().is_none() => {
            Ok(format!("{}/api/v2/alerts", text.trim_end_matches('/')))
        }
        _ => Ok(text.to_owned()),
    }
}
