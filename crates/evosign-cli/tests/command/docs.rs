//! Runs the `console` examples of each page in order, in one folder.

use std::path::Path;
use std::{env, fs};

use crate::sandbox::{EVOSIGN, Ran, Sandbox};

#[test]
fn every_example_works() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|end| end == "md"));
    let search_path =
        format!("{}:{}", Path::new(EVOSIGN).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut commands = 0;
    for page in pages.chain([root.join("README.md")]) {
        let (sandbox, text) = (Sandbox::new(), fs::read_to_string(&page).unwrap());
        for line in text.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let expected =
                line.split_once("# exit ").map_or(0, |(_, code)| code[..1].parse().unwrap());
            let ran = Ran::from(
                sandbox.command("sh", "-ec").arg(line).env("PATH", &search_path).output().unwrap(),
            );
            assert_eq!(ran.code, Some(expected), "{}: {line}\n{}", page.display(), ran.stderr);
            commands += 1;
        }
    }
    assert!(commands > 30);
}

/// Its commands share one shell, since they start a server.
#[test]
fn the_tutorial_of_the_witness_works() {
    let page = include_str!("../../../../docs/tutorial-witness.md");
    let page = page.replace("18470", &crate::mediators::free_port().to_string());
    let script = crate::pages::script_of(&page);
    let (sandbox, folder) = (Sandbox::new(), Path::new(EVOSIGN).parent().unwrap().display());
    let stop = "trap 'kill $witness || true' EXIT";
    sandbox.shell(&format!("PATH='{folder}':$PATH; {stop}\n{script}"));
    assert_eq!(sandbox.text("alerts.txt"), "rolled-back: web-1\n");
}
