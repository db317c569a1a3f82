//! `evosign agent` on a socket, and behind a stand-in for `ssh`. The real one is in `with_tools`.

use std::io::{BufRead, BufReader};

use crate::sandbox::{Running, Sandbox, wait_until};

pub(crate) const USE_AGENT: &str = "export EVOSIGN_AGENT=$PWD/socket";

pub(crate) fn start_agent(sandbox: &Sandbox, options: &str) -> Running {
    let mut agent =
        sandbox.spawn(&format!("agent -k my.key --foreground --socket socket {options}"));
    let mut line = String::new();
    BufReader::new(agent.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.starts_with("export EVOSIGN_AGENT=/"), "{line}");
    agent
}

/// A script that starts with an `ssh` that runs `command` here, and writes down its arguments.
fn with_ssh(command: &str, script: &str) -> String {
    format!(
        r#"mkdir -p bin; printf '#!/bin/sh\necho "$@" > arguments; %s\n' '{command}' > bin/ssh; chmod +x bin/ssh
        remote='evosign sign -k ssh://ci@host.invalid:22 -p my.pub'
        {script}"#
    )
}

#[test]
fn clients_spare_the_agents_passphrase_file() {
    let sandbox = Sandbox::with_key("--passphrase-file a");
    sandbox.shell("mkdir dist; cp a b dist");
    let _agent = start_agent(&sandbox, "--passphrase-file dist/a");
    sandbox.script(&format!(
        "{USE_AGENT}
        fails 2 'belongs to the secret key' evosign sign --manifest dist
        fails 2 'both an input' evosign sign --force -o dist/a b"
    ));
}

#[test]
fn the_passphrase_is_given_once() {
    let sandbox = Sandbox::with_key("--passphrase-file a --wrap-file my.wrap");
    sandbox.script(
        r#"fails 2 'wrong passphrase' evosign agent -k my.key --passphrase-file b --wrap-file my.wrap
        fails 2 'wrap file' evosign agent -k my.key --passphrase-file a
        mkdir "it's"; export XDG_RUNTIME_DIR="$PWD/it's"
        eval "$(evosign agent -k my.key --passphrase-file - --wrap-file my.wrap --idle 1m < a)"
        trap 'evosign agent --stop || true' EXIT
        [ $(stat -c %a "$EVOSIGN_AGENT") = 600 ]
        evosign sign --comment one a; (cd /; evosign sign -k "$OLDPWD/my.key" "$OLDPWD/b")
        evosign verify -p my.pub a b
        fails 2 'both an input' evosign sign --passphrase-file a --force -o a b
        evosign keygen -o other; evosign sign -k other.key --add a; evosign verify -p other.pub a
        evosign evolve -k my.key --passphrase-file a --wrap-file my.wrap
        evosign sign --force --after b.evosig b
        evosign passwd -k my.key --passphrase-file a --wrap-file my.wrap --new-passphrase-file b
        fails 2 'passphrase was changed' evosign sign --force a
        evosign sign -k my.key --passphrase-file b --wrap-file my.wrap --force a
        evosign agent --stop
        [ -z "$(ls "it's")" ]
        fails 2 'cannot reach the agent' evosign sign --force a
        evosign sign -k my.key --passphrase-file b --wrap-file my.wrap --force a"#,
    );
    let journal = sandbox.text("my.journal");
    assert!(journal.lines().map(|line| &line[..1]).eq(["0", "1", "3", "4", "5"]), "{journal}");
}

#[test]
fn it_ends_when_idle_and_takes_no_socket_that_is_in_use() {
    let sandbox = Sandbox::with_key("");
    let first = start_agent(&sandbox, "");
    sandbox.refuses("agent -k my.key --socket socket", 2, "another process is listening");
    sandbox.refuses("agent -k my.key --socket a", 2, "is no socket");
    drop(first);
    assert!(start_agent(&sandbox, "--idle 1s").0.wait().unwrap().success());
    assert!(!sandbox.path("socket").exists());
}

#[test]
fn a_scheduled_key_evolves_on_time_and_gets_its_receipts() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("--every 1s --scheme isum(10,ed25519)");
    let agent = start_agent(&sandbox, "");
    sandbox.script(&format!("{USE_AGENT}; evosign sign a"));
    wait_until(|| sandbox.path("a.evosig.tlog-proof").exists());
    assert!(sandbox.period("my.key") > sandbox.period("a.evosig"));
    sandbox.ok("verify -p my.pub --policy w.policy a");
    agent.terminate();
}

