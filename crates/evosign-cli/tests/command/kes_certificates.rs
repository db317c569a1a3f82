//! When an operational certificate ends: `kes verify --genesis` and `kes status`.

use evosign::cardano::Genesis;
use evosign::{Timestamp, hazmat};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const STATUS: &str = "kes status --json --opcert opcert --genesis genesis";
const PERIOD: u64 = 129_600;
const DAY: u64 = 86_400;

fn genesis(magic: u64, start: &str) -> Value {
    json!({
        "networkMagic": magic, "systemStart": start, "slotLength": 1,
        "slotsPerKESPeriod": PERIOD, "maxKESEvolutions": 62, "protocolParams": { "a0": 0.3 },
    })
}

fn mainnet() -> Value {
    genesis(764_824_073, "2017-09-23T21:44:51Z")
}

/// Holds a key, mainnet's `genesis`, and an `opcert` for that key from period `start`.
fn pool(start: u64) -> Sandbox {
    let sandbox = Sandbox::with_key("--scheme cardano");
    sandbox.ok("kes export -k my.key -o kes");
    sandbox.write("genesis", mainnet().to_string());
    let vkey = evosign::cardano::read_verification_key(&sandbox.read("kes.vkey")).unwrap();
    let cold = hazmat::base_scheme("ed25519").unwrap().generate(&[1; 32]).unwrap();
    let mut signature = [0; 64];
    cold.sign(&[&vkey[..], &3u64.to_be_bytes(), &start.to_be_bytes()].concat(), &mut signature)
        .unwrap();
    let [vkey, signature, cold] = [&vkey[..], &signature, cold.public_key()].map(hex::encode);
    let cbor = format!("82845820{vkey}031b{start:016x}5840{signature}5820{cold}");
    sandbox.write(
        "opcert",
        json!({ "type": "NodeOperationalCertificate", "cborHex": cbor }).to_string(),
    );
    sandbox
}

#[test]
fn a_genesis_ends_the_certificate_before_its_key() {
    let sandbox = pool(500);
    for (period, code) in [(500, 0), (561, 0), (562, 1), (563, 1)] {
        sandbox.ok(&format!("evolve -k my.key --to {}", period - 500));
        sandbox
            .ok(&format!("kes sign -k my.key --opcert opcert --period {period} --force a -o sig"));
        let verify =
            format!("kes verify --json -p kes.vkey --opcert opcert --period {period} -s sig a");
        let cause = if code == 0 { "" } else { "takes in periods 500 to 561" };
        let verdict =
            sandbox.run(&format!("{verify} --genesis genesis")).expect(code, cause).json();
        assert_eq!(verdict["status"], if code == 0 { "valid" } else { "invalid" });
        assert_eq!(verdict["end_period"], 562);

        let unchecked = sandbox.ok(&verify);
        assert_eq!(unchecked.json()["end_period"], Value::Null);
        assert_eq!(unchecked.stderr.contains("add --genesis"), code == 1);
    }
    let verify = "kes verify -p kes.vkey -s sig --genesis genesis";
    sandbox.refuses(&format!("{verify} --period 63 a"), 2, "--opcert");
    sandbox.refuses(&format!("{verify} --opcert opcert --period 499 a"), 1, "before the cert");
    sandbox.refuses(&format!("{verify} --opcert opcert --period 561 a"), 1, "not valid");
    let mut longer = mainnet();
    longer["maxKESEvolutions"] = 120.into();
    sandbox.write("genesis", longer.to_string());
    sandbox.ok(&format!("{verify} --opcert opcert --period 563 a"));
    assert_eq!(sandbox.ok(&format!("{STATUS} --slot {}", 500 * PERIOD)).json()["end_period"], 564);
}

#[test]
fn the_status_changes_at_the_exact_slot() {
    let (sandbox, start, end) = (pool(500), 500 * PERIOD, 562 * PERIOD);
    for (slot, options, code, status, seconds_left) in [
        (start - 1, "", 1, "not-yet-valid", 0),
        (start, "", 0, "valid", 93 * DAY),
        (end - 7 * DAY - 1, "", 0, "valid", 7 * DAY + 1),
        (end - 7 * DAY, "", 3, "expiring", 7 * DAY),
        (end - 10 * DAY, "--warn-within 2w", 3, "expiring", 10 * DAY),
        (end - 1, "--warn-within 0s", 0, "valid", 1),
        (end, "--warn-within 0s", 1, "expired", 0),
        (u64::MAX, "", 1, "expired", 0),
    ] {
        let ran = sandbox.run(&format!("{STATUS} --slot {slot} {options}"));
        let report = ran.expect(code, "by the clock").json();
        assert!(report["status"] == status && report["seconds_left"] == seconds_left, "{report}");
        assert_eq!(report["error"].is_null(), code != 1);
        assert_eq!(report["chain_period"], slot / PERIOD);
        assert_eq!(report["start"], "2022-06-27T21:44:51Z");
        assert_eq!(report["end"], "2022-09-28T21:44:51Z");
    }
}

#[test]
fn the_clock_gives_the_period_on_mainnet() {
    let slot = Timestamp::now().as_second() as u64 - 1_596_059_091 + 4_492_800;
    let sandbox = pool(slot / PERIOD - 10);
    let ran = sandbox.ok(STATUS);
    assert_eq!((&ran.json()["network"], &*ran.stderr), (&json!("mainnet"), ""));
    assert!(ran.json()["slot"].as_u64().unwrap().abs_diff(slot) < 600);
    assert_eq!(sandbox.ok(&format!("{STATUS} --slot {}", slot - 60)).stderr, "");
    pool(500).refuses(STATUS, 1, "it ended at period 562 (2022-09-28T21:44:51Z)");
    let never = pool(u64::MAX).refuses(STATUS, 1, "it starts at period").json();
    assert_eq!(never["end"], Value::Null);
}

