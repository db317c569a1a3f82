//! Several signers of one file, and `verify` on a folder's worth of files.

use crate::sandbox::Sandbox;
use crate::witnesses::ENROLL;

/// `team.pub` has Ada's laptop and desktop, which share an address, and Bob. Ada has signed `a`.
fn with_team() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script(
        "for name in laptop desktop bob stranger; do evosign keygen -o $name; done
        evosign trust add team.pub laptop.pub --name 'Ada <ada@example.org>'
        evosign trust add team.pub desktop.pub --name 'Ada <home@example.org> <ADA@example.org>'
        evosign trust add team.pub bob.pub
        evosign sign -k laptop.key --hash sha256 --comment first a",
    );
    sandbox
}

#[test]
fn only_valid_signatures_of_distinct_trusted_signers_count() {
    let sandbox = with_team();
    let require = |count: u8, code| {
        let ran = sandbox.run(&format!("verify -p team.pub --json --require {count} a"));
        ran.expect(code, if code == 0 { "" } else { "signers are required" }).json()
    };
    require(2, 1);
    sandbox.ok("sign -k desktop.key --add a");
    sandbox.ok("sign -k stranger.key --add a");
    require(2, 1);
    sandbox.ok("sign -k bob.key --add --comment last a");
    assert_eq!(require(2, 0)["signers"].as_array().unwrap().len(), 4);
    require(3, 1);
    assert_eq!(sandbox.ok("verify -p bob.pub --json a").json()["comment"], "last");
    assert_eq!(sandbox.ok("inspect --json a.evosig").json()["signers"][3]["comment"], "last");

    sandbox.ok("trust stolen team.pub bob 0");
    assert_eq!(require(2, 1)["signers"][3]["status"], "stolen");
    sandbox.run("verify -p team.pub a").expect(0, "does not count");
    sandbox.refuses("verify -p team.pub --stolen-at 0 a", 1, "stolen");
    sandbox.refuses("verify -p team.pub --require 0 a", 2, "");
    sandbox.refuses("verify -p team.pub -s a.evosig b", 1, "not valid");
}

#[test]
fn adding_checks_what_is_there_before_it_spends_a_period() {
    let sandbox = with_team();
    sandbox.refuses("sign -k bob.key --add b", 2, "no signature to add to");
    sandbox.refuses("sign -k laptop.key --add a", 2, "of this key already");
    sandbox.refuses("sign -k bob.key --add -o a.evosig b", 2, "not what the others have signed");
    sandbox.ok("sign -k bob.key --add a");
    sandbox.ok("sign -k bob.key --add --force --after a.evosig a");
    let signers = &sandbox.ok("verify -p team.pub --json --require 2 a").json()["signers"];
    assert_eq!((&signers[0]["comment"], &signers[1]["period"]), (&"first".into(), &1.into()));

    let mut damaged = sandbox.read("a.evosig");
    let near_the_end = damaged.len() - 45;
    let digit = (0..near_the_end).rfind(|at| damaged[*at].is_ascii_alphabetic()).unwrap();
    damaged[digit] ^= 0x20;
    sandbox.write("a.evosig", damaged);
    sandbox.refuses("sign -k desktop.key --add a", 2, "not valid");
}

#[test]
fn signers_who_add_at_the_same_time_are_all_kept() {
    with_team().script(
        "for n in $(seq 8); do evosign keygen -o k$n; done; cat k?.pub > all.pub
        for n in $(seq 8); do evosign sign -k k$n.key --add a & done; wait
        evosign verify -p all.pub --require 8 a",
    );
}

#[test]
fn each_signer_has_her_own_receipt() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.script(&format!(
        "evosign keygen -o bob; evosign keygen -o carol; cat my.pub bob.pub carol.pub > team.pub
        evosign {ENROLL} -k bob.key --name bob
        mkdir dist; cp a dist
        for key in my 'bob --add' 'carol --add'; do set -- $key; evosign sign -k $1.key $2 dist/a; done
        check='evosign verify -p team.pub --policy w.policy --require'
        $check 2 dist/*
        fails 1 'signers are required' $check 3 dist/*
        second=$(echo dist/a.evosig.*.tlog-proof); mv $second kept
        fails 1 'not witnessed' $check 2 dist/*
        cp dist/a.evosig.tlog-proof $second
        fails 1 'another signature' $check 2 dist/*
        evosign witness report -k bob.key dist/a.evosig
        $check 2 dist/*
        echo 'anything' > $second
        fails 2 $second evosign verify -p team.pub dist/*"
    ));
}

#[test]
fn many_files_end_in_a_summary_that_repeats_the_failures() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key a b");
    let line = "verify -p my.pub a a.evosig b b.evosig";
    assert!(sandbox.ok(line).stderr.ends_with("all 2 files are valid\n"));
    let quiet = sandbox.ok(&format!("{line} -q"));
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    sandbox.refuses("verify -p my.pub a b.evosig", 2, "name the file");

    sandbox.write("a", "changed");
    let ran = sandbox
        .run(&format!("{line} my.pub -q"))
        .expect(1, "1 valid, 1 REJECTED, 1 NOT CHECKED\nevosign:   a: ");
    assert!(ran.stdout.contains("a: REJECTED") && !ran.stdout.contains("b: valid"));
}

#[test]
fn a_key_can_be_given_as_text_and_a_name_can_be_demanded() {
    Sandbox::with_key("").script(
        r#"export EVOSIGN_KEY=my.key; evosign sign a; evosign sign - < b > b.evosig
        key=$(cut -d ' ' -f 1 my.pub)
        evosign verify -P $key --strict-name a
        fails 1 stolen evosign verify -P "$key stolen-at=0" a
        fails 1 stolen evosign verify -p my.pub -P "$key stolen-at=0" a
        fails 2 checksum evosign verify -P ${key}A a
        cp a c; cp a.evosig c.evosig; evosign verify -P $key b c
        fails 1 'signed as a' evosign verify -P $key --strict-name c
        fails 1 'without a name' evosign verify -P $key --strict-name b
        fails 2 'no name' evosign verify -P $key --strict-name -s a.evosig - < a
        for command in evolve 'passwd --none' 'flow sign a -o c'; do fails 2 required evosign $command; done"#,
    );
}
