//! Logs over a host's whole life: an auditor's state, reinstalls, dropped seals, containers, systemd.

use std::os::unix::net::UnixDatagram;

use crate::log_slices::mark;
use crate::sandbox::{EVOSIGN, Ran, Running, SEAL, Sandbox};
use crate::witnesses::{ENROLL, next_second};

pub(crate) const FIRST_SEALS: &str = "seals/00000000000000000000.seals";

#[test]
fn a_state_skips_only_signatures_and_acts_as_a_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("echo one > auth.log; seal; mkdir ../old; cp -r ../seals ../log.key ../old; echo two >> auth.log; seal");
    sandbox.findings("--state state var", 0);
    let (state, seals) = (sandbox.text("state"), sandbox.read(FIRST_SEALS));

    // The last byte is of the last signature.
    let spoil_last_signature = || {
        let mut seals = sandbox.read(FIRST_SEALS);
        *seals.last_mut().unwrap() ^= 1;
        sandbox.write(FIRST_SEALS, seals);
    };
    spoil_last_signature();
    sandbox.findings("var", 1);
    sandbox.findings("--state state var", 0);
    sandbox.write(FIRST_SEALS, seals);
    sandbox.write("state", &state);

    sandbox.logs_script("echo three >> auth.log; seal; sed -i s/one/won/ auth.log");
    assert_eq!(sandbox.findings("--state state var", 1), ["altered 1 1"]);
    sandbox.logs_script("sed -i s/won/one/ auth.log");
    spoil_last_signature();
    sandbox.findings("--state state var", 1);
    sandbox.logs_script(
        "rm -r ../seals; cp -r ../old/* ..; printf 'one\\nforged\\n' > auth.log; seal; seal",
    );
    assert!(sandbox.findings("--state state var", 1).contains(&"checkpoint-mismatch".to_owned()));
    sandbox.logs_script("rm -r ../seals ../log.*; seal; seal");
    sandbox.findings("--state state var", 1);
    assert_eq!(sandbox.text("state"), state);
    sandbox.run("log verify -p log.pub --seals seals --state log.key var").expect(2, "secret key");
}

#[test]
fn a_reinstalled_host_gets_one_verdict() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("seq 9 > auth.log; seal --next-within 1ms; cp -r ../seals ../cut; seq 10 19 >> auth.log; seal --next-within 1ms; checkpoint > ../last");
    sandbox.shell("mv seals old; mv log.pub old.pub; rm log.key");
    sandbox.logs_script("rotate; seq 20 29 > auth.log; seq 30 39 > new.log; seal --continues last; cat ../old.pub >> ../log.pub");
    let audit = |folders: &str, code| {
        sandbox.run(&format!("log verify --json -p log.pub {folders} var")).expect(code, "").json()
    };
    audit("--seals old", 3);
    let verdict = audit("--seals old --seals seals --state state", 0);
    assert_eq!(verdict["earlier_chains"][0]["last_period"], 1);
    audit("--seals old --seals seals --state state", 0);
    audit("--seals seals --seals old", 3);
    audit("--seals old --seals seals --from 2020-01-01", 0);
    audit("--seals cut --seals seals", 1);
    sandbox.logs_script("rm auth.log.1; seal --keep '*=1ms'");
    audit("--seals old --seals seals", 1);
}

/// Its first segment has 2,000,000 lines of `big.log`, which is then deleted.
fn with_two_segments() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.logs_script(
        "yes | head -n 2000000 > big.log; echo old > quiet.log; seal; rm big.log; seal; seal; seal",
    );
    sandbox
}

#[test]
fn dropped_seals_need_the_auditors_retention_and_an_old_checkpoint() {
    let sandbox = with_two_segments();
    sandbox.logs_script("checkpoint | evosign log checkpoint --receive ../kept");
    let dropped =
        sandbox.ok(&format!("log prune --json --drop --seals seals --before {}", mark())).json();
    assert!(dropped["dropped"].as_u64() > Some(0) && !sandbox.path(FIRST_SEALS).exists());
    std::thread::sleep(std::time::Duration::from_secs(3));
    sandbox.logs_script("seq 9 > auth.log; seal");

    let findings = sandbox.findings("--keep *=2s --checkpoint kept var", 3);
    assert!(findings.contains(&"pruned 1 1".to_owned()));
    sandbox.shell("rm var/quiet.log");
    sandbox.findings("--keep *=2s --checkpoint kept var", 0);
    sandbox.findings("--keep *=2s var", 3);
    assert_ne!(
        sandbox.run("log verify -p log.pub --seals seals --checkpoint kept var").code,
        Some(0)
    );
    assert_ne!(
        sandbox.run("log verify -p log.pub --seals seals --keep *=1d --checkpoint kept var").code,
        Some(0)
    );
}

#[test]
fn witnesses_go_on_after_seals_are_dropped() {
    let sandbox = with_two_segments();
    let witness = sandbox.add_witness("w", "");
    sandbox.ok(&format!("{ENROLL} --seals seals"));
    let before = sandbox.read("seals/witness/tree").len();
    sandbox.ok(&format!("log prune --drop --seals seals --before {}", next_second()));
    assert!(sandbox.read("seals/witness/tree").len() < before);
    std::thread::sleep(std::time::Duration::from_secs(3));
    sandbox.logs_script("rm quiet.log; seq 9 > auth.log; seal");
    sandbox.ok("witness report --seals seals");
    sandbox.findings("--keep *=2s --policy w.policy var", 0);
    assert_eq!(witness.state_at(sandbox.period("log.key")), "ok");
}

