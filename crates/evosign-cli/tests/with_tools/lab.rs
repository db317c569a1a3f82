//! The lab's statistics beside SciPy's, and its page in a browser.

use std::path::Path;

use crate::sandbox::{EVOSIGN, Ran, Sandbox};

const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../evosign-lab");

pub(crate) fn has_driver() -> bool {
    Path::new(LAB).join("../../node_modules/playwright-core").exists()
}

pub(crate) fn scipy_agrees_with_the_statistics() {
    for what in ["--scheme ed25519 mmm(9,ed25519) --periods 400", "--study rsa --quick"] {
        let sandbox = Sandbox::new();
        let ran = sandbox.ok(&format!("bench {what} --trials 2 --json --samples samples"));
        sandbox.write("results", ran.stdout);
        let mut python = sandbox.command("python3", "");
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/with_tools/lab_peer.py"));
        Ran::from(python.output().unwrap()).expect(0, "");
    }
}

/// Runs the tests of the page that are in `tests/NAME.test.js` of the lab's crate.
pub(crate) fn in_a_browser(name: &str) {
    let sandbox = Sandbox::new();
    let mut node = sandbox.command("node", "");
    node.arg(format!("{LAB}/tests/{name}.test.js")).env("EVOSIGN", EVOSIGN);
    let ran = node.output().unwrap();
    let [results, errors] =
        [ran.stdout, ran.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(ran.status.success(), "{results}{errors}");
}
