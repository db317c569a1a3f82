//! What an honest sender loses while `flow recv` is flooded with well-formed forgeries, on loopback.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::io::{BufRead, BufReader, Read};
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use common::{EVOSIGN, run, verdict};
use evosign::flow::RecordingReader;
use serde_json::Value;

const HONEST_RATE: usize = 5000;
const FORGED_RATE: usize = 30_000;
const SECONDS: usize = 10;
const PAYLOAD: usize = 800;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("data"), vec![7; PAYLOAD * HONEST_RATE * SECONDS]).unwrap();
    std::fs::write(folder.join("little"), [7; PAYLOAD]).unwrap();
    run(folder, EVOSIGN, "keygen -o my", false, |_| ()).unwrap();
    println!(
        "{HONEST_RATE} packets a second for {SECONDS} s, beside {FORGED_RATE} forgeries a second"
    );
    for addresses in [1, 500] {
        let (report, forged) = flooded(folder, addresses);
        let lost = HONEST_RATE * SECONDS - report["verified"].as_u64().unwrap() as usize;
        println!(
            "  from {addresses} addresses: {lost} honest packets lost {}; of {forged} forgeries, {} checked and {} dropped; {} overflows",
            verdict(lost == 0),
            report["rejected"],
            report["dropped"],
            report["overflows"]
        );
    }
}

/// The receiver's report, and the number of forgeries. They begin once the sender has been heard.
fn flooded(folder: &Path, addresses: u16) -> (Value, usize) {
    let command = |line: &str| {
        let mut command = Command::new(EVOSIGN);
        command.args(line.split(' ')).current_dir(folder);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    let model = command("flow sign -k my.key little -o -").output().unwrap().stdout;
    let model = RecordingReader::new(&model[..]).unwrap().next_packet().unwrap().unwrap().to_vec();
    let listen = "flow recv -p my.pub --listen 127.0.0.1:0 --once --timeout 5s --json";
    let mut receiver = command(listen).spawn().unwrap();
    let mut said = BufReader::new(receiver.stderr.take().unwrap());
    let mut after = |words: &str| {
        let mut lines = said.by_ref().lines().map(Result::unwrap);
        lines.find_map(|line| Some(line.split_once(words)?.1.to_owned())).unwrap()
    };
    let to = after("listening on ").parse().unwrap();
    let send = format!("flow send -k my.key --rate {HONEST_RATE} --size {PAYLOAD} data --to {to}");
    let mut sender = command(&send).spawn().unwrap();
    after("packets are verifying");
    let forged = flood(model, addresses, to);
    assert!(sender.wait().unwrap().success());
    (serde_json::from_slice(&receiver.wait_with_output().unwrap().stdout).unwrap(), forged)
}

/// Sends `packet` with ever new numbers of its flow, so that each takes a check of its signature.
fn flood(mut packet: Vec<u8>, addresses: u16, to: SocketAddr) -> usize {
    let bind = |[high, low]: [u8; 2]| UdpSocket::bind(SocketAddr::from(([127, 1, high, low], 0)));
    let sockets: Vec<_> = (1..=addresses).map(|n| bind(n.to_be_bytes()).unwrap()).collect();
    let (start, mut sent) = (Instant::now(), 0);
    while start.elapsed().as_secs() < SECONDS as u64 {
        let due = (start.elapsed().as_secs_f64() * FORGED_RATE as f64) as usize;
        for number in sent..due {
            packet[6..14].copy_from_slice(&(number as u64).to_be_bytes());
            sockets[number % sockets.len()].send_to(&packet, to).unwrap();
        }
        sent = due;
        std::thread::sleep(Duration::from_millis(1));
    }
    sent
}
