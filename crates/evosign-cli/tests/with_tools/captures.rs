//! `flow verify --pcap` on what the real `tcpdump` captures in a network of the test's own.

use serde_json::Value;

use crate::networks::Network;
use crate::relays::Relay;
use crate::sandbox::{Ran, Sandbox, numbered, wait_until};

const SEND: &str = "evosign flow send -k my.key data";
const VERIFY: &str = "flow verify -p my.pub --json --pcap";
const END: &str = "THE-END";

fn with_data(key_options: &str) -> Sandbox {
    let sandbox = Sandbox::with_key(key_options);
    sandbox.write("data", numbered(1..=10_000));
    sandbox
}

/// Writes the file `capture` on host 1, while `traffic` runs. It ends with a datagram to port 9 of
/// `host`.
fn capture(
    sandbox: &Sandbox,
    network: &Network,
    options: &str,
    host: &str,
    traffic: impl FnOnce(),
) {
    let mut tcpdump =
        network.command(1, &format!("tcpdump -U -Z root -B 16384 -w capture {options}"));
    let tcpdump = Relay::start_until(&mut tcpdump, "listening on ", |_| ([0; 4], 0).into());
    traffic();
    say(network, END, &format!("{host}/9"));
    wait_until(|| sandbox.read("capture").windows(END.len()).any(|it| it == END.as_bytes()));
    tcpdump.stop().expect(0, "\n0 packets dropped by kernel");
}

/// Sends one datagram from host 1 to `HOST/PORT`.
fn say(network: &Network, word: &str, to: &str) {
    let mut shell = network.command(1, "bash -c");
    Ran::from(shell.arg(format!("echo {word} > /dev/udp/{to}")).output().unwrap()).expect(0, "");
}

#[track_caller]
fn verify_whole(sandbox: &Sandbox, file: &str) -> Value {
    let verdict = sandbox.ok(&format!("{VERIFY} {file} -o copy --force")).json();
    assert!(sandbox.read("copy") == sandbox.read("data"));
    verdict
}

/// The same frames as pcapng, which `tcpdump` reads and does not write.
fn as_pcapng(pcap: &[u8]) -> Vec<u8> {
    let word = |at: usize| u32::from_ne_bytes(pcap[at..at + 4].try_into().unwrap());
    let words = |words: &[u32]| words.iter().flat_map(|it| it.to_ne_bytes()).collect::<Vec<_>>();
    let block = |kind: u32, fields: &[u32], data: &[u8]| {
        let padding = vec![0; data.len().next_multiple_of(4) - data.len()];
        let len = (12 + 4 * fields.len() + data.len() + padding.len()) as u32;
        [&words(&[kind, len]), &words(fields), data, &padding, &words(&[len])].concat()
    };
    let mut pcapng = block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX], &[]);
    pcapng.extend(block(1, &[word(20), word(16)], &[]));
    let mut at = 24;
    while at < pcap.len() {
        let time = u64::from(word(at)) * 1_000_000 + u64::from(word(at + 4));
        let fields = [0, (time >> 32) as u32, time as u32, word(at + 8), word(at + 12)];
        let frame = &pcap[at + 16..][..word(at + 8) as usize];
        pcapng.extend(block(6, &fields, frame));
        at += 16 + frame.len();
    }
    pcapng
}

pub(crate) fn merged_datagrams_are_split() {
    let sandbox = with_data("");
    let network = Network::new(&sandbox, 1);
    for (interface, host, options) in [
        ("-i lo", "127.0.0.1", ""),
        ("-i lo", "127.0.0.1", "--no-offload"),
        ("-i any", "[::1]", "--compact"),
        ("-i any -y LINUX_SLL", "127.0.0.1", "--compact --size 100 --block 100"),
    ] {
        let listen = format!("evosign flow recv -p my.pub --listen {host}:5000 --once");
        let receiver = Relay::start(network.command(1, &listen));
        capture(&sandbox, &network, interface, "127.0.0.1", || {
            network.run(1, &format!("{SEND} --to {host}:5000 {options}"));
        });
        drop(receiver);
        let verdict = verify_whole(&sandbox, "capture");
        assert_eq!(verdict["merged"] == 0, options == "--no-offload", "{verdict}");
        assert!(verdict["ports"][0]["port"] == 5000 && verdict["ignored"] == 1, "{verdict}");

        sandbox.write("ng", as_pcapng(&sandbox.read("capture")));
        sandbox.shell("tcpdump -nr capture > old; tcpdump -nr ng | cmp old");
        let [old, new] = ["capture", "ng"].map(|it| sandbox.ok(&format!("{VERIFY} {it} --list")));
        assert!(old.stdout == new.stdout);
        let first: Value = serde_json::from_str(old.stdout.lines().next().unwrap()).unwrap();
        assert!(first["frame"] == 1 && first["to"] == format!("{host}:5000"), "{first}");
    }
}

pub(crate) fn fragments_are_put_together() {
    let sandbox = with_data("--scheme isum(2,ml-dsa-44)");
    let network = Network::new(&sandbox, 2);
    for host in ["10.9.0.2", "[fd09::2]"] {
        capture(&sandbox, &network, "-i eth", "10.9.0.2", || {
            network.run(1, &format!("{SEND} --to {host}:5000 --fragment --rate 200"));
        });
        let verdict = verify_whole(&sandbox, "capture");
        let [frames, verified] = ["frames", "verified"].map(|it| verdict[it].as_u64().unwrap());
        assert!(frames >= 3 * verified, "{verdict}");
    }
}

pub(crate) fn nothing_wrong_or_unseen_passes() {
    let sandbox = with_data("");
    let network = Network::new(&sandbox, 1);
    let send = || drop(network.run(1, &format!("{SEND} --to 127.0.0.1:5000")));
    let verify = |arguments: &str, code| {
        sandbox.run(&format!("{VERIFY} {arguments}")).expect(code, "").json()
    };

    capture(&sandbox, &network, "-i lo", "127.0.0.1", send);
    let whole = sandbox.read("capture");
    sandbox.piped(&format!("{VERIFY} - --port 5000"), &whole).expect(0, "");
    sandbox.refuses("flow verify -p my.pub capture", 2, "--pcap");
    sandbox.refuses(&format!("{VERIFY} my.pub"), 2, "pcap and pcapng are read");
    assert_eq!(verify("capture --port 5001", 3)["verified"], 0);
    assert_eq!(verify("capture --port 9", 1)["rejections"]["malformed"], 1);
    sandbox.write("changed", &whole[..whole.len() - 1]);
    assert_eq!(verify("changed", 3)["lost"], 0);
    // One packet of a merged datagram is altered, and the others still verify.
    let mut altered = whole.clone();
    altered[whole.windows(10).position(|it| it == b"line 5000 ").unwrap()] ^= 1;
    sandbox.write("changed", altered);
    let verdict = verify("changed", 1);
    assert!(verdict["rejected"] == 1 && verdict["lost"] == 1, "{verdict}");

    capture(&sandbox, &network, "-i lo", "127.0.0.1", || {
        say(&network, "junk", "127.0.0.1/5000");
        send();
    });
    assert_eq!(verify("capture", 1)["rejected"], 1);

    capture(&sandbox, &network, "-i lo -s 200", "127.0.0.1", send);
    let ran = sandbox.run("flow verify -p my.pub --pcap capture").expect(3, "tcpdump -s 0");
    assert!(ran.stdout.starts_with("INCOMPLETE"), "{}", ran.stdout);
}
