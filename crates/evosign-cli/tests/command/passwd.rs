//! `evosign passwd`. Its crashes are in `with_tools`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;

use crate::sandbox::{SEAL, Sandbox};

#[test]
fn a_passphrase_is_set_changed_and_removed() {
    for wrap in ["", "--wrap-file my.wrap"] {
        let sandbox = Sandbox::with_key(wrap);
        sandbox.ok(&format!("sign -k my.key {wrap} a"));
        let (old_file, public) =
            (File::open(sandbox.path("my.key")).unwrap(), sandbox.read("my.pub"));
        sandbox.script(&format!(
            "chmod 640 my.key; cp my.key backup.key; ln -s my.key link.key
            passwd='evosign passwd -k link.key {wrap}' sign='evosign sign -k my.key {wrap} --force b'
            fails 2 'no terminal' $passwd
            $passwd --new-passphrase-file a
            fails 2 'needs its passphrase' $sign
            $sign --passphrase-file a
            fails 2 'wrong passphrase' $passwd --passphrase-file b --none
            $passwd --passphrase-file a --new-passphrase-file b
            fails 2 'wrong passphrase' $sign --passphrase-file a
            $passwd --passphrase-file b --none; $sign
            [ -L link.key ]; [ $(stat -c %a my.key) = 640 ]; [ $(ls my.key* | wc -l) = 1 ]
            ln my.key hard.key; fails 2 'hard links' $passwd --none; rm hard.key"
        ));
        assert_eq!(sandbox.ok("verify --json -p my.pub b").json()["period"], 2);
        assert_eq!(sandbox.read("my.pub"), public);
        let mut slots = vec![1; old_file.metadata().unwrap().len() as usize - 4096];
        old_file.read_exact_at(&mut slots, 4096).unwrap();
        assert!(slots.iter().all(|byte| *byte == 0));
        if !wrap.is_empty() {
            sandbox.refuses(&format!("evolve -k backup.key {wrap}"), 2, "does not match");
        }
    }
}

#[test]
fn whoever_waited_for_the_lock_notices_the_swap() {
    let sandbox = Sandbox::with_key("");
    let held = File::open(sandbox.path("my.key")).unwrap();
    held.lock().unwrap();
    let mut waiter = sandbox.spawn("sign -k my.key a");
    let mut said = BufReader::new(waiter.0.stderr.take().unwrap());
    said.read_line(&mut String::new()).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    // As if `passwd` had been killed right after its swap, and another command had come first.
    sandbox.script("cp my.key new; mv new my.key; evosign sign -k my.key b");
    drop(held);
    assert!(waiter.0.wait().unwrap().success());
    assert_eq!((sandbox.period("b.evosig"), sandbox.period("a.evosig")), (0, 1));
}

#[test]
fn signers_and_swaps_at_the_same_time_use_each_period_once() {
    let wrap = "--wrap-file my.wrap";
    let periods = Sandbox::with_key(wrap).script(&format!(
        "for n in $(seq 12); do
            evosign sign -k my.key {wrap} -o $n.sig a & evosign passwd -k my.key {wrap} --none >&2 &
        done; wait; cut -f 1 my.journal"
    ));
    assert!(periods.lines().map(|period| period.parse::<u64>().unwrap()).eq(0..12), "{periods}");
}

#[test]
fn a_chain_and_an_enrolment_go_on() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.script(&format!(
        "echo one > app.log; evosign {SEAL} app.log; evosign sign -k my.key a
        for key in log.key my.key; do evosign passwd -k $key --new-passphrase-file a; done
        echo two >> app.log; evosign {SEAL} --passphrase-file a app.log
        evosign log verify -p log.pub --seals seals app.log
        evosign sign -k my.key --passphrase-file a b
        evosign verify -p my.pub --policy w.policy a b"
    ));
}

#[test]
fn another_file_under_a_name_of_the_swap_is_left_alone() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("keygen -o other");
    sandbox.copy("other.key", "my.key.passwd-old");
    sandbox.refuses("sign -k my.key a", 2, "move it away");
}
