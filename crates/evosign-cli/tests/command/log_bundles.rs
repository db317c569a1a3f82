//! Bundles of evidence.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::log_slices::{mark, span, with_four_days};
use crate::sandbox::Sandbox;
use crate::witnesses::{ENROLL, next_second};

const EXPORT: &str = "log export --seals seals --force -o case";
const CHECK: &str = "log check --json -p log.pub";

fn bytes_of(sandbox: &Sandbox) -> Vec<u8> {
    STANDARD
        .decode(
            sandbox.text("case").lines().filter(|line| !line.starts_with("--")).collect::<String>(),
        )
        .unwrap()
}

fn write_case(sandbox: &Sandbox, bytes: &[u8]) {
    let (label, base64) = ("EVOSIGN LOG EVIDENCE", STANDARD.encode(bytes));
    sandbox.write("case", format!("-----BEGIN {label}-----\n{base64}\n-----END {label}-----\n"));
}

fn texts(verdict: &Value) -> Vec<&str> {
    verdict["lines"].as_array().unwrap().iter().map(|line| line["line"].as_str().unwrap()).collect()
}

#[test]
fn a_span_is_complete_and_reveals_no_other_line() {
    let (sandbox, marks) = with_four_days();
    sandbox.ok(&format!("{EXPORT} {} var/auth.log", span(&marks, 1, 2)));
    let verdict = sandbox.ok(&format!("{CHECK} case")).json();
    assert_eq!(
        (verdict["kind"].as_str(), texts(&verdict).len(), texts(&verdict)[0]),
        (Some("span"), 10, "line 11 ----")
    );
    let bytes = bytes_of(&sandbox);
    assert_eq!(bytes.windows(5).filter(|word| word == b"line ").count(), 10);
    assert_eq!(sandbox.ok("inspect --json case").json()["kind"], "log-evidence");

    sandbox.ok(&format!("{CHECK} --stolen-at 5 case"));
    sandbox.run(&format!("{CHECK} --stolen-at 4 case")).expect(3, "");
    assert_eq!(
        texts(&sandbox.run(&format!("{CHECK} --stolen-at 3 case")).expect(1, "").json()).len(),
        5
    );
    sandbox.ok("keygen -o other");
    sandbox.run("log check -p other.pub case").expect(1, "");

    sandbox.run(&format!("{EXPORT} {} var", span(&marks, 3, 4))).expect(2, "closes the span");
    sandbox.shell("sed -i 18s/l/L/ var/auth.log");
    sandbox
        .run(&format!("{EXPORT} {} var", span(&marks, 1, 2)))
        .expect(2, "lines 16 to 20 are not as they were sealed");
}

#[test]
fn no_change_to_a_bundle_passes_with_other_lines() {
    let (sandbox, marks) = with_four_days();
    sandbox.ok(&format!("{EXPORT} {} var/auth.log", span(&marks, 1, 2)));
    let (bytes, keys) = (
        bytes_of(&sandbox),
        evosign::TrustedKeys::parse(&sandbox.read("log.pub"), &evosign::Registry::new()).unwrap(),
    );
    let lines_of = |bytes: &[u8]| {
        let text = format!(
            "-----BEGIN EVOSIGN LOG EVIDENCE-----{}-----END EVOSIGN LOG EVIDENCE-----",
            STANDARD.encode(bytes)
        );
        let checked = evosign::log::BundleCheck::new()
            .verify(&evosign::log::Bundle::parse(text.as_bytes()).ok()?, &keys)
            .ok()?;
        (checked.verdict.status() == evosign::log::Status::Valid).then_some(checked.lines)
    };
    let lines = lines_of(&bytes).unwrap();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(lines_of(&changed).is_none_or(|own| own == lines), "{at}");
    }
}

