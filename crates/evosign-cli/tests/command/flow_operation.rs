//! What an operator needs of `evosign flow`: counters, rotated recordings, and no false alarm.

use std::fs::Permissions;
use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::Duration;

use serde_json::{Value, json};

use crate::flows::{RECV, VERIFY, next_datagram, socket, start, with_data};
use crate::relays::{Relay, packets_of, recording_of};
use crate::sandbox::{EVOSIGN, Ran, Sandbox, wait_until};

/// Also holds `whole`, a recording of `data` in blocks of 16, whose packets are returned.
pub(crate) fn with_recording(options: &str) -> (Sandbox, Vec<Vec<u8>>) {
    let sandbox = with_data("");
    sandbox.ok(&format!("flow sign -k my.key {options} data -o whole"));
    let packets = packets_of(&sandbox.read("whole"));
    (sandbox, packets)
}

fn send(packets: &[Vec<u8>], to: SocketAddr, pause: Duration) {
    let socket = socket();
    for packet in packets {
        socket.send_to(packet, to).unwrap();
        std::thread::sleep(pause);
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn files_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect();
    names.sort();
    names
}

#[test]
fn a_late_join_is_no_loss_but_a_file_lacks_its_start() {
    let (sandbox, packets) = with_recording("");
    for (options, code) in [("--record kept", 0), ("-o copy", 3)] {
        let receiver = start(&sandbox, &format!("{RECV} --once {options}"));
        send(&packets[21..], receiver.address, Duration::from_micros(200));
        let verdict = receiver.wait().expect(code, "").json();
        assert!(verdict["lost"] == 0 && verdict["before_joining"] == 21, "{verdict}");
    }
    let verdict = sandbox.run(&format!("{VERIFY} kept")).expect(3, "").json();
    assert!(verdict["lost"] == 0 && verdict["before_joining"] == 21, "{verdict}");
}

#[test]
fn a_signal_in_the_middle_of_a_block_is_no_loss_while_packets_come() {
    let (sandbox, packets) = with_recording("--block 128");
    for (goes_on, code, lost) in [(true, 0, 0), (false, 3, 118)] {
        let receiver = start(&sandbox, &format!("{RECV} --record kept{code}"));
        send(&packets[..10], receiver.address, Duration::ZERO);
        wait_until(|| sandbox.read(&format!("kept{code}")).len() > 9 * packets[0].len());
        receiver.signal("TERM");
        if goes_on {
            send(&packets[10..60], receiver.address, Duration::from_millis(30));
        }
        assert_eq!(receiver.wait().expect(code, "").json()["lost"], lost);
    }
}

#[test]
fn force_replaces_a_file_only_with_what_has_verified() {
    let (sandbox, _) = with_recording("");
    sandbox.ok("keygen -o other");
    sandbox.write("empty", recording_of(&[]));
    sandbox.refuses("flow verify -p other.pub whole -o a --force", 1, "a is as it was");
    sandbox.refuses("flow verify -p my.pub empty -o a --force", 3, "a is as it was");
    sandbox.refuses("flow verify -p my.pub whole missing -o a --force", 2, "cannot open missing");
    sandbox.refuses(&format!("{RECV} --timeout 100ms -o a --force"), 3, "");

    for mode in [0o600, 0o664] {
        std::fs::set_permissions(sandbox.path("a"), Permissions::from_mode(mode)).unwrap();
        sandbox.ok(&format!("{VERIFY} whole -o a --force"));
        assert!(sandbox.read("a") == sandbox.read("data"));
        assert_eq!(sandbox.path("a").metadata().unwrap().mode() & 0o777, mode);
    }
    // The owner and the user 1234 may write, and the group may not. Each entry is tag, rights and id.
    let entries = [[1, 6, 0, 0], [2, 6, 1234, 0], [4, 0, 0, 0], [16, 6, 0, 0], [32, 0, 0, 0]];
    let acl: Vec<_> =
        [2, 0].iter().chain(entries.as_flattened()).flat_map(|it| u16::to_le_bytes(*it)).collect();
    let flags = rustix::fs::XattrFlags::empty();
    if rustix::fs::setxattr(sandbox.path("a"), "system.posix_acl_access", &acl, flags).is_ok() {
        sandbox.ok(&format!("{VERIFY} whole -o a --force"));
        let mut kept = [0; 100];
        let len = rustix::fs::getxattr(sandbox.path("a"), "system.posix_acl_access", &mut kept[..]);
        let rights: Vec<_> = kept[4..len.unwrap()].chunks(8).map(|entry| entry[2]).collect();
        assert_eq!(rights, [6, 6, 0, 6, 0]);
    }
    sandbox.write("nothing", "");
    sandbox.ok("flow sign -k my.key nothing -o signed");
    sandbox.ok(&format!("{VERIFY} signed -o a --force"));
    assert_eq!(sandbox.text("a"), "");
}

#[test]
fn each_rotated_recording_verifies_alone_and_all_of_them_together() {
    let (sandbox, packets) = with_recording("--compact");
    // Only the first proof arrives, so the later files cannot take theirs from the wire.
    let data = packets.iter().filter(|packet| packet[1] != 1);
    let heard: Vec<_> = packets[..1].iter().chain(data).cloned().collect();
    let receiver = start(&sandbox, &format!("{RECV} --once --record new/%s.rec"));
    send(&heard, receiver.address, Duration::from_secs(3) / heard.len() as u32);
    let verified = receiver.wait().expect(0, "recording to new/").json()["verified"].clone();

    let files = files_in(&sandbox, "new");
    assert!(files.len() >= 3, "{files:?}");
    let each = files.iter().map(|file| {
        let verdict = sandbox.run(&format!("{VERIFY} {file}")).expect(3, "").json();
        assert!(verdict["held"] == 0 && verdict["lost"] == 0, "{verdict}");
        verdict["verified"].as_u64().unwrap()
    });
    assert_eq!(verified, each.sum::<u64>());
    sandbox.ok(&format!("{VERIFY} {} -o copy", files.join(" ")));
    assert!(sandbox.read("copy") == sandbox.read("data"));
}

#[test]
fn a_restart_adds_a_suffix_and_overwrites_nothing() {
    let (sandbox, packets) = with_recording("");
    for part in packets[..48].chunks(16) {
        let receiver = start(&sandbox, &format!("{RECV} --record new/tv-%C.rec"));
        send(part, receiver.address, Duration::ZERO);
        receiver.stop().expect(0, "");
    }
    let files = files_in(&sandbox, "new");
    assert_eq!(files, ["new/tv-20.rec", "new/tv-20_run002.rec", "new/tv-20_run003.rec"]);
    let recorded: Vec<_> = files.iter().flat_map(|file| packets_of(&sandbox.read(file))).collect();
    assert!(recorded == packets[..48]);

    start(&sandbox, &format!("{RECV} --record 100%")).stop().expect(3, "is no pattern");
    sandbox.refuses(&format!("{RECV} --record 100%"), 2, "replaces no file");
}

#[test]
fn a_receiver_tells_of_loss_junk_and_silence_while_it_runs() {
    let (sandbox, packets) = with_recording("");
    let mut receiver = start(&sandbox, &format!("{RECV} --stats-every 200ms"));
    let every_other: Vec<_> = packets[..64].iter().step_by(2).cloned().collect();
    send(&every_other, receiver.address, Duration::ZERO);
    receiver.wait_for("packets are verifying");
    let stranger = socket();
    stranger.send_to(b"junk", receiver.address).unwrap();
    receiver.wait_for(&format!("the latest from {}", stranger.local_addr().unwrap()));
    receiver.wait_for("packets are being lost");
    receiver.wait_for("no packet has verified for");

    let lines = json_lines(&receiver.stop().expect(1, "").stdout);
    let [.., running, last, verdict] = &lines[..] else { panic!("{lines:?}") };
    for line in [running, last, verdict] {
        assert!(line["verified"] == 32 && line["lost"] == 32, "{line}");
        assert_eq!(line["rejected_from"], json!({ "127.0.0.1": 1 }));
        assert_eq!(line["rejections"]["malformed"], 1);
    }
    assert!(last["seconds_since_verified"].as_f64().unwrap() >= 5.0);
    assert_eq!(last["last_rejected_from"], stranger.local_addr().unwrap().to_string());
}

#[test]
fn counters_keep_out_of_the_payloads_and_a_sender_has_them_too() {
    let sandbox = with_data("");
    let receiver = start(&sandbox, &format!("{RECV} --once -o - --stats-every 1h"));
    let send = format!("flow send -k my.key --stats-every 1h --size 2 a --to {}", receiver.address);
    let sent = sandbox.ok(&send).json();
    assert!(sent["datagrams"] == 3 && sent["datagram_bytes"] == 5 && sent["period"] == 0, "{sent}");
    assert!(sent["sent"].as_u64() >= Some(3) && sent["unsent"] == 0, "{sent}");
    assert_eq!(receiver.wait().expect(0, "\"verified_bytes\":5").stdout, "first");
}

#[test]
fn a_taken_address_for_metrics_costs_no_period_and_no_file() {
    let sandbox = Sandbox::with_key("");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (metrics, sink) = (taken.local_addr().unwrap(), socket());
    let send = format!("flow send -k my.key a --to {}", sink.local_addr().unwrap());
    for line in [send, format!("{RECV} -o copy --record kept")] {
        sandbox.refuses(&format!("{line} --metrics {metrics}"), 2, "cannot serve metrics");
    }
}

#[test]
fn relays_work_without_offload() {
    let (sandbox, program) = (with_data(""), socket());
    let forward = program.local_addr().unwrap();
    let receiver = start(&sandbox, &format!("{RECV} --once --no-offload --forward {forward}"));
    sandbox.ok(&format!("flow send -k my.key --no-offload --size 1 a --to {}", receiver.address));
    receiver.wait().expect(0, "");
    assert_eq!([(); 5].map(|()| next_datagram(&program)).concat(), b"first");
}

#[test]
fn a_list_says_what_became_of_each_packet() {
    let (sandbox, packets) = with_recording("--compact");
    let (proof, data) = (&packets[0], packets.iter().find(|packet| packet[1] != 1).unwrap());
    let mut altered = data.clone();
    *altered.last_mut().unwrap() ^= 1;
    sandbox.write("mixed", recording_of(&[data, proof, data, &altered].map(Vec::clone)));

    let lines = json_lines(&sandbox.run(&format!("{VERIFY} --list mixed")).expect(1, "").stdout);
    let outcomes: Vec<_> = lines.iter().filter_map(|line| line["outcome"].as_str()).collect();
    assert_eq!(outcomes, ["held", "announcement", "verified", "duplicate", "rejected"]);
    assert!(lines[2]["released"] == true && lines[2]["sequence"] == 0, "{}", lines[2]);
    assert_eq!(lines[5]["status"], "invalid");
    let plain = sandbox.run("flow verify -p my.pub --list mixed").stdout;
    assert!(plain.contains("\npacket 4 rejected bad-signature\n"), "{plain}");
}

#[test]
fn a_flow_that_begins_after_the_receiver_has_lost_its_first_packets() {
    let sandbox = with_data("");
    let receiver = start(&sandbox, &format!("{RECV} --once"));
    sandbox.ok("flow sign -k my.key --size 1 a -o whole");
    send(&packets_of(&sandbox.read("whole"))[3..], receiver.address, Duration::ZERO);
    assert_eq!(receiver.wait().expect(3, "").json()["lost"], 3);
}

#[test]
fn a_receiver_mentions_missing_first_blocks_and_its_timeout() {
    let (sandbox, packets) = with_recording("");
    let receiver = start(&sandbox, &format!("{RECV} --once --timeout 4s"));
    std::thread::sleep(Duration::from_millis(2100));
    send(&packets[32..48], receiver.address, Duration::ZERO);
    receiver.wait().expect(0, "begins at packet 32").expect(0, "stopped by --timeout");
}

#[test]
fn nothing_is_left_by_a_command_that_is_refused_or_verifies_nothing() {
    let (sandbox, _) = with_recording("");
    sandbox.ok("keygen -o other");
    sandbox.refuses(&format!("{RECV} -o new --record a/x/%F.rec"), 2, "cannot create a/x/");
    sandbox.refuses(&format!("{RECV} -o new --record /dev/full"), 2, "cannot write");
    sandbox.refuses(&format!("{RECV} --record my%20feed/tv.rec"), 2, "is no pattern");
    sandbox.refuses(&format!("{RECV} --timeout 100ms --record new/%F.rec"), 3, "");
    sandbox.refuses(&format!("{VERIFY} whole missing -o new"), 2, "cannot open missing");
    sandbox.refuses(&format!("{VERIFY} whole data -o new"), 2, "not a valid flow recording");
    sandbox.refuses("flow verify -p other.pub whole -o new", 1, "new was not made");
}

#[test]
fn a_recording_without_room_for_its_header_is_removed() {
    let (sandbox, packets) = with_recording("");
    let mut shell = sandbox.command("sh", "-c");
    shell.arg(format!("trap '' XFSZ; ulimit -f 0; exec {EVOSIGN} {RECV} --record new/%F.rec"));
    let receiver = Relay::start(shell);
    send(&packets[..1], receiver.address, Duration::ZERO);
    receiver.wait().expect(2, "cannot write new/");
    assert_eq!(files_in(&sandbox, "new"), [""; 0]);
}

#[test]
fn a_damaged_file_among_several_is_named() {
    let (sandbox, _) = with_recording("");
    sandbox.write("empty", "");
    sandbox.write("cut", &sandbox.read("whole")[..100]);
    let ran = sandbox.run(&format!("{VERIFY} empty whole -o copy"));
    assert_eq!(ran.expect(3, "empty is empty").json()["lost"], 0);
    assert!(sandbox.read("copy") == sandbox.read("data"));
    sandbox.run(&format!("{VERIFY} whole cut")).expect(3, "cut ends inside a packet");
}

#[test]
fn a_list_that_nobody_reads_is_no_error() {
    let (sandbox, _) = with_recording("");
    let (_, unread) = std::io::pipe().unwrap();
    let mut list = sandbox.command(EVOSIGN, &format!("{VERIFY} --list whole"));
    assert_eq!(Ran::from(list.stdout(unread).output().unwrap()).expect(0, "").stderr, "");
}
