//! Chains of seals that witnesses watch.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::log_fleets::FIRST_SEALS;
use crate::sandbox::{SEAL, Sandbox, wait_until};
use crate::witnesses::{ENROLL, Witness, next_second};

const REPORT: &str = "witness report --seals seals";
const AUDIT: &str = "--policy w.policy log";

/// The chain has two seals from before its enrolment.
fn with_enrolled_chain(options: &str) -> (Sandbox, Witness) {
    let sandbox = Sandbox::new();
    let witness = sandbox.add_witness("w", options);
    seal(&sandbox, "one");
    seal(&sandbox, "two");
    sandbox.ok(&format!("{ENROLL} --seals seals --name web"));
    (sandbox, witness)
}

fn seal(sandbox: &Sandbox, line: &str) {
    sandbox.append("log", format!("{line}\n"));
    sandbox.ok(&format!("{SEAL} log"));
}

fn snapshot(sandbox: &Sandbox) {
    sandbox.shell("mkdir snapshot; cp -r log log.key seals snapshot");
}

fn roll_back(sandbox: &Sandbox) {
    sandbox.shell("rm -r seals; cp -r snapshot/* .");
}

#[test]
fn a_rollback_fails_the_audit_and_is_alerted() {
    let (sandbox, witness) = with_enrolled_chain("");
    assert!(sandbox.path("seals.note-key").exists());
    snapshot(&sandbox);
    seal(&sandbox, "mallory logged in");
    sandbox.ok(REPORT);
    sandbox.findings(AUDIT, 0);
    assert_eq!(witness.state_at(3), "ok");

    roll_back(&sandbox);
    sandbox.findings("log", 0);
    assert!(sandbox.findings(AUDIT, 1).contains(&"witness-mismatch".to_owned()));
    sandbox.run(REPORT).expect(1, "another copy");
    sandbox.wait_for_alert("rolled-back web");

    // He seals on, to the witness's size and beyond.
    for _ in 0..2 {
        seal(&sandbox, "all is well");
        assert!(sandbox.findings(AUDIT, 1).contains(&"witness-mismatch".to_owned()));
    }
    sandbox.run(REPORT).expect(1, "another copy");
    sandbox.wait_for_alert("conflict web");
    sandbox.shell("rm -r seals/witness");
    sandbox.findings(AUDIT, 1);
}

#[test]
fn an_audit_needs_fresh_answers_unless_it_is_offline() {
    let (sandbox, witness) = with_enrolled_chain("");
    drop(witness);
    assert!(sandbox.findings(AUDIT, 3).contains(&"unwitnessed".to_owned()));
    sandbox.findings(&format!("--offline {AUDIT}"), 0);

    // A witness that has lost its database vouches for nothing.
    let witness = sandbox.serve_witness("w", "--db empty.db");
    sandbox.findings(AUDIT, 3);
    drop(witness);
    sandbox.shell("rm seals/witness/checkpoints");
    sandbox.findings(&format!("--offline {AUDIT}"), 3);
}

#[test]
fn an_unsigned_size_does_not_confirm_the_chain() {
    let (sandbox, witness) = with_enrolled_chain("");
    let address = witness.relay.address.to_string();
    drop(witness);
    // In the witness's place, a mock that gives the chain's own size, and then a smaller one.
    let listener = TcpListener::bind(address).unwrap();
    for size in [2, 1] {
        std::thread::scope(|scope| {
            scope.spawn(|| while !answer_with_size(listener.accept().unwrap().0, size) {});
            assert!(sandbox.findings(AUDIT, 3).contains(&"unwitnessed".to_owned()));
        });
    }
}

/// Answers one request, and returns whether it was a submission.
fn answer_with_size(mut stream: TcpStream, size: u64) -> bool {
    stream.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
    let mut request = Vec::new();
    stream.read_to_end(&mut request).ok();
    let is_submission = request.starts_with(b"POST");
    let status = if is_submission { 409 } else { 404 };
    write!(
        stream,
        "HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{size}\n"
    )
    .unwrap();
    is_submission
}

