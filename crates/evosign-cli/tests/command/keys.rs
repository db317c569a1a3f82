//! `keygen`, `evolve` and `inspect`.

use std::io::{BufRead, BufReader};

use crate::sandbox::{EVOSIGN, Sandbox};

#[test]
fn keygen_refuses_before_it_writes() {
    let sandbox = Sandbox::with_key("");
    sandbox.write("lone.pub", "");
    sandbox.write("empty", "\n");
    for (arguments, cause) in [
        ("-o my", "my.key already exists"),
        ("-o my.key", "my.key already exists"),
        ("-o lone", "lone.pub already exists"),
        ("-o new --wrap-file my.key", "my.key already exists"),
        ("-o new --wrap-file ./new.key", "that of the key itself"),
        ("-o nowhere/new", "cannot create nowhere/new.key"),
        ("-o ./", "is not a name"),
        ("-o new --passphrase", "needs a terminal"),
        ("-o new --passphrase-file empty", "it is empty"),
        ("-o new --scheme isum(4)", "is written isum(height, A)"),
        ("-o new --scheme isum(60,ed25519)", "too many base keys"),
        ("-o new --every 0s", "at least one"),
        ("-o new --every 5", "write it as 50ms, 30s"),
    ] {
        sandbox.refuses(&format!("keygen {arguments}"), 2, cause);
    }
}

#[test]
fn a_long_wait_is_announced_and_can_be_abandoned() {
    let sandbox = Sandbox::new();
    let mut child =
        sandbox.command(EVOSIGN, "keygen -o huge --scheme isum(32,ed25519)").spawn().unwrap();
    let note = BufReader::new(child.stderr.take().unwrap()).lines().next();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(note.unwrap().unwrap().contains("this makes 4294967296 base keys and will take about"));
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn evolve_goes_forward_only() {
    let sandbox = Sandbox::with_key("--scheme isum(6,ml-dsa-44)");
    assert_eq!(sandbox.ok("evolve -k my.key").stdout, "my.key moved from period 0 to 1\n");
    assert_eq!(sandbox.ok("evolve -k my.key --to 44 --json").json()["period"], 44);
    assert_eq!(sandbox.ok("evolve -k my.key --to 44").stdout, "my.key is already at period 44\n");
    sandbox.refuses("evolve -k my.key --to 41", 2, "at period 44 and cannot go back to 41");
    sandbox.refuses("evolve -k my.key --to 64", 2, "the key's last is 63");
}

#[test]
fn the_last_period_signs_and_then_the_key_is_used_up() {
    let sandbox = Sandbox::with_key("--scheme isum(5,ed25519)");
    assert_eq!(sandbox.ok("inspect my.key").stderr, "");
    sandbox.ok("evolve -k my.key --to 31");
    sandbox.run("inspect my.key").expect(0, "near its end: 1 of 32 periods left");
    sandbox.run("sign -k my.key a").expect(0, "used up");
    assert_eq!(sandbox.ok("verify --json -p my.pub a").json()["period"], 31);
    assert_eq!(sandbox.run("inspect --json my.key").expect(0, "used up").json()["used_up"], true);
    sandbox.refuses("sign -k my.key b", 2, "used up");
    sandbox.refuses("evolve -k my.key", 2, "used up");
}

#[test]
fn a_protected_key_needs_all_of_its_protection() {
    let sandbox = Sandbox::new();
    sandbox.write("right", "correct horse\n");
    sandbox.write("wrong", "correct house\n");
    sandbox.ok("sign --create -k my.key --passphrase-file right --wrap-file my.wrap a");
    sandbox.refuses("sign -k my.key --passphrase-file right b", 2, "give --wrap-file");
    sandbox.refuses("sign -k my.key --wrap-file my.wrap b", 2, "give --passphrase-file");
    sandbox.refuses(
        "evolve -k my.key --wrap-file my.wrap --passphrase-file wrong",
        2,
        "wrong passphrase",
    );
    sandbox
        .piped("evolve -k my.key --wrap-file my.wrap --passphrase-file -", b"correct horse")
        .expect(0, "");
    assert_eq!(sandbox.period("my.key"), 2);
}

#[test]
fn inspect_knows_every_kind_of_file() {
    let sandbox = Sandbox::with_key("--wrap-file my.wrap --scheme bmtree(3,ecdsa-p256)");
    sandbox.ok("evolve -k my.key --wrap-file my.wrap --to 5");
    sandbox.ok("sign -k my.key --wrap-file my.wrap a");
    for (file, kind, period, has_key) in [
        ("my.key", "secret-key", Some(6), true),
        ("my.pub", "public-key", None, true),
        ("a.evosig", "signature", Some(5), true),
        ("my.wrap", "wrap-file", None, false),
        ("my.journal", "journal", None, false),
    ] {
        let report = sandbox.ok(&format!("inspect --json {file}")).json();
        assert_eq!((report["kind"].as_str(), report["period"].as_u64()), (Some(kind), period));
        assert_eq!(report["scheme"].as_str(), has_key.then_some("bmtree(3, ecdsa-p256)"));
        assert_eq!(report["periods"].as_u64(), has_key.then_some(8));
    }
    let line =
        sandbox.ok("inspect --json my.key").json()["public_key"].as_str().unwrap().to_owned();
    assert_eq!(sandbox.text("my.pub"), line + " my\n");
    sandbox.refuses("inspect a", 2, "not a file that evosign knows");
}