#[test]
fn byrons_longer_slots_are_counted() {
    let (preprod, preview) =
        (genesis(1, "2022-06-01T00:00:00Z"), genesis(2, "2022-10-25T00:00:00Z"));
    for (file, time, slot) in [
        (mainnet(), "2017-09-23T21:44:50Z", None),
        (mainnet(), "2020-07-29T21:44:50Z", Some(4_492_799)),
        (mainnet(), "2020-07-29T21:44:51Z", Some(4_492_800)),
        (mainnet(), "2020-07-29T21:44:52Z", Some(4_492_801)),
        (preprod, "2022-06-21T00:00:01Z", Some(86_401)),
        (preview, "2022-10-25T00:01:00Z", Some(60)),
    ] {
        let genesis = Genesis::parse(file.to_string().as_bytes()).unwrap();
        assert_eq!(genesis.slot_at(time.parse().unwrap()), slot, "{time}");
    }
}

#[test]
fn a_network_of_unknown_history_needs_the_slot() {
    let sandbox = pool(500);
    // A private network that reuses preprod's magic number.
    let mut private = genesis(1, "2024-01-01T00:00:00Z");
    private["slotLength"] = 0.2.into();
    sandbox.write("genesis", private.to_string());
    assert_eq!(sandbox.refuses(STATUS, 2, "give --slot").json()["status"], "error");
    let report = sandbox.ok(&format!("{STATUS} --slot {}", 512 * PERIOD)).json();
    assert!(report["periods_left"] == 50 && report["seconds_left"] == 15 * DAY, "{report}");
    let end: Timestamp = report["end"].as_str().unwrap().parse().unwrap();
    assert!((end.as_second() - Timestamp::now().as_second()).abs_diff(15 * DAY as i64) < 600);
}

#[test]
fn the_key_must_be_the_certified_one() {
    let (sandbox, other) = (pool(500), pool(500));
    let status = format!("{STATUS} --slot {}", 510 * PERIOD);
    for file in ["kes.vkey", "kes.skey", "my.pub"] {
        sandbox.ok(&format!("{status} -p {file}"));
        sandbox.write("other", other.read(file));
        let ran = sandbox.refuses(&format!("{status} -p other"), 1, "it certifies KES key");
        assert_eq!(ran.json()["status"], "wrong-key");
    }
    sandbox.refuses(&format!("{status} -p a"), 2, "not a valid KES verification key");
}

#[test]
fn a_wrong_genesis_file_is_named() {
    let sandbox = pool(500);
    let with = |name: &str, value: Value| {
        let mut file = mainnet();
        file[name] = value;
        file.to_string()
    };
    for (file, cause) in [
        (json!({ "startTime": 1, "protocolConsts": { "k": 2160 } }).to_string(), "a Byron genesis"),
        (json!({ "ShelleyGenesisFile": "x.json" }).to_string(), "a node's configuration"),
        (json!({ "costModels": {} }).to_string(), "only shelley-genesis.json has them"),
        (sandbox.text("opcert"), "keys or certificates"),
        (mainnet().to_string()[..50].to_owned(), "not whole JSON"),
        (String::new(), "it is empty"),
        (with("slotsPerKESPeriod", 0.into()), "`slotsPerKESPeriod` is not a whole number above 0"),
        (with("maxKESEvolutions", Value::Null), "no `maxKESEvolutions`"),
        (with("slotLength", (-1).into()), "`slotLength` is not seconds above 0"),
        (with("systemStart", "soon".into()), "`systemStart` is not a time"),
    ] {
        sandbox.write("genesis", file);
        sandbox.refuses(&format!("{STATUS} --slot 1"), 2, cause);
    }
}

#[test]
fn a_genesis_file_reads_the_same_however_it_was_saved() {
    let text = format!("\u{feff}{:#}\n", mainnet()).replace('\n', "\r\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    for file in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(Genesis::parse(&file).unwrap().network(), Some("mainnet"));
    }
}

#[test]
fn a_key_that_cannot_make_blocks_now_is_not_valid() {
    let (sandbox, status) = (pool(500), format!("{STATUS} --slot {} -p", 510 * PERIOD));
    for (mark, code, name) in [
        ("stolen-at=30", 1, "stolen"),
        ("retired-at=10", 1, "stolen"),
        ("retired-at=11", 3, "expiring"),
        ("retired-at=14", 3, "expiring"),
        ("retired-at=15", 0, "valid"),
        ("retired-at=62", 0, "valid"),
    ] {
        sandbox.write("marked.pub", format!("{} {mark}", sandbox.text("my.pub").trim()));
        let report =
            sandbox.run(&format!("{status} marked.pub")).expect(code, "by the clock").json();
        assert_eq!(report["status"], name);
    }
    for (period, code, cause) in [(10, 0, "by the clock"), (11, 1, "the chain needs 10")] {
        sandbox.ok(&format!("evolve -k my.key --to {period}"));
        sandbox.ok(&format!("kes export -k my.key -o at{period} --evolved"));
        sandbox.run(&format!("{status} at{period}.skey")).expect(code, cause);
    }
}

#[test]
fn a_theft_is_reported_before_lateness() {
    let sandbox = pool(500);
    sandbox.ok("evolve -k my.key --to 62");
    sandbox.ok("kes sign -k my.key --period 62 a -o sig");
    let verify = "kes verify -p kes.vkey --opcert opcert --genesis genesis --period 562 -s sig a";
    let verdict = sandbox.refuses(&format!("{verify} --stolen-at 550 --json"), 1, "stolen").json();
    assert!(verdict["status"] == "stolen" && verdict["chain_period"] == 562, "{verdict}");
}