#[test]
fn a_witness_that_lags_still_confirms_the_chain() {
    let sandbox = Sandbox::new();
    let (_one, two) = (sandbox.add_witness("one", ""), sandbox.add_witness("two", ""));
    sandbox.write_policy("w.policy", "all", &["one", "two"]);
    seal(&sandbox, "one");
    sandbox.ok("witness enroll --seals seals --policy w.policy --token-file one.token --token-file two.token");
    drop(two);
    seal(&sandbox, "two");
    sandbox.run(REPORT).expect(3, "");
    let _two = sandbox.serve_witness("two", "");
    sandbox.findings(AUDIT, 0);
}

#[test]
fn removing_only_the_newest_seal_is_a_rollback() {
    let (sandbox, _witness) = with_enrolled_chain("");
    sandbox.shell("mkdir old; cp seals/*.seals old");
    seal(&sandbox, "three");
    sandbox.ok(REPORT);
    sandbox.shell("truncate -s -5 seals/*.seals");
    sandbox.run(REPORT).expect(2, "torn");
    sandbox.shell("cp old/* seals");
    sandbox.run(REPORT).expect(1, "has only 2 now");
}

#[test]
fn seals_that_were_away_at_the_enrolment_are_no_copy() {
    let sandbox = Sandbox::new();
    let _witness = sandbox.add_witness("w", "");
    // So many lines fill a segment.
    seal(&sandbox, &"line\n".repeat(2_200_000));
    seal(&sandbox, "last");
    sandbox.shell("mkdir archive; mv seals/00000000000000000000.* archive");
    sandbox.ok(&format!("{ENROLL} --seals seals"));
    sandbox.shell("mv seals/witness/tree tree");
    sandbox.run(REPORT).expect(2, "put the file `witness/tree` back");
    sandbox.shell("mv tree seals/witness; mv archive/* seals");
    sandbox.findings(AUDIT, 0);
}

#[test]
fn a_copy_is_compared_with_what_was_cosigned_before_until() {
    let (sandbox, _witness) = with_enrolled_chain("");
    let copied = next_second();
    seal(&sandbox, "three");
    sandbox.ok(REPORT);
    snapshot(&sandbox);
    seal(&sandbox, "four");
    sandbox.ok(REPORT);
    let later = next_second();

    roll_back(&sandbox);
    let whole = sandbox.run(&format!("log verify -p log.pub --seals seals {AUDIT}")).expect(1, "");
    assert!(whole.stdout.contains("give --until"));
    sandbox.findings(&format!("--until {copied} {AUDIT}"), 0);
    assert!(
        sandbox
            .findings(&format!("--until {later} {AUDIT}"), 1)
            .contains(&"witness-mismatch".to_owned())
    );
}

#[test]
fn a_theft_is_dated_by_the_witness() {
    let (sandbox, _witness) = with_enrolled_chain("");
    let theft = next_second();
    seal(&sandbox, "the thief's line");
    sandbox.ok(REPORT);
    let audit = format!("log verify --json -p log.pub --seals seals --stolen-at {theft} {AUDIT}");
    let verdict = sandbox.run(&audit).expect(3, "").json();
    assert_eq!(
        (&verdict["stolen_at"], &verdict["files"][0]["proven_lines"]),
        (&2.into(), &2.into())
    );
    let future = format!("log verify -p log.pub --seals seals --stolen-at 2999-01-01 {AUDIT}");
    sandbox.run(&future).expect(2, "has not come yet");
    let ask = format!("witness period --json -p log.pub --policy w.policy --at {theft}");
    assert_eq!(sandbox.ok(&ask).json()["period"], 2);
    assert_eq!(sandbox.ok(&format!("{ask} --offline --seals seals")).json()["period"], 2);
}

