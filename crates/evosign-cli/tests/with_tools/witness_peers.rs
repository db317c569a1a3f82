//! The witness and its client beside other projects' programs, and under kills.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::go_peers::program;
use crate::mediators::free_port;
use crate::postgres::Postgres;
use crate::sandbox::{EVOSIGN, Ran, Running, SEAL, Sandbox, wait_until};
use crate::witnesses::{ENROLL, get, next_second};

/// Enrols with `litewitness` alone, and returns the note key.
fn enrol_with_litewitness(sandbox: &Sandbox, subject: &str) -> String {
    let enrol = format!("witness enroll --json --policy lite.policy {subject}");
    let enrolled = sandbox.run(&enrol).expect(0, "not enrolled there").json();
    let note_key = enrolled["note_key"].as_str().unwrap();
    sandbox.admit_to_litewitness(note_key);
    sandbox.ok(&format!("witness report {subject}"));
    note_key.to_owned()
}

pub(crate) fn litewitness_cosigns_and_go_verifies() {
    let sandbox = Sandbox::with_key("");
    let lite = sandbox.start_litewitness();
    let keys = format!("{} {}", enrol_with_litewitness(&sandbox, "-k my.key"), lite.key);
    sandbox.ok("sign -k my.key a");
    sandbox.ok("evolve -k my.key --to 70000");
    sandbox.clone_key("clone");
    sandbox.shell("for name in c d e f; do echo $name > $name; done");
    sandbox.ok("sign -k my.key b c d e f");

    sandbox.ok("verify -p my.pub --policy lite.policy a b c d e f");
    for (file, period) in [("a", "0\n"), ("b", "70000\n"), ("d", "70000\n"), ("f", "70000\n")] {
        assert_eq!(sandbox.go("witness-peer", &format!("receipt {file}.evosig {keys}")), period);
    }
    let sizes = sandbox.go("witness-peer", &format!("checkpoints my.witness/checkpoints {keys}"));
    assert_eq!(sizes, "0\n1\n70000\n70001\n");
    let ask =
        format!("witness period --json -p my.pub --policy lite.policy --at {}", next_second());
    assert_eq!(sandbox.ok(&ask).json()["period"], 70_001);
    for _ in 0..2 {
        sandbox.run("sign -k clone/my.key -o forged a").expect(2, "another copy of the key");
    }
}

pub(crate) fn litewitness_shows_a_rollback_of_seals() {
    let sandbox = Sandbox::new();
    let _lite = sandbox.start_litewitness();
    sandbox.ok(&format!("{SEAL} a"));
    enrol_with_litewitness(&sandbox, "--seals seals");
    sandbox.shell("mkdir old; cp -r a seals log.key old");
    sandbox.ok(&format!("{SEAL} a"));
    sandbox.ok("witness report --seals seals");
    let sealer = sandbox.spawn(&format!("{SEAL} --follow --interval 20ms --next-within 1h a"));
    let reporter = sandbox.spawn("witness report --seals seals --follow --every 10ms");
    sandbox.findings("--policy lite.policy a", 0);
    for _ in 0..15 {
        sandbox.append("a", " and more\n");
        sandbox.findings("--policy lite.policy a", 0);
    }
    sealer.terminate();
    reporter.terminate();
    let size = sandbox.period("log.key");

    sandbox.shell("rm -r seals; cp -r old/* .");
    sandbox.findings("--policy lite.policy a", 1);
    // It tells only its size, and the chain has that again. Exit 0 would be wrong.
    for _ in 1..size {
        sandbox.ok(&format!("{SEAL} a"));
    }
    sandbox.findings("--policy lite.policy a", 3);
    sandbox.run("witness report --seals seals").expect(1, "another copy");
}

pub(crate) fn two_replicas_lose_nothing_and_never_fork() {
    let (sandbox, mut postgres) = (Sandbox::with_key(""), Postgres::new());
    let addresses = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    sandbox.ok(&format!("witness init -o w --url http://{}", addresses[0]));
    let db = format!("--db {}", postgres.url());
    let serve =
        |place: usize| sandbox.serve_witness("w", &format!("{db} --listen {}", addresses[place]));
    let mut replicas = [Some(serve(0)), Some(serve(1))];
    sandbox.ok(&format!("witness admit w {db} {}", sandbox.go("witness-peer", "keys 1")));
    sandbox.ok(&format!("{ENROLL} -k my.key"));

    let line = format!(
        "race {} http://{} http://{}",
        sandbox.witness_key("w"),
        addresses[0],
        addresses[1]
    );
    let mut command = sandbox.command(&program("witness-peer"), &line);
    let mut racers =
        Running(command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap());
    let mut sizes = BufReader::new(racers.0.stdout.take().unwrap()).lines();
    for round in 0..9 {
        assert_eq!(sizes.by_ref().take(25).count(), 25);
        let signer = sandbox.spawn("sign -k my.key --force a");
        match round % 3 {
            2 => {
                postgres.kill("KILL");
                postgres.start();
            }
            place => {
                replicas[place] = None;
                replicas[place] = Some(serve(place));
            }
        }
        drop(signer);
        sandbox.ok("sign -k my.key --force b");
    }
    assert_eq!(sizes.by_ref().take(25).count(), 25);
    drop(racers.0.stdin.take());
    sizes.for_each(drop);
    assert!(racers.0.wait().unwrap().success());

    wait_until(|| sandbox.run("witness report -k my.key").code == Some(0));
    sandbox.ok("verify -p my.pub --policy w.policy b");
    let period = sandbox.period("my.key");
    for replica in replicas.iter().flatten() {
        let is_in_order = |host: &Value| host["size"] == period && host["state"] == "ok";
        wait_until(|| replica.hosts().iter().any(is_in_order));
    }
}

