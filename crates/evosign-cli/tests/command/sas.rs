//! `evosign ca`, `mediator` and `sas`, with a mediator on SQLite.

use evosign::sas::SasSignature;
use evosign_mediator::{Certificate, Depth, Trust};

use crate::mediators::CA;
use crate::relays::Relay;
use crate::sandbox::{Ran, Sandbox, wait_until};

pub(crate) fn with_alice(length: u32) -> (Sandbox, Relay, String) {
    let sandbox = Sandbox::with_ca();
    let url = sandbox.add_replica("med", "");
    sandbox.add_user("alice", &url, length);
    let mediator = sandbox.serve("med", "--evolve-every 200ms");
    (sandbox, mediator, url)
}

pub(crate) fn sign(sandbox: &Sandbox, name: &str, rest: &str) -> Ran {
    sandbox.run(&format!("sas sign -k {name} {CA} --force {rest}"))
}

pub(crate) fn verify(sandbox: &Sandbox, rest: &str) -> Ran {
    sandbox.run(&format!("sas verify {CA} --json {rest}"))
}

pub(crate) fn status(sandbox: &Sandbox, name: &str) -> serde_json::Value {
    sandbox.run(&format!("sas status -k {name} {CA} --timeout 200ms --json")).json()["status"]
        .clone()
}

#[test]
fn a_revocation_stops_signing_and_voids_nothing() {
    let (sandbox, mut mediator, url) = with_alice(1000);
    sandbox.add_user("bob", &url, 1000);
    sign(&sandbox, "alice", "a b").expect(0, "signature 2");
    sandbox.copy("ca/ca.crl", "old.crl");
    sandbox.ok("ca revoke ca alice.crt");
    mediator.wait_for("with 1 entries");
    sandbox.refuses(&format!("sas sign -k alice {CA} a -o again"), 2, "revoked");
    sandbox.refuses(&format!("sas renew -k alice {CA}"), 2, "revoked");

    sandbox.copy("old.crl", "ca/ca.crl");
    mediator.wait_for("is ignored");
    mediator.stop().expect(0, "");
    let _mediator = sandbox.serve("med", "");
    assert!(status(&sandbox, "alice") == "revoked" && status(&sandbox, "bob") == "ready");
    let verdict = verify(&sandbox, "b").expect(0, "").json();
    assert!(
        verdict["signer"] == "alice@example.org"
            && verdict["counter"] == 2
            && verdict["index"] == 998
    );
    verify(&sandbox, "--light a").expect(0, "");
    verify(&sandbox, "-s a.sas b").expect(1, "not valid");

    sandbox.ok("ca init other");
    sandbox.run("sas verify --ca other/ca.crt a").expect(1, "another CA");
    assert_eq!(sign(&sandbox, "alice", "a --json").expect(2, "").json()["status"], "revoked");
    assert_eq!(sign(&sandbox, "bob", "a --json").expect(0, "").json()["counter"], 1);

    // The suicide secret and the certificate are all that it takes.
    sandbox.shell("mkdir safe; cp bob.crt bob.suicide safe");
    sandbox.refuses(
        &format!("sas self-revoke -k safe/bob {CA} --suicide alice.suicide"),
        2,
        "not the suicide secret",
    );
    sandbox.ok(&format!("sas self-revoke -k safe/bob {CA}"));
    sign(&sandbox, "bob", "a").expect(2, "revoked");
    assert_eq!(sandbox.ok("ca revoke ca bob.suicide --json").json()["email"], "bob@example.org");
    sandbox.refuses("ca issue ca bob.csr -o again.crt", 2, "revoked");
}