#[test]
fn receipts_and_a_rollback_reach_the_client() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    let _agent = start_agent(&sandbox, "");
    sandbox.clone_key("old");
    sandbox.script(&with_ssh(
        "exec evosign agent --stdio -k $KEY",
        &format!(
            "{USE_AGENT}; evosign sign a; KEY=my.key $remote b
            evosign verify -p my.pub --policy w.policy a b
            export KEY=old/my.key; rm a.evosig
            fails 2 'already signed in period 1' $remote --after b.evosig a
            fails 2 'another copy' $remote a; [ ! -e a.evosig ]"
        ),
    ));
}

#[test]
fn the_client_checks_the_host_and_its_answer() {
    let sandbox = Sandbox::with_key("");
    sandbox.script(&with_ssh(
        "eval $ANSWER",
        r#"evosign keygen -o other
        export SSH_CONNECTION='192.0.2.7 1 192.0.2.1 22' ANSWER='evosign agent --stdio -k my.key --client ci | tee answer'
        $remote a
        grep -e '-l ci -p 22 -- host.invalid evosign agent' arguments
        [ "$(cut -f 6 my.journal)" = 'ci from 192.0.2.7' ]
        fails 2 'must be checked' evosign sign -k ssh://host.invalid b
        fails 2 'start with `-`' evosign sign -k ssh://-oProxyCommand -p my.pub b

        ANSWER='cat answer; cat > /dev/null'; cp a c
        fails 2 'answer is refused' $remote b
        fails 2 'not what was asked for' $remote c
        fails 2 'not what was asked for' $remote --comment other --force a
        ANSWER='evosign agent --stdio -k other.key'; fails 2 'not in the public key file' $remote b
        ANSWER='echo Welcome; cat > /dev/null'; fails 2 'login scripts' $remote b
        ANSWER='evosign agent --stdio -k lost.key'; fails 2 'cannot open lost.key' $remote b
        ANSWER='evosign agent --stdio -k my.key'; evosign trust stolen my.pub my 1
        fails 2 stolen $remote b
        [ ! -e b.evosig ]; [ ! -e c.evosig ]; [ ! -e other.journal ]"#,
    ));
}

#[test]
fn an_order_for_anything_else_costs_no_period() {
    let sandbox = Sandbox::with_key("");
    let frame = |content: &[u8]| [&(content.len() as u32).to_be_bytes(), content].concat();
    let order = |what: u8, count: u32, name: &str| {
        let head = frame(&[&[1, what][..], &count.to_be_bytes(), &[0; 5]].concat());
        [head, frame(&[&[1; 33][..], &frame(name.as_bytes())].concat())].concat()
    };
    for (order, reason) in [
        (order(4, 1, "a"), "only files, commits and tags"),
        (order(1, 1, "git/commit"), "does not suit"),
        (order(2, 1, "a"), "does not suit"),
        (order(1, 0, "a"), "no signature"),
        (order(1, u32::MAX, "a"), "the limit is 100000"),
        (vec![0xff; 4], "the limit"),
        (order(1, 2, "cut short"), ""),
    ] {
        let ran = sandbox.piped("agent --stdio -k my.key", &order).expect(2, "");
        assert!(ran.stdout.contains(reason), "{}", ran.stdout);
    }
    assert_eq!(sandbox.period("my.key"), 0);
    sandbox.piped("agent --stdio -k my.key", &order(1, 1, "a")).expect(0, "");
    assert_eq!(sandbox.period("my.key"), 1);
}
