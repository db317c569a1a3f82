//! Bundles of evidence, and an auditor's state.

use std::sync::LazyLock;

use evosign::TrustedKeys;
use evosign::log::{AuditState, Bundle, BundleCheck, ProvenLine, Status};

use crate::fixtures::{read, trusted};
use crate::input::{bare_and_armored, unarmored, utf16};

const SPAN: &str = "../evidence-1/span.evidence";

/// The key, and every line that it has sealed.
static KNOWN: LazyLock<(TrustedKeys, Vec<ProvenLine>)> = LazyLock::new(|| {
    let keys = trusted("../evidence-1/log.pub");
    let whole = Bundle::parse(&read("../evidence-1/whole.evidence")).unwrap();
    let lines = BundleCheck::new().verify(&whole, &keys).unwrap().lines;
    (keys, lines)
});

pub(super) fn check(input: &[u8]) -> bool {
    let bundles = bare_and_armored("EVOSIGN LOG EVIDENCE", input).map(|text| bundle(&text));
    bundles.contains(&true) | state(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let [span, selection, state] =
        [SPAN, "../evidence-1/selection.evidence", "../evidence-1/audit.state"].map(read);
    vec![unarmored(&span), unarmored(&selection), span, utf16(&state), state]
}

fn bundle(text: &[u8]) -> bool {
    let Ok(bundle) = Bundle::parse(text) else { return false };
    let printed = bundle.to_string();
    assert_eq!(Bundle::parse(printed.as_bytes()).unwrap().to_string(), printed);
    let Ok(checked) = BundleCheck::new().verify(&bundle, &KNOWN.0) else { return false };
    let is_valid = checked.verdict.status() == Status::Valid;
    assert!(!is_valid || checked.lines.iter().all(|line| KNOWN.1.contains(line)));
    is_valid
}

fn state(text: &[u8]) -> bool {
    let Ok(state) = AuditState::parse(text) else { return false };
    assert_eq!(AuditState::parse(state.to_string().as_bytes()).unwrap(), state);
    true
}
