//! `evosign flow`, on files and over loopback.

use std::io::Write;
use std::net::UdpSocket;
use std::process::Stdio;
use std::time::Duration;

use crate::relays::{Relay, packets_of, recording_of};
use crate::sandbox::{EVOSIGN, Ran, Running, Sandbox, numbered, wait_until};

pub(crate) const RECV: &str = "flow recv -p my.pub --json --listen 127.0.0.1:0";
pub(crate) const VERIFY: &str = "flow verify -p my.pub --json";

pub(crate) fn with_data(key_options: &str) -> Sandbox {
    let sandbox = Sandbox::with_key(key_options);
    sandbox.write("data", numbered(1..=20_000));
    sandbox
}

pub(crate) fn start(sandbox: &Sandbox, line: &str) -> Relay {
    Relay::start(sandbox.command(EVOSIGN, line))
}

pub(crate) fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    socket
}

pub(crate) fn next_datagram(socket: &UdpSocket) -> Vec<u8> {
    let mut room = vec![0; 1 << 16];
    let len = socket.recv(&mut room).unwrap();
    room[..len].to_vec()
}

#[test]
fn a_recording_tells_loss_from_tampering_and_from_theft() {
    let sandbox = with_data("");
    sandbox
        .run("flow sign -k my.key --name ticks data -o whole")
        .expect(0, "largest payload that fits");
    assert_eq!(sandbox.period("my.key"), 1);
    let verdict = sandbox.ok(&format!("{VERIFY} --stolen-at 1 whole -o copy")).json();
    assert!(sandbox.read("copy") == sandbox.read("data") && verdict["flows"][0]["name"] == "ticks");
    sandbox.run(&format!("{VERIFY} --stolen-at 0 whole")).expect(1, "");
    sandbox.run(&format!("{VERIFY} --name other whole")).expect(1, "");

    let (whole, packets) = (sandbox.read("whole"), packets_of(&sandbox.read("whole")));
    let mut altered = packets.clone();
    *altered[40].last_mut().unwrap() ^= 1;
    for (recording, code, field, count) in [
        (recording_of(&[&packets[..40], &packets[43..]].concat()), 3, "lost", 3),
        (recording_of(&packets[16..]), 3, "before_joining", 16),
        (recording_of(&packets[..64]), 3, "verified", 64),
        (recording_of(&[]), 3, "verified", 0),
        (whole[..whole.len() - 1].to_vec(), 3, "lost", 1),
        (recording_of(&[&packets[..], &packets[..5]].concat()), 0, "duplicate", 5),
        (recording_of(&altered), 1, "rejected", 1),
    ] {
        sandbox.write("changed", recording);
        assert_eq!(sandbox.run(&format!("{VERIFY} changed")).expect(code, "").json()[field], count);
    }
    assert_eq!(
        sandbox.refuses(&format!("{VERIFY} my.pub"), 2, "it is a public key").json()["status"],
        "error"
    );
}

#[test]
fn any_scheme_signs_and_a_level_is_reported() {
    for (scheme, options) in [
        ("ml-dsa-44", ""),
        ("rabin-2048", "--degree star --block 5"),
        ("isum(1,effs(32,4))", "--compact"),
    ] {
        let sandbox = with_data(&format!("--scheme {scheme}"));
        sandbox.ok(&format!("flow sign -k my.key {options} data -o whole"));
        sandbox.ok(&format!("{VERIFY} whole"));
        let partial = sandbox.run(&format!("{VERIFY} --level 2 whole"));
        let expected = if scheme.contains("effs") { (Some(3), "64") } else { (Some(0), "null") };
        assert_eq!((partial.code, &*partial.json()["forgery_bits"].to_string()), expected);
    }
}

#[test]
fn a_refused_command_leaves_the_key_alone() {
    let sandbox = with_data("");
    let send = "flow send -k my.key --to 127.0.0.1:9";
    for (line, cause) in [
        ("flow sign -k my.key data -o a", "replaces no file"),
        ("flow sign -k my.key missing -o out", "cannot open missing"),
        ("flow sign -k my.key . -o out", "cannot read ."),
        (
            "flow sign -k my.key data -o out --size 1200",
            "the largest payload that fits an MTU of 1500 is",
        ),
        ("flow sign -k my.key data -o out --block 0", "1 to 65536 packets"),
        ("flow sign -k my.key data -o out --degree 1", "a degree is 2"),
        (&format!("{send} data --mtu 400"), "no payload fits an MTU of 400"),
        (&format!("{send} data --delay 1us"), "needs a delay of more than"),
        (&format!("{send} data --rate fast"), "packets a second"),
        (&format!("{send} data --interface nothing0"), "no interface"),
        (&format!("{send} data --source ::1"), "different versions"),
        (&format!("{send} --from 127.0.0.1:9"), "go round"),
        (send, "required"),
        ("flow send --to 127.0.0.1:9 --recording data", "not a valid flow recording"),
        (&format!("{RECV} --record a -o out"), "replaces no file"),
        (&format!("{RECV} -o my.key --force"), "never overwritten"),
    ] {
        sandbox.refuses(line, 2, cause);
    }
}