/// Kills `sign`, or fails the call, at each of its writes, syncs and sends.
pub(crate) fn no_crash_looks_like_a_copy() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a b");
    let mut faults = 0;
    for call in ["pwrite64", "write", "fdatasync", "fsync", "linkat", "sendto", "recvfrom"] {
        for fault in ["signal=KILL", "error=EIO"] {
            for nth in 1.. {
                let options = format!(
                    "-o trace -e trace={call} -e inject={call}:{fault}:when={nth} {EVOSIGN}"
                );
                let mut strace =
                    sandbox.command("strace", &format!("{options} sign -k my.key --force a b"));
                let ran = Ran::from(strace.output().unwrap());
                let trace = sandbox.text("trace");
                if !trace.contains("INJECTED") && !trace.contains("killed by SIGKILL") {
                    break;
                }
                faults += 1;
                assert!(
                    !ran.stderr.contains("another copy"),
                    "{call} {fault} {nth}: {}",
                    ran.stderr
                );
                assert_ne!(sandbox.run("witness report -k my.key").code, Some(1));
                // Whatever was released can get its receipt.
                sandbox.ok("sign -k my.key --force -o next a");
                sandbox.ok("witness report -k my.key a.evosig b.evosig");
                sandbox.ok("verify -p my.pub --policy w.policy a b");
            }
        }
    }
    assert!(faults > 40, "{faults}");
    assert_eq!(witness.state_at(sandbox.period("my.key")), "ok");
}

pub(crate) fn alertmanager_takes_the_alerts() {
    let (sandbox, address) = (Sandbox::with_key(""), format!("127.0.0.1:{}", free_port()));
    let _witness = sandbox.add_witness("w", &format!("--alert-url http://{address}"));
    sandbox.ok(&format!("{ENROLL} -k my.key --name shop"));
    sandbox.clone_key("clone");
    sandbox.ok("sign -k my.key a");
    sandbox.run("sign -k clone/my.key b").expect(2, "another copy");
    sandbox.wait_for_alert("conflict");

    // It starts late, so the alert must be sent again.
    sandbox.write("config.yml", "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
    let line = format!(
        "--config.file=config.yml --storage.path=data --cluster.listen-address= --web.listen-address={address}"
    );
    let _manager = Running(sandbox.command("prometheus-alertmanager", &line).spawn().unwrap());
    wait_until(|| std::net::TcpStream::connect(&address).is_ok());
    let labels = || {
        get(&format!("http://{address}/api/v2/alerts")).1.parse::<Value>().unwrap()[0]["labels"]
            .clone()
    };
    wait_until(|| labels()["kind"] == "conflict" && labels()["host"] == "shop");
    sandbox.ok("witness clear w shop");
    wait_until(|| labels().is_null());
}

pub(crate) fn https_needs_a_trusted_certificate() {
    let sandbox = Sandbox::with_key("");
    sandbox.shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt -subj /CN=w \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
    );
    sandbox.ok(&format!("witness init -o w --url https://127.0.0.1:{}/under/here", free_port()));
    let _witness = sandbox.serve_witness("w", "--tls-cert tls.crt --tls-key tls.key");
    sandbox.run(&format!("{ENROLL} -k my.key")).expect(2, "certificate");
    sandbox.shell(&format!(
        "export SSL_CERT_FILE=tls.crt; {EVOSIGN} {ENROLL} -k my.key; {EVOSIGN} sign -k my.key a"
    ));
    sandbox.ok("verify -p my.pub --policy w.policy a");
}

pub(crate) fn the_page_works_in_a_browser() {
    let sandbox = Sandbox::new();
    let mut node = sandbox.command("node", "");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../evosign-witness/tests/page.js"));
    node.env("EVOSIGN", EVOSIGN).env("PORT", free_port().to_string());
    Ran::from(node.output().unwrap()).expect(0, "");
}
