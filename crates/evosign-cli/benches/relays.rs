//! 100,000 packets a second through both relays over loopback, and the delay that they add.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{EVOSIGN, run, verdict};
use evosign_sys::udp::{Inlet, Outlet, Route};

const RATE: usize = 100_000;
const PACKETS: usize = 10 * RATE;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), EVOSIGN, "keygen -o my", false, |_| ()).unwrap();
    println!("{PACKETS} packets of 1,024 bytes at {RATE} a second, over loopback");
    let bare = delays(folder.path(), None);
    println!(
        "  without relays: {} lost; 99th percentile {:.2} ms",
        PACKETS - bare.len(),
        bare[bare.len() * 99 / 100]
    );
    for (bound, options) in [(50, "--mtu 1500 --compact"), (10, "--mtu 9000"), (50, "--mtu 9000")] {
        let delays = delays(folder.path(), Some(&format!("--delay {bound}ms {options}")));
        let (lost, [median, p99]) =
            (PACKETS - delays.len(), [50, 99].map(|share| delays[delays.len() * share / 100]));
        println!(
            "  --delay {bound}ms {options}: {lost} lost {}; median {median:.1} ms, 99th percentile {p99:.1} ms, most {:.1} ms",
            verdict(lost == 0),
            delays[delays.len() - 1]
        );
    }
}

/// From sending to receiving, for each packet that arrived, in milliseconds and in order.
fn delays(folder: &Path, send_options: Option<&str>) -> Vec<f64> {
    let mut sink = Inlet::open(([127, 0, 0, 1], 0).into(), None, None).unwrap();
    let (mut to, mut relays) = (sink.address().unwrap(), Vec::new());
    if let Some(options) = send_options {
        let commands = [
            "recv -p my.pub --listen 127.0.0.1:0 --forward",
            &format!("send -k my.key {options} --rate {RATE} --from 127.0.0.1:0 --to"),
        ];
        for command in commands {
            let (relay, address) = start(folder, &format!("flow {command} {to}"));
            relays.push(relay);
            to = address;
        }
    }
    let start = Instant::now();
    let mut delays = Vec::with_capacity(PACKETS);
    std::thread::scope(|scope| {
        scope.spawn(|| generate(to, start));
        loop {
            let datagrams = sink.receive(Duration::from_secs(1)).unwrap();
            if datagrams.is_empty() {
                break;
            }
            let sent = |datagram: &&[u8]| {
                Duration::from_nanos(u64::from_be_bytes(*datagram.first_chunk().unwrap()))
            };
            delays.extend(
                datagrams
                    .iter()
                    .map(|datagram| (start.elapsed() - sent(datagram)).as_secs_f64() * 1e3),
            );
        }
    });
    for mut relay in relays {
        relay.kill().and_then(|()| relay.wait()).unwrap();
    }
    delays.sort_by(f64::total_cmp);
    delays
}

/// Sends what is due about every 100 microseconds, each packet with the time in it.
fn generate(to: SocketAddr, start: Instant) {
    let (mut outlet, mut packet, mut sent) =
        (Outlet::open(to, &Route::default()).unwrap(), [0; 1024], 0);
    while sent < PACKETS {
        let now = start.elapsed();
        let due = ((now.as_secs_f64() * RATE as f64) as usize).min(PACKETS);
        packet[..8].copy_from_slice(&(now.as_nanos() as u64).to_be_bytes());
        if due > sent {
            sent += outlet.send(&vec![&packet[..]; due - sent]).unwrap();
        }
        std::thread::sleep(Duration::from_micros(50));
    }
}

fn start(folder: &Path, line: &str) -> (Child, SocketAddr) {
    let mut command = Command::new(EVOSIGN);
    let mut child =
        command.args(line.split(' ')).current_dir(folder).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let address = lines.find_map(|line| line.split_once("listening on ")?.1.parse().ok()).unwrap();
    (child, address)
}
