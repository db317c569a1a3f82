//! Witnesses and enrolled hosts in a sandbox.

use std::time::Duration;

use evosign::Timestamp;
use serde_json::Value;

use crate::mediators::free_port;
use crate::relays::Relay;
use crate::sandbox::{EVOSIGN, Sandbox, wait_until};

pub(crate) const ENROLL: &str = "witness enroll --policy w.policy --token-file w.token";

/// A running witness.
pub(crate) struct Witness {
    pub(crate) relay: Relay,
    pub(crate) url: String,
    pub(crate) admin: String,
}

impl Sandbox {
    pub(crate) fn add_witness(&self, name: &str, options: &str) -> Witness {
        self.ok(&format!("witness init -o {name} --url http://127.0.0.1:{}", free_port()));
        self.serve_witness(name, options)
    }

    /// Its alerts go to the file `alerts`, each as its kind and its host.
    pub(crate) fn serve_witness(&self, name: &str, options: &str) -> Witness {
        let admin = format!("127.0.0.1:{}", free_port());
        let line = format!("witness serve {name} --admin {admin} {options} --on-alert");
        let mut command = self.command(EVOSIGN, &line);
        command.arg(r#"echo "$EVOSIGN_ALERT_KIND $EVOSIGN_ALERT_HOST" >> alerts"#);
        let relay = Relay::start(command);
        Witness {
            url: format!("http://{}", relay.address),
            admin: format!("http://{admin}"),
            relay,
        }
    }

    /// With the witness `w`, which knows `my.key` as the host `shop`.
    pub(crate) fn with_enrolled_key(key_options: &str) -> (Self, Witness) {
        let sandbox = Self::with_key(key_options);
        let witness = sandbox.add_witness("w", "");
        sandbox.ok(&format!("{ENROLL} -k my.key --name shop"));
        (sandbox, witness)
    }

    /// Copies the key `my` with all its files, as a cloned image would.
    pub(crate) fn clone_key(&self, folder: &str) {
        self.shell(&format!("mkdir {folder}; cp -r my.* {folder}"));
    }

    /// Writes a policy that demands `threshold` of the witnesses whose policies are `NAME.policy`.
    pub(crate) fn write_policy(&self, file: &str, threshold: &str, names: &[&str]) {
        let line = |name: &&str| {
            let own = self.text(&format!("{name}.policy"));
            let words: Vec<_> = own.split_whitespace().collect();
            format!("witness {name} {} {}\n", words[2], words[3])
        };
        let witnesses: String = names.iter().map(line).collect();
        self.write(file, format!("{witnesses}group g {threshold} {}\nquorum g\n", names.join(" ")));
    }

    #[track_caller]
    pub(crate) fn wait_for_alert(&self, kind_and_host: &str) {
        wait_until(|| self.path("alerts").exists() && self.text("alerts").contains(kind_and_host));
    }
}

impl Witness {
    /// The hosts as the fleet page lists them.
    pub(crate) fn hosts(&self) -> Vec<Value> {
        let fleet: Value = get(&format!("{}/api/hosts", self.admin)).1.parse().unwrap();
        fleet["hosts"].as_array().unwrap().clone()
    }

    /// Waits until the page shows the one host with this size, and returns its state then.
    #[track_caller]
    pub(crate) fn state_at(&self, size: u64) -> String {
        wait_until(|| self.hosts().first().is_some_and(|host| host["size"] == size));
        self.hosts()[0]["state"].as_str().unwrap().to_owned()
    }
}

/// Waits for the next second, and returns it. All that is cosigned so far is wholly before it.
pub(crate) fn next_second() -> Timestamp {
    let next = Timestamp::from_second(Timestamp::now().as_second() + 1).unwrap();
    while Timestamp::now() < next {
        std::thread::sleep(Duration::from_millis(5));
    }
    next
}

/// The status and the body.
pub(crate) fn get(url: &str) -> (u16, String) {
    read(agent().get(url).call().unwrap())
}

pub(crate) fn post(url: &str, body: &str) -> (u16, String) {
    read(agent().post(url).send(body).unwrap())
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

fn read(mut response: ureq::http::Response<ureq::Body>) -> (u16, String) {
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}
