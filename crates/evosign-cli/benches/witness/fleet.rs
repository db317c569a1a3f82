//! 10,000 hosts that each report a new seal every ten seconds, on a new connection.
//!
//! Their chains are real, and are sealed beforehand, so that the cores are left to the witness.

use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::log::{Logs, SealOptions, SealReader, Sealer};
use evosign::store::{Access, KeyFile};
use evosign::witness::parts::{Note, NoteSigner, Role, SecretFile};
use evosign::{Scheme, SigningKey, Timestamp};
use evosign_witness::client::{Enrolling, enrol};
use evosign_witness::protocol::{ADD_CHECKPOINT, Message, STATUS, Seals, Status, Submission};

use crate::common::{median, verdict};
use crate::sandbox::{SEAL, Sandbox};
use crate::witnesses::{ENROLL, Witness, get};

const HOSTS: usize = 10_000;
const EVERY: Duration = Duration::from_secs(10);
const ROUNDS: u32 = 3;
const THREADS: usize = 50;

struct Host {
    number: usize,
    signer: NoteSigner,
    /// For each round, the body of `add-checkpoint` and the new seal.
    reports: Vec<(String, Option<Seals>)>,
}

pub(crate) fn measure() {
    let sandbox = Sandbox::new();
    let witness = sandbox.add_witness("w", "");
    let mut groups = in_threads(0..THREADS, |first| {
        (first..HOSTS)
            .step_by(THREADS)
            .map(|number| Host::new(&sandbox, number))
            .collect::<Vec<_>>()
    });

    let (start, used_before, key) =
        (Instant::now(), cpu_seconds(&witness), sandbox.witness_key("w"));
    let (delays, alerts) = std::thread::scope(|scope| {
        let alerts = scope.spawn(|| slowest_alert(&sandbox));
        let delays = in_threads(&mut groups, |hosts| report_all(hosts, &witness.url, &key, start));
        (delays.concat(), alerts.join().unwrap())
    });
    let cores = (cpu_seconds(&witness) - used_before) / start.elapsed().as_secs_f64();

    let metrics = get(&format!("{}/metrics", witness.admin)).1;
    assert!(metrics.contains(&format!("{{state=\"ok\"}} {HOSTS}\n")));
    assert!(
        witness.hosts().last().unwrap()["seal"]["period"].as_u64() >= Some(u64::from(ROUNDS) - 2)
    );
    let (usual, longest) = (median(delays.iter().copied()), delays.into_iter().fold(0.0, f64::max));
    println!(
        "{HOSTS} hosts: {cores:.2} cores, and a report is through {usual:.1} ms after it is due, at most {longest:.0} ms {}",
        verdict(cores < 2.0 && longest < EVERY.as_secs_f64() * 1e3)
    );
    println!("the slowest alert meanwhile: {alerts:.2} s, target 2 s {}", verdict(alerts <= 2.0));
}

impl Host {
    fn new(sandbox: &Sandbox, number: usize) -> Self {
        let folder = tempfile::tempdir_in("/dev/shm").unwrap();
        let [key, seals, log] = ["key", "seals", "log"].map(|name| folder.path().join(name));
        KeyFile::create(&key, SigningKey::generate(&Scheme::default()).unwrap(), &Access::new())
            .unwrap();
        std::fs::write(&log, "a line\n").unwrap();
        let mut sealer =
            Sealer::open(&key, Access::new(), &seals, Logs::new([&log]), SealOptions::new())
                .unwrap();
        sealer.seal().unwrap();
        let (mut reader, signer) = enrol_chain(sandbox, &seals, number);

        let report = |old| {
            reader.catch_up().unwrap();
            let tree = reader.record().tree().unwrap();
            let mut note = Note::new(tree.key(), tree.size(), tree.root());
            signer.sign_note(&mut note, Timestamp::now()).unwrap();
            let seals = Seals {
                key: STANDARD.encode(reader.key().unwrap().to_bytes()),
                size: tree.size(),
                root: STANDARD.encode(tree.root()),
                from: old,
                excerpts: reader
                    .excerpts(old, &tree)
                    .unwrap()
                    .iter()
                    .map(|it| STANDARD.encode(it))
                    .collect(),
            };
            sealer.seal().unwrap();
            (
                Submission { old, proof: tree.proof_from(old).unwrap(), note }.to_string(),
                Some(seals),
            )
        };
        Self { number, reports: (0..ROUNDS.into()).map(report).collect(), signer }
    }

