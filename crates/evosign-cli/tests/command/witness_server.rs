//! The witness as its operator and its clients meet it.

use aws_lc_rs::digest::{SHA256, digest};

use crate::mediators::free_port;
use crate::sandbox::{Sandbox, wait_until};
use crate::witnesses::{ENROLL, get, next_second, post};

/// The checkpoints that the host has stored, oldest first, each without its cosignature.
fn stored_checkpoints(sandbox: &Sandbox) -> Vec<String> {
    let text = sandbox.text("my.witness/checkpoints");
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.chunks(6).map(|note| note[..5].concat()).collect()
}

#[test]
fn submissions_get_the_answers_of_the_standard() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a");
    sandbox.ok("sign -k my.key b");
    let [_, one, two] = &stored_checkpoints(&sandbox)[..] else { panic!("three checkpoints") };
    let submit = |body: String| post(&format!("{}/add-checkpoint", witness.url), &body);

    let (status, line) = submit(format!("old 2\n\n{two}"));
    assert!(status == 200 && line.starts_with("— 127.0.0.1:") && line.ends_with('\n'));
    assert_eq!(submit(format!("old 0\n\n{one}")), (409, "2\n".to_owned()));
    let hash = format!("{}=", "A".repeat(43));
    for (body, status) in [
        (format!("old 2\n\n{one}"), 400),
        (format!("old 02\n\n{two}"), 400),
        (format!("old 2\n\n{}", two.replace("\n2\n", &format!("\n{}\n", (1u64 << 62) + 1))), 400),
        (format!("old 2\n\n{}", two.replace("\n2\n", "\n3\n")), 403),
        (format!("old 2\n\nunknown/{two}"), 404),
        (format!("old 2\n{hash}\n\n{two}"), 422),
        ("x".repeat(130 << 10), 413),
    ] {
        assert_eq!(submit(body).0, status);
    }
    // None of that is evidence against the host.
    sandbox.ok("evolve -k my.key");
    assert_eq!(witness.state_at(3), "ok");
}

#[test]
fn the_history_is_served_and_outlasts_a_kill() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("sign -k my.key a");
    let between = next_second().as_second();
    sandbox.ok("sign -k my.key b");
    witness.relay.signal("KILL");
    witness.relay.wait();
    let witness = sandbox.serve_witness("w", "");

    let origin = stored_checkpoints(&sandbox)[0].lines().next().unwrap().to_owned();
    let log = hex::encode(digest(&SHA256, origin.as_bytes()));
    let sizes = |path: &str| {
        let notes = get(&format!("{}/{log}/{path}", witness.url)).1;
        notes.lines().skip(1).step_by(6).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(sizes("checkpoint"), "2");
    assert_eq!(sizes("history"), "2 1 0");
    assert_eq!(sizes(&format!("history?before={between}&limit=1")), "1");
}

