//! Keys that sign files and are enrolled with witnesses: receipts, thefts and copies.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{Sandbox, wait_until};
use crate::witnesses::{ENROLL, next_second};

const VERIFY: &str = "verify -p my.pub --policy w.policy";
const PERIOD: &str = "witness period --json -p my.pub --policy w.policy";

#[test]
fn a_theft_is_dated_by_the_witness() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a");
    sandbox.ok("evolve -k my.key --to 1000000");
    let theft = next_second();
    sandbox.ok("sign -k my.key b");

    assert!(sandbox.ok(&format!("{VERIFY} --json b")).json()["witnessed_at"].is_string());
    let before = sandbox.ok(&format!("{VERIFY} --stolen-at {theft} a"));
    assert!(before.stdout.contains("clocks are honest"));
    let after = sandbox.run(&format!("{VERIFY} --json --stolen-at {theft} b")).expect(1, "");
    assert_eq!(after.json()["status"], "stolen");
    sandbox.refuses(&format!("verify -p my.pub --stolen-at {theft} a"), 2, "");

    assert_eq!(sandbox.ok(&format!("{PERIOD} --at {theft}")).json()["period"], 1_000_000);
    let early = sandbox.run(&format!("{PERIOD} --at 2020-01-01")).expect(0, "its period is 0");
    assert_eq!(early.json()["period"], 0);
    sandbox.run(&format!("{PERIOD} --at 2999-01-01")).expect(2, "has not come yet");
    sandbox.run(&format!("{VERIFY} --stolen-at 2999-01-01 b")).expect(2, "has not come yet");
}

#[test]
fn a_theft_is_dated_from_either_the_history_or_the_stored_checkpoints() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a");
    let ask = format!("{PERIOD} --at {}", next_second());
    sandbox.ok("sign -k my.key b");
    sandbox.shell("mv my.witness/checkpoints kept");
    assert_eq!(sandbox.ok(&ask).json()["period"], 1);
    drop(witness);
    assert_eq!(sandbox.run(&ask).expect(3, "a later one may be too").json()["period"], 0);
    let witness: Vec<_> = sandbox.text("w.policy").split(' ').map(str::to_owned).collect();
    sandbox.write("w.policy", format!("witness w {}\nquorum w\n", witness[2]));
    sandbox.run(&ask).expect(3, "gives no URL");
    for stored in ["kept", "a.evosig.tlog-proof"] {
        let ran = sandbox.ok(&format!("{ask} --offline --checkpoints {stored}"));
        assert_eq!(ran.json()["period"], 1);
    }
}

#[test]
fn a_receipt_is_for_one_signature() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.clone_key("thief");
    sandbox.ok("sign -k my.key a b");
    sandbox.ok(&format!("{VERIFY} a b"));

    // The thief signs the same file in the same period, and keeps away from the witness.
    sandbox.ok("witness init -o other --url http://127.0.0.1:1");
    sandbox.copy("other.policy", "thief/my.witness/policy");
    sandbox
        .run("sign -k thief/my.key --comment forged -o forged a")
        .expect(0, "no quorum has cosigned");
    sandbox.ok("verify -p my.pub -s forged a");
    sandbox.run(&format!("{VERIFY} -s forged a")).expect(1, "it is not witnessed");
    sandbox.copy("a.evosig.tlog-proof", "forged.tlog-proof");
    sandbox.run(&format!("{VERIFY} -s forged a")).expect(1, "that of another signature");
    sandbox.run("witness report -k my.key forged").expect(3, "the record lacks it");

    sandbox.copy("a.evosig.tlog-proof", "b.evosig.tlog-proof");
    sandbox.run(&format!("{VERIFY} b")).expect(1, "that of another signature");
    sandbox.run("verify -p my.pub --policy other.policy a").expect(1, "lacks a quorum");
}

#[test]
fn an_old_key_enrols_twice_and_its_old_signatures_get_no_receipt() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key a");
    let _witness = sandbox.add_witness("w", "");
    let [first, second] =
        [(); 2].map(|()| sandbox.ok(&format!("{ENROLL} -k my.key --json")).json());
    assert_eq!(first["note_key"], second["note_key"]);
    assert!(first["note_key"].as_str().unwrap().starts_with(first["origin"].as_str().unwrap()));
    let mode = sandbox.path("my.note-key").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(sandbox.ok("inspect --json my.key").json()["enrolled"], true);

    sandbox.ok("sign -k my.key b");
    sandbox.ok(&format!("{VERIFY} b"));
    sandbox.run("witness report -k my.key a.evosig").expect(3, "older than the enrolment");
    for (file, kind) in [
        ("b.evosig.tlog-proof", "receipt"),
        ("my.witness/tree", "witness-record"),
        ("my.note-key", "witness-secret"),
        ("w.policy", "witness-policy"),
    ] {
        assert_eq!(sandbox.ok(&format!("inspect --json {file}")).json()["kind"], kind);
    }
    sandbox.run("sign -k my.key --force -o my.note-key a").expect(2, "");
    sandbox.run("sign -k my.key --force -o w.secret a").expect(2, "");
}