#[test]
fn a_selection_is_called_one_and_its_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.logs_script(r"seq 3000 > auth.log; printf 'pay <script>\033[2J 10' >> auth.log; seal; printf '0000\npay 2' >> auth.log; seal");
    sandbox.ok(&format!("{EXPORT} --match ^(pay|2.?99$) var"));
    let verdict = sandbox.ok(&format!("{CHECK} case")).json();
    assert_eq!((verdict["kind"].as_str(), texts(&verdict).len()), (Some("selection"), 12));
    assert_eq!(texts(&verdict)[11], "pay <script>\u{1b}[2J 100000");
    let plain = sandbox.ok("log check -p log.pub case").stdout;
    assert!(
        plain.contains("valid selection")
            && plain.contains("auth.log:2999")
            && !plain.contains('\u{1b}')
    );
    sandbox.ok("log check -p log.pub --report page.html case");
    let page = sandbox.text("page.html");
    assert!(
        page.contains("They are a selection")
            && page.contains("pay &lt;script&gt;")
            && !page.contains("<script")
    );
    sandbox.run(&format!("{EXPORT} --match nothing var")).expect(2, "no sealed line");
}

#[test]
fn a_line_whose_proof_is_cut_short_is_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("printf 'one\\npay 10' > auth.log; seal");
    sandbox.ok("log prove --seals seals --line 2 var/auth.log -o proof");
    assert_eq!(
        sandbox.run(&format!("{CHECK} proof")).expect(3, "may go on").json()["complete"],
        false
    );
    sandbox.ok(&format!("{EXPORT} var"));
    sandbox.run(&format!("{CHECK} case")).expect(3, "");

    // Lines that reach over the bounds of a span come whole.
    let from = mark();
    sandbox.logs_script("printf '0000\\npay 2' >> auth.log; seal");
    let to = mark();
    sandbox.logs_script("printf '00\\nlater\\n' >> auth.log; seal");
    sandbox.ok(&format!("{EXPORT} --from {from} --to {to} var"));
    assert_eq!(texts(&sandbox.ok(&format!("{CHECK} case")).json()), ["pay 100000", "pay 200"]);
}

#[test]
fn checkpoints_and_witnesses_vouch_for_a_bundle() {
    let (sandbox, marks) = with_four_days();
    let _witness = sandbox.add_witness("w", "");
    sandbox.shell("mkdir old; cp -r seals log.key var old");
    sandbox.ok(&format!("{EXPORT} {} var", span(&marks, 1, 2)));
    sandbox.run(&format!("{CHECK} --policy w.policy case")).expect(3, "");
    sandbox.logs_script("seal; seal; checkpoint > ../kept");
    sandbox.run(&format!("{CHECK} --checkpoint kept case")).expect(3, "");

    sandbox.ok(&format!("{ENROLL} --seals seals"));
    let theft = next_second();
    for choice in [span(&marks, 1, 2), "--match 1".to_owned()] {
        sandbox.ok(&format!("{EXPORT} {choice} var"));
        let verdict = sandbox
            .ok(&format!("{CHECK} --checkpoint kept --policy w.policy --stolen-at {theft} case"))
            .json();
        assert!(verdict["witnessed_at"].is_string() && verdict["anchored"] == true);
        sandbox
            .run(&format!("{CHECK} --policy w.policy --stolen-at {} case", marks[4]))
            .expect(1, "");
        sandbox
            .run(&format!("{CHECK} --policy w.policy --stolen-at 2200-01-01 case"))
            .expect(2, "has not come");
    }

    // A copy of the key seals other lines in the same periods.
    sandbox.shell("rm -r seals; cp -r old/* .");
    sandbox.logs_script("echo forged >> auth.log; seal; seal");
    sandbox.ok(&format!("{EXPORT} --match forged var"));
    sandbox.run(&format!("{CHECK} --checkpoint kept case")).expect(1, "");
    sandbox.run(&format!("{CHECK} --policy w.policy case")).expect(3, "");
}

#[test]
fn the_first_bundles_and_state_still_open() {
    let sandbox = Sandbox::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../evosign/tests/fixtures/evidence-1");
    sandbox.shell(&format!("cp -r '{fixtures}'/* ."));
    for (file, lines) in [
        ("span.evidence", &["pay 100000", "mallory logged in"][..]),
        ("selection.evidence", &["alice logged in", "mallory logged in"]),
    ] {
        let verdict = sandbox.ok(&format!("{CHECK} --policy w.policy {file}")).json();
        assert_eq!(texts(&verdict), lines);
    }
    let state = sandbox.text("audit.state");
    sandbox.findings("--state audit.state logs", 0);
    assert!(sandbox.text("audit.state").starts_with(state.split("received").next().unwrap()));
}