    fn report(&mut self, round: u32, url: &str, witness_key: &str) {
        let (submission, seals) = &mut self.reports[round as usize];
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let post = |route, body: &str| {
            agent
                .post(format!("{url}{route}"))
                .send(body)
                .unwrap()
                .body_mut()
                .read_to_string()
                .unwrap()
        };
        post(ADD_CHECKPOINT, submission);
        let message = Message {
            witness: witness_key.to_owned(),
            time: Timestamp::now().as_millisecond(),
            origin: self.signer.key().name().to_owned(),
            body: Status { trouble: None, seals: seals.take() },
        };
        let known = post(
            STATUS,
            &message.seal(STATUS, |bytes| Ok(self.signer.sign(bytes)?.to_vec())).unwrap(),
        );
        assert!(known.contains(&format!("\"next_seal\":{}", round + 1)), "{known}");
    }
}

fn enrol_chain(sandbox: &Sandbox, seals: &Path, number: usize) -> (SealReader, NoteSigner) {
    let reader = SealReader::open(seals).unwrap();
    let enrolling = Enrolling {
        is_enrolled: false,
        record: reader.record(),
        key: reader.fingerprint(),
        policy: &sandbox.read("w.policy"),
        tokens: &[SecretFile::read(Role::Token, &sandbox.path("w.token")).unwrap()],
        name: &format!("host-{number}"),
        renames: false,
    };
    enrol(&enrolling, || Ok(())).unwrap();
    let signer = reader.record().note_key(reader.fingerprint()).unwrap();
    (reader, signer)
}

/// Returns the milliseconds from when each report was due until it was through.
fn report_all(hosts: &mut [Host], url: &str, witness_key: &str, start: Instant) -> Vec<f64> {
    let mut delays = Vec::new();
    for round in 0..ROUNDS {
        for host in hosts.iter_mut() {
            let due = start + EVERY * round + EVERY * host.number as u32 / HOSTS as u32;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            host.report(round, url, witness_key);
            delays.push(due.elapsed().as_secs_f64() * 1e3);
        }
    }
    delays
}

/// Has five keys cloned and five logs rewritten. Returns the most seconds from the start of the
/// command that reports it until the operator's command has run.
fn slowest_alert(sandbox: &Sandbox) -> f64 {
    let seconds = |line: String, alert: String| {
        let start = Instant::now();
        sandbox.run(&line);
        sandbox.wait_for_alert(&alert);
        start.elapsed().as_secs_f64()
    };
    let round = |number| {
        std::thread::sleep(Duration::from_millis(3100));
        sandbox.shell("rm -rf my.* clone log.* seals seals.note-key *.evosig; echo one > a");
        sandbox.ok("keygen -o my");
        sandbox.ok(&format!("{ENROLL} -k my.key --name key-{number}"));
        sandbox.clone_key("clone");
        sandbox.ok("sign -k my.key a");
        let conflict =
            seconds("sign -k clone/my.key b".to_owned(), format!("conflict key-{number}"));
        sandbox.ok(&format!("{SEAL} a"));
        sandbox.ok(&format!("{ENROLL} --seals seals --name chain-{number}"));
        sandbox.write("a", "two\n");
        sandbox.ok(&format!("{SEAL} a"));
        conflict.max(seconds(
            "witness report --seals seals".to_owned(),
            format!("alarm chain-{number}"),
        ))
    };
    (0..5).map(round).fold(0.0, f64::max)
}

/// The kernel counts in hundredths.
fn cpu_seconds(witness: &Witness) -> f64 {
    let stat =
        std::fs::read_to_string(format!("/proc/{}/stat", witness.relay.running.0.id())).unwrap();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

fn in_threads<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
