//! `sign`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::sandbox::{EVOSIGN, Ran, Sandbox};

#[test]
fn one_command_uses_one_period_and_journals_each_file() {
    let sandbox = Sandbox::new();
    let made = sandbox.ok("sign --create -k my.key a b ./a");
    let key = sandbox.ok("inspect --json my.key").json();
    assert!(made.stdout.is_empty() && made.stderr.contains(key["fingerprint"].as_str().unwrap()));
    assert_eq!((&key["kind"], &key["scheme"]), (&"secret-key".into(), &"mmm(32, ed25519)".into()));
    sandbox.ok("sign --create -k my.key --force --hash sha256 b");
    assert_eq!(["a.evosig", "b.evosig", "my.key"].map(|file| sandbox.period(file)), [0, 1, 2]);
    sandbox.ok("verify -p my.pub a b");

    let journal = sandbox.text("my.journal");
    let lines: Vec<Vec<_>> = journal.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(
        lines.iter().map(|line| [line[0], line[2]]).collect::<Vec<_>>(),
        [["0", "a"], ["0", "b"], ["1", "b"]]
    );
    assert_eq!(lines[2][1], sandbox.ok("inspect --json b.evosig").json()["time"]);
    assert_eq!(
        lines[2][3],
        "sha256:16367aacb67a4a017c8da8ab95682ccb390863780f7114dda0a0e0c55644c7c4"
    );
}