#[test]
fn a_named_links_target_is_followed_through_its_rotations() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir pods links; seq 9 > pods/0.log; ln -s $PWD/pods/0.log links/web.log");
    sandbox.ok(&format!("{SEAL} links/web.log"));
    sandbox.shell(
        "seq 10 19 >> pods/0.log; mv pods/0.log pods/0.log.20270101-101010; seq 20 29 > pods/0.log",
    );
    sandbox.ok(&format!("{SEAL} links/web.log"));
    assert!(sandbox.findings("links/web.log", 0).is_empty());
    sandbox.shell("sed -i s/15/51/ pods/0.log.2*");
    sandbox.findings("links/web.log", 1);
    sandbox.findings("links/web.log pods/0.log.20270101-101010", 1);
}

/// The recipes of docs/containers.md. Each layout makes, rotates and removes the log of a container.
#[test]
fn containers_come_and_go() {
    let kubelet = (
        "mkdir -p pods/ns_$1_uid/app containers; log=pods/ns_$1_uid/app/0.log; seq -f \"$1 %g\" 9 >> $log; ln -sf $PWD/$log containers/$1_ns_app.log",
        "log=pods/ns_$1_uid/app/0.log; echo last >> $log; for old in $log.*[0-9]; do [ ! -f $old ] || gzip $old; done; mv $log $log.2027010$2-101010; echo \"$1 $2\" > $log",
        "rm -r pods/ns_$1_uid",
    );
    let docker = (
        "mkdir -p containers/$1; seq -f \"$1 %g\" 9 >> containers/$1/$1-json.log; date +%N > containers/$1/config.v2.json",
        "log=containers/$1/$1-json.log; echo last >> $log; [ ! -f $log.1 ] || mv $log.1 $log.2; mv $log $log.1; echo \"$1 $2\" > $log",
        "rm -r containers/$1",
    );
    for ((start, rotate, remove), given) in [
        (kubelet, "var/pods"),
        (kubelet, "var/containers"),
        (docker, "--include *-json.log var/containers"),
    ] {
        let sandbox = Sandbox::new();
        for step in [
            "start web",
            "start db; turn web 1",
            "turn web 2; start job",
            "remove job",
            "turn db 1; turn web 3; start cron",
            "remove web; start db",
        ] {
            sandbox.logs_script(&format!(
                "start() {{ {start}; }}; turn() {{ {rotate}; }}; remove() {{ {remove}; }}; {step}"
            ));
            let sealed = sandbox.ok(&format!("{SEAL} --ephemeral * {given}"));
            assert!(!sealed.stderr.contains("ALARM"), "{given}: {step}");
            sandbox.findings(&format!("--fail-on alarm,newer-lines,moved {given}"), 0);
        }
        sandbox.shell("for log in $(find var -type f -name '*.log.*' -path '*db*'); do sed s/last/lost/ $log > new; cat new > $log; done");
        assert_ne!(
            sandbox.run(&format!("log verify -p log.pub --seals seals {given}")).code,
            Some(0),
            "{given}"
        );
    }
}

#[test]
fn under_systemd_the_sealer_is_ready_once_it_has_sealed_and_fails_without_logs() {
    let sandbox = Sandbox::new();
    let manager = UnixDatagram::bind(sandbox.path("manager")).unwrap();
    manager.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    let service = |log: &str| {
        let mut command = sandbox.command(EVOSIGN, &format!("{SEAL} --follow {log}"));
        command.env("NOTIFY_SOCKET", sandbox.path("manager"));
        command
    };
    Ran::from(service("typo").output().unwrap()).expect(2, "nothing can be sealed");
    let (sealer, mut message) = (Running(service("a").spawn().unwrap()), [0; 16]);
    let len = manager.recv(&mut message).unwrap();
    assert_eq!(&message[..len], b"READY=1");
    sandbox.findings("a", 0);
    sealer.terminate();
}

#[test]
fn a_later_chain_closes_no_span_of_an_earlier_one() {
    let sandbox = Sandbox::new();
    let from = mark();
    sandbox.logs_script("seq 9 > auth.log; seal; checkpoint > ../last");
    sandbox.shell("mv seals old; mv log.pub old.pub; rm log.key");
    for (flags, code) in [("", 3), ("--continues last", 0)] {
        sandbox.logs_script(&format!(
            "rm -rf ../seals ../log.*; seal {flags}; cat ../old.pub >> ../log.pub"
        ));
        sandbox
            .run(&format!("log verify -p log.pub --seals old --seals seals --from {from} var"))
            .expect(code, "");
        let span = format!("--from {from} --to {}", mark());
        sandbox.logs_script("seal");
        sandbox
            .run(&format!("log verify -p log.pub --seals old --seals seals {span} var"))
            .expect(code, "");
    }
}

#[test]
fn only_the_last_chain_must_reach_the_present() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("seq 9 > auth.log; seal");
    sandbox.shell("mv seals old; mv log.pub old.pub; rm log.key");
    sandbox.logs_script(
        "seal; cat ../old.pub >> ../log.pub; for _ in 1 2 3 4 5 6; do sleep 0.6; seal; done",
    );
    sandbox.ok("log verify -p log.pub --seals old --seals seals --max-gap 3s var");
}