#[test]
fn a_file_arrives_whole_over_either_version_of_ip() {
    let has_ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    let cases = [
        ("127.0.0.1", "--block 128"),
        ("[::1]", "--compact --mtu 1280"),
        ("localhost", "--delay 20ms --degree 4"),
    ];
    for (host, options) in cases.into_iter().filter(|(host, _)| has_ipv6 || *host != "[::1]") {
        let sandbox = with_data("");
        let receiver = start(
            &sandbox,
            &format!(
                "flow recv -p my.pub --listen {host}:0 -o copy --record kept --once --timeout 30s"
            ),
        );
        sandbox.ok(&format!(
            "flow send -k my.key --to {host}:{} {options} --rate 2k data",
            receiver.address.port()
        ));
        receiver.wait().expect(0, "");
        assert!(sandbox.read("copy") == sandbox.read("data"));
        sandbox.ok(&format!("{VERIFY} kept"));
    }
}

#[test]
fn a_played_recording_needs_its_name_and_its_age_allowed() {
    let sandbox = with_data("");
    sandbox.ok("flow sign -k my.key --name ticks data -o whole");
    std::thread::sleep(Duration::from_millis(20));
    for (options, code, cause) in [
        ("", 1, "--name"),
        ("--name ticks --max-age 10ms", 1, "--max-age off"),
        ("--name ticks --max-age off", 0, ""),
    ] {
        let receiver = start(&sandbox, &format!("{RECV} {options}"));
        sandbox.ok(&format!("flow send --recording whole --rate 2k --to {}", receiver.address));
        assert_eq!(receiver.stop().expect(code, cause).json()["verified"] == 0, code == 1);
    }
    sandbox.refuses("flow send --recording whole --mtu 1000 --to 127.0.0.1:9", 2, "need an MTU of");
}

#[test]
fn relays_keep_datagrams_outlast_a_crash_and_hear_of_a_theft() {
    let (sandbox, program) = (Sandbox::with_key(""), socket());
    let mut receiver = start(
        &sandbox,
        &format!("{RECV} --record kept --forward {}", program.local_addr().unwrap()),
    );
    let send = format!(
        "flow send -k my.key --from 127.0.0.1:0 --to {} --mtu 1500 --delay 20ms",
        receiver.address
    );
    let round_trip = |sender: &Relay, datagram: &[u8]| {
        program.send_to(datagram, sender.address).unwrap();
        assert!(next_datagram(&program) == datagram);
    };

    let mut sender = start(&sandbox, &format!("{send} --evolve-every 100ms --compact"));
    [&b""[..], b"tick", &[7; 9000]].into_iter().for_each(|datagram| round_trip(&sender, datagram));
    sender.wait_for("goes in pieces");
    wait_until(|| sandbox.period("my.key") > 3);
    round_trip(&sender, b"later");
    sender.signal("KILL");
    sender.wait();
    let next_period = sandbox.period("my.key");

    let sender = start(&sandbox, &send);
    round_trip(&sender, b"restarted");
    sandbox.write("my.pub", format!("{} stolen-at={next_period}", sandbox.text("my.pub").trim()));
    receiver.signal("HUP");
    receiver.wait_for("read my.pub again");
    program.send_to(b"the thief's", sender.address).unwrap();
    receiver.wait_for("the key was stolen");
    sender.stop().expect(0, "");

    let verdict = receiver.stop().expect(1, "").json();
    let [first, second] = [0, 1].map(|at| &verdict["flows"][at]);
    assert!((2..next_period).contains(&first["last_period"].as_u64().unwrap()), "{verdict}");
    assert!(second["first_period"] == next_period && second["verified"] == 1, "{verdict}");
    assert_eq!(
        sandbox.run(&format!("{VERIFY} kept")).expect(1, "").json()["verified"],
        first["verified"]
    );
}

