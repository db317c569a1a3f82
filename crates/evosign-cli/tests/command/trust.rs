//! `evosign trust`, and a retirement in every verifier.

use crate::mediators::CA;
use crate::sandbox::{SEAL, Sandbox};
use crate::sas::{sign, verify, with_alice};

fn retire(sandbox: &Sandbox, key: &str, period: u64) {
    sandbox.write("retired.pub", format!("{} retired-at={period}", sandbox.text(key).trim()));
}

#[test]
fn changes_keep_the_comments_and_only_ever_lower() {
    let sandbox = Sandbox::with_key("");
    let (own, other) =
        (sandbox.text("my.pub"), sandbox.script("evosign keygen -o bob >&2; cat bob.pub"));
    let key = |line: &str| line.split(' ').next().unwrap().to_owned();
    let (front, back) = own.split_at(40);
    sandbox.write("real.pub", format!("# Équipe\r\n{front}\r\n{back}\r\n# the end\r\n{own}"));
    sandbox.script(
        "chmod 640 real.pub; ln -s real.pub team.pub
        evosign trust add team.pub bob.pub --name 'Bob Stoltenberg <Bob@example.org>'
        evosign trust stolen team.pub bob@example.org 7
        evosign trust stolen team.pub 'bob stoltenberg' 5
        evosign trust retire team.pub my.pub 9
        evosign trust retire team.pub my 9
        evosign trust add team.pub bob.pub my.pub
        [ -L team.pub ]; [ $(stat -c %a real.pub) = 640 ]",
    );
    let expected = format!(
        "# Équipe\n{} my retired-at=9\n\n# the end\n{} Bob Stoltenberg <Bob@example.org> stolen-at=5\n",
        key(&own),
        key(&other)
    );
    assert_eq!(sandbox.text("team.pub"), expected);
    for (line, cause) in [
        ("stolen team.pub bob.pub 6", "already at period 5"),
        ("retire team.pub my 10", "already at period 9"),
        ("stolen team.pub carol 1", "no key carol"),
        ("stolen team.pub my 2020-01-01", "as a period"),
        ("stolen team.pub my 99999999999", "no period"),
        ("stolen team.pub my 20261201", "not as a date"),
        ("retire team.pub bob.pub 20261201", "no date"),
        ("stolen nowhere.pub my 1", "nowhere.pub"),
        ("add my.key bob.pub", "a secret key"),
        ("add a bob.pub", "line 1"),
        ("add team.pub my.pub bob.pub --name both", "several"),
        ("add team.pub my.pub --name stolen-at=9", "looks like a theft"),
    ] {
        sandbox.refuses(&format!("trust {line}"), 2, cause);
    }
    let listed = sandbox.ok("trust list --json team.pub").json();
    assert_eq!((&listed["retired_at"], &listed["keys"][1]["stolen_at"]), (&9.into(), &5.into()));

    sandbox.script("evosign trust add team.pub my.pub --name 'Bob <bob@example.org>'");
    sandbox.refuses("trust stolen team.pub bob@example.org 1", 2, "2 keys are");
}

#[test]
fn a_name_neither_takes_another_keys_theft_nor_drops_an_address() {
    Sandbox::with_key("").script(
        "evosign keygen -o bob; evosign sign -k my.key a
        evosign trust add team.pub bob.pub --name my.pub
        evosign trust add team.pub my.pub --name 'Ada <ada@example.pub> retired at 0'
        fails 0 'retired-at=' evosign verify -p team.pub a
        fails 2 'every committer' evosign trust add team.pub my.pub --name Ada
        evosign trust stolen team.pub ada@example.pub 1
        evosign trust stolen team.pub my.pub 0
        fails 1 stolen evosign verify -p team.pub a",
    );
}