#[test]
fn no_changed_byte_of_a_signature_verifies() {
    let (sandbox, _mediator, _) = with_alice(1000);
    sign(&sandbox, "alice", "a").expect(0, "");
    let trust = |name: &str| Trust::new(Certificate::parse(&sandbox.read(name)).unwrap()).unwrap();
    let (signature, trust_in_ours) =
        (SasSignature::parse(&sandbox.read("a.sas")).unwrap(), trust("ca/ca.crt"));
    let (bytes, content) = (signature.to_bytes(), signature.content);
    sandbox.ok("ca init other");
    for depth in [Depth::Light, Depth::Full] {
        assert!(trust_in_ours.verify(&signature, &content, depth).is_ok());
        assert!(trust("other/ca.crt").verify(&signature, &content, depth).is_err());
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            let changed = SasSignature::from_bytes(&changed).ok();
            assert!(
                changed
                    .is_none_or(|changed| trust_in_ours.verify(&changed, &content, depth).is_err()),
                "{at}"
            );
        }
    }
}

#[test]
fn a_stolen_key_betrays_itself_and_the_counter_sorts_its_signatures() {
    let (sandbox, _mediator, _) = with_alice(1000);
    sign(&sandbox, "alice", "a").expect(0, "");
    sandbox.copy_name("alice", "thief");
    sign(&sandbox, "thief", "b").expect(0, "");
    assert_eq!(status(&sandbox, "alice"), "used-by-other");
    for _ in 0..2 {
        sign(&sandbox, "alice", "a -o mine")
            .expect(2, "someone else has used this key, from signature 2");
    }
    assert!(!sandbox.path("mine").exists());
    verify(&sandbox, "--stolen-at 2 a").expect(0, "");
    assert_eq!(verify(&sandbox, "--stolen-at 2 b").expect(1, "stolen").json()["status"], "stolen");
}

#[test]
fn the_client_tells_its_troubles_apart() {
    let (sandbox, mediator, url) = with_alice(1000);
    sandbox.copy("alice.evidence", "empty");
    sign(&sandbox, "alice", "a b").expect(0, "");
    let whole = sandbox.read("alice.evidence");
    for lost in [
        sandbox.read("empty"),
        Vec::new(),
        whole[..whole.len() * 2 / 5].to_vec(),
        [&whole[..60], &[0xff], &whole[61..whole.len() - 1]].concat(),
    ] {
        sandbox.write("alice.evidence", lost);
        sandbox.refuses(&format!("sas sign -k alice {CA} a -o new"), 2, "own state is lost");
        assert_eq!(status(&sandbox, "alice"), "own-state-lost");
    }
    // A damaged copy still gives up what it holds, without the key.
    sandbox.write("copy.evidence", [&whole[..60], &[0xff], &whole[61..whole.len() - 1]].concat());
    sandbox.copy("alice.crt", "copy.crt");
    sandbox.ok(&format!("sas export -k copy {CA} --counter 1 -o rescued"));
    assert_eq!(sandbox.read("rescued"), sandbox.read("a.sas"));
    // Cut inside its last record, as by a crash: the mediator repeats its half.
    sandbox.write("alice.evidence", &whole[..whole.len() - 9]);
    sandbox.shell("rm alice.chain");
    sign(&sandbox, "alice", "a").expect(0, "first finished signature 2");
    sandbox.ok(&format!("sas export -k alice {CA} --counter 2 -o kept"));
    assert_eq!(sandbox.read("kept"), sandbox.read("b.sas"));

    sandbox
        .ok(&format!("sas enroll -o brief --email brief@example.org --mediator {url} --length 9"));
    sandbox.ok("ca issue ca brief.csr -o brief.crt --valid-for 1s");
    wait_until(|| status(&sandbox, "brief") == "expired");
    mediator.stop().expect(0, "");
    sandbox.refuses(
        &format!("sas sign -k alice {CA} --timeout 100ms a -o new"),
        2,
        "the mediator is unreachable",
    );
}