#[test]
fn a_replayed_checkpoint_is_no_sign_of_life() {
    let sandbox = Sandbox::with_key("");
    let witness = sandbox.add_witness("w", "--max-silence 1s");
    sandbox.ok(&format!("{ENROLL} -k my.key --name shop"));
    sandbox.ok("sign -k my.key a");
    let replay = format!("old 1\n\n{}", stored_checkpoints(&sandbox)[1]);
    wait_until(|| {
        assert_eq!(post(&format!("{}/add-checkpoint", witness.url), &replay).0, 200);
        witness.state_at(1) == "silent"
    });
    let metrics = get(&format!("{}/metrics", witness.admin)).1;
    assert!(metrics.contains(r#"evosign_witness_alert{kind="silent",host="shop","#), "{metrics}");

    sandbox.ok("witness clear w --retire shop");
    wait_until(|| witness.state_at(1) == "retired");
    sandbox.ok("witness report -k my.key");
    wait_until(|| witness.state_at(1) != "retired");
}

#[test]
fn a_hosts_name_never_reaches_the_shell_as_code() {
    let sandbox = Sandbox::with_key("");
    let _witness = sandbox.add_witness("w", "--max-silence 1s");
    sandbox.ok(&format!("{ENROLL} -k my.key --name $(>ran);\u{1b}[2J"));
    sandbox.wait_for_alert("silent $(>ran);");
    assert!(!sandbox.path("ran").exists() && !sandbox.text("alerts").contains('\u{1b}'));
}

#[test]
fn the_operators_mistakes_are_named() {
    let (sandbox, witness) = Sandbox::with_enrolled_key("");
    sandbox.run("witness init -o w --url http://127.0.0.1:1").expect(2, "already exists");
    sandbox.run("witness init -o x --url witness.example.org").expect(2, "no URL for a witness");
    sandbox.ok("witness init -o x --url https://127.0.0.1:1");
    sandbox.run("witness serve x").expect(2, "--tls-cert");
    sandbox.run("witness serve x --listen 127.0.0.1:0 --db w.db").expect(2, "another witness");
    sandbox.run("witness clear w nobody").expect(2, "no host");
    sandbox.run("witness clear w --db typo.db shop").expect(2, "does not exist");

    sandbox.ok("keygen -o new");
    let enrol_with = |token| {
        sandbox.run(&format!("witness enroll -k new.key --policy w.policy --token-file {token}"))
    };
    enrol_with("x.token").expect(2, "the policy does not list");
    let secret = |name| sandbox.text(name).split(':').nth(2).unwrap().to_owned();
    sandbox.write("guess", sandbox.text("w.token").replace(&secret("w.token"), &secret("x.token")));
    enrol_with("guess").expect(2, "the token is not this witness's");
    assert!(!sandbox.path("new.note-key").exists());
    assert_eq!(get(&format!("{}/api/hosts", witness.url)).0, 404);
}

#[test]
fn requests_are_limited_for_each_log() {
    let sandbox = Sandbox::with_key("");
    let witness = sandbox.add_witness("w", "--rate 5");
    sandbox.ok(&format!("{ENROLL} -k my.key"));
    let replay = format!("old 0\n\n{}", stored_checkpoints(&sandbox)[0]);
    assert!((0..200).any(|_| post(&format!("{}/add-checkpoint", witness.url), &replay).0 == 429));
    // Replays from the host's own address take nothing from its share.
    sandbox.ok("sign -k my.key a");
    sandbox.ok("verify -p my.pub --policy w.policy a");
    sandbox.ok("keygen -o other");
    let other = sandbox.ok(&format!("{ENROLL} -k other.key --json")).json();
    assert!(other["witnessed_at"].is_string());
}

/// The fixtures were made once, and must open for good: never remake them.
#[test]
fn the_first_database_and_records_go_on() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../evosign/tests/fixtures/witness-1");
    sandbox.shell(&format!("cp -r '{fixtures}'/* .; chmod 600 my.key"));
    sandbox.shell(&format!(
        "sed -i '/^witness/s/18470$/{port}/' w.policy */policy seals/witness/policy"
    ));
    let witness = sandbox.serve_witness("w", &format!("--listen 127.0.0.1:{port}"));
    sandbox.wait_for_alert("alarm web");
    sandbox.ok("witness report --seals seals");
    sandbox.ok("sign -k my.key a");

    let receipt = sandbox.text("b.evosig.tlog-proof");
    sandbox.shell("rm b.evosig.tlog-proof");
    sandbox.ok("witness report -k my.key b.evosig");
    assert_eq!(sandbox.text("b.evosig.tlog-proof"), receipt);
    sandbox.ok("verify -p my.pub --policy w.policy a b");

    // After a clean stop, the one file has everything.
    witness.relay.stop().expect(0, "");
    sandbox.copy("w.db", "moved.db");
    let witness = sandbox.serve_witness("w", "--db moved.db");
    assert_eq!(witness.hosts()[1]["size"], 1002);
}
