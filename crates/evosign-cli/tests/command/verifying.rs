//! `verify`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// `a` is signed in period 0 and `b` in period 1.
fn signed() -> Sandbox {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key --comment hello a");
    sandbox.ok("sign -k my.key b");
    sandbox
}

fn statuses(stdout: &str) -> Vec<Value> {
    stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["status"].clone())
        .collect()
}

#[test]
fn the_verdict_as_a_transcript() {
    let sandbox = signed();
    let claimed = sandbox.ok("inspect --json a.evosig").json();
    let [fingerprint, time] = ["fingerprint", "time"].map(|field| claimed[field].as_str().unwrap());
    let ran = sandbox.ok("verify -p my.pub --stolen-at 1 a");
    let expected = format!(
        "a: valid signature
  fingerprint  {fingerprint}
  key name     my
  stolen at    period 1
  period       0
  name         a
  comment      hello
  time         {time} (the signer's claim)
"
    );
    assert_eq!((ran.stdout, ran.stderr), (expected, String::new()));
}

#[test]
fn a_theft_spares_what_came_before_it() {
    let sandbox = signed();
    sandbox.ok("verify -p my.pub --stolen-at 2 a b");
    let ran = sandbox.refuses(
        "verify -p my.pub --json --stolen-at 1 a b",
        1,
        "the key was stolen in period 1",
    );
    assert_eq!(statuses(&ran.stdout), ["valid", "stolen"]);
    sandbox.refuses("verify -p my.pub --stolen-at 2027-01-01 a", 2, "must be stated as a period");

    sandbox.run("verify -p my.pub --stolen-at 20270101 a").expect(0, "as a period, not as a date");
    sandbox.refuses("verify -p my.pub --stolen-at 99999999999 a", 2, "there is no period");

    sandbox.write("my.pub", format!("{} stolen-at=1", sandbox.text("my.pub").trim()));
    sandbox.ok("verify -p my.pub a");
    sandbox.refuses("verify -p my.pub --stolen-at 9 b", 1, "stolen in period 1");
    sandbox.refuses("verify -p my.pub --stolen-at 0 a", 1, "stolen in period 0");
}

#[test]
fn a_renamed_file_passes_with_a_warning_and_a_moved_one_without() {
    let sandbox = signed();
    sandbox.copy("a", "c");
    let ran =
        sandbox.run("verify -p my.pub -s a.evosig --json c").expect(0, "warning: c was renamed");
    assert_eq!(ran.json()["warnings"], json!(["c was renamed: it was signed as a"]));
    assert_eq!(sandbox.ok(&format!("verify -p my.pub {}", sandbox.path("a").display())).stderr, "");
}

#[test]
fn a_rejection_is_told_from_a_failure_to_check_and_outranks_it() {
    let sandbox = signed();
    sandbox.write("b", "changed");
    sandbox.write("unsigned", "");
    sandbox.write("empty.sig", "");
    sandbox.refuses("verify -p my.pub b", 1, "the data or the signature was changed");
    sandbox.refuses("verify -p my.pub -s empty.sig a", 1, "it is empty");
    sandbox.refuses("verify -p my.pub unsigned", 2, "cannot open unsigned.evosig");
    sandbox.refuses("verify -p my.pub a.evosig", 2, "name the file, not its signature");
    sandbox.refuses("verify -p my.key a", 2, "it is a secret key");
    sandbox.refuses("verify -p /dev/zero a", 2, "the limit of 16 MiB");
    let ran = sandbox.refuses("verify --json -p my.pub b unsigned a", 1, "");
    assert_eq!(statuses(&ran.stdout), ["invalid", "error", "valid"]);
    assert!(!ran.stdout.lines().next().unwrap().contains("\"period\""));
    assert_eq!(
        statuses(&sandbox.refuses("verify --json -p missing a b", 2, "").stdout),
        ["error", "error"]
    );
}

#[test]
fn the_signature_picks_its_key_from_the_file() {
    let sandbox = signed();
    let other = sandbox.ok("keygen -o other --json").json();
    let own = sandbox.ok("inspect --json my.pub").json();
    let [own, other] = [&own, &other].map(|key| key["fingerprint"].as_str().unwrap());
    sandbox.refuses("verify -p other.pub a", 1, &format!("claims key {own}, not {other}"));
    sandbox.write("both.pub", sandbox.text("other.pub") + &sandbox.text("my.pub"));
    assert_eq!(sandbox.ok("verify --json -p both.pub a").json()["key_name"], "my");
    assert_eq!(sandbox.ok("inspect --json both.pub").json()["keys"][1]["fingerprint"], own);
}