#[test]
fn the_last_index_renews_the_chain() {
    let (sandbox, _mediator, url) = with_alice(4);
    sign(&sandbox, "alice", "a b").expect(0, "");
    sign(&sandbox, "alice", "a").expect(2, "the chain is used up");
    sandbox.ok(&format!("sas renew -k alice {CA} -o next --length 50"));
    // As if it had crashed before its last step.
    sandbox.shell("mv next.csr.sas first");
    sandbox.ok(&format!("sas renew -k alice {CA} -o next"));
    assert_eq!(sandbox.read("next.csr.sas"), sandbox.read("first"));
    sandbox.refuses(&format!("sas renew -k alice {CA} -o third"), 2, "used up");

    sandbox.ok(&format!(
        "sas enroll -o mallory --email alice@example.org --mediator {url} --length 9"
    ));
    sandbox.copy("next.csr.sas", "mallory.csr.sas");
    sandbox.refuses("ca issue ca mallory.csr -o mallory.crt", 1, "not valid");
    sandbox.refuses("ca issue ca next.csr -o next.crt --mediator", 2, "a user's request");
    assert!(sandbox.ok("ca issue ca next.csr -o next.crt --json").json()["renews"].is_string());
    sign(&sandbox, "next", "a").expect(0, "alice@example.org's signature 1");
    sandbox.run("ca issue ca next.csr -o twice.crt").expect(0, "granted before");
    assert_eq!(sandbox.read("twice.crt"), sandbox.read("next.crt"));
}

#[test]
fn a_restored_database_is_refused_and_a_mediator_that_signs_twice_is_convicted() {
    let (sandbox, mediator, _) = with_alice(1000);
    mediator.stop();
    sandbox.shell("mkdir backup; cp med.db med.batch backup");
    sandbox.copy_name("alice", "accomplice");
    let mediator = sandbox.serve("med", "");
    sign(&sandbox, "alice", "a").expect(0, "");
    mediator.stop();

    sandbox.shell("cp backup/med.db .");
    sandbox
        .run(&format!("mediator serve med {CA} --crl ca/ca.crl"))
        .expect(2, "could sign an index twice");
    sandbox.shell("rm med.db*; cp backup/* .");
    let _mediator = sandbox.serve("med", "");
    assert_eq!(status(&sandbox, "alice"), "mediator-state-lost");
    sign(&sandbox, "alice", "b").expect(2, "the mediator has lost its state");
    sign(&sandbox, "accomplice", "b").expect(0, "");

    let ruling = |rest: &str, code| {
        sandbox.run(&format!("sas arbitrate {CA} --json {rest}")).expect(code, "").json()["ruling"]
            .clone()
    };
    assert_eq!(
        [ruling("b.sas", 0), ruling("b.sas b.sas", 0), ruling("b.sas a", 0)],
        ["user-bound"; 3]
    );
    assert_eq!([ruling("b.sas a.sas", 0), ruling("a b", 1)], ["mediator-cheated", "nobody-bound"]);
    // The restart moved the mediator's key on, and what its thief signs convicts nobody.
    sandbox.write("thefts", format!("{} stolen-at=1", sandbox.text("med.pub").trim()));
    assert_eq!(ruling("b.sas a.sas --mediator-keys thefts", 0), "user-bound");
    verify(&sandbox, "--mediator-keys thefts a").expect(0, "");
    verify(&sandbox, "--mediator-keys thefts b").expect(1, "its key was stolen in period 1");
}

#[test]
fn a_restore_undoes_no_revocation_and_a_wrong_database_harms_nothing() {
    let (sandbox, mediator, _) = with_alice(1000);
    sign(&sandbox, "alice", "a").expect(0, "");
    mediator.stop();
    let serve = format!("mediator serve med {CA} --crl ca/ca.crl");
    sandbox.refuses(&format!("{serve} --db typo.db"), 2, "check --db");
    sandbox.refuses(&format!("{serve} --db postgres://u:pw@127.0.0.1:1/d"), 2, "PGPASSWORD");
    sandbox.add_replica("other", "");
    sandbox.serve("other", "").stop();
    sandbox.run(&format!("{serve} --db other.db")).expect(2, "not the one");
    sandbox.serve("other", "").stop().expect(0, "");

    sandbox.copy("med.db", "backup");
    let mediator = sandbox.serve("med", "");
    sandbox.ok(&format!("sas self-revoke -k alice {CA}"));
    mediator.stop();
    sandbox.copy("backup", "med.db");
    sandbox.run(&serve).expect(2, "has lost state");
}

