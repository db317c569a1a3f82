//! `flow verify --pcap` on captures that are made up: several destinations, and broken fragments.

use serde_json::Value;

use crate::flow_operation::with_recording;
use crate::flows::VERIFY;
use crate::relays::packets_of;
use crate::sandbox::Sandbox;

const GROUP: [u8; 4] = [239, 1, 2, 3];
const OTHER: [u8; 4] = [239, 1, 2, 4];

fn udp(port: u16, payload: &[u8]) -> Vec<u8> {
    [[999, port, 8 + payload.len() as u16, 0].map(u16::to_be_bytes).as_flattened(), payload]
        .concat()
}

fn ip(to: [u8; 4], id: u16, offset: u16, has_more: bool, body: &[u8]) -> Vec<u8> {
    let start = [0x4500, 20 + body.len() as u16, id, (u16::from(has_more) << 13) | (offset / 8)];
    [start.map(u16::to_be_bytes).as_flattened(), &[64, 17, 0, 0, 10, 0, 0, 1], &to, body].concat()
}

fn sent(to: [u8; 4], packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    packets.iter().map(|packet| ip(to, 0, 0, false, &udp(5000, packet))).collect()
}

fn halves(to: [u8; 4], port: u16, packet: &[u8]) -> [Vec<u8>; 2] {
    let datagram = udp(port, packet);
    [ip(to, 7, 0, true, &datagram[..400]), ip(to, 7, 400, false, &datagram[400..])]
}

/// Verifies a capture of raw IP, which has the frames of all `parts`.
#[track_caller]
fn verify(sandbox: &Sandbox, parts: &[&[Vec<u8>]], flags: &str, code: i32, says: &str) -> Value {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 1 << 18, 101].map(u32::to_le_bytes).concat();
    for frame in parts.concat() {
        file.extend([1, 0, frame.len() as u32, frame.len() as u32].map(u32::to_le_bytes).concat());
        file.extend(frame);
    }
    sandbox.write("capture", file);
    sandbox.run(&format!("{VERIFY} --pcap capture {flags}")).expect(code, says).json()
}

#[test]
fn no_fragment_vanishes() {
    let (sandbox, packets) = with_recording("");
    let (flow, [first, second]) = (sent(GROUP, &packets), halves(GROUP, 5000, &packets[3]));
    let mut altered = second.clone();
    *altered.last_mut().unwrap() ^= 1;
    let unaligned = ip(GROUP, 8, 8, true, b"odd");
    let [elsewhere, _] = halves(GROUP, 53, &[0; 500]);
    let [_, to_another_host] = halves(OTHER, 5000, &packets[3]);
    let [of_another_flow, _] = halves(OTHER, 5000, &packets[3]);
    for (fragments, code) in [
        (vec![&first], 3),
        (vec![&second], 3),
        (vec![&unaligned], 3),
        (vec![&of_another_flow], 3),
        (vec![&altered, &second, &first], 3),
        (vec![&second, &altered, &first], 1),
        (vec![&first, &second, &altered], 3),
        (vec![&elsewhere, &first, &second], 3),
        (vec![&first, &first, &second, &second], 0),
        (vec![&elsewhere, &to_another_host], 0),
    ] {
        let fragments: Vec<_> = fragments.into_iter().cloned().collect();
        let says = if code == 0 { "" } else { "filter by port" };
        let verdict = verify(&sandbox, &[&fragments, &flow], "", code, says);
        assert_eq!(verdict["broken"] == 0, code == 0, "{verdict}");
    }
    // Those that are given up long before the end count too.
    let many: Vec<_> = (0..1000).map(|id| ip(GROUP, id, 400, false, b"rest")).collect();
    assert_eq!(verify(&sandbox, &[&many, &flow], "--port 5000", 3, "")["broken"], 1000);
}

#[test]
fn other_traffic_on_the_same_port_is_not_checked() {
    let (sandbox, packets) = with_recording("--name tv --compact");
    sandbox.ok("flow sign -k my.key --name radio --compact data -o radio");
    let radio = sent(OTHER, &packets_of(&sandbox.read("radio"))[1..]);
    // Without its first announcement, the flow begins with packets that do not say their feed.
    let (tv, plain) = (sent(GROUP, &packets[1..]), sent([127, 0, 0, 1], &[b"plain".to_vec()]));
    assert_eq!(verify(&sandbox, &[&plain, &tv], "", 0, "")["ignored"], 1);
    verify(&sandbox, &[&plain, &tv], "--port 5000", 0, "--to 127.0.0.1:5000 checks it");
    verify(&sandbox, &[&plain, &tv], "--to 127.0.0.1:5000", 1, "");
    verify(&sandbox, &[&plain], "--port 5000", 1, "rejected 1 datagram that");
    let verdict = verify(&sandbox, &[&radio, &tv], "--name tv", 0, "");
    assert!(verdict["ports"][0]["address"] == "239.1.2.3" && verdict["ignored"] == radio.len());
    verify(&sandbox, &[&radio[..2], &tv], "--name tv", 3, "may be of the feed");
    // Another feed at a destination says nothing of the compact packets of ours that came there.
    let stray = sent(OTHER, &packets[1..3]);
    for order in [[&radio, &stray, &tv], [&stray, &radio, &tv], [&tv, &radio, &stray]] {
        verify(&sandbox, &order.map(|part| &part[..]), "--name tv", 3, "may be of the feed");
    }
    // Nor does an announcement whose name was changed, or a lone fragment vanish beside that feed.
    let mut renamed = packets[0].clone();
    let name = renamed.windows(3).position(|bytes| bytes == b"\x02tv").unwrap();
    renamed[name + 2] = b'w';
    verify(
        &sandbox,
        &[&sent(OTHER, &[renamed]), &stray, &sent(GROUP, &packets)],
        "--name tv",
        3,
        "may be of the feed",
    );
    verify(&sandbox, &[&radio, &halves(OTHER, 5000, &packets[3])[..1], &tv], "--name tv", 3, "");
    verify(&sandbox, &[&radio, &sent(OTHER, &packets)], "--name tv", 1, "");
}

#[test]
fn copies_for_one_destination_hide_no_loss_at_another() {
    let (sandbox, packets) = with_recording("");
    let lossy = sent(OTHER, &[&packets[..40], &packets[43..]].concat());
    let legs: &[&[_]] = &[&sent(GROUP, &packets), &lossy];
    verify(&sandbox, legs, "--port 5000", 3, "check each alone");
    verify(&sandbox, legs, "--to 239.1.2.3:5000", 0, "");
    assert_eq!(verify(&sandbox, legs, "--to 239.1.2.4:5000", 3, "")["lost"], 3);
}

#[test]
fn a_crowd_of_destinations_hides_no_flow_and_no_junk() {
    let (sandbox, packets) = with_recording("");
    let crowd: Vec<_> =
        (0..70_000u32).map(|n| ip(n.to_be_bytes(), 0, 0, false, &udp(53, b"?"))).collect();
    let (flow, junk) = (sent(GROUP, &packets), sent(GROUP, &[b"junk".to_vec()]));
    assert_eq!(verify(&sandbox, &[&crowd, &flow], "--port 5000", 0, "")["ignored"], 70_000);
    verify(&sandbox, &[&crowd, &junk, &flow], "", 3, "choose a destination");
}
