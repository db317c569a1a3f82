//! The command on cardano-cli's own files, real block headers and real EMV certificates.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;

pub(crate) const DATA: &str = "EVOSIGN_TEST_DATA";

/// A sandbox in which `data` leads to that folder of the outside data.
pub(crate) fn with_data(folder: &str) -> Sandbox {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sandbox = Sandbox::new();
    symlink(workspace.join(std::env::var_os(DATA).unwrap()).join(folder), sandbox.path("data"))
        .unwrap();
    sandbox
}

pub(crate) fn cardano_cli_envelopes() {
    for (own, other) in [("cardano-wallet", "yaci-devkit"), ("yaci-devkit", "cardano-wallet")] {
        let sandbox = with_data("cardano");
        let [own, other] = [own, other].map(|folder| format!("data/envelopes/{folder}"));
        let start = sandbox.ok(&format!("inspect --json {own}/node.opcert")).json()["start_period"]
            .as_u64();
        let period = format!("--period {} --opcert {own}/node.opcert", start.unwrap() + 7);
        sandbox.refuses(
            &format!("kes import -i {other}/kes.skey {period} -o my"),
            2,
            "it certifies KES key",
        );
        sandbox.ok(&format!("kes import -i {own}/kes.skey {period} -o my"));
        sandbox.ok(&format!("kes sign -k my.key {period} a -o sig"));
        sandbox.ok(&format!("kes verify -p {own}/kes.vkey {period} -s sig a"));
        sandbox.ok(&format!("kes verify -p {own}/kes.vkey --period 7 -s sig a"));
        sandbox.refuses(
            &format!("kes verify -p {other}/kes.vkey --period 7 -s sig a"),
            1,
            "not valid",
        );
    }

    let (sandbox, mislabelled) = (with_data("cardano"), "data/envelopes/cardano-cli-depth7");
    sandbox
        .run(&format!("kes import -i {mislabelled}/kes.skey --period 100 -o my"))
        .expect(0, "a cardano(7) key");
    sandbox.ok("kes sign -k my.key --period 100 a -o sig");
    sandbox.ok(&format!("kes verify -p {mislabelled}/kes.vkey --period 100 -s sig a"));
}

/// These have certificates that start after period 0, which the envelopes' do not.
pub(crate) fn block_headers() {
    let sandbox = with_data("cardano");
    let headers: Vec<Value> = serde_json::from_slice(&sandbox.read("data/headers.json")).unwrap();
    assert_eq!(headers.len(), 14);
    for header in headers {
        let text = |field: &str| header[field].as_str().unwrap();
        let number = |field: &str| header[field].as_u64().unwrap();
        let cbor = format!(
            "82845820{}1b{:016x}1b{:016x}5840{}5820{}",
            text("kes_vkey"),
            number("opcert_counter"),
            number("opcert_start_period"),
            text("opcert_signature_hex"),
            text("cold_vkey")
        );
        sandbox.write(
            "opcert",
            format!(r#"{{"type": "NodeOperationalCertificate", "cborHex": "{cbor}"}}"#),
        );
        sandbox.write("vkey", text("kes_vkey"));
        sandbox.write("sig", text("kes_signature_hex"));
        sandbox.write("body", hex::decode(text("header_body_hex")).unwrap());

        let period = number("slot") / number("slots_per_kes_period");
        let verify = "kes verify --json -p vkey --opcert opcert -s sig body";
        let verdict =
            sandbox.ok(&format!("{verify} --period {period} --stolen-at {}", period + 1)).json();
        assert_eq!(verdict["period"], header["relative_period"]);
        sandbox.refuses(&format!("{verify} --period {}", period + 1), 1, "not valid");
        sandbox.refuses(&format!("{verify} --period {period} --stolen-at {period}"), 1, "stolen");
    }
}

pub(crate) fn emv_certificates() {
    let file = with_data("rsa").read("data/emv_issuer_certificates.json");
    let vectors: Value = serde_json::from_slice(&file).unwrap();
    for vector in vectors.as_array().unwrap() {
        let (sandbox, text) = (Sandbox::new(), |name: &str| vector[name].as_str().unwrap());
        sandbox.write("certificate", text("issuer_certificate"));
        sandbox.write(
            "rest",
            hex::decode([text("issuer_remainder"), text("issuer_exponent")].concat()).unwrap(),
        );
        let key = format!("--modulus {} --exponent {}", text("ca_n"), text("ca_e"));
        let line =
            format!("rsa verify {key} --padding iso9796 -s certificate --rest rest --recover out");
        sandbox.run(&line).expect(0, "sha1 is a weak hash");
        assert_eq!(hex::encode(sandbox.read("out")), text("message"));
    }
}
