//! The witness on loopback: its rate beside `litewitness`, a fleet, alerts, and what it adds to `sign`.

#![allow(dead_code, reason = "the modules are shared with other benchmarks and tests")]

mod common;
#[path = "witness/fleet.rs"]
mod fleet;
#[path = "../tests/with_tools/go_peers.rs"]
mod go_peers;
#[path = "../tests/command/mediators.rs"]
mod mediators;
#[path = "../tests/command/relays.rs"]
mod relays;
#[path = "../tests/command/sandbox.rs"]
mod sandbox;
#[path = "../tests/command/witnesses.rs"]
mod witnesses;

use common::{EVOSIGN, median, run, verdict};
use sandbox::Sandbox;

const CLIENTS: usize = 64;

fn main() {
    let is_wanted = |part: &str| {
        let named: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
        named.is_empty() || named.iter().any(|name| name == part)
    };
    println!("\nThe witness");
    for (part, measure) in [("rate", rate as fn()), ("sign", sign), ("fleet", fleet::measure)] {
        if is_wanted(part) {
            measure();
        }
    }
}

fn rate() {
    if !go_peers::are_built() {
        return println!("skipped: .ci/run builds litewitness");
    }
    let round = |_| {
        let sandbox = Sandbox::new();
        let (own, lite) = (sandbox.add_witness("w", ""), sandbox.start_litewitness());
        for key in sandbox.go("witness-peer", &format!("keys {CLIENTS}")).lines() {
            sandbox.ok(&format!("witness admit w {key}"));
            sandbox.admit_to_litewitness(key);
        }
        [(&lite.key, &lite.url), (&sandbox.witness_key("w"), &own.url)].map(|(key, url)| {
            let rate = sandbox.go("witness-peer", &format!("load {key} {url} {CLIENTS} 4"));
            rate.trim().parse::<f64>().unwrap()
        })
    };
    let pairs: Vec<_> = (0..5).map(round).collect();
    let [peer, own, ratio] = medians(&pairs);
    println!(
        "{CLIENTS} clients: litewitness {peer:.0} a second, evosign {own:.0}: {ratio:.1}x, target 3x {}",
        verdict(ratio >= 3.0)
    );
}

fn sign() {
    let (sandbox, _witness) = Sandbox::with_enrolled_key("");
    sandbox.ok("keygen -o plain");
    let round = |number| {
        ["plain", "my"].map(|key| {
            let line = format!("sign -k {key}.key -o {key}-{number} a");
            run(&sandbox.path(""), EVOSIGN, &line, false, |_| ()).unwrap()
        })
    };
    let [plain, enrolled, ratio] = medians(&(0..301).map(round).collect::<Vec<_>>());
    sandbox.ok("verify -p my.pub --policy w.policy -s my-300 a");
    println!(
        "sign: {plain:.2} ms, enrolled {enrolled:.2} ms: {ratio:.2}x, target 2x {}",
        verdict(ratio <= 2.0)
    );
}

/// Those of the first, of the second, and of the second over the first.
fn medians(pairs: &[[f64; 2]]) -> [f64; 3] {
    let of = |part: fn(&[f64; 2]) -> f64| median(pairs.iter().map(part));
    [of(|pair| pair[0]), of(|pair| pair[1]), of(|pair| pair[1] / pair[0])]
}
