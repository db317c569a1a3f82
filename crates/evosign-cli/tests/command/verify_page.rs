//! What `evosign verify-page` puts into the page. `verifier/page/test` drives the page itself.

use serde_json::Value;

use crate::sandbox::Sandbox;

const BUILT: &str = include_str!("../../page/verify.html");
const SLOT: &str = r#"<script type="application/json" id="embedded">"#;

/// Reads the slot as a browser would, and checks that the rest of the page is as it was built.
fn embedded(page: &str) -> Value {
    let (before, rest) = page.split_once(SLOT).unwrap();
    let (json, after) = rest.split_once("</script>").unwrap();
    assert!(format!("{before}{SLOT}null</script>{after}") == BUILT);
    assert!(!json.contains('<'));
    serde_json::from_str(json).unwrap()
}

#[test]
fn keys_thefts_and_the_policy_are_embedded_as_text() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("witness init -o w --url http://127.0.0.1:1");
    let key = sandbox.text("my.pub").split(' ').next().unwrap().to_owned();
    let line = format!("{key} <!-- </script><b>Ann stolen-at=3");
    sandbox.write("team.pub", format!("\u{feff}# the team\r\n{line}\r\n"));
    sandbox
        .run("verify-page -o verify.html -p team.pub --policy w.policy")
        .expect(0, "the page trusts");

    let embedded = embedded(&sandbox.text("verify.html"));
    assert_eq!(embedded["keys"], format!("{line}\n"));
    assert_eq!(embedded["policy"], sandbox.text("w.policy"));
    assert!(embedded["embedded_at"].as_str().unwrap().parse::<evosign::Timestamp>().is_ok());
}

#[test]
fn only_an_older_page_is_replaced_and_only_with_sound_inputs() {
    let sandbox = Sandbox::with_key("");
    sandbox.run("verify-page -o verify.html").expect(0, "no key of its own");
    assert_eq!(embedded(&sandbox.text("verify.html"))["keys"], Value::Null);

    sandbox.write("index.html", "<!doctype html><title>Downloads</title>");
    sandbox.refuses("verify-page -o index.html", 2, "index.html");
    sandbox.refuses("verify-page -o my.key", 2, "my.key");
    sandbox.refuses("verify-page -o verify.html -p my.key", 2, "my.key");
    sandbox.refuses("verify-page -o verify.html -p my.pub --policy my.pub", 2, "my.pub");

    sandbox.ok("verify-page -o verify.html -p my.pub");
    assert_eq!(embedded(&sandbox.text("verify.html"))["keys"], sandbox.text("my.pub"));

    sandbox.copy("my.pub", "older.pub");
    sandbox.ok("trust stolen my.pub my 3");
    sandbox.run("verify-page -o verify.html -p my.pub").expect(0, "stolen in period 3");
    sandbox.refuses("verify-page -o verify.html -p older.pub", 2, "stolen in period 3");
}

#[test]
fn a_new_page_loses_nothing_that_the_old_one_enforced() {
    let sandbox = Sandbox::with_key("--every 1d");
    sandbox.script(
        r#"page='evosign verify-page -o verify.html'
        stating() { echo "$(grep -o 'evosign-pub:[^ ]*' my.pub) $1" > stated.pub; echo stated.pub; }
        today=$(date -u +%F)
        $page -p $(stating stolen-at=${today}T23:59:58Z)
        fails 2 'would go further' $page
        fails 2 'would go further' $page -p $(stating stolen-at=${today}T23:59:59Z)
        fails 2 'would go further' $page -p $(stating retired-at=0)
        rm verify.html my.*; evosign keygen -o my
        fails 0 'retirement at 20261201 is read as a period' $page -p $(stating retired-at=20261201)
        fails 2 'would go further' $page -p my.pub
        evosign witness init -o w --url http://127.0.0.1:1
        $page -p $(stating stolen-at=0) --policy w.policy
        fails 2 'demands witnesses' $page -p stated.pub"#,
    );
}