#[test]
fn a_pipe_is_live_and_a_scheduled_key_follows_its_schedule() {
    let sandbox = Sandbox::with_key("--every 1s --scheme isum(8,ed25519)");
    let receiver = start(&sandbox, &format!("{RECV} -o copy --once"));
    let send = format!("flow send -k my.key --to {} -", receiver.address);
    sandbox.refuses(&format!("{send} --evolve-every 1s"), 2, "follows its schedule");
    let mut sender =
        Running(sandbox.command(EVOSIGN, &send).stdin(Stdio::piped()).spawn().unwrap());
    let mut pipe = sender.0.stdin.take().unwrap();
    pipe.write_all(b"one\n").unwrap();
    wait_until(|| sandbox.text("copy") == "one\n");
    let period = sandbox.period("my.key");
    wait_until(|| sandbox.period("my.key") > period + 1);
    pipe.write_all(b"two\n").unwrap();
    drop(pipe);
    let flow = &Ran::expect(receiver.wait(), 0, "").json()["flows"][0];
    assert!(
        flow["last_period"].as_u64() > flow["first_period"].as_u64()
            && sandbox.text("copy") == "one\ntwo\n"
    );
}

#[test]
fn a_slow_block_holds_no_period_up_and_a_late_theft_changes_the_verdict() {
    let sandbox = Sandbox::with_key("");
    let mut receiver = start(&sandbox, RECV);
    let slow = "--size 1 --block 6 --rate 4 --evolve-every 100ms b";
    sandbox.write("b", "seven..");
    let sent = sandbox.ok(&format!("flow send -k my.key --to {} {slow}", receiver.address));
    assert!(sent.stderr.matches("signing in period").count() > 3, "{}", sent.stderr);
    sandbox.write("my.pub", format!("{} stolen-at=0", sandbox.text("my.pub").trim()));
    receiver.signal("HUP");
    receiver.wait_for("read my.pub again");
    // Tidying the stolen key away does not take the verdict back.
    sandbox.ok("keygen -o other");
    sandbox.copy("other.pub", "my.pub");
    receiver.signal("HUP");
    receiver.wait_for("read my.pub again");
    assert_eq!(receiver.stop().expect(1, "").json()["status"], "invalid");
}

#[test]
fn a_flow_is_not_valid_while_its_keys_cannot_be_read() {
    let sandbox = Sandbox::with_key("");
    let mut receiver = start(&sandbox, &format!("{RECV} -o copy"));
    sandbox.write("my.pub", format!("{} stolen-at=now", sandbox.text("my.pub").trim()));
    receiver.signal("HUP");
    receiver.wait_for("the old keys are still trusted");
    sandbox.ok(&format!("flow send -k my.key --to {} a", receiver.address));
    wait_until(|| sandbox.text("copy") == "first");
    assert_eq!(receiver.stop().expect(3, "").json()["status"], "incomplete");
}

#[test]
fn payloads_on_standard_output_stand_alone() {
    let sandbox = Sandbox::with_key("");
    sandbox.piped("flow sign -k my.key - -o whole", b"piped").expect(0, "");
    assert_eq!(
        sandbox.run(&format!("{VERIFY} whole -o -")).expect(0, "\"verified\":1").stdout,
        "piped"
    );
}

#[test]
fn a_flow_is_not_valid_once_its_key_is_removed() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("keygen -o other");
    let mut receiver = start(&sandbox, &format!("{RECV} -o copy"));
    sandbox.ok(&format!("flow send -k my.key --to {} a", receiver.address));
    wait_until(|| sandbox.text("copy") == "first");
    // The repeats of the flow's end must not arrive after the change, or they would be rejected.
    std::thread::sleep(Duration::from_millis(500));
    sandbox.copy("other.pub", "my.pub");
    receiver.signal("HUP");
    receiver.wait_for("read my.pub again");
    assert_eq!(receiver.stop().expect(3, "").json()["status"], "incomplete");
}

#[test]
fn a_restored_key_warns_and_a_weak_one_is_refused() {
    let (sandbox, listener) = (Sandbox::with_key(""), socket());
    sandbox.refuses("flow sign -k my.key a -o my.journal", 2, "both an input");
    sandbox.copy("my.key", "backup");
    sandbox.ok("sign -k my.key a");
    sandbox.ok("keygen -o weak --scheme rsa-1024 --allow-weak");
    let send = format!("flow send --to {} a", listener.local_addr().unwrap());
    for line in ["flow sign a -o recording", &send] {
        sandbox.refuses(&format!("{line} -k weak.key"), 2, "--allow-weak");
        sandbox.copy("backup", "my.key");
        sandbox.run(&format!("{line} -k my.key")).expect(0, "my.journal already lists period 0");
    }
}