#[test]
fn a_clone_conflicts_and_releases_nothing() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.clone_key("clone");
    sandbox.ok("sign -k my.key a");
    // The same size as at the witness, and then a larger one.
    for _ in 0..2 {
        sandbox.run("sign -k clone/my.key b").expect(2, "another copy of the key has been used");
        assert!(!sandbox.path("b.evosig").exists());
    }
    sandbox.run("witness report -k clone/my.key").expect(1, "another copy");
    sandbox.wait_for_alert("conflict shop");

    sandbox.ok("sign -k my.key b");
    assert_eq!(witness.state_at(2), "conflict");
    sandbox.run("witness clear w shop").expect(0, "cleared: 1");
    wait_until(|| witness.state_at(2) == "ok");
}

#[test]
fn a_restored_backup_is_a_rollback() {
    for restored in ["my.key", "my.*"] {
        let (sandbox, _witness) = Sandbox::with_enrolled_key("");
        sandbox.clone_key("backup");
        sandbox.ok("evolve -k my.key --to 5");
        sandbox.shell(&format!("cp -r backup/{restored} ."));
        sandbox.run("sign -k my.key a").expect(2, "another copy of the key has been used");
        assert!(!sandbox.path("a.evosig").exists());
        sandbox.wait_for_alert("rolled-back shop");
    }
}

#[test]
fn a_key_from_before_its_enrolment_is_a_rollback() {
    let sandbox = Sandbox::with_key("");
    let _witness = sandbox.add_witness("w", "");
    sandbox.copy("my.key", "backup");
    sandbox.ok(&format!("{ENROLL} -k my.key --name shop"));
    sandbox.copy("backup", "my.key");
    sandbox.run("sign -k my.key a").expect(2, "before its enrolment");
    sandbox.wait_for_alert("rolled-back shop");
    sandbox.run("witness report -k my.key").expect(1, "before its enrolment");

    sandbox.ok("keygen -o new");
    sandbox.copy("new.key", "my.key");
    sandbox.run("witness report -k my.key").expect(2, "the record of another key");
}

#[test]
fn an_old_copy_is_erased_but_spoils_no_record() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.copy("my.key", "backup");
    sandbox.ok("sign -k my.key a");
    sandbox.shell("mv my.key current; cp backup my.key");
    sandbox.run("evolve -k my.key --to 9").expect(2, "another copy");
    assert_eq!(sandbox.period("my.key"), 9);
    sandbox.run("sign -k my.key b").expect(2, "another copy");

    sandbox.shell("mv current my.key");
    sandbox.ok("sign -k my.key b");
    sandbox.ok(&format!("{VERIFY} a b"));
}

#[test]
fn an_enrolled_key_does_not_sign_without_its_files() {
    for lost in ["my.witness", "my.note-key"] {
        let (sandbox, _witness) = Sandbox::with_enrolled_key("");
        sandbox.shell(&format!("rm -r {lost}"));
        sandbox.run("sign -k my.key a").expect(2, "cannot report");
        assert_eq!(sandbox.period("my.key"), 0);
        sandbox.run("evolve -k my.key").expect(0, "no witness is told");
        sandbox.shell("rm -rf my.witness my.note-key");
        sandbox.run(&format!("{ENROLL} -k my.key")).expect(2, "my.note-key is missing");
    }
}

#[test]
fn a_valid_receipt_is_not_replaced_by_a_later_one() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a");
    let first = sandbox.text("a.evosig.tlog-proof");
    sandbox.shell("rm my.witness/checkpoints");
    sandbox.ok("sign -k my.key b");
    sandbox.ok("witness report -k my.key a.evosig");
    assert_eq!(sandbox.text("a.evosig.tlog-proof"), first);
}

#[test]
fn another_note_key_is_refused_with_an_alert() {
    let sandbox = Sandbox::with_key("");
    let _witness = sandbox.add_witness("w", "");
    sandbox.clone_key("early");
    sandbox.ok(&format!("{ENROLL} -k my.key --name shop"));
    sandbox.run(&format!("{ENROLL} -k early/my.key")).expect(2, "another note key");
    sandbox.wait_for_alert("conflict shop");
    assert!(!sandbox.path("early/my.note-key").exists());
}

#[test]
fn receipts_are_made_after_an_outage() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    drop(witness);
    for file in ["a", "b"] {
        sandbox.run(&format!("sign -k my.key {file}")).expect(0, "no quorum has cosigned");
    }
    sandbox.run("witness report -k my.key").expect(3, "");
    let witness = sandbox.serve_witness("w", "");
    // Reporting needs no signing key.
    sandbox.shell("mv my.key away");
    assert!(sandbox.ok("witness report -k my.key --json").json()["receipts"][1].is_string());
    sandbox.ok(&format!("{VERIFY} a b"));
    assert_eq!(witness.state_at(2), "ok");
}