#[test]
fn a_span_takes_no_proof_of_another_line() {
    let (sandbox, marks) = with_four_days();
    sandbox.ok(&format!("{EXPORT} --match ^line.35 var/auth.log"));
    let selection = bytes_of(&sandbox);
    sandbox.ok(&format!("{EXPORT} --from {} var/auth.log", marks[3]));
    // The span ends with four empty lists, and the selection has its own four after the key.
    let span = bytes_of(&sandbox);
    assert!(span.ends_with(&[0; 4]));
    write_case(&sandbox, &[&span[..span.len() - 4], &selection[1 + 32 + 1..]].concat());
    let verdict = sandbox.run(&format!("{CHECK} case")).expect(1, "").json();
    assert_eq!(verdict["findings"][0]["kind"], "inserted");
}

#[test]
fn what_a_span_leaves_out_is_named_and_is_no_part_of_its_logs() {
    let sandbox = Sandbox::new();
    sandbox.logs_script(
        "echo old > auth.log.1; echo new > auth.log; echo sent > mail.log; seal --ephemeral '*'",
    );
    sandbox.ok(&format!("{EXPORT} --only auth.log var"));
    let verdict = sandbox.ok(&format!("{CHECK} case")).json();
    assert!(verdict["left_out"][0].as_str().unwrap().ends_with("mail.log"));
    sandbox.run(&format!("{EXPORT} --only auth.log --only mial.log var")).expect(2, "mial.log");
    sandbox.shell("rm var/auth.log.1");
    sandbox.run(&format!("{EXPORT} var")).expect(2, "auth.log.1");
}

#[test]
fn a_selection_is_found_after_pruning() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("echo old > auth.log; seal; rotate");
    let time = mark();
    sandbox.logs_script("echo new > auth.log; seal");
    sandbox.ok(&format!("log prune --seals seals --before {time}"));
    sandbox.ok(&format!("{EXPORT} --match new var"));
}

#[test]
fn no_log_is_overwritten_and_no_old_report_stays() {
    let (sandbox, _) = with_four_days();
    sandbox.run("log export --seals seals --force -o var/auth.log var").expect(2, "no bundle");
    sandbox.ok(&format!("{EXPORT} var"));
    let check = "log check -p log.pub --report page.html --force case";
    sandbox.ok(check);
    sandbox.run("log check -p log.pub --report case --force page.html").expect(2, "no report");
    sandbox.shell("sed -i 5d case; ln page.html backup");
    sandbox.run(check).expect(1, "");
    assert!(!sandbox.text("page.html").contains("unchanged"));
    assert!(sandbox.text("backup").contains("unchanged"));
}

#[test]
fn a_lines_end_in_the_closing_seal_cannot_be_exchanged() {
    let sandbox = Sandbox::new();
    sandbox.logs_script(
        "printf 'pay 10' > auth.log; seal; mkdir ../fork; cp -r ../seals ../log.key . ../fork",
    );
    let to = mark();
    sandbox.logs_script("echo 0000 >> auth.log; seal");
    sandbox.ok(&format!("{EXPORT} --match pay var"));
    let true_proof = bytes_of(&sandbox)[1 + 32 + 1..].to_vec();
    sandbox.ok(&format!("{EXPORT} --to {to} var"));
    let span = bytes_of(&sandbox).strip_suffix(&true_proof[..]).unwrap().to_vec();

    // A thief ends the line in a later period.
    sandbox.shell("rm -r seals; cp -r fork/seals fork/log.key .; cp fork/auth.log var");
    sandbox.logs_script("seal; seal; seal; echo >> auth.log; seal");
    sandbox.ok(&format!("{EXPORT} --match pay var"));
    write_case(&sandbox, &[&span, &bytes_of(&sandbox)[1 + 32 + 1..]].concat());
    assert_eq!(
        sandbox.run(&format!("{CHECK} case")).expect(1, "").json()["findings"][0]["kind"],
        "inserted"
    );
}