#[test]
fn an_alarm_from_during_an_outage_arrives_and_stays_until_it_is_cleared() {
    let (sandbox, witness) = with_enrolled_chain("");
    drop(witness);
    sandbox.write("log", "rewritten\n");
    (0..3).for_each(|_| seal(&sandbox, "more"));
    let witness = sandbox.serve_witness("w", "");
    sandbox.ok(REPORT);
    sandbox.wait_for_alert("alarm web");

    seal(&sandbox, "more");
    sandbox.ok(REPORT);
    assert_eq!(witness.state_at(6), "alarm");
    sandbox.ok("witness clear w web");
    seal(&sandbox, "more");
    sandbox.ok(REPORT);
    assert_eq!(witness.state_at(7), "ok");
}

#[test]
fn a_host_is_silent_once_its_seal_is_due_even_if_it_reports() {
    let (sandbox, witness) = with_enrolled_chain("");
    let reporter = sandbox.spawn(&format!("{REPORT} --follow --every 100ms"));
    sandbox.ok(&format!("{SEAL} --next-within 1s log"));
    sandbox.wait_for_alert("silent web");
    seal(&sandbox, "back");
    wait_until(|| witness.state_at(4) == "ok");
    reporter.terminate();
}

#[test]
fn a_running_sealer_and_its_reporter_raise_nothing() {
    let (sandbox, witness) = with_enrolled_chain("");
    let sealer = sandbox.spawn(&format!("{SEAL} --follow --interval 20ms --next-within 1h log"));
    let reporter = sandbox.spawn(&format!("{REPORT} --follow --every 30ms"));
    for _ in 0..20 {
        sandbox.append("log", "a line\n");
        sandbox.findings(AUDIT, 0);
        sandbox.ok(REPORT);
    }
    sealer.terminate();
    reporter.terminate();
    assert_eq!(witness.state_at(sandbox.period("log.key")), "ok");
    assert!(!sandbox.path("alerts").exists());
}

/// Changes a byte of the signature of the seal that ends at each of `ends`, or changes it back.
fn flip(sandbox: &Sandbox, ends: &[usize]) {
    let mut seals = sandbox.read(FIRST_SEALS);
    ends.iter().for_each(|end| seals[end - 20] ^= 1);
    sandbox.write(FIRST_SEALS, seals);
}

/// Returns where the seal ends.
fn seal_at(sandbox: &Sandbox, line: &str) -> usize {
    seal(sandbox, line);
    sandbox.read(FIRST_SEALS).len()
}

#[test]
fn the_true_record_does_not_vouch_for_other_seals() {
    let (sandbox, _witness) = with_enrolled_chain("");
    snapshot(&sandbox);
    ["mallory came", "mallory left"].into_iter().for_each(|line| seal(&sandbox, line));
    sandbox.ok("witness report --seals seals");
    sandbox.shell("cp -r seals/witness true");
    roll_back(&sandbox);
    let ends = ["all quiet", "still quiet", "more", "more"].map(|line| seal_at(&sandbox, line));
    sandbox.shell("cp true/* seals/witness");
    flip(&sandbox, &ends[..2]);
    sandbox.run("witness report --seals seals");
    flip(&sandbox, &ends[..2]);
    assert_eq!(sandbox.findings("--policy w.policy log", 1)[0], "witness-mismatch");
}

#[test]
fn a_lost_tree_is_not_made_anew_around_a_damaged_seal() {
    let (sandbox, _witness) = with_enrolled_chain("");
    let ends = ["one", "two", "three"].map(|line| seal_at(&sandbox, line));
    sandbox.ok("witness report --seals seals");
    sandbox.shell("rm seals/witness/tree");
    flip(&sandbox, &ends[..1]);
    sandbox.run("witness report --seals seals").expect(2, "damaged or gone");
    flip(&sandbox, &ends[..1]);
    sandbox.ok("witness report --seals seals");
}

#[test]
fn a_note_key_is_no_log_even_if_it_is_named() {
    let (sandbox, _witness) = with_enrolled_chain("");
    sandbox.run(&format!("{SEAL} log seals.note-key")).expect(0, "skipped");
    sandbox.ok("log export --seals seals -o case log seals.note-key");
    assert!(!sandbox.ok("log check -p log.pub case").stdout.contains("evosign-witness"));
}
