//! Flows between hosts that are network namespaces of the test's own, joined by a bridge.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::relays::{Relay, packets_of, recording_of};
use crate::sandbox::{EVOSIGN, Ran, Running, Sandbox, numbered, wait_until};

/// Host `n` has 10.9.0.`n` and fd09::`n` on `eth`, with an MTU of 1,500. Host 0 is the switch.
pub(crate) struct Network<'a> {
    sandbox: &'a Sandbox,
    names: Vec<String>,
}

pub(crate) fn can_make_hosts() -> bool {
    let script = "ip netns add evosign-$$ && ip netns delete evosign-$$ && nft --version";
    Command::new("sh").args(["-c", script]).output().is_ok_and(|output| output.status.success())
}

impl<'a> Network<'a> {
    pub(crate) fn new(sandbox: &'a Sandbox, hosts: usize) -> Self {
        static NETWORKS: AtomicU32 = AtomicU32::new(0);
        let prefix =
            format!("evosign-{}-{}", std::process::id(), NETWORKS.fetch_add(1, Ordering::Relaxed));
        let network =
            Self { sandbox, names: (0..=hosts).map(|host| format!("{prefix}-{host}")).collect() };
        let switch = &network.names[0];
        sandbox.shell(&format!("ip netns add {switch}; ip -n {switch} link add name switch up type bridge mcast_snooping 0"));
        for (host, name) in network.names.iter().enumerate().skip(1) {
            // With one segment at a time, packets cross singly as on a wire, and are lost singly.
            sandbox.shell(&format!(
                "ip netns add {name}
                 ip -n {switch} link add name port{host} type veth peer name eth netns {name}
                 ip -n {switch} link set dev port{host} master switch up
                 ip -n {name} link set dev eth mtu 1500 gso_max_segs 1 up
                 ip -n {name} link set dev lo up
                 ip -n {name} address add 10.9.0.{host}/24 dev eth
                 ip -n {name} address add fd09::{host}/64 dev eth nodad"
            ));
        }
        // A bridge's ports take a moment to start forwarding.
        wait_until(|| {
            network.run(0, "bridge link").stdout.matches("state forwarding").count() == hosts
        });
        network
    }

    pub(crate) fn command(&self, host: usize, line: &str) -> Command {
        let mut command = self.sandbox.command("ip", &format!("netns exec {}", self.names[host]));
        command.args(
            line.split_whitespace().map(|word| if word == "evosign" { EVOSIGN } else { word }),
        );
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, host: usize, line: &str) -> Ran {
        Ran::from(self.command(host, line).output().unwrap()).expect(0, "")
    }
}

impl Drop for Network<'_> {
    fn drop(&mut self) {
        self.names
            .iter()
            .for_each(|name| _ = Command::new("ip").args(["netns", "delete", name]).output());
    }
}