#[test]
fn the_earliest_time_of_a_theft_is_kept_beside_an_earlier_period() {
    let sandbox = Sandbox::with_key("--every 1d --start 2026-01-01");
    let state = |theft: &str| {
        sandbox.ok(&format!("trust stolen my.pub my {theft}"));
        sandbox.text("my.pub").split_once(" my ").unwrap().1.to_owned()
    };
    assert_eq!(state("2026-01-03T15:00Z"), "stolen-at=2026-01-03T15:00:00Z\n");
    assert_eq!(state("2026-01-03T09:00Z"), "stolen-at=2026-01-03T09:00:00Z\n");
    assert_eq!(state("1"), "stolen-at=1 stolen-at=2026-01-03T09:00:00Z\n");
    assert_eq!(state("0"), "stolen-at=0 stolen-at=2026-01-03T09:00:00Z\n");
}

#[test]
fn changes_at_the_same_time_are_all_kept() {
    let sandbox = Sandbox::new();
    sandbox.script(
        "for n in $(seq 12); do evosign keygen -o k$n; evosign trust add team.pub k$n.pub; done
        for n in $(seq 12); do evosign trust stolen team.pub k$n $n & done; wait",
    );
    assert_eq!(sandbox.text("team.pub").matches("stolen-at=").count(), 12);
}

#[test]
fn a_verdict_on_a_file_says_whether_the_key_was_retired_or_stolen() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key a");
    sandbox.ok("sign -k my.key b");
    retire(&sandbox, "my.pub", 1);
    sandbox.ok("verify -p retired.pub a");
    let verdict =
        sandbox.run("verify -p retired.pub --json b").expect(1, "retired from period 1").json();
    assert_eq!((&verdict["status"], &verdict["period"]), (&"retired".into(), &1.into()));
    assert!(verdict["stolen_at"].is_null());
    let status = |line| sandbox.run(line).expect(1, "").json()["status"].clone();
    assert_eq!(status("verify -p retired.pub --json --stolen-at 1 b"), "stolen");
    assert_eq!(status("verify -p retired.pub --json --stolen-at 2 b"), "retired");
    sandbox.refuses("sign -k my.key -p retired.pub --force a", 2, "retired");
}

#[test]
fn logs_flows_and_cardano_apply_a_retirement() {
    let sandbox = Sandbox::with_key("");
    for line in ["one\n", "two\n"] {
        sandbox.append("app.log", line);
        sandbox.ok(&format!("{SEAL} app.log"));
    }
    retire(&sandbox, "log.pub", 1);
    let audit =
        sandbox.run("log verify --json -p retired.pub --seals seals app.log").expect(3, "").json();
    assert_eq!(
        (&audit["findings"][0]["kind"], &audit["retired_at"]),
        (&"past-retirement".into(), &1.into())
    );
    sandbox.script(
        "evosign log prove --seals seals --line 1 app.log -o first; evosign log prove --seals seals --line 2 app.log -o second
        evosign log check -p retired.pub first
        fails 1 'was retired' evosign log check -p retired.pub second
        evosign log export --seals seals -o case app.log
        fails 1 retirement evosign log check -p retired.pub case",
    );

    retire(&sandbox, "my.pub", 0);
    sandbox.ok("flow sign -k my.key a -o recording");
    let verdict = sandbox.run("flow verify --json -p retired.pub recording").expect(1, "").json();
    assert!(verdict["verified"] == 0 && verdict["rejections"]["retired"] == verdict["rejected"]);

    sandbox.ok("keygen -o node --scheme cardano");
    sandbox.ok("kes sign -k node.key --period 0 -o sig a");
    retire(&sandbox, "node.pub", 0);
    sandbox.refuses("kes verify -p retired.pub --period 0 -s sig a", 1, "retired");
}

#[test]
fn a_replicas_retirement_is_applied() {
    let (sandbox, _mediator, _) = with_alice(10);
    sign(&sandbox, "alice", "a").expect(0, "");
    for flag in ["--thefts", "--mediator-keys"] {
        for (period, code, cause) in [(1, 0, ""), (0, 1, "was retired")] {
            retire(&sandbox, "med.pub", period);
            verify(&sandbox, &format!("{flag} retired.pub a")).expect(code, cause);
        }
    }
    sandbox.write("thefts", format!("# med retired-at=0\n{}", sandbox.text("med.pub")));
    sandbox.refuses(&format!("sas verify {CA} --thefts thefts a"), 2, "in a comment");
}