#[test]
fn a_scheduled_key_gets_its_receipts_once_the_period_has_ended() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("--every 1d");
    for file in ["a", "b"] {
        sandbox.run(&format!("sign -k my.key {file}")).expect(0, "once this period has ended");
    }
    sandbox.run(&format!("{VERIFY} a")).expect(1, "not witnessed");
    sandbox.run("evolve -k my.key --to 1").expect(0, "wrote the receipt");
    sandbox.ok(&format!("{VERIFY} a b"));
}

#[test]
fn concurrent_commands_and_lost_replies_are_no_copy() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    std::thread::scope(|scope| {
        for signer in 0..4 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                for round in 0..8 {
                    sandbox.ok(&format!("sign -k my.key -o {signer}-{round} a"));
                    sandbox.ok("witness report -k my.key");
                    sandbox.ok(&format!("{VERIFY} -s {signer}-{round} a"));
                }
            });
        }
    });
    // What the witness answered never reached the disk.
    sandbox.shell("rm my.witness/checkpoints");
    sandbox.ok("sign -k my.key b");
    sandbox.ok(&format!("{VERIFY} b"));
    assert_eq!(witness.state_at(33), "ok");
}

#[test]
fn a_lost_or_torn_tree_is_no_copy() {
    for damage in ["rm my.witness/tree", "truncate -s -7 my.witness/tree", ": > my.witness/tree"] {
        let (sandbox, witness) = Sandbox::with_enrolled_key("");
        sandbox.ok("evolve -k my.key --to 6");
        sandbox.ok("sign -k my.key a");
        sandbox.shell(damage);
        sandbox.ok("sign -k my.key b");
        sandbox.ok(&format!("{VERIFY} a b"));
        assert_eq!(witness.state_at(8), "ok", "{damage}");
    }
}

#[test]
fn a_quorum_dates_by_its_slowest_witness() {
    let sandbox = Sandbox::with_key("");
    let (_one, two) = (sandbox.add_witness("one", ""), sandbox.add_witness("two", ""));
    sandbox.write_policy("w.policy", "all", &["one", "two"]);
    sandbox.write_policy("any.policy", "any", &["one", "two"]);
    sandbox.ok(
        "witness enroll -k my.key --policy w.policy --token-file one.token --token-file two.token",
    );
    sandbox.ok("sign -k my.key a");
    drop(two);
    sandbox.run("sign -k my.key b").expect(0, "the witness two");
    let theft = next_second();
    let _two = sandbox.serve_witness("two", "");
    sandbox.ok("witness report -k my.key");

    assert_eq!(sandbox.ok(&format!("{PERIOD} --at {theft}")).json()["period"], 1);
    let ask_any = format!("witness period --json -p my.pub --policy any.policy --at {theft}");
    assert_eq!(sandbox.ok(&ask_any).json()["period"], 2);
    sandbox.run(&format!("{VERIFY} --stolen-at {theft} b")).expect(1, "");
    sandbox.ok(&format!("verify -p my.pub --policy any.policy --stolen-at {theft} b"));
}

#[test]
fn what_cannot_be_enrolled_is_refused() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.run("flow sign -k my.key -o recording a").expect(2, "enrolled");
    sandbox.run("log seal -k my.key --seals seals a").expect(2, "enrolled");
    sandbox.ok("keygen -o pool --scheme cardano");
    sandbox.run(&format!("{ENROLL} -k pool.key")).expect(2, "Cardano");
    sandbox.ok("mediator init -o med --url https://127.0.0.1:1");
    sandbox.run(&format!("{ENROLL} -k med.key")).expect(2, "mediator");

    sandbox.ok("keygen -o new");
    sandbox.write("none.policy", "quorum none\n");
    sandbox.run("witness enroll -k new.key --policy none.policy").expect(2, "quorum none");
    sandbox.run("verify -p my.pub --policy none.policy a").expect(2, "quorum none");
    assert_eq!(sandbox.ok("inspect --json new.key").json()["enrolled"], false);
    sandbox.run("witness enroll -k new.key --policy w.policy").expect(0, "not enrolled there");
}

#[test]
fn an_old_copy_that_has_caught_up_still_reports_itself() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.copy("my.key", "old");
    sandbox.ok("sign -k my.key a");
    sandbox.copy("old", "my.key");
    drop(witness);
    sandbox.run("evolve -k my.key");
    let _witness = sandbox.serve_witness("w", "");
    sandbox.run("witness report -k my.key").expect(1, "another history");
}

#[test]
fn a_receipt_of_earlier_witnesses_is_kept() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a");
    let (receipt, _other) = (sandbox.text("a.evosig.tlog-proof"), sandbox.add_witness("new", ""));
    sandbox.ok("witness enroll -k my.key --policy new.policy --token-file new.token");
    assert!(sandbox.run("witness report -k my.key a.evosig").stderr.contains("other witnesses"));
    assert_eq!(sandbox.text("a.evosig.tlog-proof"), receipt);
}