pub(crate) fn three_lossy_receivers(group: &str, sender: &str) {
    const PACKETS: usize = 2000;
    let sandbox = Sandbox::with_key("");
    let network = Network::new(&sandbox, 4);
    sandbox.write("data", &numbered(1..=100_000)[..500 * PACKETS]);
    let receivers = [(2, 0), (3, 20), (4, 50)].map(|(host, loss)| {
        let rules = format!("udp dport 5000 numgen random mod 100 lt {loss} drop; udp dport 5000 counter");
        sandbox.write("rules", format!("table inet t {{ chain c {{ type filter hook input priority 0; {rules}; }}; }}"));
        network.run(host, "nft -f rules");
        let source = if loss == 20 { format!("--source {sender}") } else { String::new() };
        let line = format!("evosign flow recv -p my.pub --json --listen {group}:5000 --interface eth {source} --record kept{host}");
        (host, loss, Relay::start(network.command(host, &line)))
    });
    let send = format!(
        "evosign flow send --to {group}:5000 --interface eth --source {sender} --ttl 2 --rate 4k"
    );
    network.run(1, &format!("{send} -k my.key --size 500 --evolve-every 100ms data"));

    let reached = receivers.each_ref().map(|(host, loss, _)| {
        let rules = network.run(*host, "nft list ruleset").stdout;
        let reached: usize =
            rules.split_once("packets ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        assert!(reached.abs_diff(PACKETS * (100 - loss) / 100) <= 7 * loss, "{reached} at {loss}%");
        wait_until(|| packets_of(&sandbox.read(&format!("kept{host}"))).len() == reached);
        network.run(*host, "nft flush ruleset");
        reached
    });

    // Now without loss: each packet altered somewhere, and then all of them replayed.
    let mut altered = packets_of(&sandbox.read("kept2"));
    for (packet, n) in altered.iter_mut().zip(0..) {
        let at = n * 7 % packet.len();
        packet[at] ^= 0x10;
    }
    sandbox.write("altered", recording_of(&altered));
    sandbox.copy("kept2", "replayed");
    for recording in ["altered", "replayed"] {
        network.run(1, &format!("{send} --recording {recording}"));
    }
    for ((host, _, receiver), reached) in receivers.into_iter().zip(reached) {
        let verdict = receiver.stop().expect(1, "").json();
        let counts = ["verified", "rejected", "duplicate", "lost"]
            .map(|count| verdict[count].as_u64().unwrap() as usize);
        assert_eq!(counts, [PACKETS, PACKETS, reached, 0], "{verdict}");
        sandbox.ok(&format!("flow verify -p my.pub kept{host} -o copy{host}"));
        assert!(sandbox.read(&format!("copy{host}")) == sandbox.read("data"));
    }
}

pub(crate) fn ffmpeg_through_two_relays() {
    let sandbox = Sandbox::with_key("");
    let network = Network::new(&sandbox, 2);
    let ffmpeg = "ffmpeg -nostdin -loglevel error -y";
    // As ffmpeg sends by default, which takes pieces; and seven TS packets each, which go whole.
    for (packet_size, options, is_split) in [(1472, "", true), (1316, "--compact", false)] {
        let receiver = Relay::start(network.command(
            2,
            "evosign flow recv -p my.pub --listen 10.9.0.2:5000 --forward 127.0.0.1:4001",
        ));
        let send = format!(
            "evosign flow send -k my.key --from 127.0.0.1:4000 --to 10.9.0.2:5000 --evolve-every 500ms {options}"
        );
        let sender = Relay::start(network.command(1, &send));
        let input = "udp://127.0.0.1:4001?timeout=3000000&buffer_size=2000000";
        let player = format!("{ffmpeg} -f data -i {input} -map 0 -c copy -f data received.ts");
        let mut player = Running(network.command(2, &player).spawn().unwrap());
        wait_until(|| network.run(2, "ss -uln").stdout.contains(":4001"));

        let outputs =
            format!("[f=mpegts]sent.ts|[f=mpegts]udp://127.0.0.1:4000?pkt_size={packet_size}");
        network.run(1, &format!("{ffmpeg} -re -f lavfi -i testsrc2=duration=2:size=640x360 -map 0 -c:v mpeg2video -b:v 4M -f tee {outputs}"));
        assert_eq!(
            sender.stop().expect(0, "an MTU of 1500").stderr.contains("goes in pieces"),
            is_split
        );
        player.0.wait().unwrap();
        receiver.stop().expect(0, "");
        assert!(
            sandbox.read("sent.ts").len() > 500_000
                && sandbox.read("received.ts") == sandbox.read("sent.ts")
        );
    }
    let fragments = || {
        network
            .run(1, "nstat -asz IpFragCreates")
            .stdout
            .split_whitespace()
            .nth(2)
            .unwrap()
            .to_owned()
    };
    assert_eq!(fragments(), "0");

    sandbox.ok("keygen -o large --scheme isum(1,ml-dsa-44)");
    let send = "evosign flow send -k large.key --to 10.9.0.2:5000 a";
    Ran::from(network.command(1, send).output().unwrap())
        .expect(2, "no payload fits an MTU of 1500");
    network.run(1, &format!("{send} --fragment"));
    assert_ne!(fragments(), "0");
}