#[test]
fn the_ca_can_make_sure_of_a_request_before_it_grants_it() {
    let sandbox = Sandbox::with_ca();
    for (make, name, flag) in [
        ("mediator init --url https://m", "med", "--mediator"),
        ("sas enroll --email a@b --mediator https://m --length 9", "alice", ""),
    ] {
        let shown =
            sandbox.ok(&format!("{make} -o {name} --json")).json()["key_fingerprint"].clone();
        let issue = format!("ca issue ca {name}.csr -o {name}.crt {flag} --fingerprint");
        sandbox.refuses(&format!("{issue} 00"), 2, "not the one given");
        sandbox.ok(&format!("{issue} {}", shown.as_str().unwrap()));
        for file in ["csr", "crt"] {
            assert_eq!(
                sandbox.ok(&format!("inspect --json {name}.{file}")).json()["key_fingerprint"],
                shown
            );
        }
    }
}

#[test]
fn plain_rsa_outlasts_restarts_and_every_secret_can_have_a_passphrase() {
    let (sandbox, pass) = (Sandbox::new(), "--passphrase-file pass");
    sandbox.write("pass", "sesame");
    let url = format!("https://localhost:{}", crate::mediators::free_port());
    sandbox.ok(&format!("ca init ca {pass}"));
    sandbox.ok(&format!("mediator init -o med --url {url} --scheme rsa-2048 {pass}"));
    sandbox.ok(&format!(
        "sas enroll -o alice --email alice@example.org --mediator {url} --length 99 {pass}"
    ));
    sandbox.refuses("ca issue ca alice.csr -o alice.crt", 2, "needs its passphrase");
    sandbox.ok(&format!("ca issue ca alice.csr -o alice.crt {pass}"));
    sandbox.ok(&format!("ca issue ca med.csr -o med.crt --mediator {pass}"));
    for file in ["a", "b"] {
        let _mediator = sandbox.serve("med", &format!("{pass} --evolve-every 1ms"));
        sign(&sandbox, "alice", &format!("{file} {pass}")).expect(0, "");
        assert_eq!(verify(&sandbox, file).expect(0, "").json()["mediator_period"], 0);
    }
    sandbox.refuses("sas enroll -o alice --email a@b --mediator https://b", 2, "already exists");
    sandbox.refuses(
        "sas enroll -o new --email nobody --mediator https://b",
        2,
        "not a plain mail address",
    );
    sandbox.refuses("sas enroll -o new --email a@b --mediator http://b", 2, "https://HOST:PORT");
}

#[test]
fn what_the_first_format_stored_goes_on_working() {
    let sandbox = Sandbox::new();
    sandbox.shell(concat!("cp -R '", env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/sas/.' ."));
    assert_eq!(verify(&sandbox, "order.txt").expect(0, "").json()["counter"], 1);
    assert_eq!(
        sandbox.ok(&format!("mail verify {CA} --json hello.eml")).json()["subject"],
        "Grüße"
    );
    sandbox.ok(&format!("sas export -k alice {CA} --counter 1 -o kept"));
    assert_eq!(sandbox.read("kept"), sandbox.read("order.txt.sas"));

    let _mediator = sandbox.serve("med", "");
    sign(&sandbox, "alice", "a").expect(0, "signature 3");
    assert_eq!(status(&sandbox, "bob"), "revoked");
    sandbox.ok(&format!("sas self-revoke -k alice {CA}"));
    sandbox.ok("ca revoke ca alice.suicide");
}