#[test]
fn a_refusal_costs_no_period_and_changes_no_file() {
    let sandbox = Sandbox::with_key("");
    sandbox.write("a.evosig", "something");
    sandbox.write("secret", "passphrase");
    sandbox.write("cold.skey", r#"{"type": "StakePoolSigningKey_ed25519", "cborHex": "00"}"#);
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    symlink("my.key", sandbox.path("link")).unwrap();
    sandbox.ok("keygen -o other --wrap-file other.wrap");
    for (arguments, cause) in [
        ("b a", "add --force"),
        ("b missing", "cannot open missing"),
        ("b folder", "is a directory"),
        ("-o x a b", "several are given"),
        ("-o nowhere/x b", "cannot create nowhere/x"),
        ("-o nowhere/ b", "cannot create nowhere/"),
        ("--force -o folder b", "is a directory"),
        ("--force -o b b", "both an input"),
        ("--force -o my.journal b", "both an input"),
        ("--force -o secret --passphrase-file secret b", "both an input"),
        ("--force -o my.key b", "never overwritten"),
        ("--force -o link b", "never overwritten"),
        ("--force -o other.key b", "never overwritten"),
        ("--force -o other.pub b", "never overwritten"),
        ("--force -o other.wrap b", "never overwritten"),
        ("--force -o cold.skey b", "never overwritten"),
        ("--after a.evosig b", "not a valid signature file"),
        ("--passphrase-file - -", "only one input"),
        (&format!("--comment {} b", "x".repeat(65_537)), "the limit is 65536"),
    ] {
        sandbox.refuses(&format!("sign -k my.key {arguments}"), 2, cause);
    }
    sandbox.refuses("sign -k my.pub b", 2, "it is a public key");
    sandbox.refuses("sign -k my b", 2, "did you mean my.key?");
}

#[test]
fn create_makes_a_key_only_where_neither_file_exists() {
    let sandbox = Sandbox::with_key("");
    sandbox.refuses("sign -k new.key a", 2, "add --create");
    sandbox.refuses("sign --create -k new.key missing", 2, "cannot open missing");
    sandbox.refuses("sign --create -k new.pub a", 2, "is not a name");
    std::fs::rename(sandbox.path("my.pub"), sandbox.path("kept")).unwrap();
    sandbox.run("sign --create -k my.key b").expect(0, "my.pub is missing");
    sandbox.copy("kept", "my.pub");
    std::fs::remove_file(sandbox.path("my.key")).unwrap();
    sandbox.refuses("sign --create -k my.key a", 2, "my.pub exists, so --create makes no new key");
}

#[test]
fn after_catches_a_restored_key() {
    let sandbox = Sandbox::with_key("");
    sandbox.copy("my.key", "backup");
    sandbox.ok("sign -k my.key a");
    sandbox.ok("sign -k my.key --after a.evosig b");
    sandbox.copy("backup", "my.key");
    sandbox.refuses("sign -k my.key --after a.evosig --force b", 2, "already signed in period 0");
    sandbox.ok("keygen -o other");
    sandbox.refuses("sign -k other.key --after a.evosig --force b", 2, "the signature claims key");
    sandbox.run("sign -k my.key --force b").expect(0, "my.journal already lists period 1");
}

#[test]
fn streams_sign_and_verify() {
    let sandbox = Sandbox::with_key("");
    let signature = sandbox.piped("sign -k my.key -", b"first").expect(0, "").stdout;
    sandbox.write("piped.sig", &signature);
    assert_eq!(sandbox.ok("verify -p my.pub -s piped.sig a").stderr, "");
    sandbox.piped("verify -p my.pub -s piped.sig -", b"first").expect(0, "");
    sandbox.piped("verify -p my.pub -s piped.sig -", b"firs").expect(1, "not valid");
    sandbox.piped("verify -p my.pub -s - a", signature.as_bytes()).expect(0, "");
    sandbox.piped("verify -p - -s piped.sig a", &sandbox.read("my.pub")).expect(0, "");
}

#[test]
fn hostile_names_and_comments_reach_the_terminal_escaped() {
    let sandbox = Sandbox::with_key("");
    let (name, comment) =
        (OsStr::from_bytes(b"x\x1b[2J\n\xff"), "\x1b]0;\u{9b}\u{202e}\nperiod  0");
    std::fs::write(sandbox.path("").join(name), "data").unwrap();
    let run = |line: &str, comment: &[&str]| {
        Ran::from(sandbox.command(EVOSIGN, line).args(comment).arg(name).output().unwrap())
            .expect(0, "")
    };
    let runs = [
        run("sign -k my.key --comment", &[comment]),
        run("verify -p my.pub", &[]),
        run("verify --json -p my.pub", &[]),
    ];
    for text in
        runs.iter().flat_map(|ran| [&ran.stdout, &ran.stderr]).chain([&sandbox.text("my.journal")])
    {
        assert!(text.is_ascii() || text.contains('\u{fffd}'), "{text}");
        assert!(
            !text.contains(['\x1b', '\u{9b}', '\u{202e}']) && !text.contains("\nperiod"),
            "{text}"
        );
    }
    assert_eq!(runs[2].json()["comment"], comment);
}

#[test]
fn twenty_at_once_use_twenty_periods_of_one_new_key() {
    let sandbox = Sandbox::new();
    let spawn = |n| {
        sandbox
            .command(EVOSIGN, &format!("sign --create -k my.key --wrap-file w -o {n}.sig a"))
            .spawn()
            .unwrap()
    };
    for child in (0..20).map(spawn).collect::<Vec<_>>() {
        Ran::from(child.wait_with_output().unwrap()).expect(0, "");
    }
    let period = |n| {
        sandbox.ok(&format!("verify --json -p my.pub -s {n}.sig a")).json()["period"]
            .as_u64()
            .unwrap()
    };
    let mut periods: Vec<_> = (0..20).map(period).collect();
    periods.sort_unstable();
    let journal = sandbox.text("my.journal");
    let journalled: Vec<u64> =
        journal.lines().map(|line| line.split('\t').next().unwrap().parse().unwrap()).collect();
    assert_eq!((&periods, &journalled), (&(0..20).collect(), &periods));
    assert_eq!(sandbox.period("my.key"), 20);
}

#[test]
fn work_goes_on_where_no_thread_can_start() {
    let sandbox = Sandbox::new();
    sandbox.write("large", vec![7; 3 << 20]);
    for line in
        ["keygen -o my --scheme isum(8,ed25519)", "sign -k my.key large", "verify -p my.pub large"]
    {
        let impossible_stack = (1u64 << 60).to_string();
        Ran::from(
            sandbox
                .command(EVOSIGN, line)
                .env("RUST_MIN_STACK", impossible_stack)
                .output()
                .unwrap(),
        )
        .expect(0, "");
    }
}

#[test]
fn a_link_to_a_key_shares_its_journal() {
    let sandbox = Sandbox::with_key("");
    symlink("my.key", sandbox.path("link.key")).unwrap();
    sandbox.ok("sign -k link.key a");
    assert!(
        sandbox.text("my.journal").starts_with("0\t") && !sandbox.path("link.journal").exists()
    );
}

#[test]
fn force_writes_through_a_link_but_not_two_signatures_to_one_file() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key a");
    symlink("a.evosig", sandbox.path("b.evosig")).unwrap();
    sandbox.refuses("sign -k my.key --force a b", 2, "the signature of a goes to the same file");
    sandbox.ok("sign -k my.key --force b");
    sandbox.ok("verify -p my.pub -s a.evosig b");
}

#[test]
fn many_files_are_signed_with_few_descriptors_to_spare() {
    let sandbox = Sandbox::with_key("");
    for number in 0..100 {
        sandbox.write(&format!("file{number:02}"), "data");
    }
    // Half of the limit is 7 descriptors, but at most 4 are free.
    let taken = "3<a 4<a 5<a 6<a 7<a 8<a 9<a";
    for force in ["", "--force"] {
        sandbox.shell(&format!(
            "exec {taken}; ulimit -n 14; exec '{EVOSIGN}' sign -k my.key {force} file??"
        ));
        sandbox.shell(&format!("'{EVOSIGN}' verify -p my.pub file??"));
    }
}
