//! The lab's statistics beside SciPy's, and its page in a browser.

use std::path::Path;

use crate::sandbox::{EVOSIGN, Ran, Sandbox};

const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../evosign-lab");

pub(crate) fn has_driver() -> bool {
    Path::new(LAB).join("node_modules/playwright-core").exists()
}

pub(crate) fn scipy_agrees_with_the_statistics() {
    let sandbox = Sandbox::new();
    sandbox.ok("bench --scheme ed25519 mmm(9,ed25519) --trials 2 --periods 400 --csv results --samples samples");
    let mut python = sandbox.command("python3", "");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/with_tools/lab_peer.py"));
    Ran::from(python.output().unwrap()).expect(0, "");
}

pub(crate) fn the_page_works_in_a_browser() {
    let sandbox = Sandbox::new();
    let mut node = sandbox.command("node", "");
    node.arg(format!("{LAB}/tests/page.js")).env("EVOSIGN", EVOSIGN);
    Ran::from(node.output().unwrap()).expect(0, "");
}
